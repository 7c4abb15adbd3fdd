#pragma once

// The first step of composition, and every run-time lookup: from a key to its row.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <random>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "labelfuse/detail/column.hpp"
#include "labelfuse/detail/parallel.hpp"
#include "labelfuse/detail/slots.hpp"
#include "labelfuse/key_traits.hpp"

namespace labelfuse::detail {

// Differs between runs, so that no fixed set of keys collides. No result depends on it.
inline std::uint64_t process_seed() {
  static const std::uint64_t seed = [] {
    std::random_device entropy;
    return hash_word(std::uint64_t{entropy()} << 32U | entropy(), static_seed);
  }();
  return seed;
}

struct repeat {
  row_t row;
  row_t first_row;
};

// Finds the first row of a key. It views the keys, which must outlive it.
template <class K>
class key_index {
 public:
  key_index() = default;

  explicit key_index(span_t<K> keys) : keys_(keys) {
    check_entry_count(keys.size());
    if constexpr (std::is_integral_v<K> && sizeof(K) <= 8) {
      if (build_direct()) return;
    }
    build_hashed();
  }

  // The rows whose key occurred before, in order.
  [[nodiscard]] const std::vector<repeat>& repeats() const { return repeats_; }

  [[nodiscard]] LABELFUSE_INLINE row_t find(reference_t<K> key) const {
    if constexpr (std::is_integral_v<K>) {
      if (direct_) return find_direct(key);
    }

    return find_row<K>(slots_.data(), layout_, keys_, key, seed_);
  }

  // rows[i] = find(queries[i]), much faster than one at a time.
  template <class Iterator>
  void locate(Iterator queries, std::span<row_t> rows) const {
    if constexpr (std::is_integral_v<K>) {
      if (direct_) {
        for (row_t& row : rows) row = find_direct(static_cast<K>(*queries++));
        return;
      }
    }
    locate_hashed(queries, rows);
  }

  [[nodiscard]] buffer<row_t> locate_all(span_t<K> queries, threads use = {}) const {
    buffer<row_t> rows(queries.size());
    for_parts(rows.size(), use, [&](std::size_t begin, std::size_t end) {
      locate(queries.begin() + static_cast<std::ptrdiff_t>(begin),
             std::span(rows.data() + begin, end - begin));
    });
    return rows;
  }

 private:
  // How many keys ahead each prefetch runs: enough to cover a read from main memory.
  static constexpr std::size_t lead = 32;
  static constexpr std::size_t ring = 4 * lead;

  // A small table stays in the cache, where prefetching is only extra work.
  [[nodiscard]] bool is_small() const { return keys_.size() < 4096; }

  // Integers that span at most four times their number index an array of rows. Its last element
  // answers for every key outside the span.
  bool build_direct() {
    if (keys_.empty()) return false;
    constexpr std::size_t block = 64;  // sparse keys show themselves in the first
    K least = keys_[0];
    K most = keys_[0];
    const std::uint64_t widest = (4 * keys_.size()) + 256;
    const auto width = [&] {
      return static_cast<std::uint64_t>(most) - static_cast<std::uint64_t>(least);
    };
    for (std::size_t done = 0; done < keys_.size(); done += block) {
      for (const K key : keys_.subspan(done, std::min(block, keys_.size() - done))) {
        least = std::min(least, key);
        most = std::max(most, key);
      }
      if (width() >= widest) return false;
    }
    direct_ = true;
    least_ = static_cast<std::uint64_t>(least);
    slots_.resize(static_cast<std::size_t>(width()) + 2);
    std::fill(slots_.begin(), slots_.end(), no_row);
    for (row_t row = 0; row < keys_.size(); ++row) {
      row_t& slot = slots_[static_cast<std::uint64_t>(keys_[row]) - least_];
      if (slot == no_row) [[likely]] {
        slot = row;
      } else {
        repeats_.push_back({.row = row, .first_row = slot});
      }
    }
    return true;
  }

  [[nodiscard]] LABELFUSE_INLINE row_t find_direct(reference_t<K> key) const {
    return slots_[std::min<std::uint64_t>(static_cast<std::uint64_t>(key) - least_,
                                          slots_.size() - 1)];
  }

