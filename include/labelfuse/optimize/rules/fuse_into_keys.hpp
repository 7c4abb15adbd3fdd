#pragma once

// Before: LabelEncoder(Cast(Imputer(x))), or other steps from an integer or a string x to a table
// After:  LabelEncoder(x), with other keys

#include <algorithm>
#include <vector>

#include "labelfuse/analysis/key_analysis.hpp"
#include "labelfuse/optimize/one_hot.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Whether the keys of a table in `home` are to be sought before the node that makes this tensor.
inline bool may_fold(const rule_context& run, const value& tensor, const scope* home) {
  const node* maker = local_producer(tensor, home);
  if (maker == nullptr || !run.is_step(*maker)) return maker != nullptr && is_identity(*maker);
  // Any other encoder is left to fusion.hpp.
  if (maker->is(family::lookup)) return maker->table && is_condition(tensor);
  if (maker->op != opcode::cast)
    return !is_any_of(maker->op, {opcode::gather, opcode::gather_nd, opcode::mul, opcode::div});
  // "7" and "07" become one number, so the strings before a Cast cannot be listed.
  const data_type from = maker->in().known.type;
  const data_type to = tensor.known.type;
  return from != data_type::unknown && to != data_type::unknown &&
         (from != data_type::string || to == from);
}

// The function's table as a node can hold it: with int64 in place of any other integer keys.
inline lookup_table widened(const key_function& way, const scope& home) {
  return {way.keys().is_text() ? way.keys() : raw_column(data_type::int64, way.keys().words),
          way.outcomes(), rules_under(home.ml_opset)};
}

// Makes an encoder or a one-hot look `source` up in `keyed`. Returns the node that has those keys.
inline node& rekey(editor& graph, node& table, value& source, const lookup_table& keyed) {
  scope& home = *table.home;
  const bool widens = source.known.type != keyed.keys().type;
  value& keys = widens ? graph.add_value(home, "keys") : source;
  if (widens) add_cast(graph, home, &table, source, data_type::int64, keys);
  graph.set_input(table, 0, &keys);
  if (table.op != opcode::one_hot) {
    graph.set_table(table, keyed);
    return table;
  }
  const attempt<raw_column> categories = as_categories(keyed, category_count(table));
  return categories ? replace_categories(graph, table, keys, *categories)
                    : number_categories(graph, table, keyed);
}

// With `start`, the steps are those after that tensor, and they may have other readers.
inline bool fold_into_keys(rule_context& run, node& table, const value* start) {
  if (!may_fold(run, table.in(), table.home)) return false;
  key_analysis before(
      run, [&](const value& each) { return &each == start || !may_fold(run, each, table.home); });
  const attempt<key_function> way = before.of(table.in());
  const auto is_inside = [&](const use& read) {
    return read.reader == &table || std::ranges::count(before.steps, read.reader) > 0;
  };
  const auto is_private = [&](const node* each) {
    return !each->out().pinned() && std::ranges::all_of(each->out().uses, is_inside);
  };
  if (start == nullptr && !std::ranges::all_of(before.steps, is_private)) return false;
  if (!way || (!way->keys().is_text() && !is_integer(way->keys().type))) return false;
  const attempt<key_function> result = after_table(run, *way, table);
  if (!result) return run.declined({&table}, result.why());
  const bool is_one_hot = table.op == opcode::one_hot;
  const lookup_table folded = widened(*result, *table.home);
  // A string imputer goes by its own rule's name, whichever rule reaches it first.
  const bool imputes = std::ranges::count(before.steps, opcode::where, &node::op) > 0;
  if (imputes && !run.allows(&rule_traits::folds_imputers)) return false;
  editor& graph = run.graph;
  scope& home = *table.home;
  value& source = graph.index.values()[way->column.input->id];
  const bool widens = source.known.type != folded.keys().type;
  const auto saved = std::ranges::count_if(
      before.steps, [](const node* each) { return each->op != opcode::identity; });
  const int added =
      (widens ? 1 : 0) + (is_one_hot && !as_categories(folded, category_count(table)) ? 1 : 0);
  // A Cast to int64 in place of one to string is a gain too.
  if ((saved <= added && start == nullptr) ||
      (widens && !graph.opsets.can_write(home, opcode::cast)))
    return false;
  if (!graph.opsets.can_store(home, folded.keys().type, folded.outcomes().type))
    return run.declined({&table}, lacks_kernel(folded.keys().type, folded.outcomes().type));
  std::vector<const node*> nodes = before.steps;
  nodes.push_back(&table);
  for (const node* each : before.steps) {
    noting(graph, table).holds(*each);
    if (!each->is(family::lookup)) continue;
    noting(graph, table).has_keys_of(*each);
    run.fused_into[each] = &table;
  }
  const node& holder = rekey(graph, table, source, folded);
  if (is_one_hot) run.fused_into[&table] = &holder;
  return run.applied(nodes, imputes ? run.rule_that(&rule_traits::folds_imputers) : "");
}

// A Cast from integer to string pays to fold even if the steps before it stay.
inline bool fuse_into_keys(rule_context& run, node& table) {
  const node* cast = local_producer(before_identities(table.in(), table.home), table.home);
  return fold_into_keys(run, table, nullptr) ||
         (table.is(family::lookup) && cast != nullptr && cast->op == opcode::cast &&
          cast_target(*cast) == data_type::string && is_integer(cast->in().known.type) &&
          fold_into_keys(run, table, &cast->in()));
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
