"""Shows by running them that two models give the same answers."""

from collections.abc import Iterable

import numpy as np

from ._answers import Answers, Session, distance
from ._arguments import Array, as_names
from ._core import Error
from ._models import Model, inspect
from ._reports import Difference, ModelSummary, TensorInfo, VerifyReport
from ._samples import Column, columns_from, feed, make_columns


class _Comparison:
    def __init__(self, a: Model, b: Model, outputs: list[str], tolerance: float) -> None:
        self.plain = Session(a, "a", optimizer=False), Session(b, "b", optimizer=False)
        self.tuned = Session(a, "a", optimizer=True), Session(b, "b", optimizer=True)
        self.outputs = outputs
        self.tolerance = tolerance
        self.batch_rows = 1
        self.compared = 0
        self.refused = 0
        self.largest = 0.0
        self.difference: Difference | None = None

    def _mismatch(self, a: Answers, b: Answers) -> tuple[str | None, float]:
        """The first output that differs, or "" if only one model refuses."""
        if a is None or b is None:
            return (None if a is b else ""), 0.0
        results = {name: distance(a[name], b[name], self.tolerance) for name in self.outputs}
        return next((name for name, (same, _) in results.items() if not same), None), max(
            gap for _, gap in results.values()
        )

    def _run(self, columns: list[Column], rows: Array) -> tuple[bool, Difference | None]:
        """Whether both models answer, and how they differ."""
        tensors = feed(columns, rows)
        a, b = (each.run(tensors, self.outputs) for each in self.plain)
        output, gap = self._mismatch(a, b)
        is_tuned = output is None and a is not None
        if is_tuned:
            plain = a
            a, b = (each.run(tensors, self.outputs) for each in self.tuned)
            # The runtime's optimiser can change a's answers itself. b may follow either.
            if self._mismatch(plain, b)[0] is not None:
                output, tuned_gap = self._mismatch(a, b)
                gap = max(gap, tuned_gap)
        self.largest = max(self.largest, gap)
        if output is None:
            return is_tuned, None
        row = {each.name: each.values.item(at) for each, at in zip(columns, rows[0], strict=True)}
        shown = [
            _show(answers, output, session)
            for answers, session in zip((a, b), self.tuned if is_tuned else self.plain, strict=True)
        ]
        return False, Difference(row, output, shown[0], shown[1], is_tuned)

    def try_rows(self, columns: list[Column], rows: Array) -> Array:
        """Which of these rows both models answer. A batch that fails is halved down to its rows."""
        if self.difference is not None or len(rows) == 0:
            return np.zeros(len(rows), bool)
        found = None
        if len(rows) <= self.batch_rows:
            answered, found = self._run(columns, rows)
            if answered or len(rows) == 1:
                self.compared += len(rows) if answered else 0
                self.refused += not answered and found is None
                self.difference = found
                return np.full(len(rows), answered)
        halves = np.concatenate([self.try_rows(columns, half) for half in np.array_split(rows, 2)])
        # Some differences show only in a batch.
        self.difference = self.difference or found
        return halves

    def speedup(self, columns: list[Column], rows: Array) -> float:
        tensors = feed(columns, rows)
        repeats = 200 if len(rows) == 1 else 5
        times = [
            [each.seconds(tensors, self.outputs) for each in self.tuned] for _ in range(repeats)
        ]
        a, b = np.median(times, axis=0)
        return float(a / b)


def _show(answers: Answers, output: str, session: Session) -> object:
    if answers is None:
        return f"refused: {session.last_refusal}"
    if not output:
        return "accepted"
    value = answers[output]
    return value.ravel()[:20].tolist() if isinstance(value, np.ndarray) else value[:1]


def _mix(columns: list[Column], count: int, random: np.random.Generator) -> Array:
    return np.stack([random.choice(each.accepted, count) for each in columns], axis=1)


def _find_first_row(run: _Comparison, columns: list[Column], random: np.random.Generator) -> bool:
    """Keys are likeliest to be accepted, so the first tries hold only those."""
    for attempt in range(400):
        limits = [
            max(each.tried_keys, 1) if attempt < 200 else len(each.values) for each in columns
        ]
        row = random.integers(limits) if attempt > 0 else np.zeros(len(columns), np.int64)
        if run.try_rows(columns, row[None])[0]:
            for column, at in zip(columns, row, strict=True):
                column.accepted = np.array([at])
            return True
    return False


