#pragma once

// XGBoost and LightGBM split on a *set* of categories. Their exports write it as a *chain* of tests
// `code == 3`, `code == 7` ..., each the false child of the one before, all with one true child.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/builder.hpp"
#include "labelfuse/optimize/rows/readers/tree_rewrites.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The chains on one column of a matrix. A lone test of equality is a chain too.
class category_sets {
 public:
  struct test_chain {
    std::vector<std::size_t> places;
    column_t set;
  };

  void add(const ensemble& splits, std::vector<std::size_t> places) {
    std::set<class_t> members;
    for (const std::size_t at : places) {
      if (splits.nodes[at].missing_is_true) members.insert(missing);
      if (is_nan(splits.nodes[at].threshold)) continue;
      members.insert(classes_.try_emplace(splits.nodes[at].threshold, class_count()).first->second);
    }
    spare_tests += places.size() - 1;
    const auto set = sets_.try_emplace(std::move(members), width()).first->second;
    chains.push_back({.places = std::move(places), .set = set});
  }

  [[nodiscard]] column_t width() const { return static_cast<column_t>(sets_.size()); }
  [[nodiscard]] std::size_t table_size() const { return std::size_t{class_count()} * width(); }

  // A column for each set, which holds `inside` for its members and `1 - inside` for all others.
  [[nodiscard]] class_table table(const row_analysis& rows, const row_matrix& matrix,
                                  const matrix_column& column, double inside) const {
    class_table made{.source = column.source,
                     .classes = {},
                     .values = std::vector<double>(table_size(), 1 - inside)};
    for (std::size_t at = 0; at < rows.source(column.source).outcome_count; ++at) {
      const double code = from_word<float>(matrix.values.words[column.first_value + at]);
      const auto found = is_nan(code) ? classes_.end() : classes_.find(code);
      const class_t other = is_nan(code) ? missing : untested;
      made.classes.push_back(found != classes_.end() ? found->second : other);
    }
    for (const auto& [members, set] : sets_) {
      for (const std::size_t member : members) made.values[(member * width()) + set] = inside;
    }
    return made;
  }

  std::vector<test_chain> chains;
  std::size_t spare_tests = 0;  // all but the first of each chain

 private:
  // After these two, each tested code has a class.
  static constexpr class_t untested = 0;
  static constexpr class_t missing = 1;
  [[nodiscard]] class_t class_count() const { return static_cast<class_t>(classes_.size() + 2); }

  std::map<double, class_t> classes_;
  std::map<std::set<class_t>, column_t> sets_;
};

// The chains on each column that has a value for each outcome of a source.
inline std::map<column_t, category_sets> find_sets(const row_analysis& rows, const node& trees,
                                                   const ensemble& splits) {
  const row_matrix& matrix = rows.read_by(trees);
  const raw_column true_ids = items_of(*trees.proto, "nodes_truenodeids");
  const std::vector<std::size_t> parents = count_parents(splits.links);
  const auto goes_on = [&](std::size_t at) {
    const std::size_t next = splits.links[at][1];
    return next != no_child && !std::ranges::binary_search(splits.roots, next) &&
           parents[next] == 1 && splits.nodes[next].mode == split_mode::eq &&
           splits.nodes[next].column() == splits.nodes[at].column() &&
           splits.links[next][0] == splits.links[at][0] &&
           true_ids.words[next] == true_ids.words[at];
  };
  std::map<column_t, category_sets> found;
  std::vector<bool> is_in_chain(parents.size());
  for (const std::size_t first : parents_first(splits.links).places) {
    if (splits.nodes[first].mode != split_mode::eq || is_in_chain[first]) continue;
    const matrix_column& column = matrix[splits.nodes[first].column()];
    if (column.is_opaque() || rows.is_one_hot(column)) continue;
    std::vector<std::size_t> places{first};
    while (goes_on(places.back())) {
      const std::size_t next = splits.links[places.back()][1];
      is_in_chain[places.emplace_back(next)] = true;
    }
    found[splits.nodes[first].column()].add(splits, std::move(places));
  }
  return found;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
