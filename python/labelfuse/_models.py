"""The functions on models. Each works on a copy of its own."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import onnx
from google.protobuf.message import DecodeError, EncodeError
from numpy.typing import DTypeLike

from . import _core
from ._arguments import (
    as_column,
    as_default,
    as_flag,
    as_integer,
    as_names,
    as_pairs,
    as_real,
    as_text,
    choose,
)
from ._column_reports import Columns
from ._encoder import Encoder
from ._errors import Error, NotFoundError
from ._reports import (
    AnnotationInfo,
    DetachedTable,
    DetachReport,
    Finding,
    Findings,
    ModelSize,
    ModelSummary,
    OptimizeReport,
    ReplaceReport,
    RewriteRecord,
    TableInfo,
    TensorInfo,
)

Model = onnx.ModelProto | bytes | str | os.PathLike[str]
Semantics = Literal["both", "runtime", "spec"]


def _as_path(path: str | os.PathLike[str]) -> str:
    try:
        if b"\0" not in os.fsencode(path):
            return os.fsdecode(path)
    except (TypeError, UnicodeError):
        pass
    raise Error(f"{path!r:.60} is no file's path; give a model's content as bytes")


def _serialized(model: onnx.ModelProto) -> bytes:
    try:
        return bytes(model.SerializeToString())
    except (EncodeError, ValueError):
        raise Error(
            "the model is past protobuf's limit of 2 GB; give a path, with external data",
            code="limit_exceeded",
        ) from None


def _read(model: Model) -> _core.Model:
    if isinstance(model, str | os.PathLike):
        return _core.Model.open(_as_path(model))
    if isinstance(model, onnx.ModelProto):
        return _core.Model.parse(_serialized(model))
    if isinstance(model, bytes | bytearray | memoryview):
        return _core.Model.parse(bytes(model))
    raise Error(f"a model is a ModelProto, bytes or a path, not {type(model).__name__}")


def _result(edited: _core.Model, notes: Iterable[str] = ()) -> onnx.ModelProto:
    """As after `onnx.load`, it holds its external data, so it can be saved in any folder."""
    for warning in dict.fromkeys([*notes, *edited.edit_warnings()]):
        warnings.warn(warning, stacklevel=3)
    return _parsed(edited.bytes(), edited)


def _parsed(content: bytes, file: _core.Model) -> onnx.ModelProto:
    try:
        proto = onnx.load_from_string(content)
    except DecodeError as problem:
        raise Error(
            f"the onnx package cannot read the model: {problem}; export it again",
            code="invalid_model",
        ) from None

    def put(path: list[tuple[str, int]], data: bytes) -> None:
        held: Any = proto
        for field, position in path:
            held = getattr(held, field) if position < 0 else getattr(held, field)[position]
        held.raw_data = data
        held.data_location = onnx.TensorProto.DEFAULT
        del held.external_data[:]

    if file.data_files():
        file.read_external(content, put)
    return proto


def rule_names() -> list[str]:
    """The names of the rules, for `disable`."""
    return _core.rule_names()


def optimize_with_report(
    model: Model,
    *,
    allow_rounding: bool = False,
    semantics: Semantics = "both",
    disable: str | Iterable[str] = (),
    threads: int = 1,
) -> tuple[onnx.ModelProto, OptimizeReport]:
    """`optimize`, and what it did and declined."""
    edited = _read(model)
    reading = choose(_core.Semantics, semantics, "semantics")
    before, after, applied, declined, text = edited.optimize(
        as_flag(allow_rounding, "allow_rounding"),
        reading,
        as_names(disable, "a rule's name"),
        as_integer(threads, "threads", 0, 2**32 - 1),
    )
    report = OptimizeReport(
        ModelSize(*before),
        ModelSize(*after),
        [RewriteRecord(*each) for each in applied],
        [RewriteRecord(*each) for each in declined],
    )._worded(text)
    return _result(edited), report


def optimize(
    model: Model,
    *,
    allow_rounding: bool = False,
    semantics: Semantics = "both",
    disable: str | Iterable[str] = (),
    threads: int = 1,
) -> onnx.ModelProto:
    """The model with its tables fused, which gives the same answers.

    `allow_rounding` also folds one-hots into linear weights, which can change the last bits.
    """
    return optimize_with_report(
        model, allow_rounding=allow_rounding, semantics=semantics, disable=disable, threads=threads
    )[0]


def check(model: Model) -> list[Finding]:
    """The defects of the model's tables, trees, annotations, declarations and graph."""
    return Findings(Finding(*each) for each in _read(model).check())


