"""Runs models, and compares what they give."""

import copy
import math
import os
import time
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import onnx

from .._arguments import Array
from .._core import Error
from .._models import Model
from .space import Feed

# Each output by its name, or None if the model refuses the inputs.
Answers = dict[str, Any] | None


class Runnable(Protocol):
    """Anything that runs as an `onnxruntime.InferenceSession` does."""

    def run(self, output_names: None, feed: Feed, /) -> Any: ...  # noqa: ANN401


@dataclass
class Zipped:
    """A ZipMap's output, as the tensor that went into it."""

    labels: list[Any]
    values: Array


def load(model: Model, label: str, optimizer: bool) -> Any:  # noqa: ANN401
    """A session on one thread, with the runtime's optimiser off or on."""
    try:
        import onnxruntime
    except ImportError:
        raise Error("verify needs onnxruntime; pip install 'labelfuse[verify]'") from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if not optimizer:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = (
        model.SerializeToString()
        if isinstance(model, onnx.ModelProto)
        else os.fspath(model)
        if isinstance(model, str | os.PathLike)
        else bytes(model)
    )
    try:
        return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
    except Exception as problem:  # its exceptions have no base of their own
        raise Error(f"onnxruntime cannot load {label}: {problem}") from None


class Runner:
    """Gives a session's answers by name. `outputs` names them if the session does not."""

    def __init__(
        self, session: Runnable, outputs: list[str], labels: dict[str, list[Any]] | None = None
    ) -> None:
        self.session = session
        self.outputs = names_from(session, "get_outputs") or outputs
        self.last_refusal = ""
        self.gave_undecodable_text = False
        self._inputs = names_from(session, "get_inputs")
        self._labels = labels or {}

    def _own(self, feed: Feed) -> Feed:
        return feed if self._inputs is None else {name: feed[name] for name in self._inputs}

    def run(self, feed: Feed) -> Answers:
        try:
            values = self.session.run(None, self._own(feed))
        except Exception as problem:
            self.gave_undecodable_text |= isinstance(problem, UnicodeDecodeError)
            self.last_refusal = str(problem)
            return None
        names = self.outputs or [str(at) for at in range(len(values))]
        if len(values) != len(names):
            raise Error(f"run gave {len(values)} outputs, but these are expected: {names}")
        # An input that is also an output comes back as a view, which does not keep the feed alive.
        return {
            name: self._unzip(name, copy.copy(each) if name in feed else each)
            for name, each in zip(names, values, strict=True)
        }

    def _unzip(self, name: str, value: Any) -> Any:  # noqa: ANN401
        if not (isinstance(value, list) and value and isinstance(value[0], dict)):
            return value
        labels = self._labels.get(name, [])
        labels = labels if set(labels) == set(value[0]) else list(value[0])
        return Zipped(labels, np.array([[row[key] for key in labels] for row in value], np.float32))

    def seconds(self, feed: Feed) -> float:
        """The CPU time of one run, from enough runs for the clock to be exact."""
        feed = self._own(feed)
        start, runs = time.process_time(), 0
        while (spent := time.process_time() - start) < 0.002 or runs == 0:
            self.session.run(None, feed)
            runs += 1
        return spent / runs


def names_from(session: object, method: str) -> list[str] | None:
    return [each.name for each in getattr(session, method)()] if hasattr(session, method) else None


def tensor_of(answer: Any) -> Any:  # noqa: ANN401
    return answer.values if isinstance(answer, Zipped) else answer


def float_gaps(a: Array, b: Array) -> Array:
    """Each difference, beside a's float or beside 1 if that is larger. NaN matches NaN."""
    x, y = a.astype(np.float64), b.astype(np.float64)
    with np.errstate(all="ignore"):
        gaps = np.abs(x - y) / np.maximum(np.abs(x), 1)
    are_same = (x == y) | (np.isnan(x) & np.isnan(y))
    return np.where(are_same, 0, np.where(np.isnan(gaps), np.inf, gaps))


def is_tie(scores: object, tolerance: float) -> bool:
    """Whether these are one row's scores, and the best two are within the tolerance."""
    if not isinstance(scores, np.ndarray) or scores.dtype.kind != "f" or scores.size < 2:
        return False
    ranked = np.sort(scores.ravel())
    return bool(float_gaps(ranked[-1:], ranked[-2:-1])[0] <= tolerance)


def distance(a: Any, b: Any, tolerance: float) -> tuple[bool, float]:  # noqa: ANN401
    """Whether two answers match, and the largest difference between their floats, if any."""
    if isinstance(a, Zipped) and isinstance(b, Zipped) and a.labels != b.labels:
        if set(a.labels) != set(b.labels):
            return False, math.inf
        places = {label: at for at, label in enumerate(b.labels)}
        b = b.values[:, [places[label] for label in a.labels]]
    a, b = tensor_of(a), tensor_of(b)
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        parts = [distance(x, y, tolerance) for x, y in zip(a, b, strict=True)]
        return all(same for same, _ in parts), max((gap for _, gap in parts), default=0.0)
    if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray)):
        return type(a) is type(b) and a == b, 0.0
    are_text = a.dtype.kind in "OUT" and b.dtype.kind in "OUT"
    if (a.dtype != b.dtype and not are_text) or a.shape != b.shape:
        return False, math.inf
    if a.dtype.kind != "f":
        return np.array_equal(a, b), 0.0
    bits = f"u{a.itemsize}"
    differ = a.view(bits) != b.view(bits)
    if not differ.any():
        return True, 0.0
    x, y = a[differ], b[differ]
    gaps = float_gaps(x, y)[~(np.isnan(x) & np.isnan(y))]
    largest = float(gaps.max(initial=0))
    return gaps.size == 0 or (tolerance > 0 and largest <= tolerance), largest


def show(answer: Any) -> object:  # noqa: ANN401
    """The start of an answer, for a report."""
    if isinstance(answer, Zipped):
        return [dict(zip(answer.labels, answer.values[0].tolist(), strict=True))]
    if isinstance(answer, list):
        return [show(each) for each in answer[:1]]
    return answer.ravel()[:20].tolist() if isinstance(answer, np.ndarray) else answer


def is_near(a: Any, b: Any, tolerance: float) -> bool:  # noqa: ANN401
    """For answers as `show` gives them."""
    x, y = (
        np.asarray(
            list(e[0].values()) if isinstance(e, list) and e and isinstance(e[0], dict) else e
        )
        for e in (a, b)
    )
    if x.shape == y.shape and x.dtype.kind == y.dtype.kind == "f":
        return bool(float_gaps(x, y).max(initial=0) <= tolerance)
    return bool(a == b)
