#pragma once

// Before: Linear(Concat(OneHotEncoder(x), numbers))
// After:  Linear(Concat(numbers, E(x))), where E gives the weight of x's category
//
// The linear node stays, for its intercepts, its labels and the other columns, and multiplies the
// looked-up columns by 1. All the nodes that read one matrix share the new one, and multiply each
// other's columns by 0.
//
// Likewise a ReduceSumSquare, which KMeans has beside a Gemm. E then gives the length of x's
// columns.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <unordered_map>
#include <vector>

#include "labelfuse/optimize/rows/readers/linear_nodes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The columns that no lookup stands for.
inline std::vector<column_t> plain_columns(const row_analysis& rows, const row_matrix& matrix) {
  std::vector<column_t> plain = numbers_below(matrix.width());
  std::erase_if(plain, [&](column_t at) { return rows.is_wide(matrix[at]); });
  return plain;
}

class linear_reader final : public row_reader {
 public:
  linear_reader()
      : row_reader(&rule_traits::folds_weights,
                   {opcode::linear_classifier, opcode::linear_regressor, opcode::mat_mul,
                    opcode::gemm, opcode::svm_classifier, opcode::svm_regressor}) {
    rounding = "its one-hot columns could be looked up as weights, but that regroups a float sum";
  }

  refusal take(const row_analysis& rows, const node& linear, const ensemble& /*splits*/) override {
    if (!rows.reads_wide_columns(linear)) return {"none of its columns is one-hot"};
    if (rows.matrix_of(linear.input(2)) != nullptr) return {"its bias is looked up too"};
    const attempt<linear_weights> read = read_weights(linear, rows.read_by(linear).width());
    if (!read) return read.why();
    std::vector<weighted_sum>& sums = sums_[&linear.in()];
    const std::size_t distinct = read->distinct_outputs();
    if (sums.size() + distinct >= read->width)
      return {"it has as many outputs as columns, so lookups would be no narrower"};
    const taken_node& added =
        nodes_[&linear] = {.weights = *read, .first_sum = sums.size(), .distinct = distinct};
    for (std::size_t output = 0; output < distinct; ++output)
      sums.push_back({.weights = &added.weights, .output = output});
    return {};
  }

  void plan(matrix_builder& build, node& linear) const override {
    const auto [shared, is_new] = build.shared_inputs.try_emplace({this, &linear.in()});
    if (is_new) shared->second = plan_input(build, linear.in());
    const std::vector<column_t> plain = plain_columns(*build.rows, build.rows->read_by(linear));
    const taken_node& own = nodes_.at(&linear);
    const linear_weights& old = own.weights;
    const std::size_t sums = sums_.at(&linear.in()).size();
    const auto weight = [&](std::size_t column, std::size_t output) {
      if (column < plain.size()) return old.at(plain[column], output);
      if ((column - plain.size()) % sums != own.first_sum + (output % own.distinct)) return 0.0;
      return output < own.distinct ? 1.0 : -1.0;
    };
    linear_weights fresh = old;
    fresh.width = static_cast<std::size_t>(shared->second.matrix.width());
    fresh.items = make_reals(old.items.type, fresh.width * old.outputs, [&](std::size_t at) {
      return old.is_by_output ? weight(at % fresh.width, at / fresh.width)
                              : weight(at / old.outputs, at % old.outputs);
    });
    build.plan->set_input(linear, 0, shared->second.matrix);
    replace_weights(*build.plan, linear, old, fresh);
  }

 private:
  struct taken_node {
    linear_weights weights{};
    std::size_t first_sum = 0;  // among those of its matrix
    std::size_t distinct = 0;   // how many sums it has there
  };
  struct weighted_sum {
    const linear_weights* weights;
    std::size_t output;
  };

  // The plain columns, and then what the wide ones add to each sum: in all, or source by source.
  matrix_builder::shared_input plan_input(matrix_builder& build, value& tensor) const {
    draft& plan = *build.plan;
    const row_matrix& matrix = *build.rows->matrix_of(&tensor);
    const data_type type = matrix.values.type;
    const std::vector<weighted_sum>& sums = sums_.at(&tensor);
    const auto addend = [&](column_t column, double item, std::size_t at) {
      return item * sums[at].weights->at(column, sums[at].output);
    };
    const std::vector<class_table> tables = build.tables_for(
        tensor, contributions(*build.rows, matrix, sums.size(), addend), sums.size());
    // Infinity times a cold column's zero is NaN, which a lookup would not give.
    if (!fit_in(type, tables)) plan.decline({"a weight of a one-hot column is infinite or NaN"});
    std::vector<draft::part> parts = build.build(tensor, plain_columns(*build.rows, matrix));
    if (sums.size() == 1 && type == data_type::float32) {
      append(parts, build.single_columns(tables, /*may_add_up=*/true));
    } else {
      const draft::part gathered = build.gather_classes(tables, sums.size(), type);
      // To multiply up to 48 more columns by 1 costs less than a ReduceSum does.
      const bool adds_up = sums.size() > 1 && (tables.size() - 1) * sums.size() > 48;
      parts.push_back(adds_up ? plan.add_up_parts(gathered) : gathered);
    }
    return {.matrix = plan.join(parts)};
  }

  std::unordered_map<const node*, taken_node> nodes_;
  std::unordered_map<const value*, std::vector<weighted_sum>> sums_;  // by the matrix that is read
};

class squares_reader final : public row_reader {
 public:
  squares_reader() : row_reader(&rule_traits::folds_weights, {opcode::reduce_sum_square}) {
    rounding =
        "the squares of its one-hot columns could be looked up, but that regroups a float sum";
  }

  refusal take(const row_analysis& rows, const node& sum, const ensemble& /*splits*/) override {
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
      append(parts, build.single_columns(tables));
    }
    const draft::part input = plan.join(parts);
    plan.set_input(sum, 0, input);
    plan.estimate.saved += cost_of_squares(matrix.width());
    plan.estimate.spent += cost_of_squares(static_cast<std::size_t>(input.width()));
  }
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
