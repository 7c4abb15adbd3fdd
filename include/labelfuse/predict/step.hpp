#pragma once

// A compiled model is a *flat program*: a list of steps without jumps, which every row goes
// through. A step reads and writes the row's *slots*. There is an array of slots for each of four
// types, in which bools and narrow integers are int64, and a fifth for the *outcomes* of sources.
//
// Generated headers store steps: a change of their meaning needs a new format in compiled.hpp.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "labelfuse/detail/platform.hpp"
#include "labelfuse/predict/forest.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// clang-format off
enum class op : std::uint8_t {
  // Element-wise, in arithmetic.hpp: of one operand, of two, and of three.
  negate, absolute, exp, log, sqrt, tanh, logistic, floor, ceil, round,
  to_float, to_double, to_int64, to_int32,
  add, subtract, multiply, divide, power, least, greatest, equal, less, less_or_equal,
  bit_and, bit_or, bit_xor, shift_left, shift_right, sign_extend,
  where,
  // The others, in kernels.hpp.
  find, find_in_range, renumber, require_whole, murmur,
  fill, copy, table, pick, scatter, weigh, softmax, arg_max, arg_min, trees,
};
// clang-format on

inline constexpr std::size_t op_count = static_cast<std::size_t>(op::trees) + 1;

// An operand with this bit is a position in the step's constants, and without it a slot.
inline constexpr std::uint32_t constant_bit = 1U << 31U;

// Each kernel says what the fields mean to it.
struct step {
  template <class T>
  [[nodiscard]] LABELFUSE_INLINE const T* constants() const {
    if constexpr (std::is_same_v<T, float>) {
      return floats;
    } else if constexpr (std::is_same_v<T, double>) {
      return doubles;
    } else {
      return integers;
    }
  }

  [[nodiscard]] LABELFUSE_INLINE std::string_view string(std::size_t at) const {
    return {text + text_ends[at], text_ends[at + 1] - text_ends[at]};
  }

  std::uint32_t to = 0;
  std::uint32_t count = 0;
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t c = 0;
  const std::uint32_t* indices = nullptr;
  const float* floats = nullptr;
  const double* doubles = nullptr;
  const std::int64_t* integers = nullptr;
  const char* text = nullptr;
  const std::uint32_t* text_ends = nullptr;  // starts with 0
  const forest<float>* float_trees = nullptr;
  const forest<double>* double_trees = nullptr;
};

// One row's slots.
struct frame {
  template <class T>
  [[nodiscard]] LABELFUSE_INLINE T* slots() const {
    if constexpr (std::is_same_v<T, float>) {
      return floats;
    } else if constexpr (std::is_same_v<T, double>) {
      return doubles;
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      return texts;
    } else {
      return integers;
    }
  }

  // The number, from 1, of the first check that the row failed, or 0. Such a row still goes through
  // the later steps, which is safe because every outcome has a value in every table.
  [[nodiscard]] LABELFUSE_INLINE std::uint32_t& refusal() const { return outcomes[0]; }
  LABELFUSE_INLINE void refuse(std::uint32_t check) const {
    if (refusal() == 0) refusal() = check;
  }

  float* floats;
  double* doubles;
  std::int64_t* integers;
  std::string_view* texts;
  std::uint32_t* outcomes;
};

// The type of the slots that hold a T.
template <class T>
using slot_t = std::conditional_t<std::is_integral_v<T>, std::int64_t, T>;

// How many slots a row has.
struct frame_size {
  template <class T>
  [[nodiscard]] LABELFUSE_INLINE std::size_t of() const {
    if constexpr (std::is_floating_point_v<T>) {
      return std::is_same_v<T, float> ? floats : doubles;
    } else {
      return std::is_integral_v<T> ? integers : texts;
    }
  }

  std::uint32_t floats = 0;
  std::uint32_t doubles = 0;
  std::uint32_t integers = 0;
  std::uint32_t texts = 0;
  std::uint32_t outcomes = 1;
};

// Rows that go through each step together, so that the step's tables are fetched once.
struct block {
  LABELFUSE_INLINE frame operator[](std::size_t row) const {
    return {.floats = first.floats + (row * size.floats),
            .doubles = first.doubles + (row * size.doubles),
            .integers = first.integers + (row * size.integers),
            .texts = first.texts + (row * size.texts),
            .outcomes = first.outcomes + (row * size.outcomes)};
  }

  frame first;
  frame_size size;
  std::size_t rows;
  std::uint64_t* scratch;  // as much as any forest of the program needs for these rows
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
