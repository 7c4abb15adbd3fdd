#pragma once

// Follows given values forwards from a tensor, and says on which of them a node fails the run.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "labelfuse/analysis/steps.hpp"
#include "labelfuse/ir/categories.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct reached_read {
  node* reader;
  std::size_t slot;
  raw_column items;  // what the values have become there
  bool is_past_table;
  attempt<raw_column> results{};  // nothing where the walk ends
};

// What a step makes of these items at one of its inputs, if the others are constants.
inline attempt<raw_column> results_of(const step_rules& rules, const use& read,
                                      const raw_column& items, const growth_limit& limit,
                                      std::optional<column_range> part = {}) {
  const node& reader = *read.reader;
  if (!rules.is_step(reader) || !has_fixed_others(read)) return {};
  std::vector<const raw_column*> tables(reader.inputs.size());
  tables[read.slot] = &items;
  step function(reader, std::move(tables), limit);
  function.part = part;
  return rules.evaluate(function);
}

// Every read that the outcomes of `table` reach from `start`, nearest first. The walk goes on past
// the first `most_passed` of them, and past a Concat only if `joins`.
inline std::vector<reached_read> reads_after(const step_rules& rules, const value& start,
                                             const lookup_table& table, bool joins,
                                             std::size_t most_passed = most_steps_traced *
                                                                       most_readers_examined) {
  std::vector<reached_read> reads;
  std::unordered_set<const value*> seen;
  const auto reach = [&](const value& tensor, const raw_column& items, bool is_past_table) {
    if (!seen.insert(&tensor).second) return;
    for (const auto [reader, slot] : tensor.uses)
      reads.push_back({reader, slot, items, is_past_table});
  };
  reach(start, table.outcomes(), /*is_past_table=*/false);
  for (std::size_t at = 0; at < reads.size() && at < most_passed; ++at) {
    const reached_read read = reads[at];
    const bool copies =
        copies_elements({read.reader, read.slot}) && (joins || read.reader->op != opcode::concat);
    const attempt<raw_column> results = reads[at].results =
        copies ? read.items
               : results_of(rules, {read.reader, read.slot}, read.items, growth_limit(table));
    if (results)
      reach(read.reader->out(), *results, read.is_past_table || read.reader->is(family::lookup));
  }
  return reads;
}

// How many positions a node chooses from with the indices in this slot: `open_dim` if that is not
// known, and 0 if they are no indices.
inline std::int64_t positions_indexed(const node& pick, std::size_t slot) {
  if (slot != 1 || !is_any_of(pick.op, {opcode::gather, opcode::gather_nd, opcode::extractor}))
    return 0;
  const dims shape = pick.in().known.shape.value_or(dims());
  const dims indices = pick.inputs[1]->known.shape.value_or(dims{open_dim});
  const auto axis = to_axis(
      pick.op == opcode::extractor ? -1 : int_attribute(*pick.proto, "axis", 0), shape.size());
  const bool has_other_axes =
      pick.op == opcode::gather_nd &&
      (indices.empty() || indices.back() != 1 || int_attribute(*pick.proto, "batch_dims", 0) != 0);
  return axis && !has_other_axes ? shape[*axis] : open_dim;
}

// For each item, whether a one-hot lacks it; empty if that cannot be told.
inline std::vector<bool> unknown_categories(const node& one_hot, const raw_column& items) {
  const attempt<lookup_table> categories =
      one_hot.op == opcode::one_hot ? categories_of(one_hot) : refusal{};
  const attempt<raw_column> keys =
      categories ? cast_column(items, categories->keys().type) : refusal{};
  if (!keys) return {};
  std::vector<bool> unknown;
  for (const entry_t entry : categories->locate(*keys, semantics::runtime))
    unknown.push_back(entry == no_entry);
  return unknown;
}

struct failures {
  std::vector<bool> fails;  // for each item; empty if none does
  std::string mend;
};

inline failures failures_at(const node& reader, std::size_t slot, const raw_column& items) {
  failures found;
  const data_type to = reader.op == opcode::cast ? cast_target(reader) : data_type::string;
  if (to != data_type::unknown && to != data_type::string &&
      first_uncastable(items, to) < items.size()) {
    for (std::size_t at = 0; at < items.size(); ++at)
      found.fails.push_back(first_uncastable(items.at(at), to) == 0);
    found.mend = concat({"give values that can be cast to ", type_name(to)});
  } else if (const std::int64_t count = positions_indexed(reader, slot);
             count > 0 && is_integer(items.type)) {
    for (const word index : items.words)
      found.fails.push_back(index >= count ||
                            index < (reader.op == opcode::extractor ? 0 : -count));
    found.mend = concat({"it takes the indices 0 to ", count - 1});
  } else if (reader.op == opcode::one_hot && refuses_unknown(reader)) {
    found.fails = unknown_categories(reader, items);
    found.mend = concat({"give one of its ", category_count(reader), " categories"});
  }
  return found;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
