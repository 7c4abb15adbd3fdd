#pragma once

// Before: Linear(Concat(OneHotEncoder(x), numbers))
// After:  Linear(Concat(numbers, E(x))), where E gives the weight of x's category
//
// Linear is a LinearClassifier, LinearRegressor, MatMul, Gemm, or an SVM with a linear kernel. It
// stays, for its intercepts, its labels and the other columns, and multiplies the looked-up columns
// by 1. All the nodes that read one matrix share the new one, and multiply each other's columns
// by 0.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/readers/computed_weights.hpp"
#include "labelfuse/optimize/rows/readers/support_vectors.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool has_weights_as_input(const node& linear) {
  return is_any_of(linear.op, {opcode::mat_mul, opcode::gemm});
}

// Of a node whose weights are its `coefficients`.
inline std::size_t listed_outputs(const node& linear) {
  if (linear.op == opcode::svm_regressor) return 1;
  if (linear.op == opcode::svm_classifier) return class_count(linear);
  if (linear.op == opcode::linear_classifier)
    return item_count(attribute_of(*linear.proto, "intercepts"));
  return static_cast<std::size_t>(
      std::clamp<std::int64_t>(int_attribute(*linear.proto, "targets", 1), 0, max_extent));
}

inline attempt<linear_weights> read_weights(const node& linear, std::size_t width) {
  if (!support_bounds(linear).empty()) return sum_support_vectors(linear, width);
  const onnx::NodeProto& proto = *linear.proto;
  linear_weights read{.width = width};
  if (has_weights_as_input(linear)) {
    if (int_attribute(proto, "transA", 0) != 0) return refuse({"it transposes its input"});
    value* given = linear.input(1);
    const dims shape = given != nullptr ? given->known.shape.value_or(dims()) : dims();
    if (shape.empty() || shape.size() > 2 || product(shape) == open_dim)
      return refuse({"its weights are not a constant matrix in the model's own file"});
    const attempt<raw_column> items = known_weights(*given);
    if (!items) return items.why();
    read.items = *items;
    read.is_by_output = int_attribute(proto, "transB", 0) != 0;
    read.outputs =
        shape.size() == 1 ? 1 : static_cast<std::size_t>(shape[read.is_by_output ? 0 : 1]);
  } else {
    read.items = items_of(proto, "coefficients");
    read.outputs = listed_outputs(linear);
  }
  if (!is_float(read.items.type) || read.outputs == 0 || read.items.size() != width * read.outputs)
    return refuse({"it does not have one float weight for each column and output"});
  return read;
}

inline void replace_weights(draft& plan, node& linear, const linear_weights& old,
                            const linear_weights& fresh) {
  if (!support_bounds(linear).empty()) {
    set_support_vectors(plan, linear, fresh);
    return;
  }
  const auto cost = has_weights_as_input(linear) ? cost_of_product : cost_of_weights;
  plan.estimate.saved += cost(old.width, old.outputs);
  plan.estimate.spent += cost(fresh.width, fresh.outputs);
  if (!has_weights_as_input(linear)) {
    plan.set_list(linear, "coefficients", fresh.items);
    plan.estimate.freed_bytes += old.items.bytes();
    return;
  }
  const value& given = *linear.inputs[1];
  dims shape{static_cast<std::int64_t>(fresh.width), static_cast<std::int64_t>(fresh.outputs)};
  if (given.known.shape.value_or(dims()).size() == 1) {
    shape.pop_back();
  } else if (fresh.is_by_output) {
    std::swap(shape[0], shape[1]);
  }
  plan.set_input(linear, 1, plan.constant(fresh.items, shape));
  // A formula's constants may stay for other nodes. To count half lets the weights be stored once
  // more, which is the growth that any other plan is allowed.
  if (given.sole_reader() != nullptr)
    plan.estimate.freed_bytes += old.items.bytes() / (given.tensor != nullptr ? 1 : 2);
}

class linear_reader final : public row_reader {
 public:
  linear_reader()
      : row_reader({.rule = &rule_traits::folds_weights,
                    .ops = {opcode::linear_classifier, opcode::linear_regressor, opcode::mat_mul,
                            opcode::gemm, opcode::svm_classifier, opcode::svm_regressor},
                    .rounding = "its one-hot columns could be looked up as weights, but that "
                                "regroups a float sum"}) {}

  refusal take(const row_analysis& rows, const node& linear) override {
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
    const std::vector<column_t>& plain = shared->second.kept;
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
    const std::vector<column_t> plain = plain_columns(*build.rows, matrix);
    std::vector<draft::part> parts = build.build(tensor, plain);
    if (sums.size() == 1 && type == data_type::float32) {
      std::ranges::move(build.single_columns(tables, /*may_add_up=*/true),
                        std::back_inserter(parts));
    } else {
      const draft::part gathered = build.gather_classes(tables, sums.size(), type);
      // To multiply up to 48 more columns by 1 costs less than a ReduceSum does.
      const bool adds_up = sums.size() > 1 && (tables.size() - 1) * sums.size() > 48;
      parts.push_back(adds_up ? plan.add_up_parts(gathered) : gathered);
    }
    return {.matrix = plan.join(parts), .kept = plain};
  }

  std::unordered_map<const node*, taken_node> nodes_;
  std::unordered_map<const value*, std::vector<weighted_sum>> sums_;  // by the matrix that is read
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
