"""Compares a converted model with its estimator."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import Array

# Relative to a score, or to the usual size of the scores if that is larger.
TOLERANCE = 2e-5


def _as_array(result: Any) -> Array:
    return np.asarray(result.toarray() if hasattr(result, "toarray") else result)


def dense(result: Any) -> Array:
    return _as_array(result).reshape(np.shape(result)[0], -1)


def has_classes(step: object) -> bool:
    """CatBoost's regressors have an empty list."""
    return np.size(getattr(step, "classes_", [])) > 0


def copied(data: Any) -> Any:
    """A step with copy=False writes into what it is given, which it cannot do to polars."""
    return data.copy() if hasattr(data, "copy") else data


def call(step: Any, method: str, data: Any) -> Array:
    """XGBoost's own `predict` takes only a DMatrix."""
    is_bare = method == "predict" and hasattr(step, "inplace_predict")
    return _as_array(getattr(step, "inplace_predict" if is_bare else method)(copied(data)))


def differing(wanted: Array, got: Array, floor: float | None = None) -> Array:
    """For each row, whether its numbers differ by more than rounding."""
    x, y = dense(wanted).astype(float), dense(got).astype(float)
    if x.shape != y.shape:
        return np.ones(len(x), bool)
    usual = np.abs(np.where(np.isfinite(x), x, 0)).mean(axis=0) if floor is None else floor
    with np.errstate(invalid="ignore"):
        is_near = np.abs(x - y) <= TOLERANCE * np.maximum(np.abs(x), usual) + 1e-12
    return np.asarray(
        ~((is_near & np.isfinite(x)) | (x == y) | (np.isnan(x) & np.isnan(y))).all(axis=1)
    )


def differing_rows(step: Any, wanted: dict[str, Array], got: dict[str, Array]) -> Array:
    """Both are by the estimator's methods. Of two classes that tie, either may be the label."""
    if "predict" not in wanted or not has_classes(step):
        return np.asarray(np.any([differing(wanted[each], got[each]) for each in wanted], axis=0))
    labels = dense(wanted["predict"]).astype(object), dense(got["predict"]).astype(object)
    differs = np.asarray((labels[0] != labels[1]).any(axis=1))
    if "predict_proba" not in wanted:
        return differs
    scores = wanted["predict_proba"]
    classes = np.asarray(step.classes_).astype(object)
    own, other = (
        scores[np.arange(len(scores)), (each == classes).argmax(axis=1)] for each in labels
    )
    differs &= np.abs(own - other) > 1e-6
    return np.asarray(differs | differing(scores, got["predict_proba"], floor=1))


def accepted(
    parts: list[pd.DataFrame], respond: Callable[[pd.DataFrame], dict[str, Array]]
) -> Iterator[tuple[pd.DataFrame, dict[str, Array]]]:
    """The parts that the estimator takes, with its answers. Parts with like dtypes share a call."""
    alike: dict[tuple[Any, ...], list[pd.DataFrame]] = {}
    for each in parts:
        alike.setdefault(tuple(each.dtypes), []).append(each)
    waiting = list(alike.values())
    while waiting:
        group = waiting.pop()
        frame = pd.concat(group, ignore_index=True)
        try:
            answers = respond(frame)
        except Exception:  # whatever the estimator raises, such rows have no right answer
            if len(group) > 1:
                waiting += [group[: len(group) // 2], group[len(group) // 2 :]]
            continue
        yield frame, answers
