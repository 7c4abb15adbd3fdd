"""Writes the trees of any library in one form: `<=`, with a side for NaN.

A library that first rounds its features to float32 gets the thresholds at which that rounding
changes sides, so every double takes the library's branch.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from onnx import AttributeProto, numpy_helper

from .._arguments import Array
from .graph import DOUBLE, Tensor

LEAF = -1
Ties = Literal["left", "right"] | None
# ONNX Runtime takes minutes to load nested chains of tests for the numbers up to 64.
_CODE_SHIFT = 100


@dataclass
class Tree:
    """Arrays with an item for each node, of which the first is the root.

    A row goes `left` if its feature is at most the threshold, or is in the node's entry of `sets`.
    `values` has a column for each score from `first_score` on.
    """

    feature: Array
    threshold: Array
    left: Array
    right: Array
    nan_goes_left: Array
    values: Array
    first_score: int = 0
    sets: dict[int, list[int]] = field(default_factory=dict)


def tree_of(nodes: list[Any], values: Any) -> Tree:
    """Each node is its feature, threshold, left child, right child and side for NaN."""
    arrays: list[Any] = [np.array(each) for each in (*zip(*nodes, strict=True), values)]
    return Tree(*arrays)


def _last_double_within(thresholds: Array) -> Array:
    """The largest double whose float32 is at most each threshold."""
    with np.errstate(over="ignore", invalid="ignore"):
        below = thresholds.astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
        middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf)).astype(float)) / 2
        last = np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))
    return np.where(np.isfinite(middle), last, thresholds)


def _reached(tree: Tree) -> Array:
    """Pruning can leave nodes behind."""
    levels = [np.zeros(1, np.int64)]
    while len(splits := levels[-1][tree.left[levels[-1]] != LEAF]):
        levels.append(np.concatenate([tree.left[splits], tree.right[splits]]))
    return np.unique(np.concatenate(levels))


def _nodes_of(tree: Tree, thresholds: Array) -> dict[str, Array]:
    """A set becomes a chain of BRANCH_EQ that share their true side."""
    ids = _reached(tree)
    is_leaf = tree.left[ids] == LEAF
    nodes = {
        "nodeids": ids,
        "modes": np.where(is_leaf, b"LEAF", b"BRANCH_LEQ").astype(object),
        "featureids": np.where(is_leaf, 0, tree.feature[ids]),
        "values": np.where(is_leaf, 0.0, thresholds[ids]),
        "truenodeids": np.where(is_leaf, 0, tree.left[ids]),
        "falsenodeids": np.where(is_leaf, 0, tree.right[ids]),
        "missing_value_tracks_true": ~is_leaf & (tree.nan_goes_left[ids] != 0),
    }
    lengths = np.array(
        [max(len(tree.sets.get(at, ())), 1) for at in ids.tolist()] if tree.sets else 1
    )
    nodes = {name: np.repeat(each, lengths) for name, each in nodes.items()}
    free = len(tree.left)
    for node, members in tree.sets.items():
        if node in ids:
            start = int(lengths[: np.searchsorted(ids, node)].sum())
            stop = start + max(len(members), 1)
            nodes["modes"][start:stop] = b"BRANCH_EQ"
            # No code is 0.5, so that stands for an empty set.
            nodes["values"][start:stop] = np.add(members or 0.5, _CODE_SHIFT)
            links = np.arange(free, free := free + stop - start - 1)
            nodes["nodeids"][start + 1 : stop] = nodes["falsenodeids"][start : stop - 1] = links
            nodes["missing_value_tracks_true"][start + 1 : stop] = False
    return nodes


def _as_stump(leaf: Tree) -> Tree:
    """ONNX Runtime mishandles a tree that is one leaf."""
    nodes = [(0, 0.0, 1, 2, False), *[(0, 0.0, LEAF, LEAF, False)] * 2]
    return replace(tree_of(nodes, leaf.values[[0] * 3]), first_score=leaf.first_score)


def _weights_of(tree: Tree, nodes: dict[str, Array]) -> dict[str, Array]:
    leaves = nodes["nodeids"][nodes["modes"] == b"LEAF"]
    values = tree.values[leaves]
    is_written = values != 0
    is_written[:, 0] |= ~is_written.any(axis=1)
    rows, scores = np.nonzero(is_written)
    return {
        "nodeids": leaves[rows],
        "ids": scores + tree.first_score,
        "weights": values[is_written],
    }


def _in_two_parts(weights: dict[str, Array], bound: float, width: int) -> dict[str, Array]:
    """The node's sums are rounded to float32. That keeps a sum of multiples of `unit` exact, so
    only the sum of the small remainders is rounded, as a score of its own."""
    unit = 2.0 ** (np.ceil(np.log2(max(bound, 1e-30))) - 22)
    coarse = np.round(weights["weights"] / unit) * unit
    parts = {name: np.repeat(each, 2) for name, each in weights.items()}
    parts["weights"] = np.column_stack([weights["weights"] - coarse, coarse]).ravel()
    parts["ids"][::2] += width
    return parts


def _attribute(name: str, items: Array, dtype: np.dtype[Any]) -> AttributeProto:
    if items.dtype.kind == "f" and dtype != DOUBLE:
        return AttributeProto(name=name, type=AttributeProto.FLOATS, floats=items.tolist())
    if items.dtype.kind == "f":
        tensor = numpy_helper.from_array(items.astype(np.float64))
        return AttributeProto(name=f"{name}_as_tensor", type=AttributeProto.TENSOR, t=tensor)
    if items.dtype.kind == "O":
        return AttributeProto(name=name, type=AttributeProto.STRINGS, strings=items.tolist())
    return AttributeProto(name=name, type=AttributeProto.INTS, ints=items.astype(int).tolist())


def _thresholds_of(tree: Tree, x: Tensor, rounds_features: bool, ties: Ties) -> Array:
    thresholds = tree.threshold.astype(np.float64)
    if ties is not None:
        slack = x.slack[np.clip(tree.feature, 0, x.width - 1)] * (1 if ties == "left" else -1)
        thresholds = thresholds + slack * np.clip(np.abs(thresholds), 1, 1e300)
    return _last_double_within(thresholds) if rounds_features else thresholds


def sum_of_trees(
    x: Tensor,
    trees: list[Tree],
    *,
    rounds_features: bool = False,
    ties: Ties = None,
    keeps_digits: bool = False,
) -> Tensor:
    """The trees compare and add in the type of `x`.

    Some libraries take a value of the data for a threshold, and `ties` says which way that goes.
    Where a feature has slack, the threshold then moves by that much to keep it so.
    """
    graph, sees_doubles = x.graph, x.dtype == DOUBLE and not rounds_features
    graph.dtypes_matter |= graph.has_arithmetic or (graph.has_float32 and sees_doubles)
    width = max(tree.first_score + tree.values.shape[1] for tree in trees)
    lists: dict[str, list[dict[str, Array]]] = {"nodes": [], "target": []}
    bound, shifts = 0.0, np.zeros(x.width, x.dtype)
    for number, each in enumerate(trees):
        tree = _as_stump(each) if each.left[0] == LEAF else each
        nodes = _nodes_of(tree, _thresholds_of(tree, x, rounds_features, ties))
        weights = _weights_of(tree, nodes)
        bound += np.abs(weights["weights"]).max()
        shifts[tree.feature[list(tree.sets)]] = _CODE_SHIFT
        for kind, part in ("nodes", nodes), ("target", weights):
            lists[kind].append(part | {"treeids": np.full(len(part["nodeids"]), number)})
    joined = {
        kind: {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
        for kind, parts in lists.items()
    }
    if has_two_parts := x.dtype == DOUBLE and (keeps_digits or graph.keeps_digits):
        joined["target"] = _in_two_parts(joined["target"], bound, width)
    count = width * (1 + has_two_parts)
    features = x + shifts if shifts.any() else x
    node = features.then("TreeEnsembleRegressor", domain="ai.onnx.ml", n_targets=count)
    graph.nodes[-1].attribute.extend(
        _attribute(f"{kind}_{name}", items, x.dtype)
        for kind, arrays in joined.items()
        for name, items in arrays.items()
    )
    sums = Tensor(graph, node.name, np.float32, count, False).astype(x.dtype)
    if has_two_parts:
        total: Tensor = sums.pick(range(width)) + sums.pick(range(width, count))
        return total.but(slack=1e-12)
    return sums.but(slack=2e-7 * (x.dtype == DOUBLE))


def rank_among(x: Tensor, bounds: Array) -> Tensor:
    """For one column, how many of the sorted bounds it is not below. NaN has 0."""
    ranges, nodes = [(0, len(bounds))], []
    for low, high in ranges:
        if low == high:
            nodes.append((0, 0.0, LEAF, LEAF, True))
            continue
        middle = (low + high) // 2
        threshold = np.nextafter(float(bounds[middle]), -np.inf)
        nodes.append((0, threshold, len(ranges), len(ranges) + 1, True))
        ranges += [(low, middle), (middle + 1, high)]
    tree = tree_of(nodes, [[float(low)] for low, _ in ranges])
    return sum_of_trees(x.astype(DOUBLE), [tree], ties="right").astype(np.int64).but(slack=0.0)


def interpolated(x: Tensor, knots: Array, values: Array) -> Tensor:
    """`np.interp` of one column."""
    knots, values = knots.astype(np.float64), values.astype(np.float64)
    with np.errstate(all="ignore"):
        slopes = np.nan_to_num(np.diff(values) / np.diff(knots), posinf=0, neginf=0)
    pieces = np.column_stack(
        [np.r_[knots[0], knots], np.r_[values[0], values], np.r_[0, slopes, 0]]
    )
    piece = rank_among(x, knots).look_up(pieces)
    result: Tensor = (x - piece.pick([0])) * piece.pick([2]) + piece.pick([1])
    return result.rounded()
