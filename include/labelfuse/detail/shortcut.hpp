#pragma once

// Through an index, a lookup reads a slot, then a key, then a value, each after the one before.
// That suits composition and batches on large tables, which overlap their reads. For single lookups
// and small tables, one whose values are numbers also gets a shortcut: a copy of its values that is
// read in one step. Dense integers index an array. Any other key lies beside its value, in a cell.

#include <algorithm>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "labelfuse/detail/buffer.hpp"
#include "labelfuse/detail/group_placement.hpp"
#include "labelfuse/detail/key_index.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Not for enum keys, which may have a user's own key_traits.
template <class K, class V>
concept has_shortcut = ((integer_like<K> && !std::is_enum_v<K>) || ieee_float<K> || text<K>) &&
                       (integer_like<V> || ieee_float<V>);

template <class K, class V>
class shortcut {
 public:
  // Counts lookups that went without it, and returns whether it is ready. It is built after as many
  // lookups as the table has entries, because building costs about as much as those lookups. So a
  // table that is only composed, or is asked a few times, never pays. Other threads do not wait.
  LABELFUSE_NOINLINE bool count(std::size_t lookups, const key_set<K>& keys,
                                std::span<const V> values, V fallback) {
    if (is_ready_.load(std::memory_order_acquire)) return true;
    // Not one atomic step, which would be slow: a count that is lost only delays the shortcut.
    const std::size_t so_far = lookups_.load(std::memory_order_relaxed) + lookups;
    lookups_.store(so_far, std::memory_order_relaxed);
    if (so_far < values.size() + 16 || is_taken_.exchange(true)) return false;
    fallback_ = std::bit_cast<bits>(fallback);
    keys.index().dense().is_built() ? fill_array(keys, values) : fill_cells(keys, values);
    is_ready_.store(true, std::memory_order_release);
    return true;
  }

  // The preconditions of the rest: it is ready, and the keys that it was made from still live.

  [[nodiscard]] bool is_dense() const { return width_ != 0; }

  [[nodiscard]] LABELFUSE_INLINE V from_array(K key) const {
    const std::uint64_t place = std::min(word_of(key) - least_, width_);
    return std::bit_cast<V>(array_[static_cast<std::size_t>(place)]);
  }

  [[nodiscard]] LABELFUSE_INLINE V from_cells(reference_t<K> key) const {
    const cell& found = cells_[placement_.cell_of(hash_of(key))];
    if constexpr (text<K>) {
      const std::string_view own(text_ + static_cast<std::uint32_t>(found.key),
                                 static_cast<std::size_t>(found.key >> 32U));
      return std::bit_cast<V>(static_cast<bits>(same_bytes(own, key) ? found.value : fallback_));
    } else {
      return std::bit_cast<V>(
          static_cast<bits>(select_if_equal(found.key, word_of(key), found.value, fallback_)));
    }
  }

 private:
  using bits = std::conditional_t<sizeof(V) <= 2,
                                  std::conditional_t<sizeof(V) == 1, std::uint8_t, std::uint16_t>,
                                  std::conditional_t<sizeof(V) == 4, std::uint32_t, std::uint64_t>>;

  // An empty cell holds the fallback, so its key does not matter.
  struct cell {
    std::uint64_t key;
    std::uint64_t value;
  };

  // A number's bits, or the length and the offset of one of the table's own strings.
  [[nodiscard]] LABELFUSE_INLINE std::uint64_t word_of(reference_t<K> key) const {
    if constexpr (text<K>) {
      return (std::uint64_t{key.size()} << 32U) | static_cast<std::uint64_t>(key.data() - text_);
    } else if constexpr (ieee_float<K>) {
      return canonical_bits(key);
    } else {
      return static_cast<std::uint64_t>(key);
    }
  }

  // One round is enough for numbers: if it crowds them, another seed is tried.
  [[nodiscard]] LABELFUSE_INLINE std::uint64_t hash_of(reference_t<K> key) const {
    if constexpr (text<K>) {
      return hash_key<K>(key, seed_);
    } else {
      return fold(word_of(key) ^ seed_, seed_);
    }
  }

