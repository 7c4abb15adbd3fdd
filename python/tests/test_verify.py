import subprocess
import sys

import numpy as np
import onnx
import pandas as pd
import pytest
from conftest import model_of, real_models
from onnx import helper

import labelfuse
from labelfuse import Encoder, verify


def test_one_changed_key_among_100_000_is_found():
    keys = [f"k{n}" for n in range(100_000)]
    values = np.arange(len(keys))
    a = Encoder(keys, values).to_model()
    assert verify(a, a).keys_covered == len(keys)
    values[77_777] = 0
    report = verify(a, Encoder(keys, values).to_model())
    assert not report
    assert report.first_difference.row == {"input": "k77777"}


def test_defaults_added_keys_and_signed_zeros_count():
    a = Encoder(["a"], np.float32([0.0]), default=1).to_model()
    assert not verify(a, Encoder(["a"], np.float32([0.0]), default=2).to_model())
    assert not verify(a, Encoder(["a", "rare"], np.float32([0.0, 3]), default=1).to_model())
    assert not verify(a, Encoder(["a"], np.float32([-0.0]), default=1).to_model())


def test_a_tolerance_admits_small_differences_only():
    a, b = (Encoder(["a"], np.float32([value])).to_model() for value in (1, 1.001))
    assert verify(a, b, tolerance=1e-2).largest_difference == pytest.approx(1e-3, rel=1e-3)
    assert [bool(verify(a, b, tolerance=each)) for each in (0, 1e-4, 1e-2)] == [False, False, True]


def strict_model(value=1, zeros=0, categories=("only",)):
    """Refuses any other category in x, and looks y up."""
    nodes = [
        helper.make_node(
            "OneHotEncoder",
            ["x"],
            ["hot"],
            domain="ai.onnx.ml",
            cats_strings=categories,
            zeros=zeros,
        ),
        helper.make_node("Flatten", ["hot"], ["flat"]),
        helper.make_node(
            "LabelEncoder",
            ["y"],
            ["code"],
            domain="ai.onnx.ml",
            keys_strings=["p", "q"],
            values_int64s=[0, value],
        ),
    ]
    return model_of(nodes, {"x": "STRING", "y": "STRING"}, {"flat": "FLOAT", "code": "INT64"})


def test_a_refusal_by_both_is_a_match_and_hides_no_other_column():
    report = verify(strict_model(), strict_model())
    assert report and report.rows_refused > 0 and report.keys_covered == report.keys_total == 3
    assert verify(strict_model(), strict_model(value=2)).first_difference.row["y"] == "q"
    assert verify(strict_model(), strict_model(zeros=1)).first_difference.b == "accepted"


def test_nothing_compared_is_a_failure():
    model = strict_model()
    model.graph.node[2].CopyFrom(
        helper.make_node("Cast", ["x"], ["code"], to=onnx.TensorProto.INT64)
    )
    report = verify(model, model)
    assert not report and "refused every row" in report.problem


def test_the_users_own_rows_are_tried():
    def equals(number):
        constant = helper.make_tensor("n", onnx.TensorProto.INT64, [], [number])
        return model_of(
            [helper.make_node("Equal", ["x", "n"], ["y"])],
            {"x": "INT64"},
            {"y": "BOOL"},
            [constant],
        )

    for rows in {"x": [5, 4711]}, pd.DataFrame({"x": [5, 4711]}):
        assert verify(equals(4711), equals(4712), rows=rows).first_difference.row == {"x": 4711}
    with pytest.raises(labelfuse.Error, match="no column 'x'"):
        verify(equals(1), equals(1), rows={"z": [1]})


def test_maps_are_compared(demo):
    def zipped(labels):
        model = onnx.load(demo)
        model.graph.node.append(
            helper.make_node(
                "ZipMap",
                ["probabilities"],
                ["maps"],
                domain="ai.onnx.ml",
                classlabels_int64s=labels,
            )
        )
        del model.graph.output[:]
        model.graph.output.add(name="maps")
        return model

    assert verify(zipped([0, 1]), labelfuse.optimize(zipped([0, 1])))
    assert not verify(zipped([0, 1]), zipped([1, 0]))


def test_other_outputs_must_be_chosen(demo):
    fewer = labelfuse.select(demo, "label")
    assert "choose outputs" in verify(demo, fewer).problem
    assert verify(demo, fewer, outputs="label")


def test_the_commands_exit_status(demo, tmp_path):
    onnx.save(labelfuse.optimize(demo), tmp_path / "same.onnx")
    onnx.save(labelfuse.recode(demo, "label", add=1), tmp_path / "other.onnx")
    for name, status, text in ("same", 0, "agree"), ("other", 1, "differ"), ("absent", 1, "absent"):
        done = subprocess.run(
            [sys.executable, "-m", "labelfuse", "verify", demo, tmp_path / f"{name}.onnx"],
            capture_output=True,
            text=True,
        )
        assert done.returncode == status and text in done.stdout + done.stderr


@pytest.mark.parametrize("path", real_models(), ids=lambda path: path.stem)
def test_real_models_agree_with_their_optimised_form(path):
    fused = labelfuse.optimize(path)
    try:
        report = verify(path, fused)
    except labelfuse.Error as problem:
        if "cannot load a" not in str(problem):
            raise
        pytest.skip("onnxruntime does not load the original")
    assert report, str(report)
    assert report.keys_covered == report.keys_total
