#pragma once

// How the commands word what they know of a column.

#include <string>

#include "labelfuse/graph/columns.hpp"
#include "table_summary.hpp"

namespace labelfuse::cli {

inline const char* unknown_name(on_unknown unknown) {
  if (unknown == on_unknown::error) return "error";
  return unknown == on_unknown::zeros ? "zeros" : "default";
}

inline json_value missing_json(const missing_rule& rule) {
  if (rule.kind == on_missing::value && rule.value)
    return {{"kind", "value"}, {"value", json_item(*rule.value)}};
  return {{"kind", rule.kind == on_missing::error ? "error" : "unknown"}};
}

inline json_value column_json(const column_info& column) {
  json_value item{{"column", json_text(column.name)}};
  if (!column.problem.empty()) {
    item["problem"] = json_text(column.problem);
    return item;
  }
  item.update(table_json(column.table));
  if (column.unknown != on_unknown::fallback) item["default"] = nullptr;
  item["unknown"] = unknown_name(column.unknown);
  item["missing"] = missing_json(column.missing);
  item["one_hot"] = column.is_one_hot;
  item["imputed"] = json_items(column.imputed);
  item["node"] = json_text(column.node);
  item["note"] = column.note.text.empty() ? json_value() : json_text(column.note.text);
  return item;
}

}  // namespace labelfuse::cli