def _explore(run: _Comparison, columns: list[Column], batch_rows: int) -> None:
    """Tries each value among values that are accepted, so that no refusal hides another column."""
    random = np.random.default_rng(0)
    if not _find_first_row(run, columns, random):
        return
    # Some models declare any number of rows, and take only one.
    takes_batches = (
        run.plain[0].run(feed(columns, _mix(columns, 2, random)), run.outputs) is not None
    )
    run.batch_rows = batch_rows if takes_batches else 1
    for at, column in enumerate(columns):
        for values in np.split(np.arange(len(column.values)), [column.tried_keys]):
            for part in np.array_split(values, 1 + len(values) // 10_000):
                rows = _mix(columns, len(part), random)
                rows[:, at] = part
                accepted = part[run.try_rows(columns, rows)]
                if run.difference is not None:
                    return
                column.seen.update(part.tolist())
                # NaN in one column would hide the others' differences in every later row.
                if column.values.dtype.kind == "f":
                    accepted = accepted[np.abs(column.values[accepted]) < 1e4]
                column.accepted = np.union1d(column.accepted, accepted)
    run.try_rows(columns, _mix(columns, 1000 if takes_batches else 100, random))
    for row in _mix(columns, 50, random):
        run.try_rows(columns, row[None])


def _batch_rows(models: list[ModelSummary], inputs: list[TensorInfo]) -> int:
    if any(each.shape == [] or (each.shape and each.shape[0] > 0) for each in inputs):
        return 1
    # A row of one-hots is as wide as their tables are long.
    width = max(
        sum(len(each.table or ()) for each in model.tables if each.is_one_hot) for model in models
    )
    return int(np.clip(2**23 // (width + 1), 2, 10_000))


def verify(
    a: Model,
    b: Model,
    *,
    rows: object = None,
    tolerance: float = 0.0,
    outputs: str | Iterable[str] | None = None,
) -> VerifyReport:
    """Runs both models in onnxruntime, with its optimiser off and on. True if they agree.

    The inputs are every key of every column in either model (a sample past a million), unknown
    keys, missing markers and edge numbers, and then `rows`, a dict of arrays or a DataFrame.
    Floats are compared by their bits, or within `tolerance` times the larger of 1 and their size.
    `outputs` limits the comparison, as after `select`. An input that both refuse is a match.
    """
    if not tolerance >= 0:
        raise Error(f"the tolerance must be 0 or more, not {tolerance}")
    models = [inspect(a), inspect(b)]
    names = [[each.name for each in model.outputs] for model in models]
    wanted = list(dict.fromkeys(names[0] + names[1])) if outputs is None else as_names(outputs)
    if not wanted or not all(name in each for name in wanted for each in names):
        problem = (
            f"a has the outputs {names[0]} and b has {names[1]}; choose outputs that both have"
        )
        return VerifyReport(0, 0, 0, 0, 0.0, None, None, None, problem)
    run = _Comparison(a, b, wanted, tolerance)
    needed = {name for session in run.plain for name in session.inputs}
    inputs = list(
        {
            each.name: each
            for model in models[::-1]
            for each in model.inputs
            if each.name in needed
        }.values()
    )
    if not inputs:
        raise Error("the models have no inputs to vary")
    own = [] if rows is None else columns_from(rows, inputs)
    columns = make_columns(inputs, models)
    _explore(run, columns, _batch_rows(models, inputs))
    if own:
        run.try_rows(own, np.repeat(np.arange(len(own[0].values))[:, None], len(own), axis=1))
    is_timed = run.difference is None and len(columns[0].accepted) > 0
    batch = (
        _mix(columns, min(run.batch_rows, 1000), np.random.default_rng(0))
        if is_timed
        else np.zeros(0)
    )
    refusal = run.plain[0].last_refusal
    found_nothing = run.compared == 0 and run.difference is None
    return VerifyReport(
        rows_compared=run.compared,
        rows_refused=run.refused,
        keys_covered=sum(at < each.tried_keys for each in columns for at in each.seen),
        keys_total=sum(each.keys for each in columns),
        largest_difference=run.largest,
        first_difference=run.difference,
        speedup_one_row=run.speedup(columns, batch[:1]) if is_timed else None,
        speedup_batch=run.speedup(columns, batch) if len(batch) > 1 else None,
        problem=f"both models refused every row ({refusal!r}); give rows that they take"
        if found_nothing
        else "",
    )
