"""What `columns`, `diff` and `coverage` return."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

from . import _core
from ._arguments import as_column
from ._display import Report, first_items, html_table
from ._encoder import Encoder
from ._errors import Error, NotFoundError
from ._missing import Missing
from ._values import as_key, as_number


def no_such_column(name: object, names: Iterable[str]) -> NotFoundError:
    choices = first_items(list(names), limit=40) or "none"
    return NotFoundError(f"the model looks up no column {name!r}; choose from {choices}")


@dataclass(frozen=True, repr=False)
class ColumnInfo(Report):
    """An input column that a model looks up. Call it to see what one raw value becomes.

    `table` goes from each known value to what the last table makes of it, which in a one-hot is a
    position, and `first_table` to its value in the table that `splice` edits. `unknown` is what any
    other value does, and `missing` what a null counts as. `note` says what `optimize` did to it,
    and `problem` why it cannot be read.
    """

    name: str
    table: Encoder
    first_table: Encoder = field(repr=False)
    imputed: list[Any]
    unknown: Literal["error", "zeros", "default"]
    is_one_hot: bool
    node: str = field(repr=False)
    input: str = field(repr=False)
    position: int | None = field(repr=False)
    note: str = field(repr=False)
    problem: str = field(repr=False)
    missing: Missing
    _cast_to: int = field(repr=False)

    @classmethod
    def _of(cls, column: _core.Column) -> "ColumnInfo":
        name, table, first_table, imputed, *others, missing, cast_to, text = column.fields()
        last = Encoder._of(table)
        first = last if table.equals(first_table) else Encoder._of(first_table)
        others += [Missing(*missing), cast_to]
        return cls(name, last, first, imputed.tolist(), *others)._worded(text)

    def __call__(self, value: object) -> Any:  # noqa: ANN401
        """Raises `Error` where the model fails on the value. In a one-hot, -1 sets no column."""
        if self.problem:
            raise Error(f"the column {self.name!r} cannot be read: {self.problem}")
        if isinstance(value, Iterable) and not isinstance(value, str | bytes):
            raise Error("a column takes one value; for many, use its table or coverage")
        if self.note:
            warnings.warn(
                f"{self.note}, so its keys and values are not those that were exported; use the "
                "model as it was exported, before optimize",
                stacklevel=2,
            )
        raw = self._plain(value, spells_numbers=False)
        if raw is None and self.missing.kind == "error":
            raise Error(f"the model refuses a null in {self.name!r}: {self.missing.reason}")
        if raw is None:
            raw = self.missing.value
        key = (
            None
            if raw is None
            else _core.known_key(self.table._table, self._cast_to, as_column([raw], "values"))
        )
        if key is None and self.unknown == "error":
            raise NotFoundError(f"the model fails on {value!r:.60}, unknown in {self.name!r}")
        return self.table.default if key is None else self.table[key]

    def _plain(self, item: object, *, spells_numbers: bool = True) -> object:
        if self._takes_strings:
            return as_key(item, self.table, spells_numbers=spells_numbers)
        return as_number(item)

    @cached_property
    def _takes_strings(self) -> bool:
        return self.table._table.first_keys(0).dtype.hasobject

    def _unknown_text(self) -> str:
        return f"default {self.table.default!r:.30}" if self.unknown == "default" else self.unknown


class Columns(dict[str, ColumnInfo]):
    """Each column by its name."""

    @classmethod
    def _of(cls, found: Iterable[_core.Column]) -> "Columns":
        return cls((each.name, each) for each in map(ColumnInfo._of, found))

    def __missing__(self, name: str) -> ColumnInfo:
        raise no_such_column(name, self)

    def __repr__(self) -> str:
        return f"Columns({first_items(list(self))})"

    def __str__(self) -> str:
        return "\n".join(map(str, self.values())) or "no columns"

    def _repr_html_(self) -> str:
        rows = [
            (
                each.name,
                len(each.table),
                first_items(each.table._table.first_keys(4).tolist(), len(each.table)),
                "one-hot" if each.is_one_hot else "value",
                each._unknown_text(),
                first_items(each.imputed),
                f"{each.missing.value!r:.30}"
                if each.missing.kind == "value"
                else each.missing.kind,
                each.problem or each.note,
            )
            for each in self.values()
        ]
        header = ["column", "keys", "first keys", "gives", "unknown", "imputes", "missing", ""]
        return html_table(header, rows)


@dataclass(frozen=True, repr=False)
class ColumnDiff(Report):
    """True if the column differs. A side is None in a model that does not look it up.

    If an input of this name differs, `input_before` and `input_after` describe it. With
    `is_classes`, the keys are an output's class labels. `unread` says what was not compared.
    """

    column: str
    added: list[Any]
    removed: list[Any]
    changed: list[Any]
    unknown_changed: bool
    type_changed: bool
    before: ColumnInfo | None = field(repr=False)
    after: ColumnInfo | None = field(repr=False)
    missing_changed: bool = field(default=False, repr=False)
    input_before: str = field(default="", repr=False)
    input_after: str = field(default="", repr=False)
    is_classes: bool = field(default=False, repr=False)
    unread: str = field(default="", repr=False)

    def __bool__(self) -> bool:
        keys = self.added or self.removed or self.changed
        others = self.unknown_changed, self.type_changed, self.missing_changed
        return bool(keys) or any(others) or self.input_before != self.input_after


@dataclass(frozen=True, repr=False)
class ColumnCoverage(Report):
    """How many rows are `unknown`, how many different values they have, and the commonest.

    If the column `refuses_unknown`, the model fails on those rows. A null is listed as None.
    """

    column: str
    rows: int
    unknown: int
    distinct_unknown: int
    commonest: list[tuple[Any, int]]
    refuses_unknown: bool

    @property
    def share(self) -> float:
        """Of unknown rows, from 0 to 1."""
        return self.unknown / self.rows if self.rows else 0.0


_Column = TypeVar("_Column", ColumnDiff, ColumnCoverage)


@dataclass(frozen=True, repr=False)
class _ByColumn(Report, Generic[_Column]):
    columns: list[_Column]

    def __iter__(self) -> Iterator[_Column]:
        return iter(self.columns)

    def __contains__(self, name: object) -> bool:
        return any(each.column == name for each in self)

    def __getitem__(self, name: str) -> _Column:
        for each in self:
            if each.column == name:
                return each
        raise no_such_column(name, (each.column for each in self))


class DiffReport(_ByColumn[ColumnDiff]):
    """Every column of either model, also by `[name]`. It is true if any differs."""

    def __bool__(self) -> bool:
        return any(self.columns)

    def __repr__(self) -> str:
        return f"<DiffReport: {sum(map(bool, self))} of {len(self.columns)} columns differ>"

    def _repr_html_(self) -> str:
        rows = [
            (
                each.column,
                *map(first_items, (each.added, each.removed, each.changed)),
                *(
                    side._unknown_text() if side else "no column"
                    for side in (each.before, each.after)
                ),
                each.unread or " -> ".join(filter(None, (each.input_before, each.input_after))),
            )
            for each in sorted(self, key=bool, reverse=True)
        ]
        header = ["column", "added", "removed", "changed", "unknown before", "unknown after", ""]
        return html_table(header, rows)


@dataclass(frozen=True, repr=False)
class CoverageReport(_ByColumn[ColumnCoverage]):
    """Each column's unknown values, also by `[name]`. `unread` has why some were not counted."""

    unread: dict[str, str] = field(default_factory=dict)

    @property
    def largest_share(self) -> float:
        """The share of unknown rows in the worst column, to hold against a limit."""
        return max((each.share for each in self), default=0.0)

    def __repr__(self) -> str:
        count = len(self.columns)
        return f"<CoverageReport: {count} columns, up to {100 * self.largest_share:.3g}% unknown>"

    def _repr_html_(self) -> str:
        rows = [
            (
                each.column,
                each.rows,
                each.unknown,
                f"{100 * each.share:.3g}%",
                ", ".join(f"{count} x {value!r:.70}" for value, count in each.commonest),
                "the model fails on them" if each.unknown and each.refuses_unknown else "",
            )
            for each in self
        ]
        rows += [(name, 0, 0, "", "", f"not counted: {why}") for name, why in self.unread.items()]
        return html_table(["column", "rows", "unknown", "share", "commonest", ""], rows)
