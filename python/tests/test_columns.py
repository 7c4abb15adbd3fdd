"""`columns`, `diff` and `coverage` against ONNX Runtime, and how reports show."""

import dataclasses
import pickle
import shutil

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import model_of, real_models
from onnx import helper
from skl2onnx import to_onnx
from skl2onnx.common.data_types import DictionaryType, FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from test_columns_command import WORDS, answer, command, imputer, ordinal, report

import labelfuse
from labelfuse import Encoder, Error

needs_command = pytest.mark.skipif(shutil.which("labelfuse") is None, reason="needs the command")
HOMES = pd.DataFrame({"home-town": ["a", "b", "b", "c"], "rooms": [1, 2, 2, 3]})


def exported(rows, *steps):
    return to_onnx(make_pipeline(*steps).fit(rows), rows[:1], target_opset=17)


@pytest.fixture(scope="module")
def homes():
    towns = exported(HOMES[["home-town"]].astype(object), OneHotEncoder())
    rooms = onnx.compose.add_prefix(exported(HOMES[["rooms"]], OneHotEncoder()), "_")
    for part in "node", "input", "output", "initializer":
        getattr(towns.graph, part).extend(getattr(rooms.graph, part))
    return labelfuse.rename(towns, {"_rooms": "rooms"})


def test_a_column_goes_through_its_imputer():
    model = exported(WORDS[:, :1], imputer(), ordinal())
    session = onnxruntime.InferenceSession(model.SerializeToString())
    column = labelfuse.columns(model)["X"]
    assert (column.imputed, column.unknown, column.is_one_hot) == (["?"], "default", False)
    for value in "abc?!":
        assert column(value) == answer(session, {"X": np.array([[value]], "O")}).item()
    with pytest.raises(KeyError, match="choose from 'X'"):
        labelfuse.columns(model)["Y"]


@pytest.mark.parametrize("encoder", [ordinal(), OneHotEncoder()])
def test_unknown_values_can_act_as_missing_ones(encoder):
    model = exported(WORDS[:, 1:], imputer(), encoder)
    edited = labelfuse.splice(model, replace="X", unknown_as="?")
    before, after = (
        onnxruntime.InferenceSession(each.SerializeToString()) for each in (model, edited)
    )
    expected = answer(before, {"X": np.array([["?"], ["x"]], "O")})
    assert np.array_equal(answer(after, {"X": np.array([["new"], ["x"]], "O")}), expected)


@pytest.mark.parametrize("drop", [None, "first", ["b"], ["c"]])
def test_positions_are_those_after_drop(drop):
    model = exported(np.array([["a"], ["b"], ["c"]], "O"), OneHotEncoder(drop=drop))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    column = labelfuse.columns(model)["X"]
    for value in "abc":
        real = answer(session, {"X": np.array([[value]], "O")})
        assert column(value) == [-1, *np.flatnonzero(real)][-1]
    assert dict(column.first_table) == {"a": 0, "b": 1, "c": 2}
    with pytest.raises(Error, match="fails on 'd'"):
        column("d")


@pytest.mark.parametrize(
    "path",
    [each for each in real_models() if each.stem.startswith("mlnet") and "onehot_bag" in each.stem],
    ids=lambda path: path.stem,
)
def test_mlnet_codes_are_those_of_the_runtime(path):
    found = labelfuse.columns(path)
    assert found
    for column in found.values():
        model = onnx.load(path)
        (node,) = (each for each in model.graph.node if column.node in (each.name, *each.output))
        model.graph.output.add().name = node.output[0]
        model = labelfuse.select(model, node.output[0])
        session = onnxruntime.InferenceSession(model.SerializeToString())
        (given,) = session.get_inputs()
        for key in [*list(column.first_table)[:20], "?" if "string" in given.type else -77]:
            shape = [each if isinstance(each, int) else 1 for each in given.shape]
            feed = {given.name: np.full(shape, key, column.first_table.keys().dtype)}
            assert answer(session, feed).flat[0] == column.first_table(key)


def test_diff():
    old = exported(WORDS, OneHotEncoder())
    rows = np.array([["a", "x"], ["aa", "y"], ["b", "z"], ["?", "?"]], "O")
    found = labelfuse.diff(old, exported(rows, OneHotEncoder()))
    assert found
    assert dataclasses.astuple(found["X[0]"])[1:4] == (["aa"], ["c"], ["b"])
    assert not found["X[1]"]
    assert not labelfuse.diff(old, old)
    assert labelfuse.diff(old, Encoder({"a": 1}).to_model())["input"].before is None


TOWNS, ROOMS = ["a", "z", None, "z", "y"] * 2, [1, 9, None, 2, 9] * 2
LOG = {"Home Town": TOWNS, "rooms": ROOMS, "other": [0.5] * 10}


