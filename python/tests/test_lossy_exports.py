"""Exports that have lost a part of their estimator are refused, and their sound twins are not."""

import numpy as np
import onnxmltools
import pytest
from onnxmltools.convert.common.data_types import FloatTensorType
from scipy import sparse
from skl2onnx import to_onnx
from sklearn.datasets import make_classification
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC, NuSVC
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

import labelfuse
from labelfuse._predictor import _unpickle

pytestmark = pytest.mark.filterwarnings("ignore")


def table(classes, **options):
    options = {"n_informative": 4, "flip_y": 0.1, "random_state": 0} | options
    x, y = make_classification(200, 6, n_classes=classes, **options)
    return x.astype(np.float32), y


def from_xgboost(fitted):
    inputs = [("X", FloatTensorType([None, fitted.n_features_in_]))]
    return onnxmltools.convert_xgboost(fitted, initial_types=inputs)


def assert_refused_and_converted(model, fitted, x, cause):
    with pytest.raises(labelfuse.Error, match=f"{cause}.*labelfuse.convert") as raised:
        labelfuse.compile(model)
    assert "runtime" not in raised.value.mend  # which has the same loss
    np.testing.assert_allclose(
        labelfuse.compile(fitted, x).predict(x), fitted.predict(x), atol=1e-5
    )


@pytest.mark.parametrize(
    ("member", "classes", "raw_scores", "cause"),
    [
        (SVC(probability=True, random_state=0), 3, False, "SVMs' probabilities"),
        (SVC(probability=True, random_state=0), 2, True, "SVMs' probabilities"),
        (SVC(), 3, False, "opposite"),
        (LinearSVC(), 2, False, "above 0.5"),
        (LinearSVC(), 2, True, "both sides"),
        (SGDClassifier(random_state=0), 2, False, "above 0.5"),
        (SGDClassifier("modified_huber", random_state=0), 3, False, "tie"),
        (SVC(), 3, True, None),
        (SVC(), 2, True, None),
        (LinearSVC(), 3, False, None),
        (LogisticRegression(), 2, False, None),
        (LogisticRegression(), 3, True, None),
        (SGDClassifier(random_state=0), 3, False, None),
        (SGDClassifier("modified_huber", random_state=0), 2, False, None),
        (
            VotingClassifier(
                [("a", SVC(probability=True))], voting="soft", flatten_transform=False
            ),
            3,
            False,
            None,
        ),
    ],
)
def test_one_versus_rest(member, classes, raw_scores, cause):
    x, y = table(classes)
    fitted = OneVsRestClassifier(member).fit(x, y)
    model = to_onnx(fitted, x, options={id(fitted): {"zipmap": False, "raw_scores": raw_scores}})
    if cause:
        assert_refused_and_converted(model, fitted, x, cause)
        assert any("one-versus-rest" in str(each) for each in labelfuse.check(model))
    else:
        assert labelfuse.compile(model).predict(x).tolist() == fitted.predict(x).tolist()


def test_support_vectors_that_cancel():
    x, y = table(3, class_sep=0.5)
    fitted = NuSVC(nu=0.2, kernel="linear").fit(x, y)
    assert_refused_and_converted(to_onnx(fitted, x), fitted, x, "support vectors cancel")
    # An earlier release compiled such a model, and what it stored must still load.
    stored = b"labelfuse predictor 1\n" + to_onnx(fitted, x).SerializeToString()
    assert np.mean(_unpickle(stored).predict(x) == fitted.predict(x)) > 0.5
    # These cancel less, but too much for a kernel in floats.
    fitted = SVC(C=30, kernel="poly", gamma=0.125, decision_function_shape="ovo").fit(x, y)
    scores = labelfuse.compile(to_onnx(fitted, x, options={"zipmap": False})).run(None, x)[1]
    fitted._dual_coef_ = fitted._dual_coef_.astype(np.float32).astype(float)
    np.testing.assert_allclose(scores, fitted.decision_function(x), atol=1e-5)


@pytest.mark.parametrize("classes", [3, 5])
def test_xgboosts_forests(classes):
    x, y = table(classes)
    options = {"n_estimators": 12, "max_depth": 4, "n_jobs": 1}
    for fitted in XGBRFClassifier(**options), XGBClassifier(num_parallel_tree=4, **options):
        assert_refused_and_converted(from_xgboost(fitted.fit(x, y)), fitted, x, "agree in runs")
    fitted = XGBClassifier(subsample=0.5, learning_rate=1, **options).fit(x, y)
    got = labelfuse.compile(from_xgboost(fitted)).predict_proba(x)
    np.testing.assert_allclose(got, fitted.predict_proba(x), atol=1e-5)


def test_xgboost_on_a_sparse_matrix():
    x = table(2)[0]
    flags, y = np.float32(x > 0.5), x.clip(0.5).sum(axis=1)
    fitted = XGBRegressor(n_estimators=8, n_jobs=1).fit(sparse.csr_matrix(flags), y)
    assert_refused_and_converted(from_xgboost(fitted), fitted, sparse.csr_matrix(flags), "sparse")
    # Other numbers leave no trace in the file, but the feed shows what is missing.
    with_nulls = np.where(x < -1, np.nan, flags)
    for rows in sparse.csr_matrix(flags * x), flags, with_nulls:
        predictor = labelfuse.compile(from_xgboost(fitted.fit(rows, y)))
        np.testing.assert_allclose(predictor.predict(rows), fitted.predict(rows), atol=1e-5)


@pytest.mark.parametrize("bound", [1, 0.7])
def test_whole_numbers_lose_little_in_a_linear_svm(bound):
    x, y = table(2, class_sep=0.3)
    x = np.round(x * 4 + 80)
    fitted = SVC(kernel="linear", C=bound).fit(x, y)
    scores = labelfuse.compile(to_onnx(fitted, x, options={"zipmap": False})).run(None, x)[1]
    np.testing.assert_allclose(scores[:, 0], fitted.decision_function(x), atol=0.01)
