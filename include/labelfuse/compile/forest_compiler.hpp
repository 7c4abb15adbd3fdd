#pragma once

// From a tree ensemble's node to the data that predict/forest.hpp describes.

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "labelfuse/compile/forest_data.hpp"
#include "labelfuse/compile/forest_keys.hpp"
#include "labelfuse/compile/forest_layout.hpp"
#include "labelfuse/compile/forest_sweeps.hpp"
#include "labelfuse/ir/tree_scores.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct compiled_forest {
  forest_data data;
  raw_column labels;  // of a classifier: what each label index stands for
};

// Stores the base values and the leaves' weights, and returns the number of the leaf at each place.
// Equal leaves are stored once: a forest at full depth has hardly more of them than classes.
inline std::vector<std::uint32_t> store_leaves(const ensemble& read, forest_data& data) {
  std::vector<std::uint32_t> numbers(read.nodes.size());
  std::map<std::vector<word>, std::uint32_t> known;
  data.doubles = read.bases;
  data.leaf_starts = {0};
  data.shape.is_one_sum = read.aggregate < tree_aggregate::min;
  for (std::size_t at = 0; at < numbers.size(); ++at) {
    const std::vector<word>& weights = read.nodes[at].weights;
    if (weights.empty()) continue;
    const auto [place, is_new] =
        known.try_emplace(weights, static_cast<std::uint32_t>(known.size()));
    numbers[at] = place->second;
    if (!is_new) continue;
    if (weights.size() != 2 || weights[1] != 0) data.shape.is_one_sum = false;
    for (std::size_t item = 0; item < weights.size(); item += 2) {
      data.doubles.push_back(from_word<double>(weights[item]));
      data.targets.push_back(static_cast<std::uint32_t>(weights[item + 1]));
    }
    data.leaf_starts.push_back(static_cast<std::uint32_t>(data.targets.size()));
  }
  if (data.shape.is_one_sum) data.leaf_starts = data.targets = {};
  for (std::size_t at = read.bases.size(); at < data.doubles.size(); ++at) {
    double& weight = data.doubles[at];
    if (read.rounded(weight) == 0) weight = 0;  // a negative zero would be `no_score`
  }
  if (read.is_double) return numbers;
  for (const double each : std::exchange(data.doubles, {}))
    data.floats.push_back(static_cast<float>(each));
  return numbers;
}

// `trees` is a TreeEnsembleClassifier, TreeEnsembleRegressor or TreeEnsemble, whose input has
// `width` features of type `input`. The forest's type is double for doubles, and otherwise float:
// the caller casts integer features to it. The caller also casts the scores to the node's output
// type, which is float for the two older operators. A refusal reads after the node's name.
inline attempt<compiled_forest> compile_forest(const node& trees, data_type input,
                                               std::size_t width, const feature_finder& find) {
  const attempt<ensemble> read = read_ensemble(trees, width, input == data_type::float64);
  if (!read) return read.why();
  compiled_forest made{.data = {}, .labels = read->labels};
  forest_data& data = made.data;
  data.shape.trees = static_cast<std::uint32_t>(read->roots.size());
  data.shape.scores = read->scores;
  data.shape.bases = static_cast<std::uint32_t>(read->bases.size());
  data.shape.aggregate = static_cast<forest_aggregate>(read->aggregate);
  data.shape.transform = static_cast<forest_transform>(
      std::array{0, 2, 1, 3, 4}[static_cast<std::size_t>(read->transform)]);
  if (trees.op == opcode::tree_classifier)
    data.shape.labels = static_cast<forest_labels>(1 + static_cast<int>(read->lone));
  keyed_trees keyed = key_chooser(*read, find, data).choose(store_leaves(*read, data));
  if (forest_node::words_before(data.shape.keys) > forest_node::test_mask)
    return refuse({"it tests more than ", forest_node::test_mask / 4, " columns"});
  bool fits = keyed.tests.size() < forest_node::field_mask && data.classes.size() < (1U << 31U);
  for (const std::uint32_t size : keyed.key_sizes) fits = fits && size < forest_node::field_mask;
  const forest_layout layout(keyed);
  data.nodes = layout.nodes();
  data.shape.first_steps = layout.first_steps();
  write_sweeps(keyed, data);
  if (!fits || data.nodes.size() > forest_node::field_mask)
    return refuse({"it is too large: it would pass 2^24 nodes, or 2^31 items in its tables"});
  return made;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
