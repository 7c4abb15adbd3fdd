"""What the functions on models return."""

import os
import warnings
from dataclasses import dataclass, field
from typing import Any, Literal

import onnx

from . import _core
from ._arguments import as_text
from ._encoder import Encoder


@dataclass(frozen=True)
class ModelSize:
    """Counts over a whole model, subgraphs and functions included."""

    nodes: int
    encoders: int
    entries: int


@dataclass(frozen=True)
class RewriteRecord:
    """A rewrite that was made, or declined for `reason`. One that `rounds` can change last bits."""

    rule: str
    nodes: list[str]
    reason: str
    rounds: bool


@dataclass(frozen=True)
class OptimizeReport:
    """What `optimize` did, and what it still could not do at the end."""

    before: ModelSize
    after: ModelSize
    applied: list[RewriteRecord]
    declined: list[RewriteRecord]


@dataclass(frozen=True)
class Finding:
    """A defect, and in `mend` what to do about it. ONNX Runtime refuses a model with an error."""

    severity: Literal["error", "warning"]
    node: str
    problem: str
    mend: str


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


@dataclass(frozen=True)
class TableInfo:
    """A table and the input column that it reads. If it cannot be read, `problem` says why."""

    name: str
    column: str
    is_one_hot: bool
    table: Encoder | None
    problem: str


@dataclass(frozen=True)
class ModelSummary:
    """A model's inputs, outputs and tables."""

    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    tables: list[TableInfo]


@dataclass(frozen=True)
class ReplaceReport:
    """The keys that a table gained, lost, or now gives another value for."""

    added: list[Any]
    removed: list[Any]
    changed: list[Any]


@dataclass(frozen=True)
class DetachedTable:
    """A lookup from a column of the original model to an input of the rest."""

    column: str
    input: str
    table: Encoder


@dataclass(frozen=True, repr=False)
class DetachReport:
    """The rest of a model, and its lookups as a model and as tables."""

    rest: onnx.ModelProto
    front: onnx.ModelProto
    tables: list[DetachedTable]
    strings_left: list[str]
    declined: list[RewriteRecord] = field(default_factory=list)
    _data_files: list[os.PathLike[str]] = field(default_factory=list, compare=False)
    already_fused: list[str] = field(default_factory=list)

    def to_header(self, name: str) -> str:
        """The text of a C++ header with a static encoder for each table, in this namespace."""
        for warning in self.already_fused:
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


@dataclass(frozen=True)
class Difference:
    """A row on which two models differ. `output` is empty if one of them refuses it."""

    row: dict[str, Any]
    output: str
    a: Any
    b: Any
    runtime_optimizer_on: bool


@dataclass(frozen=True)
class VerifyReport:
    """True if the models agreed on every row, and at least one row had answers to compare.

    `untried` says what the verdict does not cover, and `cause` why they differ, if that is known.
    `rows_differing` is counted against an estimator or a function. Between two models it is None,
    because the search ends at the first difference.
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

    def __bool__(self) -> bool:
        return self.first_difference is None and not self.problem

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
        lines += [f"not tried: {each}" for each in self.untried]
        for speedup, size in (self.speedup_one_row, "one row"), (self.speedup_batch, "a batch"):
            if speedup is not None:
                lines.append(f"b ran {speedup:.2f} times as fast on {size}")
        return "\n".join(lines)
