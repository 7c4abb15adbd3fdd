#pragma once

// Chooses the keys of an ensemble, and turns each split into tests of them. Modes, thresholds and
// missing values end here: what is left is `key < bound` and `key == bound`.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/compile/forest_data.hpp"
#include "labelfuse/graph/detail/compile/forest_reader.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Where a feature comes from. Its values are those of the ensemble's own type, float or double: the
// runtime compares an integer feature as a float.
struct forest_feature {
  enum class form : std::uint8_t {
    opaque,      // `forest_rows::numbers` has it at `slot`
    constant,    // it is `cold`
    by_outcome,  // it is values[outcome], where `forest_rows::outcomes` has the outcome at `slot`
    one_hot,     // it is `hot` if that outcome is among `hot_outcomes`, and otherwise `cold`
  };

  form kind = form::opaque;
  std::uint32_t slot = 0;
  std::vector<double> values{};
  std::uint32_t outcome_count = 0;  // of a one-hot's source
  std::vector<std::uint32_t> hot_outcomes{};
  double hot = 1;
  double cold = 0;
};

// It is asked once for each feature that a split tests, and for no other.
using feature_finder = std::function<forest_feature(std::size_t feature)>;

struct key_test {
  [[nodiscard]] bool is_leaf() const { return children[0] == no_child; }

  std::uint32_t key = 0;
  std::uint32_t bound = 0;  // of a leaf: its number
  bool is_equality = false;
  std::array<std::size_t, 2> children{no_child, no_child};  // if it holds, and if not
};

// Children come before their parents.
struct keyed_trees {
  std::vector<key_test> tests;
  std::vector<std::size_t> roots;
  std::vector<std::uint32_t> key_sizes;  // how many values each key has
};

template <class T>
class key_chooser {
 public:
  key_chooser(const ensemble& read, const feature_finder& find, forest_data& data)
      : read_(read), data_(data) {
    for (const ensemble_node& split : read.nodes) {
      if (split.mode == split_mode::leaf) continue;
      const auto [place, is_new] = features_.try_emplace(split.feature);
      feature& tested = place->second;
      if (is_new) tested.from = find(static_cast<std::size_t>(split.feature));
      for (const std::int64_t edge : edges_of(split).edges) tested.cuts.push_back(edge - 1);
    }
    for (auto& [number, tested] : features_) {
      tested.cuts.push_back(ordered_infinity<T>);
      sort_and_thin(tested.cuts);
    }
    classify_outcomes();
  }

  // leaf_number(weights) numbers a leaf.
  template <class Number>
  keyed_trees choose(const Number& leaf_number) && {
    std::vector<std::size_t> made(read_.nodes.size());
    for (std::size_t next = read_.order.size(); next-- > 0;) {
      const ensemble_node& each = read_.nodes[read_.order[next]];
      made[read_.order[next]] =
          each.mode == split_mode::leaf
              ? add({.bound = leaf_number(each.weights)})
              : add_split(each, made[each.children[0]], made[each.children[1]]);
    }
    for (const std::size_t root : read_.roots) trees_.roots.push_back(made[root]);
    data_.shape.keys = static_cast<std::uint32_t>(trees_.key_sizes.size());
    return std::move(trees_);
  }

 private:
  using form = forest_feature::form;
  static constexpr std::uint32_t no_key = ~std::uint32_t{0};

  struct feature {
    forest_feature from;
    std::vector<std::int64_t> cuts;
    // A number has a key with NaN below all ranks, or one with NaN above them, or both.
    std::array<std::uint32_t, 2> keys{no_key, no_key};
    std::vector<std::uint32_t> hot_classes;
  };

  // The answer for the lowest value, and the ascending values at which the answer changes.
  struct answers {
    // Adds the values from `first` up to `end` to those with the other answer.
    void flip(std::int64_t first, std::int64_t end) {
      if (!edges.empty() && edges.back() >= first) {
        edges.back() = end;
      } else {
        edges.insert(edges.end(), {first, end});
      }
    }
    [[nodiscard]] bool at(std::int64_t value) const {
      return lowest != ((std::ranges::upper_bound(edges, value) - edges.begin()) % 2 == 1);
    }

    bool lowest = false;
    std::vector<std::int64_t> edges{};
    bool of_nan = false;
  };

  template <class Item>
  static void sort_and_thin(std::vector<Item>& items) {
    std::ranges::sort(items);
    items.erase(std::unique(items.begin(), items.end()), items.end());
  }

  static std::int64_t place_of(double number) { return ordered(static_cast<T>(number)); }

  static answers edges_of(const ensemble_node& split) {
    using enum split_mode;
    const split_mode mode = split.mode;
    answers made{.lowest = mode == neq, .of_nan = split.missing_is_true || mode == neq};
    const std::int64_t at = place_of(split.threshold);
    if (mode == member) {
      std::vector<double> members = split.members;
      sort_and_thin(members);
      for (const double each : members) {
        // From 2^24 on, a float's neighbours are further than 1 away.
        made.flip(each > 0 ? place_of(each) : std::min(place_of(each - 1) + 1, place_of(each)),
                  each < 0 ? place_of(each) + 1 : std::max(place_of(each + 1), place_of(each) + 1));
      }
    } else if (std::isnan(split.threshold)) {
      return made;
    } else if (mode == eq || mode == neq) {
      made.flip(at, at + 1);
    } else {
      made.lowest = mode == leq || mode == lt;
      made.edges = {mode == leq || mode == gt ? at + 1 : at};
    }
    return made;
  }

  static bool holds(const answers& split, double value) {
    return std::isnan(value) ? split.of_nan : split.at(place_of(value));
  }

