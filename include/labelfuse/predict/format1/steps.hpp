#pragma once

// Runs compiled headers in format 1, row by row. All its steps have the same fields, and each
// kernel says what they mean to it. A step writes from the slot `to` on, and one that can refuse a
// row has the check's number in `c`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>

#include "labelfuse/predict/format1/forest.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::format1 {

struct format {
  // Those up to `where` have the numbers of flat::op.
  // clang-format off
  enum class op : std::uint8_t {
    negate, absolute, exp, log, sqrt, tanh, logistic, floor, ceil, round, to_float, to_double,
    to_int64, to_int32, add, subtract, multiply, divide, power, least, greatest, equal, less,
    less_or_equal, bit_and, bit_or, bit_xor, shift_left, shift_right, sign_extend, where, find,
    find_in_range, renumber, require_whole, murmur, fill, copy, table, pick, scatter, weigh,
    softmax, arg_max, arg_min, trees,
  };
  // clang-format on

  struct step {
    template <class T>
    [[nodiscard]] LABELFUSE_INLINE T constant(std::size_t at) const {
      if constexpr (std::is_arithmetic_v<T>) {
        return std::get<const T*>(std::tuple(floats, doubles, integers))[at];
      } else {
        return {text + text_ends[at], text_ends[at + 1] - text_ends[at]};
      }
    }

    std::uint32_t to = 0, count = 0, a = 0, b = 0, c = 0;
    const std::uint32_t* indices = nullptr;
    const float* floats = nullptr;
    const double* doubles = nullptr;
    const std::int64_t* integers = nullptr;
    const char* text = nullptr;
    const std::uint32_t* text_ends = nullptr;
    const forest<float>* float_trees = nullptr;
    const forest<double>* double_trees = nullptr;
  };

  struct frame_size {
    std::uint32_t floats, doubles, integers, texts, outcomes;
  };

  struct block : flat::one_row {
    LABELFUSE_INLINE const block& operator[](std::size_t /*row*/) const { return *this; }
    [[nodiscard]] LABELFUSE_INLINE std::uint32_t& refusal() const { return *refusals(); }
    template <class T>
    [[nodiscard]] LABELFUSE_INLINE T& at(std::size_t slot) const {
      return *column<T>(slot);
    }
  };

  template <std::size_t Rows, frame_size Size, std::size_t Scratch>
  struct memory {
    static constexpr flat::frame_size size{
        .slots = {Size.texts, Size.doubles, Size.integers, Size.floats, Size.outcomes},
        .lone_scratch = 8 * Scratch};
    LABELFUSE_INLINE block first(std::size_t /*rows*/) {
      const block made{{bytes.data(), size, {}}};
      made.refusal() = 0;
      return made;
    }

    alignas(std::max_align_t) std::array<std::byte, size.bytes(1)> bytes;
  };

  template <frame_size Size>
  static constexpr std::size_t block_rows(std::size_t /*scratch*/) {
    return 1;
  }

  template <class T>
  LABELFUSE_INLINE static void load(const T& item, const block& row, std::size_t slot) {
    row.at<flat::slot_t<T>>(slot) = static_cast<flat::slot_t<T>>(item);
  }
  template <class T, std::size_t N>
  LABELFUSE_INLINE static void load(const std::array<T, N>& items, const block& row,
                                    std::size_t slot) {
    for (const T& item : items) load(item, row, slot++);
  }
  template <class T>
  LABELFUSE_INLINE static void store(T& item, const block& row, std::size_t slot) {
    item = static_cast<T>(row.at<flat::slot_t<T>>(slot));
  }
  template <class T, std::size_t N>
  LABELFUSE_INLINE static void store(std::array<T, N>& items, const block& row, std::size_t slot) {
    for (T& item : items) store(item, row, slot++);
  }

  template <op Code, class T>
  LABELFUSE_INLINE static void run(const step& at, const block& row) {
    if constexpr (Code <= op::where) {
      for (std::size_t i = 0; i < at.count; ++i) map<static_cast<flat::op>(Code), T>(at, row, i);
    } else if constexpr (Code <= op::renumber) {
      row.at<std::uint32_t>(at.to) = find<Code, T>(at, row);
      if (row.at<std::uint32_t>(at.to) == at.count) row.refuse(0, at.c);
    } else if constexpr (Code == op::require_whole) {
      if (row.at<T>(at.a).find(at.constant<T>(0)) != std::string_view::npos) row.refuse(0, at.c);
    } else if constexpr (Code == op::murmur) {
      row.at<std::int64_t>(at.to) =
          flat::hash_of<T>({.seed = at.b, .bytes = at.count}, row.at<T>(at.a));
    } else if constexpr (Code == op::copy) {
      for (std::size_t i = 0; i < at.count; ++i) row.at<T>(at.to + i) = row.at<T>(at.indices[i]);
    } else if constexpr (Code <= op::pick) {
      const std::size_t first = line_of<Code>(at, row) * at.count;
      for (std::size_t i = 0; i < at.count; ++i) row.at<T>(at.to + i) = at.constant<T>(first + i);
    } else if constexpr (Code == op::scatter) {
      const std::uint32_t* changes = at.indices + row.at<std::uint32_t>(at.a);
      for (std::size_t i = changes[0]; i < changes[1]; ++i)
        row.at<T>(at.to + at.indices[at.b + i]) = at.constant<T>(i);
    } else if constexpr (Code == op::weigh) {
      weigh<T>(at, row);
    } else if constexpr (Code == op::softmax) {
      softmax<T>(&row.at<T>(at.a), &row.at<T>(at.to), at.count);
    } else if constexpr (Code == op::trees) {
      row.at<std::uint32_t>(at.a) = predict(
          *std::get<const forest<T>*>(std::pair(at.float_trees, at.double_trees)), row.column<T>(0),
          row.refusals(), row.column<T>(at.to), static_cast<std::uint64_t*>(row.scratch));
    } else {
      flat::native::run_step<Code == op::arg_max ? flat::op::arg_max : flat::op::arg_min>(
          flat::reduce_step<T>{{at.to, 1}, {at.a, at.count}, at.b != 0}, row);
    }
  }

