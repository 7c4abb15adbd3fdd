#pragma once

// MurmurHash3's 32-bit form, and the variant with which ML.NET trains. ML.NET drops the spaces
// around text, mixes up the bytes around a character beyond ASCII, and takes -0 for 0.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "labelfuse/detail/bytes.hpp"
#include "labelfuse/detail/fit.hpp"
#include "labelfuse/detail/utf8.hpp"
#include "labelfuse/predict/step.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// What stands for the hash of the empty string and of NaN, to which ML.NET gives no slot.
inline constexpr std::int64_t no_hash = std::int64_t{1} << 32U;

class murmur {
 public:
  explicit murmur(std::uint32_t seed) : hash_(seed) {}

  // Adds the lowest bytes of `bits`. Precondition: there are at most 4, and the others are 0.
  LABELFUSE_INLINE murmur& add(std::uint64_t bits, std::uint32_t bytes) {
    waiting_ |= bits << (8 * (size_ % 4));
    return count(bytes);
  }

  LABELFUSE_INLINE murmur& add(std::string_view text) {
    for (; text.size() >= 4; text.remove_prefix(4)) add(load4(text.data()), 4);
    for (const char each : text) add(static_cast<unsigned char>(each), 1);
    return *this;
  }

  // Bytes that are not UTF-8 count as U+FFFD, which .NET would read them as.
  murmur& add_as_mlnet(std::string_view text) {
    while (!text.empty()) {
      const character next = first_character(text);
      const char32_t code = next.length > 0 ? next.code : U'\uFFFD';
      if (code > 0xFFFF) add_unit(0xD800 + ((code - 0x10000) >> 10U));
      add_unit(code > 0xFFFF ? 0xDC00 + (code & 0x3FFU) : code);
      text.remove_prefix(next.length > 0 ? next.length : 1);
    }
    return *this;
  }

  [[nodiscard]] LABELFUSE_INLINE std::uint32_t finish() const {
    std::uint32_t hash = hash_ ^ scrambled() ^ size_;
    hash = (hash ^ (hash >> 16U)) * 0x85EBCA6BU;
    hash = (hash ^ (hash >> 13U)) * 0xC2B2AE35U;
    return hash ^ (hash >> 16U);
  }

 private:
  [[nodiscard]] LABELFUSE_INLINE std::uint32_t scrambled() const {
    return std::rotl(static_cast<std::uint32_t>(waiting_) * 0xCC9E2D51U, 15) * 0x1B873593U;
  }

  LABELFUSE_INLINE murmur& count(std::uint32_t bytes) {
    if ((size_ % 4) + bytes >= 4) {
      hash_ = (std::rotl(hash_ ^ scrambled(), 13) * 5) + 0xE6546B64U;
      waiting_ >>= 32U;
    }
    size_ += bytes;
    return *this;
  }

  // ML.NET adds the UTF-8 of a UTF-16 unit backwards, and then turns round the first bytes that are
  // waiting, which are that unit's only if it starts a word.
  LABELFUSE_INLINE void add_unit(std::uint32_t unit) {
    const std::uint64_t two_bytes = (unit & 0x3FU) | ((unit & 0xFC0U) << 2U);
    if (unit < 0x80) {
      add(unit, 1);
    } else if (unit < 0x800) {
      waiting_ |= (two_bytes | 0xC080U) << (8 * (size_ % 4));
      waiting_ = ((waiting_ & 0xFFU) << 8U) | (waiting_ >> 8U);
      count(2);
    } else {
      waiting_ |= (two_bytes | ((unit & 0xF000U) << 4U) | 0xE08080U) << (8 * (size_ % 4));
      waiting_ = ((waiting_ & 0xFFU) << 16U) | (waiting_ & 0xFF00U) | (waiting_ >> 16U);
      count(3);
    }
  }

  std::uint32_t hash_;
  std::uint32_t size_ = 0;
  std::uint64_t waiting_ = 0;
};

template <class T>
LABELFUSE_INLINE std::int64_t hash_of(const hash_step<T>& step, T key) {
  murmur hash(step.seed);
  if constexpr (std::is_arithmetic_v<T>) {
    if (step.as_mlnet && is_nan(static_cast<double>(key))) return no_hash;
    const auto bits =
        std::bit_cast<std::make_unsigned_t<bits_t<T>>>(step.as_mlnet && key == 0 ? T{} : key);
    hash.add(bits & 0xFFFFFFFFU, 4);
    if (step.bytes == 8) hash.add(std::uint64_t{bits} >> 32U, 4);
  } else if (step.as_mlnet) {
    if (key.empty()) return no_hash;
    while (key.starts_with(' ')) key.remove_prefix(1);
    while (key.ends_with(' ')) key.remove_suffix(1);
    hash.add_as_mlnet(key);
  } else {
    hash.add(key);
  }
  return hash.finish();
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
