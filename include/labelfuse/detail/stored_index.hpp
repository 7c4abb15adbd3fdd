#pragma once

// The index of a static encoder, built at run time for a generated header or a compiled model.

#include <cstdint>
#include <vector>

#include "labelfuse/detail/number_index.hpp"
#include "labelfuse/detail/text_span.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

template <class K>
struct stored_index {
  // The arrays that a plan does not use are empty. Precondition: no key repeats.
  explicit stored_index(span_t<K> keys) {
    const auto count = static_cast<entry_t>(keys.size());
    const perfect_layout layout(count);
    multipliers.resize(layout.groups);
    entries.resize(layout.slots);
    std::vector<std::uint64_t> signatures(count);
    std::vector<entry_t> links(count);
    perfect_builder<entry_t> builder{layout, multipliers.data(), entries.data(), signatures.data(),
                                     links.data()};
    if constexpr (text<K>) {
      method = builder.build_strings(keys, count);
      lengths = lengths_of(keys, count);
    } else {
      plan = index_numbers(builder, keys.data(), count);
      if (!plan.counting && plan.width == 0) return;
      multipliers.clear();
      entries.resize(plan.counting ? 0 : plan.width);
    }
  }

  std::vector<std::uint64_t> multipliers;
  std::vector<entry_t> entries;
  unsigned method = 0;  // these two are for strings, and the plan for numbers
  key_lengths lengths;
  number_plan plan;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
