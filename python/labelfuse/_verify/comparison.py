"""Gives rows to two models, and stops at the first that they answer differently."""

import statistics
from collections.abc import Callable
from typing import Any

import numpy as np

from .._arguments import Array
from .._reports import Difference
from .answers import Answers, Runner, Zipped, distance, show, tensor_of
from .space import Space

Pair = tuple[Runner, Runner]


class DifferenceFound(Exception):
    def __init__(self, difference: Difference) -> None:
        self.difference = difference


def _differ_in_labels(a: object, b: object) -> bool:
    return isinstance(a, Zipped) and isinstance(b, Zipped) and a.labels != b.labels


def _by_row(answers: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """Each row's own answers, or nothing if an output does not have a part for each row."""
    tensors = {name: tensor_of(each) for name, each in answers.items()}
    if count == 1:
        return [tensors]
    if any(getattr(each, "shape", ())[:1] != (count,) for each in tensors.values()):
        return []
    return [{name: each[at : at + 1] for name, each in tensors.items()} for at in range(count)]


class Comparison:
    """`plain` and `tuned` are the models with the runtime's optimiser off and on."""

    def __init__(
        self, plain: Pair, tuned: Pair, space: Space, outputs: list[str], tolerance: float
    ) -> None:
        self.plain = plain
        self.tuned = tuned
        self.space = space
        self.outputs = outputs
        self.tolerance = tolerance
        self.batch_rows = 1
        self.compared = 0
        self.refused = 0
        self.largest = 0.0
        # Says of a row and its two answers whether rounding alone sets them apart.
        self.excuses: Callable[[Array, dict[str, Any], dict[str, Any]], bool] | None = None
        self.excused = 0

    @property
    def rows_at_once(self) -> int:
        """Enough rows to be worth making together, in whole batches."""
        return self.batch_rows * -(-64 // self.batch_rows)

    def _mismatch(self, a: Answers, b: Answers) -> tuple[str | None, float]:
        """The first output that differs, or "" if only one model refuses."""
        if a is None or b is None:
            return (None if a is b else ""), 0.0
        if not self.outputs and len(a) != len(b):
            return next(iter(a.keys() ^ b.keys())), np.inf
        results = {name: distance(a[name], b[name], self.tolerance) for name in self.outputs or a}
        first = next((name for name, (same, _) in results.items() if not same), None)
        return first, max(gap for _, gap in results.values())

    def _unexcused(self, rows: Array, a: Answers, b: Answers) -> tuple[str | None, float]:
        """As `_mismatch`, without the rows that are excused."""
        output, gap = self._mismatch(a, b)
        if not output or self.excuses is None or not a or not b or a.keys() != b.keys():
            return output, gap
        names = self.outputs or list(a)
        split = [_by_row({name: each[name] for name in names}, len(rows)) for each in (a, b)]
        if not all(split) or any(_differ_in_labels(a[name], b[name]) for name in names):
            return output, gap
        largest, excused = 0.0, 0
        for row, x, y in zip(rows, *split, strict=True):
            differing, own_gap = self._mismatch(x, y)
            if differing is None:
                largest = max(largest, own_gap)
            elif self.excuses(row, x, y):
                excused += 1
            else:
                return output, gap
        self.excused += excused
        return None, largest

    def _run(self, rows: Array) -> tuple[bool, Difference | None]:
        """Whether both models answer alike, and how they differ."""
        feed = self.space.feed(rows)
        runners = self.plain
        a, b = plain = [each.run(feed) for each in runners]
        output, gap = self._unexcused(rows, a, b)
        if output is None and a is not None and self.tuned != self.plain:
            runners = self.tuned
            b = b if runners[1] is self.plain[1] else runners[1].run(feed)
            # The runtime's optimiser can change a's answers itself. b may follow either.
            if self._mismatch(plain[0], b)[0] is not None:
                a = runners[0].run(feed)
                output, tuned_gap = self._unexcused(rows, a, b)
                gap = max(gap, tuned_gap)
        self.largest = max(self.largest, gap)
        if output is None:
            return plain[0] is not None, None
        at = 0
        if a and b and output in a and output in b:
            at, a, b = self._narrowed(a[output], b[output], output, len(rows))
        shown = [
            f"refused: {runner.last_refusal}"
            if answers is None
            else show(answers.get(output, "accepted"))
            for answers, runner in zip((a, b), runners, strict=True)
        ]
        row = self.space.describe(rows[at])
        return False, Difference(row, output, shown[0], shown[1], runners is not self.plain)

    def _narrowed(self, a: object, b: object, name: str, rows: int) -> tuple[int, Answers, Answers]:
        """The first row of a batch whose answers differ, with those answers."""
        x, y = tensor_of(a), tensor_of(b)
        if rows > 1 and all(getattr(each, "shape", ())[:1] == (rows,) for each in (x, y)):
            for at in range(rows):
                if not distance(x[at : at + 1], y[at : at + 1], self.tolerance)[0]:
                    return at, {name: x[at : at + 1]}, {name: y[at : at + 1]}
        return 0, {name: a}, {name: b}

    def try_rows(self, rows: Array, alone: bool = False) -> Array:
        """Which of these rows both models answer. Raises DifferenceFound."""
        size = 1 if alone else self.batch_rows
        parts = [self._try_batch(rows[at : at + size]) for at in range(0, len(rows), size)]
        return np.concatenate([np.zeros(0, bool), *parts])

    def _try_batch(self, rows: Array) -> Array:
        answered, found = self._run(rows)
        result = np.full(len(rows), answered)
        if answered:
            self.compared += len(rows)
        elif len(rows) > 1:
            parts = np.array_split(rows, min(len(rows), 8))
            result = np.concatenate([self._try_batch(part) for part in parts])
        elif found is None:
            self.refused += 1
        # Some differences show only in a batch.
        if found is not None:
            raise DifferenceFound(found)
        return result

    def speedup(self, rows: Array) -> float | None:
        feed = self.space.feed(rows)
        if any(each.run(feed) is None for each in self.tuned):
            return None
        a, b = self.tuned
        return statistics.median(a.seconds(feed) / b.seconds(feed) for _ in range(5))
