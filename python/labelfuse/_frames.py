"""Reads pandas, polars and pyarrow frames, and dicts, as named columns. It imports none of them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._arguments import Array
from ._column_reader import read_array
from ._core import Error
from ._core import match_columns as match_columns
from ._dtypes import dtype_of


def labels_of(frame: Any) -> list[Any] | None:  # noqa: ANN401
    if isinstance(frame, Mapping):
        return list(frame)
    if hasattr(type(frame), "collect"):  # a lazy frame has names, but no values yet
        return None
    # A pyarrow table has `columns` too, but there they are the data.
    for attribute in "column_names", "columns":
        if hasattr(type(frame), attribute) or attribute in getattr(frame, "__dict__", ()):
            labels = getattr(frame, attribute)
            return labels.tolist() if hasattr(labels, "tolist") else list(labels)
    return None


def is_frame(frame: object) -> bool:
    return labels_of(frame) is not None


def columns_at(frame: Any, labels: list[Any], places: list[int]) -> Iterable[Any]:  # noqa: ANN401
    """These columns of a frame. Of one row, their values are much quicker to get and to read."""
    has_one_row = getattr(frame, "shape", (0,))[0] == 1
    # pandas takes several times as long to wrap a column in a Series as a model takes for a row.
    if (array_at := getattr(type(frame), "_get_column_array", None)) is not None:
        if has_one_row:
            return [(array_at(frame, at)[0],) for at in places]
        return [array_at(frame, at) for at in places]
    # polars gives the storage of an extension type, and not its meaning.
    is_polars_row = has_one_row and hasattr(frame, "get_columns")
    if is_polars_row and "Extension" not in [type(each).__name__ for each in frame.dtypes]:
        row = frame.row(0)
        return [(row[at],) for at in places]
    return [frame[labels[at]] for at in places]


def dtypes_at(frame: Any, labels: list[Any], places: list[int]) -> list[object]:  # noqa: ANN401
    if (array_at := getattr(type(frame), "_get_column_array", None)) is not None:
        return [array_at(frame, at).dtype for at in places]
    if hasattr(frame, "get_columns"):
        dtypes = frame.dtypes
        return [dtypes[at] for at in places]
    return [dtype_of(frame[labels[at]]) for at in places]


def matrix_of(frame: Any) -> Array | None:  # noqa: ANN401
    """The array of numbers in which a pandas frame lies, if it lies in one."""
    if not getattr(getattr(frame, "_mgr", None), "is_single_block", False) or frame.ndim != 2:
        return None
    dtype = frame._mgr.blocks[0].dtype
    return frame.to_numpy() if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else None


class Frame:
    """A frame's columns by name, each as its own library holds it. `what` names it in errors."""

    def __init__(self, frame: Any, what: str = "the rows") -> None:  # noqa: ANN401
        labels = labels_of(frame)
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
        column = self._frame[labels[0]]
        if isinstance(column, Mapping):  # Read as a sequence, it would give its keys.
            raise Error(
                f"the column {name!r} of {self._what} is a dict; give a list or an array, "
                'as to_dict("list") does'
            )
        return column


def values_of(column: Any) -> Array:  # noqa: ANN401
    """A column's exact values. One with nulls gives objects, and its nulls as None or NaN."""
    # These may hold what no table does, such as dicts, or strings beside numbers.
    if isinstance(column, list | tuple):
        return np.array(column, dtype=object)
    if isinstance(getattr(column, "dtype", None), np.dtype) and not np.ma.is_masked(column):
        return np.asarray(column)
    reader, shape = read_array(column)
    values, is_missing = reader.to_numpy()
    if is_missing.any():
        values = values.astype(object)
        values[is_missing] = np.nan if hasattr(column, "isna") else None
    return values.reshape(shape)
