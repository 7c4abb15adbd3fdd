"""Builds an ONNX graph from numpy's notation: `np.exp(x @ weights + bias)` adds three nodes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .._arguments import Array

OPSETS = {"": 17, "ai.onnx.ml": 4}
DOUBLE = np.dtype(np.float64)


class Unsupported(Exception):
    """Why the current step cannot be converted, and then "; " and the way out."""


class Graph:
    """Tensors are named after the step that makes them, and none as one of `reserved`."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.path: list[str] = []
        self.visits: list[Any] = []
        # Each gives a zero, or fails the run where the estimator would raise.
        self.guards: list[Tensor] = []
        # Set while the trees' scores feed another model, for which float32 is too coarse.
        self.keeps_digits = False
        # Whether skl2onnx or a function of the user's made some nodes, which need a wider check.
        self.has_foreign_part = False
        # Whether an input is float32, and whether a step has computed in the type of its data.
        self.has_float32 = self.has_arithmetic = False
        # Whether a branch depends on the last bits of such numbers.
        self.dtypes_matter = False
        # Whether XGBoost would answer otherwise for a sparse matrix.
        self.needs_dense = False
        self._names = set(reserved)

    def name(self, wanted: str) -> str:
        name = wanted
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def inner_name(self, kind: str) -> str:
        return self.name("/".join([*self.path, f"{kind}_{len(self._names)}"]))

    def constant(self, values: object, dtype: Any = None) -> str:
        name = self.inner_name("constant")
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def add(self, kind: str, inputs: Sequence[str], domain: str = "", **attributes: Any) -> str:
        """The name of the new node's output."""
        name = self.inner_name(kind)
        self.nodes.append(helper.make_node(kind, inputs, [name], name, domain=domain, **attributes))
        return name


