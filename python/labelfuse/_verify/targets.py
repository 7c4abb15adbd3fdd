"""What a model compares its tensors against. Nothing here knows how those tensors are computed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx

from .._arguments import Array
from .graph import Graph, attributes
from .trees import Tree

_COMPARISONS = {"Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal", "Clip", "Min", "Max"}
_INDEXERS = {"Gather", "GatherElements", "GatherND", "ArrayFeatureExtractor", "OneHot"}
_BOUND_ATTRIBUTES = {
    "Binarizer": ["threshold"],
    "Clip": ["min", "max"],
    "Shrink": ["lambd"],
    "ThresholdedRelu": ["alpha"],
}
_KEY_ATTRIBUTES = {
    "CategoryMapper": ["cats_int64s"],
    "Imputer": ["replaced_value_float", "replaced_value_int64"],
    "LabelEncoder": ["keys_int64s", "keys_floats", "keys_tensor"],
    "OneHotEncoder": ["cats_int64s"],
    "TfIdfVectorizer": ["pool_int64s"],
}
# The range that is assumed for an index into a tensor that is not constant.
_ASSUMED_EXTENT = 256


@dataclass
class Target:
    """An element of a row of `tensor` should fall on both sides of each bound, and on each point.

    The sides of a bound are `<=` and `>`. If `element` is None, this holds for every element.
    """

    tensor: str
    element: int | None = None
    bounds: Array = field(default_factory=lambda: np.zeros(0))
    points: Array = field(default_factory=lambda: np.zeros(0))
    # Whether the n-th number is for the n-th element, if there are as many of both.
    broadcasts: bool = False


def just_below(numbers: Any) -> Array:  # noqa: ANN401
    """`x < n` is `x <= just_below(n)`."""
    return np.asarray(np.nextafter(np.asarray(numbers, np.float64), -np.inf))


def tree_targets(trees: list[Tree]) -> list[Target]:
    found: dict[tuple[str, int], dict[str, list[float]]] = {}
    for tree in trees:
        for split in tree.splits.values():
            by_mode = found.setdefault((tree.tensor, split.feature), {})
            by_mode.setdefault(split.mode, []).extend(split.values)

    def target(tensor: str, feature: int, by_mode: dict[str, list[float]]) -> Target:
        def of(*modes: str) -> Array:
            return np.array([each for mode in modes for each in by_mode.get(mode, [])])

        bounds = np.concatenate([of("LEQ", "GT"), just_below(of("LT", "GTE"))])
        return Target(tensor, feature, bounds, of("EQ", "NEQ"))

    return [target(*place, by_mode) for place, by_mode in found.items()]


def node_targets(graph: Graph, node: onnx.NodeProto) -> Iterator[Target]:
    kind = node.op_type
    if kind in _COMPARISONS:
        constants = {name: graph.constant(name) for name in node.input if name}
        for tensor in (name for name, value in constants.items() if value is None):
            for value in constants.values():
                if value is not None and value.dtype.kind in "iuf":
                    numbers = value.ravel()
                    if kind == "Equal":
                        yield Target(tensor, points=numbers, broadcasts=True)
                    else:
                        yield Target(tensor, bounds=numbers, broadcasts=True)
                        yield Target(tensor, bounds=just_below(numbers), broadcasts=True)
    if kind in ("Abs", "Sign"):
        yield Target(node.input[0], points=np.zeros(1))
    if kind in _INDEXERS and graph.sources(index := node.input[kind != "OneHot"]):
        extent = _extent(graph, node)
        yield Target(index, points=np.arange(-extent - 1, extent + 1))
    if kind in _BOUND_ATTRIBUTES or kind in _KEY_ATTRIBUTES:
        found = attributes(node)
        for name in _BOUND_ATTRIBUTES.get(kind, []):
            if name in found:
                yield Target(node.input[0], bounds=np.append(just_below(found[name]), found[name]))
        for name in _KEY_ATTRIBUTES.get(kind, []):
            if name in found and (keys := np.ravel(found[name])).dtype.kind in "iuf":
                yield Target(node.input[0], points=keys)


def _extent(graph: Graph, node: onnx.NodeProto) -> int:
    data = graph.constant(node.input[node.op_type == "OneHot"])
    if data is None:
        return _ASSUMED_EXTENT
    if node.op_type == "OneHot":
        return int(data.item())
    if node.op_type == "GatherND":
        return int(max(data.shape))
    axis = -1 if node.op_type == "ArrayFeatureExtractor" else attributes(node).get("axis", 0)
    return int(data.shape[axis])


def phrases(graph: Graph, node: onnx.NodeProto) -> Iterator[tuple[str, list[tuple[Any, ...]]]]:
    """Tensors, each with the runs of words that this node looks for in it."""
    if node.op_type == "Equal":
        for name, other in node.input, node.input[::-1]:
            if (value := graph.constant(name)) is not None and value.dtype.kind == "O":
                yield other, [(word,) for word in value.flat]
    elif node.op_type == "StringNormalizer":
        yield node.input[0], [(word,) for word in _texts(attributes(node).get("stopwords", []))]
    elif node.op_type == "RegexFullMatch":
        [pattern] = _texts([attributes(node).get("pattern", b"")])
        yield node.input[0], [(word,) for word in re.findall(r"\w+", pattern)]
    elif node.op_type == "TfIdfVectorizer":
        found = attributes(node)
        pool = _texts(found.get("pool_strings", [])) or _words_of(graph, node, found["pool_int64s"])
        starts = found["ngram_counts"]
        ranges = enumerate(zip(starts, [*starts[1:], len(pool)], strict=True), start=1)
        runs = [
            tuple(pool[at : at + n]) for n, (start, end) in ranges for at in range(start, end, n)
        ]
        yield node.input[0], runs


def _texts(items: list[bytes]) -> list[Any]:
    return [each.decode(errors="surrogateescape") for each in items]


def _words_of(graph: Graph, node: onnx.NodeProto, ids: list[int]) -> list[Any]:
    """ML.NET numbers its words in a table, and counts runs of those numbers."""
    words: dict[int, str] = {}
    for each in graph.upstream(node.input):
        if each.op_type == "LabelEncoder":
            found = attributes(each)
            keys = _texts(found.get("keys_strings", []))
            words.update(zip(found.get("values_int64s", []), keys, strict=False))
    return [words.get(id, id) for id in ids]
