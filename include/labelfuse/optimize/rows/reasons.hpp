#pragma once

// Explains in the report why one-hots stay where no plan pays. If no reader has given a reason,
// this names the output or the node that needs their columns.

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "labelfuse/ir/mlnet_names.hpp"
#include "labelfuse/optimize/rows/planner.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Fewer one-hot columns than this cost about as much as one more node does.
inline constexpr std::size_t fewest_reported_columns = 32;

// Why a node keeps one-hot columns in being; no reason if it only passes them on.
inline refusal keeps_one_hots(const row_analysis& rows, const node& user, bool names_outputs) {
  bool is_followed = false;
  for (const value* made : user.outputs) {
    const row_matrix* matrix = rows.matrix_of(made);
    if (matrix == nullptr) continue;
    is_followed = is_followed || matrix->depth > 0;
    if (!made->pinned() || !rows.has_one_hot_columns(made)) continue;
    if (made->output_count == 0) return refuse({"a subgraph reads ", quote(made->name)});
    if (names_outputs)
      return refuse({quote(made->name), " is an output"},
                    {"if you do not need it, first drop it with labelfuse select"});
  }
  const auto kept = std::ranges::find_if(
      user.inputs, [&](const value* input) { return rows.has_one_hot_columns(input); });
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
inline void report_keepers(const matrix_group& group,
                           const std::unordered_set<const node*>& explained, bool names_outputs) {
  rule_context& run = *group.run;
  std::vector<const node*> one_hots;
  std::size_t width = 0;
  for (const node* each : group.nodes) {
    // A one-hot that is no source has given its own reason.
    if (each->op != opcode::one_hot || group.rows->matrix_of(&each->out()) == nullptr) continue;
    one_hots.push_back(each);
    width += category_count(*each);
  }
  const std::string_view rule = run.rule_that(&rule_traits::narrows_matrices);
  if (width < fewest_reported_columns || rule.empty()) return;
  bool is_reported = !explained.empty();
  for (const node* each : group.nodes) {
    refusal why = keeps_one_hots(*group.rows, *each, names_outputs);
    if (why.reason.empty() || explained.contains(each)) continue;
    why.reason = concat({width, " one-hot columns stay, because ", why.reason});
    run.declined({each}, why, rule);
    is_reported = true;
  }
  if (!is_reported)
    run.declined(one_hots, refuse({width, " one-hot columns stay, though no node needs them"}),
                 rule);
}

// The nodes whose matrices must be built for the model's outputs. One hint covers them all.
struct blocked_users {
  std::vector<const node*> nodes;
  std::vector<std::string> outputs;
  std::string_view rule;
};

// The plan whose objection explains a reader. Those that round are tried together, because KMeans
// needs two of them.
inline strategy strategy_to_explain(const matrix_group& group, unsigned reader) {
  const auto rounds = [&](unsigned at) {
    return !group.readers[at]->rounding.empty() && !group.readers[at]->taken.empty();
  };
  unsigned chosen = 1U << reader;
  for (unsigned at = 0; rounds(reader) && at < group.readers.size(); ++at)
    chosen |= rounds(at) ? 1U << at : 0U;
  return combine_readers(group, chosen).value_or(strategy());
}

// Says why each node still reads one-hot columns.
inline void explain(const matrix_group& group, blocked_users& blocked) {
  rule_context& run = *group.run;
  const row_analysis& rows = *group.rows;
  std::vector<std::string> outputs;
  for (const node* each : group.nodes) {
    const value* made = each->outputs.empty() ? nullptr : each->outputs[0];
    if (rows.matrix_of(made) != nullptr && made->output_count > 0 &&
        made->home == &run.graph.main())
      outputs.push_back(made->name);
  }
  const std::size_t blocked_before = blocked.nodes.size();
  std::unordered_set<const node*> explained;
  for (unsigned at = 0; at < group.readers.size(); ++at) {
    const row_reader& reader = *group.readers[at];
    const std::string_view rule = run.rule_that(reader.rule);
    const auto needs_reason = [&](const node* user) {
      // Looked-up weights look like one more embedding, which is no news.
      const bool is_folded = run.allows_rounding && run.worth_rounding.contains(user);
      return reader.owes_reason(rows, *user) && explained.insert(user).second && !is_folded;
    };
    for (const auto& [user, why] : reader.declined) {
      if (needs_reason(user)) run.declined({user}, why, rule);
    }
    std::vector<const node*> users;
    std::ranges::copy_if(reader.taken, std::back_inserter(users), needs_reason);
    if (users.empty()) continue;
    if (!reader.rounding.empty() && run.worth_rounding.contains(users.front())) {
      run.declined(users, refuse({reader.rounding}, {"--allow-rounding folds them"}), rule);
    } else if (outputs.empty()) {
      run.declined(users, plan_without_copies(group, strategy_to_explain(group, at)).objection(),
                   rule);
    }
    if (outputs.empty()) continue;
    if (blocked.nodes.empty()) blocked.rule = rule;
    blocked.nodes.insert(blocked.nodes.end(), users.begin(), users.end());
  }
  const bool is_blocked = blocked.nodes.size() > blocked_before;
  if (is_blocked) blocked.outputs.insert(blocked.outputs.end(), outputs.begin(), outputs.end());
  report_keepers(group, explained, /*names_outputs=*/!is_blocked);
}

// Its hint lists the columns of the outputs that depend on the nodes, as arguments for `select`.
inline void explain_blocked(rule_context& run, const blocked_users& blocked) {
  std::unordered_set<const node*> after(blocked.nodes.begin(), blocked.nodes.end());
  const auto comes_after = [&](const value* tensor) {
    return tensor != nullptr && after.contains(tensor->producer);
  };
  for (const node* each : run.graph.main().nodes) {
    if (std::ranges::any_of(each->inputs, comes_after)) after.insert(each);
  }
  const column_map columns(run.graph.index);
  std::string hint = "first drop such outputs with labelfuse select --keep";
  for (const output_column& output : columns.outputs) {
    if (comes_after(output.tensor))
      hint +=
          ' ' + quote(columns.matches(output.name).size() == 1 ? output.name : output.tensor->name);
  }
  run.declined(blocked.nodes,
               refuse({"the one-hot matrix must be built for the output",
                       blocked.outputs.size() > 1 ? "s " : " ", quote_all(blocked.outputs, 4)},
                      {hint}),
               blocked.rule);
}

// The editor has frozen their matrices, so no reader is offered them.
inline void explain_stray_trees(rule_context& run, const scope& home) {
  const std::string_view rule = run.rule_that(&rule_traits::recodes_trees);
  for (const node* each : home.nodes) {
    const dims stray = stray_features(*each);
    if (stray.empty() || rule.empty()) continue;
    run.declined({each},
                 refuse({"a split tests feature ", stray[0],
                         ", which is outside its row, so the trees and their matrix stay"}),
                 rule);
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
