"""Fitted estimators as models and predictors."""

import pickle

import lightgbm
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars
import pyarrow
import pytest
import xgboost
from estimators import (
    CASES,
    TEXT,
    forest_regressor,
    light,
    light_regressor,
    logistic,
    numbers,
    one_hot,
    ridge,
    table,
    targets,
    usual,
    with_categories,
    xgb,
    xgb_regressor,
)
from scipy import sparse
from skl2onnx import to_onnx
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.svm import SVC, LinearSVC

import labelfuse
from labelfuse._convert import scalers, steps

pytestmark = pytest.mark.filterwarnings("ignore")
TRAINING, NEW = table(300, 0), table(150, 1, is_new=True)
TARGETS = targets(TRAINING)


def fit(name):
    case = CASES[name]
    rows = case.prepare(TRAINING)
    return case.estimator.fit(rows, TARGETS[case.target]), rows


def records_of(rows):
    return [
        {n: None if pd.isna(e) else e for n, e in row.items()} for row in rows.to_dict("records")
    ]


def assert_same(got, wanted):
    assert got.shape == wanted.shape
    if wanted.dtype.kind == "f":
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-5)
    else:
        assert got.tolist() == wanted.tolist()


@pytest.mark.parametrize("name", [name for name in CASES if not CASES[name].refusal])
def test_a_pipeline_matches_its_estimator_on_new_messy_rows(name):
    fitted, rows = fit(name)
    predictor = labelfuse.compile(fitted, rows[:40])
    new = CASES[name].prepare(NEW)
    records = records_of(new)
    narrow = dict.fromkeys(new.select_dtypes(np.float32), polars.Float32)
    from_polars = polars.DataFrame(records, infer_schema_length=None).cast(narrow)
    for method in (each for each in ("predict", "predict_proba") if hasattr(fitted, each)):
        wanted = getattr(fitted, method)(new)
        for form in new, from_polars, records:
            assert_same(getattr(predictor, method)(form), wanted)
        assert_same(getattr(predictor, method)(records[0]), wanted[:1])
    assert list(getattr(predictor, "classes_", [])) == list(getattr(fitted, "classes_", []))


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].refusal])
def test_the_rest_are_refused_by_name(name):
    with pytest.raises(labelfuse.Error, match=CASES[name].refusal) as raised:
        labelfuse.compile(*fit(name))
    assert raised.value.mend


@pytest.fixture(scope="module")
def textbook():
    return fit("textbook")[0]


def test_the_model_is_plain_onnx_with_the_frames_names_and_missing_keys(textbook):
    before = pickle.dumps(textbook)
    model = labelfuse.convert(textbook, TRAINING.assign(label=1).iloc[:, ::-1])
    assert pickle.dumps(textbook) == before
    onnx.checker.check_model(model, full_check=True)
    assert [each.name for each in model.graph.input] == list(TRAINING)[:-1]
    columns = labelfuse.columns(model)
    # "nan" is a town.
    assert [columns[each].missing.value for each in TEXT] == ["<nan>", "nan"]
    types = {"tensor(string)": object, "tensor(int64)": np.int64, "tensor(double)": float}
    keys = {name: each.missing.value for name, each in columns.items()}
    filled = NEW.astype(object).fillna(keys)
    for each in model, labelfuse.optimize(model):
        session = onnxruntime.InferenceSession(each.SerializeToString())
        feed = {e.name: filled[[e.name]].to_numpy(types[e.type]) for e in session.get_inputs()}
        labels, probabilities = session.run(["label", "probabilities"], feed)
        assert_same(labels, textbook.predict(NEW))
        assert_same(probabilities, textbook.predict_proba(NEW))


@pytest.mark.parametrize(
    "name", ["textbook", "a learnt None", "a None that is not imputed", "float32"]
)
@pytest.mark.parametrize(
    "form", [polars.DataFrame, pyarrow.Table.from_pylist, list, lambda e: e[0]]
)
def test_the_rows_may_have_any_form(name, form):
    fitted, rows = fit(name)
    given = form(records_of(rows[:30]))
    if name == "float32" and isinstance(given, polars.DataFrame):
        given = given.cast(dict.fromkeys(["age", "income", "visits"], polars.Float32))
    elif name == "float32":
        given = pyarrow.Table.from_pandas(rows[:30])
    new = CASES[name].prepare(NEW)
    assert_same(labelfuse.compile(fitted, given).predict(new), fitted.predict(new))


