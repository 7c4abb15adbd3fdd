"""Reads columns of numpy, pandas, polars and pyarrow, and lists, as what they are.

`np.asarray` is not trusted with a column that can have nulls: it turns integers into floats, and a
null into a real category. None of the three libraries is needed, and none is imported.
"""

import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import ColumnReader
from ._errors import Error

_Array = NDArray[Any]
# Makes a string, a number or None of any other object, such as a date.
_Plain = Callable[[Any], Any] | None
# How many items numpy converts in one call, between which Ctrl-C is heard.
_STEP = 1 << 20


def read_column(items: object, what: str = "items") -> ColumnReader:
    """A reader of a flat column, for the compiled module. An error calls the column `what`."""
    column, shape = read_array(items)
    if len(shape) != 1:
        raise Error(f"the {what} must be a flat sequence, not of shape {shape}")
    return column


def read_array(items: Any, plain: _Plain = None) -> tuple[ColumnReader, tuple[int, ...]]:  # noqa: ANN401
    """A reader of one item, a column or an array, in row-major order, and the shape."""
    if isinstance(items, np.ndarray | np.generic):
        return _read_numpy(items, plain)
    if (columns := frame_columns(items)) is not None:
        shape = (len(items), len(columns))
        raise Error(f"a frame of shape {shape} is not a flat sequence; give one of its columns")
    if _is_pandas(items.__class__):
        return _read_pandas(items, plain)
    if hasattr(items, "__arrow_c_array__") or hasattr(items, "__arrow_c_stream__"):
        # Polars exports its Object type as the objects' addresses.
        has_objects = str(getattr(items, "dtype", "")) == "Object"
        column = None if has_objects else ColumnReader.from_arrow(items)
        if isinstance(column, str):
            return read_array(_meaning_of(items, column), plain)
        if column is not None:
            return column, (len(column),)
    # The last is for a pyarrow scalar, whose text numpy would read as numbers.
    for exact_items in "to_pylist", "to_list", "as_py":
        if hasattr(items, exact_items):
            return _read_objects(getattr(items, exact_items)(), plain)
    if hasattr(items, "__array__"):
        return _read_numpy(np.asanyarray(items), plain)
    is_list = isinstance(items, Iterable) and not isinstance(items, str | bytes)
    return _read_objects(list(items) if is_list else items, plain)


def _meaning_of(items: Any, extension: str) -> Any:  # noqa: ANN401
    """The values of an Arrow extension type, which only its own classes know."""
    column = items.to_arrow() if hasattr(items, "to_arrow") else items
    kind = getattr(column, "type", None)
    if hasattr(kind, "index_type"):
        whole = column.combine_chunks() if hasattr(column, "chunks") else column
        return _meaning_of(whole.dictionary.take(whole.indices), extension)
    if hasattr(kind, "extension_name"):
        if extension.startswith("pandas."):
            return column.to_pandas()
        scalar = column.type.__arrow_ext_scalar_class__()
        is_known = extension.removeprefix("arrow.") in (
            "bool8",
            "json",
            "uuid",
            "fixed_shape_tensor",
        )
        if is_known or not scalar.__module__.startswith("pyarrow"):
            return column.to_pylist()
    raise Error(
        f"the meaning of the Arrow extension type {extension!r} is not known; give its storage "
        "if that is what the model takes"
    )


def frame_columns(frame: Any) -> list[Any] | None:  # noqa: ANN401
    """The columns of a pandas, polars or pyarrow frame, in order; None for anything else."""
    if hasattr(frame, "iloc"):
        return [column for _, column in frame.items()] if frame.ndim == 2 else None
    if hasattr(frame, "get_columns"):
        return list(frame.get_columns())
    is_arrow = hasattr(frame, "column_names") and hasattr(frame, "columns")
    return list(frame.columns) if is_arrow else None


@lru_cache(maxsize=64)
def _is_pandas(kind: type) -> bool:
    return any(each.__module__.partition(".")[0] == "pandas" for each in kind.__mro__)


def _read_pandas(items: Any, plain: _Plain) -> tuple[ColumnReader, tuple[int, ...]]:  # noqa: ANN401
    if not hasattr(items, "dtype"):
        return _read_objects(items, plain)  # one item, such as NA
    if isinstance(items.dtype, np.dtype):
        return _read_numpy(np.asarray(items), plain)
    array = getattr(items, "array", items)
    if array.dtype.name == "category":
        codes = np.ascontiguousarray(array.codes)
        return ColumnReader.from_codes(codes, read_array(array.categories, plain)[0]), codes.shape
    if getattr(array.dtype, "storage", "").startswith("pyarrow"):
        return read_array(array.__arrow_array__(), plain)
    numbers = getattr(array.dtype, "numpy_dtype", None)
    if numbers is not None and numbers.kind in "biuf":
        filled = array.to_numpy(dtype=numbers, na_value=numbers.type(0))
        return _read_numpy(np.ma.array(filled, mask=array.isna()), plain)
    return _read_numpy(np.asarray(array.astype(object, copy=False)), plain)