  // As `rank_among` gives it.
  static std::uint32_t rank_of(const feature& tested, std::int64_t value) {
    return static_cast<std::uint32_t>(std::ranges::lower_bound(tested.cuts, value) -
                                      tested.cuts.begin() + 1);
  }

  std::uint32_t add_key(const std::array<std::size_t, key_words>& words, std::size_t size) {
    for (const std::size_t each : words) data_.keys.push_back(static_cast<std::uint32_t>(each));
    trees_.key_sizes.push_back(static_cast<std::uint32_t>(size));
    return static_cast<std::uint32_t>(trees_.key_sizes.size() - 1);
  }

  // All the one-hot columns of a source share a key. Outcomes that no split tells apart share a
  // class, which keeps the tables of chains small.
  void classify_outcomes() {
    std::map<std::uint32_t, std::vector<feature*>> by_source;
    for (auto& [number, tested] : features_) {
      if (tested.from.kind == form::one_hot) by_source[tested.from.slot].push_back(&tested);
    }
    for (const auto& [slot, columns] : by_source) {
      std::vector<std::uint32_t> classes(columns[0]->from.outcome_count);
      std::uint32_t count = 1;
      for (feature* column : columns) {
        std::map<std::uint32_t, std::uint32_t> parts;
        sort_and_thin(column->from.hot_outcomes);
        for (const std::uint32_t outcome : column->from.hot_outcomes) {
          const auto [part, is_new] = parts.try_emplace(classes[outcome], count);
          classes[outcome] = part->second;
          count += is_new ? 1 : 0;
        }
      }
      const std::uint32_t key = add_key({slot, data_.classes.size(), 0, 0}, count);
      data_.classes.insert(data_.classes.end(), classes.begin(), classes.end());
      for (feature* column : columns) {
        column->keys[0] = key;
        for (const std::uint32_t outcome : column->from.hot_outcomes)
          column->hot_classes.push_back(classes[outcome]);
        sort_and_thin(column->hot_classes);
      }
    }
  }

  std::uint32_t key_of_ranks(feature& tested, bool nan_is_high) {
    std::uint32_t& key = tested.keys[nan_is_high ? 1 : 0];
    if (key != no_key) return key;
    const std::size_t size = tested.cuts.size() + 2;
    const auto of_nan = static_cast<std::uint32_t>(nan_is_high ? size - 1 : 0);
    if (tested.from.kind == form::opaque) {
      key = add_key({tested.from.slot, data_.cuts.size(), tested.cuts.size(), of_nan}, size);
      data_.cuts.insert(data_.cuts.end(), tested.cuts.begin(), tested.cuts.end());
    } else {
      key = add_key({tested.from.slot, data_.classes.size(), 0, 0}, size);
      for (const double value : tested.from.values)
        data_.classes.push_back(std::isnan(value) ? of_nan : rank_of(tested, place_of(value)));
    }
    return key;
  }

  std::size_t add(const key_test& test) {
    trees_.tests.push_back(test);
    return trees_.tests.size() - 1;
  }

  // A chain that leads to sides[0] for keys below the first edge, then to sides[1], and so on.
  std::size_t add_chain(std::uint32_t key, const std::vector<std::int64_t>& edges,
                        const std::array<std::size_t, 2>& sides) {
    std::size_t rest = sides[edges.size() % 2];
    for (std::size_t left = edges.size(); left > 0;) {
      const bool is_point = left % 2 == 0 && edges[left - 2] + 1 == edges[left - 1] &&
                            (left == edges.size() || trees_.tests[rest].is_equality);
      left -= is_point ? 2 : 1;
      rest = add({.key = key,
                  .bound = static_cast<std::uint32_t>(edges[left]),
                  .is_equality = is_point,
                  .children = {sides[is_point ? 1 : left % 2], rest}});
    }
    return rest;
  }

  std::size_t add_split(const ensemble_node& split, std::size_t yes, std::size_t no) {
    feature& tested = features_.at(split.feature);
    const answers by_value = edges_of(split);
    const auto sides = [&](bool first) {
      return first ? std::array{yes, no} : std::array{no, yes};
    };
    answers by_key;
    if (tested.from.kind == form::constant || tested.from.kind == form::one_hot) {
      const bool if_cold = holds(by_value, tested.from.cold);
      if (holds(by_value, tested.from.hot) != if_cold) {
        for (const std::int64_t each : tested.hot_classes) by_key.flip(each, each + 1);
      }
      return add_chain(tested.keys[0], by_key.edges, sides(if_cold));
    }
    for (const std::int64_t edge : by_value.edges)
      by_key.edges.push_back(rank_of(tested, edge - 1) + 1);
    // NaN goes to the end whose answer it shares, or else stays with a key that is there already.
    const bool fits_low = by_value.of_nan == by_value.lowest;
    const bool fits_high = fits_low == (by_key.edges.size() % 2 == 0);
    const bool nan_is_high = fits_low != fits_high ? fits_high : tested.keys[0] == no_key;
    const std::uint32_t key = key_of_ranks(tested, nan_is_high);
    const std::size_t of_numbers = add_chain(key, by_key.edges, sides(by_value.lowest));
    if (fits_low || fits_high) return of_numbers;
    return add({.key = key,
                .bound = nan_is_high ? trees_.key_sizes[key] - 1 : 0,
                .is_equality = true,
                .children = {sides(by_value.of_nan)[0], of_numbers}});
  }

  const ensemble& read_;
  forest_data& data_;
  std::map<word, feature> features_;
  keyed_trees trees_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
