#pragma once

// Takes rows through the trees of forest.hpp.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "labelfuse/predict/forest.hpp"
#include "labelfuse/predict/forest_scores.hpp"
#include "labelfuse/predict/forest_sweep.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Walks a row through a tree for each lane, from `tree` on, and adds their leaves in order. A step
// waits for its loads, but the steps of different trees overlap.
template <class T, std::size_t... Lane>
LABELFUSE_INLINE void walk(const forest<T>& model, std::size_t tree, const std::uint64_t* words,
                           T* scores, std::index_sequence<Lane...> /*lanes*/) noexcept {
  const std::uint64_t* nodes = model.nodes;
  const auto step = [=](std::uint64_t node) LABELFUSE_INLINE_LAMBDA {
    const auto test = static_cast<std::size_t>(node & forest_node::test_mask);
    return nodes[((node ^ words[test]) + words[test + 1]) >> forest_node::place_shift];
  };
  const auto leaf = [](std::uint64_t node) LABELFUSE_INLINE_LAMBDA {
    return static_cast<std::size_t>((node >> forest_node::bound_shift) & forest_node::field_mask);
  };
  std::array<std::uint64_t, sizeof...(Lane)> at{nodes[tree + Lane]...};
  std::size_t left = model.shape.first_steps;
  do {
    ((at[Lane] = step(at[Lane])), ...);
  } while (--left > 0);
  while (((at[Lane] | ...) & forest_node::test_mask) != 0) ((at[Lane] = step(at[Lane])), ...);
  if (model.shape.is_one_sum) {
    scores[0] = (scores[0] + ... + model.weights()[leaf(at[Lane])]);
  } else {
    for (const std::size_t each : {leaf(at[Lane])...}) add_leaf(model, each, scores);
  }
}

// All the rows go through one group of trees before the next, so that its nodes are fetched once.
template <class T>
LABELFUSE_INLINE void walk_rows(const forest<T>& model, const forest_rows<T>& rows,
                                std::size_t count, std::uint64_t* words) noexcept {
  const std::size_t keys = model.shape.keys;
  const std::size_t stride = forest_node::words_before(keys);
  for (std::size_t row = 0; row < count; ++row) {
    std::uint64_t* own = words + (row * stride);
    const forest_rows<T> slots = rows.from(row);
    own[0] = own[1] = 0;
    for (std::size_t key = 0; key < keys; ++key)
      forest_node::write_key(model.key(key).of(slots), own + forest_node::words_before(key));
  }
  std::size_t tree = 0;
  const auto walk_groups = [&](auto lanes) LABELFUSE_INLINE_LAMBDA {
    for (; tree + lanes.size() <= model.shape.trees; tree += lanes.size()) {
      for (std::size_t row = 0; row < count; ++row)
        walk(model, tree, words + (row * stride), rows.from(row).scores(), lanes);
    }
  };
  walk_groups(std::make_index_sequence<forest_shape::group>());
  walk_groups(std::index_sequence<0>());
}

// Scores `count` rows, each to the bits that it has alone. `scratch` has
// `model.shape.scratch(count)` words.
template <class T>
void predict_forest(const forest<T>& model, forest_rows<T> rows, std::size_t count,
                    std::uint64_t* scratch) noexcept {
  const forest_shape& shape = model.shape;
  for (std::size_t row = 0; row < count; ++row)
    std::fill_n(rows.from(row).scores(), shape.scores, no_score<T>);
  std::size_t done = 0;
#ifdef LABELFUSE_SWEEPS
  for (; shape.columns > 0 && done + (forest_shape::sweep / 2) <= count;
       done += forest_shape::sweep) {
    sweep_rows(model, rows.from(done), (std::min)(forest_shape::sweep, count - done),
               reinterpret_cast<std::uint8_t*>(scratch),
               std::make_index_sequence<forest_shape::sweep / 16>());
  }
#endif
  for (const std::size_t most = shape.walked_rows(count); done < count; done += most)
    walk_rows(model, rows.from(done), (std::min)(most, count - done), scratch);
  for (std::size_t row = 0; row < count; ++row) {
    const std::uint32_t label = finish(model, rows.from(row).scores());
    if (shape.labels != forest_labels::none) rows.from(row).outcomes[rows.label_slot] = label;
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
