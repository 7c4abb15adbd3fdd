#pragma once

#include <string>

#include "labelfuse/graph/detail/inspect/drawing.hpp"
#include "labelfuse/graph/optimize.hpp"

namespace labelfuse {

/// The main graph in Graphviz's language. Nodes that `optimize` would fuse share a box, and those
/// that it would remove are dashed. Throws `error` as `optimize` does.
LABELFUSE_API inline std::string to_dot(const onnx::ModelProto& model) {
  return detail::dot_writer(model, detail::builtin_rules()).text;
}

}  // namespace labelfuse
