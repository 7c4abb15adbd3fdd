#pragma once

// Before: Linear(Concat(OneHotEncoder(x), numbers))
// After:  Linear(Concat(numbers, E(x))), where E gives the weight of x's category
//
// Linear is a LinearClassifier, LinearRegressor, MatMul or Gemm. It stays, for its intercepts, its
// labels and the other columns, and multiplies the looked-up columns by 1.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <unordered_map>
#include <vector>

#include "labelfuse/graph/detail/rows/reader.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct linear_weights {
  [[nodiscard]] float at(std::size_t column, std::size_t output) const {
    return from_word<float>(
        items.words[is_by_output ? (output * width) + column : (column * outputs) + output]);
  }

  // A classifier of two classes has the weights -w and w, so one lookup serves both outputs.
  [[nodiscard]] std::size_t distinct_outputs() const {
    std::size_t column = 0;
    while (outputs == 2 && column < width && at(column, 0) == -at(column, 1)) ++column;
    return column == width ? 1 : outputs;
  }

  raw_column items{};
  std::size_t width = 0;
  std::size_t outputs = 0;
  bool is_by_output = true;  // all the weights of one output come together
};

inline attempt<linear_weights> read_weights(const node& linear, std::size_t width) {
  const onnx::NodeProto& proto = *linear.proto;
  linear_weights read{.width = width};
  if (is_any_of(linear.op, {opcode::linear_classifier, opcode::linear_regressor})) {
    read.items = items_of(proto, "coefficients");
    read.outputs = linear.op == opcode::linear_classifier
                       ? item_count(attribute_of(proto, "intercepts"))
                       : static_cast<std::size_t>(std::clamp<std::int64_t>(
                             int_attribute(proto, "targets", 1), 0, max_extent));
  } else {
    if (int_attribute(proto, "transA", 0) != 0) return refuse({"it transposes its input"});
    const raw_column* items = constant_of(linear.input(1));
    if (items == nullptr || linear.inputs[1]->tensor->dims_size() != 2)
      return refuse({"its weights are not a constant matrix in the model's own file"});
    read.items = *items;
    read.is_by_output = int_attribute(proto, "transB", 0) != 0;
    read.outputs =
        static_cast<std::size_t>(linear.inputs[1]->tensor->dims(read.is_by_output ? 0 : 1));
  }
  if (read.items.type != data_type::float32 || read.outputs == 0 ||
      read.items.size() != width * read.outputs)
    return refuse({"it does not have one float weight for each column and output"});
  return read;
}

// What each wide source adds to the first `outputs` outputs, by outcome. Summed in doubles.
inline std::map<source_t, class_table> contributions(const row_analysis& rows,
                                                     const row_matrix& matrix,
                                                     const linear_weights& weights,
                                                     std::size_t outputs) {
  // To visit only the outcomes that make a column hot, a source's sum is kept in two parts: what
  // each outcome adds over the cold values, and after those a base, which the cold values add.
  std::map<source_t, std::vector<double>> sums;
  for (column_t at = 0; at < matrix.width(); ++at) {
    const matrix_column& column = matrix[at];
    if (!rows.is_wide(column)) continue;
    std::vector<double>& sum = sums[column.source];
    const std::size_t base = rows.source(column.source).outcome_count * outputs;
    sum.resize(base + outputs);
    const auto add = [&](std::size_t first, double item) {
      for (std::size_t output = 0; output < outputs; ++output)
        sum[first + output] += item * weights.at(at, output);
    };
    const auto number = [&](std::size_t item) -> double {
      return from_word<float>(matrix.values.words[column.first_value + item]);
    };
    if (rows.is_one_hot(column)) {
      add(base, number(1));
      rows.for_each_hot_outcome(column,
                                [&](outcome_t hot) { add(hot * outputs, number(0) - number(1)); });
    } else {
      for (std::size_t each = 0; each * outputs < base; ++each) add(each * outputs, number(each));
    }
  }
  std::map<source_t, class_table> tables;
  for (const auto& [id, sum] : sums) {
    const std::size_t base = sum.size() - outputs;
    class_table& table = tables[id] = {.source = id, .classes = numbers_below(base / outputs)};
    for (std::size_t at = 0; at < base; ++at)
      table.values.push_back(static_cast<float>(sum[at] + sum[base + (at % outputs)]));
  }
  return tables;
}

