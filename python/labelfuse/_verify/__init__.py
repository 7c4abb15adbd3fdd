"""Shows by running them that two models give the same answers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from .._arguments import Array, as_names
from .._core import Error
from .._models import Model
from .._reports import VerifyReport
from .answers import Runnable, Runner, names_from, tensor_of
from .boundaries import Boundaries
from .causes import ROUNDING, likely_cause
from .comparison import Comparison, DifferenceFound
from .graph import Graph, attributes
from .reference import call_reference, compare_with_reference, is_reference
from .rows import NullRules, OwnRows, inputs_like, read_rows
from .search import Search
from .sides import Side, merge_inputs, null_rules
from .space import Space

# A batch that fits in the processor's cache runs several times as fast as a larger one.
_BATCH_NUMBERS = 2**19
_WORK_ON_TEXT = {"RegexFullMatch", "StringConcat", "StringSplit"}
_MOVE_ITEMS = {"ArrayFeatureExtractor", "Concat", "Constant", "Flatten", "Gather", "Identity"}
_MOVE_ITEMS |= {"Reshape", "Slice", "Split", "Squeeze", "Unsqueeze"}


def verify(
    a: Model | Runnable | Callable[[Any], Any] | Any,  # noqa: ANN401
    b: Model | Runnable,
    *,
    rows: object = None,
    tolerance: float = 0.0,
    outputs: str | Iterable[str] | None = None,
    missing: Mapping[str, object] | None = None,
) -> VerifyReport:
    """Runs both models in onnxruntime, with its optimiser off and on. True if they agree.

    The inputs are `rows` (a pandas, polars or pyarrow frame, or a dict of arrays), then every key,
    word and index of either model, both sides of every threshold, a row for every leaf, unknown
    keys and edge numbers. Either side may also be an object with `run(None, feed)`.

    If `a` is a fitted estimator or a function, it is compared on `rows` alone, and the report
    counts the rows that differ.

    Floats are compared by their bits, or within `tolerance` times the larger of 1 and their size.
    `outputs` limits the comparison, as after `select`. An input that both refuse is a match.
    A null in `rows` means what it means to the model, or what `missing` says, as for `compile`.
    """
    if not tolerance >= 0:
        raise Error(f"the tolerance must be 0 or more, not {tolerance}")
    if is_reference(b) and not hasattr(b, "run"):
        raise Error(
            "an estimator or a function must be the first argument, and the model the second"
        )
    has_reference = is_reference(a) and not hasattr(a, "run")
    if has_reference and rows is None:
        raise Error("an estimator or a function is compared on your own rows; pass them as rows=")
    sides = [Side(b, "b")] if has_reference else [Side(a, "a"), Side(b, "b")]
    wanted = None if outputs is None else as_names(outputs)
    order = [str(name) for name in getattr(a, "feature_names_in_", [])]

    def compare(own: OwnRows, tolerance: float) -> VerifyReport:
        if not has_reference:
            return _compare(sides, own.space, own.codes, wanted, tolerance)
        runner, size = sides[0].runners(sides[0])[1], _batch_rows(sides, own.space)
        return compare_with_reference(
            result, runner, own, batch_rows=size, outputs=wanted or [], tolerance=tolerance
        )

    rules = null_rules(sides, missing)
    own = _read_inputs(sides, rows, order, rules)
    result = call_reference(a, rows) if has_reference else None
    report = compare(own, tolerance)
    found = report.first_difference
    is_small = tolerance < report.largest_difference <= ROUNDING and not report.labels_differing
    if not (found and found.output and is_small):
        return replace(report, cause=likely_cause(report, sides, own, tolerance))
    # A search ends at the first difference, and larger ones may lie beyond it.
    is_all = compare(_read_inputs(sides, rows, order, rules), ROUNDING)
    rest = "a tolerance of 1e-5 allows that" if is_all else "other rows differ in more than that"
    return replace(report, cause=f"rounding, since this difference is below 1e-5; {rest}")


def _read_inputs(sides: list[Side], rows: object, order: list[str], rules: NullRules) -> OwnRows:
    inputs = merge_inputs(sides)
    if not inputs and rows is not None:
        inputs = inputs_like(rows, names_from(sides[-1].plain, "get_inputs"))
    if not inputs:
        if any(side.graph for side in sides):
            raise Error("the models have no inputs to vary")
        raise Error("neither side declares the types of its inputs; pass rows=, a dict of arrays")
    if rows is not None:
        return read_rows(rows, inputs, order, rules)
    space = Space(inputs)
    return OwnRows(space, np.zeros((0, space.width), np.int64))


def _batch_rows(sides: list[Side], space: Space) -> int:
    if not all(each.is_batched for each in space.inputs):
        return 1
    # A row of one-hots is as wide as their tables are long.
    widths = [
        sum(len(each.table or ()) for each in side.graph.summary.tables if each.is_one_hot)
        for side in sides
        if side.graph
    ]
    return int(np.clip(_BATCH_NUMBERS // (max(widths, default=0) + space.width), 8, 4096))


def _compare(
    sides: list[Side], space: Space, own: Array, wanted: list[str] | None, tolerance: float
) -> VerifyReport:
    a, b = sides
    plain, tuned = zip(a.runners(b), b.runners(a), strict=True)
    names = [each.outputs for each in plain]
    outputs = list(dict.fromkeys(names[0] + names[1])) if wanted is None else wanted
    if wanted == [] or not all(name in each for name in outputs for each in names):
        problem = (
            f"a has the outputs {names[0]} and b has {names[1]}; choose outputs that both have"
        )
        return VerifyReport(0, 0, 0, 0, 0.0, None, None, None, problem)
    run = Comparison((plain[0], plain[1]), (tuned[0], tuned[1]), space, outputs, tolerance)
    search = Search(run, [side.graph for side in sides if side.graph])
    judge = plain[0] if a.is_model or not b.is_model else plain[1]
    difference, problem = None, ""
    try:
        problem = _search(search, own, judge, _batch_rows(sides, space))
    except DifferenceFound as found:
        difference = found.difference
    if difference is None:
        problem = problem or _left_uncompared(sides, run)
    if run.excused:
        search.untried.append(f"the side that rounding picks, in {run.excused} rows on a boundary")
    is_label = difference and difference.output and np.asarray(difference.a).dtype.kind in "biuU"
    is_timed = difference is None and not problem
    batch_rows = min(run.batch_rows, 1000)
    return VerifyReport(
        rows_compared=run.compared,
        rows_refused=run.refused,
        keys_covered=sum(
            int(np.isin(*pair, assume_unique=True).sum())
            for pair in zip(search.keys, space.tried, strict=True)
            if len(pair[0])
        ),
        keys_total=sum(map(len, search.keys)),
        largest_difference=run.largest,
        first_difference=difference,
        speedup_one_row=run.speedup(space.base[None]) if is_timed else None,
        speedup_batch=run.speedup(space.mix(batch_rows)) if is_timed and batch_rows > 1 else None,
        problem=problem,
        untried=list(dict.fromkeys(_out_of_reach(sides, run) + search.untried)) if is_timed else [],
        labels_differing=1 if is_label else 0,
    )


def _search(search: Search, own: Array, judge: Runner, batch_rows: int) -> str:
    """What kept the models from being compared, if anything did. Raises DifferenceFound."""
    run, space = search.run, search.space
    answered = next((at for at, row in enumerate(own) if run.try_rows(row[None])[0]), None)
    if len(own) and answered is None:
        return f"both models refused all {len(own)} of the given rows ({judge.last_refusal!r})"
    first = search.find_first_row() if answered is None else own[answered]
    if first is None:
        return f"both models refused every row ({judge.last_refusal!r}); give rows that they take"
    # Some models declare any number of rows, and take only one.
    if batch_rows > 1 and (answers := judge.run(space.feed(np.stack([first, first])))):
        width = sum(getattr(tensor_of(each), "size", 0) for each in answers.values()) // 2
        run.batch_rows = min(batch_rows, max(8, _BATCH_NUMBERS // (width + 1)))
    if answered is not None:
        if refused := answered + int((~run.try_rows(own[answered + 1 :])).sum()):
            search.untried.append(f"{refused} of the {len(own)} given rows, which both refuse")
        # A row of the user's may hold a NaN, which would hide everything else.
        made = search.find_first_row()
        first = first if made is None else made
    space.start_from(first)
    if run.tolerance > 0:
        run.excuses = Boundaries(search.graphs, run.plain[0], space, run.tolerance).excuses
    search.explore()
    return ""


def _left_uncompared(sides: list[Side], run: Comparison) -> str:
    """Keys or answers that were never compared, so that no verdict can be given."""
    if any(each.gave_undecodable_text for each in run.plain):
        return "some answers are not UTF-8, so onnxruntime cannot give them to be compared"
    tables = [each for side in sides if side.graph for each in side.graph.summary.tables]
    for each in tables:
        if each.table is None:
            return f"the keys of {each.name!r} cannot be read, and were not tried: {each.problem}"
    return ""


def _out_of_reach(sides: list[Side], run: Comparison) -> list[str]:
    notes = [
        f"the keys and thresholds that only {side.label} has, since it is not a model to read"
        for side in sides
        if side.graph is None
    ]
    notes += [
        f"other shapes for a row of {each.name!r} than {each.row_shape}"
        for each in run.space.inputs
        if -1 in each.shape
    ]
    texts = {each.name for each in run.space.inputs if each.is_text}
    notes += [
        f"the strings that matter to {node.op_type} {node.output[0]!r}, except by chance"
        for side in sides
        if side.graph
        for node in side.graph.nodes
        if node.op_type in _WORK_ON_TEXT or _parses_numbers(side.graph, node, texts)
    ]
    return notes


def _parses_numbers(graph: Graph, node: onnx.NodeProto, texts: set[str]) -> bool:
    return (
        node.op_type == "Cast"
        and attributes(node)["to"] != onnx.TensorProto.STRING
        and bool(graph.sources(node.input[0]) & texts)
        and all(each.op_type in _MOVE_ITEMS for each in graph.upstream(node.input))
    )
