"""A defect that can make an edit look wrong is told by each edit."""

import pytest
from conftest import model_of
from onnx import helper

import labelfuse


def stump_on_one_hot(feature, threshold):
    tree = helper.make_node(
        "TreeEnsembleRegressor",
        ["matrix"],
        ["y"],
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=[0, 0, 0],
        nodes_nodeids=[0, 1, 2],
        nodes_featureids=[feature, 0, 0],
        nodes_values=[threshold, 0.0, 0.0],
        nodes_modes=["BRANCH_LT", "LEAF", "LEAF"],
        nodes_truenodeids=[1, 0, 0],
        nodes_falsenodeids=[2, 0, 0],
        target_treeids=[0, 0],
        target_nodeids=[1, 2],
        target_ids=[0, 0],
        target_weights=[1.0, 2.0],
    )
    hot = helper.make_node(
        "OneHotEncoder", ["x"], ["hot"], domain="ai.onnx.ml", cats_strings=["a", "b"]
    )
    flat = helper.make_node("Flatten", ["hot"], ["matrix"])
    return model_of([hot, flat, tree], {"x": "STRING"}, {"y": "FLOAT"})


@pytest.mark.parametrize(
    "edit",
    [
        labelfuse.optimize,
        labelfuse.unzip,
        labelfuse.detach,
        lambda model: labelfuse.select(model, "y"),
        lambda model: labelfuse.rename(model, {"y": "z"}),
        lambda model: labelfuse.recode(model, "y", add=1),
        lambda model: labelfuse.annotate(model, "y", ["score"]),
        lambda model: labelfuse.splice(model, labelfuse.Encoder({"A": "a"}), before="x"),
    ],
)
def test_each_edit_warns_once_of_a_missing_feature(edit):
    with pytest.warns(UserWarning, match="feature -1") as caught:
        edit(stump_on_one_hot(-1, 0.5))
    assert len(caught) == 1


def test_a_blind_split_is_a_warning():
    assert [each.severity for each in labelfuse.check(stump_on_one_hot(0, 2.0))] == ["warning"]
    assert labelfuse.check(stump_on_one_hot(0, 1.0)) == []
