import os
import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import ROOT, model_of
from onnx import TensorProto, helper, numpy_helper

import labelfuse

PUMP = ROOT / "examples/models/pump.onnx"
READINGS = {"mode": ["drain", "fill", "idle"], "current": [3.5, 1.0, 2.5]}
VERDICTS = [["blocked", "fine", "blocked"], [[1, 0], [0, 1], [1, 0]]]


@pytest.fixture(scope="module")
def pump():
    return labelfuse.compile(PUMP)


def lists(answers):
    return [each.tolist() for each in answers]


def feed_of(modes, currents):
    return {"mode": np.array(modes, object)[:, None], "current": np.float32(currents)[:, None]}


def echo(type, shape, name="x"):
    ends = [
        [helper.make_tensor_value_info(n, getattr(TensorProto, type), shape)] for n in (name, "y")
    ]
    graph = helper.make_graph([helper.make_node("Identity", [name], ["y"])], "echo", *ends)
    return labelfuse.compile(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 15)]))


@pytest.mark.parametrize(
    "name",
    [
        "impute_ordinal_onehot_lr",
        "matrix_impute_onehot",
        "three_branches_forest",
        "one_hot/small_logistic",
        "one_hot/integers_lightgbm",
        "one_hot/wide_xgboost",
    ],
)
def test_exports_agree_with_their_predictors(name):
    if not (folder := os.environ.get("LABELFUSE_PIPELINES")):
        pytest.skip("LABELFUSE_PIPELINES is not set")
    path = Path(folder, f"{name}.onnx")
    report = labelfuse.verify(path, labelfuse.compile(path), tolerance=1e-5)
    assert report, str(report)
    assert report.rows_compared > 10


def test_it_runs_as_a_session_does(demo):
    predictor, session = labelfuse.compile(demo), onnxruntime.InferenceSession(demo)
    for side in "get_inputs", "get_outputs":
        ours, theirs = (
            [(port.name, port.type, port.shape) for port in getattr(each, side)()]
            for each in (predictor, session)
        )
        assert ours == theirs
    colours = np.array([["white"], ["?"], ["é"], ["None"]], object)
    for rows in 1, 4:
        feed = {"colour": colours[:rows], "size": np.full((rows, 1), "M", object)}
        for names in None, [], ["probabilities"], ["probabilities", "label"]:
            for ours, theirs in zip(
                predictor.run(names, feed), session.run(names, feed), strict=True
            ):
                np.testing.assert_allclose(ours, theirs, atol=1e-6, strict=True)
    with pytest.raises(labelfuse.Error, match="no output 'score'; choose from label, prob"):
        predictor.run(["score"], feed)


def test_a_zip_map_gives_its_tensor(pump):
    assert pump.get_outputs()[1] == labelfuse.Port(
        "output_probability", "tensor(float)", [None, 2], ["blocked", "fine"]
    )
    assert lists(pump.run(None, feed_of(*READINGS.values()))) == VERDICTS
    assert labelfuse.verify(PUMP, pump)


@pytest.mark.parametrize(
    "form",
    [
        dict,
        lambda rows: pd.DataFrame(rows).to_dict("records"),
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        lambda rows: pd.DataFrame(rows).astype({"mode": object}),
        lambda rows: pd.DataFrame(rows).astype({"mode": "category", "current": "Float64"}),
        lambda rows: pl.DataFrame(rows).cast({"mode": pl.Categorical}),
        lambda rows: pa.concat_tables([pa.table(rows)[:1], pa.table(rows)[1:]]),
        lambda rows: pd.DataFrame({"id": 7, "Current": rows["current"], " MODE": rows["mode"]}),
        lambda rows: {name: np.array(items) for name, items in rows.items()},
        lambda rows: {k: np.repeat(v, 2, 1)[:, :1] for k, v in feed_of(*rows.values()).items()},
    ],
)
def test_every_form_of_rows_gives_the_same_answers(pump, form):
    assert lists(pump.run(None, form(READINGS))) == VERDICTS


def test_a_row_of_a_frame_goes_by_its_names():
    row = pd.DataFrame({"b": [1.0], "x": [2.0]}).iloc[0]
    assert lists(echo("FLOAT", [None]).run(None, row)) == [[2]]
    assert lists(echo("FLOAT", [None], "z").run(None, row)) == [[1, 2]]  # a column with row names
    matrix = echo("FLOAT", [None, 2], "X")
    with pytest.raises(labelfuse.Error, match="in their order"):
        matrix.run(None, row)
    for feed in {"X": row}, row.reset_index(drop=True):
        assert lists(matrix.run(None, feed)) == [[[1, 2]]]