def _table_infos(found: list[tuple[Any, ...]]) -> list[TableInfo]:
    return [
        TableInfo(name, column, is_one_hot, None if table is None else Encoder._of(table), *others)
        for name, column, is_one_hot, table, *others in found
    ]


def inspect(model: Model) -> ModelSummary:
    """The model's inputs, outputs, tables and columns."""
    opened = _read(model)
    inputs, outputs, found = opened.inspect()
    columns, text = opened.describe()
    return ModelSummary(
        [TensorInfo(*each) for each in inputs],
        [TensorInfo(*each) for each in outputs],
        _table_infos(found),
        Columns._of(columns),
    )._worded(text)


class _Tables(dict[str, Encoder]):
    def __init__(self, model: _core.Model) -> None:
        found = _table_infos(model.inspect()[2])
        super().__init__((each.name, each.table) for each in found if each.table is not None)
        self._model = model

    def __missing__(self, column: str) -> Encoder:
        if not isinstance(column, str) or not column:
            raise NotFoundError(f"a table goes by its name or its column, not by {column!r}")
        try:
            return Encoder._of(self._model.table(as_text(column, "the column")))
        except Error as problem:
            raise NotFoundError(str(problem)) from None

    def get(self, name: str, default: Any = None, /) -> Any:  # noqa: ANN401
        try:
            return self[name]
        except KeyError:
            return default

    def __contains__(self, name: Any) -> bool:  # noqa: ANN401
        return self.get(name) is not None

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def tables(model: Model) -> dict[str, Encoder]:
    """Each table by the name that `inspect` gives it. An input column finds its table too.

    A table is as its node holds it. `columns` shows a column through the imputers before that.
    """
    return _Tables(_read(model))


def select(model: Model, keep: str | Iterable[str]) -> onnx.ModelProto:
    """The model with only these outputs, and only what they need."""
    edited = _read(model)
    return _result(edited, edited.select(as_names(keep, "an output's name")))


def rename(
    model: Model,
    map: Mapping[str, str] | None = None,
    *,
    restore: bool = False,
    drop_echoes: bool = False,
) -> onnx.ModelProto:
    """The model with outputs or inputs renamed.

    `restore` takes off ML.NET's suffixes. `drop_echoes` drops outputs that copy an input.
    """
    edited = _read(model)
    names = [(as_text(old, "a name"), as_text(new, "a name")) for old, new in as_pairs(map, "map")]
    flags = as_flag(restore, "restore"), as_flag(drop_echoes, "drop_echoes")
    for name, reason in edited.rename(names, *flags):
        warnings.warn(f"{name!r} keeps its name: {reason}", stacklevel=2)
    return _result(edited)


def _code_type(dtype: DTypeLike | None) -> int:
    if dtype is None:
        return 0
    try:
        chosen = np.dtype(dtype).newbyteorder("=")
        if chosen.kind in "biu" or chosen in (np.float32, np.float64):
            return int(onnx.helper.np_dtype_to_tensor_dtype(chosen))
    except (TypeError, ValueError):
        pass
    name = getattr(dtype, "__name__", dtype)
    raise Error(f"codes cannot be {name}; choose an integer type, float32 or float64")


def recode(
    model: Model,
    column: str,
    *,
    add: int = 0,
    map: Mapping[float, float] | None = None,
    dtype: DTypeLike | None = None,
    unchecked: bool = False,
) -> onnx.ModelProto:
    """The model with an output's codes replaced as `map` says, and `add` added to the others.

    Codes that the model does not show to fit are refused, unless `unchecked`.
    """
    edited = _read(model)
    codes = [(as_real(old, "a code"), as_real(new, "a code")) for old, new in as_pairs(map, "map")]
    edited.recode(
        as_text(column, "the column"),
        as_integer(add, "add"),
        codes,
        _code_type(dtype),
        as_flag(unchecked, "unchecked"),
    )
    return _result(edited)


def _annotation(column: object, kind: object) -> tuple[str, str]:
    return as_text(column, "the column"), as_text(kind, "the kind")


def annotations(model: Model) -> list[AnnotationInfo]:
    """The annotations of the model's outputs."""
    return [AnnotationInfo(*each) for each in _read(model).annotations()]


def read_annotation(model: Model, column: str, kind: str = "SlotNames") -> list[Any]:
    """The items of one annotation."""
    return list(_read(model).read_annotation(*_annotation(column, kind)).tolist())


def annotate(model: Model, column: str, items: object, kind: str = "SlotNames") -> onnx.ModelProto:
    """The model with this annotation of an output, in place of any of the same kind."""
    edited = _read(model)
    edited.write_annotation(*_annotation(column, kind), as_column(items, "items"))
    return _result(edited)


