"""The columns that pass from step to step.

An input column stays `Raw` for as long as steps only move it or replace some of its values, so that
an imputer and the encoder after it become one table. Any other column is a place in a `Tensor`.
"""

import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np
import onnx
import pandas as pd

from .._arguments import Array
from .._dtypes import kind_of
from .._encoder import Encoder
from .graph import DOUBLE, OPSETS, Graph, Tensor, Unsupported, concat, where

Kind = Literal["text", "integer", "float", "empty", "absent"]
# Among keys this one object stands for every null, since NaN does not equal itself.
NULL = math.nan


def is_null(value: object) -> bool:
    return bool(pd.isna(value))


@dataclass(eq=False)
class Source:
    """A column of the rows. An "empty" one has only nulls, and takes the kind of its first use."""

    name: str
    kind: Kind
    graph: Graph
    # The input that holds it, and its place if that is a matrix.
    input: str
    place: int | None = None
    is_float32: bool = False
    # scikit-learn tells None from NaN. This is the one that the estimator is given for a null.
    null: float | None = NULL
    passed_an_imputer_of_nan: bool = False
    # Whether the order of its categories was chosen, and is not just that of their appearance.
    has_own_order: bool = True
    # XGBoost has no code for an unknown category, so it can only be given one as a null.
    unknown_is_null: bool = False
    is_read: bool = False
    is_number: bool = False
    known: dict[Any, None] = field(default_factory=dict)
    _tables: list[tuple[onnx.NodeProto, dict[Any, Any], Any]] = field(default_factory=list)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Integers that are used as numbers come as doubles, which can hold a null."""
        if self.kind == "text":
            return np.dtype(object)
        if self.kind == "integer" and not self.is_number:
            return np.dtype(np.int64)
        return np.dtype(np.float32) if self.is_float32 else DOUBLE

    def _tensor(self) -> str:
        if self.kind == "absent":
            raise Unsupported(f"it reads the column {self.name!r}; add that to the rows")
        if not self.name:
            raise Unsupported("it reads a column with no name; name that, and fit again")
        self.is_read = True
        if self.place is None:
            return self.input
        return self.graph.add("Gather", [self.input, self.graph.constant([self.place])], axis=1)

    def numbers(self) -> Tensor:
        if self.kind == "text":
            raise Unsupported(f"it takes the text of {self.name!r} as it is; encode that first")
        self.is_number = True
        return Tensor(self.graph, self._tensor(), self.dtype, 1, True)

    def expect(self, keys: Iterable[object]) -> None:
        """The column must hold values of the kind that an encoder has learnt."""
        learnt = [each for each in keys if each is not NULL]
        are_numbers = {isinstance(each, numbers.Number | np.bool_) for each in learnt}
        if self.kind == "empty" and False in are_numbers:
            self.kind = "text"
        if self.kind not in ("empty", "absent") and are_numbers == {self.kind == "text"}:
            raise Unsupported(
                f"it has learnt values such as {learnt[0]!r}, but the rows' {self.name!r} holds "
                f"{'text' if self.kind == 'text' else 'numbers'}; "
                "give rows with the dtypes of the training frame"
            )

    def look_up(self, entries: Mapping[Any, Any], default: float) -> str:
        """`finish` writes the table, when the input's type and its key for a null are known."""
        if self.kind != "text":
            entries = {key: each for key, each in entries.items() if not isinstance(key, str)}
        values = [each for each in entries if each is not NULL]
        self.is_number |= self.kind != "text" and any(each % 1 for each in values)
        self.known |= dict.fromkeys(values)
        keys = self.numbers().astype(DOUBLE).name if self.is_float32 else self._tensor()
        name = self.graph.add("LabelEncoder", [keys], "ai.onnx.ml")
        self._tables.append((self.graph.nodes[-1], dict(entries), default))
        return name

    @property
    def null_is_unknown(self) -> bool:
        """Whether tables read the column, and none of them has an entry for a null."""
        return bool(self._tables) and not any(NULL in entries for _, entries, _ in self._tables)

    def finish(self, seen: Iterable[object], null_text: str) -> object:
        """Writes the tables, and gives the key of a null, which is none of those `seen`."""
        key: Any = NULL
        as_key: Callable[[Any], object] = float
        if self.kind == "text":
            taken, key, as_key = {*map(str, seen), *map(str, self.known)}, null_text, str
            while key in taken:
                key = f"<{key}>"
        elif self.dtype == np.int64:
            key, as_key = np.iinfo(np.int64).min, int
        for node, entries, default in self._tables:
            keys = [key if each is NULL else as_key(each) for each in entries]
            _write_table(node, keys, entries.values(), default)
        return key


