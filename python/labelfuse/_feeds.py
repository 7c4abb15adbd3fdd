"""Any feed or frame, in the forms that a compiled model reads."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._arguments import Array
from ._column_reader import frame_columns, read_array
from ._core import ColumnReader
from ._display import first_items
from ._errors import Error
from ._frames import Frame, is_frame, loose_name, null_text, values_of

# An array of the input's own dtype. Or readers of strings, one for all or one for each column,
# with the text that a null stands for.
Items = Array | tuple[list[ColumnReader], str]


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent != 1]


class Input:
    def __init__(self, name: str, type: str, shape: list[int], is_used: bool) -> None:
        self.name = name
        self.dtype = np.dtype({"string": "O", "float": "float32"}.get(type, type))
        self.width = abs(math.prod(shape))
        self.is_used = is_used
        self._row_shapes = [(self.width,), tuple(extent for extent in shape if extent >= 0)]

    def read(self, given: object, *, is_column: bool) -> tuple[Items, int]:
        """The items, and the number of rows. A flat column is never taken for one wide row."""
        columns = frame_columns(given)
        if columns is None:
            items, shape = self._read(given, self.name)
            return items, self._rows_in(shape, is_column)
        if len(columns) != self.width:
            raise Error(
                f"the input {self.name!r} takes {self.width} columns, and the frame has "
                f"{len(columns)}; select the model's columns, in its order"
            )
        parts, shapes = zip(
            *(self._read(each, f"{self.name}[{at}]") for at, each in enumerate(columns)),
            strict=True,
        )
        if any(len(shape) != 1 for shape in shapes):
            raise Error(f"a column of the frame for {self.name!r} holds lists; give flat columns")
        if all(isinstance(part, tuple) for part in parts):
            return ([readers[0] for readers, _ in parts], parts[0][1]), shapes[0][0]
        arrays = [
            values_of(column) if isinstance(part, tuple) else part
            for part, column in zip(parts, columns, strict=True)
        ]
        return np.stack(arrays, axis=1), shapes[0][0]

    def _rows_in(self, shape: tuple[int, ...], is_column: bool) -> int:
        if shape and _long_axes(shape[1:]) in map(_long_axes, self._row_shapes):
            return shape[0]
        if (shape in self._row_shapes and not is_column) or (not shape and self.width == 1):
            return 1
        row = " by ".join(map(str, _long_axes(self._row_shapes[1]))) or "1"
        what = "a column" if is_column else "an array"
        raise Error(f"the input {self.name!r} takes rows of {row}, not {what} of shape {shape}")

    def _read(self, given: Any, name: str) -> tuple[Items, tuple[int, ...]]:  # noqa: ANN401
        if isinstance(given, set | frozenset):
            raise Error(f"{name!r} is a set, which has no order; give a list or an array")
        dtype = getattr(given, "dtype", None)
        is_plain = isinstance(dtype, np.dtype) and not isinstance(given, np.ma.MaskedArray)
        if is_plain and self.dtype.hasobject and given.dtype.kind in "OU":
            return np.require(given, object, ["C", "A", "E"]), np.shape(given)
        if is_plain and not self.dtype.hasobject and given.dtype.kind in "biuf":
            return self._numbers(np.asarray(given), None, name), given.shape
        try:
            reader, shape = read_array(given)
        except Error as problem:
            raise Error(f"in {name!r}, {problem}") from None
        if self.dtype.hasobject:
            if len(reader) and not reader.holds_strings():
                # pandas makes floats of a column that has only blanks.
                items = values_of(given).astype(object)
                if not all(item is None or item != item for item in items.flat):
                    raise Error(f"the input {name!r} takes strings, not numbers; convert them")
                return items.reshape(shape), shape
            if isinstance(given, list | tuple):  # The reader does not tell NaN from None.
                return values_of(given), shape
            return ([reader], null_text(given)), shape
        numbers, is_missing = reader.to_numpy()
        if numbers.dtype.hasobject:
            if not is_missing.all():
                raise Error(f"the input {name!r} takes {self.dtype}, not strings; convert them")
            numbers = np.zeros(len(numbers))
        return self._numbers(numbers.reshape(shape), is_missing.reshape(shape), name), shape

    def _numbers(self, given: Array, is_missing: Array | None, name: str) -> Array:
        """Floats are rounded, and a null is NaN. An integer must stay what it is."""
        if given.dtype == self.dtype and is_missing is None:
            return np.require(given, requirements=["C", "A"])
        with np.errstate(all="ignore"):
            numbers = given.astype(self.dtype, order="C")
            if self.dtype.kind == "f":
                if is_missing is not None:
                    numbers[is_missing] = np.nan
                return numbers
            is_wrong = (numbers != given) | (numbers.astype(given.dtype) != given)
        if is_missing is not None:
            is_wrong |= is_missing
        if is_wrong.any():
            at = np.unravel_index(is_wrong.argmax(), given.shape)
            item = "a null" if is_missing is not None and is_missing[at] else given[at]
            raise Error(
                f"in row {at[0] if at else 0}, {name!r} is {item}, which {self.dtype} cannot hold"
            )
        return numbers


def _refuse_constants(others: list[str], constants: list[str], *, is_dict: bool) -> None:
    """A feed's `others` are no inputs. To ignore one is wrong if it is meant for a constant."""
    by_loose_name = {loose_name(name): name for name in constants}
    for name in others:
        if loose_name(name) in by_loose_name:
            constant = name if name in constants else by_loose_name[loose_name(name)]
            raise Error(
                f"the input {constant!r} cannot be given, since its default value is compiled in; "
                f"leave {name!r} out, or remove that initializer and compile the model again"
            )
    if is_dict and others:
        raise Error(
            f"the model has no input {others[0]!r}; leave it out, and note that the default values "
            f"of {first_items(constants)} are compiled in",
            code="not_found",
        )


