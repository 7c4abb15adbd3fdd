#pragma once

// A tree ensemble as constant data, and the kernels that score rows with it.
//
// A row first becomes a few small integers, its *keys*: the rank of a number among the thresholds
// that it meets, or the class of a source's outcome. Every node then takes the same step, which has
// no branch, so that many trees or rows are walked side by side:
//
//     next = node.first + min(tables[node.table + keys[node.key]], node.cap)
//
// A plain split has two children, and a cap of 1. A chain of splits on one column is one node with
// many children. A leaf has a cap of 0, and is its own child.
// graph/detail/compile/forest_layout.hpp says how a chain on several columns uses the cap.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

#include "labelfuse/detail/platform.hpp"
#include "labelfuse/predict/forest_sweep.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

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
  // How many words of scratch memory a call with this many rows needs.
  [[nodiscard]] constexpr std::size_t scratch(std::size_t rows) const noexcept {
    return rows < lanes ? std::size_t{keys} + scores : (std::size_t{keys} + scores) * block;
  }

  static constexpr std::size_t lanes = 8;    // rows whose keys are found side by side
  static constexpr std::size_t block = 128;  // rows that go through a tree before the next tree

  std::uint32_t trees = 0;
  std::uint32_t keys = 0;
  std::uint32_t scores = 0;  // of each row
  std::uint32_t bases = 0;   // how many scores have a base value
  forest_aggregate aggregate = forest_aggregate::sum;
  forest_transform transform = forest_transform::none;
  forest_labels labels = forest_labels::none;
  bool is_one_sum = false;  // each leaf has one weight, which is added to the first score
  bool has_sweeps = false;
};

// The words of a node. `first`, the cap and the items of tables count words, not nodes. Those of a
// leaf hold its number in place of a table.
enum : std::uint8_t { node_table, node_first, node_key_and_cap, node_words };
// The words of a key. That of a source has no cuts, and starts in `classes`.
enum : std::uint8_t { key_slot, key_start, key_cuts, key_of_nan, key_words };

// T is float or double: the type of the features, the weights and the scores.
template <class T>
struct forest {
  forest_shape shape;
  const std::uint32_t* nodes;  // the roots come first
  const std::uint8_t* tables;
  const std::uint32_t* keys;
  const std::int64_t* cuts;          // for each key of a number, ascending, as `ordered` gives them
  const std::uint32_t* classes;      // for each key of a source, by outcome
  const std::uint32_t* leaf_starts;  // in `weights` and `targets`; unused if it is one sum
  const std::uint32_t* targets;
  const std::uint32_t* sweeps;  // the trees once more, if they are small
  const T* weights;
  const T* bases;
};

// Items of rows, in either order: {data, 1, width} has whole rows, and {data, rows, 1} columns.
template <class T>
struct strided {
  [[nodiscard]] T& operator()(std::size_t row, std::size_t item) const noexcept {
    return data[(row * row_stride) + (item * item_stride)];
  }
  [[nodiscard]] strided from(std::size_t row) const noexcept {
    return {data != nullptr ? data + (row * row_stride) : nullptr, item_stride, row_stride};
  }

  T* data = nullptr;
  std::size_t item_stride = 1;
  std::size_t row_stride = 0;
};

template <class T>
struct forest_rows {
  [[nodiscard]] forest_rows from(std::size_t row) const noexcept {
    return {numbers.from(row), outcomes.from(row), scores.from(row), labels.from(row)};
  }

