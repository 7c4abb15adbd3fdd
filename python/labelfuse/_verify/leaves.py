"""Rows that reach every leaf, however many conditions lie on the way.

A survey tells which values of which column pass a split. So the rows that reach a node are a *box*:
for some columns, a set of their accepted values, held as the bits of an integer. The n-th trees of
the two models are walked together, so if they differ anywhere, some box lies wholly in that place.
"""

import operator
import random
from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from .._arguments import Array
from .probes import SEVERAL, Survey
from .space import Space
from .trees import Tree

Box = dict[int, int]
# A column, and its values that go each way.
Condition = tuple[int, int, int]
_TESTS = {
    "LEQ": operator.le,
    "LT": operator.lt,
    "GTE": operator.ge,
    "GT": operator.gt,
    "EQ": operator.eq,
    "NEQ": operator.ne,
}
_EVERY_VALUE = -1
_KEPT_NUMBERS = 2**22


def _bits(flags: Array) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


class Conditions:
    """Turns splits into conditions. They are kept, since a forest repeats them."""

    def __init__(self, survey: Survey) -> None:
        self._features = survey.probe.features
        self._owners = survey.owners.tolist()
        tables = 1 + (_KEPT_NUMBERS // max(map(len, survey.space.accepted)))
        self._table = lru_cache(tables)(survey.table)
        self.of = lru_cache(32 * tables)(self._of)

    def _of(
        self, tensor: str, element: int, mode: str, values: tuple[float, ...], missing_is_true: bool
    ) -> Condition | None:
        """None if several columns decide."""
        feature = self._features.get((tensor, element))
        if feature is None or self._owners[feature] == SEVERAL:
            return None
        table = self._table(feature)
        passes = _TESTS[mode](table, values[0]) if len(values) == 1 else np.isin(table, values)
        if missing_is_true:
            passes |= np.isnan(table)
        if_true = _bits(passes)
        return self._owners[feature], if_true, if_true ^ ((1 << len(table)) - 1)


class Walk:
    """A tree whose splits are conditions on columns."""

    def __init__(self, tree: Tree, known: Conditions | None) -> None:
        self.root = tree.root
        self.splits = tree.splits
        self.reached: set[int] = set()
        self.conditions = {
            node: condition
            for node, split in tree.splits.items()
            if known and (condition := known.of(tree.tensor, *split[:4]))
        }

    def branches(self, node: int, box: Box) -> Iterator[tuple[int, Box]]:
        split = self.splits[node]
        if node not in self.conditions:
            yield from ((split.if_true, box), (split.if_false, box))
            return
        column, if_true, if_false = self.conditions[node]
        for child, values in (split.if_true, if_true), (split.if_false, if_false):
            if narrowed := box.get(column, _EVERY_VALUE) & values:
                yield child, box | {column: narrowed}

    def descend(self, node: int, box: Box) -> int:
        """Goes down for as long as the whole box goes one way."""
        while node in self.conditions:
            column, if_true, if_false = self.conditions[node]
            values = box.get(column, _EVERY_VALUE)
            if values & if_true and values & if_false:
                break
            node = self.splits[node].if_true if values & if_true else self.splits[node].if_false
        return node


def boxes(a: Walk, b: Walk) -> Iterator[Box]:
    """A box for each pair of leaves that a row can reach."""
    waiting: list[tuple[int, int, Box]] = [(a.root, b.root, {})]
    while waiting:
        x, y, box = waiting.pop()
        y = b.descend(y, box)
        if x in a.splits and y in b.splits and x not in a.conditions and y not in b.conditions:
            pairs = zip(a.branches(x, box), b.branches(y, box), strict=True)
            waiting += [(left, right, box) for (left, _), (right, _) in pairs]
        elif x in a.splits:
            waiting += [(child, y, part) for child, part in a.branches(x, box)]
        elif y in b.splits:
            waiting += [(x, child, part) for child, part in b.branches(y, box)]
        else:
            a.reached.add(x)
            b.reached.add(y)
            yield box


class Corners:
    """Makes rows in boxes: at the lowest numbers, at the highest, and with NaN where it fits."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._random = random.Random(0)
        self._sets = cache(self._special_values)

    def _special_values(self, column: int) -> tuple[int, int]:
        space = self._space
        input, codes = space.input_of[column], space.accepted[column]
        missing = _bits(np.isnan(input.decode(codes))) if input.dtype.kind == "f" else 0
        return _bits(np.isin(codes, space.tame[column])), missing

    def _pick(self, column: int, values: int, corner: int) -> int:
        tame, missing = self._sets(column)
        if corner == 2 and values & missing and self._random.random() < 0.5:
            return missing.bit_length() - 1
        values = values & tame or values
        if corner == 2 or self._space.input_of[column].is_text:
            highest = int(self._random.random() * values.bit_length())
            values = values & ((2 << highest) - 1) or values
        elif corner == 0:
            values &= -values
        return values.bit_length() - 1

    def rows(self, found: list[Box], corner: int) -> Array:
        rows, accepted = self._space.mix(len(found)), self._space.accepted
        for row, box in zip(rows, found, strict=True):
            for column, values in box.items():
                if column >= 0:
                    row[column] = accepted[column][self._pick(column, values, corner)]
        return rows
