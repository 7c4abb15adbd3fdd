#pragma once

// The keys that a table gained, lost and changed.

#include <cstddef>
#include <vector>

#include "labelfuse/dynamic/any_encoder.hpp"
#include "labelfuse/graph/report.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// `is_same(old_entry, new_entry)` compares what one key becomes. Keys of different types are
// matched by their text.
template <class IsSame>
replace_report key_changes(const lookup_table& before, const lookup_table& after,
                           const IsSame& is_same) {
  const auto as_text = [](const raw_column& keys) {
    raw_builder texts(data_type::string);
    for (std::size_t at = 0; at < keys.size(); ++at) texts.push_text(keys.text_at(at));
    return texts.finish();
  };
  const buffer<entry_t> old_entries =
      before.keys().type == after.keys().type
          ? before.finder().locate(after.keys())
          : key_finder(as_text(before.keys())).locate(as_text(after.keys()));
  std::vector<entry_t> added;
  std::vector<entry_t> changed;
  std::vector<bool> kept(before.size());
  for (entry_t entry = 0; entry < after.size(); ++entry) {
    if (old_entries[entry] == no_entry) {
      added.push_back(entry);
      continue;
    }
    kept[old_entries[entry]] = true;
    if (!is_same(old_entries[entry], entry)) changed.push_back(entry);
  }
  std::vector<entry_t> removed;
  for (entry_t entry = 0; entry < before.size(); ++entry) {
    if (!kept[entry]) removed.push_back(entry);
  }
  return {.added = to_any_column(after.keys().pick(added)),
          .removed = to_any_column(before.keys().pick(removed)),
          .changed = to_any_column(after.keys().pick(changed))};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
