#pragma once

// Lays trees of tests on keys out as the nodes of predict/forest.hpp.
//
// Trees on categories test one key again and again: if a == 3 ..., else if b == 7 ..., else if
// a == 5 ... A *switch* on a has a child for each value, which is what remains of the tree once a
// is known. It saves steps and costs memory, so mostly the nodes that many rows meet become one.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "labelfuse/predict/forest.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

struct key_test {
  static constexpr std::uint32_t no_key = ~std::uint32_t{0};
  [[nodiscard]] bool is_leaf() const { return key == no_key; }
  [[nodiscard]] std::array<std::uint32_t, 5> identity() const {
    return {children[0], children[1], key, bound, kind};
  }

  std::uint32_t key = no_key;
  std::uint32_t bound = 0;  // of a leaf: its number
  forest_node::test kind = forest_node::at_most;
  std::array<std::uint32_t, 2> children{};  // if it holds, and if not
  // `keyed_trees::add` sets the rest. It takes the values of a key to be equally likely.
  std::uint32_t height = 0;
  std::uint32_t leaves = 1;  // a shared one counts each time; at most 2^30
  double chance = 0;         // that it holds
  double steps = 0;          // from here to a leaf, on average
  double key_steps = 0;      // the same, to the first node that does not test this key
};

template <class Item>
void sort_and_thin(std::vector<Item>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

// How a row gets one of its keys; see `forest_key`.
struct key_plan {
  std::uint32_t slot = 0;
  std::uint32_t size = 0;  // how many values the key has
  bool is_of_number = false;
  std::vector<std::int64_t> cuts{};
  std::uint32_t of_nan = 0;
  std::vector<std::uint32_t> classes{};
};

struct keyed_trees {
  // Returns the test's number. Equal subtrees get the same one.
  std::uint32_t add(key_test test) {
    if (!test.is_leaf() && test.children[0] == test.children[1]) return test.children[0];
    const auto [place, is_new] =
        numbers.try_emplace(test.identity(), static_cast<std::uint32_t>(tests.size()));
    if (!is_new) return place->second;
    if (!test.is_leaf()) {
      const key_test& yes = tests[test.children[0]];
      const key_test& no = tests[test.children[1]];
      const auto run = [&](const key_test& next) {
        return next.key == test.key ? next.key_steps : 0;
      };
      test.height = 1 + std::max(yes.height, no.height);
      test.leaves = std::min(yes.leaves + no.leaves, std::uint32_t{1} << 30U);
      test.chance = (test.kind == forest_node::equal ? 1.0 : test.bound + 1) / keys[test.key].size;
      test.steps = 1 + std::lerp(no.steps, yes.steps, test.chance);
      test.key_steps = 1 + std::lerp(run(no), run(yes), test.chance);
    }
    tests.push_back(test);
    return place->second;
  }

  // What remains of the subtree `at` once the key has this value. It looks below tests of other
  // keys as long as about one in `reach` rows gets there.
  std::uint32_t given(std::uint32_t at, std::uint32_t key, std::uint32_t value, double reach) {
    while (tests[at].key == key) {
      const key_test& own = tests[at];
      const bool holds = own.kind == forest_node::equal ? value == own.bound : value <= own.bound;
      at = own.children[holds ? 0 : 1];
    }
    if (tests[at].is_leaf() || reach < 1) return at;
    key_test test = tests[at];
    reach *= 0.9;  // so that a long chain ends too
    const std::array children{given(test.children[0], key, value, reach * test.chance),
                              given(test.children[1], key, value, reach * (1 - test.chance))};
    return std::exchange(test.children, children) == children ? at : add(test);
  }

  std::vector<key_test> tests;
  std::vector<std::uint32_t> roots;
  std::vector<key_plan> keys;
  std::map<std::array<std::uint32_t, 5>, std::uint32_t> numbers;
};

// It adds the subtrees of switches to the trees.
class forest_layout {
 public:
  explicit forest_layout(keyed_trees& trees)
      : has_switch(trees.keys.size()), trees_(trees), placed_(trees_.roots) {
    for (const std::uint32_t root : trees_.roots) add_tree(root);
    for (const bool each : has_switch) first_words.push_back(first_words.back() + (each ? 4 : 2));
    laid_.resize(trees_.tests.size());
    for (std::size_t place = 0; place < placed_.size(); ++place) {
      if (trees_.tests[placed_[place]].is_leaf()) laid_[placed_[place]].place = place;
    }
  }

  // Lets a walk start at this test, which a switch may have replaced.
  void add_start(std::uint32_t start) {
    for (std::vector<std::uint32_t> waiting{start}; !waiting.empty();) {
      const std::uint32_t at = waiting.back();
      const key_test& test = trees_.tests[at];
      waiting.pop_back();
      if (laid_[at].place != 0) continue;
      laid_[at] = {.place = placed_.size(), .kind = test.kind};
      if (test.is_leaf()) {
        placed_.push_back(at);
      } else {
        placed_.insert(placed_.end(), test.children.begin(), test.children.end());
        waiting.insert(waiting.end(), test.children.begin(), test.children.end());
      }
    }
  }

  [[nodiscard]] std::uint64_t node_of(std::uint32_t at) const {
    const key_test& test = trees_.tests[at];
    return (laid_[at].place << forest_node::place_shift) |
           (std::uint64_t{test.bound} << forest_node::bound_shift) |
           (test.is_leaf() ? 0 : first_words[test.key] + laid_[at].kind);
  }

  [[nodiscard]] std::vector<std::uint64_t> nodes() const {
    std::vector<std::uint64_t> words(placed_.size());
    std::ranges::transform(placed_, words.begin(), [&](std::uint32_t at) { return node_of(at); });
    return words;
  }

  [[nodiscard]] bool is_switch(std::uint32_t at) const {
    return laid_[at].kind == forest_node::by_value;
  }
  // Of a row, on average.
  [[nodiscard]] double steps_of(std::size_t tree) const { return steps_[tree]; }

  // The longest walk of a group is seldom shorter than this.
  [[nodiscard]] std::uint32_t first_steps() const {
    const double usual = 1.5 * std::accumulate(steps_.begin(), steps_.end(), 0.0) /
                         static_cast<double>(trees_.roots.size());
    return std::clamp(static_cast<std::uint32_t>(std::lround(usual)), std::uint32_t{1}, height_);
  }

  std::vector<bool> has_switch;               // for each key
  std::vector<std::uint32_t> first_words{2};  // for each key, and then their end

 private:
  struct laid_node {
    std::uint64_t place = 0;  // of its first child, which is never a root's
    forest_node::test kind = forest_node::at_most;
  };

  // A switch may cost `words_for_step` for each step that it saves a row. It may also cost the
  // share of a tree's steps that it saves, of `words_for_trees` divided among 100 trees or more.
  // Both keep memory linear in the model.
  static constexpr double words_for_step = 16;
  static constexpr double words_for_trees = 400'000;
  static constexpr std::uint32_t widest_switch = 4096;
  static constexpr std::uint32_t widest_trial = 128;
  static constexpr double trial_reach = 8;

  // The children of a switch in place of the test, or none. A step is worth `worth` words.
  std::vector<std::uint32_t> switch_at(std::uint32_t at, double worth) {
    const key_test test = trees_.tests[at];
    const std::uint32_t size = trees_.keys[test.key].size;
    const auto children = [&](double reach) {
      std::vector<std::uint32_t> made(size);
      for (std::uint32_t value = 0; value < size; ++value)
        made[value] = trees_.given(at, test.key, value, reach);
      return made;
    };
    // To look below tests of other keys copies them, so only a trial tells the cost.
    if (size <= widest_trial && size <= (test.steps - 1) * worth) {
      const std::size_t before = trees_.tests.size();
      std::vector<std::uint32_t> tried = children(trial_reach);
      double saved = test.steps - 1;
      for (const std::uint32_t child : tried) saved -= trees_.tests[child].steps / size;
      const std::size_t words = size + (2 * (trees_.tests.size() - before));
      if (static_cast<double>(words) <= saved * worth) return tried;
      for (; trees_.tests.size() > before; trees_.tests.pop_back())
        trees_.numbers.erase(trees_.tests.back().identity());
    }
    if (size > widest_switch || size > (test.key_steps - 1) * (words_for_step + worth)) return {};
    return children(0);
  }

  void add_tree(std::uint32_t root) {
    // The share of rows that meet each test. The highest comes first, and so after its parents.
    std::map<std::pair<std::uint32_t, std::uint32_t>, double, std::greater<>> waiting;
    const auto meet = [&](std::uint32_t at, double share) {
      waiting[{trees_.tests[at].height, at}] += share;
    };
    const double worth = words_for_trees /
                         std::max(static_cast<double>(trees_.roots.size()), 100.0) /
                         std::max(trees_.tests[root].steps, 1.0);
    height_ = std::max(height_, trees_.tests[root].height);
    steps_.push_back(0);
    for (meet(root, 1); !waiting.empty();) {
      const std::uint32_t at = waiting.begin()->first.second;
      const double share = waiting.extract(waiting.begin()).mapped();
      const key_test test = trees_.tests[at];
      laid_.resize(trees_.tests.size());
      const bool is_done = test.is_leaf() || laid_[at].place != 0;
      steps_.back() += share * (is_done ? test.steps : 1);
      if (is_done) continue;
      std::vector<std::uint32_t> children = switch_at(at, share * worth);
      laid_[at] = {.place = placed_.size(),
                   .kind = children.empty() ? test.kind : forest_node::by_value};
      if (!children.empty()) has_switch[test.key] = true;
      for (const std::uint32_t child : children) meet(child, share / trees_.keys[test.key].size);
      if (children.empty()) {
        children = {test.children[0], test.children[1]};
        meet(children[0], share * test.chance);
        meet(children[1], share * (1 - test.chance));
      }
      placed_.insert(placed_.end(), children.begin(), children.end());
    }
  }

  keyed_trees& trees_;
  std::vector<std::uint32_t> placed_;  // the test at each place
  std::vector<laid_node> laid_;
  std::vector<double> steps_;
  std::uint32_t height_ = 1;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
