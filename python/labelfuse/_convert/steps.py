"""Walks an estimator, and hands each step to its converter.

Some rows go through the estimator's own steps alongside. They show what no attribute does: where
the data is sparse, in float32 or categorical, and, after a difference, which step made it.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._errors import Error
from .checks import copied
from .columns import Column, Table
from .graph import Graph, Tensor, Unsupported, concat


class Answers(NamedTuple):
    """By the method that gives each. A classifier's `predict` is the place of its class."""

    predict: Tensor
    predict_proba: Tensor | None = None
    decision_function: Tensor | None = None


class Visit(NamedTuple):
    """A step that has been converted. `result` is a Table or Answers."""

    title: str
    step: Any
    given: Table
    result: Any


_Converter = TypeVar("_Converter", bound=Callable[..., Any])
_LIBRARIES = {"sklearn", "imblearn", "lightgbm", "xgboost", "catboost"}
# By a class's name or its module's, or "" for all others. A subclass of the user's has none.
_transformers: dict[str, Callable[[Any, Table], list[Column]]] = {}
_models: dict[str, Callable[[Any, Table], Answers]] = {}


def _registering(known: dict[str, Any], names: str) -> Callable[[_Converter], _Converter]:
    def register(converter: _Converter) -> _Converter:
        known.update(dict.fromkeys(names.split() or [""], converter))
        return converter

    return register


transformer, model = partial(_registering, _transformers), partial(_registering, _models)


def _converter_for(step: object, known: dict[str, _Converter]) -> _Converter:
    kind = type(step)
    library, *modules = kind.__module__.split(".")
    if library not in _LIBRARIES:
        raise Unsupported(
            "it is none of scikit-learn's or the boosters' own classes; replace it with those, or "
            "apply it to the rows yourself and convert the steps after it"
        )
    names = kind.__name__, f"{library}.{kind.__name__}", ".".join([library, *modules[:1]]), ""
    return next(known[name] for name in names if name in known)


@contextmanager
def _inside(graph: Graph, name: str, step: object) -> Iterator[str]:
    kind = type(step).__name__
    graph.path.append(name or kind)
    title = f"the step {'/'.join(graph.path)!r} ({kind})" if len(graph.path) > 1 else kind
    try:
        yield title
    except Error:
        raise
    except Exception as problem:
        cause = str(problem) if isinstance(problem, Unsupported) else repr(problem)
        way_out = "" if "; " in cause else "; replace it with a step that the manual lists"
        raise Error(
            f"{title} cannot be converted: {cause}{way_out}", code="unsupported"
        ) from problem
    finally:
        graph.path.pop()


def transform(step: Any, table: Table, name: str = "") -> Table:
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return table
    with _inside(table.graph, name, step) as title:
        columns = _converter_for(step, _transformers)(step, table)
        result = transformed(step, table, columns)
        if np.shape(result.data)[1:] != (len(columns),):
            raise Unsupported(f"it gives the shape {np.shape(result.data)}, which is unforeseen")
        table.graph.visits.append(Visit(title, step, table, result))
        return result


def transformed(step: Any, table: Table, columns: Iterable[Column] = ()) -> Table:
    """These columns, with the step's own result."""
    return Table(table.graph, list(columns), step.transform(copied(table.data)))


def answer(step: Any, table: Table, name: str = "") -> Answers:
    with _inside(table.graph, name, step) as title:
        result = _converter_for(step, _models)(step, table)
        table.graph.visits.append(Visit(title, step, table, result))
        return result


def by_probabilities(probabilities: Tensor, decision: Tensor | None = None) -> Answers:
    return Answers(probabilities.row_argmax(), probabilities, decision)


def by_scores(scores: Tensor, probabilities: Tensor | None = None) -> Answers:
    """A single score is that of the second of two classes."""
    best = (scores > 0).astype(np.int64) if scores.width == 1 else scores.row_argmax()
    return Answers(best, probabilities, scores)


def with_complement(second: Tensor) -> Tensor:
    """The probabilities of two classes, from that of the second."""
    return concat([1 - second, second], second.dtype)


def logistic(scores: Tensor) -> Tensor:
    return with_complement(scores.sigmoid()) if scores.width == 1 else scores.softmax()
