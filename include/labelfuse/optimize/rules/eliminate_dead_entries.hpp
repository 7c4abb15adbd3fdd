#pragma once

// Before: a LabelEncoder with entries whose values no later node can tell from the default
// After:  the LabelEncoder without them

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "labelfuse/analysis/outcomes.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The integers that a node tells apart, if it treats all others alike.
inline raw_column known_codes(const node& reader) {
  const bool one_hot =
      reader.op == opcode::one_hot && int_attribute(*reader.proto, "zeros", 1) != 0;
  if (!one_hot && reader.op != opcode::tf_idf) return {};
  return items_of(*reader.proto, one_hot ? "cats_int64s" : "pool_int64s");
}

// Marks the entries that some reader tells from the default. Bytes, so that threads share none.
inline std::vector<std::uint8_t> live_entries(const rule_context& run, const node& encoder) {
  const std::size_t fallback = encoder.table->size();
  std::vector<std::uint8_t> live(fallback);
  const auto mark = [&](const raw_column& seen) {
    for_parts(fallback, run.graph.workers, [&](std::size_t begin, std::size_t end) {
      for (std::size_t entry = begin; entry < end; ++entry) {
        if (!same_item(seen, entry, seen, fallback)) live[entry] = 1;
      }
    });
  };
  const auto is_end = [](const value& tensor) { return tensor.pinned() || tensor.uses.empty(); };
  if (is_end(encoder.out()) || encoder.out().uses.size() > most_readers_evaluated) {
    mark(encoder.table->outcomes());
    return live;
  }
  for (const reached_read& read :
       reads_after(run, encoder.out(), *encoder.table, /*joins=*/false, most_readers_evaluated)) {
    if (const raw_column codes = known_codes(*read.reader);
        codes.type == data_type::int64 && codes.size() > 0 && is_integer(read.items.type)) {
      const buffer<entry_t> entries = key_finder(codes).locate(read.items);
      mark(make_words(data_type::int64, entries.size(),
                      [&](std::size_t entry) { return entries[entry]; }));
    } else if (!read.results || is_end(read.reader->out())) {
      mark(read.results ? *read.results : read.items);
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
  std::vector<std::uint8_t> live = live_entries(run, encoder);
  if (std::ranges::find(live, 0) == live.end()) return false;
  // Runtimes differ in which of a key's entries counts, so they live or die together.
  const std::vector<repeat>& repeats = table.finder().repeats();
  for (const auto [entry, first_entry] : repeats) live[first_entry] |= live[entry];
  for (const auto [entry, first_entry] : repeats) live[entry] = live[first_entry];
  std::vector<entry_t> entries;
  entries.reserve(live.size());
  for (entry_t entry = 0; entry < live.size(); ++entry) {
    if (live[entry] != 0) entries.push_back(entry);
  }
  if (entries.size() == live.size()) return false;
  noting(run.graph, encoder).drops(live.size() - entries.size());
  run.graph.set_table(encoder, table.only(std::move(entries), run.graph.workers));
  return run.applied({&encoder});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
