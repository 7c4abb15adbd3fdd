"""verify on the user's own rows: frames, files, estimators, functions and sessions."""

import json
import sys
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from conftest import model_of
from onnx import helper
from test_verify import strict_model

import labelfuse
from labelfuse import Encoder, verify
from labelfuse.__main__ import main
from labelfuse._frames import Frame, values_of
from labelfuse._verify import faults
from labelfuse._verify.files import read_file
from labelfuse._verify.rows import read_rows
from labelfuse._verify.space import Input


@pytest.fixture(params=["dict", "pandas", "polars", "pyarrow"])
def frame_of(request):
    if request.param == "dict":
        return dict
    library = pytest.importorskip(request.param)
    return library.table if request.param == "pyarrow" else library.DataFrame


def test_any_frame_is_read_by_name_or_as_a_matrix(frame_of):
    rows = frame_of({"y": ["p", "q"], "other": [1, 2], "x": ["only", "only"]})
    assert verify(lambda _: {"code": [0, 1]}, strict_model(), rows=rows)
    with pytest.raises(labelfuse.Error, match=r"no column 'x'.*\['y', 'z'\]"):
        verify(strict_model(), strict_model(), rows=frame_of({"y": ["p"], "z": ["p"]}))
    matrix = model_of([helper.make_node("Neg", ["x"], ["y"])], {"x": "FLOAT"}, {"y": "FLOAT"})
    for end in matrix.graph.input[0], matrix.graph.output[0]:
        end.type.tensor_type.shape.dim[1].dim_value = 2
    rows = frame_of({"a": [1.0, None], "b": [3, 4]})
    assert verify(lambda _: np.array([[-1, -3], [np.nan, -4]]), matrix, rows=rows)


def test_a_null_changes_no_other_value():
    arrow, polars = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    ids = [2**53 + 1, None]
    for column in pd.Series(ids, dtype="Int64"), polars.Series(ids), arrow.array(ids):
        assert values_of(column)[0] == 2**53 + 1
    table = arrow.table({"c": arrow.array(["a", None]).dictionary_encode()})
    assert values_of(Frame(table)["c"]).tolist() == ["a", None]
    assert values_of(np.ma.array([1, 5], mask=[False, True])).tolist() == [1, None]
    assert values_of(polars.Series([1, 2])).dtype == np.int64
    with pytest.raises(labelfuse.Error, match="not LazyFrame"):
        Frame(polars.LazyFrame({"c": [1]}))


@pytest.mark.parametrize(
    "rows, message",
    [
        ({"input": [1.5]}, "cannot hold 1.5"),
        ({"input": ["one"]}, "takes 1 int64"),
        ({"input": []}, "empty"),
        (7, "must be a pandas"),
    ],
)
def test_rows_that_do_not_fit_are_refused(rows, message):
    model = Encoder([1], [2]).to_model()
    with pytest.raises(labelfuse.Error, match=message):
        verify(model, model, rows=rows)


def test_refusing_the_users_rows_is_no_pass():
    model = strict_model()
    report = verify(model, model, rows={"x": ["new", "newer"], "y": ["p", "p"]})
    assert not report and "refused all 2 of the given rows" in report.problem
    report = verify(model, model, rows={"x": ["new", "only"], "y": ["p", "p"]})
    assert report and report.untried == ["1 of the 2 given rows, which both refuse"]


def test_a_null_means_what_it_means_to_the_model(frame_of):
    rows = frame_of({"input": ["a", None]})
    model = Encoder({"a": 1, "nan": 2, "None": 3}).to_model()
    assert verify(lambda _: np.array([1, 2]), model, rows=rows)
    model = Encoder({"a": 1, "None": 3}).to_model()
    with pytest.raises(labelfuse.Error, match="missing="):
        verify(model, model, rows=rows)
    assert verify(lambda _: np.array([1, 3]), model, rows=rows, missing={"input": "None"})
    assert verify(
        lambda _: np.array([1, -1]), labelfuse.compile(model, missing={"input": None}), rows=rows
    )
    codes = Encoder({7: 1}, default=5).to_model()
    assert verify(lambda _: np.array([1, 5]), codes, rows=frame_of({"input": [7, None]}))


