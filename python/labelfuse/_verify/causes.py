"""Known reasons why a model disagrees with something that it should match."""

from itertools import product

import numpy as np
import onnx

from .._reports import Difference, VerifyReport
from .answers import Runner, is_near, is_tie, show, tensor_of
from .faults import runtime_fault
from .graph import attributes
from .rows import OwnRows
from .sides import Side
from .space import Space

ROUNDING = 1e-5


def _minds_nan(node: onnx.NodeProto) -> bool:
    tracks = attributes(node).get("nodes_missing_value_tracks_true", [])
    return node.op_type in ("Imputer", "IsNaN") or any(tracks)


def _column_at_a_threshold(found: Difference, b: Runner, space: Space, tolerance: float) -> str:
    """A column that needs only a nudge for b to give a's answer."""
    numbers = [name for name, x in found.row.items() if isinstance(x, float) and np.isfinite(x)]
    for name, sign in product(numbers[:500], (1, -1)):
        value = found.row[name]
        row = space.row_of({**found.row, name: value + sign * ROUNDING * max(abs(value), 1)})
        answer = (b.run(space.feed(row[None])) or {}).get(found.output)
        if answer is not None and is_near(found.a, show(tensor_of(answer)), tolerance):
            return name
    return ""


def _rounding_cause(found: Difference, b: Runner, space: Space, tolerance: float) -> str:
    """A difference in the last bits of one step can be a large one after the next."""
    if column := _column_at_a_threshold(found, b, space, tolerance):
        return (
            f"the row lies at a threshold: b gives a's answer if {column!r} moves by 1e-5 of its "
            "size. Rounding picks the side there, as between doubles and an export's floats"
        )
    answers = b.run(space.feed(space.row_of(found.row)[None])) or {}
    is_label = np.asarray(found.b).dtype.kind in "iU"
    if is_label and any(is_tie(tensor_of(each), tolerance) for each in answers.values()):
        return "the row's two best scores tie within the tolerance, so rounding picks the label"
    return ""


def _fault_of_runtime(found: Difference, sides: list[Side], space: Space, tolerance: float) -> str:
    """Two models that both run in the runtime share its faults. A reference is no side."""
    inside = [side for side in sides if side.is_in_runtime]
    graphs = [side.graph for side in inside + sides if side.graph]
    if len(inside) != 1 or not graphs:
        return ""
    right = found.a if inside[0] is sides[-1] else found.b
    feed = space.feed(space.row_of(found.row)[None])
    near = max(tolerance, ROUNDING)
    return runtime_fault(graphs[0], found, feed, lambda got: is_near(right, show(got), near))


def likely_cause(report: VerifyReport, sides: list[Side], own: OwnRows, tolerance: float) -> str:
    """For a difference that is more than the rounding of a score."""
    found = report.first_difference
    if found is None or not found.output:
        return ""
    if fault := _fault_of_runtime(found, sides, own.space, tolerance):
        return fault
    nodes = [node for side in sides if side.graph for node in side.graph.nodes]
    trees = [node for node in nodes if node.op_type.startswith("TreeEnsemble")]
    if any(min(attributes(node).get("nodes_featureids", [0])) < 0 for node in trees):
        return "a tree tests a negative feature number, so its answers depend on the row before"
    has_nan = any(value != value for value in found.row.values())
    if report.rows_differing and has_nan and trees and not any(map(_minds_nan, nodes)):
        return "the row has a NaN, and the exported trees do not say where one goes"
    if report.rows_differing and (lost := own.lost_digits(found.row)):
        return lost
    b = sides[-1].runners(sides[0])[0]
    return _rounding_cause(found, b, own.space, tolerance) if tolerance > 0 else ""
