import itertools
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import model_of, real_models
from onnx import helper, numpy_helper

import labelfuse
from labelfuse import Encoder


def test_a_model_is_a_message_bytes_or_a_path_and_stays_as_it_was(demo):
    model = onnx.load(demo)
    before = model.SerializeToString()
    fused, report = labelfuse.optimize_with_report(model)
    assert model.SerializeToString() == before
    assert (
        fused
        == labelfuse.optimize(before)
        == labelfuse.optimize(demo)
        == labelfuse.optimize(str(demo))
    )
    assert (report.before.nodes, report.after.nodes) == (22, len(fused.graph.node))
    assert {each.rule for each in report.applied} <= set(labelfuse.rule_names())
    assert "white" in labelfuse.tables(fused)["colour"]
    assert labelfuse.check(fused) == []


def test_a_column_finds_its_table_as_a_name_does(demo):
    tables = labelfuse.tables(demo)
    assert "colour" not in list(tables)
    assert "colour" in tables and tables.get("colour") == tables["colour"]
    assert "shade" not in tables and tables.get("shade") is None
    for kind in KeyError, labelfuse.Error:
        with pytest.raises(kind, match="a column from"):
            tables["shade"]


@pytest.mark.parametrize(
    ("model", "cause"),
    [(b"", "empty"), (b"\xff\xff", "not an ONNX model"), ("absent.onnx", "absent"), (1, "not int")],
)
def test_what_is_no_model_is_named(model, cause):
    with pytest.raises(labelfuse.Error, match=cause):
        labelfuse.optimize(model)


def test_external_data_comes_along(tmp_path):
    weights = numpy_helper.from_array(np.array([[3]], np.float32), "w")
    model = model_of(
        [helper.make_node("Mul", ["x", "w"], ["y"])], {"x": "FLOAT"}, {"y": "FLOAT"}, [weights]
    )
    (tmp_path / "old").mkdir()
    onnx.save(model, tmp_path / "old/m.onnx", save_as_external_data=True, size_threshold=0)
    onnx.save(labelfuse.optimize(tmp_path / "old/m.onnx"), tmp_path / "m.onnx")
    assert labelfuse.verify(tmp_path / "old/m.onnx", tmp_path / "m.onnx")


def test_external_data_comes_along_from_subgraphs_and_functions(tmp_path):
    def stored(number):
        tensor = numpy_helper.from_array(np.float32([number]), "w")
        onnx.external_data_helper.set_external_data(tensor, "w.bin", offset=4 * number, length=4)
        tensor.ClearField("raw_data")
        return tensor

    def branch(number):
        constant = helper.make_node("Constant", [], [f"c{number}"], value=stored(number))
        result = helper.make_tensor_value_info(f"c{number}", onnx.TensorProto.FLOAT, [1])
        return helper.make_graph([constant], "branch", [], [result])

    choice = helper.make_node("If", ["x"], ["y"], else_branch=branch(1), then_branch=branch(2))
    model = model_of([choice], {"x": "BOOL"}, {"y": "FLOAT"})
    function = model.functions.add(name="f", domain="own", input=["a"], output=["b"])
    function.node.append(helper.make_node("Identity", ["a"], ["b"]))
    function.opset_import.extend(model.opset_import)
    function.attribute_proto.append(helper.make_attribute("first", 0))
    function.attribute_proto.append(helper.make_attribute("second", stored(3)))
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "w.bin").write_bytes(np.float32([0, 10, 20, 30]).tobytes())
    loaded = labelfuse.optimize(tmp_path / "m.onnx")
    tensors = [each.g.node[0].attribute[0].t for each in loaded.graph.node[0].attribute]
    tensors.append(loaded.functions[0].attribute_proto[1].t)
    assert [numpy_helper.to_array(each).item() for each in tensors] == [10, 20, 30]


def test_external_data_may_be_linked_or_sparse_but_not_short_or_elsewhere(tmp_path):
    weights = np.array([3, 4], np.float32)
    values = numpy_helper.from_array(weights, "w")
    onnx.external_data_helper.set_external_data(values, "w.bin", offset=4, length=8)
    values.ClearField("raw_data")
    model = model_of([helper.make_node("Mul", ["x", "w"], ["y"])], {"x": "FLOAT"}, {"y": "FLOAT"})
    indices = numpy_helper.from_array(np.arange(2), "i")
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2]))
    for folder in "blobs", "snapshot", "elsewhere":
        (tmp_path / folder).mkdir()
    for name, content in ("m", model.SerializeToString()), ("w.bin", b"skip" + weights.tobytes()):
        (tmp_path / "blobs" / name).write_bytes(content)
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name}")
    loaded = labelfuse.optimize(tmp_path / "snapshot/m").graph.sparse_initializer[0].values
    assert numpy_helper.to_array(loaded).tolist() == [3, 4]
    (tmp_path / "blobs/w.bin").write_bytes(b"short")
    with pytest.raises(labelfuse.Error, match="lies outside its external data"):
        labelfuse.optimize(tmp_path / "snapshot/m")
    (tmp_path / "elsewhere/m").write_bytes(model.SerializeToString())
    (tmp_path / "elsewhere/w.bin").symlink_to("../blobs/w.bin")
    with pytest.raises(labelfuse.Error, match="outside the model's folder"):
        labelfuse.optimize(tmp_path / "elsewhere/m")


