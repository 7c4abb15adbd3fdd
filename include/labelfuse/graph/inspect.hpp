#pragma once

#include "labelfuse/graph/detail/inspect/summary.hpp"

namespace labelfuse {

/// The model's inputs, outputs and tables. Throws `error` if its graph is malformed.
LABELFUSE_API inline model_summary inspect(const onnx::ModelProto& model) {
  return detail::summarize(model);
}

}  // namespace labelfuse
