"""Python's objects in the forms that the compiled module takes."""

import enum
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._core import Error

Array = NDArray[Any]
_Choice = TypeVar("_Choice", bound=enum.Enum)


def as_array(items: object) -> Array:
    """A contiguous array of numbers, or of objects for strings."""
    if hasattr(items, "__array__"):
        array = np.asarray(items)
    else:
        # As objects, because numpy would turn numbers among strings into text, and drop final NULs.
        is_list = isinstance(items, Iterable) and not isinstance(items, str | bytes)
        array = np.array(list(items) if is_list else items, dtype=object)  # type: ignore[call-overload]
    if array.dtype.kind in "OUST":
        array = array.astype(object, copy=False)
        if array.size and not any(isinstance(item, str | bytes) for item in array.flat):
            array = _as_numbers(array)
    elif array.dtype.kind not in "biuf":
        raise Error(
            f"a table holds strings or numbers, not {array.dtype}; convert them with astype"
        )
    return np.asarray(array, dtype=array.dtype.newbyteorder("="), order="C")


def _as_numbers(objects: Array) -> Array:
    """Objects that are not all numbers stay, for the compiled module to name the odd one."""
    items = objects.ravel().tolist()
    numbers = np.array(items)
    if numbers.dtype.kind == "f" and all(isinstance(item, int) for item in items):
        if min(items) < 0:
            raise Error("no integer type holds both negative numbers and those past 2**63")
        numbers = np.array(items, dtype=np.uint64)
    is_numeric = numbers.dtype.kind in "biuf" and numbers.size == objects.size
    return numbers.reshape(objects.shape) if is_numeric else objects


def as_column(items: object, what: str) -> Array:
    array = as_array(items)
    if array.ndim != 1:
        raise Error(f"the {what} must be a flat sequence, not of shape {array.shape}")
    return array


def choose(choices: type[_Choice], name: str, what: str) -> _Choice:
    if name not in choices.__members__:
        raise Error(f"there is no {what} {name!r}; choose from {', '.join(choices.__members__)}")
    return choices[name]


def as_names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
