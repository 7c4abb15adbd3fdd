"""LightGBM and XGBoost, from their own model files.

onnxmltools writes their thresholds as float32, and loses the forest mode, the vocabulary of a
categorical column, and that a zero is missing in a sparse matrix.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from .._arguments import Array
from .categories import (
    categorical_places,
    misrouted_column,
    refuse_codes,
    stored_by_xgboost,
    xgboost_parts,
)
from .columns import NULL, Column, Computed, Raw, Table, matrix_of
from .encoders import as_keys, codes_of
from .graph import Tensor, Unsupported, concat, where
from .steps import Answers, by_probabilities, model, with_complement
from .trees import LEAF, Tree, sum_of_trees, tree_of


def _with_codes(table: Table, categories: dict[int, Any], trees: list[Tree]) -> list[Column]:
    """A categorical column goes by its codes. Any other that is tested for sets is truncated."""
    columns = list(table.columns)
    for at, known in categories.items():
        columns[at] = Computed(codes_of(columns[at], as_keys(list(known), columns[at]), NULL))
    tested = {int(tree.feature[node]) for tree in trees for node in tree.sets}
    for at in sorted(tested - categories.keys()):
        x: Any = table.pick([at]).matrix()
        columns[at] = Computed(where(x < 0, np.ceil(x), np.floor(x)))
    return columns


def _as_answers(step: Any, scores: Tensor, linked: Tensor) -> Answers:
    if not hasattr(step, "predict_proba"):
        return Answers(linked)
    return by_probabilities(with_complement(linked) if linked.width == 1 else linked, scores)


def _fields(block: str) -> dict[str, str]:
    return {name: value for name, _, value in (e.partition("=") for e in block.split("\n"))}


def _lightgbm_tree(block: str, score: int, zero_is_missing: set[int]) -> Tree:
    fields = _fields(block)

    def listed(name: str, dtype: type = int) -> Array:
        return np.array(fields.get(name, "").split(), dtype)

    features, thresholds, kinds = (
        listed("split_feature"),
        listed("threshold", float),
        listed("decision_type"),
    )
    leaves = listed("leaf_value", float)
    # A kind's bits say: a set; the default is left; and, in two bits, 0, 1 or 2 for whether
    # nothing, zero or NaN is missing. If nothing is, NaN counts as zero.
    is_set, missing = kinds & 1 == 1, kinds >> 2 & 3
    nan_goes_left = ~is_set & np.where(missing == 0, thresholds >= 0, kinds & 2 == 2)
    zero_is_missing.update(features[~is_set & (missing == 1)].tolist())
    words, starts = listed("cat_threshold").astype("<u4"), listed("cat_boundaries")
    sets = {}
    for at in np.flatnonzero(is_set).tolist():
        start, stop = starts[int(thresholds[at]) :][:2]
        bits = np.unpackbits(words[start:stop].view("u1"), bitorder="little")
        sets[at] = np.flatnonzero(bits).tolist()
    # The leaves are numbered apart, as ~0, ~1 and so on.
    sides = listed("left_child"), listed("right_child")
    children = [np.where(each < 0, len(features) + ~each, each) for each in sides]
    nodes = [
        np.r_[e, [LEAF] * len(leaves)] for e in (features, thresholds, *children, nan_goes_left)
    ]
    nodes.append(np.r_[np.zeros(len(features)), leaves][:, None])
    tree = replace(Tree(*nodes), first_score=score, sets=sets)
    return _with_linear_leaves(tree, fields) if fields.get("is_linear") == "1" else tree


def _with_linear_leaves(tree: Tree, fields: dict[str, str]) -> Tree:
    """A leaf's values become a constant and then a weight for each feature.

    LightGBM gives the plain leaf if one of those features is NaN, so each is tested on the way.
    """
    features = iter(map(int, fields["leaf_features"].split()))
    weights = iter(map(float, fields["leaf_coeff"].split()))
    width = 2 + max(map(int, fields["leaf_features"].split()), default=0)
    arrays = tree.feature, tree.threshold, tree.left, tree.right, tree.nan_goes_left
    nodes = [list(each) for each in zip(*arrays, strict=True)]
    values = list(np.pad(tree.values, ((0, 0), (0, width - 1))))
    leaves = np.flatnonzero(tree.left == LEAF).tolist()
    pairs = zip(fields["leaf_const"].split(), fields["num_features"].split(), strict=True)
    for at, (constant, count) in zip(leaves, pairs, strict=True):
        plain, linear = values[at], np.r_[float(constant), np.zeros(width - 1)]
        for _ in range(int(count)):
            feature = next(features)
            linear[1 + feature] += next(weights)
            nodes[at] = [feature, np.inf, len(nodes), len(nodes) + 1, False]
            at = len(nodes)
            nodes += [[0, 0.0, LEAF, LEAF, False]] * 2
            values += [plain, plain]
        values[at] = linear
    return replace(tree_of(nodes, values), sets=tree.sets)


def _sum_of_linear_trees(x: Tensor, features: Tensor, trees: list[Tree]) -> Tensor:
    sums = sum_of_trees(features, trees, keeps_digits=True)
    numbers = x.pick(range(sums.width - 1))
    terms = sums.pick(range(1, sums.width)) * where(numbers.matches(NULL), 0, numbers)
    result: Tensor = sums.pick([0]) + terms.row_sum()
    return result.but(nan=False)


def _lightgbm_link(objective: str, scores: Any) -> Any:
    name, *options = objective.split()
    if name in ("binary", "multiclassova"):
        return (scores * float(options[-1].removeprefix("sigmoid:"))).sigmoid()
    links: dict[str, Any] = {
        "multiclass": Tensor.softmax,
        "cross_entropy": Tensor.sigmoid,
        "cross_entropy_lambda": lambda x: np.log1p(np.exp(x)),
        **dict.fromkeys(["poisson", "gamma", "tweedie"], np.exp),
    }
    if name in links:
        return links[name](scores)
    return scores * abs(scores) if "sqrt" in options else scores


@model("LGBMRegressor LGBMClassifier LGBMRanker LGBMModel lightgbm.Booster")
def _lightgbm(step: Any, table: Table) -> Answers:
    if hasattr(step, "predict_proba") and callable(step.objective):
        raise Unsupported("with an objective of its own it gives no labels; convert its booster_")
    booster = getattr(step, "booster_", step)
    head, *blocks = booster.model_to_string().partition("\nend of trees")[0].split("\nTree=")
    fields, zero_is_missing = _fields(head), set[int]()
    count = int(fields["num_tree_per_iteration"])
    trees = [_lightgbm_tree(each, at % count, zero_is_missing) for at, each in enumerate(blocks)]
    places = categorical_places(table.data)
    categories = dict(zip(places, booster.pandas_categorical if places else [], strict=True))
    columns = _with_codes(table, categories, trees)
    x = matrix_of(columns)
    for at in zero_is_missing:
        columns[at] = Computed(where(abs(x.pick([at])) <= 1e-35, NULL, x.pick([at])))
    features = matrix_of(columns) if zero_is_missing else x
    if "is_linear=1" in blocks[-1]:
        scores = concat([_sum_of_linear_trees(x, features, trees[n::count]) for n in range(count)])
    else:
        is_rounded = isinstance(table.data, np.ndarray) and table.data.dtype.kind in "iu"
        scores = sum_of_trees(features, trees, rounds_features=is_rounded)
    mean = scores / (len(trees) // count) if "average_output" in fields else scores
    return _as_answers(step, scores, _lightgbm_link(fields.get("objective", "none"), mean))


def _xgboost_tree(found: dict[str, Any], score: int, weight: float) -> Tree:
    left, right = np.array(found["left_children"]), np.array(found["right_children"])
    conditions = np.array(found["split_conditions"], np.float32)
    is_vector = int(found["tree_param"].get("size_leaf_vector", 0)) > 1
    values = np.array(found["base_weights"], np.float32) if is_vector else conditions
    ranges = zip(found["categories_segments"], found["categories_sizes"], strict=True)
    members = [found["categories"][start : start + size] for start, size in ranges]
    sets = dict(zip(found["categories_nodes"], members, strict=True))
    # Its test is `<`, and the members of a set go right.
    is_set = np.isin(np.arange(len(left)), list(sets)) & (left != LEAF)
    return Tree(
        np.array(found["split_indices"]),
        np.nextafter(conditions, np.float32(-np.inf)),
        np.where(is_set, right, left),
        np.where(is_set, left, right),
        np.array(found["default_left"], bool) ^ is_set,
        values.astype(float).reshape(len(left), -1) * weight,
        score,
        {node: each for node, each in sets.items() if is_set[node]},
    )


def _categories_of_rows(table: Table, trees: list[Tree], coded: list[int]) -> dict[int, Any]:
    """Before 3.1 XGBoost keeps only codes, so the rows must have the training frame's dtypes."""
    if not hasattr(table.data, "iloc"):
        return {}
    categories = {
        at: table.data.dtypes.iloc[at].categories for at in categorical_places(table.data)
    }
    largest = dict.fromkeys([*categories, *coded], 0)
    for tree in trees:
        for node, members in tree.sets.items():
            if (at := int(tree.feature[node])) in largest:
                largest[at] = max([largest[at], *members])
    for at, code in largest.items():
        column = table.columns[at]
        has_order = not isinstance(column, Raw) or column.source.has_own_order
        if code >= len(categories.get(at, [])) or not has_order:
            raise refuse_codes(table.data.columns[at])
    return categories


