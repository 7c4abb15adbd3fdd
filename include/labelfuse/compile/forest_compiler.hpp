#pragma once

// From a tree ensemble to the step that predict/forest.hpp describes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "labelfuse/compile/forest_crowns.hpp"
#include "labelfuse/compile/forest_keys.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

template <class T>
void write_keys(builder& build, const keyed_trees& trees, const forest_layout& layout,
                const crown_writer& crowns, forest_step<T>& step) {
  std::vector<forest_key> keys;
  std::vector<std::uint32_t> numbers;
  std::vector<std::uint32_t> outcomes;
  std::vector<bits_t<T>> cuts;
  std::vector<std::uint32_t> classes;
  for (const key_plan& plan : trees.keys) {
    std::vector<std::uint32_t>& sources = plan.is_of_number ? numbers : outcomes;
    keys.push_back(
        {.source = narrow(sources.size()),
         .cuts = plan.is_of_number ? add_cut_tree(plan.cuts, cuts) : cut_tree(),
         .of_nan = plan.of_nan,
         .first_class = plan.classes.empty() ? forest_key::no_classes : narrow(classes.size()),
         .first_word = layout.first_words[keys.size()],
         .has_switch = layout.has_switch[keys.size()],
         .columns = crowns.columns_of_key[keys.size()]});
    sources.push_back(plan.slot);
    classes.insert(classes.end(), plan.classes.begin(), plan.classes.end());
    limited(1, (std::max)(classes.size(), cuts.size()));
  }
  cuts.resize(cuts.size() + (cuts.empty() ? 0 : table_padding));
  step.numbers = build.list(std::move(numbers));
  step.outcomes = build.list(std::move(outcomes));
  step.keys = build.made.arrays.keep(std::move(keys));
  step.cuts = build.made.arrays.keep(std::move(cuts));
  step.classes = build.made.arrays.keep(std::move(classes));
  step.words = layout.first_words.back() + 1;
}

template <class T>
void write_leaves(array_store& arrays, const leaf_table& leaves, forest_step<T>& step) {
  std::vector<T> weights;
  std::vector<std::uint32_t> targets;
  for (const leaf_table::line& each : leaves.lines) {
    for (const auto& [sum, weight] : each) {
      weights.push_back(static_cast<T>(from_word<double>(weight)));
      targets.push_back(sum);
    }
  }
  step.leaf_width = narrow(leaves.width);
  step.weights = arrays.keep(std::move(weights));
  if (leaves.sums > 1 || leaves.width > 1 || step.combine != op::add)
    step.targets = arrays.keep(std::move(targets));
}

template <class T>
void write_crowns(array_store& arrays, crown_writer crowns, forest_step<T>& step) {
  std::vector<T> weights;
  weights.reserve(crowns.exit_weights.size() + table_padding);
  for (const double each : crowns.exit_weights) weights.push_back(static_cast<T>(each));
  weights.resize(weights.size() + (weights.empty() ? 0 : table_padding));
  crowns.column_cuts.resize(crowns.column_cuts.size() +
                            (crowns.column_cuts.empty() ? 0 : table_padding));
  step.columns = arrays.keep(std::move(crowns.columns));
  step.column_cuts = arrays.keep(std::move(crowns.column_cuts));
  step.crowns = arrays.keep(std::move(crowns.crowns));
  step.tests = arrays.keep(std::move(crowns.tests));
  step.exits = arrays.keep(std::move(crowns.exits));
  step.exit_weights = arrays.keep(std::move(weights));
  step.block_words = crowns.walks ? step.words : 0;
}

// Returns the sums of `leaves`, which are doubles or floats as the ensemble's features are.
inline elements add_forest(builder& build, const ensemble& read, const leaf_table& leaves,
                           const feature_finder& find) {
  keyed_trees trees = key_chooser(read, find).choose(leaves.numbers);
  constexpr std::size_t most_keys = forest_node::test_mask / 4;
  if (trees.keys.size() > most_keys) decline({"it tests more than ", most_keys, " columns"});
  forest_layout layout(trees);
  crown_writer crowns(trees, layout, leaves, read.aggregate < tree_aggregate::min);
  std::vector<std::uint64_t> nodes = layout.nodes();
  std::size_t largest = (std::max)(nodes.size(), leaves.lines.size());
  for (const key_plan& key : trees.keys) largest = std::max<std::size_t>(largest, key.size);
  if (largest >= forest_node::field_mask) decline({"it is too large: it would pass 2^24 nodes"});
  const data_type type = read.is_double ? data_type::float64 : data_type::float32;
  const slot_range results = build.new_slots(type, leaves.sums);
  with_real(type, [&]<class T>(T /*type*/) {
    forest_step<T> step{.results = results,
                        .trees = narrow(read.roots.size()),
                        .first_steps = layout.first_steps()};
    if (read.aggregate >= tree_aggregate::min) {
      step.combine = read.aggregate == tree_aggregate::min ? op::least : op::greatest;
      step.start = static_cast<T>(from_word<double>(word{0x7FF} << 52U) *
                                  (step.combine == op::least ? 1 : -1));
    }
    step.nodes = build.made.arrays.keep(std::move(nodes));
    write_keys(build, trees, layout, crowns, step);
    write_leaves(build.made.arrays, leaves, step);
    write_crowns(build.made.arrays, std::move(crowns), step);
    build.add(step);
  });
  return elements_in(results);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
