"""Reads the file that `--rows` names."""

from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Any

from onnx import TensorProto

from .. import _core
from .._core import Error
from .space import Input

_CELL_TYPES = {"O": TensorProto.STRING, "f": TensorProto.DOUBLE, "u": TensorProto.UINT64}


def read_file(path: Path, inputs: list[Input], encoding: str = "UTF-8") -> object:
    try:
        if not _is_parquet(path):
            return _read_csv(path, inputs, encoding)
        return import_module("pyarrow.parquet").ParquetFile(path).read()
    except ImportError as problem:
        raise Error(
            f"reading Parquet needs pyarrow ({problem}); install it, or save the rows as CSV"
        ) from None
    except (OSError, ValueError, Error) as problem:
        raise Error(f"{path}: {problem}") from None


def _is_parquet(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        return path.suffix.lower() == ".parquet" or file.read(5) == b"PAR1\x15"


def _read_csv(path: Path, inputs: list[Input], encoding: str) -> dict[str, list[Any]]:
    names = [each.name for each in inputs]
    log = _core.LogFile(path, encoding, names)
    header = log.header()
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise Error(f"several columns are named {repeated[0]!r}; keep one")
    places = _core.match_columns(names, header)
    kinds = {at: each.dtype.kind for each, own in zip(inputs, places, strict=True) for at in own}
    # Without a column of its name, a model's only input takes them all.
    other = inputs[0].dtype.kind if len(inputs) == 1 else "O"
    types = [_CELL_TYPES.get(kinds.get(at, other), TensorProto.INT64) for at in range(len(header))]
    rows = log.read([int(each) for each in types])
    return {name: [row[at] for row in rows] for at, name in enumerate(header)}
