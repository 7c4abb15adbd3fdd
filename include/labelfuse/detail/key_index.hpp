#pragma once

// The first step of composition, and every run-time lookup: from a key to its row.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "labelfuse/detail/column.hpp"
#include "labelfuse/detail/direct_index.hpp"
#include "labelfuse/detail/hashed_index.hpp"
#include "labelfuse/detail/parallel.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Queries in one pass over a table: enough to pay for bringing its pages into the TLB.
inline constexpr std::size_t batch_rows = std::size_t{1} << 17U;

// Finds the first row of a key. It views the keys, which must outlive it.
template <class K>
class key_index {
  static constexpr bool may_be_dense = std::integral<K> && sizeof(K) <= 8;

 public:
  key_index() = default;

  explicit key_index(span_t<K> keys) {
    check_entry_count(keys.size());
    if constexpr (may_be_dense) {
      if (direct_.build(keys, repeats_)) return;
    }
    hashed_.build(keys, repeats_);
  }

  // The rows whose key occurred before, in order.
  [[nodiscard]] const std::vector<repeat>& repeats() const { return repeats_; }
  // Not built unless the keys are dense integers.
  [[nodiscard]] const direct_index& dense() const { return direct_; }

  [[nodiscard]] LABELFUSE_INLINE row_t find(reference_t<K> key) const {
    if constexpr (may_be_dense) {
      if (direct_.is_built()) return direct_.find(key);
    }
    return hashed_.find(key);
  }

  // rows[i] = find(queries[i]), much faster than one at a time. Best with `batch_rows` of them.
  template <class Iterator>
  void locate(Iterator queries, std::span<row_t> rows) const {
    if constexpr (may_be_dense) {
      if (direct_.is_built()) {
        direct_.locate<K>(queries, rows);
        return;
      }
    }
    hashed_.locate(queries, rows);
  }

  [[nodiscard]] buffer<row_t> locate_all(span_t<K> queries, threads use = {}) const {
    buffer<row_t> rows(queries.size());
    for_parts(rows.size(), use, [&](std::size_t begin, std::size_t end) {
      for (; begin < end; begin += batch_rows)
        locate(nth(queries.begin(), begin), {&rows[begin], std::min(batch_rows, end - begin)});
    });
    return rows;
  }

 private:
  direct_index direct_;
  hashed_index<K> hashed_;
  std::vector<repeat> repeats_;
};

// Keys and their index. An encoder shares them with every encoder that is composed from it.
template <class K>
struct key_set {
  static std::shared_ptr<const key_set> of(const column<K>& keys) {
    return std::make_shared<const key_set>(key_set{keys, key_index<K>(keys.span())});
  }

  column<K> keys;
  key_index<K> index;
};

// Which rows give the keys and which the values, once repeats are folded into their first row.
struct distinct_rows {
  distinct_rows(std::size_t size, const std::vector<repeat>& repeats, on_repeat policy) {
    std::vector<row_t> value_row(size);
    for (row_t row = 0; row < size; ++row) value_row[row] = row;
    for (const auto [row, first_row] : repeats) {
      value_row[row] = no_row;
      if (policy == on_repeat::keep_last) value_row[first_row] = row;
    }
    for (row_t row = 0; row < size; ++row) {
      if (value_row[row] == no_row) continue;
      keys.push_back(row);
      values.push_back(value_row[row]);
    }
  }

  std::vector<row_t> keys;
  std::vector<row_t> values;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
