"""Builds and fuses ONNX LabelEncoders.

A model is a ModelProto, its bytes or a path. No function changes the one that it is given.
"""

from . import _core
from ._core import Error
from ._encoder import Encoder, compose, invert
from ._models import (
    annotate,
    annotations,
    check,
    class_labels,
    detach,
    inspect,
    optimize,
    optimize_with_report,
    read_annotation,
    recode,
    remove_annotation,
    rename,
    rule_names,
    select,
    splice,
    splice_with_report,
    tables,
    unzip,
)
from ._reports import (
    AnnotationInfo,
    Detached,
    DetachedTable,
    Difference,
    Finding,
    ModelSize,
    ModelSummary,
    OptimizeReport,
    ReplaceReport,
    Rewrite,
    TableInfo,
    TensorInfo,
    VerifyReport,
)
from ._verify import verify

__version__ = _core.version
__all__ = [
    "AnnotationInfo",
    "Detached",
    "DetachedTable",
    "Difference",
    "Encoder",
    "Error",
    "Finding",
    "ModelSize",
    "ModelSummary",
    "OptimizeReport",
    "ReplaceReport",
    "Rewrite",
    "TableInfo",
    "TensorInfo",
    "VerifyReport",
    "annotate",
    "annotations",
    "check",
    "class_labels",
    "compose",
    "detach",
    "inspect",
    "invert",
    "optimize",
    "optimize_with_report",
    "read_annotation",
    "recode",
    "remove_annotation",
    "rename",
    "rule_names",
    "select",
    "splice",
    "splice_with_report",
    "tables",
    "unzip",
    "verify",
]
