"""How reports show: as the command's text, as a short `repr`, and as tables in a notebook."""

import dataclasses
import html
import reprlib
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

_Self = TypeVar("_Self", bound="Report")
_MOST_ROWS = 100

_brief = reprlib.Repr()
_brief.maxlist = 4
_brief.maxstring = _brief.maxother = 70


def printable(text: str) -> str:
    """With escapes for what would act on a terminal, or is no Unicode."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def first_items(items: Sequence[Any], count: int | None = None, limit: int = 8) -> str:
    """Such as `'a', 'b' and 3 more`. `count` is how many there are, if more than `items`."""
    more = (len(items) if count is None else count) - len(items[:limit])
    return ", ".join(map(_brief.repr, items[:limit])) + (f" and {more} more" if more else "")


def _cells(tag: str, cells: Iterable[object]) -> str:
    # Without "$", since a notebook would take the text between two of them for a formula.
    texts = (html.escape(printable(str(each))).replace("$", "<span>$</span>") for each in cells)
    return "<tr>" + "".join(f"<{tag}>{each}</{tag}>" for each in texts) + "</tr>"


def html_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    body = [_cells("td", row) for row in rows[:_MOST_ROWS]]
    if len(rows) > _MOST_ROWS:
        body.append(_cells("td", [f"... and {len(rows) - _MOST_ROWS} more"]))
    return f"<table><thead>{_cells('th', header)}</thead><tbody>{''.join(body)}</tbody></table>"


def _short(value: object) -> str:
    if isinstance(value, list | dict) and len(value) > 0:
        items = value.values() if isinstance(value, dict) else value
        if dataclasses.is_dataclass(first := next(iter(items))):
            return f"<{len(value)} {type(first).__name__}>"
    if hasattr(value, "graph"):
        return f"<model of {len(value.graph.node)} nodes>"
    return _brief.repr(value)


class Report:
    """The base of a dataclass that has `repr=False`."""

    _text: str | None = None

    def _worded(self: _Self, text: str) -> _Self:
        """Keeps the library's text for `str`. It is no field, so `asdict` and `==` ignore it."""
        object.__setattr__(self, "_text", text.rstrip("\n"))
        return self

    def _shown_fields(self) -> list[tuple[str, str]]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return [(each.name, _short(getattr(self, each.name))) for each in fields if each.repr]

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value}" for name, value in self._shown_fields())
        return f"{type(self).__name__}({fields})"

    def __str__(self) -> str:
        return repr(self) if self._text is None else self._text

    def _repr_html_(self) -> str:
        return html_table([type(self).__name__, ""], self._shown_fields())
