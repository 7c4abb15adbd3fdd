#pragma once

// Chooses the keys of an ensemble, and turns each split into tests of them. Modes, thresholds and
// missing values end here: what is left is `key <= bound` and `key == bound`.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "labelfuse/compile/forest_layout.hpp"
#include "labelfuse/ir/tree_scores.hpp"
#include "labelfuse/predict/program.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Where a feature comes from. Its values are those of the ensemble's own type, float or double: the
// runtime compares an integer feature as a float.
struct forest_feature {
  enum class form : std::uint8_t {
    opaque,      // it is in `slot`
    constant,    // it is `cold`
    by_outcome,  // it is values[outcome], for the outcome in `slot`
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

class key_chooser {
 public:
  key_chooser(const ensemble& read, const feature_finder& find) : read_(read) {
    for (const ensemble_node& split : read.nodes) {
      if (split.mode == split_mode::leaf) continue;
      const auto [place, is_new] = features_.try_emplace(split.feature);
      feature& tested = place->second;
      if (is_new) tested.from = find(static_cast<std::size_t>(split.feature));
      const answers by_value = edges_of(split);
      for (const std::int64_t edge : by_value.edges) tested.cuts.push_back(edge - 1);
      if (by_value.of_nan != by_value.at(0)) tested.nan_is_zero = false;
      if (split.mode != split_mode::eq && split.mode != split_mode::neq) tested.is_exact = false;
      if (!is_nan(split.threshold)) tested.points.push_back(place_of(split.threshold));
    }
    for (auto& [number, tested] : features_) {
      if (tested.is_exact) tested.cuts = std::move(tested.points);
      tested.cuts.push_back(place_of(HUGE_VAL) + 1);
      sort_and_thin(tested.cuts);
    }
    classify_outcomes();
  }

  // `leaves` has the number of the leaf at each place.
  keyed_trees choose(const std::vector<std::uint32_t>& leaves) && {
    std::vector<std::uint32_t> made(read_.nodes.size());
    for (std::size_t next = read_.order.size(); next-- > 0;) {
      const std::size_t at = read_.order[next];
      const auto [yes, no] = read_.links[at];
      made[at] = read_.nodes[at].mode == split_mode::leaf
                     ? trees_.add({.bound = leaves[at]})
                     : add_split(read_.nodes[at], made[yes], made[no]);
    }
    for (const std::size_t root : read_.roots) trees_.roots.push_back(made[root]);
    return std::move(trees_);
  }

 private:
  using form = forest_feature::form;
  static constexpr std::uint32_t no_key = key_test::no_key;

  struct feature {
    forest_feature from;
    std::vector<std::int64_t> cuts;
    // Codes of categories meet only equalities. To rank just those points halves their switches.
    bool is_exact = true;
    std::vector<std::int64_t> points;
    // LightGBM's splits mostly take NaN for 0, and it then has that rank. Otherwise a number has a
    // key with NaN below all ranks, or one with NaN above them, or both.
    bool nan_is_zero = true;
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

  [[nodiscard]] std::int64_t place_of(double number) const {
    return read_.is_double ? native::ordered(number) : native::ordered(static_cast<float>(number));
  }

  [[nodiscard]] answers edges_of(const ensemble_node& split) const {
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
    } else if (is_nan(split.threshold)) {
      return made;
    } else if (mode == eq || mode == neq) {
      made.flip(at, at + 1);
    } else {
      made.lowest = mode == leq || mode == lt;
      made.edges = {mode == leq || mode == gt ? at + 1 : at};
    }
    return made;
  }

  [[nodiscard]] bool holds(const answers& split, double value) const {
    return is_nan(value) ? split.of_nan : split.at(place_of(value));
  }

  std::uint32_t add_key(key_plan plan) {
    trees_.keys.push_back(std::move(plan));
    return narrow(trees_.keys.size() - 1);
  }