def _write_table(
    node: onnx.NodeProto, keys: list[Any], values: Iterable[Any], default: float
) -> None:
    table = Encoder(keys, np.array(list(values), type(default)), default=default)
    node.attribute.extend(table.to_model(ml_opset=OPSETS["ai.onnx.ml"]).graph.node[0].attribute)


class Raw(NamedTuple):
    """An input column, with the values that imputers have replaced."""

    source: Source
    replaced: Mapping[Any, Any] = {}

    def numbers(self) -> Tensor:
        result = given = self.source.numbers()
        for old, new in self.replaced.items():
            if isinstance(new, str):
                raise Unsupported(f"it takes the text {new!r} as a number; encode it first")
            result = where(given.matches(old), float(new), result)
        return result.but(nan=is_null(self.replaced.get(NULL)))


class Computed(NamedTuple):
    tensor: Tensor
    place: int = 0

    def numbers(self) -> Tensor:
        return self.tensor.pick([self.place])


Column = Raw | Computed


def columns_of(tensor: Tensor) -> list[Column]:
    return [Computed(tensor, place) for place in range(tensor.width)]


def matrix_of(columns: Iterable[Column], dtype: object = DOUBLE) -> Tensor:
    parts = []
    for _, run in groupby(columns, lambda each: id(each[0])):
        first, *_ = alike = list(run)
        if isinstance(first, Raw):
            parts += [each.numbers() for each in alike]
        else:
            parts.append(first.tensor.pick(e.place for e in alike if isinstance(e, Computed)))
    return concat(parts, dtype)


@dataclass
class Table:
    """A step's columns, and in `data` what the estimator has there for some rows."""

    graph: Graph
    columns: list[Column]
    data: Any

    def pick(self, places: Iterable[int]) -> "Table":
        at = list(places)
        data = self.data.iloc[:, at] if hasattr(self.data, "iloc") else self.data[:, at]
        return Table(self.graph, [self.columns[each] for each in at], data)

    @property
    def dtype(self) -> type:
        """Whether the estimator holds it in float32 or in doubles."""
        dtypes = getattr(self.data, "dtypes", None)
        kinds = set(map(kind_of, [self.data.dtype] if dtypes is None else dtypes))
        return np.float32 if "float32" in kinds and kinds <= {"float32", "small"} else np.float64

    @property
    def is_sparse(self) -> bool:
        return hasattr(self.data, "tocsr")

    def matrix(self, dtype: object = DOUBLE) -> Tensor:
        return matrix_of(self.columns, dtype)

    def finite_matrix(self, dtype: object = DOUBLE) -> Tensor:
        """For a step that raises on NaN. The model then refuses the row too."""
        x = self.matrix(dtype)
        if x.nan.any():
            are_nan = x.pick(np.flatnonzero(x.nan)).matches(NULL).astype(np.int64)
            zeros = self.graph.add("Gather", [self.graph.constant([0.0]), are_nan.name])
            self.graph.guards.append(are_nan.but(name=zeros, dtype=DOUBLE).row_sum())
        return x.but(nan=False)


def look_up(column: Column, entries: Mapping[Any, Any], default: float) -> Tensor:
    """Each value of a column as `entries` has it, in int64 or doubles as `default` is."""
    if isinstance(column, Raw):
        source = column.source
        if source.kind == "empty":
            source.expect([*entries, *column.replaced])
        if source.kind == "text":
            entries = {key if key is NULL else str(key): each for key, each in entries.items()}
        own = {NULL: default, **entries}
        for old, new in column.replaced.items():
            own[old] = entries.get(str(new) if source.kind == "text" else new, default)
        graph, name = source.graph, source.look_up(own, default)
    else:
        keys = column.numbers().astype(DOUBLE)
        if keys.slack.any():
            raise Unsupported("it encodes numbers whose last bits vary; encode the raw column")
        graph, name = keys.graph, keys.graph.add("LabelEncoder", [keys.name], "ai.onnx.ml")
        own = {NULL: default, **entries}
        _write_table(graph.nodes[-1], [float(key) for key in own], own.values(), default)
    values: Array = np.array([*own.values(), default], float)
    return Tensor(graph, name, type(default), 1, np.isnan(values).any())
