"""A whole model that runs without a runtime."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import _core
from ._arguments import Array, as_names, as_text
from ._errors import Error
from ._feeds import Input, read_inputs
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


class Predictor:
    """What `compile` gives. It is immutable and safe to share between threads, and it pickles."""

    __module__ = "labelfuse"

    def __init__(self, compiled: _core.Predictor, /) -> None:
        """Not public."""
        if not isinstance(compiled, _core.Predictor):
            raise Error("a Predictor is not made directly; call labelfuse.compile(model)")
        self._compiled = compiled
        self._constant_inputs = compiled.constant_inputs()
        self._inputs = [Input(*each[:4]) for each in compiled.inputs()]
        self._output_names = [each[0] for each in compiled.outputs()]

    def run(self, output_names: Iterable[str] | None, input_feed: object) -> list[Array]:
        """These outputs, or all for None, as `InferenceSession.run` gives them.

        A ZipMap gives its tensor. The feed is a dict of arrays or columns, or a pandas, polars or
        pyarrow frame. If the model refuses a row, `Error` names the row, its column and its value.
        It is also raised for an input that has a default value, which cannot be given.

            labels, probabilities = predictor.run(None, frame)
        """
        if output_names is None:
            return self._compiled.run_feed(input_feed, ()) or self._run_any(input_feed, [])
        names = as_names(output_names, "an output's name") or self._output_names
        for name in names:
            if name not in self._output_names:
                known = ", ".join(self._output_names)
                raise Error(f"there is no output {name!r}; choose from {known}", code="not_found")
        is_wanted = [name in names for name in self._output_names]
        found = self._compiled.run_feed(input_feed, is_wanted) or self._run_any(
            input_feed, is_wanted
        )
        return [found[self._output_names.index(name)] for name in names]

    def _run_any(self, feed: object, is_wanted: list[bool]) -> list[Array]:
        items, rows = read_inputs(feed, self._inputs, self._constant_inputs)
        return self._compiled.run_columns(items, rows, is_wanted)

    def get_inputs(self) -> list[Port]:
        """In the model's order, without those that have a default value."""
        return _ports(self._compiled.inputs())

    def get_outputs(self) -> list[Port]:
        """In the model's order."""
        return _ports(self._compiled.outputs())

    def to_header(self, name: str) -> str:
        """The text of a C++ header that defines `name::row`, `name::result` and `name::predict`."""
        return self._compiled.to_header(as_text(name, "the name"))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._compiled.to_bytes(),)

    def __repr__(self) -> str:
        return f"<labelfuse.Predictor: {len(self._inputs)} in, {', '.join(self._output_names)} out>"


def _unpickle(stored: bytes) -> Predictor:
    """Stored pickles name this function, so it keeps its name and arguments."""
    return Predictor(_core.Predictor.from_bytes(stored))


def compile(model: Model, *, missing: Mapping[str, object] | None = None) -> Predictor:
    """The model as a predictor, which needs neither onnxruntime nor a C++ compiler.

    Raises `Error` if `check` finds the model defective, or with each node that cannot be compiled.

        predictor = labelfuse.compile("churn.onnx")
    """
    opened = _read(model)
    record_missing(opened, missing)
    return Predictor(_core.Predictor.compile(opened))
