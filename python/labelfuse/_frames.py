"""Reads pandas, polars and pyarrow frames, and dicts, as named columns. It imports none of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._arguments import Array
from ._core import Error


def _labels(frame: Any) -> list[Any] | None:  # noqa: ANN401
    if isinstance(frame, Mapping):
        return list(frame)
    # A pyarrow table has `columns` too, but there they are the data.
    for attribute in "column_names", "columns":
        if hasattr(frame, attribute):
            return list(getattr(frame, attribute))
    return None


def is_frame(frame: object) -> bool:
    return _labels(frame) is not None


class Frame:
    """A frame's columns by name, each as its own library holds it. `what` names it in errors."""

    def __init__(self, frame: Any, what: str = "the rows") -> None:  # noqa: ANN401
        labels = _labels(frame)
        if labels is None:
            raise Error(
                f"{what} must be a pandas, polars or pyarrow frame, or a dict of columns, "
                f"not {type(frame).__name__}"
            )
        self.names = [str(label) for label in labels]
        self._frame = frame
        self._what = what
        self._labels: dict[str, list[Any]] = {}
        for label in labels:
            self._labels.setdefault(str(label), []).append(label)

    def __contains__(self, name: str) -> bool:
        return name in self._labels

    def __getitem__(self, name: str) -> Any:  # noqa: ANN401
        labels = self._labels.get(name, [])
        if not labels:
            raise Error(f"there is no column {name!r} in {self._what}, only {self.names}")
        if len(labels) > 1:
            raise Error(f"{len(labels)} columns of {self._what} are named {name!r}; keep one")
        return self._frame[labels[0]]


def values_of(column: Any) -> Array:  # noqa: ANN401
    """A column's exact values. One with nulls gives objects, and its nulls as None or NaN.

    `np.asarray` would round the integers beside a null, and give an Arrow null a category.
    """
    if isinstance(column, np.ndarray):
        return column
    if hasattr(column, "to_pylist"):  # pyarrow
        items = column.to_pylist()
    elif hasattr(column, "isna"):  # pandas
        if isinstance(column.dtype, np.dtype):
            return np.asarray(column)
        pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
        items = [np.nan if is_null else item for item, is_null in pairs]
    elif hasattr(column, "to_list"):  # polars
        items = column.to_list()
    else:
        items = column
    return np.array(items, dtype=object)
