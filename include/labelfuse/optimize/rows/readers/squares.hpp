#pragma once

// Before: ReduceSumSquare(Concat(OneHotEncoder(x), numbers))
// After:  ReduceSumSquare(Concat(numbers, E(x))), where E gives the length of x's columns
//
// KMeans has such a sum beside a Gemm.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <vector>

#include "labelfuse/optimize/rows/readers/weights.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class squares_reader final : public row_reader {
 public:
  squares_reader()
      : row_reader({.rule = &rule_traits::folds_weights,
                    .ops = {opcode::reduce_sum_square},
                    .rounding = "the squares of its one-hot columns could be looked up, but that "
                                "regroups a float sum"}) {}

  refusal take(const row_analysis& rows, const node& sum) override {
    if (!rows.reads_wide_columns(sum)) return {"none of its columns is one-hot"};
    if (summed_axis(sum, 2) != 1) return {"it does not sum each row by itself"};
    return {};
  }

  void plan(matrix_builder& build, node& sum) const override {
    draft& plan = *build.plan;
    const row_matrix& matrix = build.rows->read_by(sum);
    const data_type type = matrix.values.type;
    const auto square = [](column_t /*column*/, double item, std::size_t /*output*/) {
      return item * item;
    };
    std::vector<class_table> tables =
        build.tables_for(sum.in(), contributions(*build.rows, matrix, 1, square), 1);
    if (!fit_in(type, tables)) plan.decline({"the square of a one-hot column is infinite or NaN"});
    for (class_table& each : tables) {
      for (double& item : each.values) item = std::sqrt(std::max(item, 0.0));
    }
    std::vector<draft::part> parts = build.build(sum.in(), plain_columns(*build.rows, matrix));
    // A Gather shares its lookups with the Gather of another reader's weights.
    if (type != data_type::float32 || sum.in().sole_reader() == nullptr) {
      parts.push_back(build.gather_classes(tables, 1, type));
    } else {
      std::ranges::move(build.single_columns(tables), std::back_inserter(parts));
    }
    const draft::part input = plan.join(parts);
    const auto width = static_cast<std::size_t>(input.width());
    plan.set_input(sum, 0, input);
    plan.estimate.saved += cost_of_squares(matrix.width());
    plan.estimate.spent += cost_of_squares(width);
  }
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
