#pragma once

// Edits of a OneHotEncoder.

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "labelfuse/ir/categories.hpp"
#include "labelfuse/ir/editor/editor.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline onnx::NodeProto one_hot_operation(const raw_column& categories, bool refuses) {
  onnx::NodeProto proto = operation(opcode::one_hot);
  if (refuses) set_int(proto, "zeros", 0);
  write_list(proto, "cats", categories);
  return proto;
}

// The entry that gives each of `width` positions, or no_entry. Nothing if two entries give one, or
// if the fallback, which comes last, gives any.
inline attempt<std::vector<entry_t>> entries_by_position(const raw_column& positions,
                                                         std::size_t width) {
  if (positions.words[positions.size() - 1] >= 0) return {};
  std::vector<entry_t> entries(width, no_entry);
  for (entry_t entry = 0; entry < positions.size(); ++entry) {
    const word position = positions.words[entry];
    if (position >= 0 &&
        std::exchange(entries[static_cast<std::size_t>(position)], entry) != no_entry)
      return {};
  }
  return entries;
}

// The categories in their order, if a one-hot can give these positions by itself.
inline attempt<raw_column> as_categories(const lookup_table& positions, std::size_t width) {
  const attempt<std::vector<entry_t>> entries = entries_by_position(positions.outcomes(), width);
  if (!entries || std::ranges::count(*entries, no_entry) > 0) return {};
  return positions.keys().pick(*entries);
}

// Replaces the node by one that finds these categories in `input`.
inline node& replace_categories(editor& graph, node& one_hot, value& input,
                                const raw_column& categories) {
  onnx::NodeProto numbered = *one_hot.proto;
  erase_where(*numbered.mutable_attribute(), [](const attribute& old, std::size_t /*at*/) {
    return old.name().starts_with("cats_");
  });
  write_list(numbered, "cats", categories);
  node& added =
      add_operation(graph, *one_hot.home, &one_hot, std::move(numbered), {&input}, one_hot.out());
  graph.erase(one_hot);
  return added;
}

// The one-hot encoder then takes positions, from an encoder before it, which this returns.
inline node& number_categories(editor& graph, node& one_hot, const lookup_table& positions) {
  value& position = graph.add_value(*one_hot.home, "category");
  node& encoder = add_lookup(graph, *one_hot.home, &one_hot, one_hot.in(), positions, position);
  noting(graph, encoder).has_keys_of(one_hot);
  noting(graph, one_hot).clear();
  replace_categories(graph, one_hot, position, count_from(0, category_count(one_hot)));
  return encoder;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
