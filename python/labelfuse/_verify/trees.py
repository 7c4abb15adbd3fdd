"""Reads tree ensembles of every opset into one form."""

from dataclasses import dataclass
from itertools import takewhile
from math import isnan
from typing import Any, NamedTuple

import numpy as np
import onnx

from .graph import attributes

_NUMBERED_MODES = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "EQ"]


class Split(NamedTuple):
    feature: int
    mode: str
    # One threshold, or the members of a set.
    values: tuple[float, ...]
    missing_is_true: bool
    if_true: int
    if_false: int


@dataclass
class Tree:
    """A node that is not among the splits is a leaf."""

    tensor: str
    root: int
    splits: dict[int, Split]


def _listed(found: dict[str, Any], name: str) -> list[Any]:
    return list(np.ravel(found.get(name, [])).tolist())


def read_trees(node: onnx.NodeProto) -> list[Tree]:
    if not node.op_type.startswith("TreeEnsemble"):
        return []
    found = attributes(node)
    read = _numbered_trees if node.op_type == "TreeEnsemble" else _listed_trees
    count = len(found.get("nodes_featureids", []))
    missing = found.get("nodes_missing_value_tracks_true") or [0] * count
    return read(node.input[0], found, missing)


def _listed_trees(tensor: str, found: dict[str, Any], missing: list[int]) -> list[Tree]:
    trees: dict[int, Tree] = {}
    names = "treeids", "nodeids", "featureids", "modes", "values", "truenodeids", "falsenodeids"
    for tree, node, feature, mode, value, if_true, if_false, track in zip(
        *(_listed(found, f"nodes_{name}") for name in names), missing, strict=False
    ):
        if tree not in trees:
            trees[tree] = Tree(tensor, node, {})
        if mode != b"LEAF":
            test = mode.decode().removeprefix("BRANCH_")
            trees[tree].splits[node] = Split(feature, test, (value,), track != 0, if_true, if_false)
    return list(trees.values())


def _numbered_trees(tensor: str, found: dict[str, Any], missing: list[int]) -> list[Tree]:
    members = iter(_listed(found, "membership_values"))
    names = (
        "featureids",
        "modes",
        "splits",
        "truenodeids",
        "trueleafs",
        "falsenodeids",
        "falseleafs",
    )
    splits = [
        Split(
            feature,
            _NUMBERED_MODES[mode],
            tuple(takewhile(lambda each: not isnan(each), members)) if mode == 6 else (value,),
            track != 0,
            ~if_true if true_is_leaf else if_true,
            ~if_false if false_is_leaf else if_false,
        )
        for feature, mode, value, if_true, true_is_leaf, if_false, false_is_leaf, track in zip(
            *(_listed(found, f"nodes_{name}") for name in names), missing, strict=False
        )
    ]
    trees = [Tree(tensor, root, {}) for root in found["tree_roots"]]
    for tree in trees:
        waiting = [tree.root]
        while waiting:
            if (at := waiting.pop()) >= 0 and at not in tree.splits:
                tree.splits[at] = splits[at]
                waiting += [splits[at].if_true, splits[at].if_false]
    return trees