 private:
  // An operand whose top bit is set is a position among the constants.
  template <class T>
  LABELFUSE_INLINE static T operand(const step& at, const block& row, std::uint32_t first,
                                    std::size_t i) {
    return first >> 31U != 0 ? at.constant<T>((first & 0x7FFFFFFFU) + i) : row.at<T>(first + i);
  }

  // The C library's functions gave this format its bits.
  template <flat::op Code, class T>
  LABELFUSE_INLINE static void map(const step& at, const block& row, std::size_t i) {
    const T x = operand<T>(at, row, at.a, i);
    const T y = flat::is_unary(Code) ? x : operand<T>(at, row, at.b, i);
    auto& result = row.at<flat::result_t<Code, T>>(at.to + i);
    // clang-format off
    if constexpr (Code == flat::op::where) result = operand<std::int64_t>(at, row, at.c, i) != 0 ? x : y;
    else if constexpr (Code == flat::op::exp) result = std::exp(x);
    else if constexpr (Code == flat::op::log) result = std::log(x);
    else if constexpr (Code == flat::op::tanh) result = std::tanh(x);
    else if constexpr (Code == flat::op::logistic) result = 1 / (1 + std::exp(-x));
    else result = flat::native::compute<Code>(x, y);
    // clang-format on
  }

  // The entry of the key in slot `a`, or `count` if it has none.
  template <op Code, class T>
  LABELFUSE_INLINE static std::uint32_t find(const step& at, const block& row) {
    if constexpr (Code == op::renumber) {
      return at.indices[row.at<std::uint32_t>(at.a)];
    } else if constexpr (Code == op::find_in_range) {
      const auto place =
          static_cast<std::uint64_t>(row.at<T>(at.a)) - static_cast<std::uint64_t>(at.integers[0]);
      return place < at.b ? at.indices[place] : at.count;
    } else if constexpr (std::is_arithmetic_v<T>) {
      // Linear probing among 2^b places.
      const std::uint64_t key =
          key_word(std::conditional_t<std::is_integral_v<T>, T, double>{row.at<T>(at.a)});
      for (std::uint64_t place = (key ^ (key >> 32U)) * golden >> (64 - at.b);; ++place) {
        const std::uint32_t entry = at.indices[place & ((1U << at.b) - 1)];
        if (entry == at.count || static_cast<std::uint64_t>(at.integers[entry]) == key)
          return entry;
      }
    } else {
      // A perfect hash: its two shifts, its method, its keys' least and greatest length, its slots.
      const std::uint64_t signature = signature_of(row.at<T>(at.a), at.indices[2]);
      const auto multiplier =
          static_cast<std::uint64_t>(at.integers[signature * golden >> 1U >> (at.indices[0] - 1)]);
      const std::uint32_t entry = at.indices[5 + (signature * multiplier >> at.indices[1])];
      return is_same_string(at.constant<T>(entry), row.at<T>(at.a), {at.indices[3], at.indices[4]})
                 ? entry
                 : at.count;
    }
  }

  // A pick has `b` lines, and its integer may be indices[0] below 0, to count from the end.
  template <op Code>
  LABELFUSE_INLINE static std::size_t line_of(const step& at, const block& row) {
    if constexpr (Code != op::pick) return Code == op::table ? row.at<std::uint32_t>(at.a) : 0;
    const std::int64_t line = row.at<std::int64_t>(at.a);
    if (line >= -std::int64_t{at.indices[0]} && line < at.b)
      return static_cast<std::size_t>(line < 0 ? line + at.b : line);
    row.refuse(0, at.c);
    return 0;
  }

  // `count` sums, each of a bias, of `b` slots times their weights, and of a line for each of `a`
  // outcomes. `indices` holds the slots, and then each outcome with the start of its table.
  template <class T>
  LABELFUSE_INLINE static void weigh(const step& at, const block& row) {
    const std::uint32_t* tables = at.indices + at.b;
    for (std::size_t i = 0; i < at.count; ++i) {
      const auto item = [&](std::size_t line) LABELFUSE_INLINE_LAMBDA {
        return at.constant<T>((line * at.count) + i);
      };
      T sum = item(0);
      for (std::size_t term = 0; term < at.b; ++term)
        sum += flat::native::rounded(row.at<T>(at.indices[term]) * item(1 + term));
      for (std::size_t term = 0; term < at.a; ++term)
        sum += item(row.at<std::uint32_t>(tables[2 * term]) + tables[(2 * term) + 1]);
      row.at<T>(at.to + i) = sum;
    }
  }
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::format1