@pytest.mark.parametrize(
    "frame",
    [
        LOG,
        pd.DataFrame(LOG),
        pd.DataFrame(LOG).convert_dtypes(),
        pd.DataFrame(LOG).astype("category"),
        pl.DataFrame(LOG),
        pl.DataFrame(LOG).cast({"Home Town": pl.Categorical, "rooms": pl.String}),
        pa.table(LOG),
        pa.concat_tables(
            [pa.table({k: pa.array(v[:5]).dictionary_encode() for k, v in LOG.items()})] * 2
        ),
    ],
)
def test_coverage_reads_every_frame_alike(homes, frame):
    town, rooms = found = labelfuse.coverage(homes, frame)
    assert (town.rows, town.unknown, town.refuses_unknown) == (10, 8, True)
    assert town.commonest == [("z", 4), (None, 2), ("y", 2)]
    assert rooms.commonest == [(9, 4), (None, 2)]
    assert found.largest_share == 0.8


@pytest.mark.parametrize("learnt", ["nan", ""])
@pytest.mark.parametrize(
    "column",
    [[None], [np.nan], pd.Series([None], dtype="str"), pd.Series([None], dtype=object)]
    + [pd.Series([None], dtype="category"), pl.Series([None], dtype=pl.String)],
)
def test_coverage_knows_a_null_if_the_model_answers_it(learnt, column):
    model = exported(pd.DataFrame({"plan": ["a", learnt]}, dtype=object), OneHotEncoder())
    predictor = labelfuse.compile(model)
    assert labelfuse.coverage(model, {"plan": column}).largest_share == (learnt != "nan")
    if learnt == "nan":
        assert predictor.run(None, {"plan": column})[0].sum() == 1
    else:
        with pytest.raises(Error, match="refuses row 0"):
            predictor.run(None, {"plan": column})


@needs_command
@pytest.mark.parametrize("name", ["2nd zip", "income ($)", "a.b", "prix (€)", " padded "])
def test_every_call_finds_a_column_that_the_exporter_renamed(name, tmp_path):
    frame = pd.DataFrame({name: ["a", "b"], "x": ["c", "d"]}, dtype=object)
    onnx.save(exported(frame, OneHotEncoder()), path := tmp_path / "m.onnx")
    frame = frame[["x", name]]
    frame.to_csv(log := tmp_path / "log.csv")
    assert labelfuse.compile(path).run(None, frame)[0].tolist() == [[1, 0, 1, 0], [0, 1, 0, 1]]
    assert labelfuse.verify(path, path, rows=frame)
    assert labelfuse.coverage(path, frame).largest_share == 0
    assert [each["unknown"] for each in report("coverage", path, log)["columns"]] == [0, 0]


def test_coverage_of_a_matrix():
    model = exported(WORDS, imputer(), OneHotEncoder())
    rows = np.array([["?", "a"], ["x", "x"]], "O")
    frame = pd.DataFrame(rows, columns=["p", "q"])
    with pytest.raises(Error, match=r"pass {'X': frame}"):
        labelfuse.coverage(model, frame)
    by_order = labelfuse.coverage(model, {"X": frame})
    assert [each.commonest for each in by_order] == [[("x", 1)], [("a", 1)]]
    assert by_order == labelfuse.coverage(model, rows) == labelfuse.coverage(model, {"X": rows})
    assert by_order == labelfuse.coverage(model, frame, map={"X[0]": "p", "X[1]": "q"})
    with pytest.raises(Error, match="shape"):
        labelfuse.coverage(model, np.hstack([rows, rows]))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"city": ["a"]}, {}, "no column 'home_town' in the data, only 'city'"),
        (LOG, {"columns": "city"}, "choose from 'home_town', 'rooms'"),
        (LOG, {"map": {"city": "rooms"}}, "choose from 'home_town', 'rooms'"),
        ({**LOG, "HOMETOWN": TOWNS}, {}, "both 'Home Town' and 'HOMETOWN'"),
        (pd.DataFrame(LOG)[:0], {}, "no rows"),
        ("log.csv", {}, "must be a pandas"),
    ],
)
def test_coverage_names_the_choices(homes, data, options, message):
    with pytest.raises(Error, match=message):
        labelfuse.coverage(homes, data, **options)


@needs_command
def test_coverage_splits_the_keys_of_a_dict_vectorizer(tmp_path):
    fitted = DictVectorizer().fit([{"city": "Oslo", "age": 3}, {"city": "a=b", "age": 4}])
    kind = DictionaryType(StringTensorType([1]), FloatTensorType([1]))
    onnx.save(to_onnx(fitted, initial_types=[("X", kind)]), path := tmp_path / "m.onnx")
    frame = pd.DataFrame({"age": [1, 2, 3], "city": ["Oslo", "a=b", "Rome"]})
    frame.to_csv(log := tmp_path / "log.csv")
    assert labelfuse.coverage(path, frame)["city"].commonest == [("Rome", 1)]
    (city,) = report("coverage", path, log)["columns"]
    assert city["commonest"] == [{"value": "Rome", "count": 1}]


