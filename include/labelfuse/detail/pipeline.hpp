#pragma once

// A lookup in a large table is a chain of cache misses. A batch overlaps them: each turn of one
// loop takes several items, each through a different link of the chain.

#include <cstddef>
#include <iterator>
#include <memory>

#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// How many items each stage is ahead of the next: enough to cover a read from main memory.
inline constexpr std::size_t lead = 32;

// A table of fewer entries stays in the cache, where prefetching is only extra work.
inline constexpr std::size_t cached_entries = 4096;

// Calls every stage with each of 0 to count - 1, `lead` turns after the stage before it.
template <class... Stages>
LABELFUSE_INLINE void pipeline(std::size_t count, const Stages&... stages) {
  constexpr std::size_t depth = (sizeof...(Stages) - 1) * lead;
  for (std::size_t next = 0; next < count + depth; ++next) {
    if (next == depth) {
      for (; next < count; ++next) {
        std::size_t i = next + lead;
        (stages(i -= lead), ...);
      }
    }
    // Before the start, `i` wraps around and is past the end too.
    std::size_t i = next + lead;
    (((i -= lead) < count ? stages(i) : void()), ...);
  }
}

// Prefetches ahead in a range that is read or written in order. Among so many random reads, the
// processor's own prefetcher loses track of it.
template <class Iterator>
LABELFUSE_INLINE void prefetch_onward([[maybe_unused]] const Iterator& from) {
  if constexpr (std::contiguous_iterator<Iterator>) prefetch_after(std::to_address(from));
}

// The iterator of item `i`.
template <class Iterator>
LABELFUSE_INLINE Iterator nth(const Iterator& first, std::size_t i) {
  return first + static_cast<std::iter_difference_t<Iterator>>(i);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
