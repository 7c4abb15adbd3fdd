"""Reads the file that `--rows` names."""

import codecs
import csv
import io
import re
from importlib import import_module
from pathlib import Path

from .._core import Error
from .._frames import loose_name
from .space import Input

_MOST_TITLE_LINES = 20
_DECIMAL_COMMA = re.compile(r"^(\s*[-+]?\d+),(\d+(?:[eE][-+]?\d+)?\s*)$")


def read_file(path: Path, inputs: list[Input]) -> object:
    try:
        data = path.read_bytes()
        is_parquet = data.startswith(b"PAR1") and data.endswith(b"PAR1")
        if not is_parquet and path.suffix.lower() != ".parquet":
            return _read_csv(data, inputs)
        return import_module("pyarrow.parquet").ParquetFile(io.BytesIO(data)).read()
    except ImportError as problem:
        raise Error(
            f"reading Parquet needs pyarrow ({problem}); install it, or save the rows as CSV"
        ) from None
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
    columns = {name: [line[at] for line in lines] for at, name in enumerate(header)}
    # Spreadsheets separate by semicolons where the comma is the decimal mark.
    texts = {loose_name(each.name) for each in inputs if each.is_text}
    if mark == ";" and texts != wanted:
        for name in (name for name in columns if loose_name(name) not in texts):
            columns[name] = [_DECIMAL_COMMA.sub(r"\1.\2", cell) for cell in columns[name]]
    return columns
