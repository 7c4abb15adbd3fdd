"""Exports scikit-learn pipelines with skl2onnx, fitted on made-up data.

With a path that ends in .onnx it writes the demo model. With a folder it writes every pipeline,
which the tests and the latency benchmark can then take as a corpus.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier

ROWS = 2000
CATEGORIES = {
    "colour": ["amber", "black", "blue", "green", "red", "white"],
    "size": ["small", "medium", "large"],
    "fabric": ["cotton", "denim", "linen", "polyester blend", "silk", "wool"],
    "store": [f"store number {number}" for number in range(40)],
    "season": ["spring", "summer", "autumn", "winter"],
    "channel": ["catalogue", "shop", "telephone", "web"],
}
TEXT = list(CATEGORIES)
NUMBERS = ["price", "weight"]


def make_orders() -> tuple[pd.DataFrame, pd.Series]:
    """Orders of clothes, with "?" where a value is missing, and whether each came back."""
    random = np.random.default_rng(7)
    orders = pd.DataFrame(
        {name: random.choice([*values, "?"], ROWS) for name, values in CATEGORIES.items()},
        dtype=object,
    )
    for name in NUMBERS:
        orders[name] = random.gamma(2, 20, ROWS).astype(np.float32)
    risk = (
        (orders["colour"] == "white") + (orders["size"] == "small") * 2 + random.normal(size=ROWS)
    )
    return orders, (risk > 1).astype(np.int64)


def imputer() -> SimpleImputer:
    return SimpleImputer(missing_values="?", strategy="most_frequent")


def ordinal() -> OrdinalEncoder:
    return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)


def one_hot() -> OneHotEncoder:
    return OneHotEncoder(handle_unknown="ignore", sparse_output=False)


def target() -> TargetEncoder:
    return TargetEncoder(target_type="continuous", cv=KFold(5))


def pipelines() -> dict[str, tuple[list[str], Pipeline]]:
    """Each pipeline, with the columns that it reads."""

    def by_column(model: object, *branches: tuple[object, list[str]]) -> tuple[list[str], Pipeline]:
        columns = [name for _, names in branches for name in names]
        return columns, make_pipeline(make_column_transformer(*branches), model)

    return {
        "demo": by_column(
            LogisticRegression(),
            (make_pipeline(imputer(), target(), StandardScaler()), ["colour", "size"]),
        ),
        "impute_target_minmax_ridge": by_column(
            Ridge(),
            (make_pipeline(imputer(), target(), MinMaxScaler()), TEXT),
            (StandardScaler(), NUMBERS),
        ),
        "impute_ordinal_scale_tree": by_column(
            DecisionTreeClassifier(max_depth=5, random_state=0),
            (make_pipeline(imputer(), ordinal(), StandardScaler()), TEXT),
            ("passthrough", NUMBERS),
        ),
        "impute_ordinal_onehot_lr": by_column(
            LogisticRegression(),
            (make_pipeline(imputer(), ordinal(), one_hot()), TEXT),
        ),
        "three_branches_forest": by_column(
            RandomForestClassifier(n_estimators=3, max_depth=4, random_state=0),
            (make_pipeline(imputer(), one_hot()), TEXT[:2]),
            (make_pipeline(imputer(), ordinal()), TEXT[2:4]),
            (make_pipeline(imputer(), target()), TEXT[4:]),
            (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
        ),
        "matrix_impute_target": (TEXT, make_pipeline(imputer(), target(), StandardScaler())),
        "matrix_impute_onehot": (TEXT, make_pipeline(imputer(), one_hot())),
    }


def export(name: str, path: Path) -> None:
    columns, pipeline = pipelines()[name]
    orders, returned = make_orders()
    if name.startswith("matrix"):
        pipeline.fit(orders[columns].to_numpy(), returned)
        inputs = [("X", StringTensorType([None, len(columns)]))]
    else:
        pipeline.fit(orders[columns], returned)
        inputs = [
            (column, (StringTensorType if column in TEXT else FloatTensorType)([None, 1]))
            for column in columns
        ]
    options = {"zipmap": False} if hasattr(pipeline, "predict_proba") else None
    model = to_onnx(pipeline, initial_types=inputs, name=name, options=options)
    path.write_bytes(model.SerializeToString())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("destination", type=Path)
    destination = parser.parse_args().destination
    if destination.suffix == ".onnx":
        export("demo", destination)
        return
    destination.mkdir(parents=True, exist_ok=True)
    for name in pipelines():
        export(name, destination / f"{name}.onnx")


if __name__ == "__main__":
    main()
