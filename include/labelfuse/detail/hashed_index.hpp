#pragma once

// The run-time index of any keys: the slots of slots.hpp, filled and searched in batches.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <iterator>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "labelfuse/detail/buffer.hpp"
#include "labelfuse/detail/pipeline.hpp"
#include "labelfuse/detail/slots.hpp"
#include "labelfuse/detail/text_span.hpp"
#include "labelfuse/key_traits.hpp"

namespace labelfuse::detail {

// The seed differs between runs, so that no fixed set of keys always collides. No result depends on
// it. The clock and the program's addresses are unpredictable enough, and <random> is slow to
// parse. A seed is odd, so that multiplying by it loses no bit of a key.
inline std::uint64_t process_seed() {
  static const std::uint64_t seed = [] {
    const std::time_t now = std::time(nullptr);
#ifdef __wasi__
    const std::int64_t ticks = 0;  // WASI has no clock()
#else
    const auto ticks = static_cast<std::int64_t>(std::clock());
#endif
    return hash_fields(static_seed, static_cast<std::int64_t>(now), ticks,
                       reinterpret_cast<std::uintptr_t>(&now),
                       reinterpret_cast<std::uintptr_t>(&static_seed)) |
           1U;
  }();
  return seed;
}

inline std::uint64_t next_seed(std::uint64_t last) { return hash_word(last, golden) | 1U; }

// It views its keys and its slots. A loop works on a copy of it, because the compiler must assume
// that a write could change the original, and would load its members again on each turn.
template <class K>
class hashed_index {
 public:
  hashed_index() = default;

  // Some seeds crowd numbers that have a pattern. If these spill past twice as many full buckets as
  // random ones would, another seed is tried, with a looser limit so that the search ends.
  hashed_index(span_t<K> keys, buffer<std::uint32_t>& slots, std::vector<repeat>& repeats)
      : keys_(keys), layout_(room_for(keys.size())), seed_(process_seed()) {
    slots.resize(layout_.slot_count());
    slots_ = slots.data();
    for (std::size_t allowed = (keys.size() / 64) + 4;; allowed *= 2, seed_ = next_seed(seed_)) {
      std::size_t spills = word_key<K> ? allowed : SIZE_MAX;
      repeats.clear();
      std::fill(slots.begin(), slots.end(), 0);
      keys.size() < cached_entries ? fill_small(repeats, spills) : fill_large(repeats, spills);
      if (spills > 0) return;
    }
  }

  // A function from a key to its entry. It copies the members one by one, which lets a compiler
  // move those reads out of the caller's loop.
  [[nodiscard]] LABELFUSE_INLINE auto finder() const {
    return [this, slots = slots_, buckets = layout_.buckets, tag_mask = layout_.tag_mask,
            seed = seed_, keys = keys_.begin()](reference_t<K> key) LABELFUSE_INLINE_LAMBDA {
      const slot_layout layout(buckets, tag_mask);
      return find_entry<K>(slots, layout, spot_of(key, seed, layout), keys, key,
                           [&]() LABELFUSE_INLINE_LAMBDA { return find_in_full(key); });
    };
  }

  template <class Iterator>
  void locate(Iterator queries, std::span<entry_t> entries) const {
    if (keys_.size() >= cached_entries) {
      // One pass reads only the slots, and the other only the keys, so fewer pages are in use at a
      // time and more of their addresses stay in the TLB.
      guess_all(queries, entries);
      confirm_all(queries, entries);
    } else if (word_key<K> && !keys_.empty()) {
      // Two short loops that never mispredict overlap more of these lookups than one that does.
      const hashed_index own = *this;
      for (std::size_t i = 0; i < entries.size(); ++i)
        entries[i] = own.guess(own.spot_of(static_cast<reference_t<K>>(*nth(queries, i))));
      for (entry_t& entry : entries)
        own.confirm(entry, static_cast<reference_t<K>>(*queries++), *this);
    } else {
      const auto find = finder();
      for (entry_t& entry : entries) entry = find(static_cast<reference_t<K>>(*queries++));
    }
  }

