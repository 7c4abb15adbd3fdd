"""Pairs of models that differ only on inputs that random rows would not find."""

import os
import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import ROOT
from onnx import helper, numpy_helper

import labelfuse
from labelfuse import verify

ML = "ai.onnx.ml"


def op(kind, inputs, outputs, **attributes):
    is_ml = onnx.defs.has(kind, ML)
    domain = ML if is_ml else ""
    return helper.make_node(kind, inputs.split(), outputs.split(), domain=domain, **attributes)


def model(nodes, inputs, ml_opset=3, **constants):
    """Inputs are names with a type and a shape, or with a TypeProto. The output is y."""
    declared = [
        helper.make_value_info(name, each)
        if isinstance(each, onnx.TypeProto)
        else helper.make_tensor_value_info(name, getattr(onnx.TensorProto, each[0]), each[1])
        for name, each in inputs.items()
    ]
    stored = [numpy_helper.from_array(np.asarray(each), name) for name, each in constants.items()]
    graph = helper.make_graph(nodes, "test", declared, [onnx.ValueInfoProto(name="y")], stored)
    opsets = [helper.make_opsetid("", 19), helper.make_opsetid(ML, ml_opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def chain(input, tests, prize=1.0, **attributes):
    """A tree that gives the prize if every (feature, mode, value) holds, and otherwise 0."""
    count = len(tests)
    features, modes, values = zip(*tests, strict=True)
    leaves = list(range(count, 2 * count + 1))
    blank = [0] * len(leaves)
    return op(
        "TreeEnsembleRegressor",
        input,
        "y",
        n_targets=1,
        nodes_treeids=[0] * count + blank,
        nodes_nodeids=list(range(2 * count + 1)),
        nodes_featureids=[*features, *blank],
        nodes_modes=[f"BRANCH_{mode}" for mode in modes] + ["LEAF"] * len(leaves),
        nodes_values=[float(each) for each in (*values, *blank)],
        nodes_truenodeids=[*range(1, count + 1), *blank],
        nodes_falsenodeids=leaves[1:] + blank,
        target_treeids=blank,
        target_nodeids=leaves,
        target_ids=blank,
        target_weights=[prize] + [0.0] * count,
        **attributes,
    )


def found_row(make, a, b):
    report = verify(make(a), make(a))
    assert report, str(report)
    return verify(make(a), make(b)).first_difference.row


def next_float(number):
    return float(np.nextafter(np.float32(number), np.float32(np.inf)))


@pytest.mark.parametrize("type", ["FLOAT", "DOUBLE", "INT64", "UINT64", "INT16"])
def test_a_threshold_is_reached_through_other_steps(type):
    def make(threshold):
        nodes = [
            op("Cast", "x", "f", to=onnx.TensorProto.FLOAT),
            op("Imputer", "f", "full", imputed_value_floats=[3.0], replaced_value_float=np.nan),
            op("Concat", "w full", "all", axis=1),
            op("Scaler", "all", "scaled", offset=[5000.0] * 4, scale=[-0.01] * 4),
            op("ArrayFeatureExtractor", "scaled picks", "picked"),
            chain("picked", [(0, "LEQ", threshold)]),
        ]
        inputs = {"x": (type, [None, 3]), "w": ("FLOAT", [None, 1])}
        return model(nodes, inputs, picks=[2, 0])

    assert 12_000 <= found_row(make, -70.005, -70.015)["x[1]"] <= 12_002


def test_thresholds_one_float_apart_and_their_modes_are_told_apart():
    def make(test):
        return model([chain("x", [(0, *test)])], {"x": ("FLOAT", [None, 1])})

    assert found_row(make, ("LEQ", 7e4), ("LEQ", next_float(7e4))) == {"x": next_float(7e4)}
    assert found_row(make, ("LEQ", 7e4), ("LT", 7e4)) == {"x": 7e4}
    assert verify(make(("LEQ", 7e4)), make(("LT", next_float(7e4))))


def test_a_deep_leaf_is_reached():
    words = [f"w{n}" for n in range(500)]

    def make(prize):
        tests = [(n, mode, 1000 * n + (mode == "LT")) for n in range(12) for mode in ("GT", "LT")]
        nodes = [
            op("OneHotEncoder", "s", "hot", cats_strings=words, zeros=0),
            op("Flatten", "hot", "flat"),
            op("Concat", "x flat", "all", axis=1),
            chain("all", [*tests, (12 + 77, "GT", 0.5), (512 + 400, "GT", 0.5)], prize),
        ]
        return model(nodes, {"x": ("FLOAT", [None, 12]), "s": ("STRING", [None, 2])})

    row = found_row(make, 1.0, 2.0)
    assert (row["s[0]"], row["s[1]"], round(row["x[11]"], -1)) == ("w77", "w400", 11_000)


def test_a_tree_that_reads_the_input_itself_is_wholly_explored():
    tree = model([chain("x", [(n, "GT", 1000) for n in range(8)])], {"x": ("FLOAT", [None, 8])})
    assert verify(tree, tree).untried == []


def test_the_way_of_a_missing_value_counts_deep_in_a_tree():
    def make(track):
        tests = [(0, "EQ", 4711), (1, "LEQ", 5)]
        tree = chain("x", tests, nodes_missing_value_tracks_true=[0, track, 0, 0, 0])
        return model([tree], {"x": ("FLOAT", [None, 2])})

    row = found_row(make, 0, 1)
    assert row["x[0]"] == 4711 and np.isnan(row["x[1]"])


def test_the_sets_of_the_newest_trees_are_read():
    def make(member):
        tensors = {
            "nodes_modes": np.uint8([6]),
            "nodes_splits": np.float32([0]),
            "membership_values": np.float32([4000, member, np.nan]),
            "leaf_weights": np.float32([1, 2]),
        }
        links = {f"nodes_{name}": [1] for name in ("trueleafs", "falseleafs", "falsenodeids")}
        tree = op(
            "TreeEnsemble",
            "x",
            "y",
            n_targets=1,
            tree_roots=[0],
            nodes_featureids=[0],
            nodes_truenodeids=[0],
            leaf_targetids=[0, 0],
            **links,
            **{name: numpy_helper.from_array(each) for name, each in tensors.items()},
        )
        return model([tree], {"x": ("FLOAT", [None, 1])}, ml_opset=5)

    assert round(found_row(make, 5000, 6000)["x"]) in (5000, 6000)


def test_a_threshold_on_several_columns_is_reached_and_its_limit_is_stated():
    def make(threshold):
        nodes = [op("MatMul", "x w", "sum"), chain("sum", [(0, "LEQ", threshold)])]
        return model(nodes, {"x": ("FLOAT", [None, 3])}, w=np.float32([[1], [2], [3]]))

    row = found_row(make, 7e4, 7e4 + 1)
    assert np.dot(list(row.values()), [1, 2, 3]) == pytest.approx(7e4, abs=1.1)
    assert "no one column decides" in str(verify(make(1), make(1)))


@pytest.mark.parametrize("number", [4711, 2**60 + 3])
def test_one_exact_number_is_found(number):
    def make(number):
        return model([op("Equal", "x n", "y")], {"x": ("INT64", [None])}, n=number)

    assert found_row(make, number, number + 1)["x"] in (number, number + 1)


def test_a_threshold_inside_a_branch_is_tried_and_named():
    def make(threshold):
        inner = [op("Identity", "x", "same"), op("Less", "same n", "z")]
        body = helper.make_graph(inner, "body", [], [onnx.ValueInfoProto(name="z")])
        node = op("If", "yes", "y", then_branch=body, else_branch=body)
        return model([node], {"x": ("INT64", [None])}, n=threshold, yes=True)

    assert found_row(make, 5000, 5001) == {"x": 5000}
    assert "If, Loop and Scan" in str(verify(make(1), make(1)))


def test_every_row_of_an_embedding_is_read():
    def make(zeroed):
        table = np.ones((3000, 2), np.float32)
        table[zeroed] = 0
        nodes = [op("Sub", "x offset", "id"), op("Gather", "table id", "y")]
        return model(nodes, {"x": ("INT64", [None])}, table=table, offset=50)

    assert found_row(make, [], [2345])["x"] in (2395, 2395 - 3000)


def test_each_element_of_a_fixed_shape_has_its_own_value():
    def make(at):
        return model([op("Gather", "x at", "y")], {"x": ("FLOAT", [4])}, at=[at])

    row = found_row(make, 0, 3)
    assert row["x[0]"] != row["x[3]"]


def test_pairs_of_words_are_tried():
    words = [f"w{n}" for n in range(300)]

    def make(last):
        node = op(
            "TfIdfVectorizer",
            "x",
            "y",
            mode="TF",
            min_gram_length=1,
            max_gram_length=2,
            max_skip_count=0,
            ngram_counts=[0, 300],
            ngram_indexes=list(range(301)),
            pool_strings=[*words, "w5", last],
        )
        return model([node], {"x": ("STRING", [None, 2])})

    assert found_row(make, "w6", "w7")["x[0]"] == "w5"


def test_maps_are_fed():
    def make(words):
        floats = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [])
        nodes = [
            op("DictVectorizer", "x", "all", string_vocabulary=words),
            chain("all", [(0, "GT", 7e4), (1, "LT", -7e4)]),
        ]
        return model(nodes, {"x": helper.make_map_type_proto(onnx.TensorProto.STRING, floats)})

    assert found_row(make, ["a", "b"], ["a", "c"])["x['a']"] > 7e4
    same = make(["a", "b"])
    assert verify(same, same, rows=[{"a": 1.0}, {"z": 2.0}])
    report = verify(lambda rows: [1, 1], same, rows=[{"a": 1e5, "b": -1e5}, {"b": 2.0}])
    assert report.rows_differing == 1


def test_a_zipmap_is_compared_with_its_tensor_in_the_order_of_its_labels():
    nodes = [op("Identity", "x", "p"), op("ZipMap", "p", "y", classlabels_strings=["z", "a"])]
    zipped = model(nodes, {"x": ("FLOAT", [None, 2])})
    assert verify(zipped, labelfuse.unzip(zipped))
    swapped = model([op("Gather", "x at", "y", axis=1)], {"x": ("FLOAT", [None, 2])}, at=[1, 0])
    assert not verify(zipped, swapped)


def test_more_columns_need_no_more_rows():
    def rows_for(width):
        sums = model([op("ReduceSum", "x at", "y")], {"x": ("FLOAT", [None, width])}, at=[1])
        return verify(sums, sums).rows_compared

    assert rows_for(400) < 1.1 * rows_for(100)


@pytest.mark.parametrize("name", ["impute_ordinal_scale_tree", "three_branches_forest"])
def test_a_sample_of_mutations_is_caught(name):
    path = Path(os.environ.get("LABELFUSE_PIPELINES", ""), f"{name}.onnx")
    if not path.exists():
        pytest.skip("the pipelines have not been exported")
    measure = runpy.run_path(str(ROOT / "benchmarks/verify_mutations.py"))["measure"]
    assert measure(path, count=6, seed=1)["caught"] == 6


def test_a_narrow_band_and_a_change_of_sign_are_found():
    def shifted(*nodes, **constants):
        floats = {name: np.float32(each) for name, each in constants.items()}
        return model([op("Sub", "x centre", "d"), *nodes], {"x": ("FLOAT", [None, 1])}, **floats)

    band = op("Abs", "d", "far"), op("Less", "far reach", "y")
    assert not verify(*(shifted(*band, centre=5000, reach=each) for each in (1, 2)))
    assert not verify(*(shifted(op("Sign", "d", "y"), centre=each) for each in (5000, 5001)))
    shrinks = [op("Shrink", "d", "y", lambd=each) for each in (5000.0, 5001.0)]
    assert not verify(*(shifted(each, centre=0) for each in shrinks))


def on_text(*nodes):
    made = model(nodes, {"x": ("STRING", [None])})
    made.opset_import[0].version = 20
    return made


def test_folded_case_and_the_words_of_a_pattern_are_found():
    table = op("LabelEncoder", "s", "y", keys_strings=["red"], values_int64s=[1])
    folds = [
        op("StringNormalizer", "x", "s", case_change_action=each, locale="C")
        for each in ("LOWER", "NONE")
    ]
    assert verify(*(on_text(each, table) for each in folds)).first_difference.row == {"x": "RED"}
    patterns = [op("RegexFullMatch", "x", "y", pattern=each) for each in ("cat|cow", "cat|dog")]
    assert not verify(*map(on_text, patterns))


def test_strings_that_are_joined_or_parsed_are_named_as_untried():
    joined = on_text(op("StringConcat", "x x", "y"))
    assert "StringConcat 'y'" in verify(joined, joined).untried[0]
    parsed = on_text(op("Identity", "x", "s"), op("Cast", "s", "y", to=onnx.TensorProto.FLOAT))
    assert "Cast 'y'" in verify(parsed, parsed, rows={"x": ["1.5"]}).untried[0]
