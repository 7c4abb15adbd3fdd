#pragma once

// The public view of a model's input columns.

#include "labelfuse/graph/columns.hpp"
#include "labelfuse/inspect/columns/view.hpp"

namespace labelfuse {

LABELFUSE_FUNCTION std::vector<column_info> columns(model_view model) {
  return detail::column_view(model).all;
}

LABELFUSE_FUNCTION std::vector<column_info> unread_columns(model_view model) {
  return detail::column_view(model).unread();
}

LABELFUSE_FUNCTION std::vector<any_column> class_labels(model_view model) {
  detail::model_index index(model);
  std::vector<any_column> all;
  for (const auto& each : detail::classes_by_output(index.main())) all.push_back(each.second);
  return all;
}

LABELFUSE_FUNCTION column_info find_column(model_view model, std::string_view name) {
  return detail::column_view(model).find(name);
}

LABELFUSE_FUNCTION std::optional<any_value> known_key(const column_info& column,
                                                      const any_value& raw) {
  if (column.table.contains(raw)) return raw;
  if (!column.cast_to) return {};
  // ONNX Runtime reads "07" as 7.
  const std::optional<any_value> number =
      raw.type() == data_type::string ? any_value::parse(*column.cast_to, raw.to_string()) : raw;
  if (!number) return {};
  const auto rounded = detail::cast_column(detail::raw_of(*number), *column.cast_to);
  const auto key = rounded ? detail::cast_column(*rounded, column.table.key_type()) : rounded;
  if (!key) return {};
  const any_value found = detail::to_any_column(*key)[0];
  return column.table.contains(found) ? std::optional(found) : std::nullopt;
}

}  // namespace labelfuse
