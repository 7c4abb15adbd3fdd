"""The user's rows: the model's inputs come from them, and so do the rows that it is checked on."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import Array
from .._dtypes import dtype_of, kind_of
from .._errors import Error
from .._frames import Frame, is_frame, values_of
from .categories import learnt_categories
from .columns import NULL, Column, Kind, Raw, Source, Table, columns_of
from .graph import DOUBLE, Graph, Tensor

_PLAIN = {"string", "integer", "floating"}
_UNKNOWN = "labelfuse: unknown"
_INFERRED: dict[str, Kind] = {"integer": "integer", "boolean": "integer", "empty": "empty"}
_INFERRED |= dict.fromkeys(["floating", "mixed-integer-float", "decimal"], "float")


def _series(column: Any) -> pd.Series:
    """A column of polars, pyarrow or Python, as pandas would hold it."""
    kind = dtype_of(column)
    if type(kind).__name__ in ("Categorical", "Enum", "DictionaryType"):
        return pd.Series(column.to_pandas())
    try:
        values: Any = values_of(column)
    except Error:  # dates, or what the estimator may never look at
        values = column.to_pylist() if hasattr(column, "to_pylist") else list(column)
    if isinstance(values, np.ndarray) and values.ndim > 1:
        series = pd.Series(values[:, 0] if values.shape[1] == 1 else values.tolist())
    else:
        series = pd.Series(values)
    series = series.infer_objects()
    if kind_of(kind) == "float32":
        return series.astype(np.float32)
    if kind_of(kind) == "small" and series.dtype.kind in "iu":
        return series.astype(str(kind).lower())
    if _kind_of(series) in ("integer", "float") and series.dtype == object:
        return series.astype(float)
    return series.where(series.notna(), NULL) if series.dtype == object else series


def _kind_of(column: pd.Series) -> Kind:
    values = column.cat.categories if column.dtype == "category" else column.dropna()
    if len(values) == 0:
        return "empty"
    return _INFERRED.get(pd.api.types.infer_dtype(values), "text")


def _trained_names(fitted: Any) -> list[str]:
    """In the order of training, since not every estimator looks at a frame's names."""
    names: Any = None
    for attribute in "feature_names_in_", "feature_names_", "feature_names", "feature_name":
        names = getattr(fitted, attribute, None) if names is None else names
    found = [str(each) for each in (names() if callable(names) else [] if names is None else names)]
    are_numbered = all(each.removeprefix("Column_") == str(n) for n, each in enumerate(found))
    return [] if are_numbered else found


