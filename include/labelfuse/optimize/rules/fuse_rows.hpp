#pragma once

// Before: Trees(Scaler(Concat(OneHotEncoder(x), OneHotEncoder(y))))
// After:  Trees(Concat(E(x), E(y)))
//
// One-hots fuse into what reads them: trees test codes, linear nodes look up weights, and any other
// node gets the narrowest one-hots. optimize/rows/ analyses and plans; this file lists its
// kinds of sources and readers, and reports.

#include <algorithm>
#include <array>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/ir/mlnet_names.hpp"
#include "labelfuse/optimize/rows/keepers.hpp"
#include "labelfuse/optimize/rows/plan_notes.hpp"
#include "labelfuse/optimize/rows/planner.hpp"
#include "labelfuse/optimize/rows/readers/coded_trees.hpp"
#include "labelfuse/optimize/rows/readers/linear.hpp"
#include "labelfuse/optimize/rows/readers/packed_trees.hpp"
#include "labelfuse/optimize/rows/readers/set_trees.hpp"
#include "labelfuse/optimize/rows/readers/squares.hpp"
#include "labelfuse/optimize/rows/sources/embedding.hpp"
#include "labelfuse/optimize/rows/sources/encoder.hpp"
#include "labelfuse/optimize/rows/sources/one_hot.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline constexpr std::array source_finders{&one_hot_source::find, &encoder_source::find,
                                           &embedding_source::find};

// If no plan pays, a node is reported under the first of these that was offered it.
inline reader_list all_readers() {
  const shared_splits splits;
  return {std::make_shared<coded_trees>(splits),  std::make_shared<narrow_trees>(splits),
          std::make_shared<packed_trees>(splits), std::make_shared<set_trees>(splits),
          std::make_shared<linear_reader>(),      std::make_shared<squares_reader>()};
}

// One record for each rewritten node. The first also lists the nodes that go.
inline void record(rule_context& run, const costed_plan& plan) {
  std::vector<const node*> nodes(plan.needless.rbegin(), plan.needless.rend());
  if (plan.rewritten.empty()) run.applied(nodes, run.rule_that(&rule_traits::narrows_matrices));
  for (const auto& [user, reader] : plan.rewritten) {
    nodes.push_back(user);
    run.applied(std::exchange(nodes, {}), run.rule_that(reader->traits.rule));
    run.report.applied.back().rounds = !reader->traits.rounding.empty();
  }
}

// The columns of the outputs that depend on these nodes, as arguments for `select`.
inline std::string outputs_after(rule_context& run, const std::vector<const node*>& users) {
  std::unordered_set<const node*> after(users.begin(), users.end());
  for (const node* each : run.graph.main().nodes) {
    if (std::ranges::any_of(each->inputs, [&](const value* input) {
          return input != nullptr && after.contains(input->producer);
        }))
      after.insert(each);
  }
  const column_map columns(run.graph.index);
  std::string arguments;
  for (const output_column& output : columns.outputs) {
    if (after.contains(output.tensor->producer))
      arguments +=
          ' ' + quote(columns.matches(output.name).size() == 1 ? output.name : output.tensor->name);
  }
  return arguments;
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
    return !group.readers[at]->traits.rounding.empty() && !group.readers[at]->taken.empty();
  };
  unsigned chosen = 1U << reader;
  for (unsigned at = 0; rounds(reader) && at < group.readers.size(); ++at)
    chosen |= rounds(at) ? 1U << at : 0U;
  return combine_readers(group, chosen).value_or(strategy());
}

// Says why each node still reads one-hot columns.
inline void explain(rule_context& run, const row_analysis& rows, const matrix_group& group,
                    blocked_users& blocked) {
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
    const std::string_view rule = run.rule_that(reader.traits.rule);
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
    if (!reader.traits.rounding.empty() && run.worth_rounding.contains(users.front())) {
      run.declined(users, refuse({reader.traits.rounding}, {"--allow-rounding folds them"}), rule);
    } else if (outputs.empty()) {
      const strategy tried = strategy_to_explain(group, at);
      run.declined(users, plan_without_copies(run.graph, rows, group, tried).objection(), rule);
    }
    if (outputs.empty()) continue;
    if (blocked.nodes.empty()) blocked.rule = rule;
    blocked.nodes.insert(blocked.nodes.end(), users.begin(), users.end());
  }
  const bool is_blocked = blocked.nodes.size() > blocked_before;
  if (is_blocked) blocked.outputs.insert(blocked.outputs.end(), outputs.begin(), outputs.end());
  report_keepers(run, rows, group, explained, /*names_outputs=*/!is_blocked);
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

// The best plan that rounds, if one pays and is allowed. It is sought even without the flag, and
// before any exact plan, after which too little may be left to gain to show that the flag helps.
inline std::optional<costed_plan> rounding_plan(rule_context& run, const row_analysis& rows,
                                                const matrix_group& group) {
  std::optional<costed_plan> best = best_plan(run, rows, group, /*rounds=*/true);
  if (!best) return {};
  for (const auto& [user, reader] : best->rewritten) {
    if (!reader->traits.rounding.empty()) run.worth_rounding.insert(user);
  }
  if (!run.allows_rounding) return {};
  return best;
}

inline bool fuse_rows(rule_context& run, scope& home) {
  if (std::ranges::none_of(home.nodes, [](const node* each) { return is_table(*each); }))
    return false;
  explain_stray_trees(run, home);
  const row_analysis rows(run, home, source_finders);
  if (const std::string_view rule = run.rule_that(&rule_traits::narrows_matrices); !rule.empty()) {
    for (const auto& [reason, nodes] : rows.declined) run.declined(nodes, {reason}, rule);
  }
  blocked_users blocked;
  bool changed = false;
  for (const matrix_group& group : find_groups(run, rows, home, all_readers)) {
    // An earlier group's edit may have removed a node that only fed it.
    if (std::ranges::any_of(group.nodes, &node::erased)) continue;
    std::optional<costed_plan> best = rounding_plan(run, rows, group);
    if (!best) best = best_plan(run, rows, group, /*rounds=*/false);
    if (!best) {
      explain(run, rows, group, blocked);
      continue;
    }
    record(run, *best);
    const plan_notes notes(run.graph, group, *best);
    best->apply();
    notes.write();
    changed = true;
  }
  if (!changed && !blocked.nodes.empty()) {
    run.declined(blocked.nodes,
                 refuse({"the one-hot matrix must be built for the output",
                         blocked.outputs.size() > 1 ? "s " : " ", quote_all(blocked.outputs, 4)},
                        {"first drop such outputs with labelfuse select --keep",
                         outputs_after(run, blocked.nodes)}),
                 blocked.rule);
  }
  return changed;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
