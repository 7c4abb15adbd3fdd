"""Edits of fresh scikit-learn exports, and the warnings about fused tables."""

import numpy as np
import pandas as pd
import pytest
from onnxruntime import InferenceSession
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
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


def test_only_a_fused_table_warns(recwarn):
    forest = RandomForestRegressor(3, max_depth=3, random_state=0)
    pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), forest)
    exported = to_onnx(pipeline.fit(WORDS, np.arange(60.0)), WORDS)
    recwarn.clear()
    labelfuse.splice(exported, {"new": "w03"}, replace="word", add=True)
    labelfuse.detach(exported).to_header("tables")
    assert not recwarn
    fused = labelfuse.optimize(exported)
    dropped = 60 - len(labelfuse.tables(fused)["word"])
    with pytest.warns(UserWarning, match=f"TreeEnsembleRegressor.* {dropped} keys.*as it was exp"):
        labelfuse.splice(fused, {"w01": 1}, replace="word")
    with pytest.warns(UserWarning, match="is fused"):
        labelfuse.detach(fused).to_header("tables")
