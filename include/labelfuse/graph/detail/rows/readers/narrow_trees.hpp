#pragma once

// Before: Trees(Concat(OneHotEncoder(x), numbers))
// After:  the same, with only the categories that some split tests

#include <algorithm>
#include <cstddef>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/rows/reader.hpp"
#include "labelfuse/graph/detail/rows/readers/splits.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class narrow_trees : public row_reader {
 public:
  explicit narrow_trees(trait rule = &rule_traits::narrows_matrices, double preference = 1)
      : row_reader({.rule = rule,
                    .ops = {opcode::tree_classifier, opcode::tree_regressor, opcode::tree_ensemble},
                    .preference = preference}) {}

  refusal take(const row_analysis& rows, const node& trees) override {
    attempt<tree_splits> splits = read_splits(trees, rows.read_by(trees).width());
    if (splits) splits_[&trees] = std::move(*splits);
    return splits.why();
  }

  void plan(matrix_builder& build, node& trees) const override {
    const tree_splits& splits = splits_of(trees);
    const std::vector<column_t> columns = kept_columns(build.rows->read_by(trees), splits);
    feed(*build.plan, trees, build.build(trees.in(), columns), columns.size(),
         [&](column_t old) { return position_among(columns, old); });
  }

 protected:
  [[nodiscard]] const tree_splits& splits_of(const node& trees) const { return splits_.at(&trees); }

  // The tested columns, and all opaque ones, because to leave one of those out would cost a copy.
  static std::vector<column_t> kept_columns(const row_matrix& matrix, const tree_splits& splits) {
    std::vector<bool> tested(matrix.width());
    for (const std::size_t at : splits.branches) tested[splits.features[at]] = true;
    std::vector<column_t> columns = numbers_below(matrix.width());
    std::erase_if(columns, [&](column_t at) { return !tested[at] && !matrix[at].is_opaque(); });
    return columns.empty() ? std::vector<column_t>{0} : columns;
  }

  static word position_among(const std::vector<column_t>& columns, column_t column) {
    return std::ranges::lower_bound(columns, column) - columns.begin();
  }

  // Gives the trees a new input, in which a split finds its column at new_column(old column).
  template <class NewColumn>
  void feed(draft& plan, node& trees, const std::vector<draft::part>& parts, std::size_t width,
            const NewColumn& new_column) const {
    const tree_splits& splits = splits_of(trees);
    std::vector<word> features(splits.modes.size());
    for (const std::size_t at : splits.branches) features[at] = new_column(splits.features[at]);
    plan.set_input(trees, 0, plan.join(parts));
    plan.set_list(trees, "nodes_featureids", column_of(features));
    plan.estimate.saved += cost_of_tree_input(static_cast<std::size_t>(row_width(trees.in())));
    plan.estimate.spent += cost_of_tree_input(width);
  }

 private:
  std::unordered_map<const node*, tree_splits> splits_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