class Tensor(np.lib.mixins.NDArrayOperatorsMixin):
    """A matrix of numbers, with a row for each row of the input. It is never changed in place.

    For each column, `nan` says whether it may be NaN, and `slack` how far, relative to its size,
    it may lie from the estimator's number, which is 0 as long as every step was exact.
    """

    def __init__(
        self, graph: Graph, name: str, dtype: Any, width: int, nan: object, slack: object = 0.0
    ) -> None:
        self.graph = graph
        self.name = name
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.width = width
        self.nan: Array = np.broadcast_to(np.asarray(nan), width)
        self.slack: Array = np.broadcast_to(np.asarray(slack), width)

    def but(self, **changes: Any) -> "Tensor":
        return Tensor(**(vars(self) | changes))

    def then(self, kind: str, *others: str, **attributes: Any) -> "Tensor":
        """The result of a node that keeps the type and the width."""
        return self.but(name=self.graph.add(kind, [self.name, *others], **attributes))

    def rounded(self, dtype: Any = None) -> "Tensor":
        """After a step whose last bits depend on who computes it."""
        return self.but(
            slack=np.maximum(self.slack, 5e-7 if (dtype or self.dtype) == np.float32 else 1e-14)
        )

    def astype(self, dtype: Any, copy: bool = True) -> "Tensor":
        wanted = np.dtype(dtype)
        if wanted.kind not in "bif":
            raise Unsupported(f"numbers cannot become {wanted}")
        if wanted == self.dtype:
            return self
        return self.then("Cast", to=helper.np_dtype_to_tensor_dtype(wanted)).but(dtype=wanted)

    def matches(self, number: object) -> "Tensor":
        """Here NaN matches NaN."""
        is_nan = number != number
        return _element_wise("IsNaN", [self]) if is_nan else _element_wise("Equal", [self, number])

    def exp(self) -> "Tensor":
        """By way of doubles, so that a float32 is rounded correctly, as the C library's is."""
        return _element_wise("Exp", [self.astype(DOUBLE)]).astype(self.dtype)

    def pick(self, places: Iterable[int]) -> "Tensor":
        at = np.fromiter(places, np.int64)
        if np.array_equal(at, np.arange(self.width)):
            return self
        picked = self.then("Gather", self.graph.constant(at), axis=1)
        return picked.but(width=len(at), nan=self.nan[at], slack=self.slack[at])

    def reshaped(self, *shape: int) -> "Tensor":
        return self.then("Reshape", self.graph.constant([-1, *shape], np.int64))

    def mixed(self, width: int = 1) -> "Tensor":
        """After a node that makes each of its columns from all."""
        return self.but(width=width, nan=self.nan.any(), slack=self.slack.max())

    def row_sum(self) -> "Tensor":
        return self.then("ReduceSum", self.graph.constant([1], np.int64)).mixed().rounded()

    def row_min(self) -> "Tensor":
        return self.then("ReduceMin", axes=[1]).mixed()

    def row_argmax(self) -> "Tensor":
        return Tensor(self.graph, self.then("ArgMax", axis=1).name, np.int64, 1, False)

    def softmax(self) -> "Tensor":
        if self.dtype == DOUBLE:
            return self.then("Softmax", axis=1).rounded()
        # With XGBoost's roundings.
        powers = (self + (-self).row_min()).exp()
        result: Tensor = powers / powers.astype(DOUBLE).row_sum().astype(self.dtype)
        return result.but(nan=self.nan)

    def sigmoid(self) -> "Tensor":
        # ONNX Runtime's own Sigmoid loses its tail.
        result: Tensor = np.reciprocal((-self).exp() + 1)
        return result

    def clip(self, min: object = None, max: object = None, out: None = None) -> "Tensor":
        raised = self if min is None else where(self < min, min, self)
        return raised if max is None else where(raised > max, max, raised)

    def look_up(self, values: Array) -> "Tensor":
        """For one column of indexes, those rows of `values`. One out of range fails the run."""
        table = values.reshape(len(values), -1)
        name = self.graph.add("Gather", [self.graph.constant(table), self.reshaped().name])
        return Tensor(self.graph, name, table.dtype, table.shape[1], np.isnan(table).any(axis=0))

    def one_hot(self, width: int, *, is_strict: bool = False) -> "Tensor":
        """For one column of integers. Any beyond the width gives zeros, or fails the run."""
        zeros = int(not is_strict)
        hot = self.then("OneHotEncoder", domain="ai.onnx.ml", cats_int64s=range(width), zeros=zeros)
        return Tensor(self.graph, hot.reshaped(width).name, np.float32, width, False)

    # The rest is for a function of the user's, which is given a tensor in place of an array.

    def toarray(self) -> "Tensor":
        return self

    todense = to_numpy = copy = toarray
    values = property(toarray)

    def fillna(self, value: float) -> "Tensor":
        return where(self.matches(np.nan), float(value), self).but(nan=value != value)

    def __getitem__(self, index: Any) -> "Tensor":
        if not isinstance(index, tuple) or index[0] != slice(None):
            raise Unsupported("it picks other than whole columns by their places")
        return self.pick(np.ravel(np.arange(self.width)[index[1]]))

    def __array_function__(self, function: Any, types: object, given: Any, options: Any) -> Any:
        return _COMPOSED.get(function.__name__, function.__wrapped__)(*given, **options)

    def __array__(self, *arguments: object, **options: object) -> Array:
        raise Unsupported("it does more than element-wise arithmetic")

    def __bool__(self) -> bool:
        raise Unsupported("it branches on the data")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if method == "__call__" and not options:
            if name in _COMPOSED:
                return _COMPOSED[name](*operands)
            if name in _OPERATORS:
                return _element_wise(_OPERATORS[name], operands)
        raise Unsupported(f"numpy's {name} has no operator here")


