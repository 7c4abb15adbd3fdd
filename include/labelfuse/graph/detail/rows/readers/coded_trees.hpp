#pragma once

// Before: Trees(Concat(OneHotEncoder(x), numbers)), with splits such as `column 7 <= 0.5`
// After:  Trees(Concat(numbers, E(x))), with splits such as `code != 65`
//
// A split on a one-hot column asks whether a row has some category. It can test a *code* for that
// category instead, so the wide matrix is never built. Each split keeps its two branches.

#include <cstddef>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/rows/readers/narrow_trees.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class coded_trees final : public narrow_trees {
 public:
  // Codes win a near tie: they need the fewest nodes, and the cost of mixed splits is a bound.
  coded_trees() : narrow_trees(&rule_traits::recodes_trees, 1.08) {}

  refusal take(const row_analysis& rows, const node& trees) override {
    if (refusal why = narrow_trees::take(rows, trees); !why.reason.empty()) return why;
    const tree_splits& splits = splits_of(trees);
    for (const std::size_t at : splits.branches) {
      const matrix_column& column = rows.read_by(trees)[splits.features[at]];
      if (!rows.is_one_hot(column)) continue;
      if (splits.modes[at] == split_mode::member)
        return {"a split tests a one-hot column with BRANCH_MEMBER"};
      if (refusal why = add_code(rows, column); !why.reason.empty()) return why;
    }
    return {};
  }

  void plan(matrix_builder& build, node& trees) const override {
    const row_analysis& rows = *build.rows;
    const row_matrix& matrix = rows.read_by(trees);
    const std::vector<class_table> tables = build.tables_for(trees.in(), tables_, 1);
    if (tables.empty()) {
      narrow_trees::plan(build, trees);
      return;
    }
    std::vector<column_t> plain = kept_columns(matrix, splits_of(trees));
    std::erase_if(plain, [&](column_t at) { return rows.is_one_hot(matrix[at]); });
    std::vector<draft::part> parts = build.build(trees.in(), plain);
    for (const draft::part& codes : build.single_columns(tables))
      parts.push_back(build.plan->cast(codes, matrix.values.type));
    std::unordered_map<source_t, word> code_columns;
    for (const class_table& each : tables)
      code_columns.emplace(each.source, static_cast<word>(plain.size() + code_columns.size()));
    feed(*build.plan, trees, parts, plain.size() + tables.size(), [&](column_t old) {
      return rows.is_one_hot(matrix[old]) ? code_columns.at(matrix[old].source)
                                          : position_among(plain, old);
    });
    test_codes(rows, *build.plan, trees);
  }

 private:
  // ONNX Runtime merges chains of tests for the numbers 1 to 32 into one bit mask, comparing only
  // the first class of their leaves. Codes from here on stay clear of that.
  static constexpr float untested_code = 64;

  // Gives the outcomes that make this column hot a class and a code of their own.
  refusal add_code(const row_analysis& rows, const matrix_column& column) {
    if (codes_.contains({column.source, column.hot_set})) return {};
    class_table& table = tables_[column.source];
    if (table.values.empty())
      table = {.source = column.source,
               .classes = std::vector<class_t>(rows.source(column.source).outcome_count),
               .values = {untested_code}};
    bool overlaps = false;
    rows.for_each_hot_outcome(column,
                              [&](outcome_t at) { overlaps = overlaps || table.classes[at] != 0; });
    if (overlaps) return {"two tested columns are hot for the same category"};
    const auto next = static_cast<class_t>(table.values.size());
    if (next >= 1U << 23U) return {"more categories are tested than a float can number"};
    rows.for_each_hot_outcome(column, [&](outcome_t at) { table.classes[at] = next; });
    codes_[{column.source, column.hot_set}] =
        table.values.emplace_back(untested_code + static_cast<float>(next));
    return {};
  }

  void test_codes(const row_analysis& rows, draft& plan, node& trees) const {
    const row_matrix& matrix = rows.read_by(trees);
    const tree_splits& splits = splits_of(trees);
    const data_type type = splits.thresholds.type;
    std::vector<split_mode> modes = splits.modes;
    std::vector<word> thresholds(splits.thresholds.words.begin(), splits.thresholds.words.end());
    for (const std::size_t at : splits.branches) {
      const matrix_column& column = matrix[splits.features[at]];
      if (!rows.is_one_hot(column)) continue;
      const bool if_hot = splits.holds(at, to_double(matrix.values.type, matrix.hot(column)));
      const bool if_cold = splits.holds(at, to_double(matrix.values.type, matrix.cold(column)));
      // A split that goes the same way for both tests a code that no row has.
      const float code = if_hot != if_cold ? codes_.at({column.source, column.hot_set}) : -1;
      modes[at] = if_cold ? split_mode::neq : split_mode::eq;
      thresholds[at] = type == data_type::float32 ? to_word(code) : to_word(double{code});
    }
    plan.set_list(trees, "nodes_modes", written_modes(trees, modes));
    plan.set_list(trees, splits.thresholds_name, {type, column_of(thresholds).words});
    if (are_of_one_kind(splits.modes) && !are_of_one_kind(modes))
      plan.estimate.spent += cost_of_mixed_splits(splits.visited());
  }

  // All the trees share one table for each source, whose class 0 holds the untested outcomes.
  std::map<source_t, class_table> tables_;
  std::map<std::pair<source_t, std::uint32_t>, float> codes_;  // by source and `hot_set`
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
