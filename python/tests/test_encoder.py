import math
import pickle
import threading
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pytest

import labelfuse
from labelfuse import Encoder

IDS = Encoder(["a", "b"], [0, 1], default=-1)


@pytest.mark.parametrize(
    "arguments",
    [
        ({"a": 0, "b": 1},),
        (np.array(["a", "b"]), np.arange(2)),
        (pd.Series([0, 1], index=["a", "b"]),),
        (pd.Index(["a", "b"]), pd.Series([0, 1])),
        (iter(["a", "b"]), range(2)),
    ],
)
def test_every_source_gives_the_same_table(arguments):
    assert Encoder(*arguments) == IDS


@pytest.mark.parametrize("dtype", [object, "U", "S"])
def test_an_array_keeps_its_shape(dtype):
    assert IDS(np.array([["b", "?"], ["a", "b"]], dtype).T).tolist() == [[1, 0], [-1, 1]]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_series_keeps_its_labels_and_missing_strings_are_unknown(dtype):
    values = IDS(pd.Series(["b", None, math.nan], index=[7, 8, 9], name="n", dtype=dtype))
    assert (values.name, values.to_dict()) == ("n", {7: 1, 8: -1, 9: -1})


def test_one_key_gives_one_value():
    assert [IDS("b"), IDS("?"), IDS(None), IDS(math.nan)] == [1, -1, -1, -1]
    assert type(IDS("b")) is int
    assert IDS([]).shape == (0,)
    assert Encoder({"": 5, "None": 6, "nan": 7})([None, math.nan, ""]).tolist() == [-1, -1, 5]


def test_numbers_are_looked_up_by_value():
    table = Encoder({1: "one", 2**53 + 1: "big"}, default="?")
    assert table(np.array([1.0, 1.5, 2.0**53])).tolist() == ["one", "?", "?"]
    assert table(np.array([1, 2], ">i2")).tolist() == ["one", "?"]
    assert Encoder([2**64 - 1, 1], [1, 2])(2**64 - 1) == 1


def test_any_text_survives():
    keys = ["\u00e9", "a\0", "\U0001f600", "\udcff"]
    table = Encoder(keys, keys[::-1])
    assert table(keys).tolist() == keys[::-1]
    assert table.keys().tolist() == keys


def test_it_acts_like_a_collection():
    assert (len(IDS), IDS.items(), list(IDS)) == (2, [("a", 0), ("b", 1)], ["a", "b"])
    assert ["a" in IDS, "?" in IDS, 0 in IDS, None in IDS] == [True, False, False, False]
    large = Encoder([str(n) * 50 for n in range(1000)], np.arange(1000, dtype=np.float32))
    assert len(repr(large)) < 200
    for table in IDS, large, Encoder([], [], default=0.5):
        assert pickle.loads(pickle.dumps(table)) == table


def test_it_is_a_read_only_mapping():
    assert isinstance(IDS, Mapping) and dict(IDS) == {**IDS} == {"a": 0, "b": 1}
    assert [IDS["b"], IDS.get("b"), IDS.get("?"), IDS.get("?", 9)] == [1, 1, None, 9]
    assert Encoder({2: "x"})[np.int8(2)] == Encoder({2: "x"})[2.0] == "x"
    assert Encoder(Encoder({"a": 1}, default=7)) == Encoder({"a": 1}, default=7)
    with pytest.raises(KeyError, match="not a key"):
        IDS["?"]
    with pytest.raises(TypeError):
        IDS["c"] = 2


def test_pandas_map_still_gives_the_default():
    for kind in pd.Series, pd.Index, pd.Categorical:
        assert list(kind(["b", "?"]).map(IDS)) == [1, -1]


def test_a_lookup_builds_nothing():
    for table in Encoder({"a": "x"}), labelfuse.invert(IDS), labelfuse.compose(IDS):
        before = dict(vars(table))
        table([None]), repr(table), "a" in table
        assert vars(table).keys() == before.keys()


def test_compose_invert_and_to_model():
    rates = Encoder({0: 0.5, 1: 2.0}, default=0.0)
    assert labelfuse.compose(IDS, rates)(["b", "?"]).tolist() == [2.0, 0.0]
    assert labelfuse.invert(IDS, "?")([1, 5]).tolist() == ["b", "?"]
    assert list(labelfuse.tables(IDS.to_model()).values()) == [IDS]
    assert "ids" in IDS.to_header("ids")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Encoder(["a", "a"], [1, 2]), '"a"'),
        (lambda: Encoder(["a", None], [1, 2]), "item 1 is missing"),
        (lambda: Encoder(["a", 1], [1, 2]), "item 1 is of type int"),
        (lambda: Encoder(["a"], [1, 2]), "2 values"),
        (lambda: Encoder(["a"]), "values are missing"),
        (lambda: Encoder({"a": 1}, default="?"), "unlike the values; give a number"),
        (lambda: Encoder(["a"], [1], on_repeat="x"), "choose from reject, first, last"),
        (lambda: IDS([1]), "keys are string"),
        (lambda: labelfuse.compose(IDS, IDS), "cannot be composed"),
    ],
)
def test_errors_name_their_cause(call, cause):
    with pytest.raises(labelfuse.Error, match=cause):
        call()


def test_threads_share_a_table():
    keys = np.array(["a", "b", "?"] * 40_000, dtype=object)
    results = []
    workers = [threading.Thread(target=lambda: results.append(IDS(keys).tolist())) for _ in "ab"]
    for action in threading.Thread.start, threading.Thread.join:
        for worker in workers:
            action(worker)
    assert results == [[0, 1, -1] * 40_000] * 2


def test_merge_keeps_the_default_and_dtypes_of_the_base():
    base = labelfuse.Encoder(np.array([1, 2], np.int32), np.array([1, 2], np.float32), default=9)
    merged = labelfuse.merge(base, labelfuse.Encoder({3: 0.5, 1: 4.0}, default=-5))
    assert merged.items() == [(1, 4.0), (2, 2.0), (3, 0.5)]
    assert (merged(7), merged.keys().dtype, merged.values().dtype) == (9, np.int32, np.float32)
    assert labelfuse.merge(base, {2: 8}).items() == [(1, 1.0), (2, 8.0)]
    assert labelfuse.merge(base, {}) == base
    with pytest.raises(labelfuse.Error, match=r"keys .* does not fit int32"):
        labelfuse.merge(base, {2**40: 1.0})
    with pytest.raises(labelfuse.Error, match=r"values .* string, not float"):
        labelfuse.merge(base, {1: "a"})
