#pragma once

// The second step of composition: the values at the entries that `locate` found.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "labelfuse/detail/column.hpp"
#include "labelfuse/detail/parallel.hpp"
#include "labelfuse/detail/pipeline.hpp"
#include "labelfuse/detail/slots.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Calls take(i, value) for each entries[i], with `fallback` for no_entry. Entries are random, so
// each value is asked for well before it is read.
template <class T, class Take>
LABELFUSE_INLINE void visit_entries(span_t<T> values, const view_t<T>& fallback,
                                    std::span<const entry_t> entries, const Take& take) {
  if (values.empty()) {
    for (std::size_t i = 0; i < entries.size(); ++i) take(i, fallback);
    return;
  }
  const auto last = static_cast<entry_t>(values.size() - 1);
  [[maybe_unused]] const reference_t<T> missing = fallback;
  const std::size_t prefetch_until = values.size() < cached_entries ? 0 : entries.size();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (i + (2 * lead) < prefetch_until) {
      prefetch_after(&entries[i]);
      prefetch(address_of_item(values, (std::min)(entries[i + (2 * lead)], last)));
      if constexpr (text<T>) prefetch(values[(std::min)(entries[i + lead], last)].data());
    }
    // Unknown keys come at random, so the fallback is chosen without a branch.
    const view_t<T>& found = values[(std::min)(entries[i], last)];
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      const auto unknown = static_cast<T>(static_cast<std::int32_t>(entries[i]) >> 31);
      take(i, static_cast<T>(found ^ ((found ^ missing) & unknown)));
    } else {
      const std::array<const view_t<T>*, 2> choices{std::addressof(found),
                                                    std::addressof(fallback)};
      take(i, *choices[entries[i] == no_entry ? 1 : 0]);
    }
  }
}

// Packs the strings item(0), item(1), ... Their lengths are added up first, so that each thread
// knows where its bytes go.
template <class Item>
packed_strings pack_text(std::size_t count, threads use, const Item& item) {
  const std::size_t parts = part_count(count, use);
  const auto first_of = [&](std::size_t part) { return count * part / parts; };
  std::vector<std::size_t> starts(parts + 1);
  run_parts(parts, use, [&](std::size_t part) {
    std::size_t bytes = 0;
    for (std::size_t at = first_of(part), end = first_of(part + 1); at < end; ++at) {
      bytes += item(at).size();
    }
    starts[part + 1] = bytes;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  check_text_size(starts.back());
  packed_strings packed;
  packed.offsets.resize(count + 1);
  packed.bytes.resize(starts.back());
  run_parts(parts, use,
            [&, to = packed.bytes.data(), ends = packed.offsets.data() + 1](std::size_t part) {
              std::size_t used = starts[part];
              for (std::size_t at = first_of(part), end = first_of(part + 1); at < end; ++at) {
                const std::string_view next = item(at);
                copy_bytes(to + used, next);
                used += next.size();
                ends[at] = static_cast<std::uint32_t>(used);
              }
            });
  return packed;
}

// Packs the values of these entries. Finding a string at a random place is a cache miss, so unlike
// pack_text this remembers where each one is between its two passes.
template <std::same_as<text_span> Strings>
packed_strings gather_text(Strings values, std::string_view fallback,
                           std::span<const entry_t> entries, threads use) {
  packed_strings gathered;
  gathered.offsets.resize(entries.size() + 1);
  std::uint32_t* offsets = gathered.offsets.data();
  buffer<const char*> sources(entries.size());
  for_parts(entries.size(), use, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      if (i + lead < end && entries[i + lead] != no_entry)
        prefetch(address_of_item(values, entries[i + lead]));
      const std::string_view item = entries[i] == no_entry ? fallback : values[entries[i]];
      sources[i] = item.data();
      offsets[i + 1] = static_cast<std::uint32_t>(item.size());
    }
  });
  std::size_t bytes = 0;
  for (std::size_t i = 1; i <= entries.size(); ++i) {
    bytes += offsets[i];
    offsets[i] = static_cast<std::uint32_t>(bytes);
  }
  check_text_size(bytes);
  gathered.bytes.resize_to_fill(bytes);
  for_parts(entries.size(), use, [&](std::size_t begin, std::size_t end) {
    char* to = gathered.bytes.data();
    for (std::size_t i = begin; i < end; ++i) {
      if (i + lead < end) prefetch(sources[i + lead]);
      copy_bytes(to + offsets[i], {sources[i], offsets[i + 1] - offsets[i]});
    }
  });
  return gathered;
}

template <class T>
column<T> gather(span_t<T> values, const view_t<T>& fallback, std::span<const entry_t> entries,
                 threads use = {}) {
  if constexpr (text<T>) {
    return column<T>(gather_text(values, fallback, entries, use));
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    buffer<T> gathered(entries.size());
    for_parts(entries.size(), use, [&](std::size_t begin, std::size_t end) {
      visit_entries<T>(values, fallback, entries.subspan(begin, end - begin),
                       [to = gathered.data() + begin](std::size_t i, const T& value) {
                         prefetch_after(to + i);
                         std::construct_at(to + i, value);
                       });
    });
    return column<T>(std::move(gathered));
  } else {
    std::vector<T> gathered;
    gathered.reserve(entries.size());
    visit_entries<T>(values, fallback, entries,
                     [&](std::size_t /*i*/, const T& value) { gathered.push_back(value); });
    return column<T>(std::move(gathered));
  }
}

// Precondition: no entry is no_entry.
template <class T>
column<T> take_entries(const column<T>& values, std::span<const entry_t> entries,
                       threads use = {}) {
  return entries.empty() ? column<T>() : gather<T>(values.span(), values[0], entries, use);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
