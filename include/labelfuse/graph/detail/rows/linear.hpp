#pragma once

// A linear reader of one-hot columns adds up one row of weights for each one-hot, so those rows can
// be looked up. The reader stays, for its intercepts, labels and the other columns, and gets what
// was looked up as more columns with weights of 1. That regroups a float sum, so it can round
// differently.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <numeric>
#include <vector>

#include "labelfuse/graph/detail/rows/builder.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct linear_reader {
  [[nodiscard]] float weight(std::size_t column, std::size_t output) const {
    return from_word<float>(
        weights.words[is_by_output ? (output * width) + column : (column * outputs) + output]);
  }

  node* reader = nullptr;
  raw_column weights;
  std::size_t width = 0;
  std::size_t outputs = 0;
  bool is_by_output = true;  // all the weights of one output come together
};

inline attempt<linear_reader> read_linear(const row_analysis& rows, node& reader) {
  const bool is_ml = is_any_of(reader.op, {opcode::linear_classifier, opcode::linear_regressor});
  const row_matrix* matrix = rows.matrix_of(reader.input(0));
  if ((!is_ml && !is_any_of(reader.op, {opcode::mat_mul, opcode::gemm})) || matrix == nullptr ||
      matrix->values.type != data_type::float32 ||
      reader.in().known.shape.value_or(dims()).size() != 2 || !floats_are_exact ||
      std::ranges::none_of(*matrix->columns,
                           [&](const row_column& each) { return rows.is_one_hot(each); }))
    return {};
  linear_reader read{.reader = &reader, .weights = {}, .width = matrix->columns->size()};
  if (is_ml) {
    read.weights = items_of(*reader.proto, "coefficients");
    read.outputs = reader.op == opcode::linear_classifier
                       ? item_count(attribute_of(*reader.proto, "intercepts"))
                       : static_cast<std::size_t>(std::clamp<std::int64_t>(
                             int_attribute(*reader.proto, "targets", 1), 0, max_extent));
  } else if (constant_size(reader.input(1)) && reader.inputs[1]->tensor->dims_size() == 2 &&
             int_attribute(*reader.proto, "transA", 0) == 0 &&
             rows.matrix_of(reader.input(2)) == nullptr) {
    read.weights = *constant_of(reader.inputs[1]);
    read.is_by_output = int_attribute(*reader.proto, "transB", 0) != 0;
    read.outputs =
        static_cast<std::size_t>(reader.inputs[1]->tensor->dims(read.is_by_output ? 0 : 1));
  }
  if (read.weights.type != data_type::float32 || read.outputs == 0 ||
      read.weights.size() != read.width * read.outputs)
    return {};
  return read;
}

// A classifier of two classes has the weights -w and w, so one lookup serves both.
inline bool has_opposite_outputs(const linear_reader& linear) {
  std::size_t column = 0;
  while (linear.outputs == 2 && column < linear.width &&
         linear.weight(column, 0) == -linear.weight(column, 1))
    ++column;
  return column == linear.width;
}

// What each source adds to the first `outputs` outputs, for each of its codes. Summed in doubles.
inline std::map<row_t, class_table> contributions(const row_analysis& rows,
                                                  const linear_reader& linear,
                                                  std::size_t outputs) {
  const row_matrix& matrix = *rows.matrix_of(&linear.reader->in());
  // A row for each code, over what the source adds whatever its code, which is one more row.
  std::map<row_t, std::vector<double>> sums;
  for (std::size_t at = 0; at < linear.width; ++at) {
    const row_column& column = (*matrix.columns)[at];
    if (!rows.is_one_hot(column)) continue;
    const std::size_t codes = rows.sources[column.source].code_count;
    std::vector<double>& sum = sums[column.source];
    sum.resize((codes + 1) * outputs);
    const double cold = from_word<float>(matrix.cold(column));
    const double rise = from_word<float>(matrix.hot(column)) - cold;
    for (std::size_t output = 0; output < outputs; ++output) {
      sum[(codes * outputs) + output] += cold * linear.weight(at, output);
      rows.codes_of(column, [&](row_t code) {
        sum[(code * outputs) + output] += rise * linear.weight(at, output);
      });
    }
  }
  std::map<row_t, class_table> tables;
  for (const auto& [source, sum] : sums) {
    const std::size_t codes = rows.sources[source].code_count;
    class_table& table =
        tables[source] = {.source = source, .classes = std::vector<row_t>(codes), .values = {}};
    std::iota(table.classes.begin(), table.classes.end(), row_t{0});
    for (std::size_t at = 0; at < codes * outputs; ++at)
      table.values.push_back(static_cast<float>(sum[at] + sum[(codes * outputs) + (at % outputs)]));
  }
  return tables;
}

inline void plan_linear(matrix_builder& build, const linear_reader& linear) {
  const row_analysis& rows = *build.analysis;
  draft& plan = *build.plan;
  value& input = linear.reader->in();
  const row_matrix& matrix = *rows.matrix_of(&input);
  const std::size_t looked_up = has_opposite_outputs(linear) ? 1 : linear.outputs;
  // An identity matrix of weights that is larger than the reader's own cannot pay.
  plan.is_possible = plan.is_possible && looked_up < linear.width;
  if (!plan.is_possible) return;
  const std::vector<class_table> tables = with_refusals(
      rows, contributions(rows, linear, looked_up), sources_before(rows, input), looked_up);
  for (const class_table& each : tables) {
    // Infinity times the zeros of other rows is NaN, which no lookup would give.
    plan.is_possible = plan.is_possible && std::ranges::all_of(each.values, [](float number) {
                         return is_finite(number);
                       });
  }
  std::vector<row_t> plain;
  for (row_t at = 0; at < linear.width; ++at) {
    if (!rows.is_one_hot((*matrix.columns)[at])) plain.push_back(at);
  }
  std::vector<draft::part> parts = build.build(input, plain);
  if (looked_up == 1) {
    std::ranges::move(build.single_columns(tables, /*may_add_up=*/true), std::back_inserter(parts));
  } else {
    const draft::part gathered = build.gather_classes(tables, looked_up);
    parts.push_back(tables.size() > 1 ? plan.add_up_parts(gathered) : gathered);
  }
  const draft::part narrow = plan.join(parts);
  const auto width = static_cast<std::size_t>(narrow.width());
  const raw_column weights =
      make_words(data_type::float32, width * linear.outputs, [&](std::size_t at) {
        const std::size_t column = linear.is_by_output ? at % width : at / linear.outputs;
        const std::size_t output = linear.is_by_output ? at / width : at % linear.outputs;
        if (column < plain.size()) return linear.weight(plain[column], output);
        if (looked_up == 1) return output == 0 ? 1.0F : -1.0F;
        return column - plain.size() == output ? 1.0F : 0.0F;
      });
  plan.set_input(*linear.reader, 0, narrow);
  if (linear.reader->inputs.size() == 1) {
    plan.set_list(*linear.reader, "coefficients", weights);
  } else {
    dims shape{narrow.width(), static_cast<std::int64_t>(linear.outputs)};
    if (linear.is_by_output) std::swap(shape[0], shape[1]);
    plan.set_input(*linear.reader, 1, plan.constant(weights, shape));
  }
  plan.cost += cost_of_weights(width, linear.outputs);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
