"""What the functions on models return."""

import os
import warnings
from collections import Counter
from dataclasses import astuple, dataclass, field
from typing import Any, Literal

import onnx

from . import _core
from ._arguments import as_text
from ._column_reports import Columns
from ._display import Report, first_items, html_table, printable
from ._encoder import Encoder


@dataclass(frozen=True)
class ModelSize:
    """Counts over a whole model, subgraphs and functions included.

    `widest_matrix` is the most columns in a row of any tensor that a node computes.
    """

    nodes: int
    encoders: int
    entries: int
    # Not compared, so that a size still equals one that was made of the three above.
    one_hots: int = field(default=0, compare=False)
    widest_matrix: int = field(default=0, compare=False)


@dataclass(frozen=True, repr=False)
class RewriteRecord(Report):
    """A rewrite that was made, or declined for `reason`. One that `rounds` can change last bits."""

    rule: str
    nodes: list[str]
    reason: str
    rounds: bool


def _declined_table(declined: list[RewriteRecord]) -> str:
    rows = [(each.rule, first_items(each.nodes), each.reason) for each in declined]
    return html_table(["declined", "nodes", "reason"], rows) if rows else ""


@dataclass(frozen=True, repr=False)
class OptimizeReport(Report):
    """What `optimize` did, and what it still could not do at the end."""

    before: ModelSize
    after: ModelSize
    applied: list[RewriteRecord]
    declined: list[RewriteRecord]

    def _repr_html_(self) -> str:
        sizes = [("before", *astuple(self.before)), ("after", *astuple(self.after))]
        rules = Counter(each.rule + " (rounds differently)" * each.rounds for each in self.applied)
        return (
            html_table(["", "nodes", "encoders", "entries", "one-hots", "widest matrix"], sizes)
            + html_table(["applied", "times"], sorted(rules.items()))
            + _declined_table(self.declined)
        )


@dataclass(frozen=True, repr=False)
class Finding(Report):
    """A defect, and in `mend` what to do about it. ONNX Runtime refuses a model with an error."""

    severity: Literal["error", "warning"]
    node: str
    problem: str
    mend: str

    def __str__(self) -> str:
        return str(Findings([self])).rpartition("\n")[0]


class Findings(list[Finding]):
    """A list that prints as `labelfuse check` does."""

    def _totals(self) -> str:
        return str(self).rpartition("\n")[2]

    def __repr__(self) -> str:
        return f"<Findings: {self._totals()}>" if self else "[]"

    def __str__(self) -> str:
        fields = [(each.severity == "error", each.problem, each.mend) for each in self]
        return _core.findings_text(fields).rstrip("\n")

    def _repr_html_(self) -> str:
        return html_table([self._totals(), "node", "problem", "mend"], list(map(astuple, self)))


@dataclass(frozen=True)
class AnnotationInfo:
    """One annotation of an output."""

    column: str
    kind: str
    item_type: str
    size: int


@dataclass(frozen=True)
class TensorInfo:
    """An input or output as it is declared. An open extent is -1."""

    name: str
    type: str
    shape: list[int] | None
    is_zipped: bool


@dataclass(frozen=True, repr=False)
class TableInfo(Report):
    """A table and the input column that it reads. If it cannot be read, `problem` says why."""

    name: str
    column: str
    is_one_hot: bool
    table: Encoder | None
    problem: str
    refuses_unknown: bool = field(default=False, compare=False)


@dataclass(frozen=True, repr=False)
class ModelSummary(Report):
    """A model's inputs, outputs and tables, and the columns that it looks up."""

    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    tables: list[TableInfo]
    columns: Columns = field(default_factory=Columns, compare=False)

    def _repr_html_(self) -> str:
        ends = [
            (kind, each.name, each.type, "" if each.shape is None else each.shape)
            for kind, tensors in (("input", self.inputs), ("output", self.outputs))
            for each in tensors
        ]
        tables = [
            (each.name, each.column, each.problem or repr(each.table)) for each in self.tables
        ]
        return (
            self.columns._repr_html_()
            if self.columns
            else html_table(["table", "column", "entries"], tables)
        ) + html_table(["", "name", "type", "shape"], ends)


@dataclass(frozen=True, repr=False)
class ReplaceReport(Report):
    """The keys that a table gained, lost, or now gives another value for."""

    added: list[Any]
    removed: list[Any]
    changed: list[Any]

    def _repr_html_(self) -> str:
        kinds = {"added": self.added, "removed": self.removed, "changed": self.changed}
        rows = [(kind, len(keys), first_items(keys)) for kind, keys in kinds.items()]
        return html_table(["", "keys", "first keys"], rows)


