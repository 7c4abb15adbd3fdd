#pragma once

#include <vector>

#include "labelfuse/graph/detail/outputs/unzipping.hpp"

namespace labelfuse {

struct unzip_options {
  /// Store the class labels as the output's slot names.
  bool slot_names = false;
};

/// Turns each output that a ZipMap makes into the tensor of floats that it zips, under the same
/// name, and returns them. Throws `error`, with the model unchanged, if the graph is malformed.
LABELFUSE_API inline std::vector<unzipped_output> unzip_outputs(onnx::ModelProto& model,
                                                                const unzip_options& options = {}) {
  return detail::unzip(model, options.slot_names);
}

}  // namespace labelfuse
