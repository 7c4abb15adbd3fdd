"""The cases in which onnxruntime does not give the answers of the model that was trained."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import helper

from .._core import Error
from .._models import check
from .._predictor import compile
from .._reports import Difference
from .answers import Runner, is_near, load, tensor_of
from .graph import Graph, attributes
from .space import Feed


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
    outputs = [onnx.ValueInfoProto(name=name) for name in node.output]
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", 1)]
    graph = helper.make_graph([node], "two classes", [x], outputs)
    model = helper.make_model(graph, ir_version=8, opset_imports=opsets)
    session = load(model, "a tree", optimizer=False)
    return bool(session.run(["scores"], {"x": np.zeros((1, 1), np.float32)})[0][0, 0] != 0.75)


def _has_one_positive_weight_for_two_classes(node: onnx.NodeProto) -> bool:
    if node.op_type != "TreeEnsembleClassifier":
        return False
    found = attributes(node)
    classes = found.get("classlabels_int64s") or found.get("classlabels_strings", [])
    has_one_weight = len(set(found.get("class_ids", []))) == 1
    return len(classes) == 2 and has_one_weight and min(found["class_weights"]) >= 0


def _fault_that_check_knows(
    graph: Graph, output: str, feed: Feed, is_right: Callable[[Any], bool]
) -> str:
    """`compile` does not share such a fault, so it must give the other side's answer."""
    names = {each for node in graph.upstream([output]) for each in (node.name, *node.output)}
    try:
        found = [
            e for e in check(graph.model) if e.node in names and "answers wrongly" in e.problem
        ]
        answers = Runner(compile(graph.model), []).run(feed) if found else None
    except Error:
        return ""
    return found[0].problem if answers and is_right(answers[output]) else ""


def _with_exact_sigmoids(model: onnx.ModelProto) -> onnx.ModelProto | None:
    """The model with each sigmoid as exp(-softplus(-x)), or None if it has none."""
    mended = onnx.ModelProto()
    mended.CopyFrom(model)
    del mended.graph.node[:]
    for original in model.graph.node:
        node = mended.graph.node.add()
        node.CopyFrom(original)
        links = [each for each in node.attribute if each.s == b"LOGISTIC"]
        if node.op_type == "Sigmoid":
            node.op_type = "Identity"
        elif links and node.op_type.startswith("Linear"):
            links[0].s = b"NONE"
        else:
            continue
        names = [*(f"{node.output[-1]}: step {n}" for n in range(4)), node.output[-1]]
        node.output[-1] = names[0]
        for at, step in enumerate(["Neg", "Softplus", "Neg", "Exp"]):
            mended.graph.node.append(helper.make_node(step, [names[at]], [names[at + 1]]))
    return mended if len(mended.graph.node) > len(model.graph.node) else None


def _is_mended_by_exact_sigmoids(
    graph: Graph, output: str, feed: Feed, is_right: Callable[[Any], bool]
) -> bool:
    if (model := _with_exact_sigmoids(graph.model)) is None:
        return False
    try:
        answers = Runner(load(model, "it", optimizer=False), [], graph.class_labels()).run(feed)
    except Error:
        return False
    return answers is not None and output in answers and is_right(tensor_of(answers[output]))


def _sums_support_vectors(node: onnx.NodeProto, found: Difference) -> bool:
    if not node.op_type.startswith("SVM"):
        return False
    own = attributes(node)
    if own.get("kernel_type", b"LINEAR") != b"LINEAR" or not own.get("support_vectors"):
        return False
    return is_near(found.a, found.b, 1e-3)


def runtime_fault(
    graph: Graph, found: Difference, feed: Feed, is_right: Callable[[Any], bool]
) -> str:
    """For a difference between the runtime and something else, whose answer `is_right` knows."""
    if fault := _fault_that_check_knows(graph, found.output, feed, is_right):
        return fault
    for node in graph.upstream([found.output]):
        if _has_one_positive_weight_for_two_classes(node) and runtime_misreads_two_classes():
            return (
                "this build of onnxruntime is wrong on two-class trees with one positive weight "
                "for each leaf, as scikit-learn's forests are: it gives [-p, p] for [1 - p, p]. "
                "conda-forge's 1.26.0 has that fault, and 1.24.2 does not"
            )
        if _sums_support_vectors(node, found):
            return (
                "onnxruntime adds a linear SVM's support vectors up in floats for each row, "
                "which loses digits where they cancel"
            )
    return _is_mended_by_exact_sigmoids(graph, found.output, feed, is_right) * (
        "onnxruntime's float Sigmoid is coarse in its tail, and 0 from -18 down. "
        "With an exact one it gives the other side's answer"
    )
