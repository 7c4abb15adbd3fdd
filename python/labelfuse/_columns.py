"""The weekly questions: what a model knows, what changed, and whether it knows today's data."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import _core
from ._arguments import as_integer, as_names, as_pairs
from ._column_reader import read_array
from ._column_reports import (
    ColumnCoverage,
    ColumnDiff,
    ColumnInfo,
    Columns,
    CoverageReport,
    DiffReport,
    no_such_column,
    warn_of_fusion,
)
from ._display import first_items
from ._errors import Error
from ._frames import Frame, loose_name, null_text, values_of
from ._models import Model, _read


def columns(model: Model) -> Columns:
    """A dict of each input column that the model looks up, through imputers and casts."""
    return Columns._of(_core.columns(_read(model)))


def diff(before: Model, after: Model) -> DiffReport:
    """The keys that each column gained, lost and changed. Weights and trees are not compared."""
    found, text = _core.diff(_read(before), _read(after))
    all_columns = [
        ColumnDiff(
            name,
            *(keys.tolist() for keys in (added, removed, changed)),
            *flags,
            *(side and ColumnInfo._of(side) for side in (old, new)),
        )._worded(own_text)
        for name, added, removed, changed, *flags, old, new, own_text in found
    ]
    effect = "a difference may be the work of fusion, or hidden by it"
    for which, side in ("first", "before"), ("second", "after"):
        sides = [getattr(each, side) for each in all_columns]
        notes = [f"in the {which} model, {each.note}" for each in sides if each and each.note]
        warn_of_fusion(notes, effect)
    return DiffReport(all_columns)._worded(text)


def coverage(
    model: Model,
    data: object,
    *,
    columns: str | Iterable[str] | None = None,
    map: Mapping[str, str] | None = None,
    top: int = 5,
) -> CoverageReport:
    """Counts the values in `data` that each column does not know, and lists the `top` commonest.

    `data` is a pandas, polars or pyarrow frame, a dict of columns, or the array for a matrix input.
    `columns` chooses some of the model's columns, and `map` gives their names in the data.
    """
    opened = _read(model)
    most = as_integer(top, "top", 0)
    names = {column: str(name) for column, name in as_pairs(map, "map")}
    wanted = _wanted(opened, None if columns is None else as_names(columns), names)
    source = _Source(data, opened, [info for info, _ in wanted], names)
    found = []
    for info, column in wanted:
        try:
            parts = source.parts_of(info)
            readers = [read_array(_as_fed(each, info))[0] for each in parts]
            *fields, text = column.cover(readers, [null_text(each) for each in parts], most)
        except Error as problem:
            raise Error(f"for {info.name!r}, {problem}", code=problem.code) from None
        found.append(ColumnCoverage(*fields)._worded(text))
    if not any(each.rows for each in found):
        raise Error("the data has no rows")
    notes = [info.note for info, _ in wanted if info._keys_dropped]
    warn_of_fusion(notes, "values that it was trained on may count as unknown")
    return CoverageReport(found)._worded("\n".join(str(each) for each in found))


def _as_fed(part: Any, column: ColumnInfo) -> Any:  # noqa: ANN401
    """A string input gets each object as its text, so None and NaN are different keys."""
    dtype = getattr(part, "dtype", None)
    has_objects = isinstance(part, list | tuple) or (
        isinstance(dtype, np.dtype) and dtype.hasobject
    )
    if not has_objects or not column.table._table.first_keys(0).dtype.hasobject:
        return part
    return [each if isinstance(each, str | bytes) else str(each) for each in values_of(part).flat]


def _wanted(
    model: _core.Model, chosen: list[str] | None, mapped: Iterable[str]
) -> list[tuple[ColumnInfo, _core.Column]]:
    found = [(ColumnInfo._of(each), each) for each in _core.coverage_columns(model)]
    if not found:
        raise Error("the model looks up none of its input columns", code="not_found")
    if chosen == []:
        raise Error("no column is chosen; give some, or None for all")
    names = [info.name for info, _ in found]
    for name in *(chosen or ()), *mapped:
        if name not in names:
            raise no_such_column(name, names)
    found = [each for each in found if chosen is None or each[0].name in chosen]
    for info, _ in found:
        if info.problem:
            raise Error(
                f"the column {info.name!r} cannot be read: {info.problem}; choose the others",
                code="unsupported",
            )
    return found


def _folded(name: str) -> str:
    """As the command matches a log's header."""
    return loose_name(name).replace("_", "")


class _Source:
    """Finds a model's columns in the data."""

    def __init__(
        self, data: object, model: _core.Model, wanted: list[ColumnInfo], names: dict[str, str]
    ) -> None:
        inputs = {each.input for each in wanted}
        if isinstance(data, np.ndarray) and len(inputs) == 1:
            data = {wanted[0].input: data}
        self._frame = Frame(data, "the data")
        self._names = names
        self._alike: dict[str, list[str]] = {}
        for name in self._frame.names:
            self._alike.setdefault(_folded(name), []).append(name)
        shapes = {name: shape or [] for name, _, shape, _ in model.inspect()[0]}
        self._widths = {name: shape[1] for name, shape in shapes.items() if len(shape) == 2}
        # A matrix's columns have no names, so a frame of exactly its width is taken in order.
        self._goes_by_order = (
            not names
            and len(inputs) == 1
            and 1 < self._widths.get(wanted[0].input, 0) == len(self._frame.names)
            and not any(self._matches(each.name) or self._matches(each.input) for each in wanted)
        )
        if self._goes_by_order:
            warnings.warn(
                f"the columns of {wanted[0].input!r} are taken to be "
                f"{first_items(self._frame.names, limit=40)} in this order; if not, give map",
                stacklevel=3,
            )

    def _matches(self, name: str) -> list[str]:
        return [name] if name in self._frame else self._alike.get(_folded(name), [])

    def parts_of(self, column: ColumnInfo) -> list[Any]:
        """One column of the data, or all of them for a table that reads a whole matrix."""
        frame, position = self._frame, column.position
        if self._goes_by_order:
            return [
                frame[name]
                for name in (frame.names if position is None else [frame.names[position]])
            ]
        name = self._names.get(column.name, column.name)
        matches = self._matches(name)
        if len(matches) > 1:
            raise Error(f"the data has both {matches[0]!r} and {matches[1]!r}; choose with map")
        if matches:
            return [frame[matches[0]]]
        if position is None or column.name in self._names or column.input not in frame:
            raise Error(
                f"there is no column {name!r} in the data, only "
                f"{first_items(frame.names, limit=100) or 'none'}; "
                "give its name there with map, or choose other columns",
                code="not_found",
            )
        matrix = frame[column.input]
        matrix = matrix if isinstance(matrix, np.ndarray) else np.array(matrix, dtype=object)
        width = self._widths.get(column.input, -1)
        if matrix.ndim != 2 or matrix.shape[1] <= position or width not in (-1, matrix.shape[1]):
            raise Error(f"the data's shape {matrix.shape} is not that of {column.input!r}")
        return [matrix[:, position]]
