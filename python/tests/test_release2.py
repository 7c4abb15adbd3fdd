"""Release 2's names, arguments and pickles. They stand for our users' programs and files, so they
are never changed to suit the package. New arguments and fields may follow those listed here.
"""

import dataclasses
import inspect
import math
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import labelfuse
from labelfuse import Encoder

OPTIMIZE = "model, *, allow_rounding=False, semantics='both', disable=(), threads=1"
FUNCTIONS = {
    "Encoder": "keys, values=None, *, default=None, on_repeat='reject'",
    "Encoder.__call__": "self, keys",
    "Encoder.items": "self",
    "Encoder.keys": "self",
    "Encoder.to_header": "self, name",
    "Encoder.to_model": "self, *, input='input', output='output', ml_opset=0",
    "Encoder.values": "self",
    "DetachReport.to_header": "self, name",
    "annotate": "model, column, items, kind='SlotNames'",
    "annotations": "model",
    "check": "model",
    "class_labels": "model",
    "compose": "first, *steps",
    "detach": "model, *, allow_rounding=False",
    "inspect": "model",
    "invert": "table, default=None, *, on_repeat='reject'",
    "optimize": OPTIMIZE,
    "optimize_with_report": OPTIMIZE,
    "read_annotation": "model, column, kind='SlotNames'",
    "recode": "model, column, *, add=0, map=None, dtype=None",
    "remove_annotation": "model, column, kind='SlotNames'",
    "rename": "model, map=None, *, restore=False, drop_echoes=False",
    "replace_table": "model, name, table=None, *, default=None",
    "rule_names": "",
    "select": "model, keep",
    "splice": "model, table=None, *, before=None, after=None, replace=None, default=None",
    "tables": "model",
    "unzip": "model, *, slot_names=False",
    "verify": "a, b, *, rows=None, tolerance=0.0, outputs=None",
}
FIELDS = {
    "AnnotationInfo": "column kind item_type size",
    "DetachReport": "rest front tables strings_left",
    "DetachedTable": "column input table",
    "Difference": "row output a b runtime_optimizer_on",
    "Finding": "severity node problem mend",
    "ModelSize": "nodes encoders entries",
    "ModelSummary": "inputs outputs tables",
    "OptimizeReport": "before after applied declined",
    "ReplaceReport": "added removed changed",
    "RewriteRecord": "rule nodes reason rounds",
    "TableInfo": "name column is_one_hot table problem",
    "TensorInfo": "name type shape is_zipped",
    "VerifyReport": "rows_compared rows_refused keys_covered keys_total largest_difference "
    "first_difference speedup_one_row speedup_batch problem",
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_takes_the_same_arguments(name):
    owner, _, method = name.partition(".")
    assert owner in labelfuse.__all__
    function = getattr(labelfuse, owner)
    signature = inspect.signature(getattr(function, method) if method else function)
    today = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    kept = inspect.signature(eval(f"lambda {FUNCTIONS[name]}: None")).parameters.values()
    assert today[: len(kept)] == list(kept)
    assert all(each.default is not each.empty for each in today[len(kept) :])


@pytest.mark.parametrize("name", FIELDS)
def test_a_report_has_the_same_fields(name):
    assert name in labelfuse.__all__
    kept = FIELDS[name].split()
    assert [each.name for each in dataclasses.fields(getattr(labelfuse, name))][: len(kept)] == kept


def test_the_other_names_are_there(demo):
    assert issubclass(labelfuse.Error, Exception)
    assert tuple(map(int, labelfuse.__version__.split("."))) >= (1, 1, 0)
    for policy, value in ("first", 1), ("last", 2):
        assert Encoder(["a", "a"], [1, 2], on_repeat=policy)("a") == value
    for semantics in "both", "runtime", "spec":
        assert len(labelfuse.optimize(demo, semantics=semantics).graph.node) == 4


def test_the_verify_command_takes_the_same_flags(demo):
    flags = ["--tolerance", "0.5", "--outputs", "label"]
    subprocess.run([sys.executable, "-m", "labelfuse", "verify", demo, demo, *flags], check=True)


def test_stored_pickles_open():
    tables = pickle.loads((Path(__file__).parent / "stored/release2.pickle").read_bytes())
    expected = [
        (object, np.int64, [("a", 0), ("\u00e9", 1), ("", 2)], -1),
        (np.int64, object, [(-5, "x"), (2**40, "y\0")], "?"),
        (object, object, [("a", "b")], "_Unused"),
        (np.float32, np.int16, [(0.5, 1), (-math.inf, -2)], 7),
        (np.uint64, np.float64, [(2**64 - 1, 0.1)], -math.inf),
        (np.bool_, np.float32, [(True, 0.25)], 2.0),
        (object, np.float64, [], 0.5),
    ]
    for table, (key_type, value_type, items, default) in zip(tables, expected, strict=True):
        assert (table.keys().dtype, table.values().dtype) == (key_type, value_type)
        assert (table.items(), table.default) == (items, default)
        assert [table(key) for key, _ in items] == [value for _, value in items]
