"""Any single object as the string, number or null that a model's column takes it for."""

import datetime
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from ._encoder import Encoder
from ._errors import Error

TIMES = datetime.date, datetime.timedelta, np.datetime64, np.timedelta64
_NULL_TYPES = "NoneType", "NAType", "NaTType", "MaskedConstant"


def _unwrapped(item: Any) -> Any:  # noqa: ANN401
    """As one of Python's own objects, if it is a scalar of numpy or pyarrow. A null is None."""
    if type(item).__name__ in _NULL_TYPES:
        return None
    if hasattr(item, "as_py"):
        item = item.as_py()
    elif hasattr(item, "__array__") and (one := np.asarray(item)).ndim == 0:
        # In nanoseconds, numpy would give a time as an integer.
        is_time = one.dtype.kind in "Mm" and np.datetime_data(one.dtype)[0] != "D"
        item = (one.astype(f"{one.dtype.kind}8[us]") if is_time else one).item()
    if isinstance(item, Iterable) and not isinstance(item, str | bytes):
        raise Error("the rows differ in shape, or hold collections; give rows of one length")
    return None if isinstance(item, float | Decimal) and item != item else item


def as_number(item: object) -> object:
    """A string stays one, for the caller to refuse or to parse."""
    item = _unwrapped(item)
    if isinstance(item, Decimal):  # databases give their ids as decimals
        return int(item) if item.is_finite() and item == int(item) else float(item)
    if isinstance(item, np.floating):
        return float(item)
    if item is None or isinstance(item, int | float | str | bytes):
        return item
    raise Error(
        f"an item is of type {type(item).__name__}, and neither a string nor a number; "
        "convert it with str(), int() or float()"
    )


def spellings(item: object) -> list[str]:
    """Its own text first. Libraries and files spell a date or a duration in several ways."""
    texts = [str(item)]
    if isinstance(item, datetime.timedelta):
        texts.append(datetime.timedelta.__str__(item))
    if isinstance(item, datetime.date):
        midnight = datetime.time()
        if not isinstance(item, datetime.datetime):
            item = datetime.datetime.combine(item, midnight)
        texts += [str(item), item.isoformat()]
        if item.timetz() == midnight:
            texts.append(item.date().isoformat())
    return list(dict.fromkeys(texts))


def as_key(given: object, table: Encoder | None, *, spells_numbers: bool = True) -> object:
    """For a column of strings, which looks them up in `table`."""
    item = _unwrapped(given)
    if item is None or isinstance(item, str | bytes):
        return item
    if isinstance(item, int | float):
        return str(given) if spells_numbers else item
    texts = spellings(item)
    if table is None:
        return texts[0]
    for text in texts:
        if text in table:
            return text
    # It is unknown only if the keys are of its kind. Otherwise every such value would be.
    forms = {_form_of(text) for text in texts}
    keys = table._table.first_keys(64).tolist()
    if isinstance(item, datetime.date) and forms.isdisjoint(map(_form_of, keys)):
        raise Error(
            f"an item is the date {texts[0]}, but the model's keys are like {keys[:1]}; "
            "convert the dates to the text that it was trained on"
        )
    return texts[0]


def _form_of(text: str) -> str:
    return re.sub(r"\d", "0", text)
