"""The forms of rows that an estimator tells apart, and a model cannot.

scikit-learn computes in float32 if it is given that, and XGBoost takes what a sparse matrix leaves
out for missing. Where that changes answers, `convert` records the form that the model was made for
in its metadata_props, and a predictor refuses any other. This is a stored format:

    labelfuse dtype 1: age    float32
    labelfuse dense 1         true
"""

import re
from typing import Any

import numpy as np
import onnx

from ._arguments import Array
from ._errors import Error

DTYPE_KEY = "labelfuse dtype 1: "
DENSE_KEY = "labelfuse dense 1"
# As numpy, pandas, polars and pyarrow name them. Beside float32, small numbers become that too.
_KINDS = {
    "float32": "float(16|32)?|halffloat",
    "small": "bool(ean)?|u?int(8|16)",
    "wide": "float64|double|u?int(32|64)",
}


def kind_of(dtype: object) -> str | None:
    """None for anything but numbers."""
    name = str(dtype).lower().removesuffix("[pyarrow]")
    return next((kind for kind, names in _KINDS.items() if re.fullmatch(names, name)), None)


def dtype_of(column: object) -> object:
    return getattr(column, "dtype", getattr(column, "type", None))


class Dtypes:
    """What a model has recorded, by the places of its inputs."""

    def __init__(self, model: bytes, inputs: list[str]) -> None:
        # Most models have none, and are not worth parsing.
        entries = onnx.load_from_string(model).metadata_props if DTYPE_KEY.encode() in model else []
        found = {each.key: each.value for each in entries}
        self.recorded = {
            at: (name, found[DTYPE_KEY + name])
            for at, name in enumerate(inputs)
            if DTYPE_KEY + name in found
        }
        self._has_float32 = any(kind_of(each) == "float32" for _, each in self.recorded.values())
        self._accepted: set[tuple[int, object]] = set()

    def expect(self, at: int, dtype: object) -> None:
        """Python's own numbers have no dtype, and so count as the recorded one."""
        if at not in self.recorded or (at, dtype) in self._accepted:
            return
        name, own = self.recorded[at]
        kinds = {kind_of(own), kind_of(dtype)}
        if None in kinds:
            return
        if len(kinds) > 1 and (self._has_float32 or "float32" in kinds):
            raise Error(
                f"the column {name!r} is {dtype}, but the model was converted on rows in which it "
                f"is {own}, and the estimator answers otherwise for the two; cast it to {own}, or "
                "convert with rows that have the dtypes of the feed"
            )
        self._accepted.add((at, dtype))


def absent_item(model: onnx.ModelProto) -> float | None:
    """What the estimator takes for an item that a sparse matrix leaves out, if a feed can say."""
    if any(each.key == DENSE_KEY for each in model.metadata_props):
        return None
    # Of the usual exporters, only XGBoost's tests "<".
    read_by_xgboost = {
        node.input[0]
        for node in model.graph.node
        if any(e.name == "nodes_modes" and b"BRANCH_LT" in e.strings for e in node.attribute)
    }
    if not read_by_xgboost:
        return 0.0
    return np.nan if read_by_xgboost <= {each.name for each in model.graph.input} else None


def as_dense(matrix: Any, absent: float | None) -> Array:  # noqa: ANN401
    if absent is None:
        raise Error(
            "XGBoost takes the zeros of a sparse matrix for missing, and this model does not; "
            "give a dense one, or compile the fitted estimator with sparse rows"
        )
    result: Array = matrix.toarray()
    if absent == 0:
        return result
    is_stored = np.zeros(result.shape, bool)
    cells = matrix.tocoo()
    is_stored[cells.row, cells.col] = True
    return np.where(is_stored, result, absent)
