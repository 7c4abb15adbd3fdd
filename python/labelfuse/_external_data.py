"""Moves the weights that lie beside a model into its message."""

import os
from collections.abc import Iterator
from typing import Any

import onnx

from ._errors import Error


def _tensors(message: Any) -> Iterator[onnx.TensorProto]:  # noqa: ANN401
    """Every tensor, wherever it is: onnx's own loader skips sparse ones."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, held in message.ListFields():
        if field.message_type is not None:
            for each in [held] if hasattr(held, "ListFields") else held:
                yield from _tensors(each)


def _bytes_of(tensor: onnx.TensorProto, folder: str) -> bytes:
    place = {entry.key: entry.value for entry in tensor.external_data}
    location = os.fsdecode(place.get("location", ""))
    where = f"the external data {location!r} of {tensor.name!r}"
    try:
        with open(os.path.join(folder, location), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            offset = int(place.get("offset") or 0)
            length = int(place.get("length") or size - offset)
            if not 0 <= offset <= offset + length <= size:
                raise Error(
                    f"{where} is not within the file's {size} bytes; copy the file again",
                    code="invalid_model",
                )
            file.seek(offset)
            return file.read(length)
    except ValueError:
        raise Error(
            f"{where} has an offset or a length that is no number; export the model again",
            code="invalid_model",
        ) from None
    except OSError as problem:
        raise Error(f"{where} cannot be read: {problem.strerror}", code="io_error") from None


def load_external_data(model: onnx.ModelProto, path: str) -> None:
    """The library has read the model from `path`, and refused locations outside its folder."""
    for tensor in _tensors(model):
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            tensor.raw_data = _bytes_of(tensor, os.path.dirname(path))
            tensor.data_location = onnx.TensorProto.DEFAULT
            del tensor.external_data[:]
