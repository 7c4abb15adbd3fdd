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
// parse.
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
                       reinterpret_cast<std::uintptr_t>(&static_seed));
  }();
  return seed;
}

// Each loop first copies the members that it needs into locals. The compiler must assume that a
// write to the slots could change a member, and would otherwise load them all again on each turn.
template <class K>
class hashed_index {
 public:
  void build(span_t<K> keys, std::vector<repeat>& repeats) {
    keys_ = keys;
    seed_ = process_seed();
    layout_ = slot_layout(keys.size());
    slots_.resize(layout_.slot_count());
    std::fill(slots_.begin(), slots_.end(), 0);
    if (keys.size() < cached_entries) {
      fill_small(repeats);
    } else {
      fill_large(repeats);
    }
  }

  [[nodiscard]] LABELFUSE_INLINE entry_t find(reference_t<K> key) const {
    return find_entry<K>(slots_.data(), layout_, keys_, key, seed_);
  }

  template <class Iterator>
  void locate(Iterator queries, std::span<entry_t> entries) const {
    if (keys_.size() < cached_entries) {
      const span_t<K> keys = keys_;
      const slot_layout layout = layout_;
      const std::uint64_t seed = seed_;
      const std::uint32_t* slots = slots_.data();
      for (entry_t& entry : entries)
        entry = find_entry<K>(slots, layout, keys, static_cast<reference_t<K>>(*queries++), seed);
      return;
    }
    // One pass reads only the slots, and the other only the keys, so fewer pages are in use at a
    // time and more of their addresses stay in the TLB.
    guess(queries, entries);
    confirm(queries, entries);
  }

 private:
  static constexpr std::size_t ring = 2 * lead;

  // A small table has few buckets, so one key often goes into the same bucket as the key before it.
  // To find the free slot by searching the bucket, the processor would have to wait until that
  // earlier write is done. So the used slots of each bucket are counted, and the count says where
  // the key goes. The search only checks, off the critical path, that no used slot has its tag.
  void fill_small(std::vector<repeat>& repeats) {
    const span_t<K> keys = keys_;
    const slot_layout layout = layout_;
    const std::uint64_t seed = seed_;
    std::uint32_t* slots = slots_.data();
    std::array<std::uint8_t, slot_layout(cached_entries).buckets> counts{};
    for (entry_t entry = 0; entry < keys.size(); ++entry) {
      const std::uint64_t hash = hash_key<K>(keys[entry], seed);
      std::uint32_t* bucket = slots + layout.home(hash);
      std::uint8_t& count = counts[layout.home(hash) / bucket_slots];
      if (first_candidate<false>(bucket, layout.tag(hash), layout.tag_mask) >= count &&
          bucket[count] == 0) [[likely]] {
        bucket[count++] = layout.slot(hash, entry);
      } else {
        insert_in_full(entry, repeats);
      }
    }
  }

  void fill_large(std::vector<repeat>& repeats) {
    const span_t<K> keys = keys_;
    const slot_layout layout = layout_;
    const std::uint64_t seed = seed_;
    std::uint32_t* slots = slots_.data();
    std::array<std::uint32_t*, ring> buckets{};
    std::array<std::uint32_t, ring> tags{};
    pipeline(
        keys.size(),
        [&](std::size_t entry) LABELFUSE_INLINE_LAMBDA {
          prefetch_onward(nth(keys.begin(), entry));
          const std::uint64_t hash = hash_key<K>(keys[entry], seed);
          tags[entry % ring] = layout.tag(hash);
          prefetch(buckets[entry % ring] = slots + layout.home(hash));
        },
        [&](std::size_t entry) LABELFUSE_INLINE_LAMBDA {
          std::uint32_t* bucket = buckets[entry % ring];
          const std::uint32_t tag = tags[entry % ring];
          std::uint32_t& slot = bucket[first_candidate<true>(bucket, tag, layout.tag_mask)];
          if (slot == 0) [[likely]] {
            slot = layout.slot(tag, static_cast<entry_t>(entry));
          } else {
            insert_in_full(static_cast<entry_t>(entry), repeats);
          }
        });
  }

  LABELFUSE_NOINLINE void insert_in_full(entry_t entry, std::vector<repeat>& repeats) {
    const std::uint64_t hash = hash_key<K>(keys_[entry], seed_);
    std::uint32_t& slot = slots_[probe(slots_.data(), layout_, hash, [&](entry_t other) {
      return key_traits<K>::equal(keys_[other], keys_[entry]);
    })];
    if (slot == 0) {
      slot = layout_.slot(hash, entry);
    } else {
      repeats.push_back({entry, layout_.entry(slot)});
    }
  }

  // Guesses each query's entry from its tag, without comparing keys. no_entry means that the key is
  // absent; `confirm` checks any other. Between the two stages, entries[i] holds the bucket's
  // offset.
  template <class Iterator>
  void guess(Iterator queries, std::span<entry_t> entries) const {
    const slot_layout layout = layout_;
    const std::uint64_t seed = seed_;
    const std::uint32_t* slots = slots_.data();
    std::array<std::uint32_t, ring> tags{};
    pipeline(
        entries.size(),
        [&](std::size_t i) LABELFUSE_INLINE_LAMBDA {
          prefetch_query(queries, entries, i);
          const std::uint64_t hash =
              hash_key<K>(static_cast<reference_t<K>>(*nth(queries, i)), seed);
          tags[i % ring] = layout.tag(hash);
          entries[i] = static_cast<entry_t>(layout.home(hash));
          prefetch(slots + entries[i]);
        },
        [&](std::size_t i) LABELFUSE_INLINE_LAMBDA {
          const std::uint32_t* bucket = slots + entries[i];
          entries[i] =
              layout.entry(bucket[first_candidate<false>(bucket, tags[i % ring], layout.tag_mask)]);
        });
  }

  // A guess is nearly always right. If not, or if its bucket was full, search in full.
  template <class Iterator>
  void confirm(Iterator queries, std::span<entry_t> entries) const {
    const span_t<K> keys = keys_;
    const auto guessed = [entries, last = static_cast<entry_t>(keys.size() - 1)](std::size_t i) {
      return (std::min)(entries[i], last);
    };
    const auto fetch = [&](std::size_t i) LABELFUSE_INLINE_LAMBDA {
      prefetch_query(queries, entries, i);
      prefetch(address_of_item(keys, guessed(i)));
    };
    const auto compare = [&](std::size_t i) LABELFUSE_INLINE_LAMBDA {
      if (!std::is_arithmetic_v<K> && entries[i] == no_entry) return;
      const bool right =
          key_traits<K>::equal(keys[guessed(i)], static_cast<reference_t<K>>(*nth(queries, i)));
      // Search again only if there was a guess and it was wrong. A right guess makes the mask all
      // ones, which is no_entry, so hits and certain misses take the same, predictable, branch.
      if ((entries[i] | (0U - static_cast<entry_t>(right))) != no_entry) [[unlikely]] {
        entries[i] = find_again(static_cast<reference_t<K>>(*nth(queries, i)));
      }
    };
    if constexpr (text<K>) {
      const auto fetch_bytes = [&](std::size_t i) LABELFUSE_INLINE_LAMBDA {
        const std::string_view key = keys[guessed(i)];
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

  [[nodiscard]] LABELFUSE_NOINLINE entry_t find_again(reference_t<K> key) const {
    return find(key);
  }

  span_t<K> keys_;
  buffer<std::uint32_t> slots_;
  slot_layout layout_;
  std::uint64_t seed_ = 0;
};

}  // namespace labelfuse::detail