 private:
  static constexpr std::size_t ring = 2 * lead;

  // In the cache a number's lookup is so short that full buckets would be much of its cost, so a
  // small table of numbers gets a third more of them.
  static constexpr std::size_t room_for(std::size_t entries) {
    return entries + (word_key<K> ? (std::min)(entries, 8 * cached_entries) / 3 : 0);
  }

  // A number's hash is the top half of one product. Read as a fraction and multiplied by the count
  // of buckets, it gives the bucket, and what is left over gives the tag.
  LABELFUSE_INLINE static spot spot_of(reference_t<K> key, std::uint64_t seed, slot_layout layout) {
    if constexpr (word_key<K>) {
      const std::uint64_t scaled = (key_word(key) * seed >> 32U) * layout.buckets;
      return {.home = static_cast<std::size_t>(scaled >> 32U) * bucket_slots,
              .tag = static_cast<std::uint32_t>(scaled) & layout.tag_mask};
    } else {
      return layout.spot_of(hash_key<K>(key, seed));
    }
  }
  [[nodiscard]] LABELFUSE_INLINE spot spot_of(reference_t<K> key) const {
    return spot_of(key, seed_, layout_);
  }

  [[nodiscard]] LABELFUSE_COLD entry_t find_in_full(reference_t<K> key) const {
    return layout_.entry(slots_[probe<K>(slots_, layout_, spot_of(key), keys_, key)]);
  }

  // A small table has few buckets, so one key often goes into the same bucket as the key before it.
  // To find the free slot by searching the bucket, the processor would have to wait until that
  // earlier write is done. So the used slots of each bucket are counted, and the count says where
  // the key goes. The search only checks, off the critical path, that no used slot has its tag.
  void fill_small(std::vector<repeat>& repeats, std::size_t& spills) const {
    const hashed_index own = *this;
    std::array<std::uint8_t, slot_layout(room_for(cached_entries)).buckets> counts{};
    for (entry_t entry = 0; entry < own.keys_.size(); ++entry) {
      const auto [home, tag] = own.spot_of(own.keys_[entry]);
      std::uint32_t* bucket = own.slots_ + home;
      std::uint8_t& count = counts[home / bucket_slots];
      if (first_candidate<false>(bucket, tag, own.layout_.tag_mask) >= count && bucket[count] == 0)
          [[likely]] {
        bucket[count++] = slot_layout::slot(tag, entry);
      } else {
        insert_in_full(entry, repeats, spills);
      }
    }
  }

  void fill_large(std::vector<repeat>& repeats, std::size_t& spills) const {
    const hashed_index own = *this;
    std::array<spot, ring> spots{};
    pipeline(
        keys_.size(),
        [&](std::size_t entry) LABELFUSE_INLINE_LAMBDA {
          prefetch_onward(nth(own.keys_.begin(), entry));
          prefetch(own.slots_ + (spots[entry % ring] = own.spot_of(own.keys_[entry])).home);
        },
        [&](std::size_t entry) LABELFUSE_INLINE_LAMBDA {
          const auto [home, tag] = spots[entry % ring];
          std::uint32_t* bucket = own.slots_ + home;
          std::uint32_t& slot = bucket[first_candidate<true>(bucket, tag, own.layout_.tag_mask)];
          if (slot == 0) [[likely]] {
            slot = slot_layout::slot(tag, static_cast<entry_t>(entry));
          } else {
            insert_in_full(static_cast<entry_t>(entry), repeats, spills);
          }
        });
  }

  // `spills` is how many more full buckets the keys may pass. When none is left, the seed has
  // failed, and the other keys are skipped.
  LABELFUSE_NOINLINE void insert_in_full(entry_t entry, std::vector<repeat>& repeats,
                                         std::size_t& spills) const {
    if (spills == 0) return;
    const spot start = spot_of(keys_[entry]);
    const std::size_t at = probe<K>(slots_, layout_, start, keys_, keys_[entry]);
    if (slots_[at] != 0) {
      repeats.push_back({entry, layout_.entry(slots_[at])});
      return;
    }
    slots_[at] = slot_layout::slot(start.tag, entry);
    const std::size_t passed = at + (at < start.home ? layout_.slot_count() : 0) - start.home;
    spills -= (std::min)(spills, passed / bucket_slots);
  }

