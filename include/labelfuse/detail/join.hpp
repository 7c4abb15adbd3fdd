#pragma once

// Many lookups in a table that is needed only once. Through one large index, every key and every
// query would miss the cache. Here both are first dealt out by their hashes into parts that fit the
// cache, and each part of the queries meets only the same part of the keys.

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <ranges>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/detail/key_index.hpp"
#include "labelfuse/detail/number_index.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The top bits of a key's hash. A seed that crowds numbers only makes a part larger or adds a round
// to `join_part`, so no other is tried.
template <plain_key K>
LABELFUSE_INLINE std::size_t top_bits(reference_t<K> key, std::uint64_t seed, unsigned bits) {
  if constexpr (word_key<K>) {
    return static_cast<std::size_t>(key_word(key) * seed >> (64 - bits));
  } else {
    return static_cast<std::size_t>(hash_key<K>(key, seed) >> (64 - bits));
  }
}

// Which of 2^bits parts each of some keys goes to. Within a part they keep their order.
template <plain_key K>
class partition {
 public:
  template <class Keys>
  partition(Keys& keys, unsigned bits)
      : part_of_(static_cast<std::size_t>(std::ranges::size(keys))),
        starts_((std::size_t{1} << bits) + 1),
        byte_starts_(starts_.size()) {
    const std::uint64_t seed = process_seed();
    std::uint16_t* part_of = part_of_.data();
    for (const auto& key : keys) {
      const std::size_t part = top_bits<K>(key, seed, bits);
      *part_of++ = static_cast<std::uint16_t>(part);
      ++starts_[part + 1];
      if constexpr (text<K>) byte_starts_[part + 1] += std::string_view(key).size();
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    std::partial_sum(byte_starts_.begin(), byte_starts_.end(), byte_starts_.begin());
  }

  [[nodiscard]] bool fits_a_column() const { return byte_starts_.back() <= UINT32_MAX; }

  // Copies `items`, which has one item for each key, into the order of the parts.
  template <class T, class Items>
  [[nodiscard]] column<T> deal(Items& items) const {
    column_builder<T> dealt;
    if constexpr (text<T>) {
      dealt.offsets.resize(part_of_.size() + 1);
      dealt.bytes.resize(static_cast<std::size_t>(byte_starts_.back()));
      std::vector<std::uint64_t> byte_places = byte_starts_;
      for_each(items, [to = dealt.bytes.data(), ends = dealt.offsets.data() + 1,
                       used = byte_places.data()](std::string_view item, std::size_t part,
                                                  std::size_t place) {
        prefetch_after(ends + place, cache_line);
        prefetch_after(to + used[part], cache_line);
        copy_bytes(to + used[part], item);
        ends[place] = static_cast<std::uint32_t>(used[part] += item.size());
      });
    } else {
      dealt.resize(part_of_.size());
      for_each(items, [to = dealt.data()](T item, std::size_t /*part*/, std::size_t place) {
        prefetch_after(to + place, cache_line);
        to[place] = item;
      });
    }
    return column<T>(std::move(dealt));
  }

  // Undoes `deal`.
  template <class T, class Outputs>
  void collect(const T* dealt, Outputs& outputs) const {
    for_each(outputs, [dealt](auto&& output, std::size_t /*part*/, std::size_t place) {
      prefetch_after(dealt + place, cache_line);
      output = dealt[place];
    });
  }

  template <class Span>
  [[nodiscard]] Span part(std::size_t number, Span dealt) const {
    return dealt.subspan(starts_[number], starts_[number + 1] - starts_[number]);
  }

 private:
  static constexpr std::size_t cache_line = 64;

  template <class Items, class Visit>
  LABELFUSE_INLINE void for_each(Items& items, const Visit& visit) const {
    std::vector<entry_t> places = starts_;
    const std::uint16_t* part_of = part_of_.data();
    for (entry_t* const next = places.data(); auto&& item : items) {
      const std::size_t own = *part_of++;
      visit(item, own, next[own]++);
    }
  }

  buffer<std::uint16_t> part_of_;
  std::vector<entry_t> starts_;
  std::vector<std::uint64_t> byte_starts_;
};

// Joins one part, in rounds. Each key writes its entry into a slot, over whatever was there, and
// each query tries that one slot. The next round has only the keys that were overwritten, about a
// tenth, and the queries that may match one of them. Which those are cannot be predicted, so both
// lists are kept without a branch. Returns false if a key is repeated.
template <plain_key K, class V>
bool join_part(span_t<K> keys, const V* values, V fallback, span_t<K> queries, V* answers) {
  constexpr entry_t contested = entry_t{1} << 31U;  // marks a slot in which a key was overwritten
  if (keys.empty()) std::fill_n(answers, queries.size(), fallback);
  buffer<entry_t> entries = first_entries(keys.size());
  // Entry 0 also stands for an empty slot, so it goes last, where nothing can overwrite it.
  if (!keys.empty()) std::swap(entries[0], entries[keys.size() - 1]);
  buffer<entry_t> open = first_entries(queries.size());
  std::vector<entry_t> slots;
  for (std::uint64_t seed = next_seed(process_seed()); entries.size() > 0; seed = next_seed(seed)) {
    const auto bits = static_cast<unsigned>(std::bit_width(3 * entries.size()));
    slots.assign(std::size_t{1} << bits, 0);
    const auto slot = [=, first = slots.data()](reference_t<K> key)
                          LABELFUSE_INLINE_LAMBDA { return first + top_bits<K>(key, seed, bits); };
    entry_t* kept = entries.data();
    for (const entry_t entry : entries) {
      prefetch(values + entry);
      const entry_t overwritten = *kept = std::exchange(*slot(keys[entry]), entry);
      kept += overwritten != 0 ? 1 : 0;
    }
    entries.resize(static_cast<std::size_t>(kept - entries.data()));
    // Equal keys share a slot, so in some round one of them is overwritten and another stays.
    for (const entry_t entry : entries) {
      const entry_t winner = *slot(keys[entry]) |= contested;
      if (key_traits<K>::equal(keys[winner & ~contested], keys[entry])) return false;
    }
    kept = open.data();
    for (const entry_t query : open) {
      prefetch_onward(nth(queries.begin(), query));
      prefetch_after(answers + query);
      const reference_t<K> key = queries[query];
      const entry_t winner = *slot(key);
      const bool is_found = key_traits<K>::equal(keys[winner & ~contested], key);
      answers[query] = hit_or_miss(is_found, values[winner & ~contested], fallback);
      *kept = query;
      kept += (winner / contested) & static_cast<entry_t>(!is_found);
    }
    open.resize(static_cast<std::size_t>(kept - open.data()));
  }
  return true;
}

// Whether a join is faster than an index. Dense integers need no hash, and strings cost more than
// numbers to deal out.
template <plain_key K, class Keys>
bool join_pays(Keys& keys) {
  const auto count = static_cast<std::size_t>(std::ranges::size(keys));
  if (count < (text<K> ? 3'000'000U : 400'000U)) return false;
  if constexpr (std::integral<K>) return !direct_index().measure<K>(keys);
  return true;
}

// Sets each output to the value of its query, or to `fallback`. Returns false, and leaves the
// outputs as they were, if a key is repeated or either side is past the limits of a column.
template <plain_key K, class V, class Keys, class Values, class Queries, class Outputs>
bool join_by_parts(Keys& keys, Values& values, V fallback, Queries& queries, Outputs& outputs,
                   threads use) {
  constexpr std::size_t keys_per_part = 16384;
  const auto count = static_cast<std::size_t>(std::ranges::size(keys));
  if ((std::max)(count, static_cast<std::size_t>(std::ranges::size(queries))) > max_entries)
    return false;
  const auto bits = static_cast<unsigned>(std::bit_width((count / keys_per_part) | 1U));
  const partition<K> table(keys, bits);
  const partition<K> asked(queries, bits);
  if (!table.fits_a_column() || !asked.fits_a_column()) return false;
  buffer<V> answers(static_cast<std::size_t>(std::ranges::size(queries)));
  buffer<bool> is_done(std::size_t{1} << bits);
  const column<K> dealt_keys = table.template deal<K>(keys);
  const column<V> dealt_values = table.template deal<V>(values);
  const column<K> dealt_queries = asked.template deal<K>(queries);
  run_parts(is_done.size(), use, [&](std::size_t part) {
    is_done[part] = join_part<K>(
        table.part(part, dealt_keys.span()), table.part(part, dealt_values.span()).data(), fallback,
        asked.part(part, dealt_queries.span()), asked.part(part, std::span(answers)).data());
  });
  if (std::ranges::count(is_done, false) > 0) return false;
  asked.collect(answers.data(), outputs);
  return true;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
