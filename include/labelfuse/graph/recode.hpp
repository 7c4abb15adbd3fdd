#pragma once

#include <string_view>

#include "labelfuse/graph/detail/outputs/recoder.hpp"

namespace labelfuse {

/// Changes how an output is coded, for that output alone. `column` is its full or its column name.
/// Throws `error`, with the model unchanged, on an unknown name, a column that is not of numbers,
/// or a known code that does not fit the type.
LABELFUSE_API inline recode_report recode_output(onnx::ModelProto& model, std::string_view column,
                                                 const recode_options& options) {
  return detail::recode_column(model, column, options);
}

}  // namespace labelfuse
