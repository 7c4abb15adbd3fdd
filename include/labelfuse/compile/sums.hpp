#pragma once

// Lowers weighted sums. All the columns of one source fold into one table, of their weighted sum
// for each outcome.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "labelfuse/compile/lookups.hpp"
#include "labelfuse/optimize/rows/readers/weights.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

using reals = std::vector<double>;

using source_sums = std::map<source_t, class_table>;

// Adds to `lines`, which are the biases, each term times its line of weights. The stand-ins among
// the terms are left out, and `tables` added for them.
inline elements weigh(const site& at, const features& x, const elements& terms,
                      const reals& weights, reals lines, const source_sums& tables) {
  const data_type type = x.plain.type;
  const std::size_t width = lines.size();
  std::vector<std::uint32_t> indices;
  for (std::size_t term = 0; term < terms.size(); ++term) {
    const std::span line = std::span(weights).subspan(term * width, width);
    if (!terms[term].is_constant()) {
      indices.push_back(terms[term].slot);
      lines.insert(lines.end(), line.begin(), line.end());
    } else if (!x.is_looked_up(term)) {
      for (std::size_t i = 0; i < width; ++i)
        lines[i] += to_double(type, terms[term].bits) * line[i];
    }
  }
  const std::uint32_t slots = narrow(indices.size());
  for (const auto& [source, table] : tables) {
    indices.insert(indices.end(), {at.columns->outcome_of(source), narrow(lines.size() / width)});
    lines.insert(lines.end(), table.values.begin(), table.values.end());
  }
  const raw_column numbers =
      make_reals(type, lines.size(), [&](std::size_t i) { return lines[i]; });
  if (indices.empty()) return constant(*at.build, numbers, {}).items;
  elements sums =
      at.build->new_slots(type, width, tables.empty() ? common_origin(terms) : input_item());
  const step fields{
      .to = sums[0].slot, .count = narrow(width), .a = narrow(tables.size()), .b = slots};
  at.build->add_step(op::weigh, numbers, fields).indices = std::move(indices);
  return sums;
}

// Multiplies the last axis of `x` by a matrix, which has a line of weights for each position.
inline tensor multiply(const site& at, features x, const reals& weights, const reals& biases) {
  const data_type type = x.plain.type;
  const std::size_t width = biases.size();
  const lanes lines(x.plain.shape, x.plain.axis(-1));
  if (!is_float(type)) decline({"it cannot take ", type_name(type)});
  if (width == 0 || weights.size() != lines.length * width)
    decline({"its weights do not fit its ", counted(lines.length, "feature")});
  source_sums tables;
  if (x.matrix) {
    const row_analysis& rows = *at.columns->rows;
    for (const matrix_column& column : *x.matrix->columns)
      limited(column.is_opaque() ? 0 : rows.source(column.source).outcome_count, width);
    const auto term = [&](column_t column, double item, std::size_t sum) {
      return item * weights[(column * width) + sum];
    };
    tables = contributions(rows, *x.matrix, width, term, /*takes_all=*/true);
  }
  // A table would turn an infinite term into NaN.
  if (!std::ranges::all_of(tables,
                           [&](const auto& each) { return fit_in(type, {&each.second, 1}); })) {
    x = {.plain = at.columns->build(x)};
    tables.clear();
  }
  tensor result = x.plain.with(type, x.plain.shape, {});
  result.shape.back() = width;
  result.items.reserve(limited(lines.count(), width));
  for (std::size_t lane = 0; lane < lines.count(); ++lane) {
    for (const element& sum : weigh(at, x, lines.of(x.plain, lane), weights, biases, tables))
      result.items.push_back(sum);
  }
  return result;
}

// A constant's numbers. With `lines`, it is read as a matrix of that many, and transposed.
inline reals reals_of(const tensor& numbers, std::size_t lines = 1, double times = 1) {
  if (numbers.items.empty()) return {};
  if (!is_float(numbers.type) || lines == 0 || numbers.items.size() % lines != 0)
    decline({"its weights are not a matrix of floats"});
  reals all(numbers.items.size());
  const std::size_t width = all.size() / lines;
  for (std::size_t at = 0; at < all.size(); ++at)
    all[(at % width * lines) + (at / width)] =
        times * to_double(numbers.type, numbers.items[at].bits);
  return all;
}

inline tensors lower_matmul(const site& at) {
  const tensor& weights = at.fixed(1);
  if (weights.rank() != 1 && weights.rank() != 2) decline({"its weights are not a matrix"});
  tensor result = multiply(at, at.rows(), reals_of(weights), reals(product(weights.shape, 1)));
  if (weights.rank() == 1) result.shape.pop_back();
  return {result};
}

inline tensors lower_gemm(const site& at) {
  builder& build = *at.build;
  const tensor& matrix = at.fixed(1);
  if (at.integer("transA", 0) != 0 || matrix.rank() != 2) decline({"it works across rows"});
  const bool transposes = at.integer("transB", 0) != 0;
  const std::size_t width = matrix.shape[transposes ? 0 : 1];
  const reals weights = reals_of(matrix, transposes ? width : 1, at.real("alpha", 1));
  const float beta = at.real("beta", 1);
  if (!at.has(2) || beta == 0) return {multiply(at, at.rows(), weights, reals(width))};
  const tensor added =
      beta == 1 ? at.in(2) : apply(build, op::multiply, at.in(2), number(matrix.type, beta));
  if (added.items.size() == width && product(added.shape, added.rank() - 1) == width &&
      std::ranges::all_of(added.items, &element::is_constant))
    return {multiply(at, at.rows(), weights, reals_of(added))};
  return {apply(build, op::add, multiply(at, at.rows(), weights, reals(width)), added)};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
