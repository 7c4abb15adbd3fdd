"""Bad input raises labelfuse.Error, and Ctrl-C stops a long call."""

import datetime
import inspect
import os
import pickle
import signal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import model_of
from onnx import helper

import labelfuse
from labelfuse import Encoder

WORDS, NUMBERS = Encoder({"a": 1}), Encoder({1: 1})
ODD = [
    *(None, True, -1, 2**70, 10**400, 0.5, 1j, "", "\ud800", "a\0", b"\xff", object(), int),
    *([], [[1], [1, 2]], [["a"], ["a", "b"]], ["a", 1], [2**53 + 1, 0.5], [-1, 2**63], {1: None}),
    *({"a": object()}, [np.ones((2, 2)), np.ones((2, 3))], np.ones(1, np.longdouble)),
    *(
        np.array(0.5),
        np.ones((2, 2)),
        np.zeros(1, "M8[s]"),
        np.zeros(1, "i,i"),
        np.timedelta64(1, "s"),
    ),
    *(pd.NA, pd.NaT, pd.DataFrame({"a": [1]}), pd.MultiIndex.from_tuples([(1, 2)])),
    *(pd.Series(pd.cut([1, 2], 2)), pa.array([datetime.date.min]), pa.array([{"a": 1}])),
    *(pl.Series([[1], [1, 2]]), pl.DataFrame({"a": [[1, 2]]}), pl.LazyFrame({"a": [1]})),
]


def good_calls(demo):
    yield Encoder, {"keys": ["a"], "values": [1]}
    yield Encoder, {"keys": {"a": 1}}
    yield WORDS, {"keys": "a"}
    yield NUMBERS, {"keys": 1}
    yield WORDS.to_model, {}
    yield WORDS.to_header, {"name": "n"}
    yield labelfuse.invert, {"table": WORDS}
    yield labelfuse.compose, {"first": WORDS}
    yield labelfuse.detach(demo).to_header, {"name": "n"}
    small = NUMBERS.to_model()
    for name, arguments in [
        *((name, {}) for name in ("optimize", "inspect", "check", "tables", "unzip", "detach")),
        *((name, {}) for name in ("rename", "annotations", "class_labels")),
        ("select", {"keep": "output"}),
        ("recode", {"column": "output", "add": 1}),
        ("annotate", {"column": "output", "items": ["a"]}),
        ("read_annotation", {"column": "output"}),
        ("remove_annotation", {"column": "output"}),
        ("replace_table", {"name": "input", "table": NUMBERS}),
        ("splice", {"table": WORDS, "before": "input"}),
    ]:
        yield getattr(labelfuse, name), {"model": small, **arguments}


def test_no_argument_raises_another_kind_of_error(demo):
    foreign, refused = [], 0
    for function, arguments in good_calls(demo):
        for name in inspect.signature(function).parameters.keys() - {"steps"}:
            for odd in ODD:
                try:
                    function(**{**arguments, name: odd})
                except labelfuse.Error:
                    refused += 1
                except Exception as problem:
                    foreign.append(f"{function} {name}={odd!r:.40}: {problem!r:.80}")
    assert not foreign, "\n".join(foreign)
    assert refused > 1000


def test_in_and_get_never_raise():
    for table in WORDS, Encoder({7: 1}):
        assert not any(odd in table or table.get(odd) for odd in ODD)
    assert 2**70 in Encoder({2.0**70: 1}) and 2**70 + 1 not in Encoder({2.0**70: 1})


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda: Encoder(["a", "a"], [1, 2]), "repeated_key"),
        (lambda: Encoder(["a"]), "invalid_argument"),
        (lambda: WORDS["b"], "not_found"),
        (lambda: labelfuse.check(b"\xff"), "invalid_model"),
    ],
)
def test_an_error_has_a_code_a_cause_and_a_mend(call, code):
    with pytest.raises(labelfuse.Error) as caught:
        call()
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert (error.code, f"{error.cause}; {error.mend}") == (code, str(caught.value))


def test_any_count_of_threads_gives_the_same_model(demo):
    for threads in 0, 2, np.int32(3):
        assert labelfuse.optimize(demo, threads=threads) == labelfuse.optimize(demo)
    with pytest.raises(labelfuse.Error, match="threads must be an integer from 0"):
        labelfuse.optimize(demo, threads=-1)


def interrupt(call):
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.002)
            call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def test_ctrl_c_stops_a_lookup_before_its_end():
    keys = np.full(4_000_000, "a", object)
    keys[-1] = 1  # an error, were it reached
    interrupt(lambda: WORDS(keys))


def test_ctrl_c_ends_the_wait_for_a_model(tmp_path):
    # Reading a pipe lasts until its writer closes it, which is only after the interrupt.
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDWR), "wb"):
        interrupt(lambda: labelfuse.check(tmp_path / "pipe"))
    model = model_of([helper.make_node("Neg", ["x"], ["y"])], {"x": "FLOAT"}, {"y": "FLOAT"})
    assert labelfuse.check(model) == []
