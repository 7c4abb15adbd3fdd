"""Prints the CPU nanoseconds and the megabytes that a fresh process needs to load a model."""

import argparse
import importlib
import time
from pathlib import Path

import onnx  # noqa: F401  # with numpy, so that neither side is charged for them


def resident_megabytes() -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", choices=["labelfuse", "onnxruntime"])
    parser.add_argument("model")
    given = parser.parse_args()
    memory, start = resident_megabytes(), time.process_time_ns()
    package = importlib.import_module(given.package)
    if given.package == "labelfuse":
        loaded = package.compile(given.model)
    else:
        options = package.SessionOptions()
        options.intra_op_num_threads = 1
        loaded = package.InferenceSession(given.model, options)
    print(time.process_time_ns() - start, resident_megabytes() - memory)
    del loaded


if __name__ == "__main__":
    main()
