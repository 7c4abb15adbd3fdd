"""Chooses the rows on which two models are compared."""

from collections.abc import Callable, Iterable
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from .._arguments import Array
from .._core import Error
from . import seeds
from .boundaries import is_rounded
from .comparison import Comparison
from .graph import Graph
from .leaves import Conditions, Corners, Walk, boxes
from .probes import Probe, Survey
from .space import NO_CODES, Input, Ragged, group_by, rank_among_equals, union, without
from .targets import Target, node_targets, tree_targets
from .trees import Tree, read_trees

MOST_SPLITS = 100_000
_NO_TREE = Tree("", 0, {})


class Search:
    def __init__(self, run: Comparison, graphs: list[Graph]) -> None:
        self.run = run
        self.space = run.space
        self.graphs = graphs
        self.untried: list[str] = []
        self.phrases = seeds.find_phrases(graphs)
        self.keys = seeds.find_keys(self.space, graphs, self.phrases)

    def find_first_row(self) -> Array | None:
        """Keys are likeliest to be accepted, so the first tries hold only those."""
        plain = self._for_each_column(seeds.plain_values)
        keyed = [keys if len(keys) else rest for keys, rest in zip(self.keys, plain, strict=True)]
        everything = [union(*pair) for pair in zip(self.keys, plain, strict=True)]
        for lists in Ragged(keyed), Ragged(everything):
            # Random rows, then each column's n-th value, since all may need the same one.
            picks = [self.space.random.integers(lists.lengths) for _ in range(200)]
            for pick in picks + [n % lists.lengths for n in range(20)]:
                row: Array = lists.codes[lists.starts + pick]
                if self.run.try_rows(row[None])[0]:
                    return row
        return None

    def explore(self) -> None:
        """Raises DifferenceFound."""
        self._try_seeds()
        pairs = self._pair_trees()
        forests = [[pair[side] for pair in pairs] for side in range(len(self.graphs))]
        for graph, trees in zip(self.graphs, forests, strict=True):
            self._cross_targets(graph, trees)
        if pairs:
            self._reach_leaves(pairs, forests)
        self._try_mixtures()

    def _for_each_column(self, values: Callable[[Input], Iterable[Any]]) -> list[Array]:
        codes = {each.name: each.codes_for(values(each)) for each in self.space.inputs}
        return [codes[each.name] for each in self.space.input_of]

    def _try_seeds(self) -> None:
        space, keys = self.space, self.keys
        self._try_values(keys)
        self._try_values(self._for_each_column(seeds.plain_values))
        self._try_values(self._for_each_column(seeds.larger_values))
        self._try_values(self._for_each_column(seeds.odd_values), are_tame=False)
        if any(n.op_type == "StringNormalizer" for graph in self.graphs for n in graph.nodes):
            pairs = zip(space.input_of, keys, strict=True)
            self._try_values([seeds.other_cases(*pair) for pair in pairs], are_tame=False)
        texts = [NO_CODES] * space.width
        for input in space.inputs:
            if runs := self.phrases.get(input.name):
                if input.is_text:
                    codes = seeds.sentences(space, input, runs)
                    texts[input.start : input.columns.stop] = [codes] * input.width
                self._try_across_columns(input, [run for run in runs if len(run) > 1])
        self._try_values(texts, are_tame=False)

    def _try_across_columns(self, input: Input, runs: list[tuple[Any, ...]]) -> None:
        """Where each column holds one word, a run of words takes several columns."""
        runs = [run for run in runs if len(run) <= input.width]
        for start in range(0, len(runs), self.run.batch_rows):
            batch = runs[start : start + self.run.batch_rows]
            rows = self.space.mix(len(batch))
            for row, run in zip(rows, batch, strict=True):
                codes = np.concatenate([input.codes_for([word]) for word in run])
                row[input.start : input.start + len(codes)] = codes
            self.run.try_rows(rows)

    def _try_values(self, lists: list[Array], are_tame: bool = True) -> None:
        """Tries the values that are new. Tame ones share rows, so wide inputs need no more rows."""
        new = Ragged([without(*pair) for pair in zip(lists, self.space.tried, strict=True)])
        order = self.space.random.permutation(len(new.codes) - 1)
        columns, codes = new.columns()[order], new.codes[order]
        answered = self._try_cells(columns, codes, lanes=1 if are_tame else 64, alone=False)
        self.space.record(columns, codes, answered, are_tame)

    def _try_cells(self, columns: Array, codes: Array, lanes: int, alone: bool) -> Array:
        """Which cells are answered. Columns share a row only with every `lanes`-th other one."""
        lane = np.unique(columns, return_inverse=True)[1] % lanes
        slots = rank_among_equals(columns) * lanes + lane
        _, row_of, sharers = np.unique(slots, return_inverse=True, return_counts=True)
        answered, size = np.zeros(len(codes), bool), self.run.rows_at_once
        # A column that has refused one value is likely to refuse more, which would spoil a batch.
        is_strict = np.array([self._is_strict(column) for column in range(self.space.width)])
        for cells in group_by(row_of // size, np.arange(len(codes))).values():
            at = row_of[cells] % size
            rows = self.space.mix(int(at.max()) + 1)
            rows[at, columns[cells]] = codes[cells]
            singly = alone or bool(lanes > 1 and is_strict[columns[cells]].mean() > 0.5)
            answered[cells] = self.run.try_rows(rows, singly)[at]
        # One column's refusal must not hide the values that shared its row.
        again = ~answered & (sharers[row_of] > 1)
        if again.any():
            answered[again] = self._try_cells(columns[again], codes[again], lanes * 8, alone=True)
        return answered

    def _is_strict(self, column: int) -> bool:
        return len(self.space.accepted[column]) < len(self.space.tried[column])

    def _pair_trees(self) -> list[tuple[Tree, ...]]:
        """The n-th trees of the models. If there are too many, those that differ come first."""
        forests = [[t for node in graph.nodes for t in read_trees(node)] for graph in self.graphs]
        pairs = list(zip_longest(*forests, fillvalue=_NO_TREE))
        pairs.sort(key=lambda pair: pair[0].splits == pair[-1].splits)
        sizes = [max(len(tree.splits) for tree in pair) for pair in pairs]
        kept = max(1, int(np.searchsorted(np.cumsum(sizes), MOST_SPLITS, "right")))
        if kept < len(pairs):
            self.untried.append(
                f"the splits of {len(pairs) - kept} of {len(pairs)} trees, except by chance: "
                f"the limit is {MOST_SPLITS} splits"
            )
        return pairs[:kept]

    def _cross_targets(self, graph: Graph, trees: list[Tree]) -> None:
        """Works from the inputs inwards, since the values found for one step open up the next."""
        numeric = {each.name for each in self.space.inputs if not each.is_text}
        targets = tree_targets(trees)
        targets += [each for node in graph.nodes for each in node_targets(graph, node)]
        targets = [each for each in targets if graph.sources(each.tensor) & numeric]
        hidden = [each for each in targets if each.tensor in graph.inner]
        if hidden:
            self.untried.append("what If, Loop and Scan compare against, except as raw inputs")
        # Features are read as doubles, which cannot tell the largest integers apart.
        huge = [each for each in targets if (np.abs(each.points.astype(float)) >= 2**53).any()]
        self._try_unchanged(graph, hidden + huge)
        watched = {each.tensor for each in targets} - graph.inner
        depths = {
            tensor: len(
                {name for node in graph.upstream([tensor]) for name in node.input} & watched
            )
            for tensor in watched
        }
        for depth in sorted(set(depths.values())):
            chosen = [each for each in targets if depths.get(each.tensor) == depth]
            rounds = any(is_rounded(graph, name) for name in {each.tensor for each in chosen})
            try:
                probe = Probe(graph, chosen, self.space, self.run.batch_rows)
                self._cross(probe, margin=self.run.tolerance * rounds)
            except Error as problem:
                self.untried.append(
                    f"what {chosen[0].tensor!r} is compared against, except as raw inputs, "
                    f"because it cannot be watched: {str(problem)!r}"
                )
                self._try_unchanged(graph, chosen)

    def _cross(self, probe: Probe, margin: float) -> None:
        try:
            # The ends of an index's range lie between values that are accepted and refused.
            survey = Survey(probe, self.space.tried, with_text=False)
            columns, codes = survey.crossings(lambda column: True, margin)
        except Error:
            # A column of categories refuses the numbers between them.
            survey = Survey(probe, self.space.accepted, with_text=False)
            columns, codes = survey.crossings(lambda column: not self._is_strict(column), margin)
        found = group_by(columns, codes)
        lists = [found.get(column, NO_CODES) for column in range(self.space.width)]
        pairs = zip(self.space.input_of, lists, strict=True)
        self._try_values(
            [c[np.abs(i.decode(c).astype(float)) < 1e15] if len(c) else c for i, c in pairs]
        )
        self._try_values(lists, are_tame=False)
        try:
            self.run.try_rows(survey.joint_crossings(margin))
        except Error:
            self.untried.append("thresholds on what several columns decide, except by chance")

    def _try_unchanged(self, graph: Graph, targets: list[Target]) -> None:
        """Gives the inputs the targets' own numbers, in the hope that they arrive as they are."""
        numbers: dict[str, list[Any]] = {}
        for target in targets:
            for name in graph.sources(target.tensor):
                numbers.setdefault(name, []).extend(target.bounds.tolist() + target.points.tolist())

        def with_neighbours(input: Input) -> Array:
            codes = input.codes_for([] if input.is_text else numbers.get(input.name, []))
            return input.decode(np.concatenate([codes - 1, codes, codes + 1]))

        if numbers:
            self._try_values(self._for_each_column(with_neighbours), are_tame=False)

    def _survey_trees(self, graph: Graph, trees: list[Tree]) -> Survey | None:
        targets = [each for each in tree_targets(trees) if each.tensor not in graph.inner]
        try:
            probe = Probe(graph, targets, self.space, self.run.batch_rows) if targets else None
            return Survey(probe, self.space.accepted, with_text=True) if probe else None
        except Error:
            return None

    def _reach_leaves(self, pairs: list[tuple[Tree, ...]], forests: list[list[Tree]]) -> None:
        surveys = [self._survey_trees(*each) for each in zip(self.graphs, forests, strict=True)]
        conditions = [Conditions(survey) if survey else None for survey in surveys]
        corners, size = Corners(self.space), self.run.rows_at_once
        undecided = unreached = cut_short = 0
        for pair in pairs:
            walks = [Walk(*each) for each in zip(pair, conditions, strict=True)]
            a, b = [*walks, Walk(_NO_TREE, None)][:2]
            found = boxes(a, b)
            allowed = islice(found, 16 * (len(a.splits) + len(b.splits) + 1))
            while batch := list(islice(allowed, size)):
                # Two trees are told apart by any row of a box. Against one that cannot be read,
                # the edges of each box must be tried.
                chosen = [int(self.space.random.integers(3))] if a.splits and b.splits else range(3)
                for corner in chosen:
                    self.run.try_rows(corners.rows(batch, corner))
            cut_short += next(found, None) is not None
            undecided += sum(len(each.splits) - len(each.conditions) for each in walks)
            unreached += sum(max(0, len(each.splits) + 1 - len(each.reached)) for each in walks)
        for count, what in (
            (undecided, "splits that no one column decides, in combination with the others"),
            (unreached, "leaves that no combination of the values reaches"),
            (cut_short, "pairs of trees too unlike to try each leaf of one with each of the other"),
        ):
            if count:
                self.untried.append(f"{count} {what}")

    def _try_mixtures(self) -> None:
        space, run = self.space, self.run
        for _ in range(20 if run.batch_rows > 1 else 2):
            # From rows that are nearly the base row to those that share nothing with it.
            keeps = space.random.random((100, space.width)) < space.random.random((100, 1)) ** 2
            run.try_rows(np.where(keeps, space.base, space.mix(100)))
        run.try_rows(space.mix(30), alone=True)
