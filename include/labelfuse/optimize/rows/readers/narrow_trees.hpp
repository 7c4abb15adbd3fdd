#pragma once

// Before: Trees(Concat(OneHotEncoder(x), numbers))
// After:  the same, with only the categories that some split tests
//
// All the ensembles that read one matrix get one new matrix, so that it is planned and built once.

#include <algorithm>
#include <cstddef>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/reader.hpp"
#include "labelfuse/optimize/rows/readers/tree_rewrites.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class narrow_trees : public row_reader {
 public:
  explicit narrow_trees(shared_splits splits, trait rule = &rule_traits::narrows_matrices,
                        double preference = 1)
      : row_reader({.rule = rule,
                    .ops = {opcode::tree_classifier, opcode::tree_regressor, opcode::tree_ensemble},
                    .preference = preference}),
        splits_(std::move(splits)) {}

  [[nodiscard]] bool owes_reason(const row_analysis& rows, const node& trees) const override {
    return std::ranges::any_of(*rows.read_by(trees).columns,
                               [&](const matrix_column& each) { return rows.is_one_hot(each); });
  }

  refusal take(const row_analysis& rows, const node& trees) override {
    const attempt<ensemble>& splits = splits_.of(rows, trees);
    if (!splits) return splits.why();
    return keep(trees, *splits, *splits);
  }

  void plan(matrix_builder& build, node& trees) const override {
    const std::pair<const row_reader*, const value*> key{this, &trees.in()};
    if (!build.shared_inputs.contains(key))
      build.shared_inputs[key] = plan_input(build, trees.in());
    const matrix_builder::shared_input& input = build.shared_inputs[key];
    const row_matrix& matrix = build.rows->read_by(trees);
    const std::vector<column_t>& before = features_.at(&trees);
    std::vector<word> features(before.size());
    for (std::size_t at = 0; at < before.size(); ++at) {
      const column_t old = before[at];
      if (old == no_column) continue;
      const bool is_coded = !input.codes.empty() && build.rows->is_one_hot(matrix[old]);
      features[at] = is_coded
                         ? word{input.codes.at(matrix[old].source) + place_in_block(matrix[old])}
                         : std::ranges::lower_bound(input.kept, old) - input.kept.begin();
    }
    draft& planned = *build.plan;
    planned.set_input(trees, 0, input.matrix);
    planned.set_list(trees, "nodes_featureids", column_of(features));
    planned.estimate.saved += cost_of_tree_input(matrix.width());
    planned.estimate.spent += cost_of_tree_input(static_cast<std::size_t>(input.matrix.width()));
  }

 protected:
  // Takes the trees, unless the runtime could merge other splits in them once they are `rewritten`.
  // Its features need only be equal where the final ones will be.
  refusal keep(const node& trees, const ensemble& splits, const ensemble& rewritten) {
    if (changes_merges(splits, rewritten)) return other_merges();
    std::set<column_t>& tested = tested_[&trees.in()];
    std::vector<column_t>& features = features_[&trees];
    features.assign(splits.nodes.size(), no_column);
    for (const std::size_t at : splits.branches)
      tested.insert(features[at] = splits.nodes[at].column());
    return {};
  }

  virtual matrix_builder::shared_input plan_input(matrix_builder& build, value& old) const {
    const std::vector<column_t> kept = kept_columns(*build.rows, old);
    return {.matrix = build.plan->join(build.build(old, kept)), .kept = kept};
  }

  // How far a one-hot column's new feature lies after the first that stands for its source.
  [[nodiscard]] virtual column_t place_in_block(const matrix_column& /*column*/) const { return 0; }

  // The tested columns, and all opaque ones, because to leave one of those out would cost a copy.
  [[nodiscard]] std::vector<column_t> kept_columns(const row_analysis& rows,
                                                   const value& tensor) const {
    const row_matrix& matrix = *rows.matrix_of(&tensor);
    const std::set<column_t>& tested = tested_.at(&tensor);
    std::vector<column_t> columns = numbers_below(matrix.width());
    std::erase_if(columns,
                  [&](column_t at) { return !matrix[at].is_opaque() && !tested.contains(at); });
    return columns.empty() ? std::vector<column_t>{0} : columns;
  }

  // The same without the one-hot columns.
  [[nodiscard]] std::vector<column_t> plain_kept_columns(const row_analysis& rows,
                                                         const value& tensor) const {
    const row_matrix& matrix = *rows.matrix_of(&tensor);
    std::vector<column_t> columns = kept_columns(rows, tensor);
    std::erase_if(columns, [&](column_t at) { return rows.is_one_hot(matrix[at]); });
    return columns;
  }

  shared_splits splits_;

 private:
  static constexpr column_t no_column = ~column_t{0};  // a leaf's

  std::unordered_map<const node*, std::vector<column_t>> features_;  // at each place
  std::unordered_map<const value*, std::set<column_t>> tested_;      // of each matrix
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
