#pragma once

// The memory of the rows that go through a compiled model together.
//
// Each number or string that a row needs has a *slot*. There is a pool of slots for each of four
// types, and a fifth for *outcomes*: the numbers that lookups give to keys. A block lies by
// columns: one slot's items for all rows are adjacent, so a vector takes several rows at once. A
// single row is a block of one, in which adjacent slots fill a vector instead.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

using outcome = std::uint32_t;

// The type of the slots that hold a T.
template <class T>
using slot_t =
    std::conditional_t<std::is_integral_v<T>, std::int64_t,
                       std::conditional_t<std::is_floating_point_v<T>, T, std::string_view>>;

// The rows of a block are a multiple of this, so that they fill any vector of floats.
inline constexpr std::size_t row_multiple = 16;
// Fewer are faster one by one.
inline constexpr std::size_t fewest_block_rows = 6;
// A column of bytes is padded to a multiple of this, for the same reason.
inline constexpr std::size_t byte_multiple = 64;

constexpr std::size_t round_up(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

// The widest come first, so that all are aligned.
enum pool : std::uint8_t {
  text_pool,
  double_pool,
  integer_pool,
  float_pool,
  outcome_pool,
  pool_count
};
inline constexpr std::array<std::size_t, pool_count> pool_bytes{sizeof(std::string_view), 8, 8, 4,
                                                                4};

template <class T>
constexpr pool pool_of() {
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float_pool : double_pool;
  if (std::is_integral_v<T>) return sizeof(T) == 4 ? outcome_pool : integer_pool;
  return text_pool;
}

// How much memory a program needs. *Scratch* is what trees use within their own step.
struct frame_size {
  [[nodiscard]] constexpr std::size_t scratch_bytes(std::size_t rows) const {
    if (rows == 1) return lone_scratch;
    return (row_scratch * rows) + (byte_columns * round_up(rows, byte_multiple));
  }
  [[nodiscard]] constexpr std::size_t bytes(std::size_t rows) const {
    std::size_t total = scratch_bytes(rows);
    for (std::size_t at = 0; at < pool_count; ++at) total += slots[at] * pool_bytes[at] * rows;
    return total;
  }
  // The longest useful block that fits in so many bytes; 1 if none does.
  [[nodiscard]] constexpr std::size_t rows_within(std::size_t room) const {
    std::size_t rows = best_rows;
    while (rows > 1 && bytes(rows) > room) rows = (std::max)(rows - row_multiple, std::size_t{1});
    return rows > byte_multiple && byte_columns > 0 ? rows / byte_multiple * byte_multiple : rows;
  }

  std::array<std::uint32_t, pool_count> slots{};
  std::uint32_t lone_scratch = 0;  // bytes, for a single row
  std::uint32_t row_scratch = 0;   // bytes, for each row of a block
  std::uint32_t byte_columns = 0;
  std::uint32_t best_rows = 1;  // a longer block would not be faster
};

struct one {
  constexpr operator std::size_t() const { return 1; }
};

template <class Rows>
struct basic_block {
  // Precondition: `memory` has `size.bytes(most_rows)` bytes, and is aligned for any slot.
  LABELFUSE_INLINE basic_block(void* memory, const frame_size& size, Rows most_rows)
      : rows(most_rows), scratch(memory) {
    std::byte* next = static_cast<std::byte*>(memory) + size.scratch_bytes(rows);
    LABELFUSE_UNROLL
    for (std::size_t at = 0; at < pool_count; ++at) {
      pools[at] = next;
      next += size.slots[at] * pool_bytes[at] * rows;
    }
  }

  template <class T>
  [[nodiscard]] LABELFUSE_INLINE T* column(std::size_t slot) const {
    return static_cast<T*>(pools[pool_of<T>()]) + (slot * rows);
  }

  // For each row, the number from 1 of the first check that it failed, or 0. Such a row still goes
  // through the later steps, which is safe because every outcome has a line in every table.
  [[nodiscard]] LABELFUSE_INLINE outcome* refusals() const { return column<outcome>(0); }
  LABELFUSE_INLINE void refuse(std::size_t row, std::uint32_t check) const {
    if (refusals()[row] == 0 && (excused == nullptr || excused[check] == 0))
      refusals()[row] = check;
  }

  Rows rows;
  void* scratch;
  std::array<void*, pool_count> pools{};
  const std::uint8_t* excused = nullptr;  // if any checks do not count, a flag for each number
};

using one_row = basic_block<one>;
using block = basic_block<std::size_t>;

// Calls answer(first, count, slots) for consecutive parts of [begin, end), and returns where the
// rows start that are better taken one by one. A block can have more rows than `count`, which the
// caller fills with copies.
template <class Answer>
LABELFUSE_INLINE std::size_t in_blocks(std::size_t begin, std::size_t end, block slots,
                                       const Answer& answer) {
  for (const std::size_t most_rows = slots.rows; begin + fewest_block_rows <= end;) {
    const std::size_t count = (std::min)(most_rows, end - begin);
    slots.rows = round_up(count, row_multiple);
    answer(begin, count, slots);
    begin += count;
  }
  return begin;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
