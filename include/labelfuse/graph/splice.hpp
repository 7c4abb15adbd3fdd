#pragma once

#include <optional>
#include <string_view>

#include "labelfuse/graph/detail/tables/replacing.hpp"
#include "labelfuse/graph/rules/registry.hpp"

namespace labelfuse {

// In all of these, numbers are converted to the type of the place where they go. They throw
// `error`, with the model unchanged, on an unknown name, strings in place of numbers or the
// reverse, a number that does not fit, or a table that the model's opsets cannot hold.

/// The input keeps its name and shape, and takes the table's keys in place of its values.
/// The table is fused with an encoder that it meets.
LABELFUSE_API inline void splice_before(onnx::ModelProto& model, std::string_view input,
                                        const any_encoder& table) {
  detail::attach_before(model, detail::table_of(table), input, detail::builtin_rules());
}

/// The output, by its full or its column name, gives the table's values in place of its keys. Its
/// slot names stay, and its key values go. The table is fused with an encoder that it meets.
LABELFUSE_API inline void splice_after(onnx::ModelProto& model, std::string_view output,
                                       const any_encoder& table) {
  detail::attach_after(model, detail::table_of(table), output, detail::builtin_rules());
}

struct replace_options {
  /// The new keys and values; its own fallback is not used. Without it, the entries stay.
  std::optional<any_encoder> entries{};
  /// The new default. Without it, the default stays.
  std::optional<any_value> fallback{};
};

/// Changes the table that `find_encoder` finds by this name. It also throws if a later node would
/// fail on a new value, or if a one-hot would not have one key for each of its columns.
LABELFUSE_API inline replace_report replace_table(onnx::ModelProto& model, std::string_view name,
                                                  const replace_options& options) {
  return detail::replace_entries(
      model, name, options.entries ? &detail::table_of(*options.entries) : nullptr,
      options.fallback ? detail::raw_of(*options.fallback) : detail::raw_column(),
      detail::builtin_rules());
}

/// The element type of an input, which a table before it must give.
LABELFUSE_API inline data_type input_type(const onnx::ModelProto& model, std::string_view input) {
  detail::model_index index(model);
  detail::infer_facts(index);
  return detail::element_type_of(detail::find_input(index, input));
}

/// The element type of an output, which a table after it must take.
LABELFUSE_API inline data_type output_type(const onnx::ModelProto& model, std::string_view output) {
  detail::model_index index(model);
  detail::infer_facts(index);
  return detail::element_type_of(*detail::column_map(index).find(output).tensor);
}

}  // namespace labelfuse
