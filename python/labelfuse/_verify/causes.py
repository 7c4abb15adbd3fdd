"""Known reasons why a model disagrees with something that it should match."""

from functools import cache

import numpy as np
import onnx
from onnx import helper

from .._reports import VerifyReport
from .answers import load
from .graph import Graph, attributes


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
    return ""
