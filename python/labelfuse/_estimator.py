"""scikit-learn's methods, for a predictor whose outputs are plainly labels and scores."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ._arguments import Array
from ._dtypes import absent_item, as_dense
from ._errors import Error
from ._models import annotations, read_annotation

# As skl2onnx, onnxmltools, CatBoost, ML.NET and `convert` name them, the likeliest first.
_LABELS = "predictedlabel", "label", "output_label"
_PROBABILITIES = "probabilities", "output_probability", "probability"
_PASSING_ON = {"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}


class _NoSuchMember(Error, AttributeError):
    """So that `hasattr` is false, as it is for an estimator without it."""


def _classes_behind(graph: onnx.GraphProto, tensor: str) -> list[Any] | None:
    """The list from which a label is picked, after any tables on its way to the output."""
    node = next((each for each in graph.node if tensor in each.output), None)
    if node is None:
        return None
    if node.op_type in ("Gather", "ArrayFeatureExtractor"):
        listed = [each for each in graph.initializer if each.name == node.input[0]]
        return numpy_helper.to_array(listed[0]).ravel().tolist() if listed else None
    lists = {
        each.name.partition("_")[0]: [*each.ints, *each.floats, *map(bytes.decode, each.strings)]
        for each in node.attribute
        if each.ints or each.floats or each.strings
    }
    if node.op_type not in (*_PASSING_ON, "LabelEncoder"):
        return lists.get("classlabels")
    classes = _classes_behind(graph, node.input[0])
    if classes is None or node.op_type != "LabelEncoder":
        return classes
    table = dict(zip(lists.get("keys", []), lists.get("values", []), strict=False))
    return [table[each] for each in classes] if set(classes) <= table.keys() else None


class _Roles:
    """Which output is what. ML.NET also gives every input back, which is none of them."""

    def __init__(self, model: onnx.ModelProto, outputs: list[Any]) -> None:
        self.is_converted = model.producer_name == "labelfuse"
        self.absent_item = absent_item(model)
        echoes = set() if self.is_converted else {each.name for each in model.graph.input}
        columns = {
            each.name: each.name.removesuffix(".output").removesuffix(".onnx") for each in outputs
        }
        own = [e for e in outputs if columns[e.name] not in echoes and ".unused" not in e.name]
        named = {columns[each.name].lower().rstrip("_"): each for each in own}
        floats = [each for each in own if each.type in ("tensor(float)", "tensor(double)")]
        others = [each for each in own if each not in floats and _width(each) == 1]
        label = _first(named, _LABELS) or _only(others)
        self.prediction = label or _first(named, ["score"]) or _only(floats)
        # Without a label, as after `select`, any other floats may be a regressor's.
        self.scores = _first(named, _PROBABILITIES) or (
            label and (_first(named, ["score"]) or _only(floats))
        )
        if self.scores is label:
            self.scores = None
        self.classes = label and self._classes(model, label)

    def _classes(self, model: onnx.ModelProto, label: Any) -> Array | None:  # noqa: ANN401
        classes = self.scores and self.scores.labels or _classes_behind(model.graph, label.name)
        if classes is None and label.type == "tensor(bool)":
            classes = [False, True]
        if classes is None and self.scores:
            kinds = {(each.column, each.kind) for each in annotations(model)}
            column = self.scores.name.removesuffix(".output")
            classes = read_annotation(model, column) if (column, "SlotNames") in kinds else None
        if classes is None:
            return None
        type = getattr(onnx.TensorProto, label.type[len("tensor(") : -1].upper())
        return np.array(classes).astype(helper.tensor_dtype_to_np_dtype(type))


def _width(port: Any) -> int:  # noqa: ANN401
    return int(np.prod([each or 1 for each in port.shape]))


def _first(named: dict[str, Any], names: Iterable[str]) -> Any:  # noqa: ANN401
    return next((named[each] for each in names if each in named), None)


def _only(ports: list[Any]) -> Any:  # noqa: ANN401
    return ports[0] if len(ports) == 1 else None


class EstimatorMethods:
    """A base of `Predictor`."""

    run: Any
    get_outputs: Any
    _model_bytes: Any

    @cached_property
    def _roles(self) -> _Roles:
        return _Roles(onnx.load_from_string(self._model_bytes()), self.get_outputs())

    def _lacks(self, what: str) -> str:
        names = [each.name for each in self.get_outputs()]
        return (
            f"the outputs {names[:20]} do not plainly give {what}; call run with an output's name"
        )

    def _answer(self, output: str, rows: Any) -> Array:  # noqa: ANN401
        if hasattr(type(rows), "tocsr"):
            rows = as_dense(rows, self._roles.absent_item)
        [result] = self.run([output], rows)
        return result  # type: ignore[no-any-return]

    def predict(self, rows: object) -> Array:
        """The label or the number for each row, in the shape that the estimator gives.

        `rows` is a pandas, polars or pyarrow frame, a dict of columns, one or more records, or the
        matrix of a model that has one input, which may be sparse.
        """
        roles = self._roles
        if roles.prediction is None:
            raise Error(self._lacks("one prediction"), code="unsupported")
        result = self._answer(roles.prediction.name, rows)
        is_flat = not roles.is_converted and _width(roles.prediction) == 1
        return result.reshape(-1) if is_flat else result

    def predict_proba(self, rows: object) -> Array:
        """For each row, the probability of each of `classes_`."""
        roles = self._roles
        if not roles.scores:
            raise Error(self._lacks("probabilities"), code="unsupported")
        result = self._answer(roles.scores.name, rows).reshape(-1, _width(roles.scores))
        if roles.is_converted:
            return result
        if result.shape[1] == 1 and roles.scores.name.lower().startswith("probability"):
            result = np.hstack([1 - result, result])
        # Exporters give that name to an SVM's distances too.
        if result.shape[1] == 1 or (result < -1e-6).any() or (abs(result.sum(1) - 1) > 1e-3).any():
            raise Error(
                f"the output {roles.scores.name!r} holds scores, and not probabilities; "
                "call run to get them",
                code="unsupported",
            )
        return result

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        if self._roles.classes is None:
            raise _NoSuchMember(self._lacks("a list of classes"), code="unsupported")
        return np.array(self._roles.classes)
