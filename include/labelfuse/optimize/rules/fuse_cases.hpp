#pragma once

// Before: Where(A(x), a, Where(B(x), b, ...)), as SQL's CASE WHEN arrives; A and B are encoders
// After:  LabelEncoder(x)
//
// The fusion walk would take in one case at a time, and go over all the keys so far for each. This
// lists the keys of all cases at once, so a long chain takes linear time.

#include <cstddef>
#include <vector>

#include "labelfuse/optimize/fusion.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A constant of one element that broadcasts into `source` without changing its shape.
inline const raw_column* single_item(value* constant, const value& source) {
  if (constant_size(constant) != 1) return nullptr;
  const std::size_t rank = source.known.shape ? source.known.shape->size() : 0;
  return std::cmp_less_equal(constant->tensor->dims_size(), rank) ? constant_of(constant) : nullptr;
}

struct case_of {
  const node* where = nullptr;
  const node* test = nullptr;  // the encoder
  raw_column keys;             // those for which it gives the constant
  raw_column result;
  value* otherwise = nullptr;
};

inline attempt<case_of> read_case(const rule_context& run, const node* where) {
  if (where == nullptr || where->op != opcode::where || where->input(1) == nullptr ||
      where->input(2) == nullptr)
    return {};
  const attempt<chain> test = chain_ending_in(where->in(), where->home, /*past_moves=*/false);
  if (!test || !test->exclusive || test->table.outcomes().type != data_type::boolean ||
      is_float(test->table.keys().type))
    return {};
  const bool usual = test->table.fallback().words[0] != 0;
  const raw_column* result = single_item(where->inputs[usual ? 2 : 1], test->head->in());
  const raw_column keys = test->table.without_repeats(on_repeat::keep_first).keys();
  const attempt<raw_column> answers = run.graph.look_up(test->table, keys);
  if (result == nullptr || !answers) return {};
  std::vector<entry_t> entries;
  for (entry_t entry = 0; entry < keys.size(); ++entry) {
    if ((answers->words[entry] != 0) != usual) entries.push_back(entry);
  }
  return case_of{.where = where,
                 .test = test->head,
                 .keys = keys.pick(entries),
                 .result = *result,
                 .otherwise = where->inputs[usual ? 1 : 2]};
}

inline bool continues(const case_of& outer, const attempt<case_of>& inner) {
  const scope* home = outer.where->home;
  return inner && outer.otherwise == &inner->where->out() &&
         outer.otherwise->sole_reader() != nullptr && inner->result.type == outer.result.type &&
         inner->keys.type == outer.keys.type &&
         &before_identities(inner->test->in(), home) == &before_identities(outer.test->in(), home);
}

// The first case that lists a key decides it, and the last branch decides the rest.
inline attempt<lookup_table> table_of_cases(const rule_context& run,
                                            const std::vector<case_of>& cases) {
  const case_of& last = cases.back();
  value& source = last.test->in();
  raw_builder keys(last.keys.type);
  raw_builder results(last.result.type);
  std::vector<entry_t> entries;
  for (entry_t at = 0; at < cases.size(); ++at) {
    keys.append(cases[at].keys);
    results.append(cases[at].result);
    entries.insert(entries.end(), cases[at].keys.size(), at);
  }
  raw_column rest;
  if (const raw_column* constant = single_item(last.otherwise, source)) rest = *constant;
  const attempt<chain> table = chain_ending_in(*last.otherwise, source.home, /*past_moves=*/false);
  if (table && table->exclusive && table->table.keys().type == last.keys.type &&
      &table->head->in() == &source) {
    const attempt<raw_column> values = run.graph.look_up(table->table, table->table.keys());
    if (values) rest = join(*values, table->table.fallback());
    keys.append(table->table.keys());
  }
  if (rest.type != last.result.type) return {};
  for (std::size_t entry = 0; entry < rest.size(); ++entry)
    entries.push_back(static_cast<entry_t>(cases.size() + entry));
  const lookup_table listed(keys.finish(), results.append(rest).finish(),
                            rules_under(last.where->home->ml_opset));
  const attempt<raw_column> outcomes = growth_limit(listed).pick(listed.outcomes(), entries);
  if (!outcomes || has_negative_zero(*outcomes)) return {};
  return listed.with_outcomes(*outcomes).without_repeats(on_repeat::keep_first);
}

inline bool fuse_cases(rule_context& run, node& where) {
  const attempt<case_of> first = read_case(run, &where);
  if (!first || !run.is_step(where) || !run.is_enabled(opcode::cast)) return false;
  // Only from the outermost, or a chain that cannot be fused would be listed once for each case.
  const attempt<case_of> outer = read_case(run, where.out().sole_reader());
  if (outer && continues(*outer, first)) return false;
  std::vector<case_of> cases{*first};
  for (;;) {
    const attempt<case_of> next =
        read_case(run, local_producer(*cases.back().otherwise, where.home));
    if (!continues(cases.back(), next)) break;
    cases.push_back(*next);
  }
  // A short chain is left to the walk, which knows more.
  const attempt<lookup_table> table =
      cases.size() > most_steps_traced / 2 ? table_of_cases(run, cases) : refusal{};
  const attempt<raw_column> stored =
      table ? storable(run.graph, table->keys().type, table->outcomes(), where.out()) : refusal{};
  if (!stored) return false;
  const data_type type = table->outcomes().type;
  value& found = stored->type == type ? where.out() : run.graph.add_value(*where.home, "looked_up");
  const node& encoder = add_lookup(run.graph, *where.home, &where, first->test->in(),
                                   table->with_outcomes(*stored), found);
  if (stored->type != type) add_cast(run.graph, *where.home, &where, found, type, where.out());
  noting note(run.graph, encoder);
  if (const attempt<chain> rest =
          chain_ending_in(*cases.back().otherwise, where.home, /*past_moves=*/false))
    note.has_keys_of(*rest->head);
  note.holds(where);
  std::vector<const node*> nodes;
  for (const case_of& each : cases) {
    nodes.insert(nodes.end(), {each.test, each.where});
    run.fused_into[each.test] = &encoder;
  }
  run.graph.erase(where);
  return run.applied(nodes);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
