#pragma once

// The hash index of run-time encoders, and of static ones with a user's type of key: one flat array
// of 32-bit slots, half of them empty. A slot holds its entry's number plus one in the low bits,
// and as much of the hash as fits above it. Eight slots form a bucket, which fills from the front
// and is searched in one step; a full bucket spills into the next. So a probe touches one cache
// line and rarely mispredicts.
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

struct slot_layout {
  constexpr explicit slot_layout(std::size_t entries = 0)
      : buckets((2 * entries / bucket_slots) + 1),
        tag_mask(~static_cast<std::uint32_t>(std::bit_ceil(entries + 1) - 1)) {}

  [[nodiscard]] constexpr std::size_t slot_count() const { return buckets * bucket_slots; }

  [[nodiscard]] LABELFUSE_INLINE constexpr std::size_t home(std::uint64_t hash) const {
    return static_cast<std::size_t>(((hash >> 32U) * buckets) >> 32U) * bucket_slots;
  }
  [[nodiscard]] LABELFUSE_INLINE constexpr std::uint32_t tag(std::uint64_t hash) const {
    return static_cast<std::uint32_t>(hash) & tag_mask;
  }
  [[nodiscard]] LABELFUSE_INLINE constexpr std::uint32_t slot(std::uint64_t hash,
                                                              entry_t entry) const {
    return tag(hash) | (entry + 1);
  }
  // An empty slot gives no_entry.
  [[nodiscard]] LABELFUSE_INLINE constexpr entry_t entry(std::uint32_t slot) const {
    return (slot & ~tag_mask) - 1;
  }

  std::size_t buckets;
  std::uint32_t tag_mask;
};

// The first slot of a bucket that has this tag, or else an empty one, or else the last. Only an
// insertion needs the first of the empty ones.
template <bool FirstEmpty>
LABELFUSE_INLINE constexpr std::size_t first_candidate(const std::uint32_t* bucket,
                                                       std::uint32_t tag, std::uint32_t tag_mask) {
#ifdef LABELFUSE_SSE2
  if (!std::is_constant_evaluated()) {
    const auto candidates = [&](const void* four) {
      const __m128i slots = _mm_loadu_si128(static_cast<const __m128i*>(four));
      const __m128i tags = _mm_and_si128(slots, _mm_set1_epi32(static_cast<int>(tag_mask)));
      const __m128i same = _mm_cmpeq_epi32(tags, _mm_set1_epi32(static_cast<int>(tag)));
      return FirstEmpty ? _mm_or_si128(same, _mm_cmpeq_epi32(slots, _mm_setzero_si128())) : same;
    };
    const auto two_bits_each = static_cast<unsigned>(
        _mm_movemask_epi8(_mm_packs_epi32(candidates(bucket), candidates(bucket + 4))));
    return static_cast<unsigned>(std::countr_zero(two_bits_each | 0x4000U)) / 2;
  }
#elif defined(LABELFUSE_NEON)
  if (!std::is_constant_evaluated()) {
    const auto candidates = [&](const std::uint32_t* four) {
      const uint32x4_t slots = vld1q_u32(four);
      const uint32x4_t same = vceqq_u32(vandq_u32(slots, vdupq_n_u32(tag_mask)), vdupq_n_u32(tag));
      return vmovn_u32(FirstEmpty ? vorrq_u32(same, vceqzq_u32(slots)) : same);
    };
    const uint8x8_t a_byte_each =
        vmovn_u16(vcombine_u16(candidates(bucket), candidates(bucket + 4)));
    return static_cast<unsigned>(std::countr_zero(
               vget_lane_u64(vreinterpret_u64_u8(a_byte_each), 0) | (1ULL << 56U))) /
           8;
  }
#endif
  std::size_t at = 0;
  while (at < bucket_slots - 1 && bucket[at] != 0 && (bucket[at] & tag_mask) != tag) ++at;
  return at;
}

// The position of the slot whose entry satisfies `is_key`, or of the empty slot where it belongs.
template <class IsKey>
LABELFUSE_INLINE constexpr std::size_t probe(const std::uint32_t* slots, const slot_layout& layout,
                                             std::uint64_t hash, const IsKey& is_key) {
  const std::uint32_t tag = layout.tag(hash);
  std::size_t at = layout.home(hash);
  at += first_candidate<true>(slots + at, tag, layout.tag_mask);
  for (;; ++at) {
    if (at == layout.slot_count()) [[unlikely]] {
      at = 0;
    }
    const std::uint32_t slot = slots[at];
    if (slot == 0 || ((slot & layout.tag_mask) == tag && is_key(layout.entry(slot)))) [[likely]] {
      return at;
    }
  }
}

template <class K, class Keys>
LABELFUSE_NOINLINE constexpr entry_t find_entry_in_full(const std::uint32_t* slots,
                                                        slot_layout layout, const Keys& keys,
                                                        reference_t<K> key, std::uint64_t hash) {
  return layout.entry(slots[probe(
      slots, layout, hash, [&](entry_t entry) { return key_traits<K>::equal(keys[entry], key); })]);
}

template <class K, class Keys>
LABELFUSE_INLINE constexpr entry_t find_entry(const std::uint32_t* slots, const slot_layout& layout,
                                              const Keys& keys, reference_t<K> key,
                                              std::uint64_t seed) {
  const std::uint64_t hash = hash_key<K>(key, seed);
  const std::uint32_t* bucket = slots + layout.home(hash);
  // Of a full bucket without the tag this takes the last slot, which then fails the comparison.
  const entry_t guess =
      layout.entry(bucket[first_candidate<false>(bucket, layout.tag(hash), layout.tag_mask)]);
  if (guess == no_entry || key_traits<K>::equal(keys[guess], key)) [[likely]] {
    return guess;
  }
  return find_entry_in_full<K>(slots, layout, keys, key, hash);
}

}  // namespace labelfuse::detail
