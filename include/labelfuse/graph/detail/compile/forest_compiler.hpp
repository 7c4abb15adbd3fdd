#pragma once

// From a tree ensemble's node to the data that predict/forest.hpp runs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/compile/forest_data.hpp"
#include "labelfuse/graph/detail/compile/forest_keys.hpp"
#include "labelfuse/graph/detail/compile/forest_layout.hpp"
#include "labelfuse/graph/detail/compile/forest_reader.hpp"
#include "labelfuse/graph/detail/compile/forest_sweeps.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct compiled_forest {
  forest_data data;
  raw_column labels;  // of a classifier: what each label index stands for
};

template <class T>
keyed_trees key_ensemble(const ensemble& read, const feature_finder& find, forest_data& data,
                         std::vector<T>& numbers) {
  data.shape = read.shape;
  data.shape.is_one_sum = read.shape.aggregate < forest_aggregate::min &&
                          std::ranges::all_of(
                              read.nodes,
                              [](const ensemble_node& each) {
                                return each.mode != split_mode::leaf ||
                                       (each.weights.size() == 1 && each.weights[0].first == 0);
                              });
  for (const double base : read.bases) numbers.push_back(static_cast<T>(base));
  if (!data.shape.is_one_sum) data.leaf_starts.push_back(0);
  // Equal leaves are stored once: a forest at full depth has hardly more of them than classes.
  std::map<std::vector<word>, std::uint32_t> known;
  const auto leaf_number = [&](const leaf_weights& weights) {
    std::vector<word> bits;
    for (const auto& [target, weight] : weights) bits.insert(bits.end(), {target, to_word(weight)});
    const auto [place, is_new] = known.try_emplace(bits, static_cast<std::uint32_t>(known.size()));
    if (!is_new) return place->second;
    for (const auto& [target, weight] : weights) {
      numbers.push_back(static_cast<T>(weight));
      if (!data.shape.is_one_sum) data.targets.push_back(target);
    }
    if (!data.shape.is_one_sum)
      data.leaf_starts.push_back(static_cast<std::uint32_t>(data.targets.size()));
    return place->second;
  };
  keyed_trees trees = key_chooser<T>(read, find, data).choose(leaf_number);
  if (numbers.empty()) numbers.push_back(0);  // `is_double` looks at them
  return trees;
}

// `trees` is a TreeEnsembleClassifier, TreeEnsembleRegressor or TreeEnsemble, whose input has
// `width` features of type `input`. The forest's type is double for doubles, and otherwise float:
// the caller casts integer features to it. The caller also casts the scores to the node's output
// type, which is float for the two older operators. A refusal reads after the node's name.
inline attempt<compiled_forest> compile_forest(const node& trees, data_type input,
                                               std::size_t width, const feature_finder& find) {
  const bool is_double = input == data_type::float64;
  const attempt<ensemble> read = read_ensemble(trees, width, is_double);
  if (!read) return read.why();
  compiled_forest made{.data = {}, .labels = read->labels};
  forest_data& data = made.data;
  const keyed_trees keyed = is_double ? key_ensemble(*read, find, data, data.doubles)
                                      : key_ensemble(*read, find, data, data.floats);
  forest_layout(keyed, data).lay_out();
  data.sweeps = sweeps_of(keyed);
  data.shape.has_sweeps = !data.sweeps.empty();
  bool fits = data.shape.keys < (1U << 24U);
  forest_data::for_each_array(data, [&](const char* /*name*/, const auto& items) {
    fits = fits && items.size() < std::numeric_limits<std::int32_t>::max();
  });
  if (!fits) return refuse({"it is too large: its arrays would pass 2^31 items"});
  return made;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