def _check_codes(
    booster: Any, first: Any, rows: Any, marker: float, objective: str, base: Array
) -> None:
    """In the first round every row has the same weight, which is the loss's second derivative."""
    import xgboost

    share = 1 / len(base) if len(base) > 1 else 1 / (1 + np.exp(-float(base[0])))
    weights = {"binary:logistic": share * (1 - share), "multi:softprob": 2 * share * (1 - share)}
    weight = weights.get(objective.replace("softmax", "softprob"), 1)
    given = xgboost.DMatrix(rows, missing=marker, enable_categorical=True)
    leaves = booster[:1].predict(given, pred_leaf=True, validate_features=False)
    at = misrouted_column(first, leaves.reshape(len(rows), -1)[:, 0].astype(int), weight)
    if at is not None:
        raise refuse_codes(rows.columns[at])


@model("XGBRegressor XGBClassifier XGBRFRegressor XGBRFClassifier XGBRanker xgboost.Booster")
def _xgboost(step: Any, table: Table) -> Answers:
    is_wrapped = hasattr(step, "get_booster")
    booster = step.get_booster() if is_wrapped else step
    if is_wrapped and hasattr(step, "best_iteration") and step.booster != "gblinear":
        booster = booster[: step.best_iteration + 1]
    saved, found = xgboost_parts(booster)
    learner, base = saved["learner"], _base_margin(booster)
    objective = learner["objective"]["name"]
    dropped = (learner["gradient_booster"] | found).get("weight_drop")
    weights = dropped or [1.0] * len(found.get("trees", []))
    listed = zip(found.get("trees", []), found.get("tree_info", []), weights, strict=True)
    trees = [_xgboost_tree(*each) for each in listed]
    # With feature_types of the user's, a column of numbers holds the codes themselves.
    kinds = [] if is_wrapped and step.feature_types else booster.feature_types or []
    coded = [at for at, each in enumerate(kinds) if each == "c"]
    marker = np.nan if getattr(step, "missing", None) is None else float(step.missing)
    if not (categories := stored_by_xgboost(found)):
        categories = _categories_of_rows(table, trees, coded)
        if categories and trees:
            _check_codes(booster, found["trees"][0], table.data, marker, objective, base)
    for at in categories:
        if isinstance(column := table.columns[at], Raw):
            column.source.unknown_is_null = True
    x: Any = matrix_of(_with_codes(table, categories, trees), np.float32)
    x = x if np.isnan(marker) else where(x == marker, NULL, x)
    if trees:
        _start_from(base, trees)
        table.graph.needs_dense |= not table.is_sparse
        x = where(x == 0, NULL, x) if table.is_sparse else x
        scores = sum_of_trees(x, trees, ties="right")
    else:
        linear = np.array(found["weights"]).reshape(x.width + 1, -1)
        scores = where(x.matches(NULL), 0, x) @ linear[:-1] + np.float32(linear[-1] + base)
    return _as_answers(step, scores, _xgboost_link(objective, scores, is_wrapped))


