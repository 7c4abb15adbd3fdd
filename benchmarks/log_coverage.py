"""`labelfuse coverage` beside pandas, on a million rows of ten columns. Writes coverage.json."""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
from onnx import TensorProto, helper

ROWS = 1_000_000
SIZES = [3, 8, 20, 50, 100, 200, 500, 1000, 2500, 10_000]
WORDS = {f"column{at}": [f"value {n}" for n in range(size)] for at, size in enumerate(SIZES)}


def write_model(path: Path) -> None:
    nodes = [
        helper.make_node(
            "OneHotEncoder", [name], [f"{name}_hot"], domain="ai.onnx.ml", cats_strings=words
        )
        for name, words in WORDS.items()
    ]
    inputs = [helper.make_tensor_value_info(n, TensorProto.STRING, [None, 1]) for n in WORDS]
    outputs = [helper.make_tensor_value_info(f"{n}_hot", TensorProto.FLOAT, None) for n in WORDS]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 2)]
    graph = helper.make_graph(nodes, "coverage", inputs, outputs)
    onnx.save(helper.make_model(graph, opset_imports=opsets), path)


def write_log(path: Path) -> None:
    """One value in a hundred is unknown."""
    random = np.random.default_rng(1)
    columns = []
    for words in WORDS.values():
        values = random.choice(np.array(words, object), ROWS)
        values[::100] = random.choice([f"new {n}" for n in range(50)], ROWS // 100)
        columns.append(values)
    path.write_text("\n".join(map(",".join, [WORDS, *zip(*columns, strict=True)])))


def with_pandas(log: Path, dtype: str) -> list[int]:
    frame = pd.read_csv(log, dtype=dtype, na_filter=False)
    return [
        int(frame[name][~frame[name].isin(words)].value_counts().sum())
        for name, words in WORDS.items()
    ]


def with_command(command: str, model: Path, log: Path) -> list[int]:
    printed = subprocess.check_output([command, "coverage", model, log, "--json"])
    return [each["unknown"] for each in json.loads(printed)["columns"]]


def cpu_ns(run: Callable[[], list[int]]) -> float:
    start = sum(os.times()[:4])
    if run() != [ROWS // 100] * len(WORDS):
        raise SystemExit("the counts are wrong")
    return (sum(os.times()[:4]) - start) * 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("command", help="the path of an optimised labelfuse")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model, log = Path(folder, "model.onnx"), Path(folder, "log.csv")
        write_model(model)
        write_log(log)
        contenders: dict[str, Callable[[], list[int]]] = {
            "labelfuse": lambda: with_command(given.command, model, log),
            "pandas": lambda: with_pandas(log, "object"),
            "pandas, categorical": lambda: with_pandas(log, "category"),
        }
        times = {f"ns:{name}": min(cpu_ns(run), cpu_ns(run)) for name, run in contenders.items()}
    race = {"name": f"coverage/{ROWS}", "label": "labelfuse", **times}
    (given.results / "coverage.json").write_text(json.dumps({"benchmarks": [race]}))
    print(race)


if __name__ == "__main__":
    main()
