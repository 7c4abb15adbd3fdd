"""One estimator as a graph, and that graph as a model."""

from typing import Any

import numpy as np
import onnx
import pandas as pd
from onnx import helper

from .. import _core
from .._arguments import Array
from .._errors import Error
from .._missing import record_missing
from .._models import _read
from . import boosters, composites, encoders, exporters, models, scalers, steps, svms  # noqa: F401
from .checks import call, has_classes
from .graph import OPSETS, Graph, Tensor, Unsupported, concat
from .rows import Rows

_OUTPUT_NAMES = {"predict": "prediction", "predict_proba": "probabilities", "transform": "features"}


def _reads(node: onnx.NodeProto) -> list[str]:
    bodies = [each.g for each in node.attribute if each.type == each.GRAPH]
    return [*node.input, *(name for body in bodies for each in body.node for name in _reads(each))]


def port(name: str, dtype: np.dtype[Any], *row_shape: int) -> onnx.ValueInfoProto:
    type = helper.np_dtype_to_tensor_dtype(dtype)
    return helper.make_tensor_value_info(name, type, [None, *row_shape])


def _as_labels(classes: Any) -> Array:
    labels = np.array(np.asarray(classes).tolist())
    if labels.ndim != 1 or labels.dtype.kind not in "biufU":
        raise Error("the classes must be one list of strings or numbers", code="unsupported")
    return labels.astype(object) if labels.dtype.kind == "U" else labels


class Conversion:
    """`sample` is the rows that go through the estimator's steps alongside."""

    def __init__(self, fitted: Any, rows: Rows, sample: pd.DataFrame) -> None:
        self.fitted = fitted
        self.rows = rows
        self.graph = Graph(["X"] if rows.is_matrix else map(str, rows.frame.columns))
        self.sources, self._given = rows.table(self.graph, sample)
        self.results = self._convert()
        self.null_keys = {
            each.name: each.finish(column.dropna() if each.is_read else (), rows.null_text)
            for each, (_, column) in zip(self.sources, rows.frame.items(), strict=True)
        }

    def _convert(self) -> dict[str, Tensor]:
        """By the estimator's methods."""
        if hasattr(self.fitted, "predict"):
            found = steps.answer(self.fitted, self._given)._asdict()
            methods = [e for e in ("predict", "predict_proba") if hasattr(self.fitted, e)]
            return {each: found[each] for each in methods if found[each] is not None}
        try:
            return {"transform": steps.transform(self.fitted, self._given).matrix()}
        except Unsupported as problem:
            raise Error(f"the result must be numbers: {problem}", code="unsupported") from None

    def model(self) -> onnx.ModelProto:
        graph, outputs = self.graph, []
        zero = concat(graph.guards).row_sum() if graph.guards else None
        for method, each in self.results.items():
            result = each if zero is None else (each + zero).astype(each.dtype)
            name = _OUTPUT_NAMES[method]
            if method == "predict" and has_classes(self.fitted):
                labels, name = _as_labels(self.fitted.classes_), "label"
                found = graph.add("Gather", [graph.constant(labels), result.name])
                result = result.but(name=found, dtype=labels.dtype)
            is_flat = call(self.fitted, method, self._given.data).ndim == 1
            final = result.reshaped() if is_flat else result
            name = graph.name(name)
            graph.nodes.append(helper.make_node("Identity", [final.name], [name]))
            outputs.append(port(name, result.dtype, *([] if is_flat else [result.width])))
        return self.ending_in(outputs)

    def ending_in(self, outputs: list[onnx.ValueInfoProto]) -> onnx.ModelProto:
        """With only the nodes, constants and inputs that these outputs need."""
        needed, nodes = {each.name for each in outputs}, []
        for node in reversed(self.graph.nodes):
            if needed.intersection(node.output):
                nodes.append(node)
                needed.update(_reads(node))
        sources = [each for each in self.sources if each.input in needed]
        width = len(sources) if self.rows.is_matrix else 1
        inputs = {each.input: port(each.input, each.dtype, width) for each in sources}
        constants = [each for each in self.graph.constants if each.name in needed]
        name = type(self.fitted).__name__
        model = helper.make_model(
            helper.make_graph(nodes[::-1], name, list(inputs.values()), outputs, constants),
            opset_imports=[helper.make_opsetid(*each) for each in OPSETS.items()],
            ir_version=9,
            producer_name="labelfuse",
            producer_version=_core.version,
        )
        opened = _read(model)
        keyed = [each for each in sources if each.dtype.kind != "f"]
        record_missing(
            opened, {e.name: None if e.null_is_unknown else self.null_keys[e.name] for e in keyed}
        )
        return onnx.load_from_string(opened.bytes())

    def feed(self, frame: pd.DataFrame, inputs: set[str]) -> dict[str, Array]:
        """These rows as a runtime takes them, with each null as its key."""
        parts: dict[str, list[Array]] = {}
        for source, (_, column) in zip(self.sources, frame.items(), strict=True):
            if source.input not in inputs:
                continue
            values = column.to_numpy(object, copy=True)
            if source.kind == "text":
                values = np.array([str(each) for each in values], object)
            values[column.isna()] = self.null_keys[source.name]
            parts.setdefault(source.input, []).append(values.astype(source.dtype))
        return {name: np.column_stack(each) for name, each in parts.items()}
