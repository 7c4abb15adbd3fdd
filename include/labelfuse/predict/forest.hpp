#pragma once

// A tree ensemble as constant data. lanes/forest_row.hpp and lanes/forest_block.hpp run it.
//
// A row first becomes a few small integers, its *keys*: the rank of a number among the thresholds
// that it meets, or the class of an outcome. A tree then has two forms.
//
// **Walked**, a node is one 64-bit word of three fields:
//
//     | place of the first child: 24 | bound: 24 | test: 16 |
//
// Children lie side by side. `test` picks two neighbours among the words that `forest_key::write`
// makes of the row's keys, and every node then takes the same step, which has no branch:
//
//     node = nodes[((node ^ words[test]) + words[test + 1]) >> 40]
//
// | Test     | XOR with        | Then add        | So the child is                         |
// | at_most  | a bound of ones | key, as a bound | the second if key > bound, by the carry |
// | equal    | key, as a bound | a bound of ones | the second if key != bound, likewise    |
// | by_value | a bound of ones | key, as a place | one for each value of the key           |
//
// A leaf has test 0, whose words are zeros. It is its own child, and its bound is its number.
//
// **Swept**, many rows take all the tests of a tree's *crown*, with a row in each byte of a vector.
// The crown is the whole of a small tree, and the top of a large one; below it, rows walk. Its
// exits are numbered from the left, and a row stands at the first exit of the subtree that it has
// reached. Parents come first, and each moves some of the rows at its first exit on to its second
// subtree. Where a tree repeats one test on each level, as CatBoost's do, that test moves rows
// wherever they stand, and the others are left out.

#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>

#include "labelfuse/predict/step.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

struct forest_node {
  enum test : std::uint8_t { at_most, equal, by_value };
  static constexpr unsigned bound_shift = 16;
  static constexpr unsigned place_shift = 40;
  static constexpr std::uint64_t test_mask = 0xFFFF;
  static constexpr std::uint64_t field_mask = 0xFFFFFF;  // of a bound or a place
  static constexpr std::uint64_t ones = field_mask << bound_shift;

  LABELFUSE_INLINE static std::uint64_t child(const std::uint64_t* nodes, std::uint64_t node,
                                              const std::uint64_t* words) {
    const auto test = static_cast<std::size_t>(node & test_mask);
    return nodes[((node ^ words[test]) + words[test + 1]) >> place_shift];
  }
  LABELFUSE_INLINE static std::size_t leaf(std::uint64_t node) {
    return static_cast<std::size_t>((node >> bound_shift) & field_mask);
  }
};

// A sorted list is searched as a complete tree, in which the item i has the children 2i and 2i + 1.
// Each level is then a small table, which one vector instruction can read for many rows.
struct cut_tree {
  static constexpr std::string_view name = "cut_tree";
  auto fields() { return std::tie(start, levels); }

  std::uint32_t start = 0;  // of its 2^levels items, of which the first is not used
  std::uint32_t levels = 0;
};

struct forest_key {
  static constexpr std::string_view name = "forest_key";
  static constexpr std::uint32_t no_classes = ~std::uint32_t{0};
  auto fields() {
    return std::tie(source, cuts, of_nan, first_class, first_word, has_switch, columns);
  }

  // The words start with two zeros, and end with a bound of ones.
  LABELFUSE_INLINE void write(std::uint64_t key, std::uint64_t* words) const {
    words[first_word] = forest_node::ones;
    words[first_word + 1] = key << forest_node::bound_shift;
    if (!has_switch) return;
    words[first_word + 2] = forest_node::ones;
    words[first_word + 3] = key << forest_node::place_shift;
  }

  std::uint32_t source = 0;  // its position among the numbers, or without cuts among the outcomes
  cut_tree cuts{};           // a number's rank is one more than the count of cuts below it
  std::uint32_t of_nan = 0;
  std::uint32_t first_class = no_classes;  // of a table from the rank or the outcome to the key
  std::uint32_t first_word = 0;
  bool has_switch = false;
  std::uint32_t columns = 0;  // how many columns of bytes it gives to the crowns
};

// A row moves by `by` exits if it stands at `from`, and its byte plus `shift` is above `limit` as a
// signed number, which can say > and !=. All but the column repeat one byte four times.
struct crown_test {
  static constexpr std::string_view name = "crown_test";
  auto fields() { return std::tie(column, shift, limit, from, by); }

  std::uint32_t column = 0;
  std::uint32_t shift = 0;
  std::uint32_t limit = 0;
  std::uint32_t from = 0;
  std::uint32_t by = 0;
};

// How many trees a row walks side by side.
inline constexpr std::size_t walked_together = 10;

// Each exit is a node. If all are leaves, the crown may instead have a table of weights for each of
// `scores` scores. Of the trees that are walked together, all have such tables or none.
struct crown {
  static constexpr std::string_view name = "crown";
  auto fields() {
    return std::tie(tests, exits, is_symmetric, has_shifts, first_score, scores, steps);
  }

  std::uint32_t tests = 0;
  std::uint32_t exits = 0;
  bool is_symmetric = false;
  bool has_shifts = false;
  std::uint32_t first_score = 0;
  std::uint32_t scores = 0;
  std::uint32_t steps = 0;  // that its group takes below the crowns, before it looks for leaves
};

// A vector may be read from any item of a table, so each array of tables ends in this many more.
inline constexpr std::size_t table_padding = 64;

// Each result combines the weights of the leaves that a row reaches, in the order of the trees. T
// is float or double: the type of the numbers, the weights and the results.
template <class T>
struct forest_step {
  static constexpr std::string_view name = "forest_step";
  auto fields() {
    return std::tie(results, numbers, outcomes, combine, start, keys, cuts, classes, words, trees,
                    first_steps, nodes, leaf_width, weights, targets, columns, column_cuts, crowns,
                    tests, exits, exit_weights, block_words);
  }

  [[nodiscard]] std::size_t exit_columns() const { return block_words > 0 ? walked_together : 1; }

  slot_range results{};
  slot_list numbers{};
  slot_list outcomes{};
  op combine = op::add;  // or least, or greatest
  T start = 0;

  std::span<const forest_key> keys{};
  std::span<const bits_t<T>> cuts{};  // as `ordered` gives them
  std::span<const std::uint32_t> classes{};
  std::uint32_t words = 0;

  std::uint32_t trees = 0;
  std::uint32_t first_steps = 1;           // that a walk takes before it looks for leaves
  std::span<const std::uint64_t> nodes{};  // the roots come first
  std::uint32_t leaf_width = 1;            // weights of each leaf
  std::span<const T> weights{};
  std::span<const std::uint32_t> targets{};  // the result of each weight; none if all are one sum

  // A byte is a key, or with cuts the count of those below the key. Its top bit is flipped.
  std::span<const cut_tree> columns{};
  std::span<const std::int32_t> column_cuts{};
  std::span<const crown> crowns{};
  std::span<const crown_test> tests{};
  std::span<const std::uint64_t> exits{};
  std::span<const T> exit_weights{};
  std::uint32_t block_words = 0;  // `words`, or 0 if no row of a block walks
};

// The scratch of each row of a block, besides its words and its bytes.
inline constexpr std::size_t forest_row_scratch = 24;

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
