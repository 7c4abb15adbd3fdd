"""A whole model that runs without a runtime."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import onnx

from . import _core
from ._arguments import Array, as_integer, as_names, as_text
from ._errors import Error
from ._estimator import EstimatorMethods
from ._feeds import Feeds, remember
from ._missing import record_missing
from ._models import Model, _read


@dataclass(frozen=True)
class Port:
    """An input or an output, as onnxruntime describes it. A ZipMap's columns have `labels`."""

    name: str
    type: str
    shape: list[int | None]
    labels: list[Any] | None = None


def _ports(rows: list[tuple[Any, ...]]) -> list[Port]:
    return [
        Port(name, f"tensor({type})", [None if extent < 0 else extent for extent in shape], labels)
        for name, type, shape, _, labels in rows
    ]


class Predictor(EstimatorMethods):
    """What `compile` gives. It is immutable and safe to share between threads, and it pickles."""

    __module__ = "labelfuse"

    def __init__(self, compiled: _core.Predictor, threads: int = 0, /) -> None:
        """Not public."""
        if not isinstance(compiled, _core.Predictor):
            raise Error("a Predictor is not made directly; call labelfuse.compile(model)")
        self._compiled = compiled
        self._threads = threads
        self._feeds = Feeds(compiled)
        outputs = compiled.outputs()
        self._output_names = [each[0] for each in outputs]
        self._output_places: dict[str, list[int]] = {}
        for at, each in enumerate(outputs):
            self._output_places.setdefault(each[3], []).append(at)
        self._output_places |= {name: [at] for at, name in enumerate(self._output_names)}
        self._all = compiled.request(range(len(outputs)))
        self._requests: dict[tuple[str, ...], _core.Request] = {}

    def run(
        self, output_names: Iterable[str] | None, input_feed: object, run_options: object = None
    ) -> list[Array]:
        """These outputs, or all for None, as `InferenceSession.run` gives them.

        A ZipMap gives its tensor. The feed is a dict of arrays, columns or single values, a list of
        records, or a pandas, polars or pyarrow frame. If the model refuses a row, `Error` names the
        row, its column and its value. `run_options` is accepted, and has no effect.

            labels, probabilities = predictor.run(None, frame)
        """
        request = self._all if output_names is None else self._request(output_names)
        return self._compiled.run(request, input_feed, self._feeds, self._threads, False)

    def try_run(
        self, output_names: Iterable[str] | None, input_feed: object
    ) -> tuple[list[Array], Array]:
        """As `run`, and for each row whether it is refused, which then costs no other row.

        A refused row's outputs are NaN, 0 or None, and `run` on it alone gives the reason.

            (labels, probabilities), refused = predictor.try_run(None, frame)
        """
        request = self._all if output_names is None else self._request(output_names)
        *outputs, refused = self._compiled.run(
            request, input_feed, self._feeds, self._threads, True
        )
        return outputs, refused

    def _request(self, output_names: Iterable[str]) -> _core.Request:
        if type(output_names) is list:
            with suppress(KeyError, TypeError):
                return self._requests[tuple(output_names)]
        names = tuple(as_names(output_names, "an output's name"))
        places = [self._place_of(name) for name in names]
        return remember(
            self._requests, names, self._compiled.request(places) if places else self._all
        )

    def _place_of(self, name: str) -> int:
        places = self._output_places.get(name, [])
        if len(places) == 1:
            return places[0]
        cause = "several outputs are the column" if places else "there is no output"
        choices = [self._output_names[at] for at in places] or self._output_names
        known = ", ".join(repr(each)[1:-1] for each in choices)
        raise Error(f"{cause} {name!r}; choose from {known}", code="not_found")

    def get_inputs(self) -> list[Port]:
        """In the model's order, without those that have a default value."""
        return _ports(self._compiled.inputs())

    def get_outputs(self) -> list[Port]:
        """In the model's order."""
        return _ports(self._compiled.outputs())

    def to_header(self, name: str) -> str:
        """The text of a C++ header that defines `name::row`, `name::result` and `name::predict`."""
        return self._compiled.to_header(as_text(name, "the name"))

    def to_c_source(self, name: str) -> tuple[str, str]:
        """The texts of a C++ source file and of its C99 header, which declares `name_predict`."""
        return self._compiled.to_c_source(as_text(name, "the name"))

    def _model_bytes(self) -> bytes:
        return self._feeds.model_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._compiled.to_bytes(), self._threads)

    def __repr__(self) -> str:
        outputs = ", ".join(repr(each)[1:-1] for each in self._output_names)
        return f"<labelfuse.Predictor: {len(self._compiled.inputs())} in, {outputs} out>"


def _unpickle(stored: bytes, threads: int = 0) -> Predictor:
    """Stored pickles name this function, so it keeps its name and arguments."""
    return Predictor(_core.Predictor.from_bytes(stored), threads)


def compile(
    model: Model | Any,  # noqa: ANN401
    rows: object = None,
    *,
    missing: Mapping[str, object] | None = None,
    threads: int = 0,
) -> Predictor:
    """A model as a predictor, which needs neither onnxruntime nor a C++ compiler.

    `missing` gives the value that a null counts as in some columns, or None for an unknown key.
    A large batch is shared between `threads`, of which 0 means one for each core.
    Raises `Error` if `check` finds the model defective, or with each node that cannot be compiled.
    A fitted estimator is first converted and checked on `rows`, as by `convert`.

        predictor = labelfuse.compile("churn.onnx")
        predictor = labelfuse.compile(pipeline, frame)
    """
    count = as_integer(threads, "threads", 0, 1024)
    if rows is not None or hasattr(model, "predict") or hasattr(model, "transform"):
        model, predictor = _checked_model(model, rows, must_compile=True)
        if predictor is not None and not missing:
            return Predictor(predictor._compiled, count)
    opened = _read(model)
    record_missing(opened, missing)
    return Predictor(_core.Predictor.compile(opened), count)


def convert(fitted: Any, rows: object) -> onnx.ModelProto:  # noqa: ANN401
    """A fitted estimator or pipeline as a plain ONNX model, with an input for each column it reads.

    `rows` are some that it takes, such as those it was trained on. The model is compared with the
    estimator on them, and on variants with nulls and unknown categories. Raises `Error`, with the
    step's name, if one cannot be converted or differs by more than rounding.

        onnx.save(labelfuse.convert(pipeline, frame), "churn.onnx")
    """
    return _checked_model(fitted, rows, must_compile=False)[0]


def _checked_model(
    fitted: object, rows: object, *, must_compile: bool
) -> tuple[onnx.ModelProto, Predictor | None]:
    if not (hasattr(fitted, "predict") or hasattr(fitted, "transform")):
        raise Error(
            f"rows go with a fitted estimator, and {type(fitted).__name__} has neither predict nor "
            "transform; give a model without rows"
        )
    if rows is None:
        raise Error("an estimator is converted with some of its rows; call compile(fitted, rows)")
    try:
        import onnxruntime  # noqa: F401

        from ._convert import checked_model
    except ImportError as problem:
        raise Error(
            f"converting an estimator needs {problem.name}; pip install 'labelfuse[convert]'"
        ) from None
    return checked_model(fitted, rows, must_compile=must_compile)
