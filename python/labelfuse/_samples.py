"""The inputs that `verify` tries. A row is one index into each column's values."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._arguments import Array
from ._core import Error
from ._reports import ModelSummary, TensorInfo

MOST_KEYS = 1_000_000
_DTYPES = {"string": "O", "float": "float32", "double": "float64"}
_ODD_STRINGS = [
    "labelfuse: unknown",
    "",
    " ",
    "nan",
    "NaN",
    "None",
    "_Unused",
    "0",
    "-1",
    "\u00e9\U0001f600",
]


@dataclass
class Column:
    """One element of an input's row. Its values start with its keys, and end with odd ones."""

    input: TensorInfo
    name: str
    values: Array
    keys: int
    tried_keys: int
    # Indexes of values that both models have answered for, and of those they have been given.
    accepted: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    seen: set[int] = field(default_factory=set)


def dtype_of(input: TensorInfo) -> np.dtype[Any]:
    try:
        return np.dtype(_DTYPES.get(input.type, input.type))
    except (TypeError, ValueError, SyntaxError):
        raise Error(
            f"the input {input.name!r} is a {input.type}, and verify feeds only tensors"
        ) from None


def row_shape(input: TensorInfo) -> list[int]:
    return [1] if input.shape is None else [max(extent, 1) for extent in input.shape[1:]]


def _odd_values(dtype: np.dtype[Any]) -> list[Any]:
    if dtype.kind == "O":
        return _ODD_STRINGS
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        usual = np.random.default_rng(0).normal(size=24) * np.repeat([1, 10, 100], 8)
        return [
            1,
            0,
            -0.0,
            -1,
            0.5,
            *usual,
            np.nan,
            np.inf,
            -np.inf,
            limits.max,
            limits.min,
            limits.tiny,
        ]
    if dtype.kind == "b":
        return [True, False]
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    return [
        n for n in (1, 0, 2, 3, -1, 100, 2**24 + 1, 2**53 + 1, least, most) if least <= n <= most
    ]


def _as_inputs(keys: Array, dtype: np.dtype[Any]) -> Iterator[Any]:
    """What an input of this type must hold for a Cast to make these keys of it."""
    for key in keys.tolist():
        with suppress(ValueError, OverflowError), np.errstate(all="ignore"):
            # Python's onnxruntime cannot be given a string that is not UTF-8.
            yield str(key).encode().decode() if dtype.kind == "O" else dtype.type(key)


def _distinct(items: Iterable[Any]) -> list[Any]:
    return list(
        {item if isinstance(item, str) else item.tobytes(): item for item in items}.values()
    )


def make_columns(inputs: list[TensorInfo], models: list[ModelSummary]) -> list[Column]:
    tables = [
        (each.column, each.table.keys())
        for model in models
        for each in model.tables
        if each.table is not None
    ]
    placed = {column for column, _ in tables}
    columns = []
    for input in inputs:
        dtype = dtype_of(input)
        width = int(np.prod(row_shape(input)))
        # A table whose column is not known may read any input of its kind.
        shared = [
            keys
            for column, keys in tables
            if column == input.name
            or (not column and (keys.dtype.kind == "O") == (dtype.kind == "O"))
        ]
        common = None
        for position in range(width):
            name = input.name if width == 1 else f"{input.name}[{position}]"
            own = [keys for column, keys in tables if column == name] if name in placed else []
            if own or common is None:
                keys = _distinct(key for each in own + shared for key in _as_inputs(each, dtype))
                tried = (
                    keys
                    if len(keys) <= MOST_KEYS
                    else [
                        keys[at]
                        for at in np.random.default_rng(0).choice(
                            len(keys), MOST_KEYS, replace=False
                        )
                    ]
                )
                odd = [
                    item if dtype.kind == "O" else dtype.type(item) for item in _odd_values(dtype)
                ]
                made = np.array(_distinct(tried + odd), dtype=dtype), len(keys), len(tried)
                common = common if own else made
            columns.append(Column(input, name, *(made if own or common is None else common)))
    return columns


def columns_from(rows: Any, inputs: list[TensorInfo]) -> list[Column]:  # noqa: ANN401
    """The user's own rows: an array for each input, or a DataFrame that is the only input."""
    columns = []
    for input in inputs:
        if input.name not in rows and not (len(inputs) == 1 and hasattr(rows, "iloc")):
            raise Error(f"the rows have no column {input.name!r}; they have {list(rows)}")
        width = int(np.prod(row_shape(input)))
        try:
            matrix = np.asarray(rows.get(input.name, rows), dtype=dtype_of(input))
            matrix = matrix.reshape(len(matrix), width)
        except (TypeError, ValueError) as problem:
            raise Error(
                f"the input {input.name!r} takes {width} {input.type} for each row: {problem}"
            ) from None
        for position in range(width):
            name = input.name if width == 1 else f"{input.name}[{position}]"
            columns.append(Column(input, name, matrix[:, position], 0, 0))
    if len({len(each.values) for each in columns}) > 1:
        raise Error("the columns of the rows differ in length")
    return columns


def feed(columns: list[Column], rows: Array) -> dict[str, Array]:
    """The inputs for these rows. An input with a fixed number of rows gets the first ones again."""
    parts: dict[str, list[Array]] = {}
    for at, column in enumerate(columns):
        parts.setdefault(column.input.name, []).append(column.values[rows[:, at]])
    inputs = {column.input.name: column.input for column in columns}
    tensors = {}
    for name, input in inputs.items():
        count = input.shape[0] if input.shape and input.shape[0] > 0 else len(rows)
        shape = [] if input.shape == [] else [count, *row_shape(input)]
        tensors[name] = np.resize(np.stack(parts[name], axis=1), shape)
    return tensors