class linear_reader final : public row_reader {
 public:
  linear_reader()
      : row_reader({.rule = &rule_traits::folds_weights,
                    .ops = {opcode::linear_classifier, opcode::linear_regressor, opcode::mat_mul,
                            opcode::gemm},
                    .rounding = "its one-hot columns could be looked up as weights, but that "
                                "regroups a float sum"}) {}

  refusal take(const row_analysis& rows, const node& linear) override {
    const row_matrix& matrix = rows.read_by(linear);
    if (!rows.reads_wide_columns(linear)) return {"none of its columns is one-hot"};
    if (matrix.values.type != data_type::float32) return {"it computes in doubles"};
    if (rows.matrix_of(linear.input(2)) != nullptr) return {"its bias is looked up too"};
    const attempt<linear_weights> read = read_weights(linear, matrix.width());
    if (!read) return read.why();
    if (read->distinct_outputs() >= read->width)
      return {"it has as many outputs as columns, so lookups would be no narrower"};
    weights_[&linear] = *read;
    return {};
  }

  void plan(matrix_builder& build, node& linear) const override {
    draft& plan = *build.plan;
    const row_matrix& matrix = build.rows->read_by(linear);
    const linear_weights& old = weights_.at(&linear);
    const std::size_t looked_up = old.distinct_outputs();
    const std::vector<class_table> tables = build.tables_for(
        linear.in(), contributions(*build.rows, matrix, old, looked_up), looked_up);
    for (const class_table& each : tables) {
      // Infinity times a cold column's zero is NaN, which a lookup would not give.
      if (!std::ranges::all_of(each.values, [](float number) { return is_finite(number); }))
        plan.decline({"a weight of a one-hot column is infinite or NaN"});
    }
    std::vector<column_t> plain = numbers_below(matrix.width());
    std::erase_if(plain, [&](column_t at) { return build.rows->is_wide(matrix[at]); });
    std::vector<draft::part> parts = build.build(linear.in(), plain);
    if (looked_up == 1) {
      std::ranges::move(build.single_columns(tables, /*may_add_up=*/true),
                        std::back_inserter(parts));
    } else {
      const draft::part gathered = build.gather_classes(tables, looked_up);
      parts.push_back(tables.size() > 1 ? plan.add_up_parts(gathered) : gathered);
    }
    const draft::part input = plan.join(parts);
    const auto width = static_cast<std::size_t>(input.width());
    const raw_column items =
        make_words(data_type::float32, width * old.outputs, [&](std::size_t at) {
          const std::size_t column = old.is_by_output ? at % width : at / old.outputs;
          const std::size_t output = old.is_by_output ? at / width : at % old.outputs;
          if (column < plain.size()) return old.at(plain[column], output);
          if (looked_up == 1) return output == 0 ? 1.0F : -1.0F;
          return column - plain.size() == output ? 1.0F : 0.0F;
        });
    plan.set_input(linear, 0, input);
    if (linear.inputs.size() == 1) {
      plan.set_list(linear, "coefficients", items);
    } else {
      dims shape{input.width(), static_cast<std::int64_t>(old.outputs)};
      if (old.is_by_output) std::swap(shape[0], shape[1]);
      plan.set_input(linear, 1, plan.constant(items, shape));
    }
    plan.estimate.saved += cost_of_weights(old.width, old.outputs);
    plan.estimate.spent += cost_of_weights(width, old.outputs);
    if (linear.inputs.size() == 1 || linear.inputs[1]->sole_reader() != nullptr)
      plan.estimate.freed_bytes += old.items.bytes();
  }

 private:
  std::unordered_map<const node*, linear_weights> weights_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
