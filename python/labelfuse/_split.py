"""Gives each column of a matrix an input, and a booster's native categories their strings."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx

from ._arguments import Array, as_default, as_names, as_text
from ._core import Error
from ._encoder import Encoder
from ._frames import Frame, is_frame, values_of
from ._models import Model, _read, _result

# ONNX Runtime feeds an object that is no string as its text.
_MISSING_AS_TEXT = ("None", "nan", "<NA>")


def split(model: Model, input: str, columns: object, *, default: object = None) -> onnx.ModelProto:
    """The model with one input of shape [N,1] for each column of the matrix `input`.

    `columns` is their names, or the frame that the model was trained on. Each categorical column
    of a frame then takes its categories in place of their codes. Any other value is missing, and
    gets the code `default`: NaN unless given, or -1 in a matrix of integers.
    """
    frame = Frame(columns, "the training frame") if is_frame(columns) else None
    if frame is None and not isinstance(columns, Iterable):
        raise Error(f"the columns are names or a frame, not {type(columns).__name__}")
    names = as_names(columns) if frame is None else frame.names
    edited = _read(model)
    edited.split(as_text(input, "the input"), names)
    matrix_type = edited.input_type(names[0])
    if frame is None or matrix_type == "string":
        return _result(edited, model)
    if default is None:
        default = math.nan if matrix_type in ("float", "double") else -1
    notes = []
    for name in names:
        categories = _categories_of(name, frame[name])
        if categories is None:
            continue
        table = Encoder(_as_keys(categories), np.arange(len(categories)))
        notes += edited.splice_before(name, table._table, as_default(default))
        notes += [
            f"{text!r} is a category of {name!r}, and ONNX Runtime may turn a missing value into "
            "that text; feed missing values as a string that is no category"
            for text in _MISSING_AS_TEXT
            if text in table
        ]
    return _result(edited, model, notes)


def _categories_of(name: str, column: Any) -> list[Any] | None:  # noqa: ANN401
    """In the order of their codes; None for a column of numbers."""
    kind = getattr(column, "dtype", None)
    if hasattr(kind, "ordered"):  # pandas
        return list(column.cat.categories if hasattr(column, "cat") else column.categories)
    if type(kind).__name__ == "Enum":  # polars
        return list(column.dtype.categories)
    if hasattr(getattr(column, "type", None), "index_type"):  # pyarrow
        whole = column.combine_chunks() if hasattr(column, "chunks") else column
        return list(whole.dictionary.to_pylist())
    values = values_of(column)
    if values.dtype.kind in "OUST" and any(isinstance(each, str | bytes) for each in values):
        raise Error(
            f"the column {name!r} holds strings, and does not say which code each had; give it the "
            "categories that the model was trained on, as with astype('category') or a polars Enum"
        )
    return None


def _as_keys(categories: list[Any]) -> Array:
    """Strings, booleans, int64 or float32. Anything else, such as an interval, goes by its text."""
    items = [each.item() if isinstance(each, np.number | np.bool_) else each for each in categories]
    kinds = {type(each) for each in items}
    if kinds == {bool}:
        return np.array(items)
    if not items or not kinds <= {int, float}:
        texts = [each if isinstance(each, bytes) else str(each) for each in items]
        return np.array(texts, dtype=object)
    # pandas makes floats of integers beside a NaN, and float32 would merge the large ones.
    is_whole = all(isinstance(each, int) or each.is_integer() for each in items)
    largest = max(map(abs, items))
    if kinds == {int} or (is_whole and 2**24 <= largest < 2**63):
        return np.array(items, dtype=np.int64 if max(items) < 2**63 else np.uint64)
    return np.array(items, dtype=np.float32)
