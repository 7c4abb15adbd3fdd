#pragma once

// Weighted sums. All the columns of one source fold into one table, of their weighted sum for each
// outcome.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "labelfuse/compile/site.hpp"
#include "labelfuse/optimize/rows/readers/weights.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

using reals = std::vector<double>;

using source_sums = std::map<source_t, class_table>;

// Adds to the biases each term times its line of weights. The stand-ins among the terms are left
// out, and `tables` added for them.
inline elements weigh(const site& at, const features& x, const elements& terms,
                      const reals& weights, reals biases, const source_sums& tables) {
  builder& build = *at.build;
  const data_type type = x.plain.type;
  const std::size_t width = biases.size();
  const auto column_of = [&](const reals& items) {
    return make_reals(type, items.size(), [&](std::size_t i) { return items[i]; });
  };
  std::vector<std::uint32_t> slots;
  reals lines;
  for (std::size_t term = 0; term < terms.size(); ++term) {
    const std::span line = std::span(weights).subspan(term * width, width);
    if (!terms[term].is_constant()) {
      slots.push_back(terms[term].slot);
      lines.insert(lines.end(), line.begin(), line.end());
    } else if (!x.is_looked_up(term)) {
      for (std::size_t i = 0; i < width; ++i)
        biases[i] += to_double(type, terms[term].bits) * line[i];
    }
  }
  elements starts = constant(build, column_of(biases), {}).items;
  if (!tables.empty()) {
    std::vector<std::uint32_t> outcomes;
    std::vector<std::uint32_t> first_lines;
    reals sums;
    for (const auto& [source, table] : tables) {
      outcomes.push_back(at.columns->outcome_of(source));
      first_lines.push_back(narrow(sums.size() / width));
      sums.insert(sums.end(), table.values.begin(), table.values.end());
    }
    for (std::size_t i = 0; i < tables.begin()->second.values.size(); ++i)
      sums[i] += biases[i % width];
    starts =
        elements_in(build.add_table(column_of(sums), width, build.list(outcomes), first_lines));
  }
  if (slots.empty()) return starts;
  const slot_range results = build.new_slots(type, width);
  with_real(type, [&]<class T>(T /*type*/) {
    build.add(weigh_step<T>{results, build.operand_of<T>(type, starts), build.list(slots),
                            build.made.arrays.keep_items<T>(column_of(lines))});
  });
  return elements_in(results, tables.empty() ? common_origin(terms) : input_item());
}

// Builds the columns whose table of sums would be much larger than they are, as an embedding's
// before a wide layer.
inline features without_large_tables(source_columns& columns, const features& x,
                                     std::size_t width) {
  if (!x.matrix) return x;
  std::map<source_t, std::size_t> counts;
  for (const matrix_column& column : *x.matrix->columns) ++counts[column.source];
  return columns.build_some(x, [&](source_t id) {
    constexpr std::size_t small_table = 16384;
    const row_source& source = columns.rows->source(id);
    return limited(source.is_one_hot ? source.outcome_count : 0, width) == 0 &&
           width > 2 * counts[id] && source.outcome_count * width > small_table;
  });
}

// Multiplies the last axis of `given` by a matrix, which has a line of weights for each position.
inline tensor multiply(const site& at, const features& given, const reals& weights,
                       const reals& biases) {
  const data_type type = given.plain.type;
  const std::size_t width = biases.size();
  const lanes lines(given.plain.shape, given.plain.axis(-1));
  if (!is_float(type)) decline({"it cannot take ", type_name(type)});
  if (width == 0 || weights.size() != lines.length * width)
    decline({"its weights do not fit its ", counted(lines.length, "feature")});
  features x = without_large_tables(*at.columns, given, width);
  source_sums tables;
  if (x.matrix) {
    const auto term = [&](column_t column, double item, std::size_t sum) {
      return item * weights[(column * width) + sum];
    };
    tables = contributions(*at.columns->rows, *x.matrix, width, term, /*takes_all=*/true);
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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
