#pragma once

// Writes the steps of predict/forest_sweep.hpp, for an ensemble whose trees are small.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "labelfuse/graph/detail/compile/forest_keys.hpp"
#include "labelfuse/predict/forest_sweep.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// `sizes` has the number of leaves below each test.
inline void write_sweep(const keyed_trees& trees, const std::vector<std::size_t>& sizes,
                        std::size_t at, std::vector<std::uint32_t>& steps) {
  const key_test& test = trees.tests[at];
  if (test.is_leaf()) {
    steps.insert(steps.end(), {sweep_start, test.bound, 0});
    return;
  }
  // With the larger subtree first, n leaves put at most log2(n) sets aside.
  const std::size_t larger = sizes[test.children[0]] > sizes[test.children[1]] ? 0 : 1;
  const std::size_t smaller = test.children[1 - larger];
  const bool joins = !trees.tests[smaller].is_leaf();
  write_sweep(trees, sizes, test.children[larger], steps);
  if (joins) write_sweep(trees, sizes, smaller, steps);
  // The keys that take the other leaves are `count` from `first` on, modulo 2^16.
  std::uint32_t first = test.is_equality ? test.bound : 0;
  std::uint32_t count = test.is_equality ? 1 : test.bound;
  if ((larger == 0) != joins) {
    first += count;
    count = 0x10000 - count;
  }
  steps.insert(steps.end(), {joins ? std::uint32_t{sweep_join} : trees.tests[smaller].bound,
                             test.key, ((0x8000 - first) & 0xFFFFU) | ((count ^ 0x8000U) << 16U)});
}

// Nothing if walks would be faster, or a key or a leaf's number needs more than 16 bits.
inline std::vector<std::uint32_t> sweeps_of(const keyed_trees& trees) {
  constexpr std::size_t most_leaves = std::size_t{1} << (sweep_depth - 1);
  constexpr std::size_t most_on_average = 64;
  if (std::ranges::any_of(trees.key_sizes, [](std::uint32_t size) { return size > 0xFFFF; }))
    return {};
  std::vector<std::size_t> sizes;
  for (const key_test& test : trees.tests) {
    if (test.is_leaf() && test.bound >= sweep_start) return {};
    sizes.push_back(test.is_leaf() ? 1 : sizes[test.children[0]] + sizes[test.children[1]]);
    if (sizes.back() > most_leaves) return {};
  }
  std::size_t total = 0;
  for (const std::size_t root : trees.roots) total += sizes[root];
  if (total > most_on_average * trees.roots.size()) return {};
  std::vector<std::uint32_t> steps;
  for (const std::size_t root : trees.roots) {
    write_sweep(trees, sizes, root, steps);
    steps.insert(steps.end(), {sweep_end, 0, 0});
  }
  return steps;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