class Rows:
    """Holds the rows as a pandas frame, whatever form they came in."""

    def __init__(self, given: Any, fitted: object, null_text: str) -> None:
        self.null_text = null_text
        if isinstance(given, Mapping) and all(np.ndim(each) == 0 for each in given.values()):
            given = [given]
        if isinstance(given, list | tuple) and given and isinstance(given[0], Mapping):
            names = dict.fromkeys(name for row in given for name in row)
            given = {name: [row.get(name) for row in given] for name in names}
        self._is_sparse = hasattr(given, "tocsr")
        self._is_pandas = isinstance(given, pd.DataFrame)
        self.is_matrix = not is_frame(given)
        self._absent: set[str] = set()
        self._without_order: set[str] = set()
        if self.is_matrix:
            self.frame = self._of_matrix(given.toarray() if self._is_sparse else np.asarray(given))
        else:
            self.frame = self._of_frame(given, _trained_names(fitted))
            self._restore_categories(getattr(fitted, "_Booster", fitted))
        if self.frame.size == 0:
            raise Error("the rows are empty; give some that the estimator takes")
        self.original = given if self.is_matrix else self.frame

    def _of_matrix(self, matrix: Array) -> pd.DataFrame:
        if matrix.ndim != 2:
            raise Error(f"the rows have the shape {matrix.shape}; give a frame or a matrix")
        frame = pd.DataFrame(matrix, dtype=object if matrix.dtype.kind in "OU" else None)
        if len({_kind_of(frame[each]) == "text" for each in frame}) > 1:
            raise Error("the matrix has both text and numbers; give a frame, with named columns")
        return frame

    def _of_frame(self, given: Any, trained: list[str]) -> pd.DataFrame:
        named = Frame(given)
        is_pandas = self._is_pandas
        # LightGBM stores a space as an underscore.
        own = {name.replace(" ", "_"): name for name in named.names} | {n: n for n in named.names}
        columns = {}
        was_pandas = is_pandas or getattr(getattr(given, "schema", None), "pandas_metadata", None)
        for name in trained or named.names:
            if name in own:
                column = named[own[name]]
                columns[own[name]] = column.reset_index(drop=True) if is_pandas else _series(column)
                if not was_pandas and type(getattr(column, "dtype", None)).__name__ != "Enum":
                    self._without_order.add(own[name])
            else:
                columns[name] = NULL
                self._absent.add(name)
        if len(self._absent) == len(columns) > 0:
            raise Error(f"the rows have none of the estimator's columns {trained[:20]}")
        frame = pd.DataFrame(columns)
        return frame.set_axis(given.columns, axis=1) if is_pandas and not trained else frame

    def _restore_categories(self, booster: Any) -> None:
        """A booster wants categoricals where it had them, and records have no such type."""
        texts = [at for at, (_, e) in enumerate(self.frame.items()) if _kind_of(e) == "text"]
        for at, known in learnt_categories(booster, self.frame, texts).items():
            column = self.frame.iloc[:, at]
            # XGBoost raises on a category that it has not learnt, even one that no row has.
            if column.dtype == "category":
                unknown = column.cat.categories.difference(known, sort=False)
                is_xgboost = hasattr(booster, "get_categories")
                if is_xgboost and len(unknown) < len(column.cat.categories):
                    self.frame.isetitem(at, column.cat.remove_categories(unknown))
            elif column.isin(known).any() | column.isna().all():
                self.frame.isetitem(at, pd.Categorical(column.where(column.isin(known)), known))

    def table(self, graph: Graph, sample: pd.DataFrame) -> tuple[list[Source], Table]:
        """The sources, and the columns that the estimator is given."""
        sources = []
        for at, (label, column) in enumerate(self.frame.items()):
            name = f"X[{at}]" if self.is_matrix else str(label)
            kind = "absent" if name in self._absent else _kind_of(column)
            source = Source(name, kind, graph, *(("X", at) if self.is_matrix else (name, None)))
            source.is_float32 = kind_of(column.dtype) == "float32"
            graph.has_float32 |= source.is_float32
            source.has_own_order = name not in self._without_order
            source.is_number = self.is_matrix
            nulls = column[column.isna()]
            source.null = None if len(nulls) and all(each is None for each in nulls) else NULL
            sources.append(source)
        columns: list[Column] = [Raw(each) for each in sources]
        if self.is_matrix and sources[0].kind != "text":
            dtype = np.float32 if sources[0].is_float32 else DOUBLE
            columns = columns_of(Tensor(graph, "X", dtype, len(sources), True))
        return sources, Table(graph, columns, self.for_estimator(sample))

    def spell_nulls_as_none(self, places: Iterable[int]) -> bool:
        """In those of these columns whose null was not NaN by the user's choice. Whether any is."""
        changed = False
        for at in places:
            column = self.frame.iloc[:, at]
            is_own = self.is_matrix or (self._is_pandas and column.dtype in (object, "category"))
            if not is_own and _kind_of(column) in ("text", "empty"):
                self.frame.isetitem(at, column.astype(object).where(column.notna(), None))
                changed = True
        return changed

    def spellings(self) -> Iterator[None]:
        """Puts the frame in each form that the estimator may need, until the caller stops."""
        yield
        if self.is_matrix:
            return
        as_given, places = self.frame.copy(), range(self.frame.shape[1])
        if self.spell_nulls_as_none(places):
            yield
        # An encoder that has learnt objects, such as True and NaN, takes no array of numbers.
        for at, (_, column) in enumerate(as_given.items()):
            is_plain = column.dtype in (bool, np.int64, np.float64)
            self.frame.isetitem(at, column.astype(object) if is_plain else column)
        yield

    def for_estimator(self, frame: pd.DataFrame) -> Any:
        if not self.is_matrix:
            return frame.copy()
        matrix = frame.to_numpy(copy=True)
        return type(self.original.tocsr())(matrix) if self._is_sparse else matrix

    def in_other_dtypes(self, places: list[int]) -> Iterator[pd.DataFrame]:
        """Some rows with these columns in float32, and in doubles that lie between float32s."""
        rows = self.frame.sample(min(len(self.frame), 200), random_state=0)
        narrow, wide = rows.copy(), rows.copy()
        for at in places:
            column = rows.iloc[:, at]
            narrow.isetitem(at, column.astype(np.float32))
            nudge = 2.5e-8 if kind_of(column.dtype) == "float32" else 0
            wide.isetitem(at, column.astype(float) * (1 + nudge))
        yield from (narrow, wide)

    def variants(
        self, sources: list[Source], moves_numbers: bool
    ) -> Iterator[tuple[str, list[pd.DataFrame]]]:
        """Kinds of rows, each in parts, since the estimator may raise on some of them."""
        random = np.random.default_rng(0)
        used = [(at, each) for at, each in enumerate(sources) if each.is_read or self.is_matrix]
        drawn = (e.iloc[random.integers(len(e), size=200)] for _, e in self.frame.items())
        mixed = pd.concat([each.reset_index(drop=True) for each in drawn], axis=1)
        yield "rows with shuffled columns", [mixed]
        with_keys = [(at, each, list(each.known)) for at, each in used if each.known]
        learnt = mixed.copy()
        for at, _, keys in with_keys:
            # The keys of other categories, such as dates, are their text.
            if pd.api.types.infer_dtype(mixed.iloc[:, at].dropna().astype(object)) in _PLAIN:
                values = [keys[n] for n in random.integers(len(keys), size=200)]
                _replace(learnt, at, values, adds_categories=False)
        yield "rows with learnt categories", [learnt]
        yield "rows with a null", _each_in_turn(mixed[:16], {at: e.null for at, e in used})
        unknown = {
            at: _UNKNOWN if each.kind == "text" else max(keys) + 4711
            for at, each, keys in with_keys
            if not each.unknown_is_null
        }
        yield "rows with an unknown category", _each_in_turn(mixed[:16], unknown)
        if moves_numbers:
            moved, zeros = mixed.copy(), mixed[:16].copy()
            for at, each in used:
                if each.is_number and each.kind != "text" and not each.known:
                    values = mixed.iloc[:, at].astype(float) + random.integers(4, size=len(mixed))
                    _replace(moved, at, values.tolist())
                    _replace(zeros, at, [0] * len(zeros))
            yield "rows with other numbers", [moved]
            yield "rows of zeros", [zeros]


