"""`split` gives the boosters' own predictions on raw values."""

import catboost
import lightgbm
import numpy as np
import onnx
import onnxmltools
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from onnxruntime import InferenceSession

import labelfuse

# Each column's categories, which are not sorted, a value that is unknown, and its input's type.
COLUMNS = {
    "city": (["Rome", "Oslo", "Åre", "Bern", "Lima", "Kyiv"], "Atlantis", object),
    "shop": ([30, 10, 2**40 + 1, 2**40, -5], 7, np.int64),
    "dose": ([0.5, 0.1, 2.0], 0.3, np.float32),
}
MISSING = {"city": None, "shop": -1, "dose": np.nan}


def raw_rows(seed, missing, unknown):
    random = np.random.default_rng(seed)
    rows = {}
    for name, (known, stranger, _) in COLUMNS.items():
        choices = known + [None] * missing + [stranger] * unknown
        rows[name] = [choices[at] for at in random.integers(len(choices), size=400)]
    return rows | {"area": random.normal(size=400).astype(np.float32)}


def frame_of(rows):
    frame = pd.DataFrame({"area": rows["area"]})
    for name, (known, _, _) in COLUMNS.items():
        codes = [known.index(each) if each in known else -1 for each in rows[name]]
        frame[name] = pd.Categorical.from_codes(codes, known)
    return frame


def codes_of(frame):
    return frame.assign(**{name: frame[name].cat.codes for name in COLUMNS})


def fit(library, frame, target, folder):
    """The export, and the booster's own prediction of a frame."""
    matrix = [("input", FloatTensorType([None, 4]))]
    if library == "lightgbm":
        options = {"min_data_per_group": 5, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}
        booster = lightgbm.LGBMClassifier(n_estimators=8, **options).fit(frame, target)
        model = onnxmltools.convert_lightgbm(booster, initial_types=matrix, zipmap=False)
        return model, booster.predict_proba
    if library == "xgboost":
        booster = xgboost.XGBClassifier(n_estimators=8, enable_categorical=True, n_jobs=1)
        booster.fit(frame, target).get_booster().feature_names = None
        model = onnxmltools.convert_xgboost(booster, initial_types=matrix)
        return model, lambda rows: booster.predict_proba(rows, validate_features=False)
    booster = catboost.CatBoostClassifier(8, verbose=0, thread_count=1, allow_writing_files=False)
    booster.fit(codes_of(frame), target).save_model(str(folder / "m.onnx"), format="onnx")
    return labelfuse.unzip(folder / "m.onnx"), lambda rows: booster.predict_proba(codes_of(rows))


@pytest.mark.parametrize("trained_on_missing", [False, True])
@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_booster_takes_raw_values(library, trained_on_missing, tmp_path):
    frame = frame_of(raw_rows(1, trained_on_missing, False))
    codes = codes_of(frame)
    target = (codes.city % 3 + codes.shop % 2 + (codes.dose == 0) + (codes.area > 0)) % 3
    exported, predict = fit(library, frame, target, tmp_path)
    model = labelfuse.split(exported, exported.graph.input[0].name, frame)
    assert [each.name for each in model.graph.input] == list(frame)
    onnx.checker.check_model(model)
    rows = raw_rows(2, True, True)
    feed = {"area": rows["area"].reshape(-1, 1)}
    for name, (_, _, kind) in COLUMNS.items():
        items = [MISSING[name] if each is None else each for each in rows[name]]
        feed[name] = np.array(items, kind).reshape(-1, 1)
    for each in model, labelfuse.optimize(model):
        answers = InferenceSession(each.SerializeToString()).run(None, feed)[1]
        np.testing.assert_allclose(answers, predict(frame_of(rows)), atol=1e-5)


def echo(kind="float", width=1):
    header = '<ir_version: 8, opset_import: ["": 15]>'
    graph = f"g ({kind}[N,{width}] X) => ({kind}[N,{width}] y) {{ y = Identity(X) }}"
    return onnx.parser.parse_model(header + graph)


def codes_from(frame, values, kind="float", **options):
    model = labelfuse.split(echo(kind), "X", frame, **options)
    feed = {model.graph.input[0].name: np.array(values).reshape(-1, 1)}
    return InferenceSession(model.SerializeToString()).run(None, feed)[0].ravel().tolist()


def test_every_kind_of_category():
    def column(categories):
        return pd.DataFrame({0: pd.Categorical([], categories)})

    enum = pl.DataFrame({"c": pl.Series(["a"], dtype=pl.Enum(["b", "a"]))})
    arrow = pa.table({"c": pa.array(["b", "a"]).dictionary_encode()})
    for frame in enum, arrow, column(["b", "a"]):
        assert codes_from(frame, ["a", "b", "?"], default=-1) == [1, 0, -1]
    assert codes_from(enum, ["a", "?"], "int64") == [1, -1]
    assert codes_from(column([True, False]), [False, True]) == [1, 0]
    assert codes_from(column([2.0**30, 2.0**30 + 1]), [2**30 + 1]) == [1]
    assert codes_from(column(pd.interval_range(0, 2)), ["(1, 2]"]) == [1]
    days = column(pd.to_datetime(["2024-02-01", "2024-01-01"]))
    assert codes_from(days, ["2024-01-01", "2024-01-01 00:00:00", "2024-02-01T00:00:00"]) == [
        1,
        1,
        0,
    ]


def test_names_and_bad_input():
    names = [each.name for each in labelfuse.split(echo(width=2), "X", ["a", "X"]).graph.input]
    assert names == ["a", "X"]
    for input, columns, message in [
        ("Z", ["a"], 'choose from "X"'),
        ("X", pd.DataFrame({"a": [1], "label": [0]}), "has 1 column, but"),
        ("X", pd.DataFrame({"a": ["text"]}), "astype"),
        ("X", pl.DataFrame({"a": pl.Series(["b"], dtype=pl.Categorical)}), "Enum"),
        ("X", 3, "names or a frame"),
    ]:
        with pytest.raises(labelfuse.Error, match=message):
            labelfuse.split(echo(), input, columns)
