"""A defect that can make an edit look wrong is told by each edit."""

import numpy as np
import onnx
import pytest
from conftest import model_of
from onnx import helper, numpy_helper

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
        labelfuse.detach,
        lambda model: labelfuse.select(model, "y"),
        lambda model: labelfuse.rename(model, {"y": "z"}),
        lambda model: labelfuse.recode(model, "y", add=1),
        lambda model: labelfuse.annotate(model, "y", ["score"]),
        lambda model: labelfuse.splice(model, labelfuse.Encoder({"A": "a"}), before="x"),
    ],
)
def test_each_edit_refuses_a_tree_that_reads_outside_its_row(edit):
    with pytest.raises(labelfuse.Error, match="feature -1"):
        edit(stump_on_one_hot(-1, 0.5))


def test_optimize_warns_once_of_such_a_tree():
    with pytest.warns(UserWarning, match="feature -1") as caught:
        labelfuse.optimize(stump_on_one_hot(-1, 0.5))
    assert len(caught) == 1


def test_a_blind_split_is_a_warning():
    assert [each.severity for each in labelfuse.check(stump_on_one_hot(0, 2.0))] == ["warning"]
    assert labelfuse.check(stump_on_one_hot(0, 1.0)) == []


@pytest.mark.parametrize("states_length", [True, False])
@pytest.mark.parametrize("in_node", [True, False])
def test_external_data_that_is_missing_or_short(tmp_path, states_length, in_node):
    weight = numpy_helper.from_array(np.float32([[2]]), "w")
    onnx.external_data_helper.set_external_data(weight, "w.bin", 8, 4 if states_length else None)
    weight.ClearField("raw_data")
    nodes = [helper.make_node("Constant", [], ["w"], value=weight)] * in_node
    nodes.append(helper.make_node("Mul", ["x", "w"], ["y"]))
    model = model_of(nodes, {"x": "FLOAT"}, {"y": "FLOAT"}, [] if in_node else [weight])
    (path := tmp_path / "m.onnx").write_bytes(model.SerializeToString())

    def found(given):
        return [f"{each.severity}: {each.problem}" for each in labelfuse.check(given)]

    assert found(path) == ['warning: its external data "w.bin" is missing']
    (tmp_path / "w.bin").write_bytes(bytes(11))
    assert found(path) == [
        'error: its external data "w.bin" has 11 bytes, which is too short for "w"'
    ]
    assert found(model) == []  # A message has no folder.
    (tmp_path / "w.bin").write_bytes(bytes(12))
    assert found(path) == []
