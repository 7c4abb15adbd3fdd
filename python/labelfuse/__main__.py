"""python -m labelfuse verify A B"""

import argparse
import sys

from . import Error, verify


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
    given = parser.parse_args()
    try:
        report = verify(given.a, given.b, tolerance=given.tolerance, outputs=given.outputs)
    except Error as problem:
        print(
            "labelfuse:",
            "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(problem)),
            file=sys.stderr,
        )
        return 1
    print(report)
    return 0 if report else 1


if __name__ == "__main__":
    sys.exit(main())
