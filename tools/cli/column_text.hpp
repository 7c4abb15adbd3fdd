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

// Warns of the first few fused tables, and counts the others.
class fusion_warnings {
 public:
  // `effect` is what fusion means for the command's result.
  explicit fusion_warnings(std::string effect, const std::string& file = {})
      : effect_(std::move(effect)), place_(file.empty() ? "" : file + ": ") {}

  void add(const column_info& column) {
    if (column.note.text.empty() || ++count_ > most_shown) return;
    notice({place_, column.note.text, ", so ", effect_,
            "; use the model as it was exported, before optimize"});
  }

  void finish() const {
    if (count_ > most_shown)
      notice({place_, "the same holds for ", counted(count_ - most_shown, "more column")});
  }

 private:
  static constexpr std::size_t most_shown = 3;

  std::string effect_;
  std::string place_;
  std::size_t count_ = 0;
};

}  // namespace labelfuse::cli
