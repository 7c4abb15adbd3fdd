#pragma once

// Chooses the crown of each tree, which a block of rows sweeps, and writes its tests and exits.
// predict/forest.hpp describes them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "labelfuse/compile/forest_layout.hpp"
#include "labelfuse/compile/forest_leaves.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Adds an ascending list to `items`, as the tree that a kernel searches.
template <class T>
cut_tree add_cut_tree(std::span<const std::int64_t> cuts, std::vector<T>& items) {
  const cut_tree tree{.start = narrow(items.size()),
                      .levels = narrow(std::bit_width((std::max)(cuts.size(), std::size_t{1})))};
  items.push_back(0);
  for (std::size_t step = std::size_t{1} << tree.levels; step > 1; step /= 2) {
    for (std::size_t at = (step / 2) - 1; at < (std::size_t{1} << tree.levels) - 1; at += step)
      items.push_back(at < cuts.size() ? static_cast<T>(cuts[at])
                                       : (std::numeric_limits<T>::max)());
  }
  return tree;
}

class crown_writer {
 public:
  crown_writer(const keyed_trees& trees, forest_layout& layout, const leaf_table& leaves, bool adds)
      : trees_(trees), layout_(layout), leaves_(leaves), adds_(adds) {
    for (std::size_t first = 0; first < trees.roots.size(); first += walked_together)
      add_group(first, (std::min)(first + walked_together, trees.roots.size()));
    write_tests();
  }

  std::vector<std::uint32_t> columns_of_key;
  std::vector<cut_tree> columns;
  std::vector<std::int32_t> column_cuts;
  std::vector<crown> crowns;
  std::vector<crown_test> tests;
  std::vector<std::uint64_t> exits;
  std::vector<double> exit_weights;
  bool walks = false;

 private:
  // A sweep takes about so many tests in the time of one step of a walk.
  static constexpr double tests_for_step = 32;
  static constexpr std::size_t most_exits = 256;

  struct chosen_test {
    std::uint32_t test;
    std::uint32_t from;
    std::uint32_t by;
  };

  void add_group(std::size_t first, std::size_t end) {
    const std::size_t weights_before = exit_weights.size();
    std::vector<std::uint32_t> all_ends;
    bool has_tables = adds_;
    for (std::size_t tree = first; tree < end; ++tree) {
      const std::vector<std::uint32_t> ends = add_tree(tree);
      has_tables = has_tables && add_tables(ends, crowns.back());
      all_ends.insert(all_ends.end(), ends.begin(), ends.end());
    }
    if (has_tables) return;
    walks = true;
    exit_weights.resize(weights_before);
    double steps = 0;
    for (const std::uint32_t each : all_ends) {
      layout_.add_start(each);
      exits.push_back(layout_.node_of(each));
      steps += trees_.tests[each].steps / static_cast<double>(all_ends.size());
    }
    for (crown& each : std::span(crowns).subspan(first)) {
      each.scores = 0;
      each.steps = (std::min)(static_cast<std::uint32_t>(1.5 * steps), layout_.first_steps());
    }
  }

  // Returns the exits.
  std::vector<std::uint32_t> add_tree(std::size_t tree) {
    const std::uint32_t root = trees_.roots[tree];
    const std::size_t leaves = trees_.tests[root].leaves;
    const std::size_t first = chosen_.size();
    const bool is_whole = leaves <= most_exits && static_cast<double>(leaves) <=
                                                      tests_for_step * (layout_.steps_of(tree) + 2);
    std::vector<std::uint32_t> ends;
    std::size_t room = most_exits - 1;
    add_subtree(root, is_whole ? 0 : static_cast<double>(leaves) / (2 * tests_for_step), room,
                ends);
    crown& made =
        crowns.emplace_back(crown{.is_symmetric = is_whole && make_symmetric(root, first, ends)});
    made.tests = narrow(chosen_.size() - first);
    made.exits = narrow(ends.size());
    for (const chosen_test& each : std::span(chosen_).subspan(first))
      made.has_shifts = made.has_shifts || trees_.tests[each.test].kind == forest_node::equal;
    return ends;
  }

  // A test pays if enough rows meet it, which its share of the leaves suggests; the more so as a
  // row waits for the longest walk of a group. A switch on categories is faster than the tests that
  // it stands for, so a crown that is not whole ends there.
  void add_subtree(std::uint32_t at, double fewest_leaves, std::size_t& room,
                   std::vector<std::uint32_t>& ends) {
    const key_test& test = trees_.tests[at];
    if (test.is_leaf() || room == 0 || test.leaves < fewest_leaves ||
        (fewest_leaves > 0 && layout_.is_switch(at) && !trees_.keys[test.key].classes.empty())) {
      ends.push_back(at);
      return;
    }
    --room;
    const std::size_t place = chosen_.size();
    chosen_.push_back({.test = at, .from = narrow(ends.size()), .by = 0});
    add_subtree(test.children[0], fewest_leaves, room, ends);
    chosen_[place].by = narrow(ends.size()) - chosen_[place].from;
    add_subtree(test.children[1], fewest_leaves, room, ends);
  }

