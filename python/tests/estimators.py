"""Pipelines as people write them, and a messy table to fit them on."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import (
    ColumnTransformer,
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    KBinsDiscretizer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    PowerTransformer,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

TEXT, NUMBERS = ["home town", "finish"], ["age", "income", "visits", "day"]
CODES = ["zip", "member"]
TOWNS = ["Oslo", "Zürich", "Rome", "Lima", "Pune", "Graz", "Bonn", "Nice", "nan"]


def table(count, seed, is_new=False):
    """New rows also have unknown categories, and nulls in the columns of integers."""
    random = np.random.default_rng(seed)
    shares = np.array([30, 20, 15, 12, 10, 8, 2, 2, 1]) / 100
    rows = pd.DataFrame(
        {
            "home town": random.choice(TOWNS, count, p=shares),
            "finish": random.choice(["None", "matt", "gloss"], count),
            "age": random.integers(18, 90, count).astype(float),
            "income": random.lognormal(10, 1, count).round(2),
            "visits": random.poisson(2, count),
            "day": 20240101 + random.integers(0, 28, count),
            "zip": random.choice([10115, 20095, 80331, 2**24 + 1], count),
            "member": random.random(count) < 0.4,
            "plan": random.choice(["basic", "plus", "pro"], count),
        }
    )
    if is_new:
        rows.loc[::7, "home town"], rows.loc[::11, "finish"] = "Atlantis", "silk"
        rows.loc[::13, "zip"] = 99999
    for name in [*TEXT, "age", "income", *["visits", "zip"] * is_new]:
        rows[name] = rows[name].mask(random.random(count) < 0.12)
    return rows


def targets(rows):
    signal = (
        rows["home town"].isin(["Oslo", "Lima"]) * 1.5
        + rows["home town"].isna()
        - rows["finish"].eq("None")
        + (rows["age"].fillna(80) - 50) / 20
        + rows["visits"].eq(0)
        + (rows["day"] % 4 == 3)
        - rows["zip"].eq(20095)
        + rows["member"]
        + np.random.default_rng(0).normal(0, 0.5, len(rows))
    ).to_numpy(float)
    return {
        "number": signal,
        "price": np.exp(signal / 3) * 1e5,
        "column": signal[:, None],
        "pair": np.c_[signal, signal**2],
        "two": (signal > 1).astype(int),
        "truth": signal > 1,
        "words": np.where(signal > 1, "leaves", "stays"),
        "codes": np.where(signal > 1, 5, 2),
        "three": np.digitize(signal, [0.3, 1.8]),
        "grades": np.array(list("ABCD"))[np.digitize(signal, [0, 1, 2])],
    }


def with_categories(rows):
    kinds = {
        "home town": TOWNS[::-1],
        "finish": ["None", "matt", "gloss"],
        "plan": ["pro", "plus", "basic"],
    }
    kinds["zip"] = [80331, 10115, 20095, 2**24 + 1]
    return rows.assign(
        **{n: pd.Categorical(rows[n].where(rows[n].isin(e)), e) for n, e in kinds.items()}
    )


def with_none(rows):
    return rows.assign(**{n: rows[n].astype(object).where(rows[n].notna(), None) for n in TEXT})


def in_float32(rows):
    return rows.astype(dict.fromkeys(["age", "income", "visits"], np.float32))


def nullable(rows):
    return rows.astype({"visits": "Int64", "zip": "Int64", "member": "boolean", "age": "Float64"})


def numbers(rows):
    return rows[[*NUMBERS, *CODES]]


@dataclass
class Case:
    """`refusal` is what the message must name, if it cannot be converted."""

    estimator: Any
    target: str
    prepare: Any = pd.DataFrame.copy
    refusal: str = ""


def one_hot(**options):
    return OneHotEncoder(**{"handle_unknown": "ignore"} | options)


def ordinal(**options):
    defaults = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
    return OrdinalEncoder(**defaults | {"encoded_missing_value": -2} | options)


def filled(*steps, **options):
    return make_pipeline(SimpleImputer(**options), *steps)


def usual(model, encoder=None, scaler=None, *after, columns=NUMBERS, **options):
    """The textbook pipeline."""
    features = ColumnTransformer(
        [
            ("text", encoder or filled(one_hot(), strategy="most_frequent"), TEXT),
            ("codes", one_hot(), CODES),
            ("numbers", filled(scaler or StandardScaler(), strategy="median"), columns),
        ],
        **options,
    )
    return make_pipeline(features, *after, model)


def encoded(model, encoder, columns=(*TEXT, "plan"), **options):
    """The other columns pass through, with their nulls."""
    features = make_column_transformer((encoder, list(columns)), remainder="passthrough", **options)
    return make_pipeline(features, model)


class Doubling(TransformerMixin, BaseEstimator):
    def fit(self, rows, targets=None):
        self.is_fitted_ = True
        return self

    def transform(self, rows):
        return rows * 2


logistic, ridge = linear_model.LogisticRegression, linear_model.Ridge
forest = partial(ensemble.RandomForestClassifier, 7, random_state=0)
forest_regressor = partial(ensemble.RandomForestRegressor, 7, random_state=0)
histograms = partial(ensemble.HistGradientBoostingClassifier, max_iter=8, min_samples_leaf=5)
histogram_regressor = partial(
    ensemble.HistGradientBoostingRegressor, max_iter=8, min_samples_leaf=5
)
LIGHT = {
    "n_estimators": 8,
    "verbose": -1,
    "n_jobs": 1,
    "min_child_samples": 5,
    "min_data_per_group": 5,
}
light, light_regressor = partial(LGBMClassifier, **LIGHT), partial(LGBMRegressor, **LIGHT)
XGB = {"n_estimators": 8, "n_jobs": 1, "max_depth": 4}
xgb, xgb_regressor = partial(XGBClassifier, **XGB), partial(XGBRegressor, **XGB)
CAT = {"iterations": 8, "depth": 3, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
ALL_TEXT = [*TEXT, "plan"]

CASES = {
    # Imputers and encoders
    "textbook": Case(usual(logistic()), "words"),
    "constant fill": Case(
        usual(logistic(), filled(one_hot(drop="first"), strategy="constant")), "grades"
    ),
    "indicators": Case(
        make_pipeline(
            make_column_transformer(
                (filled(one_hot(), strategy="constant", fill_value="?", add_indicator=True), TEXT),
                (filled(StandardScaler(), add_indicator=True), NUMBERS),
                (MissingIndicator(features="all"), ["zip", "finish"]),
            ),
            ridge(),
        ),
        "number",
    ),
    "a marker for missing": Case(
        make_pipeline(
            make_column_transformer(
                (
                    filled(
                        one_hot(), missing_values="None", strategy="constant", fill_value="matt"
                    ),
                    ["plan"],
                ),
                (make_pipeline(SimpleImputer(), SimpleImputer(missing_values=0)), ["visits"]),
                (filled(one_hot(), strategy="most_frequent"), ["zip", "age"]),
            ),
            ridge(),
        ),
        "number",
    ),
    "a learnt NaN": Case(usual(ridge(), one_hot(drop="if_binary")), "price"),
    "a learnt None": Case(usual(logistic(), one_hot()), "truth", with_none),
    "a None that is not imputed": Case(
        usual(ridge(), filled(one_hot(), strategy="constant")), "number", with_none
    ),
    "None as the marker": Case(
        usual(ridge(), filled(one_hot(), missing_values=None, strategy="constant")),
        "number",
        with_none,
    ),
    "infrequent": Case(
        usual(ridge(), one_hot(min_frequency=15, handle_unknown="infrequent_if_exist")), "number"
    ),
    "infrequent and dropped": Case(
        usual(ridge(), one_hot(max_categories=4, drop="first", handle_unknown="warn")), "column"
    ),
    "given categories": Case(
        usual(ridge(), one_hot(categories=[["Rome", "Oslo"], ["matt"]], dtype=int)), "pair"
    ),
    "strict": Case(
        make_pipeline(
            make_column_transformer(
                (OneHotEncoder(drop="first"), ["plan", "member"]), (OrdinalEncoder(), ["plan"])
            ),
            logistic(),
        ),
        "codes",
    ),
    "ordinal with NaN": Case(
        encoded(histograms(), ordinal(unknown_value=np.nan, encoded_missing_value=np.nan)), "two"
    ),
    "ordinal, infrequent": Case(
        encoded(forest(), ordinal(min_frequency=15), [*ALL_TEXT, *CODES]), "grades"
    ),
    "target": Case(usual(ridge(), TargetEncoder()), "price"),
    "target, four classes": Case(
        encoded(histograms(), TargetEncoder(), [*ALL_TEXT, *CODES]), "grades"
    ),
    "target, categoricals": Case(
        encoded(light(), TargetEncoder(), [*ALL_TEXT, "zip"]), "words", with_categories
    ),
    "nullable": Case(usual(logistic()), "two", nullable),
    "selectors": Case(
        make_pipeline(
            make_column_transformer(
                (one_hot(), make_column_selector(dtype_include="category")),
                (filled(RobustScaler()), make_column_selector(dtype_include="number")),
                remainder=one_hot(),
            ),
            logistic(),
        ),
        "three",
        with_categories,
    ),
    "positions and weights": Case(
        make_pipeline(
            ColumnTransformer(
                [
                    ("a", one_hot(), slice(0, 2)),
                    ("b", "drop", [2]),
                    ("c", filled(MaxAbsScaler()), [3, 4]),
                    ("d", one_hot(), []),
                ],
                transformer_weights={"a": 0.5},
            ),
            linear_model.Lasso(0.01),
        ),
        "number",
    ),
    "frames between steps": Case(
        make_pipeline(
            make_column_transformer(
                (SimpleImputer(strategy="most_frequent"), ALL_TEXT),
                (SimpleImputer(), NUMBERS),
                remainder="passthrough",
                verbose_feature_names_out=False,
            ),
            make_column_transformer(
                (one_hot(sparse_output=False), [*ALL_TEXT, "zip"]),
                (MinMaxScaler(clip=True), NUMBERS),
            ),
            logistic(),
        ).set_output(transform="pandas"),
        "two",
    ),
    # Steps on numbers
    "log1p": Case(
        usual(
            histogram_regressor(max_bins=16),
            ordinal(),
            FunctionTransformer(np.log1p),
            sparse_threshold=0,
        ),
        "number",
    ),
    "arithmetic in a lambda": Case(
        usual(ridge(), None, FunctionTransformer(lambda x: np.sqrt(np.clip(x, 0, 1e5)) / 10)),
        "number",
    ),
    "where, round and nan_to_num": Case(
        make_pipeline(
            FunctionTransformer(lambda x: np.round(np.nan_to_num(np.where(x > 30, x, 1) / 7), 1)),
            forest_regressor(),
        ),
        "number",
        lambda rows: rows[NUMBERS],
    ),
    "fillna": Case(
        make_pipeline(FunctionTransformer(lambda x: x.fillna(0)), ridge()), "number", numbers
    ),
    "steps that give polars": Case(
        make_pipeline(SimpleImputer(), StandardScaler(), ridge()).set_output(transform="polars"),
        "number",
        numbers,
    ),
    "isolation forest": Case(
        ensemble.IsolationForest(n_estimators=5, max_features=4, contamination=0.3, random_state=0),
        "number",
        numbers,
    ),
    "a ratio": Case(
        usual(ridge(), None, FunctionTransformer(lambda x: x[:, [2]] / x[:, [0]])), "number"
    ),
    "power": Case(usual(logistic(), None, PowerTransformer(), columns=NUMBERS[:3]), "two"),
    "quantiles": Case(usual(ridge(), None, QuantileTransformer(n_quantiles=30)), "number"),
    "bins": Case(usual(naive_bayes.BernoulliNB(), None, KBinsDiscretizer(4)), "three"),
    "polynomials": Case(
        usual(ridge(), None, make_pipeline(StandardScaler(), PolynomialFeatures())), "number"
    ),
    "union": Case(
        usual(
            logistic(),
            None,
            make_union(make_pipeline(StandardScaler(), PCA(2)), Binarizer(threshold=2)),
        ),
        "two",
    ),
    "selection": Case(
        usual(logistic(), None, None, VarianceThreshold(0.01), SelectKBest(k=8), Normalizer()),
        "words",
    ),
    "svd": Case(usual(LinearDiscriminantAnalysis(), None, None, TruncatedSVD(6)), "grades"),
    "float32": Case(
        usual(xgb_regressor(), columns=NUMBERS[:3], sparse_threshold=0), "number", in_float32
    ),
    # Linear and other models
    "poisson": Case(usual(linear_model.PoissonRegressor()), "price"),
    "sgd": Case(usual(linear_model.SGDClassifier("log_loss", random_state=0)), "grades"),
    "huber": Case(usual(linear_model.SGDClassifier("modified_huber", random_state=0)), "three"),
    "linear svm": Case(usual(svm.LinearSVC()), "grades"),
    "kernel svm": Case(usual(svm.SVC(C=10)), "grades"),
    "polynomial svm": Case(usual(svm.SVR(kernel="poly", C=100), sparse_threshold=0), "number"),
    "gaussian": Case(
        usual(naive_bayes.GaussianNB(var_smoothing=1e-3), sparse_threshold=0), "words"
    ),
    "network": Case(usual(MLPClassifier((8,), max_iter=20, random_state=0)), "grades"),
    "network regressor": Case(
        usual(MLPRegressor(hidden_layer_sizes=(8,), max_iter=20, random_state=0)), "number"
    ),
    "clusters": Case(usual(KMeans(3, n_init=1, random_state=0)), "number"),
    # scikit-learn's trees
    "tree": Case(tree.DecisionTreeClassifier(random_state=0), "codes", numbers),
    "scaled forest": Case(usual(forest_regressor()), "price"),
    "forest with NaN": Case(
        encoded(forest(class_weight="balanced"), one_hot(), sparse_threshold=0), "words"
    ),
    "extra trees": Case(ensemble.ExtraTreesRegressor(5, random_state=0), "pair", numbers),
    "boosting": Case(usual(ensemble.GradientBoostingClassifier(n_estimators=5)), "three"),
    "exponential": Case(
        usual(ensemble.GradientBoostingClassifier(n_estimators=5, loss="exponential")), "two"
    ),
    "native categories": Case(histograms(), "grades", with_categories),
    "named categories": Case(
        histogram_regressor(categorical_features=[*ALL_TEXT, "zip"], loss="poisson"), "price"
    ),
    "gamma": Case(
        encoded(
            histogram_regressor(categorical_features=[0, 1], loss="gamma"),
            ordinal(unknown_value=np.nan, encoded_missing_value=np.nan),
        ),
        "price",
    ),
    "quantile": Case(histogram_regressor(loss="quantile", quantile=0.8), "number", numbers),
    "bagging": Case(
        usual(ensemble.BaggingClassifier(n_estimators=4, max_features=0.7, random_state=0)),
        "grades",
    ),
    "ada": Case(usual(ensemble.AdaBoostClassifier(n_estimators=6, random_state=0)), "three"),
    "ada regressor": Case(
        usual(ensemble.AdaBoostRegressor(n_estimators=6, random_state=0)), "number"
    ),
    # Boosters
    "lightgbm": Case(light(), "words", with_categories),
    "lightgbm, four classes": Case(usual(light(boosting_type="dart")), "grades"),
    "lightgbm forest": Case(
        light(boosting_type="rf", subsample=0.7, subsample_freq=1), "two", numbers
    ),
    "lightgbm one against all": Case(
        light(objective="multiclassova", sigmoid=0.7), "three", with_categories
    ),
    "lightgbm tweedie": Case(
        light_regressor(objective="tweedie", data_sample_strategy="goss"), "price", with_categories
    ),
    "lightgbm zeros": Case(light_regressor(zero_as_missing=True, reg_sqrt=True), "number", numbers),
    "lightgbm without missing": Case(light_regressor(use_missing=False), "number", numbers),
    "lightgbm linear trees": Case(light_regressor(linear_tree=True), "number", with_categories),
    "lightgbm codes": Case(encoded(light(categorical_feature=[0, 1]), ordinal()), "two"),
    "xgboost": Case(xgb(enable_categorical=True), "three", with_categories),
    "xgboost partitions": Case(
        xgb_regressor(enable_categorical=True, max_cat_to_onehot=1, objective="reg:gamma"),
        "price",
        with_categories,
    ),
    "xgboost sparse": Case(usual(xgb(), sparse_threshold=1), "two"),
    "xgboost dense": Case(
        encoded(xgb(booster="dart", rate_drop=0.3), one_hot(), sparse_threshold=0), "two"
    ),
    "xgboost pruned": Case(
        xgb_regressor(tree_method="exact", gamma=3, missing=0), "number", numbers
    ),
    "xgboost forest": Case(XGBRFClassifier(**XGB), "three", numbers),
    "xgboost linear": Case(
        usual(XGBRegressor(booster="gblinear", n_estimators=5, n_jobs=1)), "number"
    ),
    "xgboost vector leaves": Case(
        xgb_regressor(multi_strategy="multi_output_tree"), "pair", numbers
    ),
    "catboost": Case(CatBoostClassifier(**CAT), "codes", numbers),
    "catboost, four classes": Case(encoded(CatBoostClassifier(**CAT), ordinal()), "grades"),
    "catboost, not symmetric": Case(
        CatBoostClassifier(**CAT, grow_policy="Lossguide"), "truth", numbers
    ),
    "catboost regressor": Case(CatBoostRegressor(**CAT, nan_mode="Max"), "price", numbers),
    # Estimators of estimators
    "grid search": Case(
        GridSearchCV(usual(logistic()), {"logisticregression__C": [0.1, 1]}, cv=2), "words"
    ),
    "random search": Case(
        usual(RandomizedSearchCV(forest(), {"max_depth": [2, 4]}, n_iter=2, cv=2)), "two"
    ),
    "elimination": Case(usual(RFE(logistic(), n_features_to_select=9, step=6)), "two"),
    "soft voting": Case(
        usual(
            ensemble.VotingClassifier(
                [("a", logistic()), ("b", forest()), ("c", "drop"), ("d", light())],
                voting="soft",
                weights=[2, 1, 5, 1],
            )
        ),
        "grades",
    ),
    "hard voting": Case(
        ensemble.VotingClassifier(
            [
                ("a", usual(logistic())),
                ("b", encoded(forest(), ordinal())),
                ("c", usual(svm.LinearSVC())),
            ]
        ),
        "grades",
    ),
    "voting regressor": Case(
        usual(ensemble.VotingRegressor([("a", ridge()), ("b", xgb_regressor())])), "number"
    ),
    "stacking": Case(
        usual(
            ensemble.StackingClassifier(
                [("a", svm.LinearSVC()), ("b", forest())], forest(), cv=2, passthrough=True
            )
        ),
        "words",
    ),
    "stacking regressor": Case(
        usual(ensemble.StackingRegressor([("a", ridge()), ("b", light_regressor())], cv=2)), "price"
    ),
    "sigmoid calibration": Case(CalibratedClassifierCV(usual(svm.LinearSVC()), cv=2), "grades"),
    "calibrated svm": Case(usual(CalibratedClassifierCV(svm.SVC(kernel="linear"), cv=2)), "two"),
    "isotonic calibration": Case(
        usual(CalibratedClassifierCV(forest(max_depth=4), method="isotonic", cv=2)), "words"
    ),
    "isotonic booster": Case(
        CalibratedClassifierCV(xgb(), method="isotonic", cv=2, ensemble=False), "three", numbers
    ),
    "isotonic catboost": Case(
        CalibratedClassifierCV(CatBoostClassifier(**CAT), method="isotonic", cv=2), "two", numbers
    ),
    "temperature": Case(
        usual(CalibratedClassifierCV(forest(), method="temperature", cv=2)), "three"
    ),
    "tuned threshold": Case(
        TunedThresholdClassifierCV(usual(logistic()), cv=2, thresholds=9), "two"
    ),
    "fixed threshold": Case(
        usual(FixedThresholdClassifier(forest(), threshold=2 / 7, pos_label="leaves")), "words"
    ),
    "one against rest": Case(usual(OneVsRestClassifier(logistic())), "grades"),
    "several targets": Case(usual(MultiOutputRegressor(light_regressor())), "pair"),
    "log target": Case(
        TransformedTargetRegressor(usual(ridge()), func=np.log1p, inverse_func=np.expm1), "price"
    ),
    "power target": Case(
        usual(TransformedTargetRegressor(forest_regressor(), transformer=PowerTransformer())),
        "number",
    ),
    # Refused
    "cat_features": Case(
        CatBoostClassifier(**CAT, cat_features=["plan"]),
        "two",
        lambda rows: rows[["plan", "age"]],
        "cat_features",
    ),
    "words": Case(
        make_pipeline(make_column_transformer((TfidfVectorizer(), "plan")), logistic()),
        "two",
        refusal="TfidfVectorizer",
    ),
    "neighbours": Case(
        usual(neighbors.KNeighborsClassifier()), "two", refusal="KNeighborsClassifier"
    ),
    "imputing neighbours": Case(
        make_pipeline(KNNImputer(), ridge()), "number", numbers, "KNNImputer"
    ),
    "a function": Case(
        usual(ridge(), None, FunctionTransformer(lambda x: x - x.mean())),
        "number",
        refusal="functiontransformer",
    ),
    "a class of the user's": Case(usual(ridge(), None, Doubling()), "number", refusal="Doubling"),
}
