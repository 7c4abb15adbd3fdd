#pragma once

#include "labelfuse/graph/detail/outputs/renaming.hpp"
#include "labelfuse/graph/select.hpp"

namespace labelfuse {

/// Renames outputs, and inputs that `options.map` names. Inner tensors that hold a wanted name
/// move aside, in subgraphs too, and annotations follow their columns.
/// Throws `error`, with the model unchanged, on an unknown name or if two would be the same.
LABELFUSE_API inline rename_report rename_outputs(onnx::ModelProto& model,
                                                  const rename_options& options) {
  return detail::renaming(model, options).apply();
}

}  // namespace labelfuse