  // All the one-hot columns of a source share a key. Outcomes that no split tells apart share a
  // class, which keeps switches narrow.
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
        for (const std::uint32_t hot : column->from.hot_outcomes) {
          const auto [part, is_new] = parts.try_emplace(classes[hot], count);
          classes[hot] = part->second;
          count += is_new ? 1 : 0;
        }
      }
      const std::uint32_t key = add_key({.slot = slot, .size = count, .classes = classes});
      for (feature* column : columns) {
        column->keys[0] = key;
        for (const std::uint32_t hot : column->from.hot_outcomes)
          column->hot_classes.push_back(classes[hot]);
        sort_and_thin(column->hot_classes);
      }
    }
  }

  std::uint32_t key_of_ranks(feature& tested, bool nan_is_high) {
    std::uint32_t& key = tested.keys[nan_is_high ? 1 : 0];
    if (key != no_key) return key;
    const std::vector<std::int64_t>& cuts = tested.cuts;
    // One more than the count of cuts below. The last cut is above all numbers, and if the key is
    // exact, it stands for those that are no cut.
    const auto rank = [&](std::int64_t place) {
      const auto found = std::ranges::lower_bound(cuts, place);
      return tested.is_exact && *found != place
                 ? narrow(cuts.size())
                 : static_cast<std::uint32_t>(found - cuts.begin() + 1);
    };
    key_plan plan{.slot = tested.from.slot,
                  .size = narrow(cuts.size() + 2),
                  .is_of_number = tested.from.kind == form::opaque};
    std::uint32_t of_nan = nan_is_high ? plan.size - 1 : 0;
    if (tested.nan_is_zero) of_nan = rank(0);
    // The values of a source are ranked here, once.
    for (const double value : tested.from.values)
      plan.classes.push_back(is_nan(value) ? of_nan : rank(place_of(value)));
    if (plan.is_of_number) plan.cuts.assign(cuts.begin(), cuts.end() - 1);
    if (plan.is_of_number && tested.is_exact) {
      for (const std::int64_t point : std::span(cuts).first(cuts.size() - 1))
        plan.cuts.push_back(point - 1);
      sort_and_thin(plan.cuts);
      plan.classes = {std::exchange(of_nan, 0)};
      for (const std::int64_t cut : plan.cuts) plan.classes.push_back(rank(cut));
      plan.classes.push_back(narrow(cuts.size()));
    }
    plan.of_nan = of_nan;
    return key = add_key(std::move(plan));
  }

  // Leads to `even` for keys below the first edge, then to `odd` up to the next, and so on.
  std::uint32_t add_search(std::uint32_t key, std::span<const std::int64_t> edges,
                           std::uint32_t even, std::uint32_t odd) {
    if (edges.empty()) return even;
    if (edges.size() == 2 && edges[0] + 1 == edges[1])
      return add_equality(key, edges[0], odd, even);
    const std::size_t middle = edges.size() / 4 * 2;  // even, so that `odd` follows it
    return trees_.add({.key = key,
                       .bound = static_cast<std::uint32_t>(edges[middle] - 1),
                       .children = {add_search(key, edges.first(middle), even, odd),
                                    add_search(key, edges.subspan(middle + 1), odd, even)}});
  }

  std::uint32_t add_equality(std::uint32_t key, std::int64_t value, std::uint32_t yes,
                             std::uint32_t no) {
    return trees_.add({.key = key,
                       .bound = static_cast<std::uint32_t>(value),
                       .kind = forest_node::equal,
                       .children = {yes, no}});
  }

  std::uint32_t add_split(const ensemble_node& split, std::uint32_t yes, std::uint32_t no) {
    feature& tested = features_.at(split.feature);
    const answers by_value = edges_of(split);
    const auto side = [&](bool answer) { return answer ? yes : no; };
    answers by_key;
    if (tested.from.kind == form::constant || tested.from.kind == form::one_hot) {
      const bool if_cold = holds(by_value, tested.from.cold);
      if (holds(by_value, tested.from.hot) != if_cold) {
        for (const std::int64_t each : tested.hot_classes) by_key.flip(each, each + 1);
      }
      return add_search(tested.keys[0], by_key.edges, side(if_cold), side(!if_cold));
    }
    for (const std::int64_t edge : by_value.edges)
      by_key.edges.push_back(std::ranges::lower_bound(tested.cuts, edge) - tested.cuts.begin() + 1);
    // NaN goes to the end whose answer it shares, or else stays with a key that is there already.
    const bool fits_low = tested.nan_is_zero || by_value.of_nan == by_value.lowest;
    const bool fits_high = !tested.nan_is_zero && fits_low == (by_key.edges.size() % 2 == 0);
    const bool nan_is_high = fits_low != fits_high ? fits_high : tested.keys[0] == no_key;
    const std::uint32_t key = key_of_ranks(tested, nan_is_high);
    const std::uint32_t of_numbers =
        add_search(key, by_key.edges, side(by_value.lowest), side(!by_value.lowest));
    if (fits_low || fits_high) return of_numbers;
    return add_equality(key, nan_is_high ? trees_.keys[key].size - 1 : 0, side(by_value.of_nan),
                        of_numbers);
  }

  const ensemble& read_;
  std::map<word, feature> features_;
  keyed_trees trees_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
