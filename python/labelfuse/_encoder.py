"""Lookup tables."""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import onnx

from . import _core
from ._arguments import Array, as_column, as_default, as_integer, as_text, choose
from ._column_reader import frame_columns, read_array
from ._errors import Error, NotFoundError

OnRepeat = Literal["reject", "first", "last"]


class Encoder(Mapping[Any, Any]):
    """An immutable table from strings or numbers to strings or numbers, with a default.

    Give keys and values, or one dict or pandas Series. Without a default, unknown keys give what
    ONNX gives: "_Unused", -1 or -0.0. `on_repeat` says which value a repeated key keeps.

    It is a read-only mapping too: a call gives the default for an unknown key, and `[]` raises.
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
            if isinstance(keys, Encoder):
                default = keys._outcomes[-1] if default is None else default
                values, keys = keys.values(), keys.keys()
            elif hasattr(keys, "to_numpy") and hasattr(keys, "iloc") and hasattr(keys, "index"):
                keys, values = keys.index, keys
            elif isinstance(keys, Mapping):
                values = keys.values()
            else:
                raise Error("the values are missing; give keys and values, or a dict")
        outcomes = as_column(values, "values")
        if default is None:
            default = {"O": "_Unused", "f": -0.0, "i": -1}.get(outcomes.dtype.kind, 0)
        fallback = as_default(default)
        if outcomes.size == 0 and outcomes.dtype.hasobject:
            outcomes = fallback[:0]
        if outcomes.dtype.hasobject != fallback.dtype.hasobject:
            kind = "string" if outcomes.dtype.hasobject else "number"
            raise Error(f"the default {default!r:.60} is unlike the values; give a {kind}")
        policy = choose(_core.OnRepeat, on_repeat, "on_repeat")
        self._hold(_core.Table(as_column(keys, "keys"), outcomes, fallback, policy))

    @classmethod
    def _of(cls, table: _core.Table) -> "Encoder":
        made = cls.__new__(cls)
        made._hold(table)
        return made

    def _hold(self, table: _core.Table) -> None:
        """Builds all that a lookup needs, so that none has to wait."""
        self._table = table
        self._positions = _core.KeyPositions(table)
        self._outcomes = np.concatenate([table.values(), table.fallback()])

    def _position_of(self, key: object) -> int:
        """The position after the last for anything that is no key."""
        is_number = isinstance(key, np.number | np.bool_) and not isinstance(key, np.timedelta64)
        return self._positions.find(key.item() if is_number else key)  # type: ignore[attr-defined]

    def _look_up(self, keys: object) -> Array:
        outcomes = self._outcomes
        if (columns := frame_columns(keys)) is not None:
            values = np.empty((len(keys), len(columns)), outcomes.dtype)  # type: ignore[arg-type]
            for at, each in enumerate(columns):
                found = self._look_up(each)
                if found.ndim != 1:
                    raise Error(f"column {at} holds collections; give it one key in each row")
                values[:, at] = found
            return values
        column, shape = read_array(keys)
        if outcomes.dtype.hasobject:
            return outcomes.take(self._positions.locate(column)).reshape(shape)
        values = np.empty(len(column), outcomes.dtype)
        self._positions.look_up(column, outcomes, values)
        return values.reshape(shape)

    def __call__(self, keys: Any) -> Any:  # noqa: ANN401
        """One value for one key, an array of the same shape for many, and a Series for a Series.

        A missing key, such as None, pandas' NA or a null, gives the default, unless NaN is a key.
        """
        if (position := self._position_of(keys)) < len(self._table):
            return self._outcomes.item(position)
        values = self._look_up(keys)
        if values.ndim == 0:
            return values.item()
        if not hasattr(keys, "iloc"):
            return values
        labels = {"name": keys.name} if values.ndim == 1 else {"columns": keys.columns}
        return type(keys)(values, index=keys.index, copy=False, **labels)

    @property
    def default(self) -> Any:  # noqa: ANN401
        """What an unknown key gives."""
        return self._table.fallback().item()

    def keys(self) -> Array:  # type: ignore[override]
        """The keys, in their given order."""
        return self._table.keys()

    def values(self) -> Array:  # type: ignore[override]
        """The values, in the order of the keys."""
        return self._table.values()

    def items(self) -> list[tuple[Any, Any]]:  # type: ignore[override]
        """Each key with its value."""
        return list(zip(self.keys().tolist(), self.values().tolist(), strict=True))

    def to_model(
        self, *, input: str = "input", output: str = "output", ml_opset: int = 0
    ) -> onnx.ModelProto:
        """A model from a vector of keys to their values. Opset 0 is the lowest that runs it."""
        names = as_text(input, "input"), as_text(output, "output")
        opset = as_integer(ml_opset, "ml_opset")
        return onnx.load_from_string(_core.make_model(self._table, *names, opset))

    def to_header(self, name: str) -> str:
        """The text of a C++ header with this table as a static encoder."""
        return self._table.header(as_text(name, "the name"))

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.keys().tolist())

    def __contains__(self, key: object) -> bool:
        return self._position_of(key) < len(self._table)

    def __getitem__(self, key: object) -> Any:  # noqa: ANN401
        position = self._position_of(key)
        if position == len(self._table):
            raise NotFoundError(f"{key!r:.60} is not a key; call the encoder to get its default")
        return self._outcomes.item(position)

    if not TYPE_CHECKING:

        def __getattribute__(self, name: str) -> object:
            # pandas' `map` would take an object with this attribute for a dict, and give NaN for
            # unknown keys in place of the default. `[]` finds the method on the class.
            if name == "__getitem__":
                raise AttributeError("an Encoder hides __getitem__ from pandas; use [] or get")
            return object.__getattribute__(self, name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Encoder) and self._table.equals(other._table)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.keys(), self.values(), self._table.fallback())

    def __repr__(self) -> str:
        first = zip(self._table.first_keys(3).tolist(), self._outcomes[:3].tolist(), strict=False)
        entries = [f"{key!r:.30}: {value!r:.30}" for key, value in first]
        if len(self) > 3:
            entries.append(f"... {len(self) - 3} more")
        return f"Encoder({{{', '.join(entries)}}}, default={self.default!r:.30})"


def _unpickle(keys: Array, values: Array, default: Array) -> Encoder:
    """Stored pickles name this function, so it keeps its name and arguments."""
    return Encoder(keys, values, default=default[0])


def _expect_encoder(table: object) -> Encoder:
    if not isinstance(table, Encoder):
        raise Error(f"a table must be an Encoder, not {type(table).__name__}; pass it to Encoder")
    return table


def compose(first: Encoder, *steps: Encoder) -> Encoder:
    """One table that gives what these give one after another, for unknown keys too."""
    tables = [_expect_encoder(step)._table for step in (first, *steps)]
    return Encoder._of(reduce(_core.Table.then, tables))


def merge(base: Encoder, patch: Encoder | Mapping[Any, Any]) -> Encoder:
    """`base` with the entries of `patch`, whose value wins where both have a key.

    New keys come last. The default and the dtypes are those of `base`, and an entry that does not
    fit them raises `Error`.
    """
    table = _expect_encoder(base)._table
    changes = patch if isinstance(patch, Encoder) else Encoder(patch)
    return Encoder._of(table.merged(changes._table))


def invert(table: Encoder, default: object = None, *, on_repeat: OnRepeat = "reject") -> Encoder:
    """The table from values to keys."""
    table = table if isinstance(table, Encoder) else Encoder(table)
    return Encoder(table.values(), table.keys(), default=default, on_repeat=on_repeat)
