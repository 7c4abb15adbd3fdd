#!/usr/bin/env bash
# Uses the installed wheel, whose `python` and `labelfuse` are first on the PATH, outside this tree.
# With the argument `convert`, it uses that extra instead.
set -euo pipefail
examples=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../examples")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$examples"/{models/demo.onnx,compiled_model.cpp} .

if [[ ${1:-} == convert ]]; then
  python - <<'EOF'
import labelfuse
import numpy as np
import onnx
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

rows = pd.DataFrame({"port": ["S", "S", "C", np.nan]})
steps = SimpleImputer(strategy="most_frequent"), OneHotEncoder(), BernoulliNB()
fitted = make_pipeline(*steps).fit(rows, ["no", "no", "yes", "no"])
predictor = labelfuse.compile(fitted, rows)
assert predictor.predict([{"port": "C"}, {"port": None}]).tolist() == ["yes", "no"]
assert np.allclose(predictor.predict_proba(rows), fitted.predict_proba(rows))
onnx.save(labelfuse.convert(fitted, rows), "ports.onnx")
EOF
  labelfuse compile ports.onnx -o ports.hpp --name ports
  exit
fi

labelfuse optimize demo.onnx -o fused.onnx
python -m labelfuse verify demo.onnx fused.onnx

labelfuse compile demo.onnx -o returns.hpp --name returns
c++ -std=c++20 -I"$(python -c 'import labelfuse; print(labelfuse.get_include())')" compiled_model.cpp -o app
./app | grep '^class 1 with 0.51318.; batch: 1 0$'

# Only `verify` and `convert` may need onnxruntime.
python - <<'EOF'
import sys

sys.modules["onnxruntime"] = None
import labelfuse

labels, scores = labelfuse.compile("demo.onnx").run(None, {"colour": [["white"]], "size": [["M"]]})
assert labels[0] == 1 and abs(scores[0][1] - 0.51318) < 1e-5, (labels, scores)
EOF

# Each of the three has its own copy of ONNX's messages.
for order in labelfuse,onnxruntime,onnx onnx,onnxruntime,labelfuse; do
  python -c "import $order; assert labelfuse.optimize('demo.onnx').graph.node"
done
