#pragma once

#include "labelfuse/graph/report.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

/// The model's inputs, outputs and tables. Throws `error` if its graph is malformed.
///
///     for (const tensor_info& each : inspect(model).inputs) std::cout << each.name << '\n';
LABELFUSE_FUNCTION model_summary inspect(model_view model);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/reading.hpp"
#endif