def _base_margin(booster: Any) -> Array:
    """For each score, what a copy of the booster gives once all that it learnt is zero."""
    import xgboost

    saved, found = xgboost_parts(booster)
    for part in found.get("trees", [found]):
        for name in part.keys() & {"split_conditions", "base_weights", "leaf_weights", "weights"}:
            part[name] = [0.0] * len(part[name])
    blank = xgboost.Booster(model_file=bytearray(json.dumps(saved).encode()))
    row = xgboost.DMatrix(np.full((1, blank.num_features()), np.nan))
    return np.ravel(blank.predict(row, output_margin=True, validate_features=False))


def _start_from(base: Array, trees: list[Tree]) -> None:
    """XGBoost adds in float32, from its base score on. With that in the first tree of each score,
    the sums have the same bits, which calibration and stacking depend on."""
    firsts = {tree.first_score: tree for tree in reversed(trees)}
    for score, tree in firsts.items():
        tree.values = tree.values.astype(np.float32) + base[score : score + tree.values.shape[1]]


def _xgboost_link(objective: str, scores: Tensor, is_wrapped: bool) -> Tensor:
    if objective in ("binary:logistic", "reg:logistic"):
        return scores.sigmoid()
    if objective in ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"):
        return scores.exp()
    if objective == "multi:softmax" and not is_wrapped:
        return scores.row_argmax().astype(np.float32)
    if objective == "binary:hinge":
        return where(scores > 0, np.float32(1), np.float32(0))
    return scores.softmax() if objective.startswith("multi:") else scores
