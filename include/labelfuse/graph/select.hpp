#pragma once

#include <string>
#include <vector>

#include "labelfuse/graph/detail/outputs/selecting.hpp"

namespace labelfuse {

/// Keeps these outputs, their annotations, and the nodes, initializers and inputs that they need.
/// Each name is an output's full name or its column name; outputs keep their order.
/// Throws `error`, with the model unchanged, on an unknown name or an empty list.
LABELFUSE_API inline select_report select_outputs(onnx::ModelProto& model,
                                                  const std::vector<std::string>& names) {
  return detail::select_columns(model, names);
}

}  // namespace labelfuse
