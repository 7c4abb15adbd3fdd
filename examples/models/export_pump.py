"""Exports pump.onnx, a forest that is small enough for firmware, on made-up data."""

from pathlib import Path

import numpy as np
import pandas as pd
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def main() -> None:
    random = np.random.default_rng(1)
    readings = pd.DataFrame(
        {
            "mode": pd.Series(random.choice(["idle", "fill", "drain"], 500), dtype=object),
            "current": random.uniform(0, 4, 500).astype(np.float32),
        }
    )
    limits = readings["mode"].map({"idle": 0.5, "fill": 3.0, "drain": 2.0})
    pipeline = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["mode"]), (StandardScaler(), ["current"])),
        RandomForestClassifier(n_estimators=5, max_depth=4, random_state=0),
    ).fit(readings, np.where(readings["current"] > limits, "blocked", "fine"))
    model = to_onnx(pipeline, readings[:1], name="pump", target_opset={"": 15, "ai.onnx.ml": 2})
    Path(__file__).with_name("pump.onnx").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
