"""Lookup tables."""

from collections.abc import Iterator, Mapping
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np
import onnx

from . import _core
from ._arguments import Array, as_array, as_column, choose

OnRepeat = Literal["reject", "first", "last"]


class Encoder:
    """An immutable table from strings or numbers to strings or numbers, with a default.

    Give keys and values, or one dict or pandas Series. Without a default, unknown keys give what
    ONNX gives: "_Unused", -1 or -0.0. `on_repeat` says which value a repeated key keeps.
    """

    def __init__(
        self,
        keys: object,
        values: object = None,
        *,
        default: object = None,
        on_repeat: OnRepeat = "reject",
    ) -> None:
        if values is None:
            if hasattr(keys, "to_numpy") and hasattr(keys, "index"):
                keys, values = keys.index, keys
            elif isinstance(keys, Mapping):
                values = keys.values()
            else:
                raise _core.Error("the values are missing; give keys and values, or a dict")
        outcomes = as_column(values, "values")
        if default is None:
            default = {"O": "_Unused", "f": -0.0, "i": -1}.get(outcomes.dtype.kind, 0)
        if outcomes.size == 0 and outcomes.dtype.hasobject:
            outcomes = as_array([default])[:0]
        self._table = _core.Table(
            as_column(keys, "keys"),
            outcomes,
            as_column([default], "default"),
            choose(_core.OnRepeat, on_repeat, "on_repeat"),
        )

    @classmethod
    def _of(cls, table: _core.Table) -> "Encoder":
        made = cls.__new__(cls)
        made._table = table
        return made

    @cached_property
    def _rows(self) -> _core.KeyRows:
        return _core.KeyRows(self._table)

    @cached_property
    def _outcomes(self) -> Array:
        return np.concatenate([self._table.values(), self._table.fallback()])

    @cached_property
    def _takes_strings(self) -> bool:
        return self._table.keys().dtype.hasobject

    def _locate(self, keys: object) -> Array:
        array = as_array(keys)
        if array.size == 0:
            return np.zeros(array.shape, np.int64)
        # A column with nothing but missing strings arrives as floats.
        if self._takes_strings and array.dtype.kind == "f" and np.isnan(array).all():
            return np.full(array.shape, len(self))
        return self._rows.locate(array.ravel()).reshape(array.shape)

    def __call__(self, keys: Any) -> Any:  # noqa: ANN401
        """One value for one key, an array of the same shape for many, and a Series for a Series.

        Among strings, None, NaN and pandas' NA are unknown keys, and give the default.
        """
        rows = self._locate(keys)
        if rows.ndim == 0:
            return self._outcomes.item(int(rows))
        values = self._outcomes.take(rows)
        if not hasattr(keys, "iloc"):
            return values
        labels = {"name": keys.name} if rows.ndim == 1 else {"columns": keys.columns}
        return type(keys)(values, index=keys.index, copy=False, **labels)

    @property
    def default(self) -> Any:  # noqa: ANN401
        """What an unknown key gives."""
        return self._table.fallback().item()

    def keys(self) -> Array:
        """The keys, in their given order."""
        return self._table.keys()

    def values(self) -> Array:
        """The values, in the order of the keys."""
        return self._table.values()

    def items(self) -> list[tuple[Any, Any]]:
        """Each key with its value."""
        return list(zip(self.keys().tolist(), self.values().tolist(), strict=True))

    def to_model(
        self, *, input: str = "input", output: str = "output", ml_opset: int = 0
    ) -> onnx.ModelProto:
        """A model from a vector of keys to their values. Opset 0 is the lowest that runs it."""
        return onnx.load_from_string(_core.make_model(self._table, input, output, ml_opset))

    def to_header(self, name: str) -> str:
        """The text of a C++ header with this table as a static encoder."""
        return self._table.header(name)

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.keys().tolist())

    def __contains__(self, key: object) -> bool:
        is_text = isinstance(key, str | bytes)
        if is_text != self._takes_strings or not (
            is_text or isinstance(key, int | float | np.number | np.bool_)
        ):
            return False
        return bool(self._locate(key) != len(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Encoder) and self._table.equals(other._table)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.keys(), self.values(), self._table.fallback())

    def __repr__(self) -> str:
        first = zip(self.keys()[:3].tolist(), self._outcomes[:3].tolist(), strict=False)
        entries = [f"{key!r:.30}: {value!r:.30}" for key, value in first]
        if len(self) > 3:
            entries.append(f"... {len(self) - 3} more")
        return f"Encoder({{{', '.join(entries)}}}, default={self.default!r:.30})"


def _unpickle(keys: Array, values: Array, default: Array) -> Encoder:
    """Stored pickles name this function, so it keeps its name and arguments."""
    return Encoder(keys, values, default=default[0])


def compose(first: Encoder, *steps: Encoder) -> Encoder:
    """One table that gives what these give one after another, for unknown keys too."""
    return Encoder._of(reduce(_core.Table.then, (step._table for step in steps), first._table))


def invert(table: Encoder, default: object = None, *, on_repeat: OnRepeat = "reject") -> Encoder:
    """The table from values to keys."""
    return Encoder(table.values(), table.keys(), default=default, on_repeat=on_repeat)