@pytest.mark.parametrize("form", [pd.DataFrame, polars.DataFrame, pyarrow.Table.from_pylist, list])
def test_columns_that_are_dropped_may_hold_anything(form):
    others = {"tags": ["a", "b"], "notes": {"k": 1}, "seen": pd.Timestamp("2024-01-03", tz="UTC")}
    records = [each | others for each in records_of(TRAINING)]
    fitted = usual(ridge()).fit(pd.DataFrame(records), TARGETS["number"])
    predictor = labelfuse.compile(fitted, form(records))
    assert_same(predictor.predict(form(records)), fitted.predict(pd.DataFrame(records)))


def test_a_pickled_predictor_keeps_its_methods(textbook):
    predictor = pickle.loads(pickle.dumps(labelfuse.compile(textbook, TRAINING)))
    assert predictor.classes_.tolist() == ["leaves", "stays"]
    assert_same(predictor.predict(NEW), textbook.predict(NEW))


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_matrix])
@pytest.mark.parametrize("estimator", [xgb_regressor(), light_regressor(), forest_regressor()])
def test_a_matrix_is_one_input(estimator, form):
    rows, new = (form(numbers(each).fillna(0).to_numpy(float)) for each in (TRAINING, NEW))
    fitted = clone(estimator).fit(rows, TARGETS["number"])
    assert_same(labelfuse.compile(fitted, rows).predict(new), fitted.predict(new))