def remove_annotation(model: Model, column: str, kind: str = "SlotNames") -> onnx.ModelProto:
    """The model without this annotation, if it had it."""
    edited = _read(model)
    edited.remove_annotation(*_annotation(column, kind))
    return _result(edited)


def unzip(model: Model, *, slot_names: bool = False) -> onnx.ModelProto:
    """The model with each ZipMap output as its tensor. `slot_names` stores the class labels."""
    edited = _read(model)
    edited.unzip(as_flag(slot_names, "slot_names"))
    return _result(edited)


def class_labels(model: Model) -> dict[str, list[Any]]:
    """For each ZipMap output, the class of each column that `unzip` would give."""
    return {name: labels.tolist() for name, labels in _read(model).unzip(False)}


def replace_table(
    model: Model,
    name: str,
    table: Encoder | None = None,
    *,
    default: object = None,
    add: bool = False,
    unknown: Literal["error", "zeros"] | None = None,
    unknown_as: object = None,
    aliases: bool | None = None,
) -> tuple[onnx.ModelProto, ReplaceReport]:
    """`splice` with `replace=name`, and the keys that were added, removed and changed."""
    if all(each is None for each in (table, default, unknown, unknown_as)):
        raise Error("there is nothing to replace; give a table, a default, unknown or unknown_as")
    edited = _read(model)
    *keys, notes, text = edited.replace(
        as_text(name, "the table's name"),
        None if table is None else _table_of(table),
        None if default is None else as_default(default),
        as_flag(add, "add"),
        None if unknown is None else choose(_core.OnUnknown, unknown, "unknown"),
        None if unknown_as is None else as_default(unknown_as),
        None if aliases is None else as_flag(aliases, "aliases"),
    )
    report = ReplaceReport(*(each.tolist() for each in keys))._worded(text)
    return _result(edited, notes), report


def _table_of(table: object) -> _core.Table:
    return (table if isinstance(table, Encoder) else Encoder(table))._table


def splice(
    model: Model,
    table: Encoder | None = None,
    *,
    before: str | None = None,
    after: str | None = None,
    replace: str | None = None,
    default: object = None,
    add: bool = False,
    unknown: Literal["error", "zeros"] | None = None,
    unknown_as: object = None,
    aliases: bool | None = None,
    every_column: bool = False,
) -> onnx.ModelProto:
    """The model with a table `before` an input, `after` an output, or in place of another.

    `replace` takes a table's name or column, and keeps the old default unless `default` is given.
    With it, `add` keeps the other entries, `unknown` says what a one-hot does with unknown keys,
    and `unknown_as` names a key that they act as. Where an added value could be an old key,
    `aliases` says whether it is. `every_column` lets the table go `before` a matrix.
    """
    if sum(place is not None for place in (before, after, replace)) != 1:
        raise Error("give exactly one of before, after and replace")
    if as_flag(every_column, "every_column") and before is None:
        raise Error("every_column goes with before")
    if replace is not None:
        return replace_table(
            model,
            replace,
            table,
            default=default,
            add=add,
            unknown=unknown,
            unknown_as=unknown_as,
            aliases=aliases,
        )[0]
    if as_flag(add, "add") or any(each is not None for each in (unknown, unknown_as, aliases)):
        raise Error("add, aliases, unknown and unknown_as go with replace")
    if table is None:
        raise Error("there is nothing to attach; give a table")
    entries = _table_of(table)
    if default is not None:
        entries = Encoder(entries.keys(), entries.values(), default=default)._table
    edited = _read(model)
    notes = []
    if before is not None:
        chosen = None if default is None else entries.fallback()
        notes = edited.splice_before(as_text(before, "before"), entries, chosen, every_column)
    if after is not None:
        edited.splice_after(as_text(after, "after"), entries)
    return _result(edited, notes)


def detach(model: Model, *, allow_rounding: bool = False) -> DetachReport:
    """Fuses, and moves the lookups on string inputs out."""
    edited = _read(model)
    front, found, strings_left, declined, fused, text = edited.detach(
        as_flag(allow_rounding, "allow_rounding")
    )
    lookups = [DetachedTable(column, input, Encoder._of(table)) for column, input, table in found]
    rest = _result(edited)
    hints = [RewriteRecord(*each) for each in declined]
    return DetachReport(
        rest,
        _parsed(front, edited),
        lookups,
        strings_left,
        hints,
        edited.data_files(),
        fused,
    )._worded(text)