@pytest.fixture(scope="module")
def fitted():
    from skl2onnx import to_onnx
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"home town": random.choice(["Oslo", "Rome"], 60), "age": np.arange(60, dtype=np.float32)}
    ).astype({"home town": object})
    features = make_column_transformer((OneHotEncoder(), ["home town"]), ("passthrough", ["age"]))
    pipeline = make_pipeline(features, RandomForestClassifier(3, random_state=0))
    pipeline.fit(rows, np.where(rows["age"] % 20 < 9, "yes", "no"))
    return pipeline, to_onnx(pipeline, rows[:1]), rows


def test_an_export_is_compared_with_its_estimator(fitted):
    pipeline, model, rows = fitted
    if faults.runtime_misreads_two_classes():
        assert "1.26.0" in verify(pipeline, model, rows=rows, tolerance=1e-5).cause
        return
    report = verify(pipeline, model, rows=rows, tolerance=1e-5)
    assert report and "0 of 60 rows differ" in str(report)
    assert "rounding" in verify(pipeline, model, rows=rows).cause

    def with_mistakes(rows):
        return np.where(rows["age"] % 10 == 7, "maybe", pipeline.predict(rows))

    report = verify(with_mistakes, model, rows=rows)
    assert not report and report.rows_differing == 6 and report.first_difference.row["age"] == 7
    assert "output_probability" in report.untried[-1]


def test_a_faulty_runtime_is_named(fitted, monkeypatch):
    pipeline, model, rows = fitted
    for is_faulty in False, True:
        monkeypatch.setattr(faults, "runtime_misreads_two_classes", lambda: is_faulty)  # noqa: B023
        report = verify(lambda rows: 1 - pipeline.predict_proba(rows), model, rows=rows)
        assert not report and ("1.26.0" in str(report)) == is_faulty


def regression_tree(rows, targets):
    tree = pytest.importorskip("sklearn.tree").DecisionTreeRegressor().fit(rows, targets)
    return tree, pytest.importorskip("skl2onnx").to_onnx(tree, np.float32(rows[:1]))


def test_a_row_at_a_threshold_is_named():
    tree, model = regression_tree([[0, 1], [0, 3]], [10, 20])
    rows = np.float32([[0, 1], [0, 2]])
    nudged = verify(lambda rows: tree.predict(rows + 1e-6), model, rows=rows, tolerance=1e-5)
    assert "at a threshold" in nudged.cause and "'X[1]'" in nudged.cause
    shifted = verify(lambda rows: tree.predict(rows + 2), model, rows=rows, tolerance=1e-5)
    assert not shifted and not shifted.cause


def test_an_export_that_forgets_where_nan_goes_is_named():
    tree, model = regression_tree([[np.nan], [1], [3]], [10, 10, 20])
    report = verify(tree, model, rows=np.float32([[np.nan]]), tolerance=1e-5)
    assert not report and "has a NaN" in report.cause


def test_a_tie_is_named():
    def best(last):
        pick = helper.make_node("ArgMax", ["scores"], ["label"], axis=1, select_last_index=last)
        nodes = [helper.make_node("Concat", ["x", "x"], ["scores"], axis=1), pick]
        return model_of(nodes, {"x": "FLOAT"}, {"label": "INT64", "scores": "FLOAT"})

    assert "tie" in verify(best(0), best(1), tolerance=1e-5).cause
    assert not verify(best(0), best(1)).cause


def test_a_ragged_sequence_does_not_hide_a_difference():
    def session(label):
        ragged = [np.zeros(1, np.float32), np.zeros(2, np.float32)]
        return SimpleNamespace(run=lambda _, feed: [np.full(len(feed["x"]), label), ragged])

    report = verify(session(0), session(1), rows={"x": np.float32([[1]])}, tolerance=1e-5)
    assert not report and report.first_difference.b == [1] and not report.cause


def test_a_row_that_only_the_model_refuses_differs():
    rows = {"x": ["only", "new", "only"], "y": ["p", "q", "q"]}
    report = verify(lambda _: np.array([0, 1, 1]), strict_model(), rows=rows)
    assert report.rows_differing == 1 and report.first_difference.b.startswith("refused")