def test_one_record_and_no_rows(pump):
    assert lists(pump.run(None, {"mode": "fill", "current": 1})) == [["fine"], [[0, 1]]]
    frame = pd.DataFrame(READINGS)[1:2]
    for row in (
        frame,
        frame.iloc[0],
        pl.from_pandas(frame),
        {"mode": b"fill", "current": np.int8(1)},
    ):
        assert lists(pump.run(None, row)) == [["fine"], [[0, 1]]]
    for rows in [], feed_of([], []), pd.DataFrame(READINGS)[:0], pl.DataFrame(READINGS)[:0]:
        assert [each.shape for each in pump.run(None, rows)] == [(0,), (0, 2)]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_can_be_the_one_matrix(form):
    count = 20_000  # more than one step
    texts = {"a": [f"a{at}" for at in range(count)], "b": [f"é{at}" for at in range(count)]}
    predictor = echo("STRING", [None, 2])
    expected = [list(row) for row in zip(*texts.values(), strict=True)]
    assert lists(predictor.run(None, {"x": form(texts)})) == [expected]
    assert lists(predictor.run(None, np.array(expected, object))) == [expected]
    numbers = form({"a": [1, 2], "b": [0.5, 1.5]})
    assert lists(echo("FLOAT", [None, 2]).run(None, {"x": numbers})) == [[[1, 0.5], [2, 1.5]]]
    with pytest.raises(labelfuse.Error, match=r"only 'a', 'b'; .* pass {'x': frame}"):
        echo("FLOAT", [None, 2]).run(None, numbers)
    with pytest.raises(labelfuse.Error, match="no column 'x'"):
        echo("FLOAT", [None, 1]).run(None, form({"a": [1]}))
    with pytest.raises(labelfuse.Error, match="takes 3 columns, and the frame has 2"):
        echo("FLOAT", [None, 3]).run(None, {"x": numbers})


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("name", ["x", "X"])
def test_a_column_with_the_name_of_the_matrix_is_not_a_row(form, name):
    predictor = echo("FLOAT", [None, 2], name)
    with pytest.raises(labelfuse.Error, match="in their order, pass"):
        predictor.run(None, form({"x": [1, 2], "y": [3, 4]}))
    with pytest.raises(labelfuse.Error, match=r"rows of 2, not a column of shape \(2,\)"):
        predictor.run(None, form({"x": [1, 2]}))


def test_a_matrix_by_name():
    predictor, rows = echo("FLOAT", [None, 2], "X"), [[1, 2], [3, 4]]
    assert lists(predictor.run(None, pl.DataFrame({"X": rows, "id": [7, 8]}))) == [rows]
    assert lists(predictor.run(None, {"X": [1, 2]})) == [[[1, 2]]]
    assert lists(predictor.run(None, pd.DataFrame(rows))) == [rows]
    assert lists(predictor.run(None, [{"X": row} for row in rows])) == [rows]
    assert lists(predictor.run(None, [[2**62 + 1, 0.5]])) == [[[2.0**62, 0.5]]]
    with pytest.raises(labelfuse.Error, match="rows of 2, not a column"):
        predictor.run(None, {"x": [1, 2], "y": [3, 4]})


def test_swapped_axes_are_refused():
    with pytest.raises(labelfuse.Error, match=r"rows of 2 by 3, not .* \(1, 3, 2\)"):
        echo("FLOAT", [None, 2, 3]).run(None, np.ones((1, 3, 2)))


def test_one_column_does_not_feed_two_inputs():
    nodes = [helper.make_node("Sub", ["Age", "AGE"], ["y"])]
    model = model_of(nodes, {"Age": "FLOAT", "AGE": "FLOAT"}, {"y": "FLOAT"})
    with pytest.raises(labelfuse.Error, match="no column 'Age'"):
        labelfuse.compile(model).run(None, {"age": [1]})


def test_objects_are_what_the_runtime_would_be_fed():
    texts, floats = echo("STRING", [None]), echo("FLOAT", [None])
    assert lists(texts.run(None, np.array([True, 3], object))) == [["True", "3"]]
    for column in pl.Series([1, None]), [1, None], np.ma.array(np.float32([1, 2]), mask=[0, 1]):
        np.testing.assert_array_equal(floats.run(None, {"x": column})[0], [1, np.nan])


