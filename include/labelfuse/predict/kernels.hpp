#pragma once

// The steps that are not element-wise, and `run`, which takes a block of rows through any step.
// A step writes from slot `to` on. One that can refuse a row has the check's number in `c`.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "labelfuse/detail/perfect_hash.hpp"
#include "labelfuse/key_traits.hpp"
#include "labelfuse/predict/arithmetic.hpp"
#include "labelfuse/predict/forest_walk.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// The finds turn the key in slot `a` into an outcome: its entry's number, or `count` if it is
// unknown, for which they refuse the row unless `c` is 0.

// `indices` holds the two shifts of a `perfect_layout`, its method, the least and greatest length
// of a key, and then its entries. `integers` holds its multipliers.
LABELFUSE_INLINE std::uint32_t find_key(const step& at, std::string_view key) {
  const std::uint64_t signature = signature_of(key, at.indices[2]);
  // In two shifts, because with one group they add up to 64.
  const std::uint64_t group = signature * golden >> 1U >> (at.indices[0] - 1);
  const auto multiplier = static_cast<std::uint64_t>(at.integers[group]);
  const std::uint32_t entry = at.indices[5 + (signature * multiplier >> at.indices[1])];
  const key_lengths lengths{.shortest = at.indices[3], .longest = at.indices[4]};
  return is_same_string(at.string(entry), key, lengths) ? entry : at.count;
}

// Equal numbers, and any two NaNs, give one word.
template <class T>
LABELFUSE_INLINE std::int64_t key_word(T key) {
  if constexpr (std::is_integral_v<T>) {
    return key;
  } else {
    return static_cast<std::int64_t>(canonical_bits(static_cast<double>(key)));
  }
}

// Where the probe for a key starts, in a table of 2^bits places.
LABELFUSE_INLINE std::size_t first_place(std::int64_t key, std::uint32_t bits) {
  const auto word = static_cast<std::uint64_t>(key);
  return static_cast<std::size_t>((word ^ (word >> 32U)) * golden >> (64 - bits));
}

// `integers` holds the keys, and `indices` 2^b places, each with an entry or `count`.
LABELFUSE_INLINE std::uint32_t find_key(const step& at, std::int64_t key) {
  for (std::size_t place = first_place(key, at.b);; place = (place + 1) & ((1U << at.b) - 1)) {
    const std::uint32_t entry = at.indices[place];
    if (entry == at.count || at.integers[entry] == key) return entry;
  }
}

// `indices` holds the outcomes of the `b` integers from integers[0] on.
LABELFUSE_INLINE std::uint32_t find_in_range(const step& at, std::int64_t key) {
  const auto place = static_cast<std::uint64_t>(key) - static_cast<std::uint64_t>(at.integers[0]);
  return place < at.b ? at.indices[place] : at.count;
}

template <op Code, class T>
LABELFUSE_INLINE void find(const step& at, const frame& row) {
  std::uint32_t outcome = 0;
  if constexpr (Code == op::renumber) {
    // `indices` holds a new outcome for each value of the outcome `a`.
    outcome = at.indices[row.outcomes[at.a]];
  } else if constexpr (Code == op::find_in_range) {
    outcome = find_in_range(at, row.integers[at.a]);
  } else if constexpr (std::is_arithmetic_v<T>) {
    outcome = find_key(at, key_word(row.slots<T>()[at.a]));
  } else {
    outcome = find_key(at, row.texts[at.a]);
  }
  row.outcomes[at.to] = outcome;
  if (outcome == at.count) [[unlikely]] {
    row.refuse(at.c);
  }
}

// MurmurHash3's 32-bit form.
inline std::uint32_t murmur(std::string_view bytes, std::uint32_t hash) {
  const auto scramble = [](std::uint64_t four) {
    return std::rotl(static_cast<std::uint32_t>(four) * 0xCC9E2D51U, 15) * 0x1B873593U;
  };
  const auto size = static_cast<std::uint32_t>(bytes.size());
  for (; bytes.size() >= 4; bytes.remove_prefix(4))
    hash = (std::rotl(hash ^ scramble(load4(bytes.data())), 13) * 5) + 0xE6546B64U;
  std::array<char, 4> tail{};
  for (std::size_t at = 0; at < bytes.size(); ++at) tail[at] = bytes[at];
  hash ^= scramble(load4(tail.data())) ^ size;
  hash = (hash ^ (hash >> 16U)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13U)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16U);
}

// Hashes slot `a` with the seed `b`; of an integer, the lowest `count` bytes.
template <class T>
LABELFUSE_INLINE void hash_slot(const step& at, const frame& row) {
  if constexpr (std::is_integral_v<T>) {
    std::array<char, 8> bytes{};
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<char>(static_cast<std::uint64_t>(row.integers[at.a]) >> (8 * i));
    row.integers[at.to] = murmur({bytes.data(), at.count}, at.b);
  } else {
    row.integers[at.to] = murmur(row.texts[at.a], at.b);
  }
}

// Writes `count` constants from number `first` on.
template <class T>
LABELFUSE_INLINE void fill(const step& at, const frame& row, std::size_t first) {
  for (std::size_t i = 0; i < at.count; ++i) {
    if constexpr (std::is_arithmetic_v<T>) {
      row.slots<T>()[at.to + i] = at.constants<T>()[first + i];
    } else {
      row.texts[at.to + i] = at.string(first + i);
    }
  }
}

// Writes one of `b` lines of `count` constants, by the integer in slot `a`. indices[0] is how far
// below 0 that may be, to count from the end.
template <class T>
LABELFUSE_INLINE void pick(const step& at, const frame& row) {
  std::int64_t line = row.integers[at.a];
  if (line < -std::int64_t{at.indices[0]} || line >= at.b) [[unlikely]] {
    row.refuse(at.c);
    line = 0;
  }
  fill<T>(at, row, static_cast<std::size_t>(line < 0 ? line + at.b : line) * at.count);
}