def test_outputs_and_annotations(demo):
    model = labelfuse.annotate(demo, "probabilities", ["no", "yes"])
    model = labelfuse.rename(labelfuse.select(model, "probabilities"), {"probabilities": "p"})
    assert labelfuse.read_annotation(model, "p") == ["no", "yes"]
    assert [each.column for each in labelfuse.annotations(model)] == ["p"]
    assert labelfuse.annotations(labelfuse.remove_annotation(model, "p")) == []
    recoded = labelfuse.recode(demo, "label", add=1, dtype=np.int32)
    assert labelfuse.inspect(recoded).outputs[0].type == "int32"


def test_splice_and_detach(demo):
    named = labelfuse.splice(
        labelfuse.optimize(demo), Encoder({0: "kept", 1: "returned"}), after="label"
    )
    assert labelfuse.inspect(named).outputs[0].type == "string"
    coded = labelfuse.splice(named, Encoder({1: "white"}), before="colour")
    assert labelfuse.tables(coded)["colour"].keys().tolist() == [1]
    _, report = labelfuse.replace_table(Encoder({1: 2.0}).to_model(), "input", Encoder({2: 0.5}))
    assert (report.added, report.removed) == ([2], [1])
    parts = labelfuse.detach(demo)
    assert [each.column for each in parts.tables] == ["colour", "size"]
    assert "namespace shop" in parts.to_header("shop")


def test_detach_gives_the_hints_of_optimize():
    model = labelfuse.Encoder({"a": 1}).to_model()
    model.opset_import.append(onnx.helper.make_opsetid("", 15))
    model.graph.node.append(onnx.helper.make_node("Neg", [model.graph.output[0].name], ["minus"]))
    model.graph.output.append(model.graph.output[0])
    model.graph.output[1].name = "minus"
    assert "select --keep" in labelfuse.detach(model).declined[0].reason


def passes_checker(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


@pytest.mark.parametrize("path", real_models(), ids=lambda path: path.stem)
def test_edits_of_real_models_pass_the_checker_and_unzip_keeps_the_scores(path):
    original = onnx.load(path)
    if not passes_checker(original):
        pytest.skip("the original does not")
    for model in original, labelfuse.optimize(original):
        parts = labelfuse.detach(model)
        results = [model, labelfuse.unzip(model, slot_names=True), parts.rest]
        results += [parts.front] if parts.tables else []
        summary = labelfuse.inspect(model)
        words = Encoder({"a": 0, "b": 1}, default=0)
        first, last = summary.inputs[0], summary.outputs[0]
        echoed = first.name in [each.name for each in summary.outputs]
        if not echoed:
            results.append(
                labelfuse.splice(
                    model,
                    labelfuse.invert(words) if first.type == "string" else words,
                    before=first.name,
                    default=None if first.type == "string" else 0,
                    every_column=True,
                )
            )
        if last.type == "int64":
            results.append(labelfuse.splice(model, labelfuse.invert(words), after=last.name))
        for result in results:
            onnx.checker.check_model(result, full_check=True)
        for name, labels in labelfuse.class_labels(model).items():
            expect_same_scores(model, results[1], name, labels)


def known_row(model):
    summary = labelfuse.inspect(model)
    keys = {each.column: each.table.keys()[0] for each in summary.tables if each.table}
    types = {"string": object, "float": np.float32, "double": np.float64}
    row = {}
    for each in summary.inputs:
        shape = [max(extent, 1) for extent in each.shape]
        count = int(np.prod(shape))
        names = [each.name] if count == 1 else [f"{each.name}[{at}]" for at in range(count)]
        items = [keys.get(name, keys.get(each.name, "1")) for name in names]
        items = [str(item) for item in items] if each.type == "string" else items
        row[each.name] = np.array(items, types.get(each.type, each.type)).reshape(shape)
    return row


def run(model, output, row):
    return onnxruntime.InferenceSession(model.SerializeToString()).run([output], row)[0]


def expect_same_scores(zipped, unzipped, output, labels):
    maps, scores = (run(each, output, known_row(zipped)) for each in (zipped, unzipped))
    assert scores.tolist() == [[maps[0][label] for label in labels]]


@pytest.mark.parametrize("path", real_models(), ids=lambda path: path.stem)
def test_tables_spliced_onto_real_models_give_the_expected_answers(path):
    original = onnx.load(path)
    summary = labelfuse.inspect(original)
    outputs = [each.name for each in summary.outputs]
    texts = [each.name for each in summary.inputs if each.type == "string"]
    texts = [name for name in texts if name not in outputs]
    if not texts:
        pytest.skip("it has no string input")
    row, output = known_row(original), outputs[0]
    words = row[texts[0]]
    table = Encoder({f"new {word}": word for word in words.flat}, default=words.flat[0])
    new_row = {**row, texts[0]: "new " + words}
    expected = run(original, output, row)
    for model in original, labelfuse.optimize(original):
        spliced = labelfuse.splice(model, table, before=texts[0], every_column=True)
        np.testing.assert_equal(run(spliced, output, new_row), expected)
        if summary.outputs[0].type == "int64":
            names = Encoder({int(code): f"code {code}" for code in expected.flat})
            spliced = labelfuse.splice(spliced, names, after=output)
            np.testing.assert_equal(run(spliced, output, new_row), names(expected))


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["onnx", "onnxruntime", "labelfuse"]))
)
def test_imports_work_in_any_order(order, demo):
    script = f"import {', '.join(order)}; assert labelfuse.optimize({str(demo)!r}).graph.node"
    subprocess.run([sys.executable, "-c", script], check=True)