  strided<const T> numbers{};               // the opaque features, by slot
  strided<const std::uint32_t> outcomes{};  // by source; each is below its source's count
  strided<T> scores{};
  strided<std::uint32_t> labels{};  // one for each row, if it is a classifier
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

// One more than the number of cuts below each value, which leaves 0 for NaN. Precondition: there
// is a cut.
template <class T, std::size_t Count>
LABELFUSE_INLINE void rank_among(const std::int64_t* cuts, std::uint32_t count,
                                 std::uint32_t of_nan,
                                 const std::array<std::int64_t, Count>& values,
                                 std::uint32_t* ranks) noexcept {
  std::array<std::uint32_t, Count> below{};
  for (; count > 1; count -= count / 2) {
    const std::uint32_t half = count / 2;
    for (std::size_t at = 0; at < Count; ++at)
      below[at] += half & (0U - (cuts[below[at] + half - 1] < values[at] ? 1U : 0U));
  }
  for (std::size_t at = 0; at < Count; ++at) {
    const bool is_nan = values[at] > ordered_infinity<T> || values[at] < -ordered_infinity<T>;
    ranks[at] = is_nan ? of_nan : below[at] + (cuts[below[at]] < values[at] ? 2U : 1U);
  }
}

// The keys of `Rows` rows, with the rows of each key side by side, and `Stride` from key to key.
template <std::size_t Rows, std::size_t Stride = Rows, class T>
void find_keys(const forest<T>& model, const forest_rows<T>& rows, std::uint32_t* found) noexcept {
  const std::uint32_t* key = model.keys;
  for (std::size_t left = model.shape.keys; left > 0; --left, key += key_words, found += Stride) {
    if (key[key_cuts] == 0) {
      for (std::size_t row = 0; row < Rows; ++row)
        found[row] = model.classes[key[key_start] + rows.outcomes(row, key[key_slot])];
    } else {
      std::array<std::int64_t, Rows> values{};
      for (std::size_t row = 0; row < Rows; ++row)
        values[row] = ordered(rows.numbers(row, key[key_slot]));
      rank_among<T>(model.cuts + key[key_start], key[key_cuts], key[key_of_nan], values, found);
    }
  }
}

// Finds the leaves of `count` walks, at most a block: with one row, in the trees from `tree` on;
// with a block of rows, in that tree. Each pass takes one step of every walk that has not ended.
template <std::size_t Rows>
void walk(const std::uint32_t* nodes, const std::uint8_t* tables, const std::uint32_t* keys,
          std::size_t tree, std::size_t count, std::uint32_t* leaves) noexcept {
  // NOLINTBEGIN(*-member-init): each item is written before it is read
  std::array<std::uint32_t, forest_shape::block> at;
  std::array<std::uint32_t, forest_shape::block> unfinished;
  // NOLINTEND(*-member-init)
  std::size_t left = 0;
  const auto step = [&](std::size_t from, std::size_t lane) LABELFUSE_INLINE_LAMBDA {
    const std::uint32_t* node = nodes + from;
    const std::size_t key = node[node_key_and_cap] >> 8U;
    const std::uint32_t found =
        tables[node[node_table] + keys[(key * Rows) + (Rows == 1 ? 0 : lane)]];
    const std::uint32_t cap = node[node_key_and_cap] & 0xFFU;
    const std::uint32_t next = node[node_first] + (found < cap ? found : cap);
    at[lane] = next;
    unfinished[left] = static_cast<std::uint32_t>(lane);
    left += ((nodes[std::size_t{next} + node_key_and_cap] & 0xFFU) + 0xFFU) >> 8U;  // 0 at a leaf
  };
  for (std::size_t lane = 0; lane < count; ++lane)
    step((tree + (Rows == 1 ? lane : 0)) * node_words, lane);
  while (left > 0) {
    for (std::size_t place = 0, end = std::exchange(left, 0); place < end; ++place)
      step(at[unfinished[place]], unfinished[place]);
  }
  for (std::size_t lane = 0; lane < count; ++lane) leaves[lane] = nodes[at[lane] + node_table];
}

// `seen` says which of the row's scores a leaf has had a weight for.
template <class T>
LABELFUSE_INLINE void add_leaf(const forest<T>& model, std::uint32_t leaf, strided<T> scores,
                               std::uint32_t* seen) noexcept {
  const forest_aggregate how = model.shape.aggregate;
  for (std::uint32_t at = model.leaf_starts[leaf], end = model.leaf_starts[leaf + 1]; at < end;
       ++at) {
    const std::uint32_t target = model.targets[at];
    const T weight = model.weights[at];
    T& score = scores(0, target);
    if (how < forest_aggregate::min) {
      score += weight;
    } else if (seen[target] == 0 ||
               (how == forest_aggregate::min ? weight < score : weight > score)) {
      score = weight;
    }
    seen[target] = 1;
  }
}

inline float forest_logistic(float score) noexcept {
  const float of_magnitude = 1 / (1 + std::exp(-std::abs(score)));
  return score < 0 ? 1 - of_magnitude : of_magnitude;
}

// By Winitzki's approximation of the inverse error function, as in ONNX Runtime.
inline float forest_probit(float share) noexcept {
  constexpr float a = 0.147F;
  const float x = (2 * share) - 1;
  const float log = std::log((1 - x) * (1 + x));
  const float middle = (2 / (std::numbers::pi_v<float> * a)) + (0.5F * log);
  const float size = std::sqrt(std::sqrt((middle * middle) - (1 / a * log)) - middle);
  return std::numbers::sqrt2_v<float> * (x < 0 ? -size : size);
}

// ONNX Runtime computes these in float, whatever T is.
template <class T>
void transform_scores(forest_transform how, strided<T> scores, std::size_t count) noexcept {
  const auto score = [&](std::size_t at) { return static_cast<float>(scores(0, at)); };
  if (how == forest_transform::none) return;
  if (how == forest_transform::logistic || how == forest_transform::probit) {
    for (std::size_t at = 0; at < count; ++at) {
      scores(0, at) =
          how == forest_transform::logistic ? forest_logistic(score(at)) : forest_probit(score(at));
    }
    return;
  }
  float largest = std::numeric_limits<float>::lowest();
  for (std::size_t at = 0; at < count; ++at) largest = (std::max)(largest, score(at));
  float total = 0;
  for (std::size_t at = 0; at < count; ++at) {
    if (how == forest_transform::softmax || std::abs(score(at)) > 1e-7F) {
      scores(0, at) = std::exp(score(at) - largest);
      total += score(at);
    } else {
      scores(0, at) *= std::exp(-largest);
    }
  }
  for (std::size_t at = 0; at < count; ++at) scores(0, at) /= total;
}

// The cases of two classes are ONNX Runtime 1.24's; ONNX does not define them.
template <class T>
std::uint32_t finish_two_classes(const forest<T>& model, strided<T> scores,
                                 const std::uint32_t* seen) noexcept {
  const forest_shape& shape = model.shape;
  T& first = scores(0, 0);
  T& second = scores(0, 1);
  if (shape.bases == 2 && seen[1] != 0) {
    second = model.bases[1] + first;
    first = seen[0] != 0 ? -second : 0;
  } else {
    for (std::size_t at = 0; at < shape.bases; ++at) {
      if (seen[at] != 0) scores(0, at) += model.bases[at];
    }
  }
  const T deciding = seen[1] != 0 ? second : first;
  const bool is_share = shape.labels == forest_labels::above_half;
  if (shape.bases == 2 || seen[1] != 0) {
    transform_scores(shape.transform, scores, 2);
  } else if (!is_share && shape.transform == forest_transform::logistic) {
    const auto score = static_cast<float>(first);
    const float likelier = forest_logistic(std::abs(score));
    const std::array<float, 2> shares{likelier, 1 - likelier};
    first = shares[score > 0 ? 1 : 0];
    second = shares[score < 0 ? 1 : 0];
  } else {
    second = first;
    first = is_share ? 1 - second : -second;
  }
  return deciding > (is_share ? T{0.5} : T{0}) ? 1 : 0;
}

// From the trees' totals to the row's scores and label.
template <class T>
void finish_row(const forest<T>& model, const forest_rows<T>& row,
                const std::uint32_t* seen) noexcept {
  const forest_shape& shape = model.shape;
  if (shape.labels >= forest_labels::above_zero) {
    row.labels(0, 0) = finish_two_classes(model, row.scores, seen);
    return;
  }
  std::uint32_t best = shape.scores;
  for (std::uint32_t at = 0; at < shape.scores; ++at) {
    T& score = row.scores(0, at);
    if (shape.aggregate == forest_aggregate::average) score /= static_cast<T>(shape.trees);
    // A regressor's score that no leaf has touched stays 0, whatever its base value.
    if (seen[at] == 0 && (shape.labels == forest_labels::none || at >= shape.bases)) continue;
    if (at < shape.bases) score += model.bases[at];
    if (best == shape.scores || score > row.scores(0, best)) best = at;
  }
  if (shape.labels == forest_labels::largest) row.labels(0, 0) = best;
  transform_scores(shape.transform, row.scores, shape.scores);
}

template <class T>
void start_row(const forest_shape& shape, strided<T> scores, std::uint32_t* seen) noexcept {
  for (std::size_t at = 0; at < shape.scores; ++at) {
    scores(0, at) = 0;
    seen[at] = at == 0 && shape.is_one_sum ? 1 : 0;
  }
}

// Scores one row. `scratch` has `model.shape.scratch(1)` words.
template <class T>
void predict_forest(const forest<T>& model, const forest_rows<T>& row,
                    std::uint32_t* scratch) noexcept {
  const forest_shape& shape = model.shape;
  std::uint32_t* seen = scratch + shape.keys;
  find_keys<1>(model, row, scratch);
  start_row(shape, row.scores, seen);
  T sum = 0;
  for (std::size_t first = 0; first < shape.trees; first += forest_shape::block) {
    const std::size_t count = (std::min<std::size_t>)(forest_shape::block, shape.trees - first);
    std::array<std::uint32_t, forest_shape::block> leaves;  // NOLINT(*-member-init)
    walk<1>(model.nodes, model.tables, scratch, first, count, leaves.data());
    for (std::size_t lane = 0; lane < count; ++lane) {
      if (shape.is_one_sum) {
        sum += model.weights[leaves[lane]];
      } else {
        add_leaf(model, leaves[lane], row.scores, seen);
      }
    }
  }
  if (shape.is_one_sum) row.scores(0, 0) = sum;
  finish_row(model, row, seen);
}

// Scores at most a block of rows. leaves_in(tree) points to their leaves, and is asked in order.
template <class T, class Leaves>
void add_trees(const forest<T>& model, const forest_rows<T>& rows, std::size_t count,
               std::uint32_t* seen, const Leaves& leaves_in) noexcept {
  const forest_shape& shape = model.shape;
  for (std::size_t row = 0; row < count; ++row)
    start_row(shape, rows.scores.from(row), seen + (row * shape.scores));
  std::array<T, forest_shape::block> sums{};
  for (std::size_t tree = 0; tree < shape.trees; ++tree) {
    const auto* leaves = leaves_in(tree);
    if (shape.is_one_sum) {
      const T* weights = model.weights;
      for (std::size_t row = 0; row < count; row += 4) {
        [&]<std::size_t... Lane>(std::index_sequence<Lane...>) LABELFUSE_INLINE_LAMBDA {
          ((sums[row + Lane] += weights[leaves[row + Lane]]), ...);
        }(std::make_index_sequence<4>());
      }
    } else {
      for (std::size_t row = 0; row < count; ++row)
        add_leaf(model, leaves[row], rows.scores.from(row), seen + (row * shape.scores));
    }
  }
  for (std::size_t row = 0; row < count; ++row) {
    if (shape.is_one_sum) rows.scores(row, 0) = sums[row];
    finish_row(model, rows.from(row), seen + (row * shape.scores));
  }
}

// Precondition: `count` is a multiple of the lanes, and at most a block.
template <class T>
void predict_block(const forest<T>& model, const forest_rows<T>& rows, std::size_t count,
                   std::uint32_t* scratch) noexcept {
  constexpr std::size_t lanes = forest_shape::lanes;
  constexpr std::size_t block = forest_shape::block;
  for (std::size_t row = 0; row < count; row += lanes)
    find_keys<lanes, block>(model, rows.from(row), scratch + row);
  std::array<std::uint32_t, forest_shape::block> leaves{};
  add_trees(model, rows, count, scratch + (block * model.shape.keys), [&](std::size_t tree) {
    walk<block>(model.nodes, model.tables, scratch, tree, count, leaves.data());
    return leaves.data();
  });
}

#ifdef LABELFUSE_SWEEPS
// Precondition: `count` is a multiple of the lanes, and at most `sweep_rows`.
template <class T>
void predict_by_sweeps(const forest<T>& model, const forest_rows<T>& rows, std::size_t count,
                       std::uint32_t* scratch) noexcept {
  constexpr std::size_t lanes = forest_shape::lanes;
  const forest_shape& shape = model.shape;
  std::uint32_t* seen = scratch + (lanes * shape.keys);
  auto* keys = reinterpret_cast<std::byte*>(seen + (sweep_rows * shape.scores));
  for (std::size_t row = 0; row < sweep_rows; row += lanes) {
    if (row < count) find_keys<lanes>(model, rows.from(row), scratch);
    for (std::size_t key = 0; key < shape.keys; ++key) {
      std::array<std::uint16_t, lanes> narrow{};
      for (std::size_t lane = 0; lane < lanes; ++lane)
        narrow[lane] = static_cast<std::uint16_t>(scratch[(key * lanes) + lane]);
      std::memcpy(keys + (((key * sweep_rows) + row) * 2), narrow.data(), sizeof narrow);
    }
  }
  const std::uint32_t* steps = model.sweeps;
  std::array<std::uint16_t, sweep_rows> leaves{};
  add_trees(model, rows, count, seen, [&](std::size_t /*tree*/) {
    steps = sweep(steps, keys, leaves.data(), std::make_index_sequence<sweep_rows / lanes>());
    return leaves.data();
  });
}
#endif

// Scores any number of rows, each to the bits that it has alone. `scratch` has
// `model.shape.scratch(count)` words.
template <class T>
void predict_forest(const forest<T>& model, const forest_rows<T>& rows, std::size_t count,
                    std::uint32_t* scratch) noexcept {
  const std::size_t in_blocks = count - (count % forest_shape::lanes);
  std::size_t done = 0;
#ifdef LABELFUSE_SWEEPS
  while (model.shape.has_sweeps && in_blocks - done >= sweep_rows / 2) {
    const std::size_t some = (std::min)(sweep_rows, in_blocks - done);
    predict_by_sweeps(model, rows.from(done), some, scratch);
    done += some;
  }
#endif
  for (std::size_t row = done; row < in_blocks; row += forest_shape::block)
    predict_block(model, rows.from(row), (std::min)(forest_shape::block, in_blocks - row), scratch);
  for (std::size_t row = in_blocks; row < count; ++row)
    predict_forest(model, rows.from(row), scratch);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
