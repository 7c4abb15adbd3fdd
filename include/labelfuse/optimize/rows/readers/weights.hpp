#pragma once

// What the readers that add up a term for each column have in common.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <span>
#include <vector>

#include "labelfuse/optimize/rows/reader.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Precondition: the items are floats or doubles.
inline double real_at(const raw_column& items, std::size_t at) {
  return to_double(items.type, items.words[at]);
}

struct linear_weights {
  [[nodiscard]] double at(std::size_t column, std::size_t output) const {
    return real_at(items, is_by_output ? (output * width) + column : (column * outputs) + output);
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

// What each wide source adds to each of `outputs` sums, by outcome, if a column that holds `item`
// adds addend(column, item, output). Summed in doubles. With `takes_all`, so does any other source.
template <class Term>
std::map<source_t, class_table> contributions(const row_analysis& rows, const row_matrix& matrix,
                                              std::size_t outputs, const Term& addend,
                                              bool takes_all = false) {
  // To visit only the outcomes that make a column hot, a source's sum is kept in two parts: what
  // each outcome adds over the cold values, and after those a base, which the cold values add.
  std::map<source_t, std::vector<double>> sums;
  for (column_t at = 0; at < matrix.width(); ++at) {
    const matrix_column& column = matrix[at];
    if (takes_all ? column.is_opaque() : !rows.is_wide(column)) continue;
    std::vector<double>& sum = sums[column.source];
    const std::size_t outcomes = rows.source(column.source).outcome_count;
    sum.resize((outcomes + 1) * outputs);
    const auto add = [&](std::size_t outcome, std::size_t which_value, double sign) {
      const double item = real_at(matrix.values, column.first_value + which_value);
      for (std::size_t output = 0; output < outputs; ++output)
        sum[(outcome * outputs) + output] += sign * addend(at, item, output);
    };
    if (rows.is_one_hot(column)) {
      add(outcomes, 1, 1);
      rows.for_each_hot_outcome(column, [&](outcome_t hot) {
        add(hot, 0, 1);
        add(hot, 1, -1);
      });
    } else {
      for (std::size_t each = 0; each < outcomes; ++each) add(each, each, 1);
    }
  }
  std::map<source_t, class_table> tables;
  for (const auto& [id, sum] : sums) {
    const std::size_t base = sum.size() - outputs;
    class_table& table = tables[id] = {.source = id, .classes = numbers_below(base / outputs)};
    for (std::size_t at = 0; at < base; ++at)
      table.values.push_back(sum[at] + sum[base + (at % outputs)]);
  }
  return tables;
}

// Whether every value is finite, and stays so in this type.
inline bool fit_in(data_type type, std::span<const class_table> tables) {
  const double largest = type == data_type::float32 ? std::numeric_limits<float>::max()
                                                    : std::numeric_limits<double>::max();
  return std::ranges::all_of(tables, [&](const class_table& each) {
    return std::ranges::all_of(each.values, [&](double item) { return std::abs(item) <= largest; });
  });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
