"""Known reasons why a model disagrees with something that it should match."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
import onnx
from onnx import helper

from .._reports import Difference, VerifyReport
from .answers import Runner, float_gaps, load, show, tensor_of
from .graph import Graph, attributes
from .space import Space


@cache
def runtime_misreads_two_classes() -> bool:
    """Asks the runtime, since builds of one version differ. A lone 0.25 means [0.75, 0.25]."""
    node = helper.make_node(
        "TreeEnsembleClassifier",
        ["x"],
        ["label", "scores"],
        domain="ai.onnx.ml",
        classlabels_int64s=[0, 1],
        class_ids=[0, 0],
        class_nodeids=[1, 2],
        class_treeids=[0, 0],
        class_weights=[0.25, 0.25],
        nodes_falsenodeids=[2, 0, 0],
        nodes_featureids=[0, 0, 0],
        nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"],
        nodes_nodeids=[0, 1, 2],
        nodes_treeids=[0, 0, 0],
        nodes_truenodeids=[1, 0, 0],
        nodes_values=[0.0, 0.0, 0.0],
    )
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 1])
    graph = helper.make_graph([node], "two classes", [x], [onnx.ValueInfoProto(name="scores")])
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", 1)]
    model = helper.make_model(graph, ir_version=8, opset_imports=opsets)
    [scores] = load(model, "a tree", optimizer=False).run(None, {"x": np.zeros((1, 1), np.float32)})
    return bool(scores[0, 0] != 0.75)


def _has_one_positive_weight_for_two_classes(node: onnx.NodeProto) -> bool:
    found = attributes(node)
    classes = found.get("classlabels_int64s") or found.get("classlabels_strings", [])
    has_one_weight = len(set(found.get("class_ids", []))) == 1
    return len(classes) == 2 and has_one_weight and min(found["class_weights"]) >= 0


def _minds_nan(node: onnx.NodeProto) -> bool:
    tracks = attributes(node).get("nodes_missing_value_tracks_true", [])
    return node.op_type in ("Imputer", "IsNaN") or any(tracks)


def _is_a_tie(found: Difference, b: Runner, space: Space, tolerance: float) -> bool:
    answers = b.run(space.feed(space.row_of(found.row)[None])) or {}
    arrays = [each for each in map(tensor_of, answers.values()) if isinstance(each, np.ndarray)]
    scores = [np.sort(each.ravel()) for each in arrays if each.dtype.kind == "f" and each.size > 1]
    return np.asarray(found.b).dtype.kind in "iU" and any(
        float_gaps(each[-1:], each[-2:-1])[0] <= tolerance for each in scores
    )


def _column_at_a_threshold(found: Difference, b: Runner, space: Space, tolerance: float) -> str:
    """A column that needs only a nudge for b to give a's answer."""
    numbers = [name for name, value in found.row.items() if isinstance(value, float)]
    for name, sign in product(numbers[:500], (1, -1)):
        value = found.row[name]
        row = space.row_of({**found.row, name: value + sign * 1e-5 * max(abs(value), 1)})
        answer = (b.run(space.feed(row[None])) or {}).get(found.output)
        if answer is not None and _is_near(found.a, show(tensor_of(answer)), tolerance):
            return name
    return ""


def _is_near(a: Any, b: Any, tolerance: float) -> bool:  # noqa: ANN401
    """For answers as `show` gives them."""
    a = list(a[0].values()) if isinstance(a, list) and a and isinstance(a[0], dict) else a
    x, y = np.asarray(a), np.asarray(b)
    if x.shape == y.shape and x.dtype.kind == y.dtype.kind == "f":
        return bool(float_gaps(x, y).max(initial=0) <= tolerance)
    return bool(a == b)


def rounding_cause(report: VerifyReport, b: Runner, space: Space, tolerance: float) -> str:
    """A difference in the last bits of one step can be a large one after the next."""
    found = report.first_difference
    if found is None or not found.output or tolerance == 0:
        return ""
    if column := _column_at_a_threshold(found, b, space, tolerance):
        return (
            f"the row lies at a threshold: b gives a's answer if {column!r} moves by 1e-5 of its "
            "size. Rounding picks the side there, as between doubles and an export's floats"
        )
    if _is_a_tie(found, b, space, tolerance):
        return "the row's two best scores tie within the tolerance, so rounding picks the label"
    return ""


def likely_cause(report: VerifyReport, graphs: list[Graph], tolerance: float) -> str:
    found = report.first_difference
    if found is None or not found.output:
        return ""
    if tolerance < report.largest_difference <= 1e-5:
        return "rounding, since no difference seen is above 1e-5; a tolerance of 1e-5 allows that"
    trees = [n for graph in graphs for n in graph.nodes if n.op_type.startswith("TreeEnsemble")]
    # Two models run in the same runtime, and so share its fault.
    is_exposed = len(graphs) < 2 and any(map(_has_one_positive_weight_for_two_classes, trees))
    if is_exposed and runtime_misreads_two_classes():
        return (
            "this build of onnxruntime is wrong on two-class trees with one positive weight "
            "for each leaf, as scikit-learn's forests are: it gives [-p, p] for [1 - p, p]. "
            "conda-forge's 1.26.0 has that fault, and 1.24.2 does not"
        )
    if any(min(attributes(node).get("nodes_featureids", [0])) < 0 for node in trees):
        return "a tree tests a negative feature number, so its answers depend on the row before"
    has_nan = any(value != value for value in found.row.values())
    nodes = [node for graph in graphs for node in graph.nodes]
    if report.rows_differing and has_nan and trees and not any(map(_minds_nan, nodes)):
        return "the row has a NaN, and the exported trees do not say where one goes; impute it"
    return ""