def _read_objects(items: object, plain: _Plain) -> tuple[ColumnReader, tuple[int, ...]]:
    # As objects, because numpy would turn numbers among strings into text, and drop final NULs.
    try:
        return _read_numpy(np.array(items, dtype=object), plain)
    except ValueError:
        raise Error("the rows differ in shape; give rows of one length") from None


def _read_numpy(items: Any, plain: _Plain) -> tuple[ColumnReader, tuple[int, ...]]:  # noqa: ANN401
    array = np.asarray(items).ravel()
    if plain is not None and array.dtype.kind in "OMm":
        array = _made_plain(array, plain)
    kind, width = array.dtype.kind, array.dtype.itemsize
    if kind not in "biufOUST" or (kind == "f" and width > 8):
        raise Error(
            f"a column holds strings, bools, integers, float32 or float64, not {array.dtype}; "
            "convert it with astype"
        )
    is_missing = np.ma.getmaskarray(items).ravel() if np.ma.is_masked(items) else None
    if kind in "UST":
        texts, array = array, np.empty(array.size, object)
        for begin in range(0, array.size, _STEP):
            array[begin : begin + _STEP] = texts[begin : begin + _STEP]
    elif kind == "O":
        if is_missing is not None:
            array = np.where(is_missing, None, array)  # type: ignore[call-overload]
        if not any(isinstance(item, str | bytes) for item in array):
            array, is_missing = _as_numbers(array)
    else:
        is_half = kind == "f" and width == 2
        array = array.astype(np.float32 if is_half else array.dtype.newbyteorder("="), copy=False)
    return ColumnReader.from_numpy(array, is_missing), np.shape(items)


def _made_plain(array: _Array, plain: Callable[[Any], Any]) -> _Array:
    if set(map(type, array)) <= {str, type(None)}:
        return array
    return np.fromiter((each if type(each) is str else plain(each) for each in array), object)


def _as_numbers(objects: _Array) -> tuple[_Array, _Array | None]:
    """Objects, of which none is a string, as numbers of a type that holds each, and their nulls."""
    items = objects.tolist()
    types = set(map(type, items))
    nulls = {each for each in types if each.__name__ in ("NoneType", "NAType", "MaskedConstant")}
    if types == nulls:
        return objects, None
    if not nulls and (numbers := _exact_numbers(items, types)) is not None:
        return numbers, None
    # Beside integers that no float holds, NaN can only stand for a null.
    for nan_is_null in False, True:
        is_missing = np.array(
            [type(item) in nulls or (nan_is_null and item != item) for item in items]
        )
        present = objects[~is_missing].tolist()
        if nan_is_null:
            present = [int(item) if _is_whole_float(item) else item for item in present]
        numbers = _exact_numbers(present, set(map(type, present)))
        if numbers is not None:
            filled = np.zeros(len(items), numbers.dtype)
            filled[~is_missing] = numbers
            return filled, is_missing
    raise Error(
        "no one type holds all of these numbers exactly; keep integers within int64 or uint64, "
        "and those past 2**53 apart from fractions"
    )


def _is_whole_float(item: object) -> bool:
    return isinstance(item, float | np.floating) and math.isfinite(item) and item == int(item)


def _exact_numbers(items: list[Any], types: set[type]) -> _Array | None:
    """None if an integer would change."""
    for each in types:
        if not issubclass(each, int | float | np.number | np.bool_):
            items = [_as_number(item) for item in items]
            types = set(map(type, items))
            break
    numbers = np.array(items)
    if numbers.dtype.kind in "biu":
        return numbers
    if numbers.dtype.kind == "O":
        return None
    if numbers.dtype.kind != "f" or numbers.dtype.itemsize > 8:
        raise Error(
            f"a column cannot hold {numbers.dtype}; convert the items with int() or float()"
        )
    if numbers.dtype.itemsize == 2:
        numbers = numbers.astype(np.float32)
    integers = {each for each in types if issubclass(each, int | np.integer | np.bool_)}
    if not integers:
        return numbers
    whole = [int(item) for item in items if type(item) in integers]
    if integers == types:
        if min(whole) >= 0:
            return np.array(whole, np.uint64)
        return np.array(whole, np.int64) if max(whole) < 2**63 else None
    return numbers if all(float(item) == item for item in whole) else None


def _as_number(item: Any) -> Any:  # noqa: ANN401
    if isinstance(item, int | float | np.number | np.bool_):
        return item
    if isinstance(item, Decimal):  # databases give their ids as decimals
        return int(item) if item.is_finite() and item == int(item) else float(item)
    if hasattr(item, "__array__") and (one := np.asarray(item)).ndim == 0:  # such as a 0-d tensor
        if one.dtype.kind in "biuf":
            return one[()]
    elif isinstance(item, Iterable):
        raise Error("the rows differ in shape, or hold collections; give rows of one length")
    raise Error(
        f"an item is of type {type(item).__name__}, and neither a string nor a number; "
        "convert it with str(), int() or float()"
    )
