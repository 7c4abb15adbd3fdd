"""From a fitted estimator to a model that has been checked against it.

This package needs scikit-learn, pandas, skl2onnx and onnxruntime, so it is imported on first use.
"""

import warnings
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import onnx
import pandas as pd

from .._arguments import Array
from .._dtypes import DENSE_KEY, DTYPE_KEY, Dtypes, kind_of
from .._errors import Error
from .._predictor import Predictor, compile
from .._verify.answers import Runner, load
from .categories import categorical_places
from .checks import accepted, call, differing, differing_rows, has_classes
from .columns import Computed, Table
from .conversion import Conversion, port
from .graph import Tensor
from .rows import Rows
from .steps import Visit

Run = Callable[[pd.DataFrame], list[Array]]
Respond = Callable[[pd.DataFrame], dict[str, Array]]


def checked_model(
    fitted: Any,
    given: object,
    *,
    must_compile: bool,
) -> tuple[onnx.ModelProto, Predictor | None]:
    """The model, and its predictor if it compiles. Both give the estimator's answers."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        # The estimator warns of the unknown categories that it is tried on.
        warnings.simplefilter("ignore")
        _refuse_free_text(fitted)
        # ONNX Runtime reads a NaN among strings as "nan". A predictor sees nulls for what they
        # are, so there that word stays a category like any other.
        rows = Rows(given, fitted, "labelfuse: null" if must_compile else "nan")
        conversion, wanted = _converted(fitted, rows)
        model = conversion.model()
        runs = {"ONNX Runtime": _in_runtime(conversion, model)}

        def respond(frame: pd.DataFrame) -> dict[str, Array]:
            return {each: call(fitted, each, rows.for_estimator(frame)) for each in wanted}

        for key, value in _forms_that_matter(conversion, runs["ONNX Runtime"], respond).items():
            model.metadata_props.add(key=key, value=value)
        try:
            predictor = compile(model)
            # A variant of the rows can have other dtypes, such as floats for integers with a null.
            predictor._feeds.dtypes = Dtypes(b"", [])
            runs["the predictor"] = _in_predictor(predictor, rows)
        except Error as problem:
            if must_compile:
                cause = f"{type(fitted).__name__} was converted, but {problem.cause}"
                way_out = "labelfuse.convert gives a model that ONNX Runtime runs"
                raise Error(f"{cause}; {way_out}", code=problem.code) from None
            predictor = None
        _check(conversion, runs, "given rows", rows.frame, wanted)
        for what, parts in rows.variants(conversion.sources, conversion.graph.has_foreign_part):
            for frame, answers in accepted(parts, respond):
                _check(conversion, runs, what, frame, answers)
    return model, predictor


def _refuse_free_text(step: Any) -> None:
    """Before the rows are read, since those of such a step are no table."""
    if hasattr(step, "steps"):
        _refuse_free_text(step.steps[0][1])
    elif type(step).__module__.startswith("sklearn.feature_extraction"):
        raise Error(
            f"{type(step).__name__} cannot be converted: it takes no table; "
            "apply it to the rows yourself and convert the steps after it",
            code="unsupported",
        )


def _converted(fitted: object, rows: Rows) -> tuple[Conversion, dict[str, Array]]:
    """With the estimator's answers. It gets a null as NaN, unless it has learnt None."""
    wanted = _answers_on_own_rows(fitted, rows)
    # It takes all rows to check the codes of XGBoost's categories.
    sample = rows.frame if categorical_places(rows.frame) else rows.frame.iloc[:8]
    conversion = Conversion(fitted, rows, sample)
    if rows.spell_nulls_as_none(at for at, e in enumerate(conversion.sources) if e.null is None):
        wanted = _answers_on_own_rows(fitted, rows)
    return conversion, {each: wanted[each] for each in conversion.results}


def _answers_on_own_rows(fitted: Any, rows: Rows) -> dict[str, Array]:
    methods = ["predict", "predict_proba"] if hasattr(fitted, "predict") else ["transform"]
    problems = []
    for _ in rows.spellings():
        try:
            return {e: call(fitted, e, rows.original) for e in methods if hasattr(fitted, e)}
        except Exception as problem:
            problems.append(problem)
    raise Error(
        f"{type(fitted).__name__} fails on the rows with {problems[0]!r:.500}; "
        "give a fitted estimator, and rows with the columns and dtypes that it was trained on"
    ) from problems[0]


