#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/graph/optimize.hpp"

namespace labelfuse {

struct detach_report {
  /// Empty if the model has no lookup on a string input.
  std::vector<detached_table> tables;
  /// The lookups as a model. It takes the original's string inputs, and its outputs are named as
  /// the new inputs of the rest.
  onnx::ModelProto front;
  /// The inputs and nodes of the rest that still hold strings.
  std::vector<std::string> strings_left;
  std::vector<std::string> warnings{};  ///< see `edit_warnings`
  /// What could not be fused, and why, as `optimize` reports it.
  std::vector<rewrite_record> declined{};
  /// A warning for each table on strings that was fused before, and is no vocabulary any more.
  std::vector<std::string> fusion_warnings{};
};

/// Optimises the model, and then moves the lookups on its string inputs out of it. The rest, which
/// stays in `model`, takes their values in new inputs, such as `colour_code`; a one-hot takes its
/// category's position. Front and rest together give the original's answers. Throws as `optimize`.
///
///     save_model(detach_tables(model).front, "front.onnx");
LABELFUSE_FUNCTION detach_report detach_tables(model_ref model,
                                               const optimize_options& options = {});

/// The text of a header with a static encoder for each table, in the namespace `name`. Each is
/// named after its column, and `for_each_table(visit)` calls `visit(column, input, encoder)` for
/// each. Throws `error` unless `name` is an identifier, or several joined by `::`.
///
///     save_text(generate_header(detach_tables(model), "tables"), "tables.hpp");
LABELFUSE_FUNCTION std::string generate_header(const detach_report& detached,
                                               std::string_view name);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/tables.hpp"
#endif
