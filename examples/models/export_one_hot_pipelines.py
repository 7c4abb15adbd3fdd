"""Exports pipelines that one-hot encode, with their libraries' default settings, on made-up data.

The tests and the latency benchmark take the folder as a corpus. To keep the export quick and small,
the network stops early, which leaves its graph as it is, and the learners that grow with their data
see fewer rows than their encoders. Names that end in `_tensor` have no ZipMap. Only
`shallow_xgboost` departs from a default, its depth, so that it can have many categories.
"""

import argparse
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost
from skl2onnx import to_onnx, update_registered_converter
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
)
from skl2onnx.common.shape_calculator import (
    calculate_linear_classifier_output_shapes,
    calculate_linear_regressor_output_shapes,
)
from sklearn.base import BaseEstimator, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.naive_bayes import BernoulliNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

ROWS = 6000
NUMBERS = ["price", "weight"]
# How many categories each column has.
WIDE = [2500, 1200, 500, 200, 50, 8]
MEDIUM = [1000, 300, 100, 30, 8]
MANY = [3 + (column * 7) % 23 for column in range(40)]
SMALL = [2, 4, 6, 7, 9, 14, 16, 42]
# XGBoost's converter walks a subtree once for each category of a split, and so does ONNX Runtime
# when it loads the export. At the default depth, 20 categories can take over 100 s to load.
FEW = [2, 4, 6, 7, 9]
HUNDREDS = [100, 100, 50]
TINY = [2, 3, 3]
# The tests load each model many times, and ONNX Runtime needs ten seconds for the first of these.
# With these settings they are quick, and the same rules apply to them.
SMALLER = {
    "native_lightgbm": {"num_leaves": 8},
    "shallow_xgboost": {"n_estimators": 10},
    "small_forest": {"n_estimators": 20},
    "tiny_forest": {"n_estimators": 20},
}


@dataclass
class Case:
    categories: list[int]
    steps: list[BaseEstimator]
    encoder: BaseEstimator | None = None
    inputs: str = "strings"  # a column each; or "integers", or "matrix" for one input of strings
    classes: int = 2
    rows: int = ROWS  # that the steps learn from
    float64: bool = False


def cases() -> dict[str, Case]:
    def boosted() -> list[BaseEstimator]:
        return [GradientBoostingClassifier(random_state=0)]

    def forest() -> list[BaseEstimator]:
        return [RandomForestClassifier(random_state=0)]

    def logistic() -> list[BaseEstimator]:
        return [LogisticRegression()]

    def native(categories: list[int], depth: int | None = None) -> Case:
        kinds = ["q"] * len(NUMBERS) + ["c"] * len(categories)
        trees = XGBClassifier(
            enable_categorical=True, feature_types=kinds, max_depth=depth, n_jobs=1
        )
        return Case(categories, [trees], OrdinalEncoder())

    lenient = OneHotEncoder(handle_unknown="ignore")
    dense = OneHotEncoder(sparse_output=False)
    coded = range(len(NUMBERS), len(NUMBERS) + len(HUNDREDS))
    on_codes = LGBMClassifier(categorical_column=list(coded), n_jobs=1, verbose=-1)
    return {
        "wide_boosted": Case(WIDE, boosted()),
        "wide_forest": Case(WIDE, forest(), rows=1000),
        "wide_lightgbm": Case(WIDE, [LGBMClassifier(n_jobs=1, verbose=-1)]),
        # XGBoost takes the zeros of a sparse matrix as missing, which its export does not.
        "wide_xgboost": Case(WIDE, [XGBClassifier(n_jobs=1)], dense, rows=1500),
        "wide_logistic": Case(WIDE, logistic()),
        "wide_logistic_tensor": Case(WIDE, logistic()),
        "wide_network": Case(WIDE, [MLPClassifier(max_iter=2, random_state=0)]),
        "medium_poisson": Case(MEDIUM, [PoissonRegressor()]),
        "medium_float64_ridge": Case(MEDIUM, [Ridge()], float64=True),
        "medium_bernoulli": Case(MEDIUM, [BernoulliNB()]),
        "medium_kmeans": Case(MEDIUM, [KMeans(random_state=0)]),
        "medium_calibrated": Case(MEDIUM, [CalibratedClassifierCV()]),
        "medium_linear_svc": Case(MEDIUM, [SVC(kernel="linear")], dense, rows=600),
        "native_xgboost": native(FEW),
        "shallow_xgboost": native(HUNDREDS, depth=3),
        "native_lightgbm": Case(HUNDREDS, [on_codes], OrdinalEncoder()),
        "many_boosted": Case(MANY, boosted()),
        "many_forest": Case(MANY, forest(), rows=1000),
        "many_logistic": Case(MANY, logistic()),
        "many_logistic_5_classes": Case(MANY, logistic(), classes=5),
        "many_ignore_boosted": Case(MANY, boosted(), lenient),
        "small_logistic": Case(SMALL, logistic()),
        "small_logistic_tensor": Case(SMALL, logistic()),
        "small_forest": Case(SMALL, forest(), rows=1000),
        "small_lightgbm": Case(SMALL, [LGBMClassifier(n_jobs=1, verbose=-1)]),
        "small_xgboost": Case(SMALL, [XGBClassifier(n_jobs=1)], dense),
        "tiny_forest": Case(TINY, forest(), rows=1000),
        "drop_first_logistic": Case(SMALL, logistic(), OneHotEncoder(drop="first")),
        "rare_logistic": Case(
            SMALL, logistic(), OneHotEncoder(max_categories=6, handle_unknown="ignore")
        ),
        "selected_logistic": Case(MANY, [SelectKBest(k=30), *logistic()], lenient),
        "scaled_ridge": Case(SMALL, [StandardScaler(), Ridge()], dense),
        "ordinal_scaled_ridge": Case(SMALL, [StandardScaler(), Ridge()], OrdinalEncoder()),
        "integers_lightgbm": Case(MANY, [LGBMRegressor(n_jobs=1, verbose=-1)], inputs="integers"),
        "matrix_boosted": Case(MANY, boosted(), inputs="matrix"),
    }


