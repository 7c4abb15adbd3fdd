#!/usr/bin/env bash
# Uses the installed wheel, whose `python` and `labelfuse` are first on the PATH, outside this tree.
set -euo pipefail
examples=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../examples")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$examples"/{models/demo.onnx,compiled_model.cpp} .

labelfuse optimize demo.onnx -o fused.onnx
python -m labelfuse verify demo.onnx fused.onnx

labelfuse compile demo.onnx -o returns.hpp --name returns
c++ -std=c++20 -I"$(python -c 'import labelfuse; print(labelfuse.get_include())')" compiled_model.cpp -o app
./app | grep '^class 1 with 0.51318.; batch: 1 0$'

# Only `verify` may need onnxruntime.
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
