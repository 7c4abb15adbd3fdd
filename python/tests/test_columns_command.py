"""The command's view of each column, against scikit-learn's exports in ONNX Runtime."""

import json
import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from conftest import model_of, real_models
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

pytestmark = pytest.mark.skipif(shutil.which("labelfuse") is None, reason="needs the command")
onnxruntime.set_default_logger_severity(4)
ML = "ai.onnx.ml"
WORDS = np.array([["a", "x"], ["b", "y"], ["b", "y"], ["?", "z"], ["c", "?"], ["a", "y"]] * 3, "O")


def command(*arguments, status=0):
    done = subprocess.run(["labelfuse", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def report(*arguments, status=0):
    return json.loads(command(*arguments, "--json", status=status).stdout)


def export(path, rows, *steps):
    fitted = make_pipeline(*steps).fit(rows, np.linspace(0.1, 0.9, len(rows)))
    onnx.save(to_onnx(fitted, rows[:1], target_opset=17), path)
    return path


def answer(session, feed):
    try:
        return session.run(None, feed)[0]
    except Exception:
        return None


def imputer(missing="?"):
    return SimpleImputer(missing_values=missing, strategy="most_frequent")


def ordinal():
    return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)


@pytest.mark.parametrize("optimised", [False, True])
@pytest.mark.parametrize(
    ("steps", "unknown"),
    [
        ([imputer(), ordinal()], "default"),
        ([imputer(), TargetEncoder()], "default"),
        ([ordinal(), TargetEncoder()], "default"),
        ([imputer(), OneHotEncoder()], "error"),
        ([imputer(), OneHotEncoder(handle_unknown="ignore")], "zeros"),
        ([ordinal(), OneHotEncoder()], "error"),
    ],
)
def test_a_value_becomes_what_the_runtime_makes_of_it(tmp_path, steps, unknown, optimised):
    model = export(tmp_path / "m.onnx", WORDS, *steps)
    session = onnxruntime.InferenceSession(model)
    if optimised:
        command("optimize", model, "-o", model)
    columns = report("inspect", model)["columns"]
    assert [(each["column"], each["unknown"]) for each in columns] == [
        ("X[0]", unknown),
        ("X[1]", unknown),
    ]
    for found in report("lookup", model, "--node", "X[0]", *"abc?y!")["results"]:
        real = answer(session, {"X": np.array([[found["key"], "x"]], "O")})
        # Fusion drops a key that gets the default anyway.
        if not (optimised and unknown == "default"):
            assert found["known"] == (found["key"] in "abc?")
        if real is None:
            assert found["becomes"] is None
        elif columns[0]["one_hot"]:
            assert found["becomes"] == [-1, *np.flatnonzero(real)][-2]
        else:
            assert found["becomes"] == real[0, 0]


def test_infrequent_categories_share_a_position(tmp_path):
    rows = pd.DataFrame(WORDS, columns=["p", "q"], dtype=object)
    model = export(tmp_path / "m.onnx", rows, OneHotEncoder(min_frequency=4))
    session = onnxruntime.InferenceSession(model)
    feed = {"p": np.array([*"abc?"], "O").reshape(-1, 1), "q": np.full((4, 1), "x", "O")}
    results = report("lookup", model, "--node", "p", *"abc?")["results"]
    real = answer(session, feed).argmax(axis=1).tolist()
    assert [each["becomes"] for each in results] == real == [0, 1, 2, 2]


def test_floats_are_imputed_and_truncated(tmp_path):
    rows = np.array([[1], [2], [2], [np.nan]], np.float32)
    model = export(tmp_path / "m.onnx", rows, imputer(np.nan), OneHotEncoder())
    session = onnxruntime.InferenceSession(model)
    for found in report("lookup", model, "1", "2.5", "nan", "3")["results"]:
        real = answer(session, {"X": np.array([[float(found["key"])]], np.float32)})
        assert found["becomes"] == (None if real is None else real.argmax())


@pytest.mark.parametrize(
    "path",
    [
        each
        for each in real_models()
        if each.stem.startswith(("many_log", "small", "rare", "matrix"))
    ],
    ids=lambda path: path.stem,
)
def test_fusion_keeps_what_each_column_refuses(tmp_path, path):
    def refusing(model):
        columns = report("inspect", model)["columns"]
        assert not any("problem" in each for each in columns)
        return {each["column"] for each in columns if each["unknown"] == "error"}

    command("optimize", path, "-o", tmp_path / "m.onnx", "--allow-rounding")
    assert refusing(path) == refusing(tmp_path / "m.onnx")


def test_vocabularies_that_are_no_encoders(tmp_path):
    counts = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "ngram_counts": [0]}
    split = {"mark": 0, "mincharnum": 1, "pad_value": "#", "separators": ["_NEVER_IN_DATA_"]}
    words = {"mode": "TF", "ngram_indexes": [1, 0], "pool_strings": ["north", "south"]}
    nodes = [
        helper.make_node("Tokenizer", ["x"], ["t"], domain="com.microsoft", **split),
        helper.make_node("Flatten", ["t"], ["f"]),
        helper.make_node("TfIdfVectorizer", ["f"], ["y"], **counts, **words),
        helper.make_node("DictVectorizer", ["d"], ["z"], domain=ML, string_vocabulary=["p", "q"]),
    ]
    model = model_of(nodes, {"x": "STRING"}, {"y": "FLOAT", "z": "FLOAT"})
    floats = helper.make_tensor_type_proto(TensorProto.FLOAT, [1])
    mapping = helper.make_map_type_proto(TensorProto.STRING, floats)
    model.graph.input.append(helper.make_value_info("d", mapping))
    onnx.save(model, path := tmp_path / "m.onnx")
    assert command("export", path, "--node", "x").stdout == "key,value\nnorth,1\nsouth,0\n"
    assert command("lookup", path, "--node", "d", "q", "r").stdout == "q\t1\nr\t-1\t(zeros)\n"
    assert '"x", "d"' in command("lookup", path, "q", status=1).stderr
    optimised = report("optimize", path, "-o", path)
    assert "separator" in optimised["declined"][0]["reason"]
    assert (optimised["before"]["one_hots"], optimised["before"]["widest_matrix"]) == (1, 2)


