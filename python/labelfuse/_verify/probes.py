"""Finds the inputs that bring an inner tensor to a target, by running the model up to that tensor.

No operator is inverted, so scalers, imputers, casts, concats and whatever else all work alike:

1. A survey tries every known value of every column, and notes each watched element, or *feature*.
2. Changing half of the columns at a time shows which one column, if any, a feature follows.
3. Where a feature passes a bound between two values, bisection finds the neighbours on either side.
"""

from collections.abc import Callable, Iterator

import numpy as np

from .._arguments import Array
from .._core import Error
from .graph import Graph
from .space import NO_CODES, Ragged, Space, group_by, rank_among_equals
from .targets import Target, just_below

# In place of the column that a feature follows.
UNMOVED, SEVERAL = -1, -2
# A search across several columns needs whole rows of its own, so their number is limited.
_MOST_JOINT_SEARCHES = 2000


class Probe:
    """Reads the features that the targets name. Raises Error if that part of the model refuses."""

    def __init__(self, graph: Graph, targets: list[Target], space: Space, batch_rows: int) -> None:
        self.space = space
        self.batch_rows = batch_rows
        tensors = list(dict.fromkeys(each.tensor for each in targets))
        self._runner = graph.cut(tensors)
        self.sources = frozenset().union(*map(graph.sources, tensors))
        self._widths = {name: each.size for name, each in self._run(space.base[None]).items()}
        aims: dict[str, dict[int, list[Target]]] = {name: {} for name in tensors}
        for target in targets:
            for element, aim in _by_element(target, self._widths[target.tensor]):
                aims[target.tensor].setdefault(element, []).append(aim)
        self._elements = {name: np.array(list(each), np.int64) for name, each in aims.items()}
        places = [(name, element) for name in tensors for element in aims[name]]
        self.features = {place: at for at, place in enumerate(places)}
        self.targets = [aims[name][element] for name, element in places]

    def _run(self, rows: Array) -> dict[str, Array]:
        answers = self._runner.run(self.space.feed(rows))
        if answers is None:
            raise Error(self._runner.last_refusal)
        return answers

    def read(self, rows: Array) -> Array:
        """Each feature in each row."""
        parts = []
        for at in range(0, len(rows), self.batch_rows):
            batch = rows[at : at + self.batch_rows]
            answers = self._run(batch)
            if any(answers[name].size != len(batch) * n for name, n in self._widths.items()):
                raise Error("its size varies from row to row")
            picked = [answers[n].reshape(len(batch), -1)[:, e] for n, e in self._elements.items()]
            parts.append(np.hstack(picked, dtype=np.float64, casting="unsafe"))
        return np.concatenate(parts)

    def read_cells(self, columns: Array, codes: Array, features: Array) -> Array:
        """Each feature when its column has that code. Different columns share a row."""
        result = np.empty(len(codes))
        ranks = rank_among_equals(columns)
        for cells in group_by(ranks // self.batch_rows, np.arange(len(codes))).values():
            at = ranks[cells] % self.batch_rows
            rows = np.tile(self.space.base, (at.max() + 1, 1))
            rows[at, columns[cells]] = codes[cells]
            result[cells] = self.read(rows)[at, features[cells]]
        return result


def _by_element(target: Target, width: int) -> Iterator[tuple[int, Target]]:
    if target.element is not None:
        if 0 <= target.element < width:
            yield target.element, target
    elif target.broadcasts and len(target.bounds) + len(target.points) == width:
        for at in range(width):
            yield (
                at,
                Target(target.tensor, at, target.bounds[at : at + 1], target.points[at : at + 1]),
            )
    else:
        yield from ((at, target) for at in range(width))


def _differ(a: Array, b: Array) -> Array:
    return np.asarray((a != b) & ~(np.isnan(a) & np.isnan(b)))


class Survey:
    """How each feature answers to each column's sorted `codes`; to strings only `with_text`."""

    def __init__(self, probe: Probe, codes: list[Array], with_text: bool) -> None:
        self.probe = probe
        self._codes = list(codes)
        self.space = space = probe.space
        lists = [
            self._in_order(column)
            if input.name in probe.sources and (with_text or not input.is_text)
            else NO_CODES
            for column, input in enumerate(space.input_of)
        ]
        self._lists = Ragged(lists)
        self._base = probe.read(space.base[None])[0]
        # Only what differs from the base row is kept, which for one-hots is next to nothing.
        changes = [(NO_CODES, NO_CODES, np.zeros(0))]
        count = self._lists.lengths.max()
        for start in range(0, count, probe.batch_rows):
            seen = probe.read(self._rows(np.arange(start, min(start + probe.batch_rows, count))))
            rows, features = np.nonzero(_differ(seen, self._base))
            changes.append((rows + start, features, seen[rows, features]))
        rows, features, values = map(np.concatenate, zip(*changes, strict=True))
        self._changed_rows = group_by(features, rows)
        self._changed_values = group_by(features, values)
        self.owners = self._find_owners()

    def _in_order(self, column: int) -> Array:
        space = self.space
        tame = space.random.permutation(space.tame[column])
        codes = np.concatenate([tame, np.setdiff1d(self._codes[column], tame, True)])
        return np.asarray(codes[codes != space.base[column]])

    def _rows(self, numbers: Array) -> Array:
        """The n-th row has each column's n-th value, or its base value if it has no more."""
        lists, at = self._lists, numbers[:, None]
        codes = lists.codes[lists.starts + np.minimum(at, lists.lengths)]
        return np.where(at < lists.lengths, codes, self.space.base)

    def _find_owners(self) -> Array:
        """Each bit of a column's number splits the columns in two. One half moves its feature."""
        owners = np.full(len(self._base), UNMOVED)
        bits = np.arange(max(1, (self.space.width - 1).bit_length()))[:, None]
        halves = (np.arange(self.space.width) >> bits) & 1 == 1
        moved = np.array(list(self._changed_rows), np.int64)
        witnesses = np.array([rows[0] for rows in self._changed_rows.values()], np.int64)
        for witness, features in group_by(witnesses, moved).items():
            row = self._rows(np.array([witness]))
            seen = self.probe.read(np.where(np.vstack([halves, ~halves]), row, self.space.base))
            ones, zeros = np.split(_differ(seen[:, features], self._base[features]), 2)
            columns = (ones << bits).sum(axis=0)
            is_one = (ones != zeros).all(axis=0) & (columns < self.space.width)
            owners[features] = np.where(is_one, columns, SEVERAL)
        return owners

    def table(self, feature: int) -> Array:
        """A feature's value for each code of its column; one value if it has none."""
        column = int(self.owners[feature])
        if column < 0:
            return np.full(1, self._base[feature])
        known = self._codes[column]
        table = np.full(len(known), self._base[feature])
        rows = self._changed_rows[feature]
        are_own = rows < self._lists.lengths[column]
        codes = self._lists.codes[self._lists.starts[column] + rows[are_own]]
        table[np.searchsorted(known, codes)] = self._changed_values[feature][are_own]
        return table

    def _bounds(self, feature: int, seen: Array) -> Array:
        """A point that has not been seen yet lies between two bounds."""
        targets = self.probe.targets[feature]
        points = np.setdiff1d(np.concatenate([each.points for each in targets]), seen)
        bounds = np.concatenate([*(each.bounds for each in targets), points, just_below(points)])
        return np.unique(bounds[~np.isnan(bounds)])

    def _brackets(self, feature: int) -> tuple[Array, ...]:
        """Each bound that is passed between two values of the column, with a guess at where."""
        column, table = self.owners[feature], self.table(feature)
        input, codes = self.space.input_of[column], self._codes[column]
        bounds = self._bounds(feature, table)
        are_numbers = ~(np.isnan(table) | np.isnan(input.decode(codes)))
        codes, table = codes[are_numbers], table[are_numbers]
        passed = np.searchsorted(bounds, table)
        counts = np.abs(np.diff(passed)) * (codes[:-1] + 1 < codes[1:])
        # What goes up and down many times is a lookup, whose keys are targets of their own.
        counts[np.cumsum(counts) > 8 * len(bounds)] = 0
        at = np.repeat(np.arange(len(counts)), counts)
        bound = bounds[np.minimum(passed[at], passed[at + 1]) + rank_among_equals(at)]
        x = input.decode(codes).astype(np.float64)
        with np.errstate(all="ignore"):
            guess = x[at] + (bound - table[at]) / (table[at + 1] - table[at]) * (x[at + 1] - x[at])
            guess = input.encode(guess.astype(input.dtype))
        features = np.full(len(at), feature)
        return features, bound, table[at] <= bound, codes[at], codes[at + 1], guess

    def _around(self, columns: Array, low: Array, high: Array, margin: float) -> list[Array]:
        """The neighbours on either side of a bound, and floats at growing distances from it.

        Next to the bound a difference is put down to rounding, so a bound that moved needs those.
        """
        steps = [sign * margin * times for times in (4, 256) for sign in (1, -1) if margin]
        moved = [low.copy() for _ in steps]
        for column, at in group_by(columns, np.arange(len(columns))).items():
            input = self.space.input_of[column]
            if input.dtype.kind == "f" and steps:
                x = input.decode(low[at]).astype(np.float64)
                for codes, step in zip(moved, steps, strict=True):
                    with np.errstate(all="ignore"):
                        beside = x + step * np.maximum(np.abs(x), 1)
                        codes[at] = input.encode(beside.astype(input.dtype))
        return [low, high, *moved]

    def crossings(self, may_search: Callable[[int], bool], margin: float) -> tuple[Array, Array]:
        """Columns and their codes, on both sides of each bound of the features that follow one."""
        found = [
            self._brackets(feature)
            for feature, column in enumerate(self.owners.tolist())
            if column >= 0 and may_search(column)
        ]
        if not found:
            return NO_CODES, NO_CODES
        features, bounds, sides, low, high, guess = map(np.concatenate, zip(*found, strict=True))
        columns = self.owners[features]

        def is_low(at: Array, codes: Array) -> Array:
            seen = self.probe.read_cells(columns[at], codes, features[at])
            return np.asarray((seen <= bounds[at]) == sides[at])

        _bisect(is_low, low, high, [guess - 2, guess + 2, guess - 64, guess + 64])
        around = self._around(columns, low, high, margin)
        return np.tile(columns, len(around)), np.concatenate(around)

    def joint_crossings(self, margin: float) -> Array:
        """Whole rows, on both sides of bounds of the features that follow several columns."""
        found = []
        for feature in np.flatnonzero(self.owners == SEVERAL).tolist():
            seen, rows = self._changed_values[feature], self._changed_rows[feature]
            for bound in self._bounds(feature, seen)[:_MOST_JOINT_SEARCHES]:
                beyond = ((seen <= bound) != (self._base[feature] <= bound)) & ~np.isnan(seen)
                if beyond.any():
                    found.append((feature, bound, rows[beyond.argmax()]))
        base = self.space.base
        if not found:
            return np.zeros((0, len(base)), np.int64)
        chosen = self.space.random.permutation(len(found))[:_MOST_JOINT_SEARCHES]
        features, bounds, numbers = (np.array(each)[chosen] for each in zip(*found, strict=True))
        far, places = self._rows(numbers), np.arange(len(base))

        def is_near(at: Array, rows: Array) -> Array:
            seen = self.probe.read(rows)[np.arange(len(at)), features[at]]
            return np.asarray((seen <= bounds[at]) == (self._base[features[at]] <= bounds[at]))

        def blend(at: Array, count: Array, code: Array) -> Array:
            """The far row's first columns, then this code, then the base row's columns."""
            rows = np.where(places < count[:, None], far[at], base)
            rows[np.arange(len(at)), count] = code
            return rows

        # First the column at which the bound is passed, then the value in that column.
        every = np.arange(len(far))
        column = np.zeros(len(far), np.int64)
        _bisect(lambda at, n: is_near(at, blend(at, n, base[n])), column, column + len(base), [])
        ends = base[column], far[every, column]
        low, high, rises = np.minimum(*ends), np.maximum(*ends), ends[0] < ends[1]
        _bisect(lambda at, x: is_near(at, blend(at, column[at], x)) == rises[at], low, high, [])
        return np.vstack([blend(every, column, e) for e in self._around(column, low, high, margin)])


def _bisect(
    is_low: Callable[[Array, Array], Array], low: Array, high: Array, guesses: list[Array]
) -> None:
    """Narrows each range in place, until its ends are neighbours. Guesses are tried first."""
    while len(at := np.flatnonzero(low + 1 < high)):
        if guesses:
            middle = guesses.pop(0)
            at = np.flatnonzero((low < middle) & (middle < high))
        else:
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
        if len(at):
            are_low = is_low(at, middle[at])
            low[at[are_low]] = middle[at[are_low]]
            high[at[~are_low]] = middle[at[~are_low]]