  // If the tree has few distinct tests, each gives one bit of the exit's number.
  bool make_symmetric(std::uint32_t root, std::size_t first, std::vector<std::uint32_t>& ends) {
    std::vector<chosen_test> distinct;
    const auto find = [&](std::uint32_t at) {
      const key_test& test = trees_.tests[at];
      return std::ranges::find_if(distinct, [&](const chosen_test& each) {
        const key_test& other = trees_.tests[each.test];
        return std::tie(other.key, other.bound, other.kind) ==
               std::tie(test.key, test.bound, test.kind);
      });
    };
    for (const chosen_test& each : std::span(chosen_).subspan(first)) {
      if (find(each.test) != distinct.end()) continue;
      if ((std::size_t{2} << distinct.size()) > (std::min)(4 * ends.size(), most_exits))
        return false;
      distinct.push_back({.test = each.test, .from = 0, .by = 1U << distinct.size()});
    }
    if (2 * distinct.size() >= ends.size()) return false;
    ends.assign(std::size_t{1} << distinct.size(), root);
    for (std::size_t answers = 0; answers < ends.size(); ++answers) {
      for (std::uint32_t& at = ends[answers]; !trees_.tests[at].is_leaf();)
        at = trees_.tests[at].children[(answers & find(at)->by) != 0 ? 1 : 0];
    }
    chosen_.resize(first);
    chosen_.insert(chosen_.end(), distinct.begin(), distinct.end());
    return true;
  }

  // Unless an exit is no leaf, the leaves spread over many sums, or one has two weights for a sum.
  bool add_tables(const std::vector<std::uint32_t>& ends, crown& made) {
    std::set<std::uint32_t> sums;
    for (const std::uint32_t end : ends) {
      if (!trees_.tests[end].is_leaf()) return false;
      for (const auto& [sum, weight] : leaves_.lines[trees_.tests[end].bound]) sums.insert(sum);
    }
    const std::size_t count = *sums.rbegin() - *sums.begin() + 1;
    if (count > 4 * leaves_.width) return false;
    std::vector<double> tables(count * ends.size());
    for (std::size_t exit = 0; exit < ends.size(); ++exit) {
      for (const auto& [sum, weight] : leaves_.lines[trees_.tests[ends[exit]].bound]) {
        double& item = tables[((sum - *sums.begin()) * ends.size()) + exit];
        if (item != 0 && weight != 0) return false;
        item += from_word<double>(weight);
      }
    }
    made.first_score = *sums.begin();
    made.scores = narrow(count);
    exit_weights.insert(exit_weights.end(), tables.begin(), tables.end());
    return true;
  }

  // A key that does not fit a byte is ranked again, among the bounds that crowns test. Its columns
  // overlap by one cut, because an equality needs the cut before its own.
  void write_tests() {
    constexpr std::size_t stride = 254;
    std::vector<std::vector<std::int64_t>> cuts(trees_.keys.size());
    for (const chosen_test& each : chosen_) {
      const key_test& test = trees_.tests[each.test];
      cuts[test.key].insert(
          cuts[test.key].end(),
          {test.bound, std::int64_t{test.bound} - (test.kind == forest_node::equal ? 1 : 0)});
    }
    std::vector<std::uint32_t> first_columns;
    for (std::size_t key = 0; key < cuts.size(); ++key) {
      std::vector<std::int64_t>& own = cuts[key];
      sort_and_thin(own);
      first_columns.push_back(narrow(columns.size()));
      if (trees_.keys[key].size <= 256 && !own.empty()) columns.emplace_back();
      for (std::size_t at = 0; trees_.keys[key].size > 256 && at < own.size(); at += stride)
        columns.push_back(add_cut_tree(
            std::span(own).subspan(at, (std::min)(stride + 1, own.size() - at)), column_cuts));
      columns_of_key.push_back(narrow(columns.size()) - first_columns.back());
    }
    for (const chosen_test& each : chosen_) {
      const key_test& test = trees_.tests[each.test];
      std::size_t byte = test.bound;
      std::size_t part = 0;
      if (trees_.keys[test.key].size > 256) {
        byte = static_cast<std::size_t>(std::ranges::lower_bound(cuts[test.key], test.bound) -
                                        cuts[test.key].begin());
        part = ((std::max)(byte, std::size_t{1}) - 1) / stride;
        byte -= part * stride;
      }
      const auto four = [](std::size_t item) { return narrow(item % 256) * 0x01010101U; };
      const bool is_equality = test.kind == forest_node::equal;
      tests.push_back({.column = first_columns[test.key] + narrow(part),
                       .shift = four(is_equality ? 256 - byte : 0),
                       .limit = four(is_equality ? 128 : byte + 128),
                       .from = four(each.from),
                       .by = four(each.by)});
    }
  }

  const keyed_trees& trees_;
  forest_layout& layout_;
  const leaf_table& leaves_;
  bool adds_;
  std::vector<chosen_test> chosen_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
