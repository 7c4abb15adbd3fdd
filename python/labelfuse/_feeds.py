"""Finds each input's part of a feed, and brings it into a form that src/feed.cpp reads."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._arguments import Array
from ._column_reader import frame_columns, read_array
from ._display import first_items
from ._dtypes import Dtypes, dtype_of
from ._encoder import Encoder
from ._errors import Error
from ._frames import columns_at, dtypes_at, labels_of, match_columns, matrix_of
from ._values import TIMES, as_key, as_number

# A contiguous array of the input's own dtype or of objects. Or readers: one for all items, or one
# for each column.
Items = Array | list[_core.ColumnReader]
_Key = TypeVar("_Key")
_Kept = TypeVar("_Kept")


def remember(cache: dict[_Key, _Kept], key: _Key, kept: _Kept) -> _Kept:
    """Callers choose the keys, so there is a limit on how many stay."""
    if len(cache) >= 256:
        cache.clear()
    cache[key] = kept
    return kept


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent != 1]


class _Input:
    def __init__(self, name: str, type: str, shape: list[int]) -> None:
        self.name = name
        self.dtype = np.dtype({"string": "O", "float": "float32"}.get(type, type))
        self.width = abs(math.prod(shape))
        self._row_shapes = [(self.width,), tuple(extent for extent in shape if extent >= 0)]

    def rows_in(self, shape: tuple[int, ...], is_column: bool) -> int:
        if shape and _long_axes(shape[1:]) in map(_long_axes, self._row_shapes):
            return shape[0]
        if (shape in self._row_shapes and not is_column) or (not shape and self.width == 1):
            return 1
        if shape == (0,):
            return 0
        row = " by ".join(map(str, _long_axes(self._row_shapes[1]))) or "1"
        what = "a column" if is_column else "an array"
        raise Error(
            f"the input {self.name!r} takes rows of {row}, not {what} of shape {shape}"
            + (f"; {self.whole_frame_advice()}" if is_column and self.width > 1 else "")
        )

    def whole_frame_advice(self) -> str:
        return f"if the frame holds its columns, in their order, pass {{{self.name!r}: frame}}"


@dataclass(frozen=True)
class _Plan:
    """Where some inputs are among the names of a feed. Without `places`, it is the one input."""

    inputs: tuple[int, ...]
    places: list[int] | None
    has_loose_matrix: bool = False


class Feeds:
    """What the compiled module asks of Python, for one predictor."""

    def __init__(self, compiled: _core.Predictor) -> None:
        self._compiled = compiled
        self._inputs = [_Input(*each[:3]) for each in compiled.inputs()]
        self._constants = compiled.constant_inputs()
        self._plans: dict[tuple[object, ...], _Plan] = {}

    def arrange(self, request: _core.Request, feed: Any) -> tuple[Any, Any, bool]:  # noqa: ANN401
        """The places of the inputs that are given, their parts, and whether those are columns."""
        if isinstance(feed, list | tuple) and (
            isinstance(feed[0], Mapping) if feed else len(self._inputs) > 1
        ):
            return self._arrange_records(request, feed)
        labels = labels_of(feed)
        if labels is None:
            if len(self._inputs) == 1 and not self._is_named_row(request, feed):
                return (0,), (feed,), False
            if not hasattr(feed, "iloc"):
                names = first_items([each.name for each in self._inputs])
                raise Error(
                    "the feed must be a pandas, polars or pyarrow frame, a dict or a list of "
                    f"dicts, not {type(feed).__name__}; the model finds {names} by name"
                )
            return self._arrange_records(request, [feed.to_dict()])  # a row of a pandas frame
        is_dict = isinstance(feed, Mapping)
        plan = self._plan(request, labels, is_dict)
        if plan.places is None:
            return plan.inputs, (feed,), False
        if not is_dict:
            # The values of a frame's one row no longer show their dtypes.
            if self.dtypes.recorded:
                dtypes = dtypes_at(feed, labels, plan.places)
                for at, dtype in zip(plan.inputs, dtypes, strict=True):
                    self.dtypes.expect(at, dtype)
            return plan.inputs, columns_at(feed, labels, plan.places), True
        return plan.inputs, [feed[labels[at]] for at in plan.places], plan.has_loose_matrix

    def _is_named_row(self, request: _core.Request, feed: Any) -> bool:  # noqa: ANN401
        """Whether a pandas Series for the only input is a row of a frame, and not a column."""
        if not hasattr(feed, "iloc") or feed.index.dtype.kind != "O":
            return False
        (input,) = self._inputs
        if input.width > 1 and len(feed) == input.width:
            # Its names count as those of its frame do, so this refuses to go by position.
            return self._plan(request, feed.index.tolist(), False).places is not None
        return input.name in feed.index

    def _arrange_records(
        self, request: _core.Request, records: Sequence[Any]
    ) -> tuple[Any, Any, bool]:
        if not records:
            return request.inputs or [0], [()] * max(len(request.inputs), 1), True
        if set(map(type, records)) == {dict} and not self._constants:
            # Most often every record has the keys of the first.
            with suppress(Error, KeyError):
                labels = list(records[0])
                plan = self._plan(request, labels, True)
                keys = [labels[at] for at in plan.places or ()]
                if len(records) == 1:
                    return plan.inputs, [(records[0][key],) for key in keys], True
                return plan.inputs, [tuple(map(itemgetter(key), records)) for key in keys], True
        if not all(type(each) is dict or isinstance(each, Mapping) for each in records):
            raise Error("the list holds records beside other things; give only dicts")
        labels = list(dict.fromkeys(chain.from_iterable(records)))
        plan = self._plan(request, labels, True)
        chosen = [labels[at] for at in plan.places or ()]
        # A key that some records lack is a null there, unless they spell it in another way.
        if min(map(len, records)) < len(labels):
            names = [each.name for each in self._inputs]
            others = sorted(set(map(str, labels)) - set(map(str, chosen)) - set(names))
            for label, alike in zip(
                chosen, match_columns(list(map(str, chosen)), others), strict=True
            ):
                if alike:
                    raise Error(
                        f"the records have both {label!r} and {others[alike[0]]!r}; keep one"
                    )
        return plan.inputs, [[each.get(label) for each in records] for label in chosen], True

    def _plan(self, request: _core.Request, labels: list[Any], is_dict: bool) -> _Plan:
        key = (request, is_dict, *labels)
        return self._plans.get(key) or remember(
            self._plans, key, self._match(request.inputs, [str(each) for each in labels], is_dict)
        )

    def _match(self, needed: list[int], names: list[str], is_dict: bool) -> _Plan:
        inputs = self._inputs
        found = match_columns([each.name for each in inputs] + self._constants, names)
        if len(inputs) == 1 and not is_dict and not found[0]:
            if names == [str(at) for at in range(inputs[0].width)]:  # as in an array
                return _Plan((0,), None)
            raise Error(
                f"there is no column {inputs[0].name!r} in the feed, only "
                f"{first_items(names, limit=40)}; {inputs[0].whole_frame_advice()}",
                code="not_found",
            )
        self._refuse_constants(found, names, is_dict)
        for at in needed:
            if not found[at]:
                raise Error(
                    f"there is no column {inputs[at].name!r} in the feed, only "
                    f"{first_items(names, limit=100) or 'none'}; "
                    "give it, with None where its value is missing",
                    code="not_found",
                )
            if len(found[at]) > 1:
                raise Error(
                    f"the input {inputs[at].name!r} could be any of the columns "
                    f"{first_items([names[place] for place in found[at]])}; "
                    "give one of them, and no other, the input's own name"
                )
        # With no input needed, any that is given still tells the number of rows.
        used = needed or [at for at in range(len(inputs)) if len(found[at]) == 1][:1]
        is_loose = (inputs[at].width > 1 and names[found[at][0]] != inputs[at].name for at in used)
        return _Plan(tuple(used), [found[at][0] for at in used], any(is_loose))

    def _refuse_constants(self, found: list[list[int]], names: list[str], is_dict: bool) -> None:
        """To ignore a name is wrong if it is meant for an input that has a default value."""
        for constant, places in zip(self._constants, found[len(self._inputs) :], strict=True):
            if places:
                raise Error(
                    f"the input {constant!r} cannot be given, since its default value is compiled "
                    f"in; leave {names[places[0]]!r} out, or remove that initializer and compile "
                    "the model again"
                )
        others = set(range(len(names))).difference(*found)
        if self._constants and is_dict and others:
            raise Error(
                f"the model has no input {names[min(others)]!r}; leave it out, and note that the "
                f"default values of {first_items(self._constants)} are compiled in",
                code="not_found",
            )

    def read(self, at: int, given: Any, is_column: bool) -> tuple[Items, int, bool]:  # noqa: ANN401
        """One input's items, the number of rows, and whether they lie column after column."""
        input = self._inputs[at]
        if isinstance(given, set | frozenset):
            raise Error(f"{input.name!r} is a set, which has no order; give a list or an array")
        if isinstance(given, Mapping):
            raise Error(
                f"the column {input.name!r} of the feed is a dict; give a list or an array, "
                'as to_dict("list") does'
            )
        if (matrix := matrix_of(given)) is not None and matrix.shape[1] == input.width:
            given = matrix
        elif (columns := frame_columns(given)) is not None:
            return *self._read_frame(at, columns), False
        if isinstance(given, list | tuple):
            try:
                given = np.array(given, object)
            except ValueError:
                raise Error(f"the rows of {input.name!r} differ in shape") from None
        dtype = getattr(given, "dtype", None)
        if isinstance(dtype, np.dtype) and not isinstance(given, np.ma.MaskedArray):
            array = np.asarray(given)
            rows = input.rows_in(array.shape, is_column)
            if dtype.kind in "OU":
                return np.require(array, object, ["C", "A"]), rows, False
            is_by_columns = array.shape == (rows, input.width) and np.isfortran(array)
            given = array.T if is_by_columns else array
            if dtype == input.dtype:
                return np.require(given, requirements=["C", "A"]), rows, is_by_columns
            return [self._reader(at, given)[0]], rows, is_by_columns
        reader, shape = self._reader(at, given)
        return [reader], input.rows_in(shape, is_column), False

    def _read_frame(self, at: int, columns: list[Any]) -> tuple[Items, int]:
        input = self._inputs[at]
        if len(columns) != input.width:
            raise Error(
                f"the input {input.name!r} takes {input.width} columns, and the frame has "
                f"{len(columns)}; select the model's columns, in its order"
            )
        parts = [self._reader(at, each, place) for place, each in enumerate(columns)]
        if any(len(shape) != 1 for _, shape in parts):
            raise Error(f"a column of the frame for {input.name!r} holds lists; give flat columns")
        return [reader for reader, _ in parts], parts[0][1][0]

    def _reader(
        self, at: int, given: object, place: int | None = None
    ) -> tuple[_core.ColumnReader, tuple[int, ...]]:
        self.dtypes.expect(at, dtype_of(given))
        try:
            return read_array(given, lambda item: self._plain(at, item, True, place))
        except Error as problem:
            raise Error(f"in {self._inputs[at].name!r}, {problem}") from None

    def plain(self, at: int, item: object, spells_numbers: bool) -> object:
        """A string, a number or None, for an object of any other type."""
        try:
            return self._plain(at, item, spells_numbers, None)
        except Error as problem:
            raise Error(f"in {self._inputs[at].name!r}, {problem}") from None

    def _plain(self, at: int, item: object, spells_numbers: bool, place: int | None) -> object:
        input = self._inputs[at]
        if not input.dtype.hasobject:
            return as_number(item)
        tables = self._tables if isinstance(item, TIMES) else {}
        table = tables.get(input.name) or tables.get(f"{input.name}[{place}]")
        return as_key(item, table, spells_numbers=spells_numbers)

    def model_bytes(self) -> bytes:
        """A stored predictor is a line that names its format, and then its model."""
        return self._compiled.to_bytes().partition(b"\n")[2]

    @cached_property
    def dtypes(self) -> Dtypes:
        return Dtypes(self.model_bytes(), [each.name for each in self._inputs])

    @cached_property
    def _tables(self) -> dict[str, Encoder]:
        """Only dates need them, whose text depends on how the model spells its keys."""
        model = _core.Model.parse(self.model_bytes())
        fields = [each.fields() for each in _core.columns(model)]
        return {name: Encoder._of(table) for name, table, *_ in fields}
