"""The steps that skl2onnx and CatBoost export themselves."""

import copy
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import compose, helper

from .._verify.answers import load
from .columns import Column, Table, columns_of
from .graph import OPSETS, Tensor, Unsupported
from .steps import Answers, by_probabilities, logistic, model, transformed, transformer
from .trees import LEAF, Tree, sum_of_trees, tree_of


def _export(step: Any, width: int, options: dict[str, bool]) -> onnx.ModelProto:
    """In doubles if that export loads, and else in floats."""
    import skl2onnx

    for dtype in np.float64, np.float32:
        own = copy.deepcopy(step)
        if hasattr(own, "classes_"):
            own.classes_ = np.arange(len(own.classes_))
        try:
            exported: onnx.ModelProto = skl2onnx.to_onnx(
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
            reason = str(problem).strip().split("\n")[0].partition(";")[0].rstrip(".")
            if type(problem).__name__ == "MissingShapeCalculator":
                reason = "it has no converter for this class"
    raise Unsupported(f"skl2onnx cannot export it: {reason:.200}")


def _exported(step: Any, table: Table, **options: bool) -> list[Tensor]:
    """Adds skl2onnx's nodes to the graph, and gives their outputs."""
    graph = table.graph
    graph.has_foreign_part = graph.has_arithmetic = True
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
        results.append(result.rounded().rounded(table.dtype) if is_float else result)
    return results


@transformer("")
def _any_transformer(step: Any, table: Table) -> list[Column]:
    # A clusterer's export gives its label, and then the distances that are its transform.
    result = _exported(step, table)[-1]
    return columns_of(result.rounded(transformed(step, table).dtype))


@model("")
def _any_model(step: Any, table: Table) -> Answers:
    if not hasattr(step, "classes_"):
        return Answers(_exported(step, table)[0])
    if isinstance(step.classes_, list):
        raise Unsupported("it has several labels for a row; convert each of its estimators_")
    label, scores = _exported(step, table, zipmap=False)[:2]
    return Answers(label, scores if hasattr(step, "predict_proba") else None)


def _as_nested(found: dict[str, Any], depth: int, leaf: int = 0) -> dict[str, Any]:
    """A symmetric tree. Each of its splits gives one bit of the number of a row's leaf."""
    if depth == 0:
        width = len(found["leaf_values"]) >> len(found["splits"] or [])
        return {"value": found["leaf_values"][leaf * width : (leaf + 1) * width]}
    left, right = (_as_nested(found, depth - 1, 2 * leaf + side) for side in (0, 1))
    return {"split": found["splits"][depth - 1], "left": left, "right": right}


def _catboost_tree(root: dict[str, Any], features: list[dict[str, Any]]) -> Tree:
    waiting, nodes, leaves = [root], [], {}
    for at, node in enumerate(waiting):
        if split := node.get("split"):
            feature = features[split["float_feature_index"]]
            children = len(waiting), len(waiting) + 1
            nan_goes_left = feature["nan_value_treatment"] != "AsTrue"
            border = float(np.float32(split["border"]))
            nodes.append((feature["flat_feature_index"], border, *children, nan_goes_left))
            waiting += [node["left"], node["right"]]
        else:
            nodes.append((0, 0.0, LEAF, LEAF, False))
            leaves[at] = np.ravel(node["value"])
    values = np.zeros((len(nodes), len(leaves[len(nodes) - 1])))
    values[list(leaves)] = list(leaves.values())
    return tree_of(nodes, values)


def _catboost_trees(step: Any) -> list[Tree]:
    """From its JSON, since its ONNX has float32 leaves, and neither bool labels nor all trees."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        step.save_model(str(path), format="json")
        saved = json.loads(path.read_bytes())
    symmetric = saved.get("oblivious_trees", [])
    roots = saved.get("trees") or [_as_nested(e, len(e["splits"] or [])) for e in symmetric]
    return [_catboost_tree(each, saved["features_info"]["float_features"]) for each in roots]


@model("CatBoostRegressor CatBoostClassifier CatBoostRanker")
def _catboost(step: Any, table: Table) -> Answers:
    if step.get_cat_feature_indices() or step.get_text_feature_indices():
        raise Unsupported(
            "CatBoost does not export cat_features or text_features; encode those columns in a "
            "pipeline before it, as with TargetEncoder"
        )
    scale, bias = step.get_scale_and_bias()
    scores = sum_of_trees(table.matrix(), _catboost_trees(step), rounds_features=True)
    scores = scores * scale + np.ravel(bias)
    loss = step.get_all_params()["loss_function"].partition(":")[0]
    if not hasattr(step, "predict_proba"):
        return Answers(np.exp(scores) if loss in ("Poisson", "Tweedie") else scores)
    return by_probabilities(scores.sigmoid() if loss == "MultiClassOneVsAll" else logistic(scores))
