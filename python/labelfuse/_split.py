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
from ._missing import record_missing
from ._models import Model, _read, _result
from ._values import spellings


def split(model: Model, input: str, columns: object, *, default: object = None) -> onnx.ModelProto:
    """The model with one input of shape [N,1] for each column of the matrix `input`.

    `columns` is their names, or the frame that the model was trained on. Each categorical column
    of a frame then takes its categories in place of their codes. A null, or any other value,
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
        return _result(edited)
    if default is None:
        default = math.nan if matrix_type in ("float", "double") else -1
    notes = []
    coded = []
    for name in names:
        categories = _categories_of(name, frame[name])
        if categories is None:
            continue
        table = _codes_of(categories)
        coded.append(name)
        notes += edited.splice_before(name, table._table, as_default(default))
    # To a booster a null is no category, even where one is named "None" or "nan".
    record_missing(edited, dict.fromkeys(coded))
    return _result(edited, notes)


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


def _codes_of(categories: list[Any]) -> Encoder:
    """What is no string or number, such as a date, goes by each of its spellings."""
    items = [each.item() if isinstance(each, np.number | np.bool_) else each for each in categories]
    kinds = {type(each) for each in items}
    if items and (kinds == {bool} or kinds <= {int, float}):
        return Encoder(_as_keys(items, kinds), np.arange(len(items)))
    texts = [[each] if isinstance(each, str | bytes) else spellings(each) for each in items]
    keys, codes = [each[0] for each in texts], list(range(len(items)))
    others = {text: code for code, each in enumerate(texts) for text in each[1:]}
    for text in keys:
        others.pop(text, None)
    return Encoder(
        np.array([*keys, *others], object), np.array([*codes, *others.values()], np.int64)
    )


def _as_keys(items: list[Any], kinds: set[type]) -> Array:
    """Booleans, int64 or float32."""
    if kinds == {bool}:
        return np.array(items)
    # pandas makes floats of integers beside a NaN, and float32 would merge the large ones.
    is_whole = all(isinstance(each, int) or each.is_integer() for each in items)
    largest = max(map(abs, items))
    if kinds == {int} or (is_whole and 2**24 <= largest < 2**63):
        return np.array(items, dtype=np.int64 if max(items) < 2**63 else np.uint64)
    return np.array(items, dtype=np.float32)
