"""What a model knows, what changed between two, and how much of some data one knows."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import _core
from ._arguments import as_integer, as_names, as_pairs
from ._column_reader import frame_columns, read_array
from ._column_reports import (
    ColumnCoverage,
    ColumnDiff,
    ColumnInfo,
    Columns,
    CoverageReport,
    DiffReport,
    no_such_column,
)
from ._display import first_items
from ._errors import Error
from ._frames import Frame, match_columns
from ._missing import record_missing
from ._models import Model, _read


def columns(model: Model) -> Columns:
    """A dict of each input column that the model looks up, through imputers and casts."""
    return Columns._of(_core.columns(_read(model)))


def diff(before: Model, after: Model) -> DiffReport:
    """The keys that each column gained, lost and changed, and the inputs and classes that differ.

    Weights and trees are not compared. Raises `Error` if `optimize` has changed a column's table.
    """
    found, text = _core.diff(_read(before), _read(after))
    all_columns = [
        ColumnDiff(
            name,
            added.tolist(),
            removed.tolist(),
            changed.tolist(),
            unknown,
            type,
            old and ColumnInfo._of(old),
            new and ColumnInfo._of(new),
            *others,
        )._worded(own_text)
        for name, added, removed, changed, unknown, type, old, new, *others, own_text in found
    ]
    return DiffReport(all_columns)._worded(text)


def coverage(
    model: Model,
    data: object,
    *,
    columns: str | Iterable[str] | None = None,
    map: Mapping[str, str] | None = None,
    top: int = 5,
    missing: Mapping[str, object] | None = None,
) -> CoverageReport:
    """Counts the values in `data` that each column does not know, and lists the `top` commonest.

    `data` is a pandas, polars or pyarrow frame, a dict of columns, a list of records, or the array
    for a matrix input. `columns` chooses some of the model's columns, and `map` gives their names
    in the data. `missing` is as for `compile`.
    """
    opened = _read(model)
    record_missing(opened, missing)
    most = as_integer(top, "top", 0)
    names = {column: str(name) for column, name in as_pairs(map, "map")}
    wanted = _wanted(opened, None if columns is None else as_names(columns), names)
    source = _Source(data, opened, [info for info, _ in wanted], names)
    found = []
    for info, column in wanted:
        try:
            readers = [read_array(each, info._plain)[0] for each in source.parts_of(info)]
            *fields, text = column.cover(readers, most)
        except Error as problem:
            raise Error(f"for {info.name!r}, {problem}", code=problem.code) from None
        found.append(ColumnCoverage(*fields)._worded(text))
    if not any(each.rows for each in found):
        raise Error("the data has no rows")
    unread = [ColumnInfo._of(each) for each in _core.unreadable_columns(opened) if columns is None]
    report = CoverageReport(found, {each.name: each.problem for each in unread})
    return report._worded("\n".join(str(each) for each in (*found, *unread)))


def _wanted(
    model: _core.Model, chosen: list[str] | None, mapped: Iterable[str]
) -> list[tuple[ColumnInfo, _core.Column]]:
    found = [(ColumnInfo._of(each), each) for each in _core.coverage_columns(model)]
    if not found:
        raise Error("the model looks up none of its input columns", code="not_found")
    if chosen == []:
        raise Error("no column is chosen; give some, or None for all")
    names = dict.fromkeys(info.name for info, _ in found)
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


class _Source:
    """Finds a model's columns in the data."""

    def __init__(
        self, data: object, model: _core.Model, wanted: list[ColumnInfo], names: dict[str, str]
    ) -> None:
        inputs = {each.input for each in wanted}
        if isinstance(data, np.ndarray) and len(inputs) == 1:
            data = {wanted[0].input: data}
        if isinstance(data, list | tuple) and all(isinstance(each, Mapping) for each in data):
            labels = dict.fromkeys(label for each in data for label in each)
            data = {label: [each.get(label) for each in data] for label in labels}
        self._frame = Frame(data, "the data")
        self._names = names
        sought = list(
            dict.fromkeys([*(names.get(each.name, each.name) for each in wanted), *inputs])
        )
        self._places = dict(zip(sought, match_columns(sought, self._frame.names), strict=True))
        shapes = {name: shape or [] for name, _, shape, _ in model.inspect()[0]}
        self._widths = {name: shape[1] for name, shape in shapes.items() if len(shape) == 2}
        self._matrices: dict[str, list[Any]] = {}

    def _named(self, name: str) -> Any:  # noqa: ANN401
        matches = [self._frame.names[at] for at in self._places[name]]
        if len(matches) > 1:
            raise Error(f"the data has both {matches[0]!r} and {matches[1]!r}; choose with map")
        return self._frame[matches[0]]

    def parts_of(self, column: ColumnInfo) -> list[Any]:
        """One column of the data, or all of them for a table that reads a whole matrix."""
        name = self._names.get(column.name, column.name)
        if self._places[name]:
            given = self._named(name)
            return frame_columns(given) or [given]
        if column.position is None or column.name in self._names or not self._places[column.input]:
            is_matrix = self._widths.get(column.input, 1) != 1
            raise Error(
                f"there is no column {name!r} in the data, only "
                f"{first_items(self._frame.names, limit=100) or 'none'}; "
                "give its name there with map, "
                + (f"pass {{{column.input!r}: frame}} to go by order, " if is_matrix else "")
                + "or choose other columns",
                code="not_found",
            )
        if column.input not in self._matrices:
            self._matrices[column.input] = _columns_of(self._named(column.input))
        parts = self._matrices[column.input]
        if len(parts) <= column.position or self._widths.get(column.input, -1) not in (
            -1,
            len(parts),
        ):
            raise Error(
                f"the data's shape, with {len(parts)} columns, is not that of {column.input!r}"
            )
        return [parts[column.position]]


def _columns_of(matrix: object) -> list[Any]:
    if (columns := frame_columns(matrix)) is not None:
        return columns
    array = matrix if isinstance(matrix, np.ndarray) else np.array(matrix, dtype=object)
    return list(array.T) if array.ndim == 2 else [array]
