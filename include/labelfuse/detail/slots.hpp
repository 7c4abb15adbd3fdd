#pragma once

// The hash index of run-time encoders, and of static ones with a user's type of key: one flat array
// of 32-bit slots, at least half of them empty. A slot holds its entry's number plus one in the low
// bits, and above it a tag, which is as much of the hash as fits. Eight slots form a bucket, which
// fills from the front and is searched in one step; a full bucket spills into the next. So a probe
// touches one cache line and rarely mispredicts.
//
// Generated headers of format 1 store this layout for numbers, so it cannot change.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "labelfuse/detail/platform.hpp"
#include "labelfuse/key_traits.hpp"

namespace labelfuse::detail {

// An entry's number: its position among a table's keys and values.
using entry_t = std::uint32_t;
inline constexpr entry_t no_entry = ~entry_t{0};

// An entry whose key occurred before, and the first entry with that key.
struct repeat {
  entry_t entry;
  entry_t first_entry;
};

inline constexpr std::size_t bucket_slots = 8;

// Where a key belongs: the first slot of its bucket, and its tag.
struct spot {
  std::size_t home;
  std::uint32_t tag;
};

struct slot_layout {
  constexpr explicit slot_layout(std::size_t entries = 0)
      : slot_layout(static_cast<std::uint32_t>(2 * entries / bucket_slots) + 1,
                    ~static_cast<std::uint32_t>(std::bit_ceil(entries + 1) - 1)) {}
  constexpr slot_layout(std::uint32_t count, std::uint32_t mask) : buckets(count), tag_mask(mask) {}

  [[nodiscard]] constexpr std::size_t slot_count() const { return buckets * bucket_slots; }

  [[nodiscard]] LABELFUSE_INLINE constexpr spot spot_of(std::uint64_t hash) const {
    return {.home = static_cast<std::size_t>(((hash >> 32U) * buckets) >> 32U) * bucket_slots,
            .tag = static_cast<std::uint32_t>(hash) & tag_mask};
  }
  LABELFUSE_INLINE static constexpr std::uint32_t slot(std::uint32_t tag, entry_t entry) {
    return tag | (entry + 1);
  }
  // An empty slot gives no_entry.
  [[nodiscard]] LABELFUSE_INLINE constexpr entry_t entry(std::uint32_t slot) const {
    return (slot & ~tag_mask) - 1;
  }

  std::uint32_t buckets;
  std::uint32_t tag_mask;
};

#ifdef LABELFUSE_NEON
inline constexpr unsigned bits_per_slot = 8;
#else
inline constexpr unsigned bits_per_slot = 2;
#endif

// A mask whose lowest set bit stands for the bucket's first slot with this tag. With `OrEmpty`,
// which an insertion asks for, an empty slot counts too.
template <bool OrEmpty>
LABELFUSE_INLINE constexpr std::uint64_t candidates(const std::uint32_t* bucket, std::uint32_t tag,
                                                    std::uint32_t tag_mask) {
#ifdef LABELFUSE_SSE2
  if (!std::is_constant_evaluated()) {
    const auto among = [&](const void* four) {
      const __m128i slots = _mm_loadu_si128(static_cast<const __m128i*>(four));
      const __m128i tags = _mm_and_si128(slots, _mm_set1_epi32(static_cast<int>(tag_mask)));
      const __m128i same = _mm_cmpeq_epi32(tags, _mm_set1_epi32(static_cast<int>(tag)));
      return OrEmpty ? _mm_or_si128(same, _mm_cmpeq_epi32(slots, _mm_setzero_si128())) : same;
    };
    return static_cast<unsigned>(
        _mm_movemask_epi8(_mm_packs_epi32(among(bucket), among(bucket + 4))));
  }
#elif defined(LABELFUSE_NEON)
  if (!std::is_constant_evaluated()) {
    const auto among = [&](const std::uint32_t* four) {
      const uint32x4_t slots = vld1q_u32(four);
      const uint32x4_t same = vceqq_u32(vandq_u32(slots, vdupq_n_u32(tag_mask)), vdupq_n_u32(tag));
      return vmovn_u32(OrEmpty ? vorrq_u32(same, vceqzq_u32(slots)) : same);
    };
    return vget_lane_u64(
        vreinterpret_u64_u8(vmovn_u16(vcombine_u16(among(bucket), among(bucket + 4)))), 0);
  }
#endif
  for (std::size_t at = 0; at < bucket_slots; ++at) {
    if (bucket[at] == 0 || (bucket[at] & tag_mask) == tag)
      return std::uint64_t{1} << (at * bits_per_slot);
  }
  return 0;
}

LABELFUSE_INLINE constexpr std::size_t first_of(std::uint64_t found) {
  return static_cast<std::size_t>(std::countr_zero(found)) / bits_per_slot;
}

// The first candidate, or else the bucket's last slot.
template <bool OrEmpty>
LABELFUSE_INLINE constexpr std::size_t first_candidate(const std::uint32_t* bucket,
                                                       std::uint32_t tag, std::uint32_t tag_mask) {
  constexpr std::uint64_t last = std::uint64_t{1} << ((bucket_slots - 1) * bits_per_slot);
  return first_of(candidates<OrEmpty>(bucket, tag, tag_mask) | last);
}

// The position of the slot that has `key`, or of the empty slot where it belongs.
template <class K, class Keys>
LABELFUSE_INLINE constexpr std::size_t probe(const std::uint32_t* slots, slot_layout layout,
                                             spot start, const Keys& keys, reference_t<K> key) {
  for (std::size_t at = start.home;; ++at) {
    if (at == layout.slot_count()) [[unlikely]] {
      at = 0;
    }
    const std::uint32_t slot = slots[at];
    if (slot == 0 || ((slot & layout.tag_mask) == start.tag &&
                      key_traits<K>::equal(keys[layout.entry(slot)], key))) [[likely]] {
      return at;
    }
  }
}

// The first slot with the key's tag nearly always decides. If not, this returns `in_full()`.
template <class K, class Keys, class InFull>
LABELFUSE_INLINE constexpr entry_t find_entry(const std::uint32_t* slots, slot_layout layout,
                                              spot start, const Keys& keys, reference_t<K> key,
                                              const InFull& in_full) {
  const std::uint32_t* bucket = slots + start.home;
  const std::uint64_t found = candidates<false>(bucket, start.tag, layout.tag_mask);
  if (found == 0) [[unlikely]] {
    return bucket[bucket_slots - 1] == 0 ? no_entry : in_full();
  }
  const entry_t guess = layout.entry(bucket[first_of(found)]);
  if (guess == no_entry || key_traits<K>::equal(keys[guess], key)) [[likely]] {
    return guess;
  }
  return in_full();
}

}  // namespace labelfuse::detail