def test_integers_stay_exact():
    integers = echo("INT64", [None])
    assert lists(integers.run(None, pl.Series([2**62 + 1]))) == [[2**62 + 1]]
    assert lists(integers.run(None, np.array([2.0]))) == [[2]]
    for column, item in [
        (np.array([1, 1.5]), "1.5"),
        (np.uint64([1, 2**63]), str(2**63)),
        ([1, 2**63], str(2**63)),
    ]:
        with pytest.raises(labelfuse.Error, match=f"in row 1, 'x' is {item}, which int64 cannot"):
            integers.run(None, column)


@pytest.mark.parametrize("column", [np.array([1, np.nan]), pa.array([1, None]), [1, pd.NA]])
def test_an_integer_that_is_no_key_cannot_be_missing(column):
    with pytest.raises(labelfuse.Error, match=r"row 1, whose .x. is missing: .* as a number"):
        echo("INT64", [None]).run(None, column)


def test_a_model_for_one_row_takes_many():
    predictor = echo("FLOAT", [1, 2])
    for rows in [[1, 2]], [[1, 2], [3, 4]]:
        assert lists(predictor.run(None, {"x": np.float32(rows)})) == [rows]


def test_a_constant_output_is_given_once_and_an_unused_input_is_not_needed():
    nodes = [helper.make_node("Neg", ["x"], ["y"]), helper.make_node("Identity", ["k"], ["c"])]
    constant = numpy_helper.from_array(np.int64([[4], [5]]), "k")
    inputs, outputs = {"x": "FLOAT", "spare": "STRING"}, {"y": "FLOAT", "c": "INT64"}
    predictor = labelfuse.compile(model_of(nodes, inputs, outputs, [constant]))
    for x in np.float32([[1], [2], [3]]), [1, 2, 3]:
        assert lists(predictor.run(None, {"x": x})) == [[[-1], [-2], [-3]], [[4], [5]]]
    assert lists(predictor.run(["c"], {"x": []})) == [[[4], [5]]]


def test_an_input_without_rows_serves_a_whole_batch():
    model = model_of([helper.make_node("Sub", ["x", "k"], ["y"])], {"x": "FLOAT"}, {"y": "FLOAT"})
    model.graph.input.append(helper.make_tensor_value_info("k", TensorProto.FLOAT, [1]))
    x = np.arange(20_000, dtype=np.float32)[:, None]
    for k in np.float32([2]), 2:
        assert (labelfuse.compile(model).run(None, {"x": x, "k": k})[0] == x - 2).all()


def test_outputs_go_by_column_names_and_need_only_their_own_inputs():
    nodes = [
        helper.make_node("Neg", ["x"], ["Score.output"]),
        helper.make_node("Identity", ["Label"], ["Label.output"]),
    ]
    outputs = {"Score.output": "FLOAT", "Label.output": "BOOL"}
    predictor = labelfuse.compile(model_of(nodes, {"x": "FLOAT", "Label": "BOOL"}, outputs))
    for feed in {"x": 2}, pd.DataFrame({"x": [2], "Label": [None]}):
        assert lists(predictor.run(["Score", "Score.output"], feed, None)) == [[[-2]], [[-2]]]
    with pytest.raises(labelfuse.Error, match="no column 'Label'"):
        predictor.run(None, {"x": 2}, run_options=onnxruntime.RunOptions())


def test_a_padded_name_finds_its_input():
    assert lists(echo("FLOAT", [None], "_Income_").run(None, {" Income ": [1]})) == [[1]]


def test_names_are_matched_once(pump, monkeypatch):
    feed = {"MODE": "fill", "Current ": 1}
    expected = lists(pump.run(None, feed))
    monkeypatch.delattr("labelfuse._feeds.match_columns")
    assert lists(pump.run(None, feed)) == expected == [["fine"], [[0, 1]]]


