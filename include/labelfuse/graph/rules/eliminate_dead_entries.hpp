#pragma once

// An entry is dead if nothing downstream can tell its value from the default.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/fuse/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The integers that a node tells apart, if it treats all others alike.
inline raw_column known_codes(const node& reader) {
  const bool one_hot =
      reader.op == opcode::one_hot && int_attribute(*reader.proto, "zeros", 1) != 0;
  if (!one_hot && reader.op != opcode::tf_idf) return {};
  return items_of(*reader.proto, one_hot ? "cats_int64s" : "pool_int64s");
}

// The outcomes after `read`, if its node is element-wise or only moves them.
inline attempt<raw_column> outcomes_after(const rule_context& run, const use& read,
                                          const raw_column& outcomes, const growth_limit& limit) {
  const node& reader = *read.reader;
  if (read.slot == 0 && only_moves(reader)) return outcomes;
  return run.evaluate_alone(reader, read.slot, outcomes, limit);
}

// Marks the rows that some reader tells from the default. Bytes, so that threads share none.
inline std::vector<std::uint8_t> live_rows(const rule_context& run, const node& encoder) {
  const std::size_t fallback = encoder.table->size();
  std::vector<std::uint8_t> live(fallback);
  const auto mark = [&](const raw_column& seen) {
    for_parts(fallback, run.graph.workers, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) {
        if (!same_item(seen, row, seen, fallback)) live[row] = 1;
      }
    });
  };
  std::vector<std::pair<const value*, raw_column>> pending{
      {&encoder.out(), encoder.table->outcomes()}};
  for (std::size_t followed = 0; !pending.empty();) {
    const auto [tensor, outcomes] = std::move(pending.back());
    pending.pop_back();
    followed += tensor->uses.size();
    if (tensor->pinned() || tensor->uses.empty() || followed > most_readers_evaluated) {
      mark(outcomes);
      continue;
    }
    for (const use& read : tensor->uses) {
      if (const raw_column codes = known_codes(*read.reader);
          codes.type == data_type::int64 && codes.size() > 0 && is_integer(outcomes.type)) {
        const buffer<row_t> rows = key_finder(codes).locate(outcomes);
        mark(make_words(data_type::int64, rows.size(), [&](std::size_t row) { return rows[row]; }));
      } else if (const attempt<raw_column> next =
                     outcomes_after(run, read, outcomes, growth_limit(*encoder.table))) {
        pending.emplace_back(&read.reader->out(), *next);
      } else {
        mark(outcomes);
      }
    }
  }
  return live;
}

inline bool eliminate_dead_entries(rule_context& run, node& encoder) {
  // An encoder of a constant may be someone's annotation, whose keys are the data.
  if (!encoder.table || encoder.table->size() <= 1 || encoder.in().tensor != nullptr) return false;
  const lookup_table table = *encoder.table;
  if (!run.graph.opsets.can_store(*encoder.home, table.keys().type, table.outcomes().type))
    return false;
  std::vector<std::uint8_t> live = live_rows(run, encoder);
  if (std::ranges::find(live, 0) == live.end()) return false;
  // Runtimes differ in which of a key's entries counts, so they live or die together.
  const std::vector<repeat>& repeats = table.finder().repeats();
  for (const auto [row, first_row] : repeats) live[first_row] |= live[row];
  for (const auto [row, first_row] : repeats) live[row] = live[first_row];
  std::vector<row_t> rows;
  rows.reserve(live.size());
  for (row_t row = 0; row < live.size(); ++row) {
    if (live[row] != 0) rows.push_back(row);
  }
  if (rows.size() == live.size()) return false;
  run.graph.set_table(encoder, table.only(std::move(rows), run.graph.workers));
  return run.applied({&encoder});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
