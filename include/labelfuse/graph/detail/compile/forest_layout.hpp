#pragma once

// Lays tests of keys out as the nodes and tables of predict/forest.hpp.
//
// Trees on categories are mostly *chains*: if a == 3 ..., else if b == 7 ..., else if a == 5 ...
// A row leaves a chain at the first test that holds. So the tests of one key become one *stage*,
// whose table gives the first exit that this key takes. The cap carries the earliest exit so far
// from stage to stage: a stage has a node for each exit that may have been found before it. Where
// no later stage has an earlier exit, that node is the exit's own subtree. A row thus takes a step
// for each key in place of each test, and never more steps than in the original tree.
//
// A plain split is a chain of one test. A stage of one test needs no table of its own.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/compile/forest_keys.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class forest_layout {
 public:
  forest_layout(const keyed_trees& trees, forest_data& data)
      : trees_(trees),
        data_(data),
        parents_(trees.tests.size()),
        sizes_(trees.tests.size(), 1),
        laid_(trees.tests.size()) {
    std::size_t leaves = 0;
    for (std::size_t at = 0; at < trees.tests.size(); ++at) {
      const key_test& test = trees.tests[at];
      if (test.is_leaf()) {
        leaves = std::max<std::size_t>(leaves, test.bound);
        continue;
      }
      for (const std::size_t child : test.children) ++parents_[child];
      sizes_[at] = std::min(sizes_[test.children[0]] + sizes_[test.children[1]], sizes_.size());
    }
    for (const std::size_t root : trees.roots) ++parents_[root];
    for (const std::uint32_t size : trees.key_sizes) span_ = std::max(span_, size);
    // The shared tables: runs of `span_` that stay or leave, with one odd item after two of them.
    for (const auto& [item, count] :
         std::array<std::pair<std::uint8_t, std::size_t>, 7>{{{0, span_},
                                                              {stays, 1},
                                                              {0, span_},
                                                              {stays, span_},
                                                              {0, 1},
                                                              {stays, span_},
                                                              {0, span_}}})
      data.tables.insert(data.tables.end(), count, item);
    // A leaf takes the step too, with its number for a table.
    data.tables.resize(std::max(data.tables.size(), leaves + span_ + 1));
  }

  void lay_out() && {
    const std::size_t first = reserve(trees_.roots.size());
    for (std::size_t tree = 0; tree < trees_.roots.size(); ++tree) {
      // Breadth first, so that the nodes which most rows meet lie together.
      for (waiting_.emplace_back(first + tree, trees_.roots[tree]); !waiting_.empty();
           waiting_.pop_front()) {
        const auto [place, test] = waiting_.front();
        if (trees_.tests[test].is_leaf()) {
          put(place, {trees_.tests[test].bound, static_cast<std::uint32_t>(place * node_words), 0});
          continue;
        }
        std::optional<node_record>& laid = laid_[test];
        if (!laid) laid = add_chain(chain_from(test));
        put(place, *laid);
      }
    }
  }

 private:
  using node_record = std::array<std::uint32_t, node_words>;
  static constexpr std::uint8_t stays = 255;  // in a table: no test of this stage leaves the chain
  // What a chain may spend for each step that it saves, which keeps memory linear in the model.
  static constexpr std::size_t bytes_for_step = 300;
  static constexpr std::size_t largest_table = 4096;
  static constexpr std::size_t most_stages = 32;

  struct link {
    const key_test* test;
    std::size_t leaves_by;  // the side
    std::size_t exit;       // neighbours that lead to one subtree share their exit
    std::size_t stage;
  };
  struct stage {
    std::uint32_t key;
    std::size_t first_link;
    std::size_t links = 0;
  };
  struct chain {
    std::vector<link> links;
    std::vector<stage> stages;
    std::vector<std::size_t> exits;  // the subtrees; the last is for rows that pass every test
  };

  // The side that more rows are likely to take.
  [[nodiscard]] std::size_t onward_side(const key_test& test) const {
    if (test.is_equality) return 1;
    const auto appeal = [&](std::size_t child) {
      return std::pair(parents_[child] == 1, sizes_[child]);
    };
    return appeal(test.children[0]) > appeal(test.children[1]) ? 0 : 1;
  }

  // Follows at most `limit` tests. `worthwhile` becomes the length that saves the most steps.
  chain follow(std::size_t at, std::size_t limit, std::size_t& worthwhile) const {
    chain made;
    std::size_t bytes = 0;
    std::size_t most_saved = 0;
    for (; made.links.size() < limit && made.exits.size() < (stays / node_words) - 1U;) {
      const key_test& test = trees_.tests[at];
      if (test.is_leaf() || (!made.links.empty() && parents_[at] > 1)) break;
      const std::size_t side = 1 - onward_side(test);
      const std::size_t table_bytes = trees_.key_sizes[test.key];
      auto own = std::ranges::find(made.stages, test.key, &stage::key);
      if (own == made.stages.end() || table_bytes > largest_table)
        own = made.stages.insert(made.stages.end(),
                                 {.key = test.key, .first_link = made.links.size()});
      if (++own->links == 2) bytes += table_bytes;
      const auto number = static_cast<std::size_t>(own - made.stages.begin());
      if (made.links.empty() || made.exits.back() != test.children[side] ||
          made.links.back().stage != number) {
        made.exits.push_back(test.children[side]);
        bytes += made.stages.size() * sizeof(node_record);
      }
      made.links.push_back(
          {.test = &test, .leaves_by = side, .exit = made.exits.size() - 1, .stage = number});
      at = test.children[1 - side];
      const std::size_t saved = made.links.size() - made.stages.size();
      if (saved > most_saved && bytes <= saved * bytes_for_step) {
        most_saved = saved;
        worthwhile = made.links.size();
      }
      if (made.stages.size() > most_stages) break;
    }
    made.exits.push_back(at);
    return made;
  }

  [[nodiscard]] chain chain_from(std::size_t test) const {
    std::size_t length = 1;
    follow(test, 1024, length);
    return follow(test, length, length);
  }

  std::size_t table_of(const chain& tests, std::size_t number) {
    const stage& own = tests.stages[number];
    const link& first = tests.links[own.first_link];
    const std::size_t span = span_;
    if (own.links == 1) {
      const std::array odd_items{(3 * span) + 1, span};
      const std::array run_ends{(2 * span) + 1, (4 * span) + 2};
      return (first.test->is_equality ? odd_items : run_ends)[first.leaves_by] - first.test->bound;
    }
    const std::size_t start = data_.tables.size();
    data_.tables.resize(start + trees_.key_sizes[own.key], stays);
    for (const link& each : tests.links) {
      for (std::size_t key = 0; each.stage == number && start + key < data_.tables.size(); ++key) {
        const bool holds =
            each.test->is_equality ? key == each.test->bound : key < each.test->bound;
        if (holds == (each.leaves_by == 0) && data_.tables[start + key] == stays)
          data_.tables[start + key] =
              static_cast<std::uint8_t>((each.exit - first.exit) * node_words);
      }
    }
    return start;
  }

  // The children of a stage are one for each exit from its own first one on.
  node_record add_chain(const chain& tests) {
    const std::size_t last = tests.exits.size() - 1;
    const auto first_exit = [&](std::size_t number) {
      return number < tests.stages.size() ? tests.links[tests.stages[number].first_link].exit
                                          : last;
    };
    node_record root{};
    std::size_t before = 0;
    for (std::size_t number = 0; number < tests.stages.size(); ++number) {
      const std::size_t first = first_exit(number);
      const auto table = static_cast<std::uint32_t>(table_of(tests, number));
      const auto children = static_cast<std::uint32_t>(reserve(last - first + 1));
      const auto node_for = [&](std::size_t exit) {
        return node_record{table, children * node_words,
                           (tests.stages[number].key << 8U) |
                               static_cast<std::uint32_t>((exit - first) * node_words)};
      };
      if (number == 0) root = node_for(last);
      for (std::size_t exit = first + 1; number > 0 && exit <= last; ++exit)
        put(before + exit - first_exit(number - 1), node_for(exit));
      for (std::size_t exit = first; exit <= first_exit(number + 1); ++exit)
        waiting_.emplace_back(children + exit - first, tests.exits[exit]);
      before = children;
    }
    return root;
  }

  std::size_t reserve(std::size_t count) {
    data_.nodes.resize(data_.nodes.size() + (count * node_words));
    return (data_.nodes.size() / node_words) - count;
  }

  void put(std::size_t place, const node_record& record) {
    std::ranges::copy(record, &data_.nodes[place * node_words]);
  }

  const keyed_trees& trees_;
  forest_data& data_;
  std::vector<std::size_t> parents_;
  std::vector<std::size_t> sizes_;  // in leaves
  std::vector<std::optional<node_record>> laid_;
  std::deque<std::pair<std::size_t, std::size_t>>
      waiting_;             // a place, and the test that goes there
  std::uint32_t span_ = 1;  // the size of the largest key
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
