#pragma once

#include <vector>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

/// The defects of the model's encoders, annotations and graph. Throws `error` only past a limit.
LABELFUSE_FUNCTION std::vector<finding> check(model_view model);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/reading.hpp"
#endif
