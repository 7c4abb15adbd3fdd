"""The cases in which onnxruntime does not give the answers of the model that was trained."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import helper

from .._core import Error
from .._reports import Difference
from .answers import Runner, is_near, load, tensor_of
from .graph import Graph, attributes
from .space import Feed


def _run_stump(link: str, classes: list[int], class_ids: list[int]) -> list[Any]:
    """The label and scores of a tree whose leaves give 0.25 to each of `class_ids`."""
    node = helper.make_node(
        "TreeEnsembleClassifier",
        ["x"],
        ["label", "scores"],
        domain="ai.onnx.ml",
        post_transform=link,
        classlabels_int64s=classes,
        class_ids=class_ids * 2,
        class_nodeids=sorted([1, 2] * len(class_ids)),
        class_treeids=[0, 0] * len(class_ids),
        class_weights=[0.25, 0.25] * len(class_ids),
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
    return [each[0] for each in session.run(None, {"x": np.zeros((1, 1), np.float32)})]


# Each of these asks the runtime, since builds of one version differ.
@cache
def runtime_misreads_two_classes() -> bool:
    return bool(_run_stump("NONE", [0, 1], [0])[1][0] != 0.75)


@cache
def runtime_skips_logistic() -> bool:
    return bool(_run_stump("LOGISTIC", [0, 1], [0])[1][1] == 0.25)


@cache
def runtime_renumbers_two_classes() -> bool:
    return _run_stump("NONE", [2, 5], [0, 1])[0] not in (2, 5)


def _fault_of_trees(node: onnx.NodeProto, is_label: bool) -> str:
    found = attributes(node)
    numbers = found.get("classlabels_int64s", [])
    if len(numbers or found.get("classlabels_strings", [])) != 2:
        return ""
    has_one_weight = len(set(found.get("class_ids", []))) == 1
    if has_one_weight and min(found["class_weights"]) >= 0:
        if found.get("post_transform") == b"LOGISTIC":
            return runtime_skips_logistic() * (
                "this build of onnxruntime skips the LOGISTIC (the sigmoid) of two-class trees "
                "whose leaves are all positive. 1.24.2 has that fault, and 1.26 does not"
            )
        return runtime_misreads_two_classes() * (
            "this build of onnxruntime is wrong on two-class trees with one positive weight "
            "for each leaf, as scikit-learn's forests are: it gives [-p, p] for [1 - p, p]. "
            "conda-forge's 1.26.0 has that fault, and 1.24.2 does not"
        )
    if is_label and numbers and numbers != [0, 1] and runtime_renumbers_two_classes():
        return f"onnxruntime gives the labels 0 and 1 for these trees, whose classes are {numbers}"
    return ""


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


def _hashes_text_beyond_ascii(graph: Graph, node: onnx.NodeProto, feed: Feed) -> bool:
    if node.op_type != "MurmurHash3" or graph.model.producer_name != "ML.NET":
        return False
    items = [each for name in graph.sources(node.input[0]) for each in np.ravel(feed[name])]
    return any(isinstance(each, str) and not each.isascii() for each in items)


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
    is_label = np.asarray(found.b).dtype.kind in "iuU"
    for node in graph.upstream([found.output]):
        if _hashes_text_beyond_ascii(graph, node, feed):
            return (
                "the row has text beyond ASCII, which onnxruntime hashes to other slots than "
                "ML.NET did when it trained the model"
            )
        if node.op_type == "TreeEnsembleClassifier" and (fault := _fault_of_trees(node, is_label)):
            return fault
        if _sums_support_vectors(node, found):
            return (
                "onnxruntime adds a linear SVM's support vectors up in floats for each row, "
                "which loses digits where they cancel"
            )
    return _is_mended_by_exact_sigmoids(graph, found.output, feed, is_right) * (
        "onnxruntime's float Sigmoid is coarse in its tail, and 0 from -18 down. "
        "With an exact one it gives the other side's answer"
    )
