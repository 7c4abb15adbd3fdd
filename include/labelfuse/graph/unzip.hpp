#pragma once

#include <vector>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

struct unzip_options {
  /// Store the class labels as the output's slot names.
  bool slot_names = false;
};

/// Turns each output that a ZipMap makes into the tensor of scores that it zips, under the same
/// name, and returns them. Throws `error`, with the model unchanged, if the graph is malformed.
///
///     for (const unzipped_output& each : unzip_outputs(model)) std::cout << each.name << '\n';
LABELFUSE_FUNCTION std::vector<unzipped_output> unzip_outputs(model_ref model,
                                                              const unzip_options& options = {});

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/outputs.hpp"
#endif
