"""Imputers and encoders. A table is made by running the fitted encoder on each of its categories,
and on an unknown one, so it has the effect of every option."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import Array
from .columns import NULL, Column, Computed, Raw, Table, columns_of, is_null, look_up
from .graph import Tensor, Unsupported, where
from .steps import transformed, transformer


def _marker(imputer: Any, column: Column) -> object:
    """The key that the imputer takes for missing, or None if the column cannot hold one."""
    marker = imputer.missing_values
    if not is_null(marker):
        return marker
    if not isinstance(column, Raw) or marker is pd.NA:
        return NULL
    if marker is None and column.source.kind != "float":
        column.source.null = None
    column.source.passed_an_imputer_of_nan |= marker is not None
    return NULL if (marker is None) == (column.source.null is None) else None


def _is_missing(imputer: Any, column: Column) -> Column:
    marker = _marker(imputer, column)
    if isinstance(column, Computed):
        return Computed(column.numbers().matches(marker).astype(float))
    return Computed(look_up(column, {} if marker is None else {marker: 1.0}, 0.0))


@transformer("MissingIndicator")
def _indicators(step: Any, table: Table) -> list[Column]:
    return [_is_missing(step, table.columns[at]) for at in step.features_]


def _imputed(imputer: Any, column: Column, fill: Any) -> Column:
    marker = _marker(imputer, column)
    if marker is None:
        return column
    if isinstance(column, Raw):
        earlier = {old: fill if new == marker else new for old, new in column.replaced.items()}
        return Raw(column.source, {marker: fill} | earlier)
    x = column.numbers()
    filled = where(x.matches(marker), float(fill), x)
    return Computed(filled.but(nan=x.nan & (marker is not NULL)))


@transformer("SimpleImputer")
def _imputer(step: Any, table: Table) -> list[Column]:
    if table.is_sparse and not is_null(step.missing_values):
        raise Unsupported("it looks for a number in a sparse matrix")
    kept = np.flatnonzero(~pd.isna(step.statistics_) | step.keep_empty_features)
    fills = step.statistics_[kept].astype(getattr(step, "_fill_dtype", step.statistics_.dtype))
    if transformed(step, table).dtype == np.float32:
        fills = fills.astype(np.float32)
    pairs = zip(kept, fills.tolist(), strict=True)
    columns = [_imputed(step, table.columns[at], fill) for at, fill in pairs]
    return columns + (_indicators(step.indicator_, table) if step.add_indicator else [])


def as_keys(categories: Sequence[Any] | Array, column: Column) -> list[Any]:
    """Also notes which null the encoder has learnt."""
    keys = pd.Series(categories, dtype=getattr(categories, "dtype", object)).tolist()
    nulls = [each for each in keys if is_null(each)]
    if len(nulls) > 1:
        raise Unsupported(
            "it has learnt None and NaN as two categories, but a null is one thing; "
            "make them alike, as with frame.fillna(np.nan), and fit again"
        )
    keys = [NULL if is_null(each) else each for each in keys]
    if isinstance(column, Raw):
        source = column.source
        source.expect(each for each in keys if each not in column.replaced.values())
        if nulls:
            source.null = None if nulls[0] is None else NULL
    return keys


def _unknown_among(categories: Array) -> Array:
    if categories.dtype.kind in "OUS":
        return np.array(["labelfuse: unknown"], object)
    if categories.dtype.kind == "M":
        return np.array(["1699-01-01"], categories.dtype)
    taken = set(categories.tolist())
    return np.array([next(n for n in range(len(taken) + 1) if n not in taken)])


def _refuse_none_for_nan(column: Raw) -> None:
    """For an encoder that never saw None. A model that followed such rows would fill no null."""
    source = column.source
    if source.null is None and source.passed_an_imputer_of_nan and NULL not in column.replaced:
        raise Unsupported(
            f"the rows' {source.name!r} has None, which it has not learnt and the imputer "
            "before it does not fill; give NaN instead, as with rows.fillna(np.nan)"
        )


def _outcomes(step: Any, table: Table) -> Iterator[tuple[Column, list[Any], Any, bool]]:
    """For each column: its keys, the encoder's rows for them, and whether unknown keys fail.

    Unless they fail, there is one more row for those.
    """
    encoder = copy.copy(step)
    encoder._sklearn_output_config = {"transform": "default"}
    encoder.sparse_output = True
    is_strict = getattr(step, "handle_unknown", "") == "error"
    lists = [
        each if is_strict else np.concatenate([each, _unknown_among(each)])
        for each in step.categories_
    ]
    longest = max(map(len, lists))
    names = getattr(step, "feature_names_in_", range(len(lists)))
    rows = {
        name: pd.Series(np.resize(each, longest), dtype=object if each.dtype.kind in "OU" else None)
        for name, each in zip(names, lists, strict=True)
    }
    results = encoder.transform(pd.DataFrame(rows))
    widths = getattr(step, "_n_features_outs", [results.shape[1] // len(lists)] * len(lists))
    start = 0
    for column, categories, width in zip(table.columns, step.categories_, widths, strict=True):
        keys = as_keys(categories, column)
        if isinstance(column, Raw) and any(each is NULL for each in keys):
            # The encoder saw this null, so no imputer before it took the null for missing.
            column = Raw(column.source, {k: v for k, v in column.replaced.items() if k is not NULL})
        elif isinstance(column, Raw) and isinstance(step.categories, str):
            _refuse_none_for_nan(column)
        yield column, keys, results[: len(keys) + (not is_strict), start : start + width], is_strict
        start += width


@transformer("OneHotEncoder")
def _one_hot(step: Any, table: Table) -> list[Column]:
    columns: list[Column] = []
    for column, keys, rows, is_strict in _outcomes(step, table):
        width, cells = rows.shape[1], rows.tocoo()
        # A row of zeros has the place after the last.
        places = np.full(rows.shape[0], width)
        places[cells.row] = cells.col
        default = -1 if is_strict else int(places[-1])
        codes = look_up(column, dict(zip(keys, places.tolist(), strict=False)), default)
        extra = int(is_strict and width in places)
        if width:
            columns += columns_of(codes.one_hot(width + extra, is_strict=is_strict))[:width]
    return columns


@transformer("OrdinalEncoder TargetEncoder")
def _as_numbers(step: Any, table: Table) -> list[Column]:
    columns: list[Column] = []
    for column, keys, rows, is_strict in _outcomes(step, table):
        values = rows.astype(np.float64)
        if is_strict or values.shape[1] > 1:
            numbers = codes_of(column, keys, len(keys)).look_up(values)
        else:
            *known, default = values.ravel().tolist()
            numbers = look_up(column, dict(zip(keys, known, strict=True)), default)
        columns += columns_of(numbers)
    return columns


def codes_of(column: Column, keys: Sequence[Any], default: float) -> Tensor:
    return look_up(column, {key: at for at, key in enumerate(keys)}, default)
