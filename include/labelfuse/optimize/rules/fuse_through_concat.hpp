#pragma once

// Before: Scaler(Concat(LabelEncoder(x), LabelEncoder(y))), or any other step that fuses
// After:  Concat(LabelEncoder(x), LabelEncoder(y)), each with the constants of its own columns

#include <cstddef>
#include <optional>
#include <vector>

#include "labelfuse/analysis/outcomes.hpp"
#include "labelfuse/optimize/chain.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The chains that fill a Concat, with `next` applied and stored in one type.
struct stepped_parts {
  std::vector<chain> chains;
  data_type type = data_type::unknown;
};

inline attempt<stepped_parts> step_parts(rule_context& run, const node& concat, const use& read) {
  stepped_parts parts;
  for (value* input : concat.inputs) {
    const attempt<chain> part =
        input != nullptr ? chain_ending_in(*input, concat.home, true) : attempt<chain>();
    if (!part && parts.chains.empty()) return {};
    if (!part || !part->exclusive) {
      return refuse({"not every input of the Concat is a table that only it reads"});
    }
    parts.chains.push_back(*part);
  }
  const std::optional<std::size_t> axis = concat_axis(concat);
  for (std::size_t at = 0; at < parts.chains.size(); ++at) {
    lookup_table& table = parts.chains[at].table;
    std::optional<column_range> range;
    if (axis && at < concat.part_ends.size())
      range = {.axis = *axis, .span = part_span(concat, at)};
    const attempt<raw_column> outcomes =
        results_of(run, read, table.outcomes(), growth_limit(table, parts.chains.size()), range);
    if (!outcomes || drops_last_axis(*read.reader)) return outcomes.why();
    if (outcomes->is_text() && !table.outcomes().is_text()) {
      return refuse({"the Concat would have to copy strings"});
    }
    const attempt<raw_column> stored =
        storable(run.graph, table.keys().type, *outcomes, read.reader->out());
    if (!stored) return stored.why();
    const bool recast = stored->type != outcomes->type && read.reader->op == opcode::cast &&
                        parts.chains[at].dropped.empty();
    if (recast || (at > 0 && stored->type != parts.chains[0].table.outcomes().type))
      return lacks_kernel(table.keys().type, outcomes->type, ", so one Cast stays");
    parts.type = outcomes->type;
    table = table.with_outcomes(*stored);
  }
  return parts;
}

inline bool fuse_through_concat(rule_context& run, node& concat) {
  std::vector<node*> copies;
  const value* joined = &look_ahead(concat.out(), is_identity, &copies);
  node* next = joined->sole_reader();
  if (next == nullptr || !run.is_step(*next) || !has_fixed_others(joined->uses[0])) return false;
  const attempt<stepped_parts> parts = step_parts(run, concat, joined->uses[0]);
  if (!parts) return run.declined({&concat, next}, parts.why());

  scope& home = *concat.home;
  const data_type stored = parts->chains[0].table.outcomes().type;
  std::vector<const node*> nodes;
  std::vector<value*> inputs;
  editor::move_before(concat, *next);
  for (const chain& part : parts->chains) {
    nodes.push_back(part.head);
    noting(run.graph, *part.head).holds(*next);
    write_chain(run.graph, part, stored, concat,
                *inputs.emplace_back(&run.graph.add_value(home, "looked_up")));
  }
  run.graph.set_inputs(concat, inputs);
  value& result = next->out();
  run.graph.set_output(concat,
                       stored == parts->type ? result : run.graph.add_value(home, "looked_up"));
  if (stored != parts->type) add_cast(run.graph, home, next, concat.out(), parts->type, result);
  copies.push_back(next);
  for (node* absorbed : copies) run.graph.erase(*absorbed);
  nodes.push_back(next);
  return run.applied(nodes);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
