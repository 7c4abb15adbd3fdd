"""Tells a difference from two roundings of a score that lies on a boundary.

The search bisects until a score is next to a threshold, and there the last bit of a sum of products
picks the label. So a row is excused if a itself gives b's answer once one number moves by the
tolerance. A move does not count if it changes a comparison of exact values, as in a tree on raw
inputs: a model that has `<` there in place of `<=` is another model.
"""

from functools import cached_property
from typing import Any

import numpy as np
import onnx

from .._arguments import Array
from .._core import Error
from .answers import Runner, distance, float_gaps, is_tie, tensor_of
from .graph import Graph
from .probes import Probe
from .space import Space
from .targets import node_targets, tree_targets
from .trees import read_trees

_ROUNDING = {"LinearClassifier", "LinearRegressor", "SVMClassifier", "SVMRegressor", "Gemm"}
_ROUNDING |= {"MatMul", "Einsum", "Normalizer", "LpNormalization", "BatchNormalization", "Pow"}
_ROUNDING |= {"Exp", "Log", "Sigmoid", "Tanh", "Softmax", "LogSoftmax", "ReduceLogSumExp"}
_ROUNDING |= {"ReduceSum", "ReduceMean", "ReduceSumSquare", "ReduceL1", "ReduceL2", "ReduceProd"}


def _rounds(node: onnx.NodeProto) -> bool:
    """Whether two right implementations of a node may differ in their last bits."""
    if node.op_type.startswith("TreeEnsemble"):
        links = (each for each in node.attribute if each.name == "post_transform")
        return any(each.s not in (b"", b"NONE") or each.i for each in links)
    return node.op_type in _ROUNDING


def _sums_only_one_hots(graph: Graph, node: onnx.NodeProto) -> bool:
    made = graph.upstream(node.input[:1])[-1:]
    return node.op_type == "ReduceSum" and any(each.op_type == "OneHotEncoder" for each in made)


def is_rounded(graph: Graph, tensor: str) -> bool:
    nodes = graph.upstream([tensor])
    return any(_rounds(node) and not _sums_only_one_hots(graph, node) for node in nodes)


class Boundaries:
    def __init__(self, graphs: list[Graph], a: Runner, space: Space, tolerance: float) -> None:
        self._graphs = graphs
        self._a = a
        self._space = space
        self._tolerance = tolerance

    def excuses(self, row: Array, a: dict[str, Any], b: dict[str, Any]) -> bool:
        """`a` and `b` are the answers for this one row."""
        differing = [name for name in a if not distance(a[name], b[name], self._tolerance)[0]]
        if not all(any(is_rounded(each, name) for each in self._graphs) for name in differing):
            return False
        if not all(_are_alike(a[name], b[name]) for name in differing):
            return False
        if self._overflows(row, [*a.values(), *b.values()]):
            return True
        if all(b[name].dtype.kind != "f" for name in differing) and self._is_rounded_tie(a, b):
            return True
        try:
            nearby = [self._a.run(self._space.feed(each[None])) for each in self._moves(row)]
        except Error:
            return False
        return all(
            self._is_among(b[name], [a[name], *(tensor_of(e[name]) for e in nearby if e)])
            for name in differing
        )

    def _overflows(self, row: Array, answers: list[Any]) -> bool:
        """Whether a sum with an infinite term is infinite or NaN depends on its order."""
        floats = [x for x in self._space.describe(row).values() if isinstance(x, float)]
        scores = [e for e in answers if isinstance(e, np.ndarray) and e.dtype.kind == "f"]
        return any(abs(x) > 1e38 for x in floats) and not all(np.isfinite(e).all() for e in scores)

    def _is_rounded_tie(self, a: dict[str, Any], b: dict[str, Any]) -> bool:
        """Equal scores with unequal labels would be two ways to break a tie, and no rounding."""
        return any(
            is_tie(a[name], self._tolerance) and not distance(a[name], b[name], 0)[0] for name in a
        )

    def _is_among(self, answer: Array, others: list[Array]) -> bool:
        known = np.stack([each.ravel() for each in others if each.size == answer.size])
        if answer.dtype.kind != "f":
            return bool((known == answer.ravel()).any(axis=0).all())
        nearest = np.clip(answer.ravel(), np.fmin.reduce(known), np.fmax.reduce(known))
        are_numbers = np.isnan(answer.ravel()) == np.isnan(known[0])
        return bool((are_numbers & (float_gaps(nearest, answer.ravel()) <= self._tolerance)).all())

    def _moves(self, row: Array) -> Array:
        """The row with one float moved at a time, where that changes no exact comparison."""
        space = self._space
        moved = [row]
        for column, input in enumerate(space.input_of):
            if input.dtype.kind == "f" and input.map_keys is None:
                [value] = input.decode(row[column : column + 1]).tolist()
                for sign in 1, -1:
                    step = sign * self._tolerance * max(abs(value), 1)
                    moved.append(row.copy())
                    [moved[-1][column]] = input.codes_for([value + step])
        rows = np.stack(moved)
        for probe in self._exact_probes:
            for values, targets in zip(probe.read(rows).T, probe.targets, strict=True):
                bounds = np.sort(np.concatenate([each.bounds for each in targets]))
                points = np.concatenate([each.points for each in targets])
                sides = np.where(np.isin(values, points), -1, np.searchsorted(bounds, values))
                moved = [
                    e if side == sides[0] else row for e, side in zip(moved, sides, strict=True)
                ]
        return np.unique(np.stack(moved), axis=0)

    @cached_property
    def _exact_probes(self) -> list[Probe]:
        probes = []
        for graph in self._graphs:
            targets = tree_targets([tree for node in graph.nodes for tree in read_trees(node)])
            targets += [each for node in graph.nodes for each in node_targets(graph, node)]
            tensors = {each.tensor for each in targets}
            if tensors & graph.inner:
                raise Error("a comparison inside a subgraph cannot be watched")
            numeric = {each.name for each in self._space.inputs if not each.is_text}
            exact = {t for t in tensors if graph.sources(t) & numeric and not is_rounded(graph, t)}
            if chosen := [each for each in targets if each.tensor in exact]:
                batch_rows = 64 if all(each.is_batched for each in self._space.inputs) else 1
                probes.append(Probe(graph, chosen, self._space, batch_rows))
        return probes


def _are_alike(a: object, b: object) -> bool:
    are_arrays = isinstance(a, np.ndarray) and isinstance(b, np.ndarray)
    return are_arrays and (a.shape, a.dtype) == (b.shape, b.dtype)  # type: ignore[attr-defined]