def _each_in_turn(frame: pd.DataFrame, values: dict[int, Any]) -> list[pd.DataFrame]:
    """Copies of the frame, each with one column set to its value, or several in a wide frame."""
    copies = [frame.copy() for _ in range(min(len(values), 32))]
    for turn, (at, value) in enumerate(values.items()):
        _replace(copies[turn % len(copies)], at, [value] * len(frame))
    return copies


def _replace(frame: pd.DataFrame, at: int, values: list[Any], adds_categories: bool = True) -> None:
    """Puts other values in one column, whose dtype stays if it can hold them."""
    old = frame.iloc[:, at]
    new = pd.Series(values, old.index, object)
    if old.dtype == "category":
        added = new.dropna().drop_duplicates()
        added = added[~added.isin(old.cat.categories)].tolist() if adds_categories else []
        categories = [*old.cat.categories, *added]
        new = new.where(new.isin(categories)).astype(
            pd.CategoricalDtype(categories, old.cat.ordered)
        )
    elif old.dtype.kind in "biuf" and isinstance(old.dtype, np.dtype):
        new = new.astype(old.dtype if old.dtype.kind == "f" else float if new.isna().any() else int)
    elif old.dtype != object:
        try:
            new = new.astype(old.dtype)
        except (TypeError, ValueError):
            return
    frame.isetitem(at, new)