  void fill_array(const key_set<K>& keys, std::span<const V> values) {
    least_ = keys.index().dense().least();
    width_ = keys.index().dense().width();
    // The last item answers for every key outside the span.
    array_.resize(static_cast<std::size_t>(width_) + 1);
    std::fill(array_.begin(), array_.end(), static_cast<bits>(fallback_));
    // Backwards, because a key that is repeated counts in its first row.
    for (std::size_t row = values.size(); row-- > 0;) {
      array_[static_cast<std::size_t>(word_of(keys.keys()[row]) - least_)] =
          std::bit_cast<bits>(values[row]);
    }
  }

  void fill_cells(const key_set<K>& keys, std::span<const V> values) {
    const std::vector<row_t> rows =
        distinct_rows(values.size(), keys.index().repeats(), on_repeat::keep_first).keys;
    std::vector<std::uint64_t> hashes(rows.size());
    for (seed_ = process_seed();; seed_ = hash_word(seed_, golden) + 1) {
      for (std::size_t at = 0; at < rows.size(); ++at) hashes[at] = hash_of(keys.keys()[rows[at]]);
      if (placement_.build(hashes)) break;
    }
    if constexpr (text<K>) text_ = rows.empty() ? nullptr : keys.keys()[0].data();
    cells_.resize(placement_.cells());
    std::fill(cells_.begin(), cells_.end(), cell{.key = 0, .value = fallback_});
    for (std::size_t at = 0; at < rows.size(); ++at) {
      cells_[placement_.cell_of(hashes[at])] = {.key = word_of(keys.keys()[rows[at]]),
                                                .value = std::bit_cast<bits>(values[rows[at]])};
    }
  }

  std::atomic<bool> is_ready_ = false;
  std::atomic<bool> is_taken_ = false;
  std::atomic<std::size_t> lookups_ = 0;
  std::uint64_t fallback_ = 0;
  std::uint64_t least_ = 0;
  std::uint64_t width_ = 0;  // 0 unless the keys are dense
  buffer<bits> array_;
  std::uint64_t seed_ = 0;
  const char* text_ = nullptr;
  group_placement placement_;
  buffer<cell> cells_;
};

// An encoder's shortcut, which its copies share. Other types have none.
template <class K, class V>
class shared_shortcut {};

template <class K, class V>
  requires has_shortcut<K, V>
class shared_shortcut<K, V> {
 public:
  shared_shortcut() = default;
  shared_shortcut(const shared_shortcut& other) noexcept : held_(other.held_) {}
  shared_shortcut& operator=(const shared_shortcut& other) noexcept {
    if (this == &other) return *this;
    held_ = other.held_;
    with_cells_.store(nullptr, std::memory_order_relaxed);
    with_array_.store(nullptr, std::memory_order_relaxed);
    return *this;
  }
  ~shared_shortcut() = default;

  // The value of `key`, or otherwise() until `count` has found the shortcut ready.
  template <class Otherwise>
  LABELFUSE_INLINE V look_up(reference_t<K> key, const Otherwise& otherwise) const {
    if (const shortcut<K, V>* ready = with_cells_.load(std::memory_order_acquire)) [[likely]] {
      return ready->from_cells(key);
    }
    if constexpr (std::integral<K>) {
      if (const shortcut<K, V>* ready = with_array_.load(std::memory_order_acquire))
        return ready->from_array(key);
    }
    return otherwise();
  }

  // As `shortcut::count`.
  bool count(std::size_t lookups, const key_set<K>& keys, std::span<const V> values,
             V fallback) const {
    if (!held_->count(lookups, keys, values, fallback)) return false;
    auto& ready = held_->is_dense() ? with_array_ : with_cells_;
    // Tested first, so that threads which only read do not fight over the cache line.
    if (ready.load(std::memory_order_relaxed) == nullptr)
      ready.store(held_.get(), std::memory_order_release);
    return true;
  }

 private:
  std::shared_ptr<shortcut<K, V>> held_ = std::make_shared<shortcut<K, V>>();
  // One of them is `held_` once that is ready. So one test tells a lookup both that it is ready and
  // which form it has: each further instruction lets fewer lookups overlap their waits for memory.
  mutable std::atomic<const shortcut<K, V>*> with_cells_ = nullptr;
  mutable std::atomic<const shortcut<K, V>*> with_array_ = nullptr;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
