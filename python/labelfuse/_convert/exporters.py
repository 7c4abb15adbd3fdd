"""The steps that skl2onnx and CatBoost export themselves."""

import copy
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import compose, helper

from .._verify.answers import load
from .._verify.graph import attributes
from .columns import Column, Table, columns_of
from .encoders import dtype_of
from .graph import OPSETS, Tensor, Unsupported
from .steps import Answers, by_probabilities, logistic, model, transformed, transformer
from .trees import LEAF, Tree, sum_of_trees


def _export(step: Any, width: int, options: dict[str, bool]) -> onnx.ModelProto:  # noqa: ANN401
    """In doubles if that export loads, and else in floats."""
    import skl2onnx

    for dtype in np.float64, np.float32:
        own = copy.deepcopy(step)
        if hasattr(own, "classes_"):
            own.classes_ = np.arange(len(own.classes_))
        try:
            exported = skl2onnx.to_onnx(
                own,
                np.zeros((1, width), dtype),
                target_opset=OPSETS | {"ai.onnx.ml": 3},
                options={id(own): options} if options else None,
                # These give floats, whatever they are given.
                black_op={"LinearClassifier", "LinearRegressor", "Scaler", "Normalizer"},
            )
            del exported.graph.value_info[:]
            for output in exported.graph.output:
                output.ClearField("type")
            session = load(exported, "its export", optimizer=False)
            # With the types that the outputs really have, which skl2onnx can declare wrongly.
            results = session.run(None, {"X": np.ones((1, width), dtype)})
            for output, result in zip(exported.graph.output, results, strict=True):
                output.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(result.dtype)
                output.type.tensor_type.shape.dim.add(dim_value=result.size)
            return exported
        except Exception as problem:  # skl2onnx has no base class for its own
            reason = str(problem).strip().split("\n")[0].partition(";")[0]
    raise Unsupported(f"skl2onnx cannot export it: {reason:.200}")


def _exported(step: Any, table: Table, **options: bool) -> list[Tensor]:  # noqa: ANN401
    """Adds skl2onnx's nodes to the graph, and gives their outputs."""
    graph = table.graph
    if type(step).__module__.startswith(("sklearn.feature_extraction", "sklearn.neighbors")):
        raise Unsupported("words of free text and nearest neighbours are not converted")
    if type(step).__name__ in ("KNNImputer", "IterativeImputer"):
        raise Unsupported("it imputes from other columns; use SimpleImputer")
    part = compose.add_prefix_graph(
        _export(step, len(table.columns), options).graph, graph.inner_name("skl2onnx") + "/"
    )

    def dtype(port: onnx.ValueInfoProto) -> np.dtype[Any]:
        return helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)

    x = table.finite_matrix(dtype(part.input[0]))
    graph.nodes += [helper.make_node("Identity", [x.name], [part.input[0].name]), *part.node]
    graph.constants += part.initializer
    results = []
    for output in part.output:
        width = output.type.tensor_type.shape.dim[0].dim_value
        result = Tensor(graph, output.name, dtype(output), width, False).reshaped(width)
        is_float = result.dtype.kind == "f"
        results.append(result.rounded().rounded(dtype_of(table.data)) if is_float else result)
    return results


@transformer("")
def _any_transformer(step: Any, table: Table) -> list[Column]:  # noqa: ANN401
    # A clusterer's export gives its label, and then the distances that are its transform.
    result = _exported(step, table)[-1]
    return columns_of(result.rounded(dtype_of(transformed(step, table))))


@model("")
def _any_model(step: Any, table: Table) -> Answers:  # noqa: ANN401
    if not hasattr(step, "classes_"):
        return Answers(_exported(step, table)[0])
    if isinstance(step.classes_, list):
        raise Unsupported("it has several labels for a row; convert each of its estimators_")
    label, scores = _exported(step, table, zipmap=False)[:2]
    probabilities, decision = scores, None
    if type(step).__module__.startswith("sklearn.svm"):
        # Only an SVM without probabilities is exported with its decision function.
        plain = copy.copy(step)
        plain._probA = plain._probB = np.zeros(0)
        plain.probability = False
        decision = _exported(plain, table, zipmap=False)[1]
        decision = decision.pick([1]) if len(step.classes_) == 2 else decision
    return Answers(label, probabilities if hasattr(step, "predict_proba") else None, decision)


def _catboost_trees(step: Any) -> list[Tree]:  # noqa: ANN401
    """Its exporter's trees, without the link, which ONNX Runtime gets wrong for two classes."""
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "model.onnx"))
        step.save_model(path, format="onnx")
        found = attributes(onnx.load(path).graph.node[0])
    lists = {name.replace("class_", "target_"): np.array(each) for name, each in found.items()}
    firsts = np.flatnonzero(lists["nodes_nodeids"] == 0)
    values = np.zeros((len(lists["nodes_nodeids"]), lists["target_ids"].max() + 1))
    leaves = firsts[lists["target_treeids"]] + lists["target_nodeids"]
    values[leaves, lists["target_ids"]] = lists["target_weights"]
    # Its test is `>`.
    arrays = (
        lists["nodes_featureids"],
        lists["nodes_values"],
        np.where(lists["nodes_modes"] == b"LEAF", LEAF, lists["nodes_falsenodeids"]),
        lists["nodes_truenodeids"],
        lists["nodes_missing_value_tracks_true"] == 0,
        values[:, 1:] if found.get("post_transform") == b"LOGISTIC" else values,
    )
    return [Tree(*each) for each in zip(*(np.split(e, firsts[1:]) for e in arrays), strict=True)]


@model("CatBoostRegressor CatBoostClassifier CatBoostRanker")
def _catboost(step: Any, table: Table) -> Answers:  # noqa: ANN401
    if step.get_cat_feature_indices() or step.get_text_feature_indices():
        raise Unsupported(
            "CatBoost does not export cat_features or text_features; encode those columns in a "
            "pipeline before it, as with TargetEncoder"
        )
    scale, bias = step.get_scale_and_bias()
    scores = sum_of_trees(table.matrix(), _catboost_trees(step), rounds_features=True)
    scores = (scores * scale + np.ravel(bias)).rounded(np.float32)
    loss = step.get_all_params()["loss_function"].partition(":")[0]
    if not hasattr(step, "predict_proba"):
        return Answers(np.exp(scores) if loss in ("Poisson", "Tweedie") else scores)
    return by_probabilities(scores.sigmoid() if loss == "MultiClassOneVsAll" else logistic(scores))
