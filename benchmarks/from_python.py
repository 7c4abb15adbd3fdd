"""The package and the fused models as Python callers see them. Writes python.json."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
from races import Race, race
from sklearn.preprocessing import OrdinalEncoder

import labelfuse


def encode_strings(categories: int) -> Race:
    words = sorted(f"category {number}" for number in range(categories))
    codes = {word: code for code, word in enumerate(words)}
    picks = np.random.default_rng(1).integers(categories, size=1_000_000)
    column = pd.Series([f"category {number}" for number in picks], dtype=object)
    ours = labelfuse.Encoder(codes)
    matrix = column.to_numpy().reshape(-1, 1)
    ordinal = OrdinalEncoder(categories=[words]).fit(matrix[:10])
    if not (ours(column) == column.map(codes)).all():
        raise SystemExit("Encoder and pandas disagree")
    return race(
        f"python_encoder/{categories}",
        5,
        {
            "labelfuse": partial(ours, column),
            "Series.map": partial(column.map, codes),
            "OrdinalEncoder": partial(ordinal.transform, matrix),
        },
    )


def encode_columns(categories: int) -> list[Race]:
    """Each peer on its own library's column. Ours always gives plain numbers."""
    codes = {f"category {number}": number for number in range(categories)}
    picks = np.random.default_rng(1).integers(categories, size=1_000_000)
    categorical = pd.Series(pd.Categorical.from_codes(picks, list(codes)))
    texts = pl.Series(categorical.tolist())
    races = []
    # Series.map only renames the categories, unless two of them share a value.
    for case, table in ("distinct", codes), ("shared", {key: at // 2 for key, at in codes.items()}):
        peer = partial(categorical.map, table)
        races.append(race_on(f"pandas_{case}/{categories}", table, categorical, "Series.map", peer))
    for case, column in ("strings", texts), ("categorical", texts.cast(pl.Categorical)):
        peer = partial(column.replace_strict, codes, default=-1)
        races.append(race_on(f"polars_{case}/{categories}", codes, column, "replace_strict", peer))
    return races


def race_on(
    case: str, table: dict[str, int], column: object, peer: str, run_peer: Callable[[], object]
) -> Race:
    ours = partial(labelfuse.Encoder(table), column)
    if not np.array_equal(ours(), np.asarray(run_peer())):
        raise SystemExit(f"Encoder and {peer} disagree")
    return race(f"python_columns/{case}", 15, {"labelfuse": ours, peer: run_peer})


def known_rows(model: onnx.ModelProto, count: int) -> dict[str, Any]:
    summary = labelfuse.inspect(model)
    keys = {each.column: each.table.keys() for each in summary.tables if each.table}
    random = np.random.default_rng(1)
    rows = {}
    for each in summary.inputs:
        width = each.shape[-1] if each.shape else 1
        names = [each.name] if width == 1 else [f"{each.name}[{at}]" for at in range(width)]
        columns = [random.choice(keys.get(name, random.normal(size=9)), count) for name in names]
        rows[each.name] = np.stack(columns, axis=1).astype(
            {"string": "O", "float": "float32"}.get(each.type, each.type)
        )
    return rows


def run_model(path: Path) -> list[Race]:
    original = onnx.load(path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    models = {"optimised": labelfuse.optimize(original), "original": original}
    sessions = {
        name: onnxruntime.InferenceSession(model.SerializeToString(), options)
        for name, model in models.items()
    }
    races = []
    for count, rounds in (1, 500), (10_000, 5):
        rows = known_rows(original, count)
        runs: dict[str, Callable[[], object]] = {
            name: partial(each.run, None, rows) for name, each in sessions.items()
        }
        races.append(race(f"python_latency/{path.stem}/{count}", rounds, runs))
    return races


def unzipped(path: Path) -> tuple[onnx.ModelProto, onnxruntime.InferenceSession]:
    """The export without its ZipMap, so that the runtime makes no dicts either."""
    model = labelfuse.unzip(path) if labelfuse.class_labels(path) else onnx.load(path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return model, onnxruntime.InferenceSession(model.SerializeToString(), options)


def race_session(
    name: str, rounds: int, ours: Callable[[], Any], theirs: Callable[[], Any]
) -> Race:
    if not np.allclose(ours()[-1], theirs()[-1], atol=1e-5):
        raise SystemExit(f"the predictor and the runtime disagree on {name}")
    return race(name, rounds, {"predictor": ours, "InferenceSession": theirs})


def as_people_hold(arrays: dict[str, Any]) -> dict[str, object]:
    frame = pd.DataFrame({name: array.ravel().tolist() for name, array in arrays.items()})
    records = frame.to_dict("records")
    feeds = {"pandas": frame, "polars": pl.DataFrame(records), "records": records}
    if len(frame) == 1:
        feeds["dict"] = records[0]
    return {f"python_feeds/{form}": feed for form, feed in feeds.items()}


def run_predictor(
    path: Path,
    batch_rounds: int,
    feeds_of: Callable[[dict[str, Any]], dict[str, object]] | None = None,
) -> list[Race]:
    """The runtime on ready arrays, and the predictor on those or on each feed made of them."""
    model, session = unzipped(path)
    predictor = labelfuse.compile(path, threads=1)
    races = []
    for count, rounds in (1, 2000), (10_000, batch_rounds):
        arrays = known_rows(model, count)
        feeds = feeds_of(arrays) if feeds_of else {f"python_predictor/{path.stem}": arrays}
        theirs = partial(session.run, None, arrays)
        races += [
            race_session(f"{name}/{count}", rounds, partial(predictor.run, None, feed), theirs)
            for name, feed in feeds.items()
        ]
    return races


def run_threads(path: Path) -> Race:
    """Every core beside one, on a long polars frame."""
    arrays = known_rows(onnx.load(path), 500_000)
    frame = pl.DataFrame({name: array.ravel().tolist() for name, array in arrays.items()})
    runs: dict[str, Callable[[], object]] = {
        name: partial(labelfuse.compile(path, threads=count).run, None, frame)
        for name, count in (("every core", 0), ("one thread", 1))
    }
    return race(f"python_threads/{path.stem}/{len(frame)}", 7, runs)


def start_predictor(path: Path) -> Race:
    result: Race = {"name": f"python_startup/{path.stem}", "label": "predictor"}
    script = Path(__file__).with_name("predictor_startup.py")
    for name, package in ("predictor", "labelfuse"), ("InferenceSession", "onnxruntime"):
        printed = [
            subprocess.check_output([sys.executable, script, package, path]) for _ in range(3)
        ]
        nanoseconds, megabytes = np.median(
            [[float(n) for n in each.split()] for each in printed], 0
        )
        result |= {f"ns:{name}": nanoseconds, f"MB:{name}": megabytes}
    return result


def predictor_races(pipelines: Path) -> list[Race]:
    names = [
        "small_logistic",
        "many_logistic",
        "many_boosted",
        "wide_lightgbm",
        "integers_lightgbm",
        "wide_xgboost",
        "small_forest",
        "many_forest",
    ]
    paths = [pipelines / "demo.onnx", *(pipelines / f"one_hot/{name}.onnx" for name in names)]
    return [each for path in paths for each in (*run_predictor(path, 5), start_predictor(path))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("pipelines", type=Path, help="what the scripts in examples/models export")
    given = parser.parse_args()
    one_hots = [
        given.pipelines / f"one_hot/{name}.onnx"
        for name in ("wide_boosted", "many_boosted", "small_logistic")
    ]
    races = [encode_strings(categories) for categories in (100, 10_000)]
    races += encode_columns(100) + encode_columns(10_000)
    races += [
        each
        for path in sorted(given.pipelines.glob("*.onnx")) + one_hots
        for each in run_model(path)
    ]
    races += predictor_races(given.pipelines)
    races += run_predictor(given.pipelines / "one_hot/small_logistic.onnx", 15, as_people_hold)
    races += [
        run_threads(given.pipelines / f"one_hot/small_{n}.onnx") for n in ("logistic", "forest")
    ]
    (given.results / "python.json").write_text(json.dumps({"benchmarks": races}))


if __name__ == "__main__":
    main()
