#pragma once

// The steps that turn a key into an outcome.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/compile/builder.hpp"
#include "labelfuse/dynamic/detail/lookup_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// These two lay out keys as the finds in predict/kernels.hpp read them.
inline void index_strings(owned_step& find, text_span keys) {
  const perfect_layout layout(keys.size());
  const entry_t count = narrow(keys.size());
  std::vector<std::uint64_t> multipliers(layout.groups);
  std::vector<entry_t> entries(layout.slots);
  std::vector<std::uint64_t> signatures(count);
  std::vector<entry_t> links(count);
  const unsigned method =
      perfect_builder<entry_t>{layout, multipliers.data(), entries.data(), signatures.data(),
                               links.data()}
          .build(count, [&](entry_t at, unsigned tried) { return signature_of(keys[at], tried); });
  const auto [shortest, longest] = lengths_of(keys, count);
  find.indices = {layout.group_shift, layout.slot_shift, method, narrow(shortest), narrow(longest)};
  find.indices.insert(find.indices.end(), entries.begin(), entries.end());
  for (const std::uint64_t each : multipliers) find.integers.push_back(static_cast<word>(each));
  for (const std::string_view key : keys) find.push_text(key);
}

inline void index_numbers(owned_step& find, const raw_column& keys) {
  std::vector<word> words;
  for (const word key : keys.words)
    words.push_back(is_float(keys.type) ? key_word(to_double(keys.type, key)) : key);
  const auto [least, most] = std::ranges::minmax(words);
  const std::uint64_t range = static_cast<std::uint64_t>(most) - static_cast<std::uint64_t>(least);
  const std::uint32_t count = narrow(words.size());
  if (!is_float(keys.type) && range < (4 * words.size()) + 64) {
    find.code = op::find_in_range;
    find.integers = {least};
    find.indices.assign(find.fields.b = narrow(static_cast<std::size_t>(range) + 1), count);
    for (std::uint32_t entry = 0; entry < count; ++entry)
      find.indices[static_cast<std::size_t>(words[entry] - least)] = entry;
    return;
  }
  find.indices.assign(std::bit_ceil(4 * words.size()), count);
  find.fields.b = static_cast<std::uint32_t>(std::countr_zero(find.indices.size()));
  for (std::uint32_t entry = 0; entry < count; ++entry) {
    std::size_t place = first_place(words[entry], find.fields.b);
    while (find.indices[place] != count) place = (place + 1) % find.indices.size();
    find.indices[place] = entry;
  }
  find.integers = std::move(words);
}

// The slot of the key's outcome, which the table's values give. A row whose outcome is `unknown`
// fails `check`, unless that is 0. Precondition: the table's keys are distinct.
inline std::uint32_t find_outcome(builder& build, const element& key, const lookup_table& given,
                                  std::uint32_t unknown, std::uint32_t check) {
  const lookup_table table = with_an_entry(given);
  const raw_column& keys = table.keys();
  const std::uint32_t slot = build.place(keys.type, {&key, 1});
  const step fields{.to = build.new_outcome(), .count = narrow(keys.size()), .a = slot};
  owned_step* last = &build.add_step(op::find, keys.type, fields);
  if (keys.is_text()) {
    index_strings(*last, keys.strings.span());
  } else {
    index_numbers(*last, keys);
  }
  if (unknown != keys.size() ||
      first_difference(table.outcomes(), count_from(0, keys.size() + 1)) <= keys.size()) {
    last = &build.add_step(op::renumber, data_type::int64,
                           {.to = fields.to, .count = unknown, .a = fields.to});
    for (const word each : table.outcomes().words)
      last->indices.push_back(static_cast<std::uint32_t>(each));
  }
  last->fields.c = check;
  return fields.to;
}

// The item of the outcome in this slot.
inline element item_of(builder& build, std::uint32_t outcome, const raw_column& items,
                       input_item origin) {
  const element item = build.new_slots(items.type, 1, origin)[0];
  build.add_step(op::table, items, {.to = item.slot, .count = 1, .a = outcome});
  return item;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