def test_a_misused_reference_is_explained(demo):
    rows = {"colour": ["red"], "size": ["small"]}
    for arguments, given, message in [
        ((len, demo), None, "pass them as rows="),
        ((demo, len), rows, "must be the first argument"),
        ((lambda _: 1 / 0, demo), rows, "ZeroDivisionError"),
        ((lambda _: [1, 2, 3], demo), rows, r"shape \(3,\) for 1 rows"),
        ((lambda _: {"lable": [1]}, demo), rows, "'label', 'probabilities'"),
    ]:
        with pytest.raises(labelfuse.Error, match=message):
            verify(*arguments, rows=given)


def session_of(model):
    return onnxruntime.InferenceSession(model.SerializeToString())


def test_either_side_may_be_anything_that_runs(fitted):
    same, other = session_of(strict_model()), session_of(strict_model(value=2))
    bare = SimpleNamespace(run=same.run)
    for runner in same, bare:
        assert verify(strict_model(), runner) and verify(runner, strict_model())
    assert "only b has" in verify(strict_model(), bare).untried[0]
    assert verify(strict_model(), other).first_difference.row["y"] == "q"
    rows = {"x": np.array([["only"]]), "y": np.array([["q"]])}
    assert verify(bare, bare, rows=rows)
    assert not verify(same, other, rows=rows)
    _, zipped, _ = fitted
    assert verify(zipped, SimpleNamespace(run=session_of(labelfuse.unzip(zipped)).run))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    def run(a, b, rows, *options):
        paths = [tmp_path / name for name in ("a.onnx", "b.onnx", "rows.csv")]
        onnx.save(a, paths[0])
        onnx.save(b, paths[1])
        paths[2].write_bytes(rows)
        arguments = ["verify", *paths[:2], "--json", "--rows", paths[2], *options]
        monkeypatch.setattr(sys, "argv", ["labelfuse", *map(str, arguments)])
        return main(), capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "rows",
    [
        b"x,y\nonly,q\n",
        b"\xef\xbb\xbfOrders, May\r\n\r\nY;note;X\r\n;;\r\nq;a, b;only\r\n",
        "x\ty\nonly\tq\n".encode("utf-16"),
    ],
)
def test_the_command_reads_rows_and_writes_json(command, rows):
    options = ["--encoding", "UTF-16"] if b"\0" in rows else []
    status, printed = command(strict_model(), strict_model(value=2), rows, *options)
    report = json.loads(printed.out)
    assert (status, report["agree"], report["largest_difference"]) == (1, False, 0)
    assert report["labels_differing"] == 1
    assert report["first_difference"]["row"] == {"x": "only", "y": "q"}
    assert report["rows_compared"] == 0


@pytest.mark.parametrize(
    "rows, message",
    [
        (b"", "empty"),
        (b"x,z\n1,2\n", "no column 'y'"),
        (b"x,y\n1\n", "line 2"),
        (b"x,y\n\xe9,1\n", "UTF-8"),
    ],
)
def test_the_command_explains_a_bad_file(command, rows, message):
    status, printed = command(strict_model(), strict_model(), rows)
    assert status == 1 and message in printed.err and not printed.out


def assert_orders(rows_for):
    types = {"code": object, "id": np.int64, "price": np.float32}
    inputs = [Input(name, np.dtype(each), [1], True) for name, each in types.items()]
    first, second = map(read_rows(rows_for(inputs), inputs, [], lambda _: []).describe, range(2))
    assert first == {"code": "1,5", "id": 2**53 + 1, "price": 1.5}
    assert second["code"] == "NA" and np.isnan(second["price"])


ORDERS = {"code": ["1,5", "NA"], "id": [2**53 + 1, 2], "price": [Decimal("1.5"), None]}


def test_a_spreadsheets_numbers_and_nulls_are_read(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("code;id;price\n1,5;9007199254740993,0;1,5\nNA;2;#N/A\n")
    assert_orders(lambda inputs: read_file(path, inputs))
    assert_orders(lambda _: pd.DataFrame(ORDERS | {"price": [1.5, pd.NA]}))


def test_parquet_is_known_by_its_contents(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet", exc_type=ImportError)
    parquet.write_table(pytest.importorskip("pyarrow").table(ORDERS), tmp_path / "rows.pq")
    assert_orders(lambda inputs: read_file(tmp_path / "rows.pq", inputs))
