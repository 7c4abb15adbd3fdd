"""Runs models in onnxruntime, and compares what they give."""

import math
import os
import time
from typing import Any

import numpy as np
import onnx

from ._arguments import Array
from ._core import Error
from ._models import Model

# Each output by its name, or None if the model refuses the inputs.
Answers = dict[str, Any] | None


class Session:
    """One model on one thread, with the runtime's optimiser off or on."""

    def __init__(self, model: Model, label: str, optimizer: bool) -> None:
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
            self._session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
        except Exception as problem:  # its exceptions have no base of their own
            raise Error(f"onnxruntime cannot load {label}: {problem}") from None
        self.inputs = [each.name for each in self._session.get_inputs()]
        self.last_refusal = ""

    def run(self, tensors: dict[str, Array], outputs: list[str]) -> Answers:
        try:
            values = self._session.run(outputs, {name: tensors[name] for name in self.inputs})
        except Exception as problem:
            self.last_refusal = str(problem)
            return None
        return dict(zip(outputs, values, strict=True))

    def seconds(self, tensors: dict[str, Array], outputs: list[str]) -> float:
        start = time.perf_counter()
        self.run(tensors, outputs)
        return time.perf_counter() - start


def distance(a: Any, b: Any, tolerance: float) -> tuple[bool, float]:  # noqa: ANN401
    """Whether two answers match, and the largest difference between their floats.

    A difference is measured beside the float itself, or beside 1 if that is larger.
    """
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        if a and all(isinstance(each, dict) for each in a + b):
            if [list(each) for each in a] != [list(each) for each in b]:
                return False, math.inf
            a, b = (np.array([item for each in maps for item in each.values()]) for maps in (a, b))
        else:
            parts = [distance(x, y, tolerance) for x, y in zip(a, b, strict=True)]
            return all(same for same, _ in parts), max((gap for _, gap in parts), default=0.0)
    if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray)):
        return (True, 0.0) if type(a) is type(b) and a == b else (False, math.inf)
    if a.dtype != b.dtype or a.shape != b.shape:
        return False, math.inf
    if a.dtype.kind != "f":
        return (True, 0.0) if np.array_equal(a, b) else (False, math.inf)
    bits = f"u{a.itemsize}"
    differ = a.view(bits) != b.view(bits)
    x, y = a[differ].astype(np.float64), b[differ].astype(np.float64)
    with np.errstate(all="ignore"):
        gaps = (np.abs(x - y) / np.maximum(np.abs(x), 1))[~(np.isnan(x) & np.isnan(y))]
    largest = float(np.where(np.isnan(gaps), np.inf, gaps).max(initial=0))
    return gaps.size == 0 or (tolerance > 0 and largest <= tolerance), largest
