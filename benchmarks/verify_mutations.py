"""Changes one constant at a time in each exported pipeline, and counts the changes verify catches.

The constant is a key, a weight, a threshold, a mode, a feature number, a default or an index. Its
kind is drawn first, so rare kinds count as much as weights. A float moves by 0.1% to 100% of the
larger of its size and 1. Mutants that do not load or run are left out.

Whether a change matters is decided without labelfuse. Plain onnxruntime runs the model and its
mutant on the pipeline's training rows, and on as many again whose columns are shuffled apart and
hold a few unknown and missing values. The change matters if any answer differs. verify never sees
those rows.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

import labelfuse

sys.path.append(str(Path(__file__).parents[1] / "examples/models"))

Feed = dict[str, Any]
# These say how a tree is wired, and onnxruntime does not check them all.
WIRING = ("treeids", "nodeids", "hitrates")
MODES = [b"BRANCH_LEQ", b"BRANCH_LT", b"BRANCH_GTE", b"BRANCH_GT", b"BRANCH_EQ", b"BRANCH_NEQ"]


def training_table(name: str) -> Any:  # noqa: ANN401
    import export_pipelines

    if name in export_pipelines.pipelines():
        return export_pipelines.make_orders()[0]
    import export_one_hot_pipelines

    # The embeddings are not trained, but have the columns of the medium pipelines.
    case = "medium_kmeans" if name.startswith("embedding_") else name
    return export_one_hot_pipelines.make_data(export_one_hot_pipelines.cases()[case])[0]


def witness_rows(name: str, model: onnx.ModelProto, random: np.random.Generator) -> Feed:
    table = training_table(name)
    columns = {each.name: [each.name] for each in model.graph.input}
    if "X" in columns:
        columns["X"] = [each for each in table if each not in ("price", "weight")]
    types = {each.name: each.type.tensor_type.elem_type for each in model.graph.input}
    feed = {}
    for input, names in columns.items():
        trained = table[names].to_numpy(onnx.helper.tensor_dtype_to_np_dtype(types[input]))
        feed[input] = np.vstack([trained, random.permuted(trained, axis=0)])
    for input, values in feed.items():
        odd = values.copy()
        chosen = (random.random(odd.shape) < 0.02) & (np.arange(len(odd)) >= len(table))[:, None]
        odd[chosen] = {"O": "never seen", "f": np.nan, "i": -7}[odd.dtype.kind]
        # A one-hot may refuse unknown values.
        if answers(
            model,
            {key: each[chosen.any(axis=1)][:5] for key, each in (feed | {input: odd}).items()},
        ):
            feed[input] = odd
    return feed


def answers(model: onnx.ModelProto, feed: Feed) -> list[Any] | None:
    """Comparable with ==, or empty if the model refuses the rows, or None if it does not load."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    except Exception:
        return None
    results: list[Any] = []
    for start in range(0, len(next(iter(feed.values()))), 200):
        try:
            outputs = session.run(None, {k: each[start : start + 200] for k, each in feed.items()})
        except Exception:
            return []
        for each in outputs:
            if isinstance(each, list):
                results.append(list(each[0]))
                each = np.array([list(row.values()) for row in each])
            if each.dtype.kind == "f":
                each = np.where(np.isnan(each), np.nan, each)
            results.append(each.tolist() if each.dtype.kind == "O" else each.tobytes())
    return results


def changed(value: Any, others: Any, random: np.random.Generator) -> Any:  # noqa: ANN401
    """A float moves by 0.1% to 100% of the larger of itself and 1. The rest become a neighbour."""
    other = others[random.integers(len(others))]
    if isinstance(value, bytes | str):
        if value in MODES:
            return MODES[random.integers(len(MODES))]
        return other if other != value and random.random() < 0.5 else value * 2 or other
    sign = int(random.choice([-1, 1]))
    if isinstance(value, float):
        return value + sign * max(abs(value), 1) * 10 ** random.uniform(-3, 0)
    return other if other != value else value + 1


def places(model: onnx.ModelProto) -> Iterator[tuple[str, Any]]:
    """Each list of constants, with its kind."""
    for tensor in model.graph.initializer:
        yield "initializer", tensor
    for node in model.graph.node:
        for each in node.attribute:
            is_list = each.floats or each.ints or each.strings
            if (
                is_list or each.name.startswith(("default_", "replaced_"))
            ) and not each.name.endswith(WIRING):
                yield f"{node.op_type}.{each.name}", each


def mutate(model: onnx.ModelProto, random: np.random.Generator) -> tuple[str, onnx.ModelProto]:
    """Draws a kind of constant first, so that long lists of weights do not crowd out thresholds."""
    mutant = onnx.ModelProto()
    mutant.CopyFrom(model)
    found = list(places(mutant))
    kind = str(random.choice(sorted({kind for kind, _ in found})))
    lists = [each for name, each in found if name == kind]
    place = lists[random.integers(len(lists))]
    if isinstance(place, onnx.TensorProto):
        values = numpy_helper.to_array(place).copy()
        at = int(random.integers(values.size))
        values.flat[at] = changed(values.item(at), values.ravel().tolist(), random)
        place.CopyFrom(numpy_helper.from_array(values, place.name))
    elif items := place.floats or place.ints or place.strings:
        at = int(random.integers(len(items)))
        if items[at] != b"LEAF":
            items[at] = changed(items[at], [each for each in items if each != b"LEAF"], random)
    else:
        field = {place.FLOAT: "f", place.INT: "i", place.STRING: "s"}[place.type]
        setattr(place, field, changed(getattr(place, field), [getattr(place, field)], random))
    return kind, mutant


def measure(path: Path, count: int, seed: int, log: Callable[[str], None] = print) -> Counter[str]:
    """How many changes `matter`, and how many of those were `caught`."""
    random = np.random.default_rng([seed, *path.stem.encode()])
    model = onnx.load(path)
    feed = witness_rows(path.stem, model, random)
    expected = answers(model, feed)
    if not expected:
        raise SystemExit(f"{path} refuses its training rows")
    totals: Counter[str] = Counter()
    while totals["matter"] < count:
        kind, mutant = mutate(model, random)
        got = answers(mutant, feed)
        totals["drawn"] += 1
        # A mutant that does not load or run is too easy to count.
        if got and got != expected:
            totals["matter"] += 1
            if labelfuse.verify(model, mutant).first_difference:
                totals["caught"] += 1
            else:
                log(f"missed: {kind} in {path.stem}, draw {totals['drawn']}")
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what examples/models/export_*.py wrote")
    parser.add_argument("--count", type=int, default=20, help="changes that matter, for each model")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    totals: Counter[str] = Counter()
    for path in sorted(given.folder.rglob("*.onnx")):
        found = measure(path, given.count, given.seed)
        print(f"{path.stem}: {found['caught']} of {found['matter']}", flush=True)
        totals += found
    if not totals:
        raise SystemExit(f"there is no model in {given.folder}")
    share = totals["caught"] / totals["matter"]
    print(f"caught {totals['caught']} of {totals['matter']} changes that matter ({share:.1%})")
    print(f"{totals['drawn']} changes were drawn")


if __name__ == "__main__":
    main()
