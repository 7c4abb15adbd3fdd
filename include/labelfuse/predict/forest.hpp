#pragma once

// A tree ensemble as constant data. forest_walk.hpp and forest_sweep.hpp find the leaves of rows
// in it, and forest_scores.hpp makes scores of them.
//
// A row first becomes a few small integers, its *keys*: the rank of a number among the thresholds
// that it meets, or the class of a source's outcome. A node is one 64-bit word of three fields:
//
//     | place of the first child: 24 | bound: 24 | test: 16 |
//
// Children lie side by side. `test` picks two neighbours among the words that `write_key` makes of
// the row's keys, and every node then takes the same step, which has no branch:
//
//     node = nodes[((node ^ words[test]) + words[test + 1]) >> 40]
//
// | Test     | XOR with        | Then add        | So the child is                         |
// | at_most  | a bound of ones | key, as a bound | the second if key > bound, by the carry |
// | equal    | key, as a bound | a bound of ones | the second if key != bound, likewise    |
// | by_value | a bound of ones | key, as a place | one for each value of the key           |
//
// A leaf has test 0, whose words are zeros. It is its own child, and its bound is its number.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct forest_node {
  enum test : std::uint8_t { at_most, equal, by_value };
  static constexpr unsigned bound_shift = 16;
  static constexpr unsigned place_shift = 40;
  static constexpr std::uint64_t test_mask = 0xFFFF;
  static constexpr std::uint64_t field_mask = 0xFFFFFF;  // of a bound or a place

  // Where the words of a key start. Those of leaves come before all keys.
  static constexpr std::size_t words_before(std::size_t key) noexcept { return 2 + (4 * key); }

  LABELFUSE_INLINE static void write_key(std::uint64_t key, std::uint64_t* words) noexcept {
    words[0] = words[2] = field_mask << bound_shift;
    words[1] = key << bound_shift;
    words[3] = key << place_shift;
  }
};

// Generated headers store the numbers of these three.
enum class forest_aggregate : std::uint8_t { average, sum, min, max };
enum class forest_transform : std::uint8_t { none, logistic, softmax, softmax_zero, probit };
enum class forest_labels : std::uint8_t {
  none,
  largest,     // the class with the largest score
  above_zero,  // two classes; a lone score s gives -s and s
  above_half,  // two classes; a lone score s gives 1 - s and s
};

struct forest_shape {
  static constexpr std::size_t group = 10;   // trees that a row walks side by side
  static constexpr std::size_t sweep = 64;   // rows that sweep a tree side by side
  static constexpr std::size_t block = 128;  // a call gains little from more rows

  // How many of these rows walk together. Their words take up to 64 KiB.
  [[nodiscard]] constexpr std::size_t walked_rows(std::size_t rows) const noexcept {
    if (rows <= 1) return 1;
    return std::clamp<std::size_t>(8192 / forest_node::words_before(keys), 1, rows);
  }
  // How many words of scratch memory a call with this many rows needs.
  [[nodiscard]] constexpr std::size_t scratch(std::size_t rows) const noexcept {
    const std::size_t swept = rows > 1 ? columns * sweep / sizeof(std::uint64_t) : 0;
    return (std::max)(walked_rows(rows) * forest_node::words_before(keys), swept);
  }

  std::uint32_t trees = 0;
  std::uint32_t first_steps = 1;  // that a walk takes before it looks for leaves
  std::uint32_t keys = 0;
  std::uint32_t columns = 0;  // of its sweeps, if it has any
  std::uint32_t scores = 0;   // of each row
  std::uint32_t bases = 0;    // how many scores have a base value
  bool is_one_sum = false;    // each leaf has one weight, which is added to the first score
  forest_aggregate aggregate = forest_aggregate::sum;
  forest_transform transform = forest_transform::none;
  forest_labels labels = forest_labels::none;
};

// An integer that sorts as the number does, with one zero. NaNs lie beyond the infinities. No flag
// of the compiler or the processor changes how integers compare.
template <class T>
constexpr std::int64_t ordered(T number) noexcept {
  using bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  const auto raw = std::int64_t{std::bit_cast<bits>(number)};
  const std::int64_t sign = raw >> 63;
  return ((raw & (std::numeric_limits<bits>::max)()) ^ sign) - sign;
}

// The largest `ordered` value that is no NaN.
template <class T>
inline constexpr std::int64_t ordered_infinity = sizeof(T) == 4 ? 0x7F800000 : 0x7FF0000000000000;

// The first of some rows. A row's scores lie among its numbers, and its label among its outcomes.
template <class T>
struct forest_rows {
  [[nodiscard]] LABELFUSE_INLINE forest_rows from(std::size_t row) const noexcept {
    forest_rows later = *this;
    later.numbers += row * number_stride;
    later.outcomes += row * outcome_stride;
    return later;
  }
  [[nodiscard]] LABELFUSE_INLINE T* scores() const noexcept { return numbers + scores_slot; }

  T* numbers = nullptr;               // the opaque features, by slot
  std::uint32_t* outcomes = nullptr;  // by source; each is below its source's count
  std::size_t number_stride = 0;      // from row to row
  std::size_t outcome_stride = 0;
  std::size_t scores_slot = 0;
  std::size_t label_slot = 0;
};

// How to find one key. That of a source has no cuts.
struct forest_key {
  enum : std::uint8_t { slot, start, cut_count, of_nan, is_exact, key_items };

  // One more than the number of cuts below the number. The last cut is above all numbers, and if
  // the key is exact, it stands for those that are no cut.
  template <class T>
  [[nodiscard]] LABELFUSE_INLINE std::uint32_t rank(T number) const noexcept {
    const std::int64_t value = ordered(number);
    const std::int64_t* own = cuts + items[start];
    std::size_t below = 0;
    for (std::size_t count = items[cut_count]; count > 1; count -= count / 2) {
      const std::size_t middle = below + (count / 2);
      below = own[middle - 1] < value ? middle : below;
    }
    if (value > ordered_infinity<T> || value < -ordered_infinity<T>) return items[of_nan];
    const bool is_other = items[is_exact] != 0 && own[below] != value;
    return is_other ? items[cut_count] : static_cast<std::uint32_t>(below + 1);
  }

  template <class T>
  [[nodiscard]] LABELFUSE_INLINE std::uint32_t of(const forest_rows<T>& row) const noexcept {
    return items[cut_count] == 0 ? classes[items[start] + row.outcomes[items[slot]]]
                                 : rank(row.numbers[items[slot]]);
  }

  const std::uint32_t* items;
  const std::int64_t* cuts;
  const std::uint32_t* classes;
};

// T is float or double: the type of the features, the weights and the scores.
template <class T>
struct forest {
  [[nodiscard]] const T* weights() const noexcept { return numbers + shape.bases; }
  [[nodiscard]] LABELFUSE_INLINE forest_key key(std::size_t number) const noexcept {
    return {keys + (number * forest_key::key_items), cuts, classes};
  }

  forest_shape shape;
  const std::uint64_t* nodes;   // the roots come first
  const std::uint32_t* sweeps;  // the trees once more, if they are small
  const std::uint32_t* keys;
  const std::int64_t* cuts;          // for each key of a number, ascending, as `ordered` gives them
  const std::uint32_t* classes;      // for each key of a source, by outcome
  const std::uint32_t* leaf_starts;  // in `targets` and the weights; unused if it is one sum
  const std::uint32_t* targets;
  const T* numbers;  // the base values, and then the weights
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
