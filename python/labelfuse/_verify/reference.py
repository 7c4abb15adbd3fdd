"""Compares a model with the estimator or function that it stands for, on the user's rows."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._arguments import Array
from .._core import Error
from .._reports import Difference, VerifyReport
from .answers import Runner, float_gaps, show, tensor_of
from .rows import OwnRows
from .space import Space


def is_reference(thing: object) -> bool:
    return callable(thing) or hasattr(thing, "predict") or hasattr(thing, "transform")


def call_reference(reference: Any, rows: object) -> Any:  # noqa: ANN401
    """One result, several in the order of the outputs, or a dict by their names."""
    methods = ["predict", "predict_proba"] if hasattr(reference, "predict") else ["transform"]
    functions = [getattr(reference, name) for name in methods if hasattr(reference, name)]
    try:
        if functions and isinstance(rows, Mapping):
            import pandas

            rows = pandas.DataFrame({name: np.ravel(each) for name, each in rows.items()})
        results = tuple(function(rows) for function in functions or [reference])
    except Exception as problem:
        raise Error(f"a fails on the rows with {type(problem).__name__}: {problem}") from problem
    return results if len(results) > 1 else results[0]


def _matrix(result: Any, count: int) -> Array:  # noqa: ANN401
    array = np.asarray(result.toarray() if hasattr(result, "toarray") else result)
    if array.ndim == 0 or len(array) != count:
        raise Error(f"a gave a result of shape {array.shape} for {count} rows")
    return array.reshape(count, -1)


def _answers(runner: Runner, space: Space, rows: Array, size: int) -> Iterator[tuple[int, Any]]:
    """Numbers of rows, each with their answers as matrices, or with the refusal of one row."""
    for start in range(0, len(rows), size):
        batch = rows[start : start + size]
        if (answers := runner.run(space.feed(batch))) is not None:
            arrays = {name: np.asarray(tensor_of(each)) for name, each in answers.items()}
            yield (
                len(batch),
                {
                    n: e.reshape(len(batch), -1)
                    for n, e in arrays.items()
                    if e.size % len(batch) == 0
                },
            )
        elif len(batch) > 1:
            yield from _answers(runner, space, batch, max(1, len(batch) // 8))
        else:
            yield 1, runner.last_refusal


def _by_output(
    result: object, sample: dict[str, Array], wanted: list[str], count: int
) -> dict[str, Array]:
    names = wanted or list(sample)
    if isinstance(result, Mapping):
        chosen = {name: each for name, each in result.items() if not wanted or name in wanted}
    elif isinstance(result, tuple) or (
        isinstance(result, list) and len(result) == len(sample) != count
    ):
        chosen = {
            n: e
            for n, e in zip(names if len(names) == len(result) else sample, result, strict=False)
            if n in names
        }
    else:
        # One result goes with the first output of its kind: labels, or scores.
        is_float = _matrix(result, count).dtype.kind == "f"
        alike = [n for n in names if n in sample and (sample[n].dtype.kind == "f") == is_float]
        chosen = {(alike or names)[0]: result}
    if not chosen or not all(name in sample for name in [*chosen, *wanted]):
        raise Error(
            f"a gives {list(chosen)} and b has the outputs {list(sample)}; choose from those"
        )
    return {name: _matrix(each, count) for name, each in chosen.items()}


def _gaps(expected: Array, got: Array) -> Array:
    """The largest difference in each row. The reference is first rounded to the model's type."""
    if got.dtype.kind == "f" and (expected.shape[1], got.shape[1]) == (1, 2):
        got = got[:, 1:]  # a booster gives the probability of the second class alone
    if expected.shape != got.shape:
        return np.full(len(got), np.inf)
    if got.dtype.kind == "f":
        try:
            with np.errstate(over="ignore"):
                return np.asarray(
                    float_gaps(expected.astype(got.dtype), got).max(axis=1, initial=0)
                )
        except (TypeError, ValueError):
            return np.full(len(got), np.inf)
    return np.where((expected.astype(object) == got.astype(object)).all(axis=1), 0.0, np.inf)


def compare_with_reference(
    result: object,
    runner: Runner,
    own: OwnRows,
    *,
    batch_rows: int,
    outputs: list[str],
    tolerance: float,
) -> VerifyReport:
    """`result` is the reference's. A row that the model refuses counts as differing."""
    space, rows = own.space, own.codes
    expected: dict[str, Array] = {}
    first: Difference | None = None
    start = differing = flipped = 0
    largest = 0.0
    for count, got in _answers(runner, space, rows, batch_rows):
        if isinstance(got, str):
            differing += 1
            first = first or Difference(
                own.describe(start), "", "accepted", f"refused: {got}", True
            )
        else:
            expected = expected or _by_output(result, got, outputs, len(rows))
            gaps = {n: _gaps(each[start : start + count], got[n]) for n, each in expected.items()}
            worst = np.max(list(gaps.values()), axis=0)
            wrong = np.flatnonzero(worst > tolerance)
            differing += len(wrong)
            scores = [each for name, each in gaps.items() if got[name].dtype.kind == "f"]
            labels = [each for name, each in gaps.items() if got[name].dtype.kind != "f"]
            largest = max(largest, float(np.max(scores, initial=0)))
            flipped += int(np.any(labels, axis=0).sum())
            if first is None and len(wrong):
                at = wrong[0]
                name = next(name for name, each in gaps.items() if each[at] > tolerance)
                a, b = show(expected[name][start + at]), show(got[name][at])
                first = Difference(own.describe(start + at), name, a, b, True)
        start += count
    untried = ["any rows but the given ones"]
    if others := [name for name in outputs or runner.outputs if name not in expected]:
        untried.append(f"the outputs {others}, for which a gave nothing to compare")
    return VerifyReport(
        len(rows), 0, 0, 0, largest, first, None, None, "", differing, untried, "", flipped
    )
