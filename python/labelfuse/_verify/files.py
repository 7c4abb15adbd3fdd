"""Reads the file that `--rows` names."""

import codecs
import csv
import io
from importlib import import_module
from pathlib import Path

from .._core import Error
from .rows import loose_name
from .space import Input

_MOST_TITLE_LINES = 20


def read_file(path: Path, inputs: list[Input]) -> object:
    try:
        if path.suffix.lower() != ".parquet":
            return _read_csv(path.read_bytes(), inputs)
        return import_module("pyarrow.parquet").ParquetFile(path).read()
    except ImportError:
        raise Error("reading Parquet needs pyarrow; install it, or save the rows as CSV") from None
    except UnicodeDecodeError:
        raise Error(f"{path}: it is not UTF-8 or UTF-16 text; save it as CSV in UTF-8") from None
    except (OSError, ValueError, csv.Error) as problem:
        raise Error(f"{path}: {problem}") from None


def _is_number(cell: str) -> bool:
    try:
        float(cell or 0)
    except ValueError:
        return False
    return True


def _read_csv(data: bytes, inputs: list[Input]) -> dict[str, list[str]]:
    """The separator and the header are those that fit the model's inputs best."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig")
    wanted = {loose_name(each.name) for each in inputs}
    width = sum(each.width for each in inputs)
    readings = {
        mark: [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=mark) if any(row)]
        for mark in ",;\t|"
    }
    headers = [
        ((len(wanted & set(map(loose_name, row))), len(row) == width, len(row) > 1), mark, at)
        for mark, lines in readings.items()
        for at, row in enumerate(lines[:_MOST_TITLE_LINES])
    ]
    if not headers:
        raise ValueError("the file is empty")
    (named, _, _), mark, at = max(headers, key=lambda each: each[0])
    header, *lines = readings[mark][at:]
    if not named and all(map(_is_number, header)):
        header, lines = [str(n) for n in range(len(header))], [header, *lines]
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise ValueError(f"several columns are named {repeated[0]!r}; keep one")
    for line in lines:
        if len(line) != len(header):
            raise ValueError(f"the header has {len(header)} cells, but this row differs: {line}")
    return {name: [line[at] for line in lines] for at, name in enumerate(header)}