def test_verify_points_to_split_for_categories():
    model = Encoder(np.float32([0]), [1.0]).to_model()
    with pytest.raises(Error, match=r"labelfuse\.split"):
        labelfuse.verify(len, model, rows=pd.DataFrame({"input": pd.Categorical(["a"])}))


def test_a_fused_table_is_refused_where_it_could_mislead():
    table = {"keys_strings": ["a"], "values_int64s": [1], "domain": "ai.onnx.ml"}
    note = "labelfuse note 1: holds Scaler; dropped 2"
    node = helper.make_node("LabelEncoder", ["x"], ["y"], doc_string=note, **table)
    model = model_of([node], {"x": "STRING"}, {"y": "INT64"})
    with pytest.warns(UserWarning, match="before optimize"):
        assert labelfuse.columns(model)["x"]("a") == 1
    assert labelfuse.coverage(model, {"x": ["a"]}).largest_share == 0
    with pytest.raises(Error, match="before optimize"):
        labelfuse.coverage(model, {"x": ["b"]})
    with pytest.raises(Error, match="before optimize"):
        labelfuse.diff(model, model)


def classifier(labels, width=2, **options):
    rows = np.eye(2, width, dtype=np.float32)
    return to_onnx(
        options.pop("kind", LogisticRegression)().fit(rows, labels), rows, options=options
    )


@pytest.mark.parametrize("options", [{}, {"zipmap": False}, {"zipmap": False, "kind": GaussianNB}])
def test_diff_sees_inputs_and_classes(options):
    old = classifier(["no", "yes"], **options)
    assert not labelfuse.diff(old, classifier(["no", "yes"]))
    wider, classes = found = labelfuse.diff(old, classifier(["maybe", "no"], 3, **options))
    assert (wider.input_before, wider.input_after) == ("float[?,2]", "float[?,3]")
    assert (classes.added, classes.removed, classes.changed) == (["maybe"], ["yes"], ["no"])
    assert "the classes of" in str(found)


def test_reports_name_the_columns_that_they_cannot_read():
    frame = pd.DataFrame({"city": ["a", "b"], "note": ["good one", "bad"], "age": [1.0, 2.0]})
    parts = (OneHotEncoder(), ["city"]), (CountVectorizer(), "note")
    model = exported(
        frame.astype({"age": "f"}), make_column_transformer(*parts, remainder="passthrough")
    )
    counted, compared = labelfuse.coverage(model, frame), labelfuse.diff(model, model)
    assert list(counted.unread) == [each.column for each in compared if each.unread] == ["note"]
    assert "note: " in str(counted)
    assert "note: not compared" in str(compared)
    assert not compared


@needs_command
def test_reports_print_as_the_command_does(tmp_path, demo, homes):
    onnx.save(homes, path := tmp_path / "homes.onnx")
    out = ["-o", tmp_path / "out.onnx"]
    HOMES.assign(rooms=7).to_csv(log := tmp_path / "log.csv")
    optimized = labelfuse.optimize_with_report(path)[1]
    assert (optimized.before.one_hots, optimized.before.widest_matrix) == (2, 3)
    replaced = labelfuse.replace_table(path, "home_town", unknown_as="b")[1]
    for found, status, *arguments in [
        (optimized, 0, "optimize", path, *out),
        (labelfuse.inspect(demo), 0, "inspect", demo),
        (labelfuse.check(demo), 0, "check", demo),
        (labelfuse.detach(demo), 0, "detach", demo, *out),
        (replaced, 0, "splice", path, "--replace", "home_town", "--unknown-as", "b", *out),
        (labelfuse.diff(demo, path), 1, "diff", demo, path),
        (labelfuse.coverage(path, pd.read_csv(log)), 0, "coverage", path, log),
    ]:
        lines = command(*arguments, status=status).stdout.splitlines()
        extras = "optimize: ", "looked at "
        assert str(found).splitlines() == [each for each in lines if not each.startswith(extras)]


def test_reports_are_short_and_keep_text_as_text():
    keys = [f"<script>\x1b$\udcff{at}" for at in range(500)]
    table = Encoder([each.encode(errors="surrogateescape") for each in keys], range(500))
    model = table.to_model(input="<script>")
    other = Encoder({"a": 1})
    for found in (
        labelfuse.columns(model),
        labelfuse.columns(model)["<script>"],
        labelfuse.inspect(model),
        labelfuse.check(model),
        labelfuse.detach(model),
        labelfuse.optimize_with_report(model)[1],
        labelfuse.replace_table(model, "<script>", other)[1],
        labelfuse.diff(model, other.to_model()),
        labelfuse.coverage(other.to_model(), {"input": keys}),
        labelfuse.verify(other.to_model(), other.to_model()),
    ):
        page = found._repr_html_()
        assert page.startswith("<table>")
        assert "<script>" not in page
        assert len(repr(found)) < 300
        assert b"\x1b" not in (page + str(found) + repr(found)).encode()
        assert str(pickle.loads(pickle.dumps(found))) == str(found)