@pytest.mark.parametrize("row", [0, 39_999])
def test_a_refused_row_is_named(pump, row):
    modes = ["fill"] * row + ["rinse"]
    with pytest.raises(labelfuse.Error, match=f"refuses row {row}, whose .mode. is .rinse."):
        pump.run(None, feed_of(modes, [1] * len(modes)))


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        (None, "the feed must be"),
        ([["fill", 1]], "finds 'mode', 'current' by name"),
        ([{"mode": "fill"}], "no column 'current'.*with None"),
        ({"mode": ["fill"]}, "no column 'current'"),
        ([{"mode": "fill", "current": 1}, {"Mode": "fill", "current": 1}], "'mode' and 'Mode'"),
        ({"mode": [1], "current": [1]}, "'mode' takes strings"),
        ({"mode": ["fill"], "current": ["1"]}, "'current' takes float32, not strings"),
        ({"mode": ["fill"], "current": {0: 1.5}}, "'current' of the feed is a dict"),
        ({"mode": ["fill"], "current": {1.5}}, "'current' is a set"),
        ({"mode": ["fill"], "Current": [1], "CURRENT": [2]}, "any of the columns .*CURRENT"),
        (feed_of(["fill"], [1, 2]), "'mode' has 1, 'current' has 2"),
        ({"mode": ["fill"], "current": np.ones((1, 2))}, r"rows of 1, not .* \(1, 2\)"),
        (feed_of(["\ud800"], [1]), "in row 0, 'mode' has a lone surrogate"),
    ],
)
def test_a_bad_feed_names_its_cause(pump, feed, message):
    with pytest.raises(labelfuse.Error, match=message):
        pump.run(None, feed)


def test_an_input_with_a_default_value_cannot_be_given():
    rate = numpy_helper.from_array(np.float32([[2]]), "rate")
    scale = helper.make_node("Mul", ["x", "rate"], ["y"])
    model = model_of([scale], {"x": "FLOAT", "rate": "FLOAT"}, {"y": "FLOAT"}, [rate])
    predictor = pickle.loads(pickle.dumps(labelfuse.compile(model)))
    x = np.float32([[3]])
    for feed in {"x": x}, {"X": [3]}, x, pd.DataFrame({"x": [3], "id": [7]}):
        assert lists(predictor.run(None, feed)) == [[[6]]]
    for feed in {"x": x, "rate": x}, {"x": [3], "rate": 5}, pd.DataFrame({"x": [3], "Rate": [5]}):
        with pytest.raises(labelfuse.Error, match="'rate' cannot be given"):
            predictor.run(None, feed)
    with pytest.raises(labelfuse.Error, match=r"no input 'rtae'.*'rate'"):
        predictor.run(None, {"x": x, "rtae": x})
    assert labelfuse.verify(model, predictor)


def test_an_extra_key_is_ignored_and_a_misspelt_one_is_missed(pump):
    assert lists(pump.run(None, {**READINGS, "id": [1, 2, 3]})) == VERDICTS
    with pytest.raises(labelfuse.Error, match=r"no column 'current'.*'curent'"):
        pump.run(None, {"mode": READINGS["mode"], "curent": READINGS["current"]})


def test_a_fault_of_one_runtime_version_does_not_stop_it():
    other = helper.make_tensor("", TensorProto.STRING, [1], [b"other"])
    table = {"keys_strings": ["a"], "values_strings": ["A"], "default_tensor": other}
    node = helper.make_node("LabelEncoder", ["x"], ["y"], domain="ai.onnx.ml", **table)
    model = model_of([node], {"x": "STRING"}, {"y": "STRING"})
    model.opset_import[1].version = 4
    assert "1.26" in labelfuse.check(model)[0].problem
    assert lists(labelfuse.compile(model).run(None, ["a", "?"])) == [[["A"], ["other"]]]


def test_only_compile_makes_a_predictor():
    with pytest.raises(labelfuse.Error, match=r"labelfuse\.compile"):
        labelfuse.Predictor(PUMP)


def test_other_operators_are_refused_by_name():
    model = model_of(
        [helper.make_node("Sin", ["x"], ["y"], "wave")], {"x": "FLOAT"}, {"y": "FLOAT"}
    )
    with pytest.raises(labelfuse.Error, match=r"wave.*needs a runtime") as raised:
        labelfuse.compile(model)
    assert raised.value.code == "unsupported"


def test_external_data_is_read(tmp_path):
    weight = numpy_helper.from_array(np.float32([[3]]), "w")
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    model = model_of([node], {"x": "FLOAT"}, {"y": "FLOAT"}, [weight])
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    assert lists(labelfuse.compile(tmp_path / "m.onnx").run(None, [2])) == [[[6]]]
    (data,) = (each for each in tmp_path.iterdir() if each.name != "m.onnx")
    data.unlink()
    with pytest.raises(labelfuse.Error, match=f"{data.name}.* is not beside it"):
        labelfuse.compile(tmp_path / "m.onnx")


