"""`labelfuse predict` beside pandas and ONNX Runtime, on a million rows of 14 columns.

Writes predict.json.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

ROWS = 1_000_000
# As in the census table Adult: eight columns of words, and six of numbers.
WORDS = {f"word{at}": size for at, size in enumerate([2, 5, 6, 7, 9, 15, 16, 42])}
NUMBERS = [f"number{at}" for at in range(6)]


def write_files(model: Path, rows: Path) -> None:
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            name: random.choice([f"value {n}" for n in range(size)], ROWS)
            for name, size in WORDS.items()
        }
        | {name: random.normal(50, 20, ROWS).round(2).astype(np.float32) for name in NUMBERS}
    )
    frame.to_csv(rows, index=False)
    sample = frame[:5000]
    steps = make_column_transformer((OneHotEncoder(), list(WORDS)), (StandardScaler(), NUMBERS))
    fitted = make_pipeline(steps, LogisticRegression()).fit(sample, (sample["number0"] > 50) * 1)
    onnx.save(to_onnx(fitted, sample[:1], options={"zipmap": False}), model)


def with_pandas(model: Path, rows: Path, out: Path) -> None:
    frame = pd.read_csv(
        rows, dtype=dict.fromkeys(WORDS, object) | dict.fromkeys(NUMBERS, "float32")
    )
    feed = {name: column.to_numpy()[:, None] for name, column in frame.items()}
    labels, scores = onnxruntime.InferenceSession(model).run(None, feed)
    answers = {"label": labels, "probabilities_0": scores[:, 0], "probabilities_1": scores[:, 1]}
    pd.DataFrame(answers).to_csv(out, index=False)


def timed(run: Callable[[], object]) -> tuple[float, float]:
    """Nanoseconds on the clock, and of all threads' work."""
    clock, work = time.perf_counter(), sum(os.times()[:4])
    run()
    return (time.perf_counter() - clock) * 1e9, (sum(os.times()[:4]) - work) * 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("command", help="the path of an optimised labelfuse")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model, rows, ours, theirs = (Path(folder, name) for name in ("m.onnx", "rows", "a", "b"))
        write_files(model, rows)
        arguments = [given.command, "predict", model, rows, "-o", ours]
        contenders: dict[str, Callable[[], object]] = {
            "labelfuse": lambda: subprocess.check_output(arguments),
            "pandas and ONNX Runtime": lambda: with_pandas(model, rows, theirs),
        }
        times = {name: min(timed(run), timed(run)) for name, run in contenders.items()}
        got, expected = (pd.read_csv(each)["probabilities_1"] for each in (ours, theirs))
        if not np.allclose(got, expected, atol=1e-5):
            raise SystemExit("the scores differ")
    races = [
        {"name": f"predict/{kind}/{ROWS}", "label": "labelfuse"}
        | {f"ns:{name}": taken[at] for name, taken in times.items()}
        for at, kind in enumerate(["clock", "cpu"])
    ]
    (given.results / "predict.json").write_text(json.dumps({"benchmarks": races}))


if __name__ == "__main__":
    main()
