#pragma once

// Explains in the report why a wide one-hot was not removed. If no reader has given a reason, this
// names the output or the node that needs its columns.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "labelfuse/optimize/rows/planner.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Fewer one-hot columns than this cost about as much as one more node does.
inline constexpr std::size_t fewest_reported_columns = 32;

inline bool has_one_hot_columns(const row_analysis& rows, const value* tensor) {
  const row_matrix* matrix = rows.matrix_of(tensor);
  return matrix != nullptr && std::ranges::any_of(*matrix->columns, [&](const matrix_column& each) {
           return rows.is_one_hot(each);
         });
}

// Why a node keeps one-hot columns in being; no reason if it only passes them on.
inline refusal keeps_one_hots(const row_analysis& rows, const node& user, bool names_outputs) {
  bool is_followed = false;
  for (const value* made : user.outputs) {
    const row_matrix* matrix = rows.matrix_of(made);
    if (matrix == nullptr) continue;
    is_followed = is_followed || matrix->depth > 0;
    if (!made->pinned() || !has_one_hot_columns(rows, made)) continue;
    if (made->output_count == 0) return refuse({"a subgraph reads ", quote(made->name)});
    if (names_outputs)
      return refuse({quote(made->name), " is an output"},
                    {"if you do not need it, first drop it with labelfuse select"});
  }
  const auto kept = std::ranges::find_if(
      user.inputs, [&](const value* input) { return has_one_hot_columns(rows, input); });
  if (is_followed || kept == user.inputs.end()) return {};
  const std::string op = printable(user.proto->op_type(), 40);
  for (const value* input : user.inputs) {
    if (joins_columns(user) && input != nullptr &&
        (row_width(*input) == open_dim || input->known.type == data_type::unknown))
      return refuse({"this ", op, " joins them to ", quote(input->name),
                     ", whose width or type labelfuse cannot derive"});
  }
  return refuse({"this ", op, " needs ", quote((*kept)->name), " as it is"});
}

// The nodes in `explained` have been reported already.
inline void report_keepers(rule_context& run, const row_analysis& rows, const matrix_group& group,
                           const std::unordered_set<const node*>& explained, bool names_outputs) {
  std::vector<const node*> one_hots;
  std::size_t width = 0;
  for (const node* each : group.nodes) {
    // A one-hot that is no source has given its own reason.
    if (each->op != opcode::one_hot || rows.matrix_of(&each->out()) == nullptr) continue;
    one_hots.push_back(each);
    width += category_count(*each);
  }
  const std::string_view rule = run.rule_that(&rule_traits::narrows_matrices);
  if (width < fewest_reported_columns || rule.empty()) return;
  bool is_reported = !explained.empty();
  for (const node* each : group.nodes) {
    refusal why = keeps_one_hots(rows, *each, names_outputs);
    if (why.reason.empty() || explained.contains(each)) continue;
    why.reason = concat({width, " one-hot columns stay, because ", why.reason});
    run.declined({each}, why, rule);
    is_reported = true;
  }
  if (!is_reported)
    run.declined(one_hots, refuse({width, " one-hot columns stay, though no node needs them"}),
                 rule);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