_OPERATORS = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow"},
    **{"negative": "Neg", "absolute": "Abs", "fabs": "Abs", "reciprocal": "Reciprocal"},
    **{"exp": "Exp", "log": "Log", "sqrt": "Sqrt", "tanh": "Tanh", "sin": "Sin"},
    **{"floor": "Floor", "ceil": "Ceil", "rint": "Round", "maximum": "Max", "minimum": "Min"},
    **{"less": "Less", "less_equal": "LessOrEqual", "equal": "Equal", "isnan": "IsNaN"},
    **{"greater": "Greater", "greater_equal": "GreaterOrEqual"},
}
_TESTS = {"IsNaN", "Less", "LessOrEqual", "Equal", "Greater", "GreaterOrEqual"}
_COMPOSED: dict[str, Callable[..., Any]] = {
    "log1p": lambda x: np.log(x.astype(DOUBLE) + 1).rounded(x.dtype),
    "expm1": lambda x: (np.exp(x.astype(DOUBLE)) - 1).rounded(x.dtype),
    "log2": lambda x: np.log(x) / float(np.log(2)),
    "log10": lambda x: np.log(x) / float(np.log(10)),
    "exp2": lambda x: np.exp(x * float(np.log(2))),
    "cos": lambda x: np.sin(x.astype(DOUBLE) + np.pi / 2).rounded(x.dtype),
    "square": lambda x: x * x,
    "sign": lambda x: where(x > 0, 1, where(x < 0, -1, x)),
    "cbrt": lambda x: np.sign(x) * (abs(x) ** (1 / 3)).but(nan=x.nan),
    "not_equal": lambda x, y: (x == y).then("Not"),
    "where": lambda test, x, y: where(test.astype(bool), x, y),
    "nan_to_num": lambda x, nan=0.0: x.fillna(nan).clip(
        np.finfo(x.dtype).min, np.finfo(x.dtype).max
    ),
    "round": lambda x, decimals=0: (
        np.rint(x * 10**decimals) / 10**decimals
        if decimals >= 0
        else np.rint(x / 10**-decimals) * 10**-decimals
    ),
    "matmul": lambda x, weights: (
        x.then("MatMul", x.graph.constant(weights, x.dtype)).mixed(np.shape(weights)[1]).rounded()
    ),
}


def _element_wise(kind: str, operands: Sequence[Any], condition: Tensor | None = None) -> Tensor:
    """Computes in float32 where numpy would, and otherwise in doubles."""
    tensors = [each for each in (*operands, condition) if isinstance(each, Tensor)]
    graph = tensors[0].graph
    operands = [e if isinstance(e, Tensor | int | float) else np.asarray(e) for e in operands]
    common = np.result_type(*(getattr(each, "dtype", each) for each in operands))
    dtype = common if common == np.float32 else DOUBLE
    names = [
        each.astype(dtype).name if isinstance(each, Tensor) else graph.constant(each, dtype)
        for each in operands
    ]
    name = graph.add(kind, names if condition is None else [condition.name, *names])
    arrays = [np.asarray(each) for each in operands if not isinstance(each, Tensor)]
    width = max([each.width for each in tensors] + [each.size for each in arrays])
    if kind in _TESTS:
        return Tensor(graph, name, bool, width, False)
    nan: Any = kind in ("Log", "Sqrt", "Pow") or (kind == "Div" and isinstance(operands[1], Tensor))
    slack: Any = 0.0
    for tensor in tensors:
        nan, slack = nan | tensor.nan, np.maximum(slack, tensor.slack)
    for array in arrays:
        nan = nan | np.isnan(array.ravel())
    result = Tensor(graph, name, dtype, width, nan, slack)
    return result.rounded() if kind in ("Exp", "Log", "Pow", "Tanh", "Sin") else result


def where(condition: Tensor, if_true: object, if_false: object) -> Tensor:
    return _element_wise("Where", [if_true, if_false], condition)


def concat(parts: Sequence[Tensor], dtype: Any = DOUBLE) -> Tensor:
    if not parts:
        raise Unsupported("it has no columns")
    first, *others = (each.astype(dtype) for each in parts)
    if not others:
        return first
    return first.then("Concat", *(each.name for each in others), axis=1).but(
        width=sum(each.width for each in parts),
        nan=np.concatenate([each.nan for each in parts]),
        slack=np.concatenate([each.slack for each in parts]),
    )