def test_a_table_in_external_data(tmp_path):
    keys = np.arange(500)
    sides = {"keys_tensor": keys, "values_tensor": keys + 1}
    tensors = {name: numpy_helper.from_array(side, name) for name, side in sides.items()}
    node = helper.make_node("LabelEncoder", ["x"], ["y"], domain=ML, **tensors)
    model = model_of([node], {"x": "INT64"}, {"y": "INT64"})
    model.opset_import[1].version = 4
    path = tmp_path / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, location="data", convert_attribute=True)
    assert command("lookup", path, "3").stdout == "3\t4\n"
    (tmp_path / "data").write_bytes(b"short")
    assert "outside its external data" in command("lookup", path, "3", status=1).stderr


def test_diff_compares_models_of_other_widths(tmp_path):
    old = export(tmp_path / "old.onnx", WORDS, OneHotEncoder())
    rows = np.array([["a", "x"], ["aa", "y"], ["ab", "z"], ["b", "?"], ["?", "x"]], "O")
    new = export(tmp_path / "new.onnx", rows, OneHotEncoder(handle_unknown="ignore"))
    first, second = report("diff", old, new, status=1)["columns"]
    assert (first["added"], first["removed"], first["changed"]) == (["aa", "ab"], ["c"], ["b"])
    assert (second["added"], second["changed"], second["unknown_changed"]) == ([], [], True)
    assert "unknown: error -> zeros" in command("diff", old, new, status=1).stdout
    assert command("diff", old, old).stdout == "0 of 2 columns differ\n"


@pytest.mark.parametrize(
    "text",
    [
        "colour,size\nwhite,S\nteal,S\nteal,S\n,S\n",
        '\ufeffMay\r\n\r\nid;Size;COLOUR\r\n1;S;white\r\n2;S;"teal"\r\n\r\n3;S;teal\r\n4;S;',
        "colour\tsize\nwhite\tS\nteal\tS\ncolour\tsize\nteal\tS\n\tS\n",
    ],
)
def test_coverage_reads_logs_as_they_are_saved(tmp_path, demo, text):
    (log := tmp_path / "log.csv").write_bytes(text.encode())
    (colour,) = report("coverage", demo, log, "--column", "colour")["columns"]
    assert colour["rows"] == 4
    assert colour["commonest"][0] == {"value": "teal", "count": 2}


