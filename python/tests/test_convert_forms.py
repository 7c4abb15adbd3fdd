"""Rows and feeds in another form than the estimator was trained on."""

import json
import pickle

import numpy as np
import onnx.parser
import polars
import pyarrow
import pytest
import xgboost
from estimators import (
    filled,
    forest_regressor,
    light_regressor,
    numbers,
    ridge,
    table,
    targets,
    with_categories,
    xgb,
    xgb_regressor,
)
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import labelfuse
from labelfuse._convert.categories import stored_by_xgboost

pytestmark = pytest.mark.filterwarnings("ignore")
TRAINING, NEW = table(300, 0), table(150, 1, is_new=True)
TARGETS = targets(TRAINING)
STORES_CATEGORIES = hasattr(xgboost.Booster, "get_categories")
OTHER = {np.float32: np.float64, np.float64: np.float32}
SMALL = ["age", "visits"]


def assert_close(got, wanted):
    np.testing.assert_allclose(got, wanted, rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize("target", ["number", "two", "three"])
def test_xgboosts_training_rows_with_other_codes_are_right_or_refused(target):
    rows, new = (with_categories(each)[["home town", "member"]] for each in (TRAINING, NEW))
    fitted = (xgb_regressor if target == "number" else xgb)(enable_categorical=True)
    fitted.fit(rows, TARGETS[target])
    towns = rows["home town"]
    for other in (
        towns.astype(str).astype("category"),
        towns.cat.set_categories(["Aa", *towns.cat.categories]),
    ):
        given = rows.assign(**{"home town": other})
        if STORES_CATEGORIES:
            assert_close(labelfuse.compile(fitted, given).predict(new), fitted.predict(new))
        else:
            with pytest.raises(labelfuse.Error, match="'home town' lacks.*training frame's dtypes"):
                labelfuse.compile(fitted, given)


def test_weights_and_a_marker_are_not_taken_for_other_codes():
    rows = with_categories(TRAINING)[["home town"]]
    weights = np.random.default_rng(0).random(len(rows))
    fitted = xgb_regressor(enable_categorical=True)
    fitted.fit(rows, TARGETS["number"], sample_weight=weights / weights.mean())
    assert_close(labelfuse.compile(fitted, rows).predict(rows), fitted.predict(rows))
    fitted.set_params(missing=0).fit(rows, TARGETS["number"])
    assert_close(labelfuse.compile(fitted, rows).predict(rows), fitted.predict(rows))


@pytest.mark.skipif(not STORES_CATEGORIES, reason="XGBoost stores them from 3.1 on")
def test_any_rows_serve_where_xgboost_stores_its_categories():
    rows, new = with_categories(TRAINING), with_categories(NEW)
    fitted = xgb_regressor(enable_categorical=True).fit(rows, TARGETS["number"])
    few = TRAINING.dropna()[:3]
    fewer = few.astype(dict.fromkeys(rows.select_dtypes("category"), "category"))
    for given in fewer, few, few.to_dict("records"), polars.from_pandas(few):
        assert_close(labelfuse.compile(fitted, given).predict(new), fitted.predict(new))


def test_the_categories_that_xgboost_3_4_saves_are_read():
    saved = """{"cats": {"enc": [{"offsets": [0, 1, 4], "values": [121, 90, -61, -68]},
        {"offsets": [], "values": []}, {"type": 15, "values": [30, 10]}]}}"""
    assert stored_by_xgboost(json.loads(saved)) == {0: ["y", "Zü"], 2: [30, 10]}


def feeds_of(rows):
    columns = {name: rows[name].to_numpy() for name in rows}
    frames = rows, polars.from_pandas(rows), pyarrow.Table.from_pandas(rows)
    return [*frames, *(each[:1] for each in frames), columns]


@pytest.mark.parametrize(
    ("estimator", "columns", "dtype"),
    [
        (filled(StandardScaler(), xgb_regressor()), SMALL, np.float32),
        (filled(StandardScaler(), xgb_regressor()), SMALL, np.float64),
        (filled(StandardScaler(), forest_regressor()), SMALL, np.float64),
        (filled(StandardScaler(), ridge()), ["day"], np.float32),
        (filled(StandardScaler(), ridge()), ["day"], np.float64),
        (filled(FunctionTransformer(lambda x: np.floor(x * 0.7)), ridge()), SMALL, np.float64),
        (light_regressor(), SMALL, np.float32),
    ],
)
def test_a_feed_of_another_dtype_is_refused_where_the_estimator_minds(estimator, columns, dtype):
    rows, new = TRAINING[columns].astype(dtype), NEW[columns].astype(dtype)
    fitted = estimator.fit(rows, TARGETS["number"])
    predictor = pickle.loads(pickle.dumps(labelfuse.compile(fitted, rows)))
    for feed in *feeds_of(new), new.to_dict("records"):
        got = predictor.predict(feed)
        assert_close(got, fitted.predict(new)[: len(got)])
    for feed in feeds_of(new.astype(OTHER[dtype])):
        with pytest.raises(
            labelfuse.Error, match=f"'{columns[0]}' is .*cast it to {dtype.__name__}"
        ):
            predictor.predict(feed)


@pytest.mark.parametrize(
    ("estimator", "dtypes"),
    [
        (xgb_regressor(), OTHER),
        (filled(forest_regressor()), OTHER),
        (filled(StandardScaler(), ridge()), OTHER),
        (light_regressor(), [np.float64]),
    ],
)
def test_it_is_taken_where_the_estimator_does_not(estimator, dtypes):
    for dtype in dtypes:
        rows, new = (TRAINING[SMALL] / 7).astype(dtype), (NEW[SMALL] / 7).astype(OTHER[dtype])
        fitted = estimator.fit(rows, TARGETS["number"])
        assert_close(labelfuse.compile(fitted, rows).predict(new), fitted.predict(new))


def test_a_matrix_and_small_integers_keep_their_dtypes_too():
    rows = TRAINING[SMALL].fillna(0).astype({"age": np.float32, "visits": np.int16})
    fitted = make_pipeline(StandardScaler(), xgb_regressor()).fit(rows, TARGETS["number"])
    predictor = labelfuse.compile(labelfuse.convert(fitted, rows))
    assert_close(predictor.predict(rows), fitted.predict(rows))
    with pytest.raises(labelfuse.Error, match="'visits' is int64"):
        predictor.predict(rows.astype({"visits": np.int64}))
    with pytest.raises(labelfuse.Error, match="'X' is float64"):
        labelfuse.compile(fitted, rows.to_numpy()).predict(rows.to_numpy(float))


def test_the_stored_record_is_read_and_a_file_without_it_rounds():
    text = (
        '<ir_version: 9, opset_import: ["": 17]{}> g (float[N] x) => (float[N] y) {{ y = Neg(x) }}'
    )
    plain = onnx.parser.parse_model(text.format(""))
    assert labelfuse.compile(plain).predict({"x": np.array([0.1])}) == np.float32(-0.1)
    record = ', metadata_props: ["labelfuse dtype 1: x": "float32", "labelfuse dense 1": "true"]'
    predictor = labelfuse.compile(onnx.parser.parse_model(text.format(record)))
    with pytest.raises(labelfuse.Error, match="'x' is float64"):
        predictor.predict({"x": np.array([0.1])})
    with pytest.raises(labelfuse.Error, match="sparse"):
        predictor.predict(sparse.csr_matrix([[0.0]]))


def test_xgboost_that_was_converted_on_dense_rows_refuses_sparse_ones():
    rows = numbers(TRAINING).fillna(0).to_numpy(float)
    predictor = labelfuse.compile(xgb_regressor().fit(rows, TARGETS["number"]), rows)
    with pytest.raises(labelfuse.Error, match="sparse matrix.*give a dense one"):
        predictor.predict(sparse.csr_matrix(rows))
