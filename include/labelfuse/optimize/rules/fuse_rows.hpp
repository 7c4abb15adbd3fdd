#pragma once

// Before: Trees(Scaler(Concat(OneHotEncoder(x), OneHotEncoder(y))))
// After:  Trees(Concat(E(x), E(y)))
//
// One-hots fuse into what reads them: trees test codes, linear nodes look up weights, and any other
// node gets the narrowest one-hots. optimize/rows/ plans that; this file lists its kinds of
// sources and readers.

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/plan_notes.hpp"
#include "labelfuse/optimize/rows/readers/one_hot_trees.hpp"
#include "labelfuse/optimize/rows/readers/set_trees.hpp"
#include "labelfuse/optimize/rows/readers/sums.hpp"
#include "labelfuse/optimize/rows/reasons.hpp"
#include "labelfuse/optimize/rows/sources.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline constexpr std::array source_finders{&find_one_hot, &find_joined_encoder, &find_embedding};

// If no plan pays, a node is reported under the first of these that was offered it.
inline reader_list all_readers() {
  using enum one_hot_trees::form;
  return {std::make_shared<one_hot_trees>(coded),  std::make_shared<one_hot_trees>(narrow),
          std::make_shared<one_hot_trees>(packed), std::make_shared<set_trees>(),
          std::make_shared<linear_reader>(),       std::make_shared<squares_reader>()};
}

// One record for each rewritten node. The first also lists the nodes that go.
inline void record(rule_context& run, const costed_plan& plan) {
  std::vector<const node*> nodes(plan.needless.rbegin(), plan.needless.rend());
  if (plan.rewritten.empty()) run.applied(nodes, run.rule_that(&rule_traits::narrows_matrices));
  for (const auto& [user, reader] : plan.rewritten) {
    nodes.push_back(user);
    run.applied(std::exchange(nodes, {}), run.rule_that(reader->rule));
    run.report.applied.back().rounds = !reader->rounding.empty();
  }
}

// A plan that rounds is sought even without the flag, and before any exact plan, after which too
// little may be left to gain to show that the flag helps.
inline std::optional<costed_plan> allowed_plan(const matrix_group& group) {
  if (std::optional<costed_plan> best = best_plan(group, /*rounds=*/true)) {
    for (const auto& [user, reader] : best->rewritten) {
      if (!reader->rounding.empty()) group.run->worth_rounding.insert(user);
    }
    if (group.run->allows_rounding) return best;
  }
  return best_plan(group, /*rounds=*/false);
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
    std::optional<costed_plan> best = allowed_plan(group);
    if (!best) {
      explain(group, blocked);
      continue;
    }
    record(run, *best);
    const plan_notes notes(group, *best);
    best->apply();
    notes.write();
    changed = true;
  }
  if (!changed && !blocked.nodes.empty()) explain_blocked(run, blocked);
  return changed;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
