"""scikit-learn's linear models and trees, whose exports compute in float32 or lose a part."""

from typing import Any

import numpy as np

from .columns import Table, columns_of, matrix_of
from .composites import one_against_rest
from .graph import Tensor, Unsupported, where
from .steps import (
    Answers,
    by_probabilities,
    by_scores,
    logistic,
    model,
    transform,
    with_complement,
)
from .trees import LEAF, Tree, sum_of_trees


def _after_link(link: object, scores: Tensor) -> Answers:
    kind = type(link).__name__
    if kind in ("IdentityLink", "LogLink"):
        return Answers(scores.exp() if kind == "LogLink" else scores)
    if kind not in ("LogitLink", "HalfLogitLink", "MultinomialLogit"):
        raise Unsupported(f"its {kind} is unknown")
    return by_scores(scores, logistic(scores * 2 if kind == "HalfLogitLink" else scores))


@model("sklearn.linear_model LinearSVC LinearSVR LinearDiscriminantAnalysis")
def _linear(step: Any, table: Table) -> Answers:
    weights = step.coef_.toarray() if hasattr(step.coef_, "toarray") else step.coef_
    scores = table.finite_matrix() @ np.atleast_2d(weights).T + np.ravel(step.intercept_)
    if not hasattr(step, "classes_"):
        is_linked = hasattr(step, "_base_loss")
        return _after_link(step._base_loss.link, scores) if is_linked else Answers(scores)
    if not hasattr(step, "predict_proba"):
        return by_scores(scores)
    loss, share = getattr(step, "loss", ""), 1 / scores.width
    if loss == "modified_huber":
        return by_scores(scores, one_against_rest((scores.clip(-1, 1) + 1) / 2, share))
    if (
        loss
        or getattr(step, "multi_class", "") == "ovr"
        or getattr(step, "solver", "") == "liblinear"
    ):
        return by_scores(scores, one_against_rest(scores.sigmoid(), share))
    return by_scores(scores, logistic(scores))


def _tree(fitted: Any, values: Any, first_score: int = 0) -> Tree:
    tree = fitted.tree_
    children = tree.children_left, tree.children_right
    return Tree(
        tree.feature, tree.threshold, *children, tree.missing_go_to_left, values, first_score
    )


@model(
    "DecisionTreeRegressor ExtraTreeRegressor RandomForestRegressor ExtraTreesRegressor "
    "DecisionTreeClassifier ExtraTreeClassifier RandomForestClassifier ExtraTreesClassifier"
)
def _forest(step: Any, table: Table) -> Answers:
    classifies = hasattr(step, "classes_")
    if classifies and step.n_outputs_ > 1:
        raise Unsupported("it has several labels for a row; fit a classifier for each")
    members = getattr(step, "estimators_", [step])
    trees = []
    for each in members:
        values = each.tree_.value[:, 0, :] if classifies else each.tree_.value[:, :, 0]
        trees.append(_tree(each, values[:, 1:] if classifies and step.n_classes_ == 2 else values))
    x = table.finite_matrix() if table.is_sparse else table.matrix()
    mean = sum_of_trees(x, trees, rounds_features=True) / len(members)
    if not classifies:
        return Answers(mean)
    return by_probabilities(with_complement(mean) if step.n_classes_ == 2 else mean)


@model("IsolationForest")
def _isolation_forest(step: Any, table: Table) -> Answers:
    from sklearn.ensemble._iforest import _average_path_length

    trees = []
    for at, each in enumerate(step.estimators_):
        depths = step._decision_path_lengths[at] + step._average_path_length_per_tree[at] - 1
        trees.append(tree := _tree(each, depths[:, None]))
        if step._max_features != step.n_features_in_:
            tree.feature = step.estimators_features_[at][tree.feature.clip(0)]
    depth = sum_of_trees(table.matrix(), trees, rounds_features=True, keeps_digits=True)
    usual = len(trees) * _average_path_length([step._max_samples])[0]
    # With a contamination, the offset can be the very score of a training row, which is no outlier.
    limit = float(-np.log2(-step.offset_) * usual * (1 - 1e-10))
    return Answers(where(depth < limit, -1, 1).astype(np.int64))


@model("GradientBoostingRegressor GradientBoostingClassifier")
def _boosting(step: Any, table: Table) -> Answers:
    if step.init not in (None, "zero"):
        raise Unsupported("it starts from another estimator; fit it without init")
    trees = [
        _tree(each, step.learning_rate * each.tree_.value[:, :, 0], score)
        for stage in step.estimators_
        for score, each in enumerate(stage)
    ]
    start = step._raw_predict_init(np.zeros((1, len(table.columns)), np.float32))[0]
    scores = sum_of_trees(table.finite_matrix(), trees, rounds_features=True) + start
    found = _after_link(step._loss.link, scores)
    is_binary = hasattr(step, "classes_") and scores.width == 1
    return found._replace(predict=(scores >= 0).astype(int)) if is_binary else found


def _histogram_tree(fitted: Any, score: int) -> Tree:
    nodes = fitted.nodes
    bits = np.unpackbits(fitted.raw_left_cat_bitsets.astype("<u4").view("u1"), 1, bitorder="little")
    return Tree(
        nodes["feature_idx"],
        nodes["num_threshold"],
        np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(int)),
        nodes["right"].astype(int),
        nodes["missing_go_to_left"],
        nodes["value"][:, None],
        score,
        {
            at: np.flatnonzero(bits[nodes["bitset_idx"][at]]).tolist()
            for at in np.flatnonzero(nodes["is_categorical"] & ~nodes["is_leaf"]).tolist()
        },
    )


@model("HistGradientBoostingRegressor HistGradientBoostingClassifier")
def _histogram_boosting(step: Any, table: Table) -> Answers:
    columns = table.columns
    if step._preprocessor is not None:
        # It encodes its categorical columns itself, and puts them first.
        encoder = step._preprocessor.named_transformers_["encoder"]
        codes = transform(encoder, table.pick(np.flatnonzero(step.is_categorical_)))
        others = table.pick(np.flatnonzero(~step.is_categorical_))
        columns = columns_of(codes.matrix()) + others.columns
    trees = [_histogram_tree(e, at) for stage in step._predictors for at, e in enumerate(stage)]
    scores = (
        sum_of_trees(matrix_of(columns), trees, ties="left") + step._baseline_prediction.ravel()
    )
    return _after_link(step._loss.link, scores)