def test_coverage_streams_and_keeps_a_threshold(tmp_path):
    model = export(tmp_path / "m.onnx", WORDS, imputer(), OneHotEncoder())
    long = "é" * 500 + "\r\n" + "é" * 500
    rows = ["first,second", *["?,x", f'"{long}",y'] * 600]
    (log := tmp_path / "log.csv").write_bytes("\r\n".join(rows).encode())
    assert "--in-order" in command("coverage", model, log, status=1).stderr
    in_order = "coverage", model, log, "--in-order"
    first, second = report(*in_order, "--max-unknown", "50%")["columns"]
    assert first["commonest"] == [{"value": long, "count": 600}]
    assert (second["rows"], second["unknown"]) == (1200, 0)
    assert '"X[0]"' in command(*in_order, "--max-unknown", "0.49", status=1).stderr
    lacking = command("coverage", model, log, "--map", "X[0]=third", status=1)
    assert 'no column "third", only "first", "second"' in lacking.stderr
    command("coverage", model, log, "--max-unknown", "5", status=2)
    log.write_text("a,x\nb,y\n")
    assert "--no-header" in command(*in_order, status=1).stderr
    assert report(*in_order, "--no-header")["columns"][0]["rows"] == 2
    log.write_text("first, second\na, x\n")
    assert 'knows " x" only without the spaces' in command(*in_order).stderr


def test_coverage_names_a_log_that_is_no_text(tmp_path, demo):
    pd.DataFrame({"colour": ["white"]}).to_csv(log := tmp_path / "log.csv.gz")
    assert "gzip" in command("coverage", demo, log, status=1).stderr


def test_coverage_of_numbers(tmp_path):
    model = export(tmp_path / "m.onnx", np.array([[1], [2]]), OneHotEncoder())
    (log := tmp_path / "log.csv").write_text("X,id\n1,a\n2.0,b\n07,c\n7,d\nNA,e\nten,f\n")
    (found,) = report("coverage", model, log)["columns"]
    assert [tuple(each.values()) for each in found["commonest"]] == [
        (7, 2),
        ("", 1, True),
        ("ten", 1),
    ]


@pytest.mark.parametrize("kind", [np.int64, np.float32])
@pytest.mark.parametrize(
    "row", ['"1,234",a', "1 234,a", "1.234;a", "1,234;a", "1,234\ta", "1'234'000;a"]
)
def test_coverage_names_a_number_with_thousands_separators(tmp_path, kind, row):
    model = export(tmp_path / "m.onnx", np.array([[1234], [2]], kind), OneHotEncoder())
    (log := tmp_path / "log.csv").write_text(f"X{row[-2]}id\n{row}\n")
    said = command("coverage", model, log, status=1).stderr
    assert "line 2" in said
    assert "thousands separator" in said


def test_empty_cells_are_missing_values(tmp_path):
    frame = pd.DataFrame({"p": ["a", np.nan, np.nan], "q": ["None", "x", "x"]}, dtype=object)
    model = export(tmp_path / "m.onnx", frame, OneHotEncoder())
    (log := tmp_path / "log.csv").write_text("p,q\na,x\n,\n\n,x\n")
    assert "--missing" in command("coverage", model, log, status=1).stderr
    for choice, unknown in ("q", 1), ("q=None", 0):
        p, q = report("coverage", model, log, "--missing", choice)["columns"]
        assert (p["rows"], p["unknown"], q["unknown"]) == (3, 0, unknown)
    mistyped = command("coverage", model, log, "--missing", "q=none", status=1)
    assert '"none", which is none of its keys' in mistyped.stderr
    assert command("lookup", model, "--node", "p", "--null").stdout == "(missing)\t1\n"
    assert "--missing" in command("lookup", model, "--node", "q", "--null", status=1).stderr
    kinds = [each["missing"] for each in report("inspect", model)["columns"]]
    assert kinds == [{"kind": "value", "value": "nan"}, {"kind": "error"}]


def test_only_a_fused_table_is_doubted(tmp_path):
    table = {"keys_strings": ["a"], "values_int64s": [1]}
    (log := tmp_path / "log.csv").write_text("x\nb\n")
    for note in "", "labelfuse note 1: holds Scaler; dropped 2":
        node = helper.make_node("LabelEncoder", ["x"], ["y"], domain=ML, doc_string=note, **table)
        onnx.save(model_of([node], {"x": "STRING"}, {"y": "INT64"}), path := tmp_path / "m.onnx")
        for name, other in ("lookup", "b"), ("diff", path), ("coverage", log):
            said = command(name, path, other, status=int(bool(note) and name != "lookup")).stderr
            assert ("before optimize" in said) == bool(note)
