"""python -m labelfuse verify A B"""

import argparse
import dataclasses
import json
import math
import sys
from pathlib import Path

from . import Error, verify
from ._display import printable
from ._verify.files import read_file
from ._verify.graph import Graph


def _for_json(item: object) -> object:
    """JSON has no NaN or infinity, so they become strings."""
    if isinstance(item, dict):
        return {key: _for_json(each) for key, each in item.items()}
    if isinstance(item, list):
        return [_for_json(each) for each in item]
    return str(item) if isinstance(item, float) and not math.isfinite(item) else item


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m labelfuse", epilog="The labelfuse command does the rest."
    )
    command = parser.add_subparsers(required=True, dest="command").add_parser(
        "verify", help="run two models in onnxruntime, and compare their answers"
    )
    command.add_argument("a", metavar="A", help="the original model")
    command.add_argument("b", metavar="B", help="the model that should agree with it")
    command.add_argument(
        "--tolerance", type=float, default=0.0, help="for floats; by default their bits must match"
    )
    command.add_argument("--outputs", nargs="+", metavar="NAME", help="compare only these")
    command.add_argument(
        "--rows", type=Path, metavar="FILE", help="your own rows to try too, as CSV or Parquet"
    )
    command.add_argument("--encoding", default="UTF-8", help="of a CSV file, as iconv names it")
    command.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="COLUMN[=KEY]",
        help="the key that a null counts as; without one it is an unknown key",
    )
    command.add_argument("--json", action="store_true", help="print the report as JSON")
    given = parser.parse_args()
    try:
        rows = given.rows and read_file(given.rows, Graph(given.a).inputs(), given.encoding)
        pairs = (each.partition("=") for each in given.missing)
        missing = {column: key if mark else None for column, mark, key in pairs}
        report = verify(
            given.a,
            given.b,
            rows=rows,
            tolerance=given.tolerance,
            outputs=given.outputs,
            missing=missing,
        )
    except Error as problem:
        print("labelfuse:", printable(str(problem)), file=sys.stderr)
        return 1
    fields = {"agree": bool(report), **dataclasses.asdict(report)}
    print(json.dumps(_for_json(fields), indent=2) if given.json else report)
    return 0 if report else 1


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(main())
