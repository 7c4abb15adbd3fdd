"""The user's own rows, as the values of a model's inputs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._arguments import Array
from .._core import Error
from .._frames import Frame, is_frame, match_columns, values_of
from .._missing import Missing
from .._values import as_key, as_number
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
        rows = {name: [row.get(name) for row in rows] for name in {n: 0 for e in rows for n in e}}
    if len(inputs) == 1 and isinstance(rows, np.ndarray | list | tuple):
        return [values_of(rows)]
    if len(inputs) == 1 and not is_frame(rows) and hasattr(rows, "__array__"):
        return [values_of(rows)]
    if len(inputs) == 1 and hasattr(rows, "toarray"):
        return [rows.toarray()]
    frame = Frame(rows)
    matches = match_columns([each.name for each in inputs], frame.names)
    places = {each.name: own for each, own in zip(inputs, matches, strict=True)}

    def read(input: Input) -> Array:
        names = [frame.names[at] for at in places[input.name]]
        if len(names) == 1:
            return values_of(frame[names[0]])
        if names:
            raise Error(f"the input {input.name!r} could be any of the columns {names}; keep one")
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


# What a null means in each column of an input, or once for all of them.
NullRules = Callable[[str], list[Missing]]


def _converted(values: Array, input: Input, rules: NullRules) -> Array:
    if input.is_text or values.dtype.kind not in "biuf" or input.dtype.kind != "f":
        items = [as_key(each, None) if input.is_text else as_number(each) for each in values.flat]
        for at in (at for at, each in enumerate(items) if each is None):
            items[at] = _stand_in(input, at, rules)
        if input.is_text:
            items = [e.decode(errors="surrogateescape") if type(e) is bytes else e for e in items]
        elif words := [each for each in items if isinstance(each, str | bytes)]:
            # A column of categories has a string in most rows, unlike one with a stray cell.
            are_categories = 2 * len(words) >= len(values) and words[0][:1].isalpha()
            mend = "; if it takes a booster's codes, labelfuse.split gives it strings"
            raise ValueError(f"it cannot hold the string {words[0]!r}{mend * are_categories}")
        values = np.array(items, object).reshape(values.shape)
    with np.errstate(all="ignore"):
        result = values.astype(input.dtype)
    if input.dtype.kind != "f" and (wrong := result != values).any():
        raise ValueError(f"it cannot hold {values[wrong].item(0)!r}")
    return result


def _stand_in(input: Input, at: int, rules: NullRules) -> object:
    """What a runtime is fed for the null that is the input's item of this number."""
    if not (own := rules(input.name)):
        if input.dtype.kind == "f":
            return math.nan
        raise ValueError("it has a null, and neither side is a model that says what that means")
    rule = own[at % len(own)]
    if rule.kind == "error":
        raise ValueError(f"it has a null, and {rule.reason}")
    if input.dtype.kind == "b" and rule.value not in (False, True):
        raise ValueError("it has a null, for which a runtime has no bool; leave those rows out")
    return rule.value


def _as_matrix(values: Array, input: Input, dtype: np.dtype[Any], rules: NullRules) -> Array:
    """Settles what the model leaves open: the input's extents, or a map's further keys."""
    if input.map_keys is not None:
        given = [key for row in values for key in row]
        input.map_keys = list(dict.fromkeys(input.map_keys + given))
        values = np.array([[row.get(k, -0.0) for k in input.map_keys] for row in values], object)
    elif -1 in input.shape and values.ndim == len(input.shape) + 1:
        pairs = zip(input.shape, values.shape[1:], strict=True)
        input.shape = [given if extent < 0 else extent for extent, given in pairs]
    values = _converted(values, replace(input, dtype=dtype), rules)
    if (
        not input.is_batched
        and input.shape
        and math.prod(values.shape[1:]) * input.shape[0] == input.width
    ):
        # A fixed number of rows is filled up with the first ones.
        return np.resize(values, (-(-len(values) // input.shape[0]), input.width))
    return values.reshape(len(values), input.width)


def read_rows(rows: object, inputs: list[Input], order: list[str], rules: NullRules) -> OwnRows:
    """`order` names the columns of a matrix."""
    parts = []
    unrounded: dict[str, Array] = {}
    for input, values in zip(inputs, _columns_for(rows, inputs, order), strict=True):
        if values.size == 0:
            raise Error("the rows are empty; give at least one")
        try:
            is_float = input.dtype.kind == "f"
            given = _as_matrix(
                np.atleast_1d(values), input, np.dtype(float) if is_float else input.dtype, rules
            )
            with np.errstate(over="ignore"):
                parts.append(input.encode(given))
            if is_float and input.dtype != given.dtype:
                unrounded |= dict(zip(input.column_names(), given.T, strict=True))
        except (TypeError, ValueError, OverflowError, AttributeError) as problem:
            type = "string" if input.is_text else input.dtype
            takes = "a dict" if input.map_keys is not None else f"{input.width} {type}"
            raise Error(f"the input {input.name!r} takes {takes} for each row: {problem}") from None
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
