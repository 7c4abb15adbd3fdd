"""Builds and fuses ONNX LabelEncoders.

A model is a ModelProto, its bytes or a path. No function changes the one that it is given.
"""

from . import _core
from ._column_reports import ColumnCoverage, ColumnDiff, ColumnInfo, CoverageReport, DiffReport
from ._columns import columns, coverage, diff
from ._core import Error
from ._encoder import Encoder, compose, invert, merge
from ._include import get_include
from ._missing import Missing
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
    replace_table,
    rule_names,
    select,
    splice,
    tables,
    unzip,
)
from ._predictor import Port, Predictor, convert
from ._predictor import compile as compile
from ._reports import (
    AnnotationInfo,
    DetachedTable,
    DetachReport,
    Difference,
    Finding,
    ModelSize,
    ModelSummary,
    OptimizeReport,
    ReplaceReport,
    RewriteRecord,
    TableInfo,
    TensorInfo,
    VerifyReport,
)
from ._split import split
from ._verify import verify

__version__ = _core.version
# Without `compile`, which would hide the built-in function after `import *`.
__all__ = [
    "AnnotationInfo",
    "ColumnCoverage",
    "ColumnDiff",
    "ColumnInfo",
    "CoverageReport",
    "DetachReport",
    "DetachedTable",
    "DiffReport",
    "Difference",
    "Encoder",
    "Error",
    "Finding",
    "Missing",
    "ModelSize",
    "ModelSummary",
    "OptimizeReport",
    "Port",
    "Predictor",
    "ReplaceReport",
    "RewriteRecord",
    "TableInfo",
    "TensorInfo",
    "VerifyReport",
    "annotate",
    "annotations",
    "check",
    "class_labels",
    "columns",
    "compose",
    "convert",
    "coverage",
    "detach",
    "diff",
    "get_include",
    "inspect",
    "invert",
    "merge",
    "optimize",
    "optimize_with_report",
    "read_annotation",
    "recode",
    "remove_annotation",
    "rename",
    "replace_table",
    "rule_names",
    "select",
    "splice",
    "split",
    "tables",
    "unzip",
    "verify",
]
