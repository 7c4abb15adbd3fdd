#pragma once

// One-hots fuse into what reads them. It is one analysis, in graph/detail/rows/, with three
// endings: trees test codes, linear readers look up weights, and any other gets the narrowest
// one-hots.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/outputs/columns.hpp"
#include "labelfuse/graph/detail/rows/planner.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline constexpr std::string_view into_trees = "fuse_into_trees";
inline constexpr std::string_view into_weights = "fuse_into_weights";
inline constexpr std::string_view narrow_matrix = "narrow_matrix";

inline std::optional<costed_plan> best_plan(rule_context& run, const row_analysis& rows,
                                            const matrix_group& group, bool folds_weights) {
  const bool narrows = run.enabled(narrow_matrix);
  std::optional<costed_plan> best;
  for (const tree_input trees : {tree_input::unchanged, tree_input::narrow, tree_input::codes}) {
    const bool is_allowed = trees == tree_input::codes ? run.enabled(into_trees) : narrows;
    if (trees != tree_input::unchanged && (group.trees.empty() || !is_allowed)) continue;
    for (const bool rebuilds : {false, true}) {
      if (rebuilds ? !narrows : trees == tree_input::unchanged && !folds_weights) continue;
      // Up to 44 categories: a larger constant would fall out of the cache, and swell the file.
      for (const std::size_t most_block_items : {0U, 256U, 2048U}) {
        if (most_block_items > 0 && !rebuilds && trees != tree_input::narrow) continue;
        costed_plan next(run.graph, rows, group,
                         {.trees = trees,
                          .folds_weights = folds_weights,
                          .rebuilds = rebuilds,
                          .most_block_items = most_block_items});
        if (next.pays() && (!best || next.gain() > best->gain())) best.emplace(std::move(next));
      }
    }
  }
  return best;
}

inline void record(rule_context& run, const costed_plan& plan) {
  std::vector<const node*> rest(plan.needless.rbegin(), plan.needless.rend());
  bool narrows = plan.readers.empty();
  for (const node* reader : plan.readers) {
    if (is_trees(*reader) && plan.way.trees == tree_input::narrow) {
      rest.push_back(reader);
      narrows = true;
      continue;
    }
    std::vector<const node*> nodes = std::exchange(rest, {});
    nodes.push_back(reader);
    run.applied(nodes, is_trees(*reader) ? into_trees : into_weights);
    run.report.applied.back().rounds = !is_trees(*reader);
  }
  if (narrows) run.applied(rest, narrow_matrix);
}

// The columns of the outputs that depend on these nodes, as arguments for `select`.
inline std::string outputs_after(rule_context& run, const std::vector<const node*>& readers) {
  std::unordered_set<const node*> after(readers.begin(), readers.end());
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

// Why a group's trees and linear readers still read one-hot columns. Collects those that wait for
// an output to go.
inline void explain(rule_context& run, const row_analysis& rows, const matrix_group& group,
                    std::vector<const node*>& blocked, std::vector<std::string>& outputs) {
  std::vector<const node*> readers;
  for (const tree_reader& each : group.trees) {
    if (std::ranges::any_of(*rows.matrix_of(&each.trees->in())->columns,
                            [&](const row_column& column) { return rows.is_one_hot(column); }))
      readers.push_back(each.trees);
  }
  const std::size_t known = outputs.size();
  for (const node* each : group.nodes) {
    const value* made = each->outputs.empty() ? nullptr : each->outputs[0];
    if (rows.matrix_of(made) != nullptr && made->output_count > 0 &&
        made->home == &run.graph.main() && readers.size() + group.linears.size() > 0)
      outputs.push_back(made->name);
  }
  if (outputs.size() > known) {
    blocked.insert(blocked.end(), readers.begin(), readers.end());
    for (const linear_reader& each : group.linears) blocked.push_back(each.reader);
  } else if (!readers.empty() && run.enabled(into_trees)) {
    run.declined(readers, refuse({"with so few categories, testing codes would not be faster"}),
                 into_trees);
  }
  if (group.linears.empty() || !run.enabled(into_weights)) return;
  readers.clear();
  for (const linear_reader& each : group.linears) readers.push_back(each.reader);
  if (!run.allows_rounding && best_plan(run, rows, group, /*folds_weights=*/true)) {
    run.declined(
        readers,
        refuse({"its one-hot columns could be looked up as weights, but that regroups a float sum"},
               {"--allow-rounding folds them"}),
        into_weights);
  } else if (outputs.size() == known) {
    run.declined(readers, refuse({"looking its weights up would not be faster"}), into_weights);
  }
}

inline bool fuse_rows(rule_context& run, scope& home) {
  if (std::ranges::none_of(home.nodes, [](const node* each) { return is_table(*each); }))
    return false;
  const row_analysis rows(run, home);
  std::vector<const node*> blocked;
  std::vector<std::string> outputs;
  bool changed = false;
  for (const matrix_group& group : find_groups(rows, home)) {
    // An earlier group's edit may have removed a node that only fed it.
    if (std::ranges::any_of(group.nodes, &node::erased)) continue;
    const bool may_fold =
        run.allows_rounding && !group.linears.empty() && run.enabled(into_weights);
    std::optional<costed_plan> best = best_plan(run, rows, group, may_fold);
    if (!best && may_fold) best = best_plan(run, rows, group, /*folds_weights=*/false);
    if (!best) {
      explain(run, rows, group, blocked, outputs);
      continue;
    }
    record(run, *best);
    best->apply();
    changed = true;
  }
  if (!changed && !blocked.empty()) {
    run.declined(blocked,
                 refuse({"the one-hot matrix must be built for the output",
                         outputs.size() > 1 ? "s " : " ", quote_all(outputs, 4)},
                        {"first drop such outputs with labelfuse select --keep",
                         outputs_after(run, blocked)}),
                 is_trees(*blocked[0]) ? into_trees : into_weights);
  }
  return changed;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