  void build_hashed() {
    seed_ = process_seed();
    layout_ = slot_layout(keys_.size());
    slots_.resize(layout_.slot_count());
    std::fill(slots_.begin(), slots_.end(), 0);
    // Local copies, which the stores to the slots cannot alias.
    const span_t<K> keys = keys_;
    const slot_layout layout = layout_;
    const std::uint64_t seed = seed_;
    std::uint32_t* slots = slots_.data();
    std::array<std::uint64_t, lead> hashes{};
    for (std::size_t next = 0; next < keys.size() + lead; ++next) {
      std::uint64_t& hash = hashes[next % lead];
      if (next >= lead) {
        const auto row = static_cast<row_t>(next - lead);
        std::uint32_t& slot = slots[probe(slots, layout, hash, [&](row_t other) {
          return key_traits<K>::equal(keys[other], keys[row]);
        })];
        if (slot == 0) [[likely]] {
          slot = layout.slot(hash, row);
        } else {
          repeats_.push_back({.row = row, .first_row = layout.row(slot)});
        }
      }
      if (next < keys.size()) {
        hash = hash_key<K>(keys[next], seed);
        prefetch(slots + layout.home(hash));
      }
    }
  }

  [[nodiscard]] LABELFUSE_NOINLINE row_t find_again(reference_t<K> key) const { return find(key); }

  // A lookup is a chain of cache misses: slot, then key or offset, then bytes. Each turn of the
  // loop takes a different query one link further, so that the misses overlap each other and the
  // hashing.
  template <class Iterator>
  void locate_hashed(Iterator queries, std::span<row_t> rows) const {
    const span_t<K> keys = keys_;
    const slot_layout layout = layout_;
    const std::uint64_t seed = seed_;
    const std::uint32_t* slots = slots_.data();
    const std::size_t count = rows.size();
    const auto query = [&](std::size_t i) -> decltype(auto) {
      return queries[static_cast<std::ptrdiff_t>(i)];
    };
    if (is_small()) {
      for (std::size_t i = 0; i < count; ++i) {
        const auto& key = query(i);
        rows[i] = find_row<K>(slots, layout, keys, static_cast<reference_t<K>>(key), seed);
      }
      return;
    }
    const auto last_row = static_cast<row_t>(keys.size() - 1);
    constexpr std::size_t depth = (text<K> ? 3 : 2) * lead;
    std::array<std::uint64_t, ring> hashes{};
    // Before the start, `next - lead` wraps around and is past the end too.
    for (std::size_t next = 0; next < count + depth; ++next) {
      if constexpr (text<K> && std::contiguous_iterator<Iterator>) {
        // The caller's strings may lie anywhere.
        if (next + (2 * lead) < count) {
          prefetch(std::addressof(query(next + (2 * lead))));
          prefetch(std::string_view(query(next + lead)).data());
        }
      }
      if (next < count) {
        const std::uint64_t hash = hashes[next % ring] =
            hash_key<K>(static_cast<reference_t<K>>(query(next)), seed);
        prefetch(slots + layout.home(hash));
      }
      if (const std::size_t i = next - lead; i < count) {
        const std::uint64_t hash = hashes[i % ring];
        const std::uint32_t* bucket = slots + layout.home(hash);
        const std::size_t at = first_candidate(bucket, layout.tag(hash), layout.tag_mask);
        rows[i] = layout.row(bucket[at % bucket_slots]);
        prefetch(address_of_row(keys, std::min(rows[i], last_row)));
      }
      if constexpr (text<K>) {
        if (const std::size_t i = next - (2 * lead); i < count) {
          const std::string_view key = keys[std::min(rows[i], last_row)];
          prefetch(key.data());
          prefetch(key.data() + key.size());
        }
      }
      // A candidate is nearly always right. If not, or if its bucket was full, search in full.
      if (const std::size_t i = next - depth; i < count && rows[i] != no_row) {
        if (!key_traits<K>::equal(keys[rows[i]], static_cast<reference_t<K>>(query(i))))
            [[unlikely]] {
          rows[i] = find_again(static_cast<reference_t<K>>(query(i)));
        }
      }
    }
  }

  span_t<K> keys_;
  buffer<std::uint32_t> slots_;
  slot_layout layout_;
  std::uint64_t seed_ = 0;
  std::uint64_t least_ = 0;
  bool direct_ = false;
  std::vector<repeat> repeats_;
};

// Keys with an index that is built on first use. Encoders that are composed from them share it.
template <class K>
class key_set {
 public:
  explicit key_set(column<K> keys) : keys_(std::move(keys)) { check_entry_count(keys_.size()); }

  [[nodiscard]] const column<K>& keys() const { return keys_; }

  [[nodiscard]] LABELFUSE_INLINE const key_index<K>& index() const {
    if (!indexed_.load(std::memory_order_acquire)) [[unlikely]] {
      build_index();
    }
    return index_;
  }

 private:
  void build_index() const {
    const std::scoped_lock lock(building_);
    if (indexed_.load(std::memory_order_relaxed)) return;
    index_ = key_index<K>(keys_.span());
    indexed_.store(true, std::memory_order_release);
  }

  column<K> keys_;
  mutable key_index<K> index_;
  mutable std::atomic<bool> indexed_ = false;
  mutable std::mutex building_;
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

}  // namespace labelfuse::detail
