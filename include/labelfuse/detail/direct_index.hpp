#pragma once

// The index of integers that span at most four times their number: an array of entries' numbers,
// whose last element answers for every key outside the span. Keys that count up by one need no
// array.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

#include "labelfuse/detail/buffer.hpp"
#include "labelfuse/detail/pipeline.hpp"
#include "labelfuse/detail/slots.hpp"

namespace labelfuse::detail {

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
    if (!measure<K>(keys)) return false;
    fill(keys, repeats);
    return true;
  }

  // Whether the keys are dense enough; if so, records their range. Precondition: there is a key.
  template <std::integral K, class Keys>
  bool measure(Keys& keys) {
    const std::uint64_t widest = (4 * static_cast<std::uint64_t>(std::ranges::size(keys))) + 256;
    K least = *std::ranges::begin(keys);
    K most = least;
    for (const K& key : keys) {
      prefetch_after(&key);
      least = (std::min)(least, key);
      most = (std::max)(most, key);
      if (static_cast<std::uint64_t>(most) - static_cast<std::uint64_t>(least) >= widest)
        return false;
    }
    least_ = static_cast<std::uint64_t>(least);
    width_ = place_of(most) + 1;
    return true;
  }

  [[nodiscard]] bool is_built() const { return width_ != 0; }
  [[nodiscard]] std::uint64_t least() const { return least_; }
  [[nodiscard]] std::uint64_t width() const { return width_; }

  template <std::integral K>
  [[nodiscard]] LABELFUSE_INLINE entry_t find(K key) const {
    if (entries_.size() == 0) return counted_entry(place_of(key), width_);
    return entries_[static_cast<std::size_t>((std::min)(place_of(key), width_))];
  }

  template <std::integral K, class Iterator>
  void locate(Iterator queries, std::span<entry_t> found) const {
    const auto place = [queries, found, least = least_](std::size_t i) LABELFUSE_INLINE_LAMBDA {
      prefetch_onward(nth(queries, i));
      prefetch_after(&found[i]);
      return static_cast<std::uint64_t>(static_cast<K>(*nth(queries, i))) - least;
    };
    const entry_t* entries = entries_.data();
    const std::uint64_t width = width_;
    if (entries_.size() == 0) {
      for (std::size_t i = 0; i < found.size(); ++i) found[i] = counted_entry(place(i), width);
      return;
    }
    pipeline(
        found.size(),
        [&](std::size_t i) LABELFUSE_INLINE_LAMBDA {
          found[i] = static_cast<entry_t>((std::min)(place(i), width));
          prefetch(entries + found[i]);
        },
        [&](std::size_t i) LABELFUSE_INLINE_LAMBDA { found[i] = entries[found[i]]; });
  }

 private:
  template <class K>
  [[nodiscard]] LABELFUSE_INLINE std::uint64_t place_of(K key) const {
    return static_cast<std::uint64_t>(key) - least_;
  }

  // `place` if it is under `width`, and otherwise no_entry. A branch here could not be predicted.
  LABELFUSE_INLINE static entry_t counted_entry(std::uint64_t place, std::uint64_t width) {
    return static_cast<entry_t>(place) | (0U - static_cast<entry_t>(place >= width));
  }

  template <class K>
  void fill(std::span<const K> keys, std::vector<repeat>& repeats) {
    entries_.resize(static_cast<std::size_t>(width_) + 1);
    std::fill(entries_.begin(), entries_.end(), no_entry);
    const auto slot_of = [keys, entries = entries_.data(), least = least_](std::size_t entry) {
      return entries + (static_cast<std::uint64_t>(keys[entry]) - least);
    };
    pipeline(
        keys.size(),
        [&](std::size_t entry) LABELFUSE_INLINE_LAMBDA {
          prefetch_after(&keys[entry]);
          prefetch(slot_of(entry));
        },
        [&](std::size_t entry) LABELFUSE_INLINE_LAMBDA {
          if (entry_t& slot = *slot_of(entry); slot == no_entry) [[likely]] {
            slot = static_cast<entry_t>(entry);
          } else {
            repeats.push_back({static_cast<entry_t>(entry), slot});
          }
        });
  }

  buffer<entry_t> entries_;
  std::uint64_t least_ = 0;
  std::uint64_t width_ = 0;
};

}  // namespace labelfuse::detail
