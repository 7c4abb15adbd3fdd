#pragma once

#include <string_view>

#include "labelfuse/graph/output_options.hpp"
#include "labelfuse/graph/report.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

/// Changes how an output is coded, for that output alone. `column` is its full or its column name.
/// Throws `error`, with the model unchanged, on an unknown name, a column that is not of numbers,
/// or a code that does not or may not fit the type.
///
///     recode_output(model, "Label", {.add = -1, .type = data_type::int32});
LABELFUSE_FUNCTION recode_report recode_output(model_ref model, std::string_view column,
                                               const recode_options& options);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/outputs.hpp"
#endif
