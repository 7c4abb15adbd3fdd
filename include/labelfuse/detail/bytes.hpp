#pragma once

// Short strings as machine words. Keys vary in length, so a loop over their bytes, or a call to
// memcmp or memcpy, mispredicts on most of them. Any 8 to 32 bytes are instead covered by four
// overlapping words, without a branch and without reading outside the string.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline constexpr std::size_t longest_short_string = 32;

// Little-endian everywhere, because generated headers store hashes.
LABELFUSE_INLINE constexpr std::uint64_t load4(const char* at) {
  if (std::is_constant_evaluated() || std::endian::native != std::endian::little) {
    return std::uint64_t{static_cast<unsigned char>(at[0])} |
           std::uint64_t{static_cast<unsigned char>(at[1])} << 8U |
           std::uint64_t{static_cast<unsigned char>(at[2])} << 16U |
           std::uint64_t{static_cast<unsigned char>(at[3])} << 24U;
  }
  std::uint32_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return word;
}

LABELFUSE_INLINE constexpr std::uint64_t load8(const char* at) {
  if (std::is_constant_evaluated() || std::endian::native != std::endian::little) {
    return load4(at) | load4(at + 4) << 32U;
  }
  std::uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return word;
}

// Where the second and third word start: about a third in, with no gap on either side.
// Precondition: 8 <= size <= 32.
LABELFUSE_INLINE constexpr std::size_t second_word(std::size_t size) {
  return (size - 6) * 11 / 32;
}
LABELFUSE_INLINE constexpr std::size_t third_word(std::size_t size) {
  return size - 8 - second_word(size);
}

// All of a string of under 4 bytes.
LABELFUSE_INLINE constexpr std::uint64_t load_few(const char* at, std::size_t size) {
  if (size == 0) return 0;
  return std::uint64_t{static_cast<unsigned char>(at[0])} |
         std::uint64_t{static_cast<unsigned char>(at[size / 2])} << 8U |
         std::uint64_t{static_cast<unsigned char>(at[size - 1])} << 16U;
}

// Four bytes from each end in one word, which is all of a string of up to 8.
LABELFUSE_INLINE constexpr std::uint64_t load_ends(const char* at, std::size_t size) {
  if (size >= 4) [[likely]] {
    return load4(at) | load4(at + size - 4) << 32U;
  }
  return load_few(at, size);
}

LABELFUSE_INLINE constexpr bool same_bytes(std::string_view left, std::string_view right) {
  const std::size_t size = left.size();
  if (size != right.size()) return false;
  const char* a = left.data();
  const char* b = right.data();
  if (std::is_constant_evaluated()) {
    // Far fewer steps for the compiler than words put together from bytes.
    std::size_t at = 0;
    while (at < size && a[at] == b[at]) ++at;
    return at == size;
  }
  if (size < 8) return load_ends(a, size) == load_ends(b, size);
  if (size > longest_short_string) return left == right;
  const std::size_t second = second_word(size);
  const std::size_t third = third_word(size);
  return ((load8(a) ^ load8(b)) | (load8(a + second) ^ load8(b + second)) |
          (load8(a + third) ^ load8(b + third)) | (load8(a + size - 8) ^ load8(b + size - 8))) == 0;
}

LABELFUSE_INLINE void copy_bytes(char* to, std::string_view text) {
  const std::size_t size = text.size();
  const char* from = text.data();
  if (size >= 8 && size <= longest_short_string) {
    std::memcpy(to, from, 8);
    std::memcpy(to + second_word(size), from + second_word(size), 8);
    std::memcpy(to + third_word(size), from + third_word(size), 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size >= 4 && size < 8) {
    std::memcpy(to, from, 4);
    std::memcpy(to + size - 4, from + size - 4, 4);
  } else if (size != 0) {
    std::memcpy(to, from, size);
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
