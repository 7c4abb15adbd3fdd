"""The shell blocks of docs/recipes.md, after its Python ones."""

import re
import shutil
import subprocess
import sys

import onnx
import pytest
from conftest import ROOT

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
    assert "teal" in labelfuse.tables(tmp_path / "updated.onnx")["colour"]
    assert labelfuse.tables(tmp_path / "worded.onnx")["size"]("L") == 2.0
    assert [each.type for each in labelfuse.inspect(tmp_path / "rest.onnx").inputs] == ["float"] * 2
