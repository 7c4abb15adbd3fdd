"""Support vector machines. ONNX's own node computes in float32, where their sums cancel."""

from itertools import combinations
from typing import Any

import numpy as np

from .._arguments import Array
from .checks import dense
from .columns import Table
from .graph import Tensor, Unsupported
from .steps import Answers, model


def _sums(step: Any, x: Any, weights: Array) -> Any:
    """The kernel of each support vector, times `weights`."""
    vectors, gamma = dense(step.support_vectors_), float(step._gamma)
    if step.kernel == "linear":
        return x @ (vectors.T @ weights)
    products = x @ vectors.T
    if step.kernel == "rbf":
        distances = (x * x).row_sum() + (vectors**2).sum(axis=1) - products * 2
        return np.exp(distances * -gamma) @ weights
    scaled = products * gamma + float(step.coef0)
    return (np.tanh(scaled) if step.kernel == "sigmoid" else scaled ** float(step.degree)) @ weights


def _probabilities(step: Any, contests: Tensor, pairs: list[tuple[int, int]]) -> Tensor:
    """libsvm couples the pairs by iteration, which only ONNX's node does. It is given a support
    vector for each contest, which picks that one out, and an empty one for the last class."""
    count, graph = len(step.classes_), contests.graph
    coefficients = np.zeros((count - 1, len(pairs) + 1))
    coefficients[[second - 1 for _, second in pairs], np.arange(len(pairs))] = 1
    graph.add(
        "SVMClassifier",
        [contests.astype(np.float32).name],
        "ai.onnx.ml",
        classlabels_ints=range(count),
        kernel_type="LINEAR",
        kernel_params=[0.0] * 3,
        support_vectors=np.eye(len(pairs) + 1, len(pairs)).ravel().tolist(),
        vectors_per_class=[*range(count - 1, 0, -1), 1],
        coefficients=coefficients.ravel().tolist(),
        rho=[0.0] * len(pairs),
        prob_a=step._probA.tolist(),
        prob_b=step._probB.tolist(),
    )
    graph.nodes[-1].output.append(name := graph.inner_name("probabilities"))
    return Tensor(graph, name, np.float32, count, False).rounded()


@model("SVC NuSVC SVR NuSVR")
def _support_vectors(step: Any, table: Table) -> Answers:
    if step.kernel not in ("linear", "rbf", "poly", "sigmoid"):
        raise Unsupported("its kernel is your own; choose one of scikit-learn's")
    x, duals = table.finite_matrix(), dense(step._dual_coef_)
    if not hasattr(step, "classes_"):
        return Answers(_sums(step, x, duals.T) + step._intercept_)
    # Each pair of classes has a contest, which the first wins if its score is positive.
    count = len(step.classes_)
    pairs, owners = list(combinations(range(count), 2)), np.repeat(range(count), step._n_support)
    weights = [(owners == a) * duals[b - 1] + (owners == b) * duals[a] for a, b in pairs]
    contests = _sums(step, x, np.column_stack(weights)) + step._intercept_
    firsts, seconds = (np.eye(count)[list(each)] for each in zip(*pairs, strict=True))
    votes = (contests > 0).astype(float) @ (firsts - seconds) + seconds.sum(axis=0)
    decision = -contests if count == 2 else contests
    if count > 2 and step.decision_function_shape == "ovr":
        margins = contests @ (firsts - seconds)
        decision = votes + margins / ((abs(margins) + 1) * 3)
    label = (decision if step.break_ties and count > 2 else votes).row_argmax()
    has_probabilities = hasattr(step, "predict_proba")
    return Answers(
        label, _probabilities(step, contests, pairs) if has_probabilities else None, decision
    )
