from pathlib import Path

import pytest

import labelfuse

PUMP = Path(__file__).parents[2] / "examples/models/pump.onnx"


def test_to_c_source():
    predictor = labelfuse.compile(PUMP)
    source, header = predictor.to_c_source("pump")
    assert "int pump_predict(const pump_row* row, pump_result* result);" in header
    assert "int pump_predict(const ::pump_row* row" in source
    with pytest.raises(labelfuse.Error, match="identifier"):
        predictor.to_c_source("a pump")