def make_data(case: Case) -> tuple[pd.DataFrame, pd.Series]:
    """Every category occurs, the first ones most often, and each has an effect on the class."""
    random = np.random.default_rng(7)
    table = pd.DataFrame({name: random.normal(size=ROWS).astype(np.float32) for name in NUMBERS})
    score = table["price"] + random.normal(size=ROWS)
    for column, count in enumerate(case.categories):
        codes = (random.random(ROWS) ** 2 * count).astype(np.int64)
        codes[random.permutation(ROWS)[:count]] = np.arange(count)
        score += random.normal(size=count)[codes]
        words = pd.Series([f"kind {code}" for code in codes], dtype=object)
        table[f"column{column}"] = codes if case.inputs == "integers" else words
    return table, pd.qcut(score, case.classes, labels=False)


def export(name: str, case: Case) -> bytes:
    table, classes = make_data(case)
    columns = [column for column in table if column not in NUMBERS]
    encoder = case.encoder or OneHotEncoder()
    if case.inputs == "matrix":
        features, table = encoder, table[columns].to_numpy()
        inputs = [("X", StringTensorType([None, len(columns)]))]
    else:
        features = make_column_transformer((StandardScaler(), NUMBERS), (encoder, columns))
        number = DoubleTensorType if case.float64 else FloatTensorType
        category = Int64TensorType if case.inputs == "integers" else StringTensorType
        inputs = [
            (column, (number if column in NUMBERS else category)([None, 1])) for column in table
        ]
    pipeline = make_pipeline(features.fit(table), *case.steps)
    pipeline[1:].fit(features.transform(table[: case.rows]), classes[: case.rows])
    options = {"zipmap": False} if name.endswith("_tensor") else None
    # onnxmltools writes ML opset 3 at most.
    opsets = {"": 18, "ai.onnx.ml": 3} if "lightgbm" in name or "xgboost" in name else None
    model = to_onnx(pipeline, initial_types=inputs, name=name, options=options, target_opset=opsets)
    return bytes(model.SerializeToString())


def register_boosters() -> None:
    for booster, converter in (
        (LGBMClassifier, convert_lightgbm),
        (LGBMRegressor, convert_lightgbm),
        (XGBClassifier, convert_xgboost),
    ):
        if is_classifier(booster()):
            shapes = calculate_linear_classifier_output_shapes
            options = {"nocl": [True, False], "zipmap": [True, False, "columns"]}
        else:
            shapes, options = calculate_linear_regressor_output_shapes, {"split": None}
        update_registered_converter(booster, booster.__name__, shapes, converter, options=options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--small", action="store_true", help="shrink the slowest, for the tests")
    given = parser.parse_args()
    folder = given.folder
    folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")  # that training was cut short
    register_boosters()
    for name, case in cases().items():
        if given.small:
            case.steps[-1].set_params(**SMALLER.get(name, {}))
        (folder / f"{name}.onnx").write_bytes(export(name, case))


if __name__ == "__main__":
    main()
