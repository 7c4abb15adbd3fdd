"""The user's own rows, as the values of a model's inputs."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._arguments import Array
from .._core import Error
from .._frames import Frame, is_frame, loose_name, values_of
from .space import Input, Space


@dataclass
class OwnRows:
    """The rows as codes, and by column the given numbers of those that were rounded on the way."""

    space: Space
    codes: Array
    unrounded: dict[str, Array] = field(default_factory=dict)

    def describe(self, at: int) -> dict[str, Any]:
        """A row as it was given."""
        given = {name: each.item(at) for name, each in self.unrounded.items()}
        return self.space.describe(self.codes[at]) | given

    def lost_digits(self, row: dict[str, Any]) -> str:
        """Names a number of the row that its input cannot tell from another, if there is one."""
        for input in self.space.inputs:
            for name in (each for each in input.column_names() if each in self.unrounded):
                value, others = row[name], self.unrounded[name]
                with np.errstate(over="ignore"):
                    rounded = input.dtype.type(value)
                    is_merged = ((others.astype(input.dtype) == rounded) & (others != value)).any()
                if is_merged or (value.is_integer() and float(rounded) != value):
                    return (
                        f"{name!r} is {value!r}, and loses digits in a {input.dtype} input, where "
                        f"it is {float(rounded)!r}"
                    )
        return ""


def _columns_for(rows: Any, inputs: list[Input], order: list[str]) -> list[Array]:  # noqa: ANN401
    are_records = isinstance(rows, list) and rows and isinstance(rows[0], Mapping)
    if are_records and inputs[0].map_keys is None:
        rows = {name: [row.get(name) for row in rows] for name in rows[0]}
    if len(inputs) == 1 and isinstance(rows, np.ndarray | list | tuple):
        return [values_of(rows)]
    if len(inputs) == 1 and not is_frame(rows) and hasattr(rows, "__array__"):
        return [values_of(rows)]
    if len(inputs) == 1 and hasattr(rows, "toarray"):
        return [rows.toarray()]
    frame = Frame(rows)
    alike: dict[str, list[str]] = {}
    for name in frame.names:
        alike.setdefault(loose_name(name), []).append(name)

    def read(input: Input) -> Array:
        names = [input.name] if input.name in frame else alike.get(loose_name(input.name), [])
        if len(names) == 1:
            return values_of(frame[names[0]])
        # A frame can be the one matrix that a model takes. A dict of one column is a slip.
        is_slip = isinstance(rows, Mapping) and input.width == 1 and -1 not in input.shape
        if len(inputs) > 1 or is_slip or not frame.names:
            return values_of(frame[input.name])
        names = order if order and all(name in frame for name in order) else frame.names
        if input.width == 1 and -1 not in input.shape and len(names) > 1:
            return values_of(frame[input.name])
        parts = [values_of(frame[name]) for name in names]
        if len({part.shape for part in parts}) > 1:
            raise Error("the columns of the rows differ in length")
        matrix = np.stack(parts, axis=1, dtype=None if input.dtype.kind == "f" else object)
        if input.map_keys is None:
            return matrix
        return np.array([dict(zip(names, row, strict=True)) for row in matrix])

    return [read(each) for each in inputs]


def _is_null(item: object) -> bool:
    if isinstance(item, str):
        return item.strip().upper() in ("", "NA", "N/A", "#N/A", "NULL")
    return item is None or type(item).__name__ == "NAType"


def _converted(values: Array, input: Input) -> Array:
    if input.is_text:
        items = [
            each.decode(errors="surrogateescape") if isinstance(each, bytes) else str(each)
            for each in values.flat
        ]
        return np.array(items, object).reshape(values.shape)
    if values.dtype.kind in "OU":
        items = [_number(each, input) for each in values.flat]
        values = np.array(items, object).reshape(values.shape)
    with np.errstate(all="ignore"):
        result = values.astype(input.dtype)
    if input.dtype.kind != "f" and (wrong := result != values).any():
        raise ValueError(f"it cannot hold {values[wrong].item(0)!r}")
    return result


def _number(item: Any, input: Input) -> Any:  # noqa: ANN401
    if _is_null(item):
        return math.nan
    if not isinstance(item, str):
        return item
    if item.strip().lower() in ("true", "false"):
        return item.strip().lower() == "true"
    whole = re.fullmatch(r"\s*([-+]?\d+)(\.0*)?\s*", item)
    return int(whole[1]) if whole and input.dtype.kind != "f" else float(item)


def _as_matrix(values: Array, input: Input, dtype: np.dtype[Any]) -> Array:
    """Settles what the model leaves open: the input's extents, or a map's further keys."""
    if input.map_keys is not None:
        given = [key for row in values for key in row]
        input.map_keys = list(dict.fromkeys(input.map_keys + given))
        values = np.array([[row.get(k, -0.0) for k in input.map_keys] for row in values], object)
    elif -1 in input.shape and values.ndim == len(input.shape) + 1:
        pairs = zip(input.shape, values.shape[1:], strict=True)
        input.shape = [given if extent < 0 else extent for extent, given in pairs]
    values = _converted(values, replace(input, dtype=dtype))
    if (
        not input.is_batched
        and input.shape
        and math.prod(values.shape[1:]) * input.shape[0] == input.width
    ):
        # A fixed number of rows is filled up with the first ones.
        return np.resize(values, (-(-len(values) // input.shape[0]), input.width))
    return values.reshape(len(values), input.width)


def read_rows(rows: object, inputs: list[Input], order: list[str]) -> OwnRows:
    """`order` names the columns of a matrix."""
    parts, unrounded = [], {}
    for input, values in zip(inputs, _columns_for(rows, inputs, order), strict=True):
        if values.size == 0:
            raise Error("the rows are empty; give at least one")
        try:
            is_float = input.dtype.kind == "f"
            given = _as_matrix(
                np.atleast_1d(values), input, np.dtype(float) if is_float else input.dtype
            )
            with np.errstate(over="ignore"):
                parts.append(input.encode(given))
            if is_float and input.dtype != given.dtype:
                unrounded |= dict(zip(input.column_names(), given.T, strict=True))
        except (TypeError, ValueError, OverflowError, AttributeError) as problem:
            type = "string" if input.is_text else input.dtype
            takes = "a dict" if input.map_keys is not None else f"{input.width} {type}"
            is_word = "convert string" in str(problem) and input.width > 1
            mend = "; if it takes a booster's codes, labelfuse.split gives it strings" * is_word
            raise Error(
                f"the input {input.name!r} takes {takes} for each row: {problem}{mend}"
            ) from None
    if len({len(part) for part in parts}) > 1:
        raise Error("the columns of the rows differ in length")
    return OwnRows(Space(inputs), np.hstack(parts), unrounded)


def inputs_like(rows: object, names: list[str] | None) -> list[Input]:
    """For when neither side declares its inputs: the rows are fed as they are."""
    frame = Frame(rows)
    arrays = {name: values_of(frame[name]) for name in names or frame.names}
    return [
        Input(
            name,
            each.dtype if each.dtype.kind in "biuf" else np.dtype(object),
            list(each.shape[1:]),
            True,
        )
        for name, each in arrays.items()
    ]
