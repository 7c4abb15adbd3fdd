#pragma once

// A multiply-and-fold hash that also runs in constant expressions. Generated headers store its
// results under `static_seed`, so any change here needs a new format in generated.hpp.

#include <bit>
#include <cstddef>
#include <cstdint>

#include "labelfuse/detail/bytes.hpp"
#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Odd constants with no pattern: the fractions of the golden ratio and of the roots of 3, 5 and 7.
inline constexpr std::uint64_t golden = 0x9E3779B97F4A7C15ULL;
inline constexpr std::uint64_t root3 = 0xBB67AE8584CAA73BULL;
inline constexpr std::uint64_t root5 = 0x3C6EF372FE94F82BULL;
inline constexpr std::uint64_t root7 = 0xA54FF53A5F1D36F1ULL;

inline constexpr std::uint64_t static_seed = 0x510E527FADE682D1ULL;

struct wide_product {
  std::uint64_t low;
  std::uint64_t high;
};

LABELFUSE_INLINE constexpr wide_product multiply_wide(std::uint64_t a, std::uint64_t b) {
#ifdef LABELFUSE_INT128
  const __uint128_t product = static_cast<__uint128_t>(a) * b;
  return {.low = static_cast<std::uint64_t>(product),
          .high = static_cast<std::uint64_t>(product >> 64U)};
#else
  constexpr std::uint64_t low = 0xFFFFFFFFULL;
  const std::uint64_t upper = ((a >> 32U) * (b & low)) + (((a & low) * (b & low)) >> 32U);
  const std::uint64_t lower = ((a & low) * (b >> 32U)) + (upper & low);
  return {.low = a * b, .high = ((a >> 32U) * (b >> 32U)) + (upper >> 32U) + (lower >> 32U)};
#endif
}

// The two halves of the 128-bit product, xored.
LABELFUSE_INLINE constexpr std::uint64_t fold(std::uint64_t a, std::uint64_t b) {
#ifdef LABELFUSE_INT128
  // Written out, because a call counts against the compiler's limit on constant expressions.
  const __uint128_t product = static_cast<__uint128_t>(a) * b;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
#else
  return (a * b) ^ multiply_wide(a, b).high;
#endif
}

// Two rounds: after one, keys in arithmetic progression still crowd some buckets.
LABELFUSE_INLINE constexpr std::uint64_t hash_word(std::uint64_t word, std::uint64_t seed) {
  return fold(word ^ seed, golden) * root3;
}

// Each factor is masked by its own function of the seed, so no fixed key zeroes a product or
// collides with the key that swaps two words.
LABELFUSE_INLINE constexpr std::uint64_t hash_four_words(const char* at, std::size_t size,
                                                         std::uint64_t state, std::uint64_t seed) {
  return fold(load8(at) ^ state, load8(at + size - 8) ^ (seed * root3)) ^
         fold(load8(at + second_word(size)) ^ (seed * root5),
              load8(at + third_word(size)) ^ (seed * root7));
}

constexpr std::uint64_t hash_long_bytes(const char* at, std::size_t size, std::uint64_t seed) {
  constexpr std::size_t block = longest_short_string;
  std::uint64_t state = seed;
  for (std::size_t done = 0; done + block < size; done += block) {
    state = hash_four_words(at + done, block, state, seed);
  }
  return hash_four_words(at + size - block, block, state, seed);
}

LABELFUSE_INLINE constexpr std::uint64_t hash_bytes(const char* at, std::size_t size,
                                                    std::uint64_t seed) {
  std::uint64_t state = 0;
  if (size < 8) {
    state = fold(load_ends(at, size) ^ seed, root3);
  } else if (size <= longest_short_string) {
    state = hash_four_words(at, size, seed, seed);
  } else {
    state = hash_long_bytes(at, size, seed);
  }
  return fold(state + size, golden);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
