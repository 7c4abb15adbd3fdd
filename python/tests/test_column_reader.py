"""Every kind of column gives what its items give one by one in a dict."""

import math
import random
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import labelfuse
from labelfuse import Encoder
from labelfuse._column_reader import read_column

WORDS = ["", "a", "\u00e9", "twelve bytes", "thirteen byte", "a long one " * 9, "unknown"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def chunked(items, type):
    parts = items[:3], [], items[3:20], items[20:]
    return pa.chunked_array([pa.array(part, type) for part in parts], type)


def masked(items, dtype):
    filler = next(item for item in items if item is not None)
    filled = [filler if item is None else item for item in items]
    return np.ma.array(filled, dtype, mask=[item is None for item in items])


def columns_of(items, type):
    array = pa.array(items, type)
    categories = pd.Index(list({item for item in items if item is not None}))
    yield from (items, np.array(items, object), array, chunked(items, type), pl.from_arrow(array))
    yield pd.Series(items, dtype=object)
    yield pd.Series(pd.arrays.ArrowExtensionArray(chunked(items, type)))
    yield pd.Categorical(pd.array(items, object), categories)
    yield pd.CategoricalIndex(pd.array(items, object), categories)
    yield pl.concat([pl.from_arrow(array[:9]), pl.from_arrow(array[9:])], rechunk=False)
    if type != pa.string_view():
        yield array.dictionary_encode()
        yield array.dictionary_encode(null_encoding="encode")
        yield pa.chunked_array([part.dictionary_encode() for part in chunked(items, type).chunks])


def expect_as_dict(known, items, columns):
    for values, default in ("klmnopq", "?"), (np.arange(7), -1), (np.arange(7, dtype="i2"), -1):
        table = Encoder(known, list(values)[: len(known)], default=default)
        plain = dict(zip(known, values, strict=False))
        expected = [plain.get(item, default) for item in items]
        for column in columns:
            for part in slice(None), slice(11, 43), slice(5, 7), slice(0, 0):
                assert list(table(column[part])) == expected[part], (type(column), part)


def sample(items, count=50):
    return random.Random(1).choices([*items, None], k=count)


@pytest.mark.parametrize("type", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
def test_strings(type):
    items = sample(WORDS)
    others = [pd.Series(items, dtype=each) for each in ("string[python]", "string[pyarrow]", "str")]
    others = others[: 3 if int(pd.__version__.split(".")[0]) >= 3 else 2]
    others += [pl.Series(items, dtype=each) for each in (pl.Categorical, pl.Enum(WORDS), pl.Object)]
    others += [masked(items, "U"), masked(items, object), pa.array(items, pa.binary())]
    expect_as_dict(WORDS[:-1], items, [*columns_of(items, type), *others])


@pytest.mark.parametrize("name", INTEGERS)
def test_integers_keep_every_bit_beside_a_null(name):
    limits = np.iinfo(name)
    known = [limits.max, limits.max - 1, limits.min, 1]
    items = sample([*known, 5])
    nullable = pd.Series(items, dtype=name.title().replace("Ui", "UI"))
    with_nan = [math.nan if item is None else item for item in items]
    others = [nullable, pd.Index(nullable), masked(items, name), with_nan]
    expect_as_dict(known, items, [*columns_of(items, pa.type_for_alias(name)), *others])


@pytest.mark.parametrize(
    ("known", "name", "nullable"),
    [
        ([0.5, 0.0], "float32", "Float32"),
        ([0.1, 0.0], "float64", "Float64"),
        ([False, True], "bool", "boolean"),
    ],
)
def test_floats_and_bools(known, name, nullable):
    items = sample(known)
    others = [pd.Series(items, dtype=nullable), masked(items, name)]
    expect_as_dict(known, items, [*columns_of(items, pa.type_for_alias(name)), *others])


@pytest.mark.parametrize("name", INTEGERS)
def test_a_dictionary_has_codes_of_any_width(name):
    codes = sample(range(len(WORDS)))
    column = pa.DictionaryArray.from_arrays(pa.array(codes, name), pa.array(["-", *WORDS])[1:])
    expect_as_dict(WORDS[:-1], column.to_pylist(), [column])


def test_long_columns_and_chunks_are_read_whole():
    items = sample(WORDS, 40_000)
    expected = [WORDS.index(item) if item is not None else -1 for item in items]
    for column in items, chunked(items, pa.string()), pd.Categorical(items):
        assert Encoder(WORDS, range(7))(column).tolist() == expected
        copy, is_missing = read_column(column).to_numpy()
        assert np.where(is_missing, None, copy).tolist() == items


def test_a_column_of_nulls_has_any_type():
    for table in Encoder({"": 1}), Encoder({0: 1}):
        for column in [None], [math.nan], pa.nulls(1), pl.Series([None]), pd.Categorical([None]):
            assert table(column).tolist() == [-1]
        assert table(pd.NA) == table(None) == -1


def test_an_arrow_scalar_is_one_key():
    assert [Encoder({"ab": 1})(key) for key in pa.array(["ab", "?", None])] == [1, -1, -1]


def test_a_null_finds_the_key_nan():
    table = Encoder(pl.Series([1, None]), [5, 6])
    assert table(pa.array([None, 1, 0])).tolist() == [6, 5, -1]


def test_a_frames_columns_keep_their_own_types():
    big = 2**53 + 1
    table = Encoder({big - 1: 1, big: 2, 3: 3})
    frame = pa.table({"id": [big, None], "real": [3.0, 0.5]})
    for each in frame, pl.from_arrow(frame), frame.to_pandas(types_mapper=pd.ArrowDtype):
        assert np.asarray(table(each)).tolist() == [[2, 3], [-1, -1]]


def test_a_table_is_built_from_any_column():
    keys = pa.chunked_array([["b"], ["a"]]).dictionary_encode()
    table = Encoder(keys, pl.Series([1, 2], dtype=pl.Int16))
    assert (table.items(), table.values().dtype) == ([("b", 1), ("a", 2)], np.int16)
    for keys in pa.array(["a", None]).dictionary_encode(), pd.array([2**53 + 1, None]), [1, None]:
        with pytest.raises(labelfuse.Error, match="item 1 is missing"):
            Encoder(keys, [1, 2])


def test_no_frame_library_is_needed():
    script = """import sys
sys.modules.update(pandas=None, polars=None, pyarrow=None)
import labelfuse
assert labelfuse.Encoder({'a': 1})(['a', None]).tolist() == [1, -1]"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_decimal_ids_keep_every_digit():
    ids = labelfuse.Encoder([2**53, 2**53 + 1], [1, 2], default=-1)
    column = [Decimal(2**53 + 1), None, Decimal(2**53)]
    for each in column, pd.Series(column), pytest.importorskip("pyarrow").array(column):
        assert ids(each).tolist() == [2, -1, 1]
    assert labelfuse.Encoder([0.5], [1], default=-1)([Decimal("0.5")]).tolist() == [1]
