#pragma once

#include "labelfuse/graph/output_options.hpp"
#include "labelfuse/graph/select.hpp"

namespace labelfuse {

/// Renames outputs, and inputs that `options.map` names. Inner tensors that hold a wanted name
/// move aside, in subgraphs too, and annotations follow their columns.
/// Throws `error`, with the model unchanged, on an unknown name or if two would be the same.
///
///     rename_outputs(model, {.restore = true, .map = {{"Score", "Risk"}}});
LABELFUSE_FUNCTION rename_report rename_outputs(model_ref model, const rename_options& options);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/outputs.hpp"
#endif