def _warn_of_order(input: Input, frame: Frame) -> None:
    """The model has no names to check the frame's against."""
    is_numbered = frame.names == [str(at) for at in range(input.width)]
    if len(frame.names) == input.width and not is_numbered:
        warnings.warn(
            f"the columns of {input.name!r} are taken to be {first_items(frame.names, limit=40)} "
            f"in this order; to say that they are, pass {{{input.name!r}: frame}}",
            stacklevel=6,
        )


def _given_for(feed: object, inputs: list[Input], constants: list[str]) -> list[tuple[Any, bool]]:
    """Each input's part of the feed, or None if it is not needed, and whether it is a column."""
    if len(inputs) == 1 and not is_frame(feed):
        return [(feed, False)]
    frame = Frame(feed, "the feed")

    def own_name(input: Input) -> str | None:
        if input.name in frame:
            return input.name
        others = {each.name for each in inputs}
        wanted = loose_name(input.name)
        alike = [name for name in frame.names if loose_name(name) == wanted and name not in others]
        rivals = [name for name in others if loose_name(name) == wanted and name not in frame]
        if len(alike) > 1 and input.is_used and len(inputs) > 1:
            raise Error(
                f"the input {input.name!r} could be any of the columns {first_items(alike)}; "
                "give one of them the input's own name"
            )
        return alike[0] if len(alike) == len(rivals) == 1 else None

    names = [own_name(each) for each in inputs]
    is_dict = isinstance(feed, Mapping)
    if len(inputs) == 1 and not is_dict:
        # One of a matrix's columns may have the name of the whole, as in x, y and z for X.
        could_be_whole = len(frame.names) == inputs[0].width > 1
        if names[0] is None or (could_be_whole and len(read_array(frame[names[0]])[1]) == 1):
            _warn_of_order(inputs[0], frame)
            return [(feed, False)]
    if constants:
        others = [name for name in frame.names if name not in names]
        _refuse_constants(others, constants, is_dict=is_dict)
    # With no input in use, any that is given still tells the number of rows.
    needs_none = not any(each.is_used for each in inputs)
    return [
        (
            frame[name or each.name] if each.is_used or (needs_none and name) else None,
            not is_dict or name != each.name,
        )
        for each, name in zip(inputs, names, strict=True)
    ]


def read_inputs(
    feed: object, inputs: list[Input], constants: list[str]
) -> tuple[list[Items | None], int]:
    """The items of each input that is needed, and the number of rows.

    `constants` names the inputs that cannot be given.
    """
    all_items: list[Items | None] = []
    names_by_rows: dict[int, str] = {}
    for input, (given, is_column) in zip(inputs, _given_for(feed, inputs, constants), strict=True):
        if given is None and not input.is_used:
            all_items.append(None)
            continue
        items, rows = input.read(given, is_column=is_column)
        all_items.append(items)
        names_by_rows.setdefault(rows, input.name)
    if len(names_by_rows) > 1:
        counts = ", ".join(f"{name!r} has {rows}" for rows, name in names_by_rows.items())
        raise Error(f"the inputs differ in their numbers of rows: {counts}")
    return all_items, next(iter(names_by_rows), 1)
