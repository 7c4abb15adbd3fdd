"""The shell blocks of docs/recipes.md, after its Python ones."""

import re
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pandas as pd
import pytest
from conftest import ROOT
from onnxruntime import InferenceSession

import labelfuse


@pytest.mark.skipif(shutil.which("labelfuse") is None, reason="the command is not on the PATH")
def test_the_recipes_run(demo, tmp_path):
    shutil.copy(demo, tmp_path / "model.onnx")
    # The names and slot names of an ML.NET export; tests/mlnet runs these steps on real ones.
    names = {"label": "PredictedLabel.output", "probabilities": "Score.output"}
    exported = labelfuse.annotate(labelfuse.rename(demo, names), "Score", ["kept", "returned"])
    onnx.save(exported, tmp_path / "mlnet.onnx")
    page = (ROOT / "docs/recipes.md").read_text()
    printed = ""
    for language, program in ("python", [sys.executable, "-c"]), ("sh", ["sh", "-ec"]):
        script = "".join(re.findall(f"```{language}\n(.*?)```", page, re.DOTALL))
        printed += subprocess.check_output([*program, script], cwd=tmp_path, text=True)
    assert "kept\nreturned\n" in printed
    assert "widest matrix: 2 columns" in printed
    assert 'added: "teal", "ochre"' in printed
    assert 'colour: 1 of 2 rows unknown (50%)\n  1 x "mauve"' in printed
    from_csv, from_parquet = (
        pd.read_csv(tmp_path / "scores.csv"),
        pd.read_parquet(tmp_path / "scores.parquet"),
    )
    assert from_csv["probabilities_1"][0] == pytest.approx(from_parquet["risk"][0])
    assert "teal" in labelfuse.tables(tmp_path / "updated.onnx")["colour"]
    assert [each.type for each in labelfuse.inspect(tmp_path / "rest.onnx").inputs] == ["float"] * 2

    def answers(name, **columns):
        feed = {key: np.array(items).reshape(-1, 1) for key, items in columns.items()}
        return InferenceSession(tmp_path / name).run(None, feed)[0].tolist()

    assert "ochre" in labelfuse.tables(tmp_path / "updated.onnx")["colour"]
    assert b"labelfuse note" not in (tmp_path / "updated.onnx").read_bytes()
    assert answers("lenient.onnx", paint=["?"]) == [[0, 0, 0]]
    assert answers("grouped.onnx", paint=["?", "crimson"]) == [[0, 1, 0], [0, 0, 1]]
    homes = {"city": ["Oslo", "Rome", ""], "area": np.ones(3, np.float32)}
    oslo, rome, missing = answers("homes.onnx", **homes)
    assert oslo > rome > missing
    assert answers("cities.onnx", **homes) == [oslo, rome, missing]