@pytest.mark.parametrize("threads", [0, 1, 3])
@pytest.mark.parametrize("form", [dict, pl.DataFrame])
def test_threads_give_the_same_answers_and_the_first_refusal(threads, form):
    predictor = pickle.loads(pickle.dumps(labelfuse.compile(PUMP, threads=threads)))
    rows = {name: items * 12_000 for name, items in READINGS.items()}
    assert lists(predictor.run(None, form(rows))) == [each * 12_000 for each in VERDICTS]
    bad = [20_000, 35_999]
    for row in bad:
        rows["mode"][row] = "rinse"
    with pytest.raises(labelfuse.Error, match="refuses row 20000,"):
        predictor.run(None, form(rows))
    (labels, scores), refused = predictor.try_run(None, form(rows))
    assert np.flatnonzero(refused).tolist() == bad
    assert labels[bad].tolist() == [None, None]
    assert np.isnan(scores[bad]).all()
    assert (scores == np.tile(VERDICTS[1], (12_000, 1)))[~refused].all()


def test_an_item_that_cannot_be_read_refuses_only_its_row(pump):
    records = [{"mode": "fill", "current": each} for each in (1, "one", 1)]
    [labels], refused = pump.try_run(["output_label"], records)
    assert (labels.tolist(), refused.tolist()) == (["fine", None, "fine"], [False, True, False])
    matrix = np.asfortranarray([[1, 2], [3, 4.5], [5, 6]])
    [items], refused = echo("INT64", [None, 2]).try_run(None, matrix)
    assert (items.tolist(), refused.tolist()) == ([[1, 2], [0, 0], [5, 6]], [False, True, False])
    with pytest.raises(labelfuse.Error, match=r"in row 1, 'x\[1\]' is 4.5"):
        echo("INT64", [None, 2]).run(None, matrix)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize("count", [2, 40_000])
def test_columns_are_read_where_they_lie(dtype, count):
    predictor, rows = echo("FLOAT", [None, 8]), np.arange(count * 8, dtype=dtype).reshape(-1, 8)
    by_columns = np.asfortranarray(rows)
    apart = pd.DataFrame(dict(enumerate(by_columns.T)), copy=False)
    for given in by_columns, pd.DataFrame(rows), apart, pl.DataFrame(rows, orient="row"):
        tracemalloc.start()
        [answer] = predictor.run(None, {"x": given})
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert (answer == rows).all()
        assert peak < answer.nbytes + 200_000


def test_threads_share_a_predictor(pump):
    feed = feed_of(READINGS["mode"] * 500, READINGS["current"] * 500)
    with ThreadPoolExecutor(4) as pool:
        for answers in pool.map(lambda _: pump.run(None, feed), range(8)):
            assert lists(answers) == [each * 500 for each in VERDICTS]


def test_a_batch_releases_the_gil(pump):
    feed, may_start, has_run = feed_of(["fill"] * 5000, [1] * 5000), threading.Event(), []
    other = threading.Thread(target=lambda: has_run.append(may_start.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the other thread runs only if this one lets it
    try:
        other.start()
        may_start.set()
        assert any(pump.run(None, feed) and has_run for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_pickles(pump):
    """The stored one stands for users' files, so it is never written again."""
    stored = (Path(__file__).parent / "stored/predictor1.pickle").read_bytes()
    for content in stored, pickle.dumps(pump):
        assert lists(pickle.loads(content).run(None, READINGS)) == VERDICTS
    with pytest.raises(labelfuse.Error, match="upgrade labelfuse"):
        pickle.loads(stored.replace(b"labelfuse predictor 1", b"labelfuse predictor 9"))


def test_to_header(pump):
    assert "namespace pump {\nstruct row {" in pump.to_header("pump")
    with pytest.raises(labelfuse.Error, match="identifier"):
        pump.to_header("two words")


@pytest.mark.parametrize(
    ("name", "member"), [("年齢", "u5E74u9F62"), ("Größe (m)", "Gru00F6u00DFe_m"), ("%", "input")]
)
def test_a_member_is_named_after_its_column_in_any_script(name, member):
    assert f"float {member}{{" in echo("FLOAT", [None, 1], name).to_header("echo")


def test_importing_everything_keeps_the_built_in_compile():
    assert "compile" not in labelfuse.__all__
