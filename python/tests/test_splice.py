"""Edits of fresh scikit-learn exports, and of fused tables."""

import numpy as np
import pandas as pd
import pytest
from conftest import model_of
from onnx import TensorProto, helper
from onnxruntime import InferenceSession
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import labelfuse

WORDS = pd.DataFrame({"word": [f"w{at:02}" for at in range(60)]})


def answers(model, *words):
    feed = {"word": np.array(words).reshape(-1, 1)}
    return InferenceSession(model.SerializeToString()).run(None, feed)[0].tolist()


@pytest.mark.parametrize("imputes", [False, True])
def test_a_strict_one_hot_learns_what_to_do(imputes):
    steps = [SimpleImputer(missing_values="", strategy="most_frequent")] * imputes
    strict = to_onnx(make_pipeline(*steps, OneHotEncoder()).fit(WORDS), WORDS)
    lenient = labelfuse.splice(strict, replace="word", unknown="zeros")
    assert answers(lenient, "?", "w01") == [[0] * 60, *answers(strict, "w01")]
    grouped = labelfuse.splice(strict, replace="word", unknown_as="w07")
    grouped = labelfuse.splice(grouped, {"new": "w03"}, replace="word", add=True)
    assert answers(grouped, "?", "w09") == answers(strict, "w07", "w09")
    assert answers(grouped, "new", "") == answers(strict, "w03", "w00" if imputes else "w07")
    with pytest.raises(Exception, match="Unknown Category"):
        answers(labelfuse.splice(grouped, replace="word", unknown="error"), "?")
    with pytest.raises(labelfuse.Error, match="error, zeros"):
        labelfuse.splice(strict, replace="word", unknown="ignore")


def test_a_fused_table_takes_no_new_values(recwarn):
    forest = RandomForestRegressor(3, max_depth=3, random_state=0)
    pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), forest)
    exported = to_onnx(pipeline.fit(WORDS, np.arange(60.0)), WORDS)
    recwarn.clear()
    labelfuse.splice(exported, {"new": "w03"}, replace="word", add=True)
    labelfuse.detach(exported).to_header("tables")
    assert not recwarn
    fused = labelfuse.optimize(exported)
    dropped = 60 - len(labelfuse.tables(fused)["word"])
    with pytest.raises(
        labelfuse.Error, match=f"TreeEnsembleRegressor.* {dropped} keys.*as it was exp"
    ):
        labelfuse.splice(fused, {"w01": 1}, replace="word")
    with pytest.warns(UserWarning, match="is fused"):
        labelfuse.detach(fused).to_header("tables")


def test_a_matrix_and_an_ambiguous_alias_need_a_word():
    sizes = np.array([[1, 1], [2, 2], [3, 3]])
    matrix = to_onnx(OneHotEncoder().fit(sizes), sizes)
    with pytest.raises(labelfuse.Error, match="every column"):
        labelfuse.splice(matrix, {"S": 1}, before="X")
    labelfuse.splice(matrix, {"S": 1}, before="X", every_column=True)
    with pytest.raises(labelfuse.Error, match="could be a position"):
        labelfuse.splice(matrix, {4: 2}, replace="X[0]", add=True)
    aliased = labelfuse.splice(matrix, {4: 2}, replace="X[0]", add=True, aliases=True)
    row = InferenceSession(aliased.SerializeToString()).run(None, {"X": np.array([[4, 1]])})[0]
    assert row.tolist() == [[0, 1, 0, 1, 0, 0]]


def test_unzip_mends_a_zip_map_of_doubles():
    rows = np.arange(4.0).reshape(-1, 1)
    fitted = LogisticRegression().fit(rows, [0, 0, 1, 1])
    mended = labelfuse.unzip(to_onnx(fitted, rows))
    scores = InferenceSession(mended.SerializeToString()).run(None, {"X": rows})[1]
    np.testing.assert_allclose(scores, fitted.predict_proba(rows), rtol=1e-12)


def test_a_code_outside_the_one_hot_after_it_is_refused(recwarn):
    ml = {"domain": "ai.onnx.ml"}
    table = {"keys_strings": ["a", "b"], "values_int64s": [1, 2], "default_int64": -1}
    nodes = [  # as ML.NET writes them
        helper.make_node("LabelEncoder", ["word"], ["code"], **table, **ml),
        helper.make_node("Cast", ["code"], ["key"], to=TensorProto.UINT32),
        helper.make_node("Cast", ["key"], ["wide"], to=TensorProto.INT64),
        helper.make_node("OneHotEncoder", ["wide"], ["hot"], cats_int64s=[1, 2], zeros=1, **ml),
        helper.make_node("ArgMax", ["hot"], ["y"], axis=2, keepdims=0),
    ]
    model = model_of(nodes, {"word": "STRING"}, {"y": "INT64"})
    alias = labelfuse.splice(model, {"c": 2, "ignored": -1}, replace="word", add=True)
    labelfuse.splice(model, replace="word", default=0)
    labelfuse.splice(model, labelfuse.Encoder({"A": "a"}), before="word")
    assert answers(alias, "c") == answers(model, "b")
    assert not recwarn
    for add in True, False:
        with pytest.raises(labelfuse.Error, match="the value 3 sets no column"):
            labelfuse.splice(model, {"ignored": -1, "c": 3}, replace="word", add=add)
    with pytest.warns(UserWarning, match='the value "z" sets no column'):
        labelfuse.splice(model, labelfuse.Encoder({"A": "a", "Z": "z"}), before="word")