def test_a_transformer_and_a_bare_booster_convert():
    features = usual(ridge(), sparse_threshold=0)[:-1].fit(TRAINING)
    assert_same(labelfuse.compile(features, TRAINING).run(None, NEW)[0], features.transform(NEW))
    rows, new = with_categories(TRAINING), with_categories(NEW)
    options = {"objective": "binary", "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(options, lightgbm.Dataset(rows, TARGETS["two"]), 5)
    assert_same(labelfuse.compile(booster, rows.iloc[:, ::-1]).predict(new), booster.predict(new))


def test_boosters_end_at_their_best_iteration():
    rows, y = numbers(TRAINING), TARGETS["two"]
    noise = [(rows, np.random.default_rng(0).permutation(y))]
    stopping = [lightgbm.early_stopping(2, verbose=False)]
    for fitted in (
        xgb(early_stopping_rounds=2).fit(rows, y, eval_set=noise, verbose=False),
        light().fit(rows, y, eval_set=noise, callbacks=stopping),
    ):
        assert_same(labelfuse.compile(fitted, rows).predict_proba(rows), fitted.predict_proba(rows))


@pytest.mark.parametrize("target", ["two", "three"])
def test_xgboosts_probabilities_keep_their_bits(target):
    fitted = xgb(n_estimators=30).fit(numbers(TRAINING), TARGETS[target])
    got = labelfuse.compile(fitted, numbers(TRAINING)).predict_proba(NEW)
    assert (got == fitted.predict_proba(numbers(NEW))).mean() > 0.97


@pytest.mark.parametrize("target", ["two", "grades"])
def test_an_svms_probabilities_convert(target):
    rows = TRAINING[["visits", "member"]].astype(float)
    fitted = SVC(probability=True, random_state=0).fit(rows, TARGETS[target])
    session = onnxruntime.InferenceSession(labelfuse.convert(fitted, rows).SerializeToString())
    feed = {name: rows[[name]].to_numpy() + 0.5 for name in rows}
    assert_same(session.run(["probabilities"], feed)[0], fitted.predict_proba(rows + 0.5))
    predictor = labelfuse.compile(fitted, rows)
    assert_same(predictor.predict_proba(rows + 0.5), fitted.predict_proba(rows + 0.5))
    assert_same(predictor.predict(rows + 0.5), fitted.predict(rows + 0.5))


def test_dates_and_intervals_are_categories():
    days = pd.to_datetime(TRAINING["day"].astype(str))
    rows = pd.DataFrame({"day": days, "band": pd.cut(TRAINING["age"], 3)})
    for fitted in make_pipeline(one_hot(), ridge()), xgb_regressor(enable_categorical=True):
        fitted.fit(rows, TARGETS["number"])
        assert_same(labelfuse.compile(fitted, rows).predict(rows), fitted.predict(rows))
        rows = rows.astype("category")


def test_a_row_on_which_the_estimator_raises_is_refused():
    strict, _ = fit("strict")
    with pytest.raises(labelfuse.Error, match="plan.*gold"):
        labelfuse.compile(strict, TRAINING).predict({"plan": "gold", "member": True})
    rows = TRAINING[["visits", "zip"]]
    unimputed = make_pipeline(StandardScaler(), logistic()).fit(rows, TARGETS["two"])
    with pytest.raises(labelfuse.Error, match="row 1.*visits"):
        labelfuse.compile(unimputed, rows).predict({"visits": [1, None], "zip": [1, 2]})


def test_a_difference_names_the_first_step_that_has_it(textbook, monkeypatch):
    monkeypatch.setattr(scalers, "_scaled", lambda step, x, is_sparse: x)
    with pytest.raises(labelfuse.Error, match=r"numbers/standardscaler' .StandardScaler. is not"):
        labelfuse.convert(textbook, TRAINING)


def test_a_difference_that_only_nulls_show_is_found():
    def sneaky(x):
        return np.nan_to_num(x) if isinstance(x, pd.DataFrame) else x

    rows = TRAINING[["visits", "zip"]]
    fitted = make_pipeline(FunctionTransformer(sneaky), forest_regressor())
    with pytest.raises(labelfuse.Error, match="FunctionTransformer.*rows with a null"):
        labelfuse.convert(fitted.fit(rows, TARGETS["number"]), rows)


def test_two_kinds_of_null_are_refused():
    rows = pd.DataFrame({"town": pd.Series(["a", None, np.nan, "b"], dtype=object)})
    fitted = make_pipeline(make_column_transformer((one_hot(), ["town"])), ridge())
    with pytest.raises(labelfuse.Error, match="None and NaN"):
        labelfuse.convert(fitted.fit(rows, [1, 2, 3, 4]), rows)


def test_the_word_nan_is_an_unknown_category_and_no_null(textbook):
    new = NEW.assign(finish="nan")
    assert_same(
        labelfuse.compile(textbook, TRAINING).predict_proba(new), textbook.predict_proba(new)
    )


@pytest.mark.parametrize("norm", ["l1", "l2", "max"])
def test_a_row_of_zeros_is_normalised_though_the_rows_have_none(norm):
    rows = TRAINING[["visits", "member"]].astype(float)
    fitted = make_pipeline(Normalizer(norm), ridge()).fit(rows, TARGETS["number"])
    predictor = labelfuse.compile(fitted, {"visits": 2.0, "member": 1.0})
    assert_same(predictor.predict(rows), fitted.predict(rows))


def test_an_export_that_is_wrong_only_for_other_numbers_is_found(monkeypatch):
    monkeypatch.delitem(steps._transformers, "Normalizer")
    fitted = Normalizer().fit(TRAINING[["visits", "zip"]])
    with pytest.raises(labelfuse.Error, match="Normalizer.*rows of zeros"):
        labelfuse.convert(fitted, {"visits": 2, "zip": 1})


def test_sine_and_cosine_convert():
    rows = TRAINING[["visits"]].astype(float)
    fitted = FunctionTransformer(lambda x: np.sin(x / 7) + np.cos(x)).fit(rows)
    session = onnxruntime.InferenceSession(labelfuse.convert(fitted, rows[:1]).SerializeToString())
    assert_same(
        session.run(None, {"visits": rows.to_numpy()})[0], fitted.transform(rows).to_numpy()
    )


@pytest.mark.parametrize("form", [polars.DataFrame, list])
def test_rows_without_pandas_dtypes_serve_where_the_estimator_stores_its_categories(form):
    rows, new = with_categories(TRAINING), with_categories(NEW)
    fitted = light_regressor().fit(rows, TARGETS["number"])
    predictor = labelfuse.compile(fitted, form(records_of(rows[:9])))
    assert_same(predictor.predict(new), fitted.predict(new))
    flags = pd.DataFrame({"flag": pd.Series([True, False, np.nan], dtype=object)})
    fitted = make_pipeline(one_hot(), ridge()).fit(flags, [1, 2, 4])
    predictor = labelfuse.compile(fitted, form(records_of(flags)))
    assert_same(predictor.predict(flags), fitted.predict(flags))


@pytest.mark.skipif(hasattr(xgboost.Booster, "get_categories"), reason="it stores its categories")
def test_rows_that_would_give_xgboost_other_codes_are_refused():
    rows = with_categories(TRAINING)
    for name, given in [
        ("zip", {"zip": 10115}),
        ("plan", polars.DataFrame({"plan": ["basic", "plus", "pro"]}).cast(polars.Categorical)),
    ]:
        fitted = xgb_regressor(enable_categorical=True).fit(rows[[name]], TARGETS["number"])
        with pytest.raises(labelfuse.Error, match=f"{name}.*training frame's dtypes"):
            labelfuse.convert(fitted, given)
        predictor = labelfuse.compile(fitted, pyarrow.Table.from_pandas(rows[[name]][:1]))
        assert_same(predictor.predict(rows), fitted.predict(rows[[name]]))


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        (["1", "2"], [1, 2], "holds numbers; give rows with the dtypes"),
        ([1, 2], ["1", "2"], "holds text; give rows with the dtypes"),
        (["a", np.nan], ["a", None], "has None.*fillna"),
    ],
)
def test_rows_unlike_those_of_training_are_refused(trained, given, message):
    fitted = make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot(), ridge())
    fitted.fit(pd.DataFrame({"code": trained}, dtype=object), [1, 2])
    with pytest.raises(labelfuse.Error, match=f"OneHotEncoder.*'code' {message}"):
        labelfuse.convert(fitted, pd.DataFrame({"code": given}, dtype=object))


