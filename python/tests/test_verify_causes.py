"""What verify excuses, what it refuses to judge, and the causes that it names."""

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import model_of
from onnx import helper
from test_verify_rows import regression_tree

import labelfuse
from labelfuse import Encoder, verify


def ml(kind, inputs, outputs, **attributes):
    return helper.make_node(kind, inputs, outputs, domain="ai.onnx.ml", **attributes)


def linear_with_threshold(seed, threshold=0.0):
    weights = np.random.default_rng(seed).normal(0, 4, 5).tolist()
    nodes = [
        helper.make_node("Concat", list("wxyz"), ["all"], axis=1),
        ml("LinearRegressor", ["all"], ["score"], coefficients=weights[:4], intercepts=weights[4:]),
        ml("Binarizer", ["score"], ["side"], threshold=threshold),
        helper.make_node("Cast", ["side"], ["label"], to=onnx.TensorProto.BOOL),
    ]
    return model_of(nodes, dict.fromkeys("wxyz", "FLOAT"), {"label": "BOOL", "score": "FLOAT"})


@pytest.mark.parametrize("seed", range(3))
def test_a_boundary_that_verify_sought_is_excused_but_not_one_that_moved(seed):
    model = linear_with_threshold(seed)
    assert verify(model, labelfuse.compile(model), tolerance=1e-5)
    moved = labelfuse.compile(linear_with_threshold(seed, threshold=0.01))
    report = verify(model, moved, tolerance=1e-5)
    assert not report and report.labels_differing == 1 and report.largest_difference < 1e-3


def test_the_order_of_a_sum_that_overflows_is_excused():
    node = ml(
        "SVMRegressor",
        ["x"],
        ["y"],
        n_supports=2,
        support_vectors=[2.0, 1.0],
        coefficients=[1.0, -1.0],
        rho=[0.0],
        kernel_params=[0.0] * 3,
    )
    model = model_of([node], {"x": "FLOAT"}, {"y": "FLOAT"})
    assert verify(model, labelfuse.compile(model), tolerance=1e-5)
    assert not verify(model, labelfuse.compile(model), rows={"x": [np.inf]}, tolerance=1e-5)


def stump(weights=(0.25, 1.5), classes=(0, 1), link="LOGISTIC", mode="BRANCH_LT"):
    each = len(weights) // 2
    node = ml(
        "TreeEnsembleClassifier",
        ["x"],
        ["label", "p"],
        post_transform=link,
        classlabels_int64s=classes,
        nodes_treeids=[0] * 3,
        nodes_nodeids=[0, 1, 2],
        nodes_featureids=[0] * 3,
        nodes_values=[30.0] * 3,
        nodes_modes=[mode, "LEAF", "LEAF"],
        nodes_truenodeids=[1, 0, 0],
        nodes_falsenodeids=[2, 0, 0],
        class_treeids=[0] * len(weights),
        class_nodeids=sorted([1, 2] * each),
        class_ids=list(range(each)) * 2,
        class_weights=weights,
    )
    model = model_of([node], {"x": "FLOAT"}, {"label": "INT64", "p": "FLOAT"})
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return model


def test_another_comparison_of_an_exact_value_is_not_excused():
    a, b = (stump((-1.0, 1.0), mode=mode) for mode in ("BRANCH_LT", "BRANCH_LEQ"))
    for other in b, labelfuse.compile(b):
        assert verify(a, other, tolerance=1e-5).first_difference.row == {"x": 30}


def test_a_predictors_own_keys_are_tried():
    a, b = Encoder({"a": 1}).to_model(), Encoder({"a": 1, "rare": 2}).to_model()
    assert verify(a, labelfuse.compile(b)).first_difference.row == {"input": "rare"}


def test_a_predictor_gets_the_cause_that_its_model_gets():
    tree, model = regression_tree([[np.nan], [1], [3]], [10, 10, 20])
    for b in model, labelfuse.compile(model):
        assert "has a NaN" in verify(tree, b, rows=np.float32([[np.nan]]), tolerance=1e-5).cause


