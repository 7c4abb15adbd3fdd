#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/tables/detaching.hpp"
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
};

/// Optimises the model, and then moves the lookups on its string inputs out of it. The rest, which
/// stays in `model`, takes their values in new inputs, such as `colour_code`; a one-hot takes its
/// category's position. Front and rest together give the original's answers. Throws as `optimize`.
LABELFUSE_API inline detach_report detach_tables(onnx::ModelProto& model,
                                                 optimize_options options = {}) {
  // Each column keeps a table of its own, with all of its keys.
  options.disabled_rules.insert(options.disabled_rules.end(),
                                {"fuse_column_encoders", "eliminate_dead_entries"});
  optimize(model, options);
  detail::detaching done(model);
  return {.tables = std::move(done.tables),
          .front = std::move(done.front),
          .strings_left = std::move(done.strings_left)};
}

/// The text of a header with a static encoder for each table, in the namespace `name`. Each is
/// named after its column, and `for_each_table(visit)` calls `visit(column, input, encoder)` for
/// each. Throws `error` unless `name` is an identifier, or several joined by `::`.
LABELFUSE_API inline std::string generate_header(const detach_report& detached,
                                                 std::string_view name) {
  return detail::header_of(detached.tables, name);
}

}  // namespace labelfuse
