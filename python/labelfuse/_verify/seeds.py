"""The values that are tried first: the models' keys and words, and those that often go wrong."""

from typing import Any

import numpy as np

from .._arguments import Array
from .graph import Graph
from .space import NO_CODES, Input, Space, union
from .targets import phrases

_ODD_STRINGS = ["", " ", "nan", "NaN", "None", "_Unused", "0", "-1", "\u00e9\U0001f600"]
Phrases = dict[str, list[tuple[Any, ...]]]


def plain_values(input: Input) -> list[Any]:
    """Small ones, which leave a sigmoid sensitive to every weight."""
    if input.is_text:
        return ["labelfuse: unknown"]
    if input.dtype.kind == "f":
        return [1, 0, -0.0, -1, 0.5, *np.random.default_rng(0).normal(size=8)]
    return [1, 0, 2, 3]


def larger_values(input: Input) -> list[Any]:
    if input.dtype.kind == "f":
        return list(np.random.default_rng(1).normal(size=16) * np.repeat([10, 100], 8))
    return {"i": [-1, 10, 100], "u": [10, 100]}.get(input.dtype.kind, [])


def odd_values(input: Input) -> list[Any]:
    if input.dtype.kind == "f":
        limits = np.finfo(input.dtype)
        return [np.nan, np.inf, -np.inf, limits.max, limits.min, limits.tiny]
    if input.dtype.kind in "iu":
        least, most = np.iinfo(input.dtype).min, np.iinfo(input.dtype).max
        return [n for n in (2**24 + 1, -(2**24), 2**53 + 1, least, most) if least <= n <= most]
    return _ODD_STRINGS if input.is_text else []


def find_phrases(graphs: list[Graph]) -> Phrases:
    """The runs of words that the models look for, by the input that they would come from."""
    found: Phrases = {}
    for graph in graphs:
        for node in graph.nodes:
            for tensor, runs in phrases(graph, node):
                for name in graph.sources(tensor):
                    found.setdefault(name, []).extend(runs)
    return {name: list(dict.fromkeys(runs)) for name, runs in found.items()}


def _spellings(input: Input, run: tuple[Any, ...]) -> list[Any]:
    """A run's words, and the texts that a tokenizer of words or of characters would make it of."""
    if not input.is_text or len(run) == 1:
        return list(run)
    words = [str(word) for word in run]
    letters = ["".join(words).strip("\x02\x03")] if max(map(len, words)) == 1 else []
    return [*words, " ".join(words), *letters]


def find_keys(space: Space, graphs: list[Graph], runs: Phrases) -> list[Array]:
    """The codes of each column's keys."""
    tables: dict[str, list[Array]] = {}
    for graph in graphs:
        for each in graph.summary.tables:
            if each.table is not None:
                tables.setdefault(each.column, []).append(each.table.keys())
    keys = []
    for input in space.inputs:
        # A table whose column is not known may read any input of its kind.
        unplaced = [
            each for each in tables.get("", []) if (each.dtype.kind == "O") == input.is_text
        ]
        shared = [key for each in unplaced + tables.get(input.name, []) for key in each.tolist()]
        shared += [word for run in runs.get(input.name, []) for word in _spellings(input, run)]
        common = input.codes_for(shared) if shared else NO_CODES
        for name in input.column_names():
            own = tables.get(name, []) if name != input.name else []
            codes = (input.codes_for(each.tolist()) for each in own)
            keys.append(union(common, *codes) if own else common)
    return keys


def other_cases(input: Input, keys: Array) -> Array:
    """A few keys in other letter cases, for a model that may or may not fold them."""
    words: list[str] = input.decode(keys[:20]).tolist() if input.is_text else []
    return input.codes_for(case(word) for word in words for case in (str.upper, str.lower))


def sentences(space: Space, input: Input, runs: list[tuple[Any, ...]]) -> Array:
    """Texts of several words, for what weighs words beside each other or changes their case."""
    picks = space.random.integers(len(runs), size=(20, 5))
    texts = [" ".join(str(word) for at in row for word in runs[at]) for row in picks]
    return input.codes_for([*texts, *(text.title() for text in texts)])