def test_flipped_labels_are_counted_apart_from_the_scores():
    model = stump((-0.1, 0.1))
    scores = 1 / (1 + np.exp([[-0.1, 0.1], [-0.1, 0.1]]))
    report = verify(lambda _: ([0, 0], scores), model, rows={"x": [0, 50]}, tolerance=1e-5)
    assert report.labels_differing == report.rows_differing == 1
    assert report.largest_difference == pytest.approx(0.05, abs=1e-3)


def test_keys_that_are_not_utf8_are_tried_and_such_answers_are_not_passed():
    a, b = (Encoder({b"caf\xe9": code, b"tea": 0}).to_model() for code in (1, 2))
    assert verify(a, a).keys_covered == 2 and verify(a, labelfuse.compile(a))
    assert verify(a, b).first_difference.row == {"input": "caf\udce9"}
    a, b = (Encoder({"a": text, "b": b"x"}).to_model() for text in (b"\xe9", b"\xe8"))
    assert "not UTF-8" in verify(a, b).problem


def test_digits_that_a_float_input_loses_are_named():
    _, model = regression_tree([[0], [1]], [10, 20])
    rows = np.array([[1.7e9], [1.7e9 + 10]])
    report = verify(lambda rows: rows[:, 0] - 1.7e9 + 20, model, rows=rows, tolerance=1e-5)
    assert report.first_difference.row == {"X": 1.7e9 + 10} and "loses digits" in report.cause


def test_a_tolerance_is_advised_only_if_it_would_pass():
    def table(*values):
        return Encoder([1, 2], np.float32(values)).to_model()

    rows = {"input": [1]}
    assert "allows that" in verify(table(1, 2), table(1.000001, 2), rows=rows).cause
    assert "other rows" in verify(table(1, 2), table(1.000001, 3), rows=rows).cause


def test_a_skipped_logistic_is_named():
    right = 1 / (1 + np.exp([[0.25, -0.25]]))
    report = verify(lambda _: ([1], right), stump(), rows={"x": [0]}, tolerance=1e-5)
    assert "skips the LOGISTIC" in report.cause


def test_renumbered_classes_are_named():
    model = stump((-1.0, 1.0, 1.0, -1.0), classes=(2, 5), link="NONE")
    report = verify(lambda _: np.array([5]), model, rows={"x": [0]})
    assert "the labels 0 and 1" in report.cause


def test_the_tail_of_sigmoid_is_named():
    nodes = [helper.make_node("Sigmoid", ["x"], ["p"]), helper.make_node("Log", ["p"], ["y"])]
    model = model_of(nodes, {"x": "FLOAT"}, {"y": "FLOAT"})
    predictor, rows = labelfuse.compile(model), {"x": [-20.0]}
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for a, b in (model, predictor), (predictor, model), (session, predictor):
        assert "Sigmoid" in verify(a, b, rows=rows, tolerance=1e-5).cause
    assert not verify(lambda _: np.array([3.0]), model, rows=rows, tolerance=1e-5).cause


def test_mlnets_hash_of_accented_text_is_named():
    nodes = [
        helper.make_node("MurmurHash3", ["x"], ["hash"], domain="com.microsoft", positive=1),
        helper.make_node("BitShift", ["hash", "bits"], ["y"], direction="LEFT"),
    ]
    bits = helper.make_tensor("bits", onnx.TensorProto.UINT32, [], [4])
    model = model_of(nodes, {"x": "STRING"}, {"y": "UINT32"}, [bits])
    model.opset_import.add(domain="com.microsoft", version=1)
    model.producer_name = "ML.NET"
    report = verify(model, labelfuse.compile(model), rows={"x": ["Zürich"]})
    assert "beyond ASCII" in report.cause
    assert not verify(lambda _: np.array([0]), model, rows={"x": ["Zurich"]}).cause


def test_a_models_text_is_escaped():
    name = "x\x1b[31m"
    model = model_of([helper.make_node(name, ["x"], ["y"])], {"x": "FLOAT"}, {"y": "FLOAT"})
    with pytest.raises(labelfuse.Error) as raised:
        verify(model, model)
    assert "x\\x1b[31m" in str(raised.value) and "\x1b" not in str(raised.value)
