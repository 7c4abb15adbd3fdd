"""The rows that a model can be given.

A *column* is one element of an input's row, and a row is one int64 *code* for each column. A
string's code is its place in a list. Numbers' codes are in the numbers' order, with no gaps, so
the next float is the next code and a search can halve a range of any type.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._arguments import Array

Feed = dict[str, Any]
NO_CODES = np.zeros(0, np.int64)


def union(*lists: Array) -> Array:
    """The distinct codes, sorted. `np.unique` hashes them first, which takes many times as long."""
    codes = np.sort(np.concatenate(lists))
    return np.concatenate([codes[:1], codes[1:][codes[1:] != codes[:-1]]])


def without(codes: Array, others: Array) -> Array:
    """The distinct codes that are not among the others, which must be distinct."""
    return np.setdiff1d(union(codes), others, assume_unique=True)


def _as_fed(texts: Array) -> Array:
    """onnxruntime takes text that is not UTF-8 only as bytes, each with a NUL after it."""
    try:
        "".join(texts.flat).encode()
    except UnicodeEncodeError:
        items = [each.encode(errors="surrogateescape") for each in texts.flat]
        return np.array(items, f"S{max(map(len, items)) + 1}").reshape(texts.shape)
    return texts


@dataclass
class Input:
    """An input with its columns. A map has one for each of `map_keys`, and omits those at -0."""

    name: str
    dtype: np.dtype[Any]
    # Without the first extent if that is open; an open extent after it is -1.
    shape: list[int]
    is_batched: bool
    map_keys: list[Any] | None = None
    start: int = 0
    _codes: dict[str, int] = field(default_factory=dict)
    _words: Array = field(default_factory=lambda: np.zeros(0, object))

    @property
    def row_shape(self) -> list[int]:
        return [max(extent, 1) for extent in self.shape]

    @property
    def width(self) -> int:
        return math.prod(self.row_shape) if self.map_keys is None else len(self.map_keys)

    @property
    def columns(self) -> range:
        return range(self.start, self.start + self.width)

    @property
    def is_text(self) -> bool:
        return self.dtype.kind == "O"

    def column_names(self) -> list[str]:
        if self.map_keys is None and self.width == 1:
            return [self.name]
        return [f"{self.name}[{at!r}]" for at in self.map_keys or range(self.width)]

    def encode(self, values: Array) -> Array:
        if self.is_text:
            codes = [self._codes.setdefault(word, len(self._codes)) for word in values.flat]
            return np.array(codes, np.int64).reshape(values.shape)
        if self.dtype.kind == "f":
            values = np.where(np.isnan(values), np.nan, values).astype(self.dtype)
            return self._reverse_negatives(values.view(f"i{self.dtype.itemsize}").astype(np.int64))
        codes_of_integers: Array = values.astype(np.int64) ^ self._unsigned_offset
        return codes_of_integers

    def decode(self, codes: Array) -> Array:
        if self.is_text:
            if len(self._words) < len(self._codes):
                self._words = np.array(list(self._codes), object)
            return np.asarray(self._words[codes])
        if self.dtype.kind == "f":
            bits = self._reverse_negatives(codes).astype(f"i{self.dtype.itemsize}")
            return bits.view(self.dtype)
        return np.asarray(codes ^ self._unsigned_offset).astype(self.dtype)

    def codes_for(self, items: Iterable[Any]) -> Array:
        """The distinct codes that a Cast would turn into these items. It skips those with none."""
        values: list[Any] = []
        convert = str if self.is_text else self.dtype.type
        with np.errstate(all="ignore"):
            for item in items:
                try:
                    values.append(convert(item))
                except (ValueError, OverflowError):
                    continue
        return union(self.encode(np.array(values, self.dtype)))

    def tensor(self, codes: Array) -> Any:  # noqa: ANN401
        values = self.decode(codes)
        if self.map_keys is not None:
            present = np.flatnonzero(codes[0] != -1)
            return {self.map_keys[at]: values.item(at) for at in present}
        shape = [len(codes), *self.row_shape] if self.is_batched else self.row_shape
        return np.ascontiguousarray(_as_fed(values) if self.is_text else values).reshape(shape)

    @property
    def _unsigned_offset(self) -> int:
        return -(2**63) if self.dtype == np.uint64 else 0

    def _reverse_negatives(self, bits: Array) -> Array:
        return np.where(bits < 0, bits ^ (2 ** (8 * self.dtype.itemsize - 1) - 1), bits)


class Ragged:
    """A list of codes for each column, laid end to end so that many rows are made in one step."""

    def __init__(self, lists: list[Array]) -> None:
        self.lengths = np.array([len(each) for each in lists])
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.codes = np.concatenate([*lists, np.zeros(1, np.int64)])

    def columns(self) -> Array:
        """The column of each code."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)


def rank_among_equals(items: Array) -> Array:
    """For each item, how many equal ones come before it: [7, 3, 7] gives [0, 0, 1]."""
    order = np.argsort(items, kind="stable")
    ranks = np.empty(len(items), np.int64)
    ranks[order] = np.arange(len(items)) - np.searchsorted(items[order], items[order])
    return ranks


def group_by(groups: Array, items: Array) -> dict[int, Array]:
    order = np.argsort(groups, kind="stable")
    names, starts = np.unique(groups[order], return_index=True)
    return dict(zip(names.tolist(), np.split(items[order], starts[1:]), strict=False))


class Space:
    """The inputs, and what is known so far of the values that both models answer for."""

    def __init__(self, inputs: list[Input]) -> None:
        self.inputs = inputs
        self.input_of: list[Input] = []
        for each in inputs:
            each.start = len(self.input_of)
            self.input_of += [each] * each.width
        self.width = len(self.input_of)
        self._slices = [(each, slice(each.start, each.columns.stop)) for each in inputs]
        self.random = np.random.default_rng(0)
        self.base = NO_CODES
        self.tried = [NO_CODES] * self.width
        self.accepted = [NO_CODES] * self.width
        # Those that may fill a row: a NaN or a huge number would hide the other columns' effects.
        self.tame = [NO_CODES] * self.width
        self._fillers = Ragged(self.tame)

    def start_from(self, row: Array) -> None:
        self.base = row
        self.record(np.arange(self.width), row, np.ones(self.width, bool), are_tame=True)

    def record(self, columns: Array, codes: Array, answered: Array, are_tame: bool) -> None:
        lists = [(self.tried, np.ones_like(answered)), (self.accepted, answered)]
        for known, chosen in lists + [(self.tame, answered)] * are_tame:
            for column, new in group_by(columns[chosen], codes[chosen]).items():
                known[column] = union(known[column], new)
        self._fillers = Ragged(self.tame)

    def mix(self, count: int) -> Array:
        """Random rows of tame values."""
        picks = self.random.random((count, self.width)) * self._fillers.lengths
        rows: Array = self._fillers.codes[self._fillers.starts + picks.astype(np.int64)]
        return rows

    def feed(self, rows: Array) -> Feed:
        return {each.name: each.tensor(rows[:, columns]) for each, columns in self._slices}

    def describe(self, row: Array) -> dict[str, Any]:
        return {
            name: value
            for each in self.inputs
            for name, value in zip(
                each.column_names(), each.decode(row[each.columns]).tolist(), strict=True
            )
        }

    def row_of(self, described: dict[str, Any]) -> Array:
        """The inverse of `describe`."""
        with np.errstate(over="ignore"):
            return np.concatenate(
                [
                    each.encode(np.array([described[n] for n in each.column_names()], each.dtype))
                    for each in self.inputs
                ]
            )
