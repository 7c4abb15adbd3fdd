import os
from pathlib import Path

import pytest
from onnx import TensorProto, helper

ROOT = Path(__file__).parents[2]


@pytest.fixture
def demo():
    return ROOT / "examples/models/demo.onnx"


def real_models():
    roots = [os.environ.get(name) for name in ("LABELFUSE_CORPUS", "LABELFUSE_PIPELINES")]
    return sorted(
        path
        for root in roots
        if root
        for part in (".", "public", "one_hot")
        for path in Path(root, part).glob("*.onnx")
    )


def model_of(nodes, inputs, outputs, constants=()):
    """Inputs and outputs are names with their types, each a column."""
    ends = [
        [
            helper.make_tensor_value_info(name, getattr(TensorProto, type), [None, 1])
            for name, type in side.items()
        ]
        for side in (inputs, outputs)
    ]
    opsets = [helper.make_opsetid("", 15), helper.make_opsetid("ai.onnx.ml", 2)]
    return helper.make_model(
        helper.make_graph(nodes, "test", *ends, constants), opset_imports=opsets, ir_version=8
    )
