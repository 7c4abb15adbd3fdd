#pragma once

#include <vector>

#include "labelfuse/graph/detail/check/checker.hpp"

namespace labelfuse {

/// The defects of the model's encoders, annotations and graph. Throws `error` only past a limit.
LABELFUSE_API inline std::vector<finding> check(const onnx::ModelProto& model) {
  return detail::checker(model).findings;
}

}  // namespace labelfuse
