"""Python's objects in the forms that the compiled module takes. Each check raises `Error`."""

import enum
import numbers
import operator
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._column_reader import read_column
from ._errors import Error

Array = NDArray[Any]
_Choice = TypeVar("_Choice", bound=enum.Enum)


def _refusal(what: str, wanted: str, given: object) -> Error:
    return Error(f"{what} must be {wanted}, not {given!r:.60}")


def as_column(items: object, what: str) -> Array:
    """A table's keys or values: a flat array of numbers, or of objects for strings."""
    array, is_missing = read_column(items, what).to_numpy()
    if not is_missing.any():
        return array
    first = f"item {is_missing.argmax()} is missing, and a table cannot hold"
    if array.dtype.hasobject:
        raise Error(f"{first} None or NaN among strings; drop it, or replace it with a string")
    # A null in a typed column of numbers is stored as NaN, unless that would change another item.
    floats = array if array.dtype.kind == "f" else array.astype(np.float64)
    is_typed = hasattr(items, "__array__") and getattr(items, "dtype", None) is not np.dtype("O")
    if not is_typed or (floats is not array and floats.tolist() != array.tolist()):
        raise Error(f"{first} it among these {what}; drop it, or replace it with a number")
    floats[is_missing] = np.nan
    return floats


def as_default(default: object) -> Array:
    """A column of that one item."""
    if isinstance(default, Iterable) and not isinstance(default, str | bytes | np.ndarray):
        raise _refusal("the default", "one string or number", default)
    return as_column([default], "default")


def choose(choices: type[_Choice], name: object, what: str) -> _Choice:
    if not isinstance(name, str) or name not in choices.__members__:
        raise Error(f"there is no {what} {name!r}; choose from {', '.join(choices.__members__)}")
    return choices[name]


def as_text(text: object, what: str) -> str:
    if not isinstance(text, str):
        raise _refusal(what, "a string", text)
    try:
        text.encode()
    except UnicodeError:
        raise _refusal(what, "valid Unicode", text) from None
    return text


def as_names(names: object, what: str = "a name") -> list[str]:
    """One name, or several."""
    if isinstance(names, str | bytes) or not (isinstance(names, Iterable) and np.iterable(names)):
        return [as_text(names, what)]
    return [as_text(name, what) for name in names]


def as_flag(flag: object, what: str) -> bool:
    if not isinstance(flag, bool | np.bool_):
        raise _refusal(what, "True or False", flag)
    return bool(flag)


def as_integer(number: Any, what: str, low: int = -(2**63), high: int = 2**63 - 1) -> int:  # noqa: ANN401
    try:
        whole = operator.index(number)
    except TypeError:
        raise _refusal(what, "an integer", number) from None
    if not low <= whole <= high:
        raise _refusal(what, f"an integer from {low} to {high}", number)
    return whole


def as_real(number: Any, what: str) -> float:  # noqa: ANN401
    """Refuses an integer that a float would change."""
    try:
        real = float(number) if hasattr(number, "__float__") else None
    except (OverflowError, TypeError, ValueError):
        real = None
    if real is None or (isinstance(number, numbers.Integral) and real != int(number)):
        raise _refusal(what, "a number that float64 holds", number)
    return real


def as_pairs(pairs: Mapping[Any, Any] | None, what: str) -> list[tuple[Any, Any]]:
    if hasattr(pairs, "items"):
        return list(pairs.items())  # type: ignore[union-attr]
    if pairs is None or (isinstance(pairs, list | tuple) and not pairs):
        return []
    raise _refusal(what, "a dict", pairs)
