"""Estimators that are made of others."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np

from .columns import Column, Table, columns_of
from .graph import Graph, Tensor, Unsupported, concat, where
from .scalers import inverse
from .steps import (
    Answers,
    answer,
    by_probabilities,
    by_scores,
    model,
    transform,
    transformed,
    transformer,
    with_complement,
)
from .trees import interpolated

_WRAPPERS = (
    "GridSearchCV RandomizedSearchCV HalvingGridSearchCV HalvingRandomSearchCV FrozenEstimator"
)


def _through(steps: Iterable[tuple[str, Any]], table: Table) -> Table:
    for name, step in steps:
        # The samplers of imbalanced-learn act only during a fit.
        if not hasattr(step, "fit_resample"):
            table = transform(step, table, name)
    return table


@transformer("Pipeline")
def _transforming_pipeline(step: Any, table: Table) -> list[Column]:
    return _through(step.steps, table).columns


@model("Pipeline")
def _pipeline(step: Any, table: Table) -> Answers:
    name, last = step.steps[-1]
    return answer(last, _through(step.steps[:-1], table), name)


def _weighted(step: Any, name: str, part: Any, table: Table) -> list[Column]:
    if (isinstance(part, str) and part == "drop") or not table.columns:
        return []
    result, weight = transform(part, table, name), (step.transformer_weights or {}).get(name)
    return result.columns if weight is None else columns_of(result.matrix() * weight)


@transformer("ColumnTransformer")
def _column_transformer(step: Any, table: Table) -> list[Column]:
    columns = []
    for name, part, chosen in step.transformers_:
        given = table.pick(step._transformer_to_input_indices[name])
        if np.isscalar(chosen):
            given.data = given.data.iloc[:, 0] if hasattr(given.data, "iloc") else given.data[:, 0]
        columns += _weighted(step, name, part, given)
    return columns


@transformer("FeatureUnion")
def _union(step: Any, table: Table) -> list[Column]:
    return [e for name, part in step.transformer_list for e in _weighted(step, name, part, table)]


@transformer("sklearn.feature_selection")
def _selection(step: Any, table: Table) -> list[Column]:
    return table.pick(step.get_support(indices=True)).columns


@model("RFE RFECV")
def _selected(step: Any, table: Table) -> Answers:
    return answer(step.estimator_, transformed(step, table, _selection(step, table)))


def _wrapped(step: Any) -> Any:
    """Frozen and not yet fitted wrappers have only the estimator that they were given."""
    own = vars(step)
    return own.get("best_estimator_", own.get("estimator_", step.estimator))


@transformer(_WRAPPERS)
def _wrapped_transformer(step: Any, table: Table) -> list[Column]:
    return transform(_wrapped(step), table).columns


@model(f"{_WRAPPERS} RANSACRegressor SelfTrainingClassifier")
def _wrapped_model(step: Any, table: Table) -> Answers:
    return answer(_wrapped(step), table)


@contextmanager
def _keeping_digits(graph: Graph) -> Iterator[None]:
    before, graph.keeps_digits = graph.keeps_digits, True
    yield
    graph.keeps_digits = before


def _response(step: Any, found: Answers, methods: str | Sequence[str]) -> tuple[str, Tensor]:
    """The first of these methods that the step has, and its result."""
    names = [methods] if isinstance(methods, str) else methods
    method = next(name for name in names if hasattr(step, name))
    if (result := getattr(found, method)) is None:
        raise Unsupported(f"it needs the {method} of {type(step).__name__}, which is not exported")
    return method, result


def _mean(parts: Sequence[Any], weights: Sequence[float] | None = None) -> Any:
    if weights is not None:
        parts = [part * float(weight) for part, weight in zip(parts, weights, strict=True)]
    return reduce(np.add, parts) / float(len(parts) if weights is None else sum(weights))


def _members(step: Any) -> list[tuple[str, Any]]:
    return [pair for pair in step.named_estimators_.items() if not isinstance(pair[1], str)]


def _in_all_classes(member: Any, scores: Tensor, count: int) -> Any:
    """A member's classes are places among the ensemble's, and its sample may have lacked some."""
    return (
        scores if scores.width == count else scores.astype(float) @ np.eye(count)[member.classes_]
    )


@model("VotingRegressor VotingClassifier")
def _voting(step: Any, table: Table) -> Answers:
    found = [(each, answer(each, table, name)) for name, each in _members(step)]
    weights = step._weights_not_none
    if not hasattr(step, "voting"):
        return Answers(_mean([each.predict for _, each in found], weights))
    if step.voting == "soft":
        return by_probabilities(_mean([_response(*e, "predict_proba")[1] for e in found], weights))
    votes = [each.predict.one_hot(len(step.classes_)).astype(float) for _, each in found]
    return Answers(_mean(votes, weights).row_argmax())


@model("StackingRegressor StackingClassifier")
def _stacking(step: Any, table: Table) -> Answers:
    columns: list[Column] = []
    methods = [each for each in step.stack_method_ if each]
    with _keeping_digits(table.graph):
        for (name, each), method in zip(_members(step), methods, strict=True):
            scores = _response(each, answer(each, table, name), method)[1]
            is_redundant = method == "predict_proba" and scores.width == 2
            columns += columns_of(scores)[is_redundant:]
    columns += table.columns if step.passthrough else []
    return answer(step.final_estimator_, transformed(step, table, columns))


@model("BaggingRegressor BaggingClassifier")
def _bagging(step: Any, table: Table) -> Answers:
    numbers = _as_array(table, table.matrix())
    parts = []
    for each, features in zip(step.estimators_, step.estimators_features_, strict=True):
        found = answer(each, numbers.pick(features))
        if not hasattr(step, "classes_"):
            parts.append(found.predict)
            continue
        has_scores = hasattr(each, "predict_proba")
        scores = found.predict.one_hot(len(each.classes_))
        scores = _response(each, found, "predict_proba")[1] if has_scores else scores.astype(float)
        parts.append(_in_all_classes(each, scores, len(step.classes_)))
    return by_probabilities(_mean(parts)) if hasattr(step, "classes_") else Answers(_mean(parts))


def _as_array(table: Table, x: Tensor) -> Table:
    data = table.data.tocsr() if table.is_sparse else np.asarray(table.data)
    return Table(table.graph, columns_of(x), data)


@model("AdaBoostRegressor AdaBoostClassifier")
def _ada_boost(step: Any, table: Table) -> Answers:
    numbers = _as_array(table, table.finite_matrix())
    parts = [answer(each, numbers).predict for each in step.estimators_]
    weights = step.estimator_weights_[: len(parts)]
    if not hasattr(step, "classes_"):
        # The weighted median: the least answer that has half of the weight at or below it.
        every = concat(parts)
        below = concat([(every <= each).astype(float) @ weights[:, None] for each in parts])
        return Answers(where(below >= weights.sum() / 2, every, np.inf).row_min())
    count = len(step.classes_)
    votes = (np.eye(count) * count - 1) / (count - 1)
    scores = _mean([each.look_up(votes) for each in parts], weights)
    decision = scores.pick([1]) - scores.pick([0]) if count == 2 else scores
    return by_scores(decision, (scores / (count - 1)).softmax())


def one_against_rest(scores: Tensor, if_all_zero: float) -> Tensor:
    if scores.width == 1:
        return with_complement(scores)
    total = scores.row_sum()
    return where(total == 0, if_all_zero, scores / total)


@model("OneVsRestClassifier")
def _one_vs_rest(step: Any, table: Table) -> Answers:
    if step.multilabel_:
        raise Unsupported("it has several labels for a row; convert each of its estimators_")
    found = [(each, answer(each, table)) for each in step.estimators_]

    def of_each(*methods: str) -> Tensor:
        results = [_response(*each, methods)[1] for each in found]
        return concat([each.pick([each.width - 1]) for each in results])

    has_probabilities = hasattr(step, "predict_proba")
    probabilities = one_against_rest(of_each("predict_proba"), 0) if has_probabilities else None
    if hasattr(step, "decision_function"):
        return by_scores(of_each("decision_function"), probabilities)
    scores = of_each("predict_proba")
    return Answers(by_scores(scores - 0.5 * (scores.width == 1)).predict, probabilities)


@model("MultiOutputRegressor")
def _multi_output(step: Any, table: Table) -> Answers:
    return Answers(concat([answer(each, table).predict for each in step.estimators_]))


@model("TransformedTargetRegressor")
def _transformed_target(step: Any, table: Table) -> Answers:
    scores = answer(step.regressor_, table).predict
    return Answers(inverse(step.transformer_, scores.astype(float)))


def _calibrated(fold: Any, table: Table) -> Tensor:
    found = answer(fold.estimator, table)
    method, scores = _response(fold.estimator, found, ["decision_function", "predict_proba"])
    scores = scores.astype(float)
    if fold.method == "temperature":
        logits = np.log(scores + 1e-12) if method == "predict_proba" else scores
        logits = concat([-logits, logits]) if logits.width == 1 else logits
        result: Tensor = (logits * float(fold.calibrators[0].beta_)).softmax()
        return result
    if len(fold.estimator.classes_) != len(fold.classes):
        raise Unsupported("one of its folds lacks a class; fit it with fewer folds")
    parts = []
    for at, each in enumerate(fold.calibrators, start=scores.width - len(fold.calibrators)):
        x = scores.pick([at])
        if fold.method == "isotonic":
            knots = each.X_thresholds_
            parts.append(interpolated(x, knots, each.y_thresholds_).astype(knots.dtype))
        else:
            parts.append((-(x * float(each.a_) + float(each.b_))).sigmoid())
    return one_against_rest(concat(parts), 1 / len(parts))


@model("CalibratedClassifierCV")
def _calibration(step: Any, table: Table) -> Answers:
    with _keeping_digits(table.graph):
        return by_probabilities(
            _mean([_calibrated(e, table) for e in step.calibrated_classifiers_])
        )


@model("TunedThresholdClassifierCV FixedThresholdClassifier")
def _threshold(step: Any, table: Table) -> Answers:
    inner = _wrapped(step)
    with _keeping_digits(table.graph):
        found = answer(inner, table)
    method, scores = _response(inner, found, step._get_response_method())
    if hasattr(step, "best_threshold_"):
        threshold, positive = step.best_threshold_, step._curve_scorer._get_pos_label()
    else:
        threshold, positive = step.threshold, step.pos_label
    if threshold == "auto":
        threshold = 0.5 * (method == "predict_proba")
    place = 1 if positive is None else step.classes_.tolist().index(positive)
    score = scores.pick([place]) if method == "predict_proba" else scores * (2 * place - 1)
    is_positive = score >= float(threshold) - float(score.slack[0]) * abs(float(threshold))
    return found._replace(predict=(is_positive if place else is_positive.then("Not")).astype(int))
