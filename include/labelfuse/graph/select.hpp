#pragma once

#include <string>
#include <vector>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

/// Keeps these outputs, their annotations, and the nodes, initializers and inputs that they need.
/// Each name is an output's full name or its column name; outputs keep their order.
/// Throws `error`, with the model unchanged, on an unknown name or an empty list.
///
///     select_report report = select_outputs(model, {"Score", "PredictedLabel"});
LABELFUSE_FUNCTION select_report select_outputs(model_ref model,
                                                const std::vector<std::string>& names);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/outputs.hpp"
#endif