// Writes only the slots that the outcome `a` changes. `indices` holds where the changes of each
// outcome start, and from `b` on the slot of each change.
template <class T>
LABELFUSE_INLINE void scatter(const step& at, const frame& row) {
  const std::uint32_t outcome = row.outcomes[at.a];
  for (std::size_t i = at.indices[outcome]; i < at.indices[outcome + 1]; ++i)
    row.slots<T>()[at.to + at.indices[at.b + i]] = at.constants<T>()[i];
}

// `count` sums, each of a bias, of `b` slots times their weights, and of a number for each of `a`
// outcomes. The constants are those in that order, in lines of `count`. `indices` holds the slots,
// and then each outcome with the line at which its table starts. This computes Width of the sums.
template <std::size_t Width, class T>
LABELFUSE_INLINE void weigh_part(const step& at, const frame& row, std::size_t first) {
  const auto line = [&](std::size_t number) LABELFUSE_INLINE_LAMBDA {
    return at.constants<T>() + (number * at.count) + first;
  };
  std::array<T, Width> sums;
  for (std::size_t i = 0; i < Width; ++i) sums[i] = line(0)[i];
  for (std::size_t term = 0; term < at.b; ++term) {
    const T x = row.slots<T>()[at.indices[term]];
    std::array<T, Width> products;
    for (std::size_t i = 0; i < Width; ++i) products[i] = x * line(1 + term)[i];
    round_now(products);
    for (std::size_t i = 0; i < Width; ++i) sums[i] += products[i];
  }
  const std::uint32_t* tables = at.indices + at.b;
  for (std::size_t term = 0; term < at.a; ++term) {
    const T* numbers = line(row.outcomes[tables[2 * term]] + tables[(2 * term) + 1]);
    for (std::size_t i = 0; i < Width; ++i) sums[i] += numbers[i];
  }
  for (std::size_t i = 0; i < Width; ++i) row.slots<T>()[at.to + first + i] = sums[i];
}

template <class T>
LABELFUSE_INLINE void weigh(const step& at, const frame& row) {
  std::size_t done = 0;
  for (; done + 16 <= at.count; done += 16) weigh_part<16, T>(at, row, done);
  for (; done + 4 <= at.count; done += 4) weigh_part<4, T>(at, row, done);
  if (at.count % 4 >= 2) weigh_part<2, T>(at, row, done);
  if (at.count % 2 == 1) weigh_part<1, T>(at, row, at.count - 1);
}

// The position of the best of the `count` slots from `a` on. Of equal ones it is the first, or with
// `b` the last.
template <op Code, class T>
LABELFUSE_INLINE void choose(const step& at, const frame& row) {
  const T* x = row.slots<T>() + at.a;
  std::uint32_t best = 0;
  for (std::uint32_t i = 1; i < at.count; ++i) {
    const bool is_better = Code == op::arg_max ? x[i] > x[best] : x[i] < x[best];
    best = is_better || (at.b != 0 && x[i] == x[best]) ? i : best;
  }
  row.integers[at.to] = best;
}

template <op Code, class T>
LABELFUSE_INLINE void run_row(const step& at, const frame& row) {
  if constexpr (is_element_wise(Code)) {
    map_slots<Code, T>(at, row);
  } else if constexpr (Code <= op::renumber) {
    find<Code, T>(at, row);
  } else if constexpr (Code == op::require_whole) {
    if (row.texts[at.a].find(at.string(0)) != std::string_view::npos) row.refuse(at.c);
  } else if constexpr (Code == op::murmur) {
    hash_slot<T>(at, row);
  } else if constexpr (Code == op::fill || Code == op::table) {
    fill<T>(at, row, Code == op::fill ? 0 : std::size_t{row.outcomes[at.a]} * at.count);
  } else if constexpr (Code == op::pick) {
    pick<T>(at, row);
  } else if constexpr (Code == op::copy) {
    for (std::size_t i = 0; i < at.count; ++i)
      row.slots<T>()[at.to + i] = row.slots<T>()[at.indices[i]];
  } else if constexpr (Code == op::scatter) {
    scatter<T>(at, row);
  } else if constexpr (Code == op::weigh) {
    weigh<T>(at, row);
  } else if constexpr (Code == op::softmax) {
    softmax_of<T>(row.slots<T>() + at.a, row.slots<T>() + at.to, at.count);
  } else {
    choose<Code, T>(at, row);
  }
}

// Writes the scores, and a classifier's choice as the outcome `a`.
template <class T>
LABELFUSE_INLINE void score_trees(const forest<T>& trees, const step& at, const block& rows) {
  const forest_rows<T> columns{.numbers = rows.first.slots<T>(),
                               .outcomes = rows.first.outcomes,
                               .number_stride = rows.size.of<T>(),
                               .outcome_stride = rows.size.outcomes,
                               .scores_slot = at.to,
                               .label_slot = at.a};
  predict_forest(trees, columns, rows.rows, rows.scratch);
}

// Both are copied, so that the compiler knows that writing a slot does not change them.
template <op Code, class T>
  requires(takes<T>(Code))
LABELFUSE_INLINE void run(const step& given, const block& given_rows) noexcept {
  const step at = given;
  const block rows = given_rows;
  if constexpr (Code != op::trees) {
    for (std::size_t row = 0; row < rows.rows; ++row) run_row<Code, T>(at, rows[row]);
  } else if constexpr (std::is_same_v<T, float>) {
    score_trees(*at.float_trees, at, rows);
  } else {
    score_trees(*at.double_trees, at, rows);
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
