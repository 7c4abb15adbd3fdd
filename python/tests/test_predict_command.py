"""`labelfuse predict` gives the trained pipeline's answers for a CSV file."""

import io
import os
import signal
import subprocess
import time

import numpy as np
import onnx
import pandas as pd
import pytest
from conftest import model_of
from onnx import helper
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from test_columns_command import command, pytestmark, report  # noqa: F401

HOMES = pd.DataFrame(
    {
        "Home Town": pd.Series(["Oslo", "Rome", np.nan, 'a,\n"b"'] * 5, dtype=object),
        "rooms": [1, 2, 3, 4, 5] * 4,
        "area": np.float32([1.5, np.nan, 30.25, 1234] * 5),
    }
)
SOLD = ["no", "=yes", "=yes", "no", "=yes"] * 4


def fit(estimator):
    steps = (
        (OneHotEncoder(sparse_output=False), ["Home Town", "rooms"]),
        (SimpleImputer(), ["area"]),
    )
    return make_pipeline(make_column_transformer(*steps), estimator).fit(HOMES, SOLD)


@pytest.fixture(scope="module")
def fitted():
    return fit(LogisticRegression(max_iter=999))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, fitted):
    monkeypatch.chdir(tmp_path)
    onnx.save(to_onnx(fitted, HOMES[:1]), "m.onnx")
    return tmp_path


def predict(text, *options, status=0):
    with open("rows.csv", "w", newline="", encoding="utf-8") as file:
        file.write(text)
    done = command("predict", "m.onnx", "rows.csv", "-o", "out.csv", *options, status=status)
    return done.stderr if status else pd.read_csv("out.csv", dtype={"id": str, "refused": str})


@pytest.mark.parametrize("threads", [1, 3])
def test_rows_keep_their_order_and_their_answers(fitted, threads):
    rows = HOMES.sample(20_000, replace=True, random_state=1).assign(id=range(20_000))
    out = predict(
        rows.to_csv(index=False), "--keep", "id", "--keep", "home_town", "--threads", threads
    )
    scores = ["output_probability_=yes", "output_probability_no"]
    assert list(out) == ["id", "Home Town", "output_label", *scores, "refused"]
    assert out["id"].tolist() == list(map(str, rows["id"]))
    assert out["Home Town"].fillna("").tolist() == rows["Home Town"].fillna("").tolist()
    assert out["output_label"].tolist() == [
        {"=yes": "'=yes"}.get(each, each) for each in fitted.predict(rows)
    ]
    np.testing.assert_allclose(out[scores], fitted.predict_proba(rows), atol=1e-5)
    assert out["refused"].isna().all()


@pytest.mark.parametrize("estimator", [LogisticRegression(max_iter=999), GaussianNB()])
def test_classes_name_the_scores_without_a_zip_map(estimator):
    onnx.save(to_onnx(fit(estimator), HOMES[:1], options={"zipmap": False}), "m.onnx")
    out = predict(HOMES.assign(label=SOLD).to_csv(), "--keep", "label")
    assert list(out) == ["label_2", "label", "probabilities_=yes", "probabilities_no", "refused"]


def test_a_file_is_read_as_a_spreadsheet_saves_it():
    clean = predict(HOMES.to_csv(index=False))
    saved = HOMES.rename(columns=str.upper).to_csv(
        sep=";", decimal=",", lineterminator="\r\n", index=False
    )
    pd.testing.assert_frame_equal(predict("\ufeffMay\r\n\r\n" + saved + "\r\n"), clean)
    assert "spaces" in predict("area, Home Town, rooms\n2, Oslo, 1\n", status=1)
    assert "thousands" in predict("Home Town;rooms;area\nOslo;1;1,5\nOslo;1;1.234\n", status=1)
    assert "thousands" in predict('Home Town,rooms,area\nOslo,1,"1,234"\n', status=1)


def test_a_refused_row_has_its_reason_and_fails_past_the_limit(folder):
    text = "id,Home Town,rooms,area\n007,Oslo,1,2\n-5,Lima,1,2\n@x,Oslo,one,2\n,,,\n9,Rome,2.0,NA\n"
    (folder / "out.csv").write_text("old")
    assert 'line 3, where "Home_Town" is "Lima"' in predict(text, status=1)
    assert "3 of 5 rows" in predict(text, "--max-refused", "59%", status=1)
    assert (folder / "out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["m.onnx", "out.csv", "rows.csv"]
    out = predict(text, "--max-refused", "0.6", "--keep", "id")
    assert out["id"].fillna("").tolist() == ["007", "-5", "'@x", "", "9"]
    assert out.iloc[:, 1:4].isna().sum(axis=1).tolist() == [0, 3, 3, 3, 0]
    for reason, part in zip(out["refused"][1:4], ["Lima", "no int64", "is missing"], strict=True):
        assert part in reason
    assert report("predict", "m.onnx", "rows.csv", "-o", "out.csv", "--max-refused", "1") == {
        "rows": 5,
        "refused": 3,
    }


def test_a_matrix_is_taken_in_order_only_when_asked():
    rows = np.float32([[0, 1], [1, 0]])
    onnx.save(to_onnx(LogisticRegression().fit(rows, [4, 7]), rows), "m.onnx")
    text = "a,id,b\n0,x,1\n1,y,0\n"
    assert "--in-order" in predict(text, status=1)
    assert "takes 2 columns" in predict(text, "--in-order", status=1)
    assert predict(text, "--in-order", "--keep", "id")["output_label"].tolist() == [4, 7]
    swapped = predict(text, "--map", "X[0]=b", "--map", "X[1]=a", "--only", "output_label")
    assert swapped.to_dict("list")["output_label"] == [7, 4]


def test_an_input_that_is_only_handed_on_is_not_needed():
    nodes = [
        helper.make_node("Neg", ["x"], ["Score.output"]),
        helper.make_node("Identity", ["Label"], ["Label.output"]),
    ]
    onnx.save(
        model_of(
            nodes,
            {"x": "FLOAT", "Label": "BOOL"},
            {"Label.output": "BOOL", "Score.output": "FLOAT"},
        ),
        "m.onnx",
    )
    assert list(predict("x\n2\n")) == ["Score.output", "refused"]
    assert predict("x,label\n2,TRUE\n", "--only", "Label")["Label.output"].tolist() == [True]
    assert len(predict("x\n")) == 0


def test_pipes_and_inputs_that_must_stay():
    text = HOMES.to_csv(index=False)
    arguments = ["labelfuse", "predict", "m.onnx", "-", "-o", "-"]
    piped = subprocess.run(arguments, input=text, capture_output=True, text=True, check=True)
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(piped.stdout), dtype={"refused": str}), predict(text)
    )
    for name in "rows.csv", "m.onnx":
        command("predict", "m.onnx", "rows.csv", "-o", name, status=1)


