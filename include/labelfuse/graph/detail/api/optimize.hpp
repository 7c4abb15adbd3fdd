#pragma once

// The public entry to the optimiser.

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <string_view>

#include "labelfuse/graph/optimize.hpp"
#include "labelfuse/inspect/check/feature_checks.hpp"
#include "labelfuse/inspect/columns/missing.hpp"
#include "labelfuse/inspect/table_list.hpp"
#include "labelfuse/optimize/driver.hpp"
#include "labelfuse/optimize/rules/registry.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

// Whether a node has this string as a key, in a list, or as a constant to compare with.
inline bool mentions(const node& each, std::string_view text) {
  const auto has_it = [&](const raw_column* items) {
    return items != nullptr && std::ranges::count(items->strings.span(), text) > 0;
  };
  if (each.table) return has_it(&each.table->keys());
  if (each.op == opcode::equal)
    return has_it(constant_of(each.input(0))) || has_it(constant_of(each.input(1)));
  return !is_tree_ensemble(each.op) &&
         std::ranges::any_of(each.proto->attribute(), [&](const attribute& list) {
           return std::ranges::count(list.strings(), text) > 0;
         });
}

inline missing_choices fragile_nulls(model_view model, bool reads_keys) {
  const auto may_impute = [](const onnx::NodeProto& each) {
    return each.op_type() == "Where" || each.op_type() == "Imputer";
  };
  if (!reads_keys && std::ranges::none_of(message_of(model).graph().node(), may_impute)) return {};
  inferred_index index(model);
  column_survey survey = reads_keys ? column_survey(index) : column_survey();
  return missing_finder(index, survey).fragile;
}

// In a fused table an imputer's marker is a key like any other, and the key "nan" goes if it acts
// as an unknown one. Either could change what a null means, so this then records what it meant.
inline optimize_report optimize_keeping_nulls(model_ref model, const optimize_options& options,
                                              std::initializer_list<trait> left_out = {}) {
  auto fusing = std::make_unique<driver>(model, builtin_rules(), options, left_out);
  const auto is_mentioned = [&](std::string_view text) {
    return std::ranges::any_of(fusing->graph().main().nodes,
                               [&](const node* each) { return mentions(*each, text); });
  };
  // To list each column's keys takes long, and matters only in such a model.
  const bool reads_keys = is_mentioned("nan") && (is_mentioned("None") || is_mentioned("<NA>"));
  const missing_choices before = fragile_nulls(model, reads_keys);
  optimize_report report = fusing->run_and_commit();
  fusing.reset();  // which undoes all that it could not commit
  if (before.empty()) return report;
  const missing_choices after = fragile_nulls(model, reads_keys);
  missing_record record(message_of(model));
  for (const auto& [column, meant] : before) {
    if (!after.contains(column) || after.at(column) != meant)
      record.entries[column] = recorded_text(meant);
  }
  record.write(message_of(model));
  return report;
}

}  // namespace detail::inline LABELFUSE_BUILD

LABELFUSE_FUNCTION std::vector<std::string> rule_names() {
  return detail::names_of_rules(detail::builtin_rules());
}

LABELFUSE_FUNCTION optimize_report optimize(model_ref model, const optimize_options& options) {
  return detail::warned(detail::optimize_keeping_nulls(model, options), model);
}

}  // namespace labelfuse
