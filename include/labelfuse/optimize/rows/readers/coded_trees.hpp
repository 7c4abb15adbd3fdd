#pragma once

// Before: Trees(Concat(OneHotEncoder(x), numbers)), with splits such as `column 7 <= 0.5`
// After:  Trees(Concat(numbers, E(x))), with splits such as `code != 65`
//
// A split on a one-hot column asks whether a row has some category. It can test a *code* for that
// category instead, so the wide matrix is never built. Each split keeps its two branches.

#include <cstddef>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/readers/narrow_trees.hpp"
#include "labelfuse/optimize/rows/readers/tested_categories.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class coded_trees final : public narrow_trees {
 public:
  // Codes win a near tie: they need the fewest nodes, and the cost of mixed splits is a bound.
  explicit coded_trees(shared_splits splits)
      : narrow_trees(std::move(splits), &rule_traits::recodes_trees, 1.08) {}

  refusal take(const row_analysis& rows, const node& trees) override {
    const row_matrix& matrix = rows.read_by(trees);
    const attempt<ensemble>& splits = splits_.of(rows, trees);
    if (!splits) return splits.why();
    for (const std::size_t at : splits->branches) {
      const matrix_column& column = matrix[splits->nodes[at].column()];
      if (!rows.is_one_hot(column)) continue;
      if (splits->nodes[at].mode == split_mode::member)
        return {"a split tests a one-hot column with BRANCH_MEMBER"};
      if (refusal why = categories_.add(rows, column); !why.reason.empty()) return why;
    }
    const ensemble coded = test_codes(rows, matrix, *splits);
    if (has_some_masks_among_all_eq(coded))
      return {
          "all its splits would be BRANCH_EQ, which ONNX Runtime 1.21 and 1.22 can run wrongly"};
    if (refusal why = keep(trees, *splits, coded); !why.reason.empty()) return why;
    const bool mixes = are_of_one_kind(*splits) && !are_of_one_kind(coded);
    changes_[&trees] = {
        .lists = write_tests(trees, coded),
        .cost = cost_of_mixed_trees(mixes ? splits_visited(rows, matrix, *splits, coded) : 0,
                                    parents_first(splits->links).roots)};
    return {};
  }

  void plan(matrix_builder& build, node& trees) const override {
    narrow_trees::plan(build, trees);
    if (build.shared_inputs.at({this, &trees.in()}).codes.empty()) return;
    const change& made = changes_.at(&trees);
    for (const auto& [name, items] : made.lists) build.plan->set_list(trees, name, items);
    build.plan->estimate.spent += made.cost;
  }

 private:
  // No code after this one becomes a bit mask; see ir/tree_faults.hpp.
  static constexpr double untested_code = 64;

  struct change {
    named_lists lists;
    run_cost cost;
  };

  matrix_builder::shared_input plan_input(matrix_builder& build, value& old) const override {
    const row_analysis& rows = *build.rows;
    const row_matrix& matrix = *rows.matrix_of(&old);
    const std::vector<class_table> tables = build.tables_for(old, categories_.tables(), 1);
    if (tables.empty()) return narrow_trees::plan_input(build, old);
    matrix_builder::shared_input input{.matrix = {}, .kept = plain_kept_columns(rows, old)};
    std::vector<draft::part> parts = build.build(old, input.kept);
    for (const draft::part& codes : build.single_columns(tables))
      parts.push_back(build.plan->cast(codes, matrix.values.type));
    for (const class_table& each : tables)
      input.codes.emplace(each.source,
                          static_cast<column_t>(input.kept.size() + input.codes.size()));
    input.matrix = build.plan->join(parts);
    return input;
  }

  // The splits as they will be, except that a source's code is the feature `width + source`.
  [[nodiscard]] ensemble test_codes(const row_analysis& rows, const row_matrix& matrix,
                                    const ensemble& splits) const {
    ensemble coded = splits;
    for (const std::size_t at : splits.branches) {
      const matrix_column& column = matrix[splits.nodes[at].column()];
      if (!rows.is_one_hot(column)) continue;
      const bool if_hot = splits.nodes[at].holds(to_double(matrix.values.type, matrix.hot(column)));
      const bool if_cold =
          splits.nodes[at].holds(to_double(matrix.values.type, matrix.cold(column)));
      // A split that goes the same way for both tests a code that no row has.
      coded.nodes[at].threshold = if_hot != if_cold ? categories_.code_of(column) : -1;
      coded.nodes[at].mode = if_cold ? split_mode::neq : split_mode::eq;
      coded.nodes[at].feature = static_cast<word>(matrix.width() + column.source);
    }
    return coded;
  }

  // Few rows have any one category, so nearly all go on down a chain of splits on a one-hot. At any
  // other split, the rows are taken to divide as the leaves do.
  static double splits_visited(const row_analysis& rows, const row_matrix& matrix,
                               const ensemble& splits, const ensemble& coded) {
    return splits_met(splits, [&](std::size_t at, double share_of_leaves) {
      const matrix_column& column = matrix[splits.nodes[at].column()];
      if (!rows.is_one_hot(column)) return share_of_leaves;
      const double hot = 1 / static_cast<double>(rows.source(column.source).unknown());
      return coded.nodes[at].mode == split_mode::eq ? hot : 1 - hot;
    });
  }

  std::unordered_map<const node*, change> changes_;
  tested_categories categories_{untested_code};  // of all the trees
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
