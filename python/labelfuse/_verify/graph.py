"""A model's graph, as far as `verify` reads it: what feeds what, and its constants."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .._arguments import Array
from .._core import Error
from .._models import Model, inspect
from .answers import Runner, load
from .space import Input


def _to_array(tensor: onnx.TensorProto) -> Array:
    if tensor.data_type != tensor.STRING:
        return numpy_helper.to_array(tensor)
    texts = [each.decode(errors="surrogateescape") for each in tensor.string_data]
    return np.array(texts, object).reshape(tuple(tensor.dims))


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    """A tensor becomes an array, and `x_as_tensor` goes by `x`."""
    return {
        each.name.removesuffix("_as_tensor"): _to_array(each.t)
        if each.type == each.TENSOR
        else helper.get_attribute_value(each)
        for each in node.attribute
    }


def _with_subgraphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for body in _bodies(node):
            yield from _with_subgraphs(body)


def _bodies(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [each.g for each in node.attribute if each.type == each.GRAPH]


def _reads(node: onnx.NodeProto) -> list[str]:
    inner = [name for body in _bodies(node) for each in body.node for name in _reads(each)]
    return [*node.input, *inner, *(each.name for body in _bodies(node) for each in body.output)]


class Graph:
    def __init__(self, model: Model) -> None:
        self.summary = inspect(model)
        if isinstance(model, str | os.PathLike):
            try:
                model = onnx.load(os.fspath(model), format="protobuf")
            except (OSError, ValueError, onnx.checker.ValidationError) as problem:
                raise Error(f"{os.fspath(model)!r} cannot be read: {problem}") from None
        elif not isinstance(model, onnx.ModelProto):
            model = onnx.load_from_string(bytes(model))
        if model.functions:
            from onnx.inliner import inline_local_functions

            model = inline_local_functions(model)
        self.model = model
        graphs = list(_with_subgraphs(model.graph))
        self.nodes = [node for graph in graphs for node in graph.node]
        self._top = list(model.graph.node)
        self._inputs = {each.name: each for each in model.graph.input}
        self._stored = {each.name: each for graph in graphs for each in graph.initializer}
        self._stored |= {
            node.output[0]: node.attribute[0].t
            for node in self.nodes
            if node.op_type == "Constant" and node.attribute and node.attribute[0].name == "value"
        }
        # A tensor inside a subgraph counts as made by the node that holds the subgraph.
        self._producers = {
            name: at
            for at, node in enumerate(self._top)
            for body in _bodies(node)
            for graph in _with_subgraphs(body)
            for name in [*(n for e in graph.node for n in e.output), *(e.name for e in graph.input)]
        }
        self.inner = set(self._producers)
        self._producers |= {name: at for at, node in enumerate(self._top) for name in node.output}
        self._producers.pop("", None)
        self._sources: dict[str, frozenset[str]] = {}

    def upstream(self, tensors: Iterable[str]) -> list[onnx.NodeProto]:
        """The nodes that these tensors need, in the graph's order."""
        found: set[int] = set()
        waiting = list(tensors)
        while waiting:
            at = self._producers.get(waiting.pop())
            if at is not None and at not in found:
                found.add(at)
                waiting += _reads(self._top[at])
        return [self._top[at] for at in sorted(found)]

    def sources(self, tensor: str) -> frozenset[str]:
        """The inputs that a tensor depends on."""
        if tensor not in self._sources:
            read = {tensor, *(name for node in self.upstream([tensor]) for name in _reads(node))}
            self._sources[tensor] = frozenset(
                name for name in read if name in self._inputs and name not in self._stored
            )
        return self._sources[tensor]

    def constant(self, tensor: str) -> Array | None:
        if tensor in self._stored:
            return _to_array(self._stored[tensor])
        if tensor not in self._producers or tensor in self.inner or self.sources(tensor):
            return None
        answers = self.cut([tensor]).run({})
        return None if answers is None else np.asarray(answers[tensor])

    def cut(self, tensors: list[str]) -> Runner:
        """The part of the model that computes these tensors, with them as its outputs."""
        nodes = self.upstream(tensors)
        read = {*tensors, *(name for node in nodes for name in _reads(node))}
        whole = self.model.graph
        part = helper.make_graph(
            nodes,
            "part",
            [each for each in whole.input if each.name in read],
            [onnx.ValueInfoProto(name=name) for name in tensors],
            [each for each in whole.initializer if each.name in read],
            sparse_initializer=[e for e in whole.sparse_initializer if e.values.name in read],
        )
        model = helper.make_model(
            part, ir_version=self.model.ir_version, opset_imports=self.model.opset_import
        )
        return Runner(load(model, "a part of the model", optimizer=False), tensors)

    def class_labels(self) -> dict[str, list[Any]]:
        """The keys of each ZipMap output in its tensor's order, which the runtime does not keep."""
        labels: dict[str, list[Any]] = {}
        for node in self._top:
            if node.op_type == "ZipMap":
                found = attributes(node)
                words = [
                    each.decode(errors="replace") for each in found.get("classlabels_strings", [])
                ]
                labels[node.output[0]] = words or found.get("classlabels_int64s", [])
            elif node.op_type == "Identity" and node.input[0] in labels:
                labels[node.output[0]] = labels[node.input[0]]
        return labels

    def inputs(self) -> list[Input]:
        return [
            self._input(each) for name, each in self._inputs.items() if name not in self._stored
        ]

    def _input(self, declared: onnx.ValueInfoProto) -> Input:
        name, kind = declared.name, declared.type.WhichOneof("value")
        if kind == "map_type":
            of_map = declared.type.map_type
            dtype = helper.tensor_dtype_to_np_dtype(of_map.value_type.tensor_type.elem_type)
            unknown = "labelfuse: unknown" if of_map.key_type == onnx.TensorProto.STRING else -4711
            if dtype.kind == "f":
                return Input(name, dtype, [], False, [*self._map_keys(name), unknown])
        if kind == "tensor_type":
            tensor = declared.type.tensor_type
            dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            shape = [each.dim_value for each in tensor.shape.dim]
            if dtype.kind in "Obiuf":
                return tensor_input(name, dtype, shape if tensor.HasField("shape") else None)
        raise Error(
            f"verify cannot feed the input {name!r}; it feeds tensors of numbers or strings, "
            "and maps to floats"
        )

    def _map_keys(self, name: str) -> Iterator[Any]:
        for node in self.nodes:
            if node.op_type in ("DictVectorizer", "CastMap") and name in self.sources(
                node.input[0]
            ):
                found = attributes(node)
                words = found.get("string_vocabulary", [])
                try:
                    yield from [each.decode() for each in words]
                except UnicodeDecodeError as problem:
                    raise Error(
                        f"the key {problem.object!r} of the map {name!r} is not UTF-8, so "
                        "onnxruntime cannot be given it, and the models cannot be compared"
                    ) from None
                yield from found.get("int64_vocabulary", [])
                if node.op_type == "CastMap":
                    yield from range(found.get("max_map", 1))


def tensor_input(name: str, dtype: np.dtype[Any], shape: Iterable[Any] | None) -> Input:
    declared = [-1, -1] if shape is None else shape
    extents = [each if isinstance(each, int) and each > 0 else -1 for each in declared]
    is_batched = extents[:1] == [-1]
    return Input(name, dtype, extents[is_batched:], is_batched)
