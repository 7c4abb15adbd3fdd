#pragma once

// Writes the sweeps of predict/forest_sweep.hpp, for an ensemble whose trees are small.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "labelfuse/compile/forest_data.hpp"
#include "labelfuse/compile/forest_layout.hpp"
#include "labelfuse/predict/forest.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Writes none if walks would be faster. Precondition: `data` has its first steps.
inline void write_sweeps(const keyed_trees& trees, forest_data& data) {
  constexpr std::size_t tests_for_step = 7;  // which take about as long
  std::size_t total = 0;
  for (const std::uint32_t root : trees.roots) {
    if (trees.tests[root].leaves > 256) return;
    total += trees.tests[root].leaves - 1;
  }
  if (total > tests_for_step * data.shape.first_steps * trees.roots.size()) return;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> columns;
  std::vector<std::uint32_t> items;
  for (const std::uint32_t root : trees.roots) {
    items.push_back(trees.tests[root].leaves - 1);
    std::vector<std::uint32_t> leaves;
    for (std::vector<std::uint32_t> waiting{root}; !waiting.empty();) {
      const key_test& test = trees.tests[waiting.back()];
      waiting.pop_back();
      if (test.is_leaf()) {
        leaves.push_back(test.bound);
        continue;
      }
      waiting.insert(waiting.end(), {test.children[1], test.children[0]});
      // Values outside a column are clamped to 0 and 255, so bounds keep to the bytes between.
      const std::uint32_t offset = (std::max(test.bound, std::uint32_t{1}) - 1) / 254 * 254;
      const auto [column, is_new] = columns.try_emplace({test.key, offset}, data.shape.columns);
      if (is_new) data.sweeps.insert(data.sweeps.end(), {test.key, offset});
      data.shape.columns += is_new ? 1 : 0;
      items.push_back(column->second * std::uint32_t{forest_shape::sweep});
      // The `moving` bytes from `first` on fail the test, modulo 256.
      const std::uint32_t first = test.bound - offset + 1;
      const std::uint32_t moving = test.kind == forest_node::equal ? 255 : 256 - first;
      for (const std::uint32_t byte :
           {128 - first, 128 + moving, static_cast<std::uint32_t>(leaves.size()),
            trees.tests[test.children[0]].leaves})
        items.push_back(byte % 256 * 0x01010101U);
    }
    items.insert(items.end(), leaves.begin(), leaves.end());
  }
  data.sweeps.insert(data.sweeps.end(), items.begin(), items.end());
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
