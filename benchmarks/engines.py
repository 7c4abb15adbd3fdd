"""The predictor beside the fastest engine for each kind of model. Writes engines.json."""

import argparse
import json
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import catboost
import daal4py
import lightgbm
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import xgboost
from onnx import helper, numpy_helper
from onnxmltools.convert.common.data_types import FloatTensorType
from races import Race, race
from skl2onnx import to_onnx
from sklearn.base import BaseEstimator, is_classifier
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import labelfuse

Rows = np.ndarray[Any, Any]

ROWS = 20_000
QUIET = {"verbose": 0, "allow_writing_files": False}


class SampledSVC:
    """An SVC that learns from few enough rows to be quick."""

    def __init__(self, machine: SVC) -> None:
        self.machine = machine

    def fit(self, x: Rows, y: Rows) -> BaseEstimator:
        return self.machine.fit(x[:1000], y[:1000])


class Network:
    """Three normalised layers of 64 with random weights, in the operators that PyTorch exports."""

    def __init__(self, norm: str, activation: str) -> None:
        self.norm, self.activation = norm, activation

    def fit(self, x: Rows, _y: Rows) -> onnx.ModelProto:
        random = np.random.default_rng(0)
        nodes: list[onnx.NodeProto] = []
        constants: list[onnx.TensorProto] = []

        def add(operator: str, *weights: Rows) -> None:
            names = [f"w{len(constants) + at}" for at in range(len(weights))]
            for items, name in zip(weights, names, strict=True):
                constants.append(numpy_helper.from_array(items.astype(np.float32), name))
            nodes.append(
                helper.make_node(operator, [f"x{len(nodes)}", *names], [f"x{len(nodes) + 1}"])
            )

        for width in x.shape[1], 64, 64:
            add("Gemm", random.normal(size=(width, 64)) / 8, random.normal(size=64))
            count = 4 if self.norm == "BatchNormalization" else 2
            add(self.norm, *random.uniform(0.5, 1, (count, 64)))
            add(self.activation)
        add("Gemm", random.normal(size=(64, 1)) / 8, random.normal(size=1))
        first, last = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, width])]
            for name, width in (("x0", x.shape[1]), (f"x{len(nodes)}", 1))
        )
        graph = helper.make_graph(nodes, "network", first, last, constants)
        return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])


# Each model's estimator, its number of features, and its number of classes or 0.
MODELS: dict[str, tuple[Callable[[], Any], int, int]] = {
    "lightgbm": (partial(lightgbm.LGBMClassifier, verbose=-1), 30, 2),
    "lightgbm_5_classes": (partial(lightgbm.LGBMClassifier, verbose=-1), 30, 5),
    "lightgbm_large": (
        partial(
            lightgbm.LGBMClassifier, n_estimators=300, num_leaves=127, max_depth=12, verbose=-1
        ),
        30,
        2,
    ),
    "xgboost": (xgboost.XGBClassifier, 30, 2),
    "xgboost_deep": (partial(xgboost.XGBRegressor, max_depth=10), 30, 0),
    "catboost": (partial(catboost.CatBoostClassifier, **QUIET), 30, 2),
    "catboost_regressor": (partial(catboost.CatBoostRegressor, **QUIET), 30, 0),
    "forest": (RandomForestClassifier, 100, 4),
    "scaled_logistic": (lambda: make_pipeline(StandardScaler(), LogisticRegression()), 30, 2),
    "gaussian_nb": (GaussianNB, 30, 4),
    "pca": (partial(PCA, 10), 30, 0),
    "kmeans": (KMeans, 30, 0),
    "mlp": (partial(MLPClassifier, max_iter=5), 30, 2),
    "mlp_256_128": (partial(MLPClassifier, (256, 128), max_iter=2), 30, 4),
    "network_batch_norm": (partial(Network, "BatchNormalization", "Elu"), 30, 0),
    "network_layer_norm": (partial(Network, "LayerNormalization", "Gelu"), 30, 0),
    "svm_rbf": (partial(SampledSVC, SVC(probability=True, random_state=0)), 30, 4),
    "svm_poly": (partial(SampledSVC, SVC(kernel="poly")), 30, 2),
}


def table(width: int, classes: int, seed: int) -> tuple[Any, Any]:
    """Rows of normal numbers, and a noisy target with curves and interactions."""
    x = np.random.default_rng(seed).normal(size=(ROWS, width)).astype(np.float32)
    mixed = x @ np.random.default_rng(0).normal(size=(width, 3)) / width**0.5
    y = mixed[:, 0] + np.sin(2 * mixed[:, 1]) + mixed[:, 2] * x[:, 0]
    y += np.random.default_rng(seed + 9).normal(0, 0.5, ROWS)
    return x, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y


def exported(fitted: BaseEstimator, x: Rows) -> onnx.ModelProto:
    types = [("X", FloatTensorType([None, x.shape[1]]))]
    if isinstance(fitted, onnx.ModelProto):
        model = fitted
    elif isinstance(fitted, catboost.CatBoost):
        with tempfile.TemporaryDirectory() as folder:
            fitted.save_model(f"{folder}/model.onnx", format="onnx")
            model = onnx.load(f"{folder}/model.onnx")
    elif isinstance(fitted, lightgbm.LGBMModel):
        model = onnxmltools.convert_lightgbm(fitted, initial_types=types)
    elif isinstance(fitted, xgboost.XGBModel):
        model = onnxmltools.convert_xgboost(fitted, initial_types=types)
    else:
        model = to_onnx(fitted, x[:1])
    return labelfuse.unzip(model) if labelfuse.class_labels(model) else model


def own_engines(fitted: BaseEstimator, x: Rows) -> dict[str, Callable[[], object]]:
    if isinstance(fitted, catboost.CatBoost):
        score = fitted.predict_proba if is_classifier(fitted) else fitted.predict
        return {"CatBoost": partial(score, np.asfortranarray(x), thread_count=1)}
    if isinstance(fitted, lightgbm.LGBMModel | xgboost.XGBModel):
        converted = daal4py.mb.convert_model(fitted)
        return {
            "oneDAL": partial(
                converted.predict_proba if is_classifier(fitted) else converted.predict, x
            )
        }
    return {}


def races(name: str, fitted: BaseEstimator, x: Rows) -> Iterator[Race]:
    model = exported(fitted, x)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    ours = labelfuse.compile(model, threads=1)
    feed = {session.get_inputs()[0].name: x}
    if not np.allclose(
        ours.run(None, feed)[-1].ravel(), session.run(None, feed)[-1].ravel(), atol=1e-4
    ):
        raise SystemExit(f"the predictor and the runtime disagree on {name}")
    contenders: dict[str, Callable[[], object]] = {
        "predictor": partial(ours.run, None, feed),
        "ONNX Runtime": partial(session.run, None, feed),
    }
    yield race(f"engines/{name}/{ROWS}", 7, contenders | own_engines(fitted, x))
    row = {key: rows[:1] for key, rows in feed.items()}
    contenders = {
        "predictor": partial(ours.run, None, row),
        "ONNX Runtime": partial(session.run, None, row),
    }
    yield race(f"engines/{name}/1", 1000, contenders)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--filter", default=".", help="a pattern for the models' names")
    given = parser.parse_args()
    daal4py.daalinit(1)
    results: list[Race] = []
    for name, (make, width, classes) in MODELS.items():
        if re.search(given.filter, name):
            results += races(
                name, make().fit(*table(width, classes, 1)), table(width, classes, 2)[0]
            )
    (given.results / "engines.json").write_text(json.dumps({"benchmarks": results}))


if __name__ == "__main__":
    main()
