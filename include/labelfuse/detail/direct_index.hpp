#pragma once

// The index of integers that span at most four times their number: an array of rows, whose last
// element answers for every key outside the span. Keys that count up by one need no array.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "labelfuse/detail/buffer.hpp"
#include "labelfuse/detail/pipeline.hpp"
#include "labelfuse/detail/slots.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class direct_index {
 public:
  // Returns whether the keys are dense enough, and otherwise stays empty.
  template <std::integral K>
  bool build(std::span<const K> keys, std::vector<repeat>& repeats) {
    if (keys.empty()) return false;
    least_ = static_cast<std::uint64_t>(keys[0]);
    std::size_t counted = 0;
    while (counted < keys.size() && place_of(keys[counted]) == counted)
      prefetch_after(&keys[counted++]);
    if (counted == keys.size()) {
      width_ = counted;
      return true;
    }
    if (!measure(keys)) return false;
    fill(keys, repeats);
    return true;
  }

  [[nodiscard]] bool is_built() const { return width_ != 0; }
  [[nodiscard]] std::uint64_t least() const { return least_; }
  [[nodiscard]] std::uint64_t width() const { return width_; }

  template <std::integral K>
  [[nodiscard]] LABELFUSE_INLINE row_t find(K key) const {
    if (rows_.size() == 0) return counted_row(place_of(key), width_);
    return rows_[std::min(place_of(key), width_)];
  }

  template <std::integral K, class Iterator>
  void locate(Iterator queries, std::span<row_t> found) const {
    const auto place = [queries, found, least = least_](std::size_t i) LABELFUSE_INLINE_LAMBDA {
      prefetch_onward(nth(queries, i));
      prefetch_after(&found[i]);
      return static_cast<std::uint64_t>(static_cast<K>(*nth(queries, i))) - least;
    };
    const row_t* rows = rows_.data();
    const std::uint64_t width = width_;
    if (rows_.size() == 0) {
      for (std::size_t i = 0; i < found.size(); ++i) found[i] = counted_row(place(i), width);
      return;
    }
    pipeline(
        found.size(),
        [&](std::size_t i) LABELFUSE_INLINE_LAMBDA {
          found[i] = static_cast<row_t>(std::min(place(i), width));
          prefetch(rows + found[i]);
        },
        [&](std::size_t i) LABELFUSE_INLINE_LAMBDA { found[i] = rows[found[i]]; });
  }

 private:
  template <class K>
  [[nodiscard]] LABELFUSE_INLINE std::uint64_t place_of(K key) const {
    return static_cast<std::uint64_t>(key) - least_;
  }

  // Without a branch: unknown keys come at random.
  LABELFUSE_INLINE static row_t counted_row(std::uint64_t place, std::uint64_t width) {
    return static_cast<row_t>(place) | (0U - static_cast<row_t>(place >= width));
  }

  template <class K>
  bool measure(std::span<const K> keys) {
    constexpr std::size_t block = 64;  // sparse keys show themselves in the first
    K least = keys[0];
    K most = keys[0];
    for (std::size_t done = 0; done < keys.size(); done += block) {
      for (const K& key : keys.subspan(done, std::min(block, keys.size() - done))) {
        prefetch_after(&key);
        least = std::min(least, key);
        most = std::max(most, key);
      }
      least_ = static_cast<std::uint64_t>(least);
      if (place_of(most) >= (4 * keys.size()) + 256) return false;
    }
    width_ = place_of(most) + 1;
    return true;
  }

  template <class K>
  void fill(std::span<const K> keys, std::vector<repeat>& repeats) {
    rows_.resize(static_cast<std::size_t>(width_) + 1);
    std::fill(rows_.begin(), rows_.end(), no_row);
    const auto slot_of = [keys, rows = rows_.data(), least = least_](std::size_t row) {
      return rows + (static_cast<std::uint64_t>(keys[row]) - least);
    };
    pipeline(
        keys.size(),
        [&](std::size_t row) LABELFUSE_INLINE_LAMBDA {
          prefetch_after(&keys[row]);
          prefetch(slot_of(row));
        },
        [&](std::size_t row) LABELFUSE_INLINE_LAMBDA {
          if (row_t& slot = *slot_of(row); slot == no_row) [[likely]] {
            slot = static_cast<row_t>(row);
          } else {
            repeats.push_back({.row = static_cast<row_t>(row), .first_row = slot});
          }
        });
  }

  buffer<row_t> rows_;
  std::uint64_t least_ = 0;
  std::uint64_t width_ = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
