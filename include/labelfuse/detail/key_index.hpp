#pragma once

// From a key to its entry's number. That is the first step of composition, and of every lookup in a
// run-time encoder.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "labelfuse/detail/column.hpp"
#include "labelfuse/detail/direct_index.hpp"
#include "labelfuse/detail/hashed_index.hpp"
#include "labelfuse/detail/parallel.hpp"

namespace labelfuse::detail {

// How many queries `locate_all` takes in one pass. With this many, each page of a large table is
// read many times while its address is in the TLB.
inline constexpr std::size_t batch_size = std::size_t{1} << 17U;

// 0, 1, 2, ...
inline buffer<entry_t> first_entries(std::size_t count) {
  buffer<entry_t> entries(count);
  std::iota(entries.begin(), entries.end(), entry_t{0});
  return entries;
}

// Finds the first entry of a key. It views the keys, which must outlive it.
template <class K>
class key_index {
  static constexpr bool may_be_dense = std::integral<K> && sizeof(K) <= 8;

 public:
  key_index() = default;

  LABELFUSE_API explicit key_index(span_t<K> keys) {
    check_entry_count(keys.size());
    if constexpr (may_be_dense) {
      if (direct_.build(keys, repeats_)) return;
    }
    hashed_ = hashed_index<K>(keys, slots_, repeats_);
  }

  // The entries whose key occurred before, in order.
  [[nodiscard]] const std::vector<repeat>& repeats() const { return repeats_; }
  // Not built unless the keys are dense integers.
  [[nodiscard]] const direct_index& dense() const { return direct_; }

  [[nodiscard]] LABELFUSE_INLINE entry_t find(reference_t<K> key) const {
    // Made before the branch, so that a compiler can move its reads out of the caller's loop.
    const auto find_hashed = hashed_.finder();
    if constexpr (may_be_dense) {
      if (direct_.is_built()) return direct_.find(key);
    }
    return find_hashed(key);
  }

  // entries[i] = find(queries[i]), much faster than one at a time. Best with `batch_size` of them.
  template <class Iterator>
  void locate(const Iterator& queries, std::span<entry_t> entries) const {
    if constexpr (may_be_dense) {
      if (direct_.is_built()) {
        direct_.locate<K>(queries, entries);
        return;
      }
    }
    hashed_.locate(queries, entries);
  }

  LABELFUSE_API [[nodiscard]] buffer<entry_t> locate_all(span_t<K> queries,
                                                         threads use = {}) const {
    buffer<entry_t> entries(queries.size());
    for_parts(entries.size(), use, [&](std::size_t begin, std::size_t end) {
      for (; begin < end; begin += batch_size)
        locate(nth(queries.begin(), begin), {&entries[begin], (std::min)(batch_size, end - begin)});
    });
    return entries;
  }

 private:
  direct_index direct_;
  buffer<std::uint32_t> slots_;
  hashed_index<K> hashed_;
  std::vector<repeat> repeats_;
};

// Keys and their index. An encoder shares them with every encoder that is composed from it.
template <class K>
struct key_set {
  LABELFUSE_API static std::shared_ptr<const key_set> of(const column<K>& keys) {
    return std::make_shared<const key_set>(key_set{keys, key_index<K>(keys.span())});
  }

  column<K> keys;
  key_index<K> index;
};

// What stays of a table when its repeated keys are dropped: for each distinct key, the entry that
// gives the key, and the entry that gives its value under `policy`.
struct distinct_entries {
  LABELFUSE_API distinct_entries(std::size_t size, const std::vector<repeat>& repeats,
                                 on_repeat policy) {
    buffer<entry_t> value_entry = first_entries(size);
    for (const auto [entry, first_entry] : repeats) {
      value_entry[entry] = no_entry;
      if (policy == on_repeat::keep_last) value_entry[first_entry] = entry;
    }
    for (entry_t entry = 0; entry < size; ++entry) {
      if (value_entry[entry] == no_entry) continue;
      keys.push_back(entry);
      values.push_back(value_entry[entry]);
    }
  }

  std::vector<entry_t> keys;
  std::vector<entry_t> values;
};

}  // namespace labelfuse::detail
