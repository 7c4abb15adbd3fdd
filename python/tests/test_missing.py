"""A model takes the frame that it was trained on, and a null means the same from every reader."""

import pickle

import lightgbm
import numpy as np
import onnxmltools
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from test_predictor import echo

import labelfuse


def forms_of(frame):
    """Each way to hold the frame's rows, with the rows that it holds."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    records = table.to_pylist()
    everything = slice(None)
    yield frame, everything
    yield table, everything
    yield pl.from_arrow(table), everything
    yield table.to_pydict(), everything
    yield frame.to_dict("list"), everything
    yield {name: frame[name].to_numpy(object) for name in frame}, everything
    yield [{k: v for k, v in each.items() if v is not None} for each in records], everything
    for at, record in enumerate(records):
        for row in record, frame[at : at + 1], pl.from_arrow(table)[at], table[at : at + 1]:
            yield row, slice(at, at + 1)


def expect_same(predictor, frame, expected):
    for rows, which in forms_of(frame):
        answers = predictor.run(None, rows)[0].ravel()
        np.testing.assert_allclose(answers, expected[which], atol=1e-4, err_msg=repr(rows))


def fitted_on(values, *steps):
    frame = pd.DataFrame({"city": values}, dtype=object)
    fitted = make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore"), Ridge())
    fitted.fit(frame, range(len(values)))
    return to_onnx(fitted, frame[:1]), fitted.predict(frame)


@pytest.mark.parametrize("prepare", [lambda model: model, labelfuse.optimize])
def test_a_null_is_the_category_or_marker_that_was_learnt(prepare):
    frame = pd.DataFrame({"city": ["Oslo", "None", None, "None"]})
    for marker, steps in (
        (np.nan, []),
        ("?", [SimpleImputer(missing_values="?", strategy="most_frequent")]),
    ):
        model, expected = fitted_on(["Oslo", "None", marker, "None"], *steps)
        expect_same(labelfuse.compile(prepare(model)), frame, expected)
        assert labelfuse.columns(model)["city"].missing.value == str(marker)


def test_the_key_none_needs_a_choice_which_a_pickle_keeps():
    model, expected = fitted_on(["Oslo", "Rome", None])
    frame = pd.DataFrame({"city": ["Oslo", "Rome", None]})
    with pytest.raises(labelfuse.Error, match=r"row 2, whose .city. is missing.*missing="):
        labelfuse.compile(model).run(None, frame)
    with pytest.raises(labelfuse.Error, match="missing="):
        labelfuse.coverage(model, frame)
    with pytest.raises(labelfuse.Error, match="missing="):
        labelfuse.columns(model)["city"](None)
    stated = labelfuse.compile(model, missing={"city": "None"})
    expect_same(pickle.loads(pickle.dumps(stated)), frame, expected)
    unknown = labelfuse.compile(model, missing={"city": None})
    assert unknown.run(None, {"city": None})[0] == unknown.run(None, {"city": "Lima"})[0]
    assert labelfuse.coverage(model, frame, missing={"city": "None"}).largest_share == 0


@pytest.mark.parametrize(
    ("library", "values"),
    [
        ("lightgbm", ["None", "nan", "", None]),
        ("lightgbm", [10, -1, 0, None]),
        ("lightgbm", [True, False, None]),
        ("lightgbm", [0.5, 0.1, None]),
        ("xgboost", pd.to_datetime(["2024-01-01 00:00", "2024-02-01 12:30", None])),
        ("xgboost", pd.to_timedelta(["1 day", "2 hours", None])),
    ],
)
def test_a_booster_takes_its_training_frame(library, values):
    count = len(values)
    frame = pd.DataFrame(
        {
            "kind": pd.Categorical(list(values) * 60),
            "rooms": pd.array([1, 2, 3, 4, None] * 12 * count, "Int64"),
            "lift": pd.array([True, None, False, True, False, False] * 10 * count, "boolean"),
        }
    )
    target = frame["kind"].cat.codes * 3.0 + frame["rooms"].fillna(7).astype(float)
    matrix = [("input", FloatTensorType([None, 3]))]
    if library == "lightgbm":
        booster = lightgbm.LGBMRegressor(n_estimators=9, min_data_per_group=5, verbose=-1, n_jobs=1)
        expected = booster.fit(frame, target).predict(frame[:6])
        model = onnxmltools.convert_lightgbm(booster, initial_types=matrix)
    else:
        booster = xgboost.XGBRegressor(n_estimators=4, enable_categorical=True, n_jobs=1)
        expected = booster.fit(frame, target).predict(frame[:6])
        booster.get_booster().feature_names = None
        model = onnxmltools.convert_xgboost(booster, initial_types=matrix)
    model = labelfuse.split(model, "input", frame)
    assert len(set(expected[:count])) == count
    expect_same(labelfuse.compile(labelfuse.optimize(model)), frame[:6], expected)
    for rows in frame, pa.Table.from_pandas(frame):
        assert labelfuse.coverage(model, rows)["kind"].commonest == [(None, 60)]


def test_a_date_is_spelt_as_the_keys_are():
    days = pd.DataFrame({"city": pd.to_datetime(["2024-01-01", "2024-02-01"])})
    model, expected = fitted_on(["2024-01-01", "2024-02-01"])
    expect_same(labelfuse.compile(model), days, expected)
    with pytest.raises(labelfuse.Error, match="keys are like"):
        labelfuse.compile(fitted_on(["01/01/2024", "01/02/2024"])[0]).run(None, days)


class Cents(pa.ExtensionType):
    def __init__(self):
        super().__init__(pa.int64(), "shop.cents")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls()


def test_an_arrow_extension_type_goes_by_its_meaning():
    floats, texts = echo("FLOAT", [None]), echo("STRING", [None])
    flags = pa.table(
        {"x": pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, -1], pa.int8()))}
    )
    in_polars = pl.DataFrame(
        {"x": pl.Series([0, -1], dtype=pl.Int8).ext.to(pl.Extension("arrow.bool8", pl.Int8, ""))}
    )
    for rows in flags, in_polars, flags.to_pandas(types_mapper=pd.ArrowDtype):
        assert floats.run(None, rows)[0].tolist() == [0, 1]
        assert floats.run(None, rows[1:])[0].tolist() == [1]
    months = pd.DataFrame({"x": pd.period_range("2020-01", periods=2, freq="M")})
    for rows in months, pa.Table.from_pandas(months):
        assert texts.run(None, rows)[0].tolist() == ["2020-01", "2020-02"]
        with pytest.raises(labelfuse.Error, match="Period"):
            floats.run(None, rows)
    with pytest.raises(labelfuse.Error, match=r"shop\.cents"):
        floats.run(None, pa.ExtensionArray.from_storage(Cents(), pa.array([5])))


def test_coverage_takes_records_in_which_an_absent_key_is_a_null():
    model, _ = fitted_on(["Oslo", "Rome"])
    (city,) = labelfuse.coverage(model, [{"city": "Oslo"}, {"id": 1}, {"city": None}])
    assert (city.rows, city.commonest) == (3, [(None, 2)])


def test_verify_names_a_null_that_no_bool_can_stand_for():
    frame = pd.DataFrame({"new": pd.Categorical([True, False, None] * 20)})
    fitted = lightgbm.LGBMRegressor(n_estimators=1, verbose=-1).fit(frame, np.arange(60))
    model = onnxmltools.convert_lightgbm(fitted, initial_types=[("X", FloatTensorType([None, 1]))])
    with pytest.raises(labelfuse.Error, match="it has a null"):
        labelfuse.verify(fitted, labelfuse.split(model, "X", frame), rows=frame)
