"""One side of a comparison: a model, or an object that only runs."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from .._missing import Missing, missing_rules, record_missing
from .._models import _read
from .._predictor import Predictor
from .answers import Runner, load, names_from
from .graph import Graph, tensor_input
from .rows import NullRules
from .space import Input

_DTYPES = {"string": "O", "float": "float32", "double": "float64", "bool": "bool"} | {
    name: name for name in ["float16", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64))]
}


class Side:
    def __init__(self, thing: Any, label: str) -> None:  # noqa: ANN401
        self.label = label
        self.is_model = not hasattr(thing, "run")
        self.is_in_runtime = self.is_model or type(thing).__module__.startswith("onnxruntime")
        self.graph = Graph(thing) if self.is_model else None
        if isinstance(thing, Predictor):
            self.graph = Graph(thing._model_bytes())
        self.plain = load(thing, label, optimizer=False) if self.is_model else thing
        self.tuned = load(thing, label, optimizer=True) if self.is_model else thing

    def runners(self, other: "Side") -> tuple[Runner, Runner]:
        """With the optimiser off and on. What this side does not declare is as in the other."""
        outputs = names_from(other.plain, "get_outputs") or []
        graph = self.graph or other.graph
        labels = graph.class_labels() if graph else {}
        plain = Runner(self.plain, outputs, labels)
        return plain, Runner(self.tuned, outputs, labels) if self.is_model else plain

    def inputs(self) -> list[Input]:
        if self.graph and self.is_model:
            return self.graph.inputs()
        declared = self.plain.get_inputs() if hasattr(self.plain, "get_inputs") else []
        types = [
            str(getattr(each, "type", "")).removeprefix("tensor(").rstrip(")") for each in declared
        ]
        if not all(type in _DTYPES for type in types):
            return []
        return [
            tensor_input(each.name, np.dtype(_DTYPES[type]), getattr(each, "shape", None))
            for each, type in zip(declared, types, strict=True)
        ]


def merge_inputs(sides: list[Side]) -> list[Input]:
    """The inputs of both, as the first model that has each declares it."""
    merged: dict[str, Input] = {}
    for side in sorted(sides, key=lambda side: not side.is_model):
        for each in side.inputs():
            kept = merged.setdefault(each.name, each)
            if kept.map_keys is not None:
                kept.map_keys = list(dict.fromkeys(kept.map_keys + (each.map_keys or [])))
    return list(merged.values())


def null_rules(sides: list[Side], stated: Mapping[str, object] | None) -> NullRules:
    """Both sides are fed the same, by the rule of the first model that does not refuse a null."""

    @cache
    def of_side(side: Side) -> dict[str, list[Missing]]:
        if side.graph is None:
            return {}
        opened = _read(side.graph.model)
        record_missing(opened, stated)
        return missing_rules(opened)

    @cache
    def of_input(name: str) -> list[Missing]:
        found = [own for side in sides if (own := of_side(side).get(name))]
        return min(found, key=lambda own: any(e.kind == "error" for e in own), default=[])

    return of_input