def test_an_endless_file_is_stopped_by_a_signal_and_leaves_nothing():
    arguments = ["labelfuse", "predict", "m.onnx", "-", "-o", "out.csv"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, bufsize=0) as running:
        running.stdin.write(b"Home Town,rooms,area\n")
        deadline = time.monotonic() + 60
        with pytest.raises(BrokenPipeError):  # noqa: PT012
            while time.monotonic() < deadline:
                running.stdin.write(b"Oslo,1,2\n" * 20_000)
                if len(os.listdir()) > 1:
                    running.terminate()
    assert running.returncode == -signal.SIGTERM
    assert os.listdir() == ["m.onnx"]


def test_rows_from_standard_input_are_not_replaced(folder):
    text = HOMES.to_csv(index=False)
    (folder / "rows.csv").write_text(text)
    with open("rows.csv") as rows:
        arguments = ["labelfuse", "predict", "m.onnx", "-", "-o", "rows.csv"]
        assert subprocess.run(arguments, stdin=rows, capture_output=True).returncode == 1
    assert (folder / "rows.csv").read_text() == text


def test_a_first_row_of_data_is_not_lost_as_the_header():
    rows = np.float32([[0, 1], [1, 0]])
    onnx.save(to_onnx(LogisticRegression().fit(rows, [4, 7]), rows), "m.onnx")

    def labels(text, *options):
        return predict(text, *options)["output_label"].tolist()

    text = "0,1\n1,0\n1,2\n"
    assert "--no-header" in predict(text, "--in-order", status=1)
    assert labels(text, "--in-order", "--no-header") == [4, 7, 4]
    assert labels(text, "--in-order", "--header") == [7, 4]
    assert labels(text, "--no-header", "--map", "X[0]=2", "--map", "X[1]=1") == [7, 4, 7]
    assert labels(pd.DataFrame(rows, columns=["a", "b"]).to_csv(), "--in-order") == [4, 7]
    words = np.array([["a", "x"], ["b", "y"]])
    fitted = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(words, [4, 7])
    onnx.save(to_onnx(fitted, words), "m.onnx")
    assert "--no-header" in predict("a,x\nb,y\n", "--in-order", status=1)


def fit_words(words):
    rows = pd.DataFrame({"word": pd.Series(words, dtype=object)})
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["word"]))
    fitted = make_pipeline(encode, LogisticRegression(C=99)).fit(rows, [1, 2, 3, 3])
    onnx.save(to_onnx(fitted, rows[:1]), "m.onnx")


def test_a_word_that_may_be_a_null_is_not_guessed():
    fit_words([np.nan, "None", "a", "b"])
    text = "word\nNA\nNone\n"
    assert "--null" in predict(text, status=1)
    out = predict(text, "--null", "NA", "--keep", "word")
    assert out["output_label"].tolist() == [1, 2]
    assert "\nNA," in open("out.csv").read()  # noqa: SIM115
    pd.testing.assert_frame_equal(predict(text, "--null", ""), predict("word\nnew\nNone\n"))


def test_booleans_are_found_in_any_spelling_and_unknown_keys_are_told():
    fit_words(["True", "False", "a", "b"])
    assert predict("word\nTRUE\nfalse\nA\n")["output_label"].tolist() == [1, 2, 3]
    told = command("predict", "m.onnx", "rows.csv", "-o", "out.csv").stderr
    assert 'in 1 of 3 rows, such as "A" in line 4' in told


@pytest.mark.parametrize("threads", ["1", "2"])
def test_unknown_keys_are_told_wherever_they_are_in_the_file(threads):
    fit_words(["True", "False", "a", "b"])
    predict("word\n" + "a\n" * 5000 + "new\n" + "b\n" * 5000 + "newer\nTRUE\n")
    told = command("predict", "m.onnx", "rows.csv", "-o", "out.csv", "--threads", threads).stderr
    assert 'in 2 of 10003 rows, such as "new" in line 5002' in told
