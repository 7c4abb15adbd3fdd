"""Writes networks that embed their categories, as Keras and PyTorch models arrive in ONNX.

Each column is looked up and embedded. The joined vectors are normalised, and go through two dense
layers. The weights are random, since training would change neither the graph nor its speed.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

HIDDEN = 64
NUMBERS = ["price", "weight"]
# How many categories each column has, and the length of their vectors.
NETWORKS = {
    "embedding_16": ([1000, 300, 100, 30, 8], 16),
    "embedding_128": ([1000, 300, 100, 30, 8], 128),
}


def network(name: str, categories: list[int], length: int) -> onnx.ModelProto:
    random = np.random.default_rng(7)
    nodes: list[onnx.NodeProto] = []
    constants: list[TensorProto] = []

    def weights(*shape: int, mean: float = 0) -> str:
        items = random.normal(mean, 0.1, shape).astype(np.float32)
        constants.append(numpy_helper.from_array(items, f"weights{len(constants)}"))
        return constants[-1].name

    def apply(operator: str, *operands: str, **attributes: object) -> str:
        result = f"{operator.lower()}{len(nodes)}"
        nodes.append(helper.make_node(operator, operands, [result], **attributes))  # type: ignore[arg-type]
        return result

    def embed(column: str, count: int) -> str:
        codes = apply(
            "LabelEncoder",
            column,
            domain="ai.onnx.ml",
            keys_strings=[f"kind {code}" for code in range(count)],
            values_int64s=range(1, count + 1),
            default_int64=0,
        )
        return apply("Flatten", apply("Gather", weights(count + 1, length), codes))

    columns = {f"column{at}": count for at, count in enumerate(categories)}
    width = len(columns) * length + len(NUMBERS)
    joined = apply("Concat", *(embed(*column) for column in columns.items()), *NUMBERS, axis=1)
    normalised = apply("Add", apply("Mul", joined, weights(width, mean=1)), weights(width))
    hidden = apply(
        "Relu", apply("Gemm", normalised, weights(HIDDEN, width), weights(HIDDEN), transB=1)
    )
    score = apply("Gemm", hidden, weights(1, HIDDEN), weights(1), transB=1)
    nodes.append(helper.make_node("Sigmoid", [score], ["probability"]))

    def declared(names: list[str], element: int) -> list[onnx.ValueInfoProto]:
        return [helper.make_tensor_value_info(each, element, [None, 1]) for each in names]

    inputs = declared(NUMBERS, TensorProto.FLOAT) + declared(list(columns), TensorProto.STRING)
    outputs = declared(["probability"], TensorProto.FLOAT)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", 2)]
    graph = helper.make_graph(nodes, name, inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, (categories, length) in NETWORKS.items():
        onnx.save(network(name, categories, length), folder / f"{name}.onnx")


if __name__ == "__main__":
    main()
