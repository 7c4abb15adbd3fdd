"""The models that detach and unzip declare, and how a detached model is saved."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import labelfuse

ML = "ai.onnx.ml"
node = helper.make_node
tensor = helper.make_tensor_value_info


def checked(model):
    onnx.checker.check_model(model, full_check=True)
    return model


def checked_model(nodes, given, result, **constants):
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(ML, 2)]
    graph = helper.make_graph(nodes, "g", [given], [result], weights)
    return checked(helper.make_model(graph, opset_imports=opsets, ir_version=8))


def answers(model, feed):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    results = session.run(None, {each.name: feed[each.name] for each in session.get_inputs()})
    return dict(zip([each.name for each in session.get_outputs()], results, strict=True))


@pytest.mark.parametrize("is_one_hot", [False, True])
@pytest.mark.parametrize(
    ("moves", "shape", "rank"),
    [
        ([node("Squeeze", ["x"], ["r"])], [None, 1], 1),
        ([node("Squeeze", ["x"], ["s"]), node("Transpose", ["s"], ["r"])], [None, 1, 2], 2),
        ([node("Shape", ["x"], ["s"]), node("Reshape", ["x", "s"], ["r"])], [None, 2], 2),
        ([node("Identity", ["x"], ["r"])], [], 0),
    ],
)
def test_both_halves_declare_a_true_rank(moves, shape, rank, is_one_hot):
    lookup = (
        node("OneHotEncoder", ["r"], ["c"], domain=ML, cats_strings=["a", "b"])
        if is_one_hot
        else node("LabelEncoder", ["r"], ["c"], domain=ML, keys_strings=["a"], values_floats=[3.0])
    )
    model = checked_model(
        [*moves, lookup, node("Softsign", ["c"], ["y"])],
        tensor("x", TensorProto.STRING, shape),
        tensor("y", TensorProto.FLOAT, [None] * (rank + is_one_hot)),
    )
    detached = labelfuse.detach(model)
    assert len(detached.tables) == 1
    assert not detached.strings_left
    for rows in (1, 3):
        feed = {"x": np.resize(np.array(["a", "b", "?"], object), [dim or rows for dim in shape])}
        codes = answers(checked(detached.front), feed)
        actual, expected = answers(checked(detached.rest), codes)["y"], answers(model, feed)["y"]
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("shape", [[2], [3, 2]])
def test_unzip_declares_a_true_rank(shape):
    scores = helper.make_map_type_proto(
        TensorProto.INT64, helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    )
    zip_map = node("ZipMap", ["s"], ["y"], domain=ML, classlabels_int64s=[0, 1])
    model = checked_model(
        [node("Softsign", ["x"], ["s"]), zip_map],
        tensor("x", TensorProto.FLOAT, shape),
        helper.make_value_info("y", helper.make_sequence_type_proto(scores)),
    )
    feed = {"x": np.resize(np.arange(6, dtype=np.float32), shape)}
    rows = [list(row.values()) for row in answers(model, feed)["y"]]
    assert answers(checked(labelfuse.unzip(model)), feed)["y"].tolist() == rows


def test_a_detached_model_is_saved_whole_or_not_at_all(tmp_path):
    lookup = node("LabelEncoder", ["x"], ["c"], domain=ML, keys_strings=["a"], values_floats=[3.0])
    model = checked_model(
        [lookup, node("Mul", ["c", "w"], ["y"])],
        tensor("x", TensorProto.STRING, [None, 1]),
        tensor("y", TensorProto.FLOAT, [None, 1000]),
        w=np.ones(1000, np.float32),
    )
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin")
    rest, front = tmp_path / "rest.onnx", tmp_path / "front.onnx"
    front.write_text("old")
    old = {path: path.read_bytes() for path in tmp_path.iterdir()}
    detached = labelfuse.detach(tmp_path / "m.onnx")
    for wrong, cause in [
        (tmp_path / "absent/rest.onnx", "cannot be written"),
        (tmp_path / "w.bin", "weights"),
        (front, "two files"),
    ]:
        with pytest.raises(labelfuse.Error, match=cause):
            detached.save(wrong, front=front)
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == old
    detached.save(rest, front=front, header=tmp_path / "t.hpp", name="t")
    assert (onnx.load(rest), onnx.load(front)) == (detached.rest, detached.front)
    assert (tmp_path / "t.hpp").read_text() == detached.to_header("t")


def test_an_empty_front_is_not_saved(tmp_path):
    detached = labelfuse.detach(labelfuse.Encoder([1], [2]).to_model())
    with pytest.raises(labelfuse.Error, match="no front"):
        detached.save(tmp_path / "rest.onnx", front=tmp_path / "front.onnx")
    assert not list(tmp_path.iterdir())
