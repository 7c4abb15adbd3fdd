"""What random graphs cannot show: trained SVMs, and the forms that exporters write."""

import math
import pickle

import numpy as np
import onnx.parser
import pytest
from skl2onnx import to_onnx
from sklearn.svm import SVC, SVR, OneClassSVM

import labelfuse

pytestmark = pytest.mark.filterwarnings("ignore")


def compiled(graph):
    opsets = '"": 20, "ai.onnx.ml": 2, "com.microsoft": 1'
    return labelfuse.compile(
        onnx.parser.parse_model(f"<ir_version: 9, opset_import: [{opsets}]> {graph}")
    )


def table(seed, classes=2):
    x = np.random.default_rng(seed).normal(size=(150, 4)).astype(np.float32)
    return x, np.digitize(x[:, 0] + np.sin(3 * x[:, 1]), np.linspace(-2, 2, classes + 1)[1:-1])


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize("classes", [2, 3, 7])
def test_an_svm_gives_its_estimators_labels_and_probabilities(kernel, classes):
    (x, y), new = table(0, classes), table(1)[0]
    fitted = SVC(kernel=kernel, coef0=0.5, probability=True, random_state=0).fit(x, y)
    labels, shares = labelfuse.compile(to_onnx(fitted, x[:1])).run(None, {"X": new})
    assert labels.tolist() == fitted.predict(new).tolist()
    np.testing.assert_allclose(shares, fitted.predict_proba(new), atol=1e-5)


@pytest.mark.parametrize("estimator", [SVR(gamma=0.3), SVR(kernel="poly"), OneClassSVM(gamma=0.3)])
def test_an_svm_with_one_score_gives_its_estimators(estimator):
    # Far from zero, a distance in floats would cancel.
    shift = 1000 if estimator.kernel == "rbf" else 0
    (x, y), new = table(0, 5), table(1)[0] + shift
    fitted = estimator.fit(x + shift, y)
    got = labelfuse.compile(to_onnx(fitted, x[:1])).run(None, {"X": new})[0]
    np.testing.assert_allclose(got.ravel(), fitted.predict(new), atol=2e-5)


@pytest.mark.parametrize(("type", "tolerance"), [("float", 4e-7), ("double", 1e-15)])
def test_erf_keeps_its_digits(type, tolerance):
    x = np.float32([*np.linspace(-6, 6, 4001), 1e-20, np.inf, -np.inf, np.nan])
    got = compiled(f"g ({type}[N] x) => ({type}[N] y) {{ y = Erf(x) }}").run(None, {"x": x})[0]
    np.testing.assert_allclose(got, [math.erf(each) for each in x], rtol=tolerance)


@pytest.mark.parametrize("type", [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)])
def test_mlnets_integer_labels_need_no_label_input(type):
    to = getattr(onnx.TensorProto, type.upper())
    predictor = compiled(f"""g (string[N, 1] label, int64[N, 1] key) => ({type}[N, 1] y) {{
        unread = Cast<to = {to}>(label)
        text = ai.onnx.ml.LabelEncoder<keys_int64s = [1, 2], values_strings = ["10", "120"]>(key)
        y = Cast<to = {to}>(text) }}""")
    got = predictor.run(None, {"key": [2, 1]})[0]
    assert (got.dtype, got.tolist()) == (type, [[120], [10]])
    with pytest.raises(labelfuse.Error, match=f'row 1, whose "key" is 3.*no {type}'):
        predictor.run(None, {"key": [2, 3]})


def test_a_cast_of_free_text_is_refused():
    with pytest.raises(labelfuse.Error, match="no table gives"):
        compiled("g (string[N] x) => (int64[N] y) { y = Cast<to = 7>(x) }")


@pytest.mark.parametrize("rows", [1, 3, 400])
def test_a_declared_number_of_rows_is_not_binding(rows):
    predictor = compiled("""g (float[400, 2] x, string[400] s) => (float[400, 1] y)
        <int64[2] column = {400, -1}, float[3, 1] w = {1, 2, 3}> {
        code = ai.onnx.ml.LabelEncoder<keys_strings = ["a"], values_floats = [5.0]>(s)
        codes = Reshape(code, column)
        all = Concat<axis = 1>(x, codes)
        y = MatMul(all, w) }""")
    x = np.arange(2 * rows, dtype=np.float32).reshape(rows, 2)
    for each in predictor, pickle.loads(pickle.dumps(predictor)):
        got = each.run(None, {"x": x, "s": ["a"] * rows})[0]
        assert got.tolist() == (x @ [[1], [2]] + 15).tolist()


def test_a_fixed_axis_that_the_model_works_along_is_no_axis_of_rows():
    predictor = compiled("g (float[3, 2] x) => (float[2, 3] y) { y = Transpose(x) }")
    assert [port.shape for port in predictor.get_inputs()] == [[3, 2]]


def test_layers_in_training_mode_are_refused():
    with pytest.raises(labelfuse.Error, match="training mode"):
        compiled("""g (float[N] x) => (float[N] y) <float ratio = {0.5}, bool trains = {1}> {
            y = Dropout(x, ratio, trains) }""")
