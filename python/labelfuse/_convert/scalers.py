"""Transformers of numbers, which take the estimator's own steps in the estimator's own type."""

from typing import Any

import numpy as np

from .columns import Column, Table, columns_of
from .graph import Tensor, Unsupported, concat, where
from .steps import transformed, transformer
from .trees import interpolated, rank_among

_JUMPS = {"Less", "LessOrEqual", "Equal", "Greater", "GreaterOrEqual", "Floor", "Ceil", "Round"}


def _matrix_for(step: Any, table: Table) -> Tensor:
    table.graph.has_arithmetic = True
    return table.matrix(transformed(step, table).dtype)


def _centre_and_scale(step: Any) -> tuple[Any, Any]:
    centre = step.mean_ if getattr(step, "with_mean", False) else getattr(step, "center_", None)
    return centre, step.scale_


def _scaled(step: Any, x: Any, is_sparse: bool = False) -> Any:
    centre, scale = _centre_and_scale(step)
    if centre is not None:
        x = x - centre.astype(x.dtype)
    if scale is None:
        return x
    return x * (1 / scale).astype(x.dtype) if is_sparse else x / scale.astype(x.dtype)


@transformer("StandardScaler RobustScaler MaxAbsScaler")
def _scaler(step: Any, table: Table) -> list[Column]:
    x = _scaled(step, _matrix_for(step, table), table.is_sparse)
    return columns_of(x.clip(-1, 1) if getattr(step, "clip", False) else x)


@transformer("MinMaxScaler")
def _min_max(step: Any, table: Table) -> list[Column]:
    x = _matrix_for(step, table)
    x = x * step.scale_.astype(x.dtype) + step.min_.astype(x.dtype)
    return columns_of(x.clip(*step.feature_range) if step.clip else x)


@transformer("Binarizer")
def _binarizer(step: Any, table: Table) -> list[Column]:
    table.graph.dtypes_matter = True
    return columns_of((table.finite_matrix(table.dtype) > step.threshold).astype(np.float32))


@transformer("Normalizer")
def _normalizer(step: Any, table: Table) -> list[Column]:
    """skl2onnx gives NaN for a row of zeros."""
    table.graph.has_arithmetic = True
    x: Any = table.finite_matrix(table.dtype)
    norms = {"l1": abs(x).row_sum(), "l2": np.sqrt((x * x).row_sum()), "max": -(-abs(x)).row_min()}
    norm, least = norms[step.norm], 0 if table.is_sparse else 10 * float(np.finfo(x.dtype).eps)
    return columns_of((x / where(norm <= least, 1, norm)).but(nan=False))


def _box_cox(x: Any, power: float) -> Any:
    return np.log(x) if abs(power) < 1e-8 else (x**power - 1) / power


def _box_cox_inverse(x: Any, power: float) -> Any:
    return np.exp(x) if abs(power) < 1e-8 else (x * power + 1) ** (1 / power)


@transformer("PowerTransformer")
def _power(step: Any, table: Table) -> list[Column]:
    matrix, parts = _matrix_for(step, table).astype(float), []
    for at, power in enumerate(step.lambdas_.tolist()):
        x = matrix.pick([at])
        if step.method == "box-cox":
            parts.append(_box_cox(x, power))
        else:
            sides = _box_cox(abs(x) + 1, power), -_box_cox(abs(x) + 1, 2 - power)
            parts.append(where(x >= 0, *sides).but(nan=x.nan))
    result = _scaled(step._scaler, concat(parts)) if step.standardize else concat(parts)
    # Subtracting 1 from a power that is near 1 leaves few digits.
    return columns_of(result.but(slack=np.maximum(result.slack, 1e-11)).rounded(table.dtype))


@transformer("QuantileTransformer")
def _quantiles(step: Any, table: Table) -> list[Column]:
    if step.output_distribution != "uniform" or table.is_sparse:
        raise Unsupported("it is sparse or not uniform; use PowerTransformer for a normal shape")
    matrix, parts, ranks = _matrix_for(step, table).astype(float), [], step.references_
    for at, knots in enumerate(step.quantiles_.T):
        x = matrix.pick([at])
        # From both sides, which differ at a value that several quantiles share.
        mean = (interpolated(x, knots, ranks) + interpolated(-x, -knots[::-1], ranks[::-1])) / 2
        parts.append(where(x == knots[0], 0, where(x == knots[-1], 1, mean)))
    return columns_of(concat(parts).rounded(table.dtype))


@transformer("KBinsDiscretizer")
def _bins(step: Any, table: Table) -> list[Column]:
    matrix = table.finite_matrix(step.dtype or table.dtype)
    columns: list[Column] = []
    for at, edges in enumerate(step.bin_edges_):
        rank = rank_among(matrix.pick([at]), edges[1:-1])
        columns += columns_of(rank if step.encode == "ordinal" else rank.one_hot(len(edges) - 1))
    return columns


def _applied(function: Any, x: Tensor, options: dict[str, Any] | None) -> Tensor:
    """Runs a function on a tensor in place of an array, which records its arithmetic."""
    if function is None:
        return x
    x.graph.has_foreign_part = True
    try:
        result = function(x, **(options or {}))
    except Exception as problem:
        raise Unsupported(_no_function(function, str(problem).partition(";")[0])) from problem
    if not isinstance(result, Tensor):
        raise Unsupported(_no_function(function, "its result does not come from its argument"))
    return result


def _no_function(function: object, reason: str) -> str:
    return (
        f"{getattr(function, '__name__', function)} is no plain numpy function of numbers, such as "
        f"np.log1p ({reason}); apply it to the rows yourself, and fit the pipeline without it"
    )


@transformer("FunctionTransformer")
def _function(step: Any, table: Table) -> list[Column]:
    if step.func is None:
        return table.columns
    try:
        x = table.matrix(table.dtype)
    except Unsupported:
        raise Unsupported(_no_function(step.func, "it is given text")) from None
    count = len(table.graph.nodes)
    result = _applied(step.func, x, step.kw_args)
    table.graph.has_arithmetic = True
    table.graph.dtypes_matter |= any(each.op_type in _JUMPS for each in table.graph.nodes[count:])
    return columns_of(result)


def inverse(step: Any, y: Tensor) -> Any:
    """The inverse transform of a target."""
    kind = type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""
    if kind == "FunctionTransformer":
        return _applied(step.inverse_func, y, step.inv_kw_args)
    if kind == "Pipeline":
        for _, each in reversed(step.steps):
            y = inverse(each, y)
        return y
    if kind == "MinMaxScaler":
        return (y - step.min_) / step.scale_
    if kind in ("StandardScaler", "RobustScaler", "MaxAbsScaler"):
        centre, scale = _centre_and_scale(step)
        return y * (1 if scale is None else scale) + (0 if centre is None else centre)
    if kind == "QuantileTransformer" and step.output_distribution == "uniform" and y.width == 1:
        return interpolated(y, step.references_, step.quantiles_[:, 0])
    if kind == "PowerTransformer" and y.width == 1:
        y, [power] = inverse(step._scaler, y) if step.standardize else y, step.lambdas_.tolist()
        if step.method == "box-cox":
            return _box_cox_inverse(y, power)
        return where(y >= 0, _box_cox_inverse(y, power) - 1, 1 - _box_cox_inverse(-y, 2 - power))
    raise Unsupported(
        f"its target's {type(step).__name__} has no inverse here; use a scaler, a "
        "PowerTransformer or a numpy function"
    )