  // The entry that a key's tag suggests. no_entry means that the key is absent.
  [[nodiscard]] LABELFUSE_INLINE entry_t guess(spot start) const {
    const std::uint32_t* bucket = slots_ + start.home;
    return layout_.entry(bucket[first_candidate<false>(bucket, start.tag, layout_.tag_mask)]);
  }

  // The guess, or the last entry in place of no_entry, so that its key can be read with no branch.
  [[nodiscard]] LABELFUSE_INLINE entry_t readable(entry_t guessed) const {
    return (std::min)(guessed, static_cast<entry_t>(keys_.size() - 1));
  }

  // Mends a wrong guess, which is rare. The test turns a right one into all ones, like no_entry, so
  // hits and certain misses take the same, predictable, branch. The call goes to the `original`, so
  // that this copy can stay in registers.
  LABELFUSE_INLINE void confirm(entry_t& guessed, reference_t<K> key,
                                const hashed_index& original) const {
    if (!word_key<K> && guessed == no_entry) return;
    const bool is_same = key_traits<K>::equal(keys_[readable(guessed)], key);
    if ((guessed | (0U - static_cast<entry_t>(is_same))) != no_entry) [[unlikely]] {
      guessed = original.find_in_full(key);
    }
  }

  template <class Iterator>
  void guess_all(Iterator queries, std::span<entry_t> entries) const {
    const hashed_index own = *this;
    std::array<spot, ring> spots{};
    pipeline(
        entries.size(),
        [&](std::size_t i) LABELFUSE_INLINE_LAMBDA {
          prefetch_query(queries, entries, i);
          spots[i % ring] = own.spot_of(static_cast<reference_t<K>>(*nth(queries, i)));
          prefetch(own.slots_ + spots[i % ring].home);
        },
        [&](std::size_t i) LABELFUSE_INLINE_LAMBDA { entries[i] = own.guess(spots[i % ring]); });
  }

  template <class Iterator>
  void confirm_all(Iterator queries, std::span<entry_t> entries) const {
    const hashed_index own = *this;
    const auto fetch = [&](std::size_t i) LABELFUSE_INLINE_LAMBDA {
      prefetch_query(queries, entries, i);
      prefetch(address_of_item(own.keys_, own.readable(entries[i])));
    };
    const auto compare = [&](std::size_t i) LABELFUSE_INLINE_LAMBDA {
      own.confirm(entries[i], static_cast<reference_t<K>>(*nth(queries, i)), *this);
    };
    if constexpr (text<K>) {
      const auto fetch_bytes = [&](std::size_t i) LABELFUSE_INLINE_LAMBDA {
        const std::string_view key = own.keys_[own.readable(entries[i])];
        prefetch(key.data());
        prefetch(key.data() + key.size());
      };
      pipeline(entries.size(), fetch, fetch_bytes, compare);
    } else {
      pipeline(entries.size(), fetch, compare);
    }
  }

  template <class Iterator>
  LABELFUSE_INLINE static void prefetch_query(const Iterator& queries, std::span<entry_t> entries,
                                              std::size_t i) {
    prefetch_after(&entries[i]);
    prefetch_onward(nth(queries, i));
    if constexpr (text<K> && std::contiguous_iterator<Iterator>) {
      // The caller's strings may lie anywhere.
      if (const std::size_t later = i + (lead / 2); later < entries.size())
        prefetch(std::string_view(*nth(queries, later)).data());
    }
  }

  span_t<K> keys_;
  std::uint32_t* slots_ = nullptr;
  slot_layout layout_;
  std::uint64_t seed_ = 0;
};

}  // namespace labelfuse::detail
