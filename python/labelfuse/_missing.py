"""What a null means in a model's columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _core
from ._arguments import as_default, as_pairs, as_text


@dataclass(frozen=True)
class Missing:
    """A null counts as a `value`, or as an `unknown` key, or is an `error` for this `reason`.

    `value` is what to feed a runtime in its place, so for an unknown key one that no table lists.
    """

    kind: Literal["value", "unknown", "error"]
    value: Any
    reason: str = field(repr=False)


def missing_rules(model: _core.Model) -> dict[str, list[Missing]]:
    """For each input, a rule for each of its columns, or a single one if they are all alike."""
    found = _core.missing_rules(model)
    return {name: [Missing(*each) for each in rules] for name, rules in found.items()}


def record_missing(model: _core.Model, choices: Mapping[str, object] | None) -> None:
    """Records the value that a null counts as in each of these columns; None is an unknown key."""
    _core.record_missing(
        model,
        [
            (as_text(name, "a column's name"), None if value is None else as_default(value))
            for name, value in as_pairs(choices, "missing")
        ],
    )