def test_free_text_and_a_column_with_no_name_are_refused_by_their_step():
    texts, unnamed = ["red wine", "white wine"], pd.DataFrame({"": [1.0, 2.0]})
    with pytest.raises(labelfuse.Error, match="TfidfVectorizer"):
        labelfuse.convert(make_pipeline(TfidfVectorizer(), ridge()).fit(texts, [1, 2]), texts)
    with pytest.raises(labelfuse.Error, match="Ridge.*no name"):
        labelfuse.convert(ridge().fit(unnamed, [1, 2]), unnamed)


def test_misuse_is_explained(textbook, demo):
    for arguments, message in [
        ((textbook,), r"compile\(fitted, rows\)"),
        ((demo, TRAINING), "without rows"),
        ((clone(textbook), TRAINING), "NotFitted"),
        ((textbook, TRAINING[:0]), "empty"),
        ((textbook, TRAINING.drop(columns="age")), "'age'"),
    ]:
        with pytest.raises(labelfuse.Error, match=message):
            labelfuse.compile(*arguments)


@pytest.mark.parametrize("zipmap", [True, False])
def test_a_compiled_export_has_the_methods_too(zipmap):
    rows = np.float32(TRAINING[["visits", "member"]])
    for estimator in logistic(), LinearSVC():
        fitted = estimator.fit(rows, TARGETS["grades"])
        has_probabilities = hasattr(fitted, "predict_proba")
        options = {"zipmap": zipmap} if has_probabilities else None
        model = to_onnx(fitted, rows, options=options)
        predictor = labelfuse.compile(model)
        assert_same(predictor.predict(rows), fitted.predict(rows))
        assert_same(predictor.classes_, fitted.classes_)
        if has_probabilities:
            assert_same(predictor.predict_proba(rows), fitted.predict_proba(rows))
            alone = labelfuse.compile(labelfuse.select(model, [model.graph.output[1].name]))
            assert_same(alone.predict_proba(rows), fitted.predict_proba(rows))
        else:
            with pytest.raises(labelfuse.Error, match="not probabilities"):
                predictor.predict_proba(rows)
    fitted = ridge().fit(rows, TARGETS["number"])
    predictor = labelfuse.compile(to_onnx(fitted, rows))
    assert_same(predictor.predict(rows), fitted.predict(rows))
    assert not hasattr(predictor, "classes_")