@dataclass(frozen=True, repr=False)
class DetachedTable(Report):
    """A lookup from a column of the original model to an input of the rest."""

    column: str
    input: str
    table: Encoder


@dataclass(frozen=True, repr=False)
class DetachReport(Report):
    """The rest of a model, and its lookups as a model and as tables."""

    rest: onnx.ModelProto
    front: onnx.ModelProto
    tables: list[DetachedTable]
    strings_left: list[str]
    declined: list[RewriteRecord] = field(default_factory=list)
    _data_files: list[os.PathLike[str]] = field(default_factory=list, compare=False, repr=False)
    fusion_warnings: list[str] = field(default_factory=list)

    def _repr_html_(self) -> str:
        rows = [(each.column, each.input, repr(each.table)) for each in self.tables]
        return html_table(["column", "input", "table"], rows) + _declined_table(self.declined)

    def to_header(self, name: str) -> str:
        """The text of a C++ header with a static encoder for each table, in this namespace."""
        for warning in self.fusion_warnings:
            warnings.warn(warning, stacklevel=2)
        tables = [(each.column, each.input, each.table._table) for each in self.tables]
        return _core.detached_header(tables, as_text(name, "the name"))

    def save(
        self,
        rest: str | os.PathLike[str],
        *,
        front: str | os.PathLike[str] | None = None,
        header: str | os.PathLike[str] | None = None,
        name: str = "tables",
    ) -> None:
        """Writes all of these files or none, since an old half and a new one answer wrongly.

        `name` is the header's namespace. Raises `Error` if a file cannot be written, is named
        twice, or holds the original's weights, and if there is no front to write.
        """
        if front is not None and not self.tables:
            raise _core.Error(
                "no lookup reads a string input as it is, so there is no front; save the rest alone"
            )
        contents = [] if front is None else [(front, self.front.SerializeToString())]
        if header is not None:
            contents.append((header, self.to_header(name).encode()))
        _core.save_files([*contents, (rest, self.rest.SerializeToString())], self._data_files)


@dataclass(frozen=True, repr=False)
class Difference(Report):
    """A row on which two models differ. `output` is empty if one of them refuses it."""

    row: dict[str, Any]
    output: str
    a: Any
    b: Any
    runtime_optimizer_on: bool


@dataclass(frozen=True, repr=False)
class VerifyReport(Report):
    """True if the models agreed on every row, and at least one row had answers to compare.

    `untried` says what the verdict does not cover, and `cause` why they differ, if that is known.
    `rows_differing` is counted against an estimator or a function. Between two models it is None,
    because the search ends at the first difference. `largest_difference` is that of the scores,
    and `labels_differing` counts the rows seen to differ in an output that is no float.
    """

    rows_compared: int
    rows_refused: int
    keys_covered: int
    keys_total: int
    largest_difference: float
    first_difference: Difference | None
    speedup_one_row: float | None
    speedup_batch: float | None
    problem: str
    rows_differing: int | None = None
    untried: list[str] = field(default_factory=list)
    cause: str = ""
    labels_differing: int = 0

    def __bool__(self) -> bool:
        return self.first_difference is None and not self.problem

    def __repr__(self) -> str:
        verdict = "the models agree" if self else self.problem or "the models differ"
        return f"<VerifyReport: {printable(verdict):.100}; {self.rows_compared} rows compared>"

    def _repr_html_(self) -> str:
        verdict, *lines = str(self).split("\n")
        return html_table([verdict], [[line] for line in lines])

    def __str__(self) -> str:
        lines = ["the models agree" if self else self.problem or "the models differ"]
        if found := self.first_difference:
            where = f"{found.output!r} is" if found.output else "the answer is"
            optimizer = "on" if found.runtime_optimizer_on else "off"
            lines += [
                f"row: {found.row!r}",
                f"{where} {found.a!r} in a and {found.b!r} in b, "
                f"with the runtime's optimiser {optimizer}",
            ]
        if self.cause:
            lines.append(f"likely cause: {self.cause}")
        if self.rows_differing is None:
            lines.append(
                f"compared {self.rows_compared} rows, with {self.keys_covered} of "
                f"{self.keys_total} keys; both refused {self.rows_refused} more"
            )
        else:
            lines.append(f"{self.rows_differing} of {self.rows_compared} rows differ")
        lines.append(f"largest difference: {self.largest_difference:.3g}")
        if self.labels_differing:
            lines[-1] += f" in the scores; rows with another label: {self.labels_differing}"
        lines += [f"not tried: {each}" for each in self.untried]
        for speedup, size in (self.speedup_one_row, "one row"), (self.speedup_batch, "a batch"):
            if speedup is not None:
                lines.append(f"b ran {speedup:.2f} times as fast on {size}")
        return "\n".join(map(printable, lines))