def _forms_that_matter(conversion: Conversion, run: Run, respond: Respond) -> dict[str, str]:
    """What the model must record, so that a predictor refuses a feed that it would get wrong."""
    rows, graph = conversion.rows, conversion.graph
    dtypes = {
        at: dtype
        for at, (each, dtype) in enumerate(zip(conversion.sources, rows.frame.dtypes, strict=True))
        if kind_of(dtype) and (each.is_number or (each.is_read and each.kind == "float"))
    }

    def differs(frame: pd.DataFrame) -> bool:
        try:
            wanted = respond(frame)
            got = dict(zip(wanted, run(frame), strict=True))
        except Exception:  # either of them takes only the rows' own dtypes
            return True
        return bool(differing_rows(conversion.fitted, wanted, got).any())

    forms = {DENSE_KEY: "true"} if graph.needs_dense and rows.is_matrix else {}
    if dtypes and (graph.dtypes_matter or any(map(differs, rows.in_other_dtypes(list(dtypes))))):
        forms |= {DTYPE_KEY + conversion.sources[at].input: str(e) for at, e in dtypes.items()}
    return forms


def _in_runtime(conversion: Conversion, model: onnx.ModelProto) -> Run:
    runner = Runner(load(model, "the converted model", optimizer=True), [])
    inputs = {each.name for each in model.graph.input}

    def run(frame: pd.DataFrame) -> list[Array]:
        feed, parts = conversion.feed(frame, inputs), []
        # The runtime builds every one-hot, so a large batch would not fit in memory.
        for at in range(0, len(frame), 256):
            answers = runner.run({name: each[at : at + 256] for name, each in feed.items()})
            if answers is None:
                raise Error(runner.last_refusal)
            parts.append(answers.values())
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

    return run


def _in_predictor(predictor: Predictor, rows: Rows) -> Run:
    return lambda frame: predictor.run(None, frame.to_numpy() if rows.is_matrix else frame)


def _check(
    conversion: Conversion,
    runs: dict[str, Run],
    what: str,
    frame: pd.DataFrame,
    wanted: dict[str, Array],
) -> None:
    for where, run in runs.items():
        try:
            got = dict(zip(wanted, run(frame), strict=True))
        except Error as problem:
            _refuse(conversion, frame, f"{where} refuses {what}, which it takes ({problem.cause})")
        if len(wrong := np.flatnonzero(differing_rows(conversion.fitted, wanted, got))):
            at = wrong[0]
            row = {str(name): each.iloc[at : at + 1].tolist()[0] for name, each in frame.items()}
            shown = [[e[at : at + 1].tolist()[0] for e in side.values()] for side in (wanted, got)]
            _refuse(
                conversion,
                frame.iloc[wrong[:8]],
                f"on {len(wrong)} of the {len(frame)} {what}, such as {row!r:.300}, "
                f"the estimator gives {shown[0]!r:.200} and {where} {shown[1]!r:.200}",
            )


def _results_of(visit: Visit) -> list[tuple[Tensor, Callable[[], Array]]]:
    """The numbers that a step gives, each with a way to get the estimator's own."""
    if isinstance(visit.result, Table):
        columns = visit.result.columns
        numeric = [
            at
            for at, e in enumerate(columns)
            if isinstance(e, Computed) or e.source.is_number and e.source.kind != "text"
        ]
        table = visit.result.pick(numeric)
        return [(table.matrix(), lambda: table.data)] if numeric else []
    method = "predict_proba" if visit.result.predict_proba is not None else "predict"
    if method == "predict" and has_classes(visit.step):
        return []
    return [(getattr(visit.result, method), lambda: call(visit.step, method, visit.given.data))]


def _first_step_that_differs(conversion: Conversion, frame: pd.DataFrame) -> str:
    """Converts again, with these rows going through the estimator's steps alongside."""
    again = Conversion(conversion.fitted, conversion.rows, frame)
    visits: list[Visit] = again.graph.visits
    for visit in visits:
        for tensor, wanted in _results_of(visit):
            run = _in_runtime(
                again, again.ending_in([port(tensor.name, tensor.dtype, tensor.width)])
            )
            try:
                if differing(wanted(), run(frame)[0]).any():
                    return visit.title
            except Error:
                return visit.title
    # No scores differ, so it is the choice of a label, by the last step that makes one.
    return ([e for e in visits if type(e.step).__name__ != "Pipeline"] or visits)[-1].title


def _refuse(conversion: Conversion, frame: pd.DataFrame, difference: str) -> NoReturn:
    try:
        step = _first_step_that_differs(conversion, frame)
    except Exception:  # the difference must be reported, even if its step is not found
        step = type(conversion.fitted).__name__
    mixed = [
        source.name
        for source, (_, column) in zip(conversion.sources, frame.items(), strict=True)
        if any((each is None) != (source.null is None) for each in column[column.isna()])
    ]
    way_out = (
        f"scikit-learn tells None and NaN apart, so give {mixed[0]!r} only the one it has learnt"
        if mixed
        else "give rows with the training frame's dtypes, or else apply that step to them yourself"
    )
    raise Error(f"{step} is not converted exactly: {difference}; {way_out}", code="unsupported")
