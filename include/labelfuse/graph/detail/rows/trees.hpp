#pragma once

// Trees as the readers of a matrix. A split on a one-hot column asks whether a row has some
// category, so it can test the category's code instead, and the wide matrix need never be built.

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/rows/builder.hpp"
#include "labelfuse/graph/detail/rows/splits.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct tree_reader {
  node* trees;
  tree_splits splits;
};

// ONNX Runtime merges chains of tests for the numbers 1 to 32 into one bit mask, comparing only the
// first class of their leaves. Codes from here on stay clear of that.
inline constexpr float first_tested_code = 64;

// For each source, a class for each set of codes that any of these trees tests, and class 0 for the
// rest. All the trees then share one lookup. Nothing if two such sets overlap.
class tested_classes {
 public:
  tested_classes(const row_analysis& rows, const std::vector<tree_reader>& readers) {
    for (const auto& [trees, splits] : readers) {
      const row_matrix& matrix = *rows.matrix_of(&trees->in());
      for (std::size_t at = 0; at < splits.modes.size(); ++at) {
        const row_column& column = (*matrix.columns)[splits.features[at]];
        if (splits.modes[at] == split_mode::leaf || !rows.is_one_hot(column)) continue;
        is_possible = is_possible && splits.modes[at] != split_mode::member;
        add(rows, column);
      }
    }
  }

  [[nodiscard]] float code_of(const row_column& column) const {
    return codes_.at({column.source, column.set});
  }

  std::map<row_t, class_table> tables;
  bool is_possible = true;

 private:
  void add(const row_analysis& rows, const row_column& column) {
    if (codes_.contains({column.source, column.set})) return;
    class_table& table = tables[column.source];
    if (table.values.empty())
      table = {.source = column.source,
               .classes = std::vector<row_t>(rows.sources[column.source].code_count),
               .values = {first_tested_code}};
    const auto next = static_cast<row_t>(table.values.size());
    rows.codes_of(column, [&](row_t code) {
      is_possible = std::exchange(table.classes[code], next) == 0 && is_possible;
    });
    // A float counts exactly only so far.
    is_possible = is_possible && next < (1U << 23U);
    codes_[{column.source, column.set}] =
        table.values.emplace_back(first_tested_code + static_cast<float>(next));
  }

  std::map<std::pair<row_t, row_t>, float> codes_;
};

// The columns that the trees test, and all opaque ones: to leave one of those out would cost a
// copy.
inline std::vector<row_t> tested_columns(const row_matrix& matrix, const tree_splits& splits) {
  std::vector<bool> tested(matrix.columns->size());
  for (std::size_t at = 0; at < splits.modes.size(); ++at) {
    if (splits.modes[at] != split_mode::leaf) tested[splits.features[at]] = true;
  }
  std::vector<row_t> columns;
  for (row_t at = 0; at < tested.size(); ++at) {
    if (tested[at] || (*matrix.columns)[at].is_opaque()) columns.push_back(at);
  }
  return columns.empty() ? std::vector<row_t>{0} : columns;
}

inline word position_among(const std::vector<row_t>& columns, row_t column) {
  return std::ranges::lower_bound(columns, column) - columns.begin();
}

// The trees get only the columns that they test.
inline void plan_narrow_trees(matrix_builder& build, const tree_reader& reader) {
  const tree_splits& splits = reader.splits;
  const std::vector<row_t> columns =
      tested_columns(*build.analysis->matrix_of(&reader.trees->in()), splits);
  draft& plan = *build.plan;
  plan.set_input(*reader.trees, 0, plan.join(build.build(reader.trees->in(), columns)));
  plan.set_list(*reader.trees, "nodes_featureids",
                make_words(data_type::int64, splits.modes.size(), [&](std::size_t at) {
                  return splits.modes[at] == split_mode::leaf
                             ? 0
                             : position_among(columns, splits.features[at]);
                }));
  plan.cost += cost_of_tree_input(columns.size());
}

// The trees get a code for each one-hot. Each split keeps its two branches where they are.
inline void plan_coded_trees(matrix_builder& build, const tree_reader& reader,
                             const tested_classes& tested) {
  const row_analysis& rows = *build.analysis;
  const tree_splits& splits = reader.splits;
  value& input = reader.trees->in();
  const row_matrix& matrix = *rows.matrix_of(&input);
  const std::set<row_t> sources = sources_before(rows, input);
  std::map<row_t, class_table> own;
  for (const row_t id : sources) {
    if (tested.tables.contains(id)) own[id] = tested.tables.at(id);
  }
  const std::vector<class_table> tables = with_refusals(rows, std::move(own), sources, 1);
  if (tables.empty()) {
    plan_narrow_trees(build, reader);
    return;
  }
  std::vector<row_t> plain = tested_columns(matrix, splits);
  std::erase_if(plain, [&](row_t at) { return rows.is_one_hot((*matrix.columns)[at]); });
  draft& plan = *build.plan;
  std::vector<draft::part> parts = build.build(input, plain);
  for (const draft::part& codes : build.single_columns(tables))
    parts.push_back(plan.cast(codes, input.known.type));
  plan.set_input(*reader.trees, 0, plan.join(parts));

  std::unordered_map<row_t, word> code_columns;
  for (const class_table& each : tables)
    code_columns.emplace(each.source, static_cast<word>(plain.size() + code_columns.size()));
  std::vector<split_mode> modes = splits.modes;
  std::vector<word> features(modes.size());
  std::vector<word> thresholds(splits.thresholds.words.begin(), splits.thresholds.words.end());
  for (std::size_t at = 0; at < modes.size(); ++at) {
    if (modes[at] == split_mode::leaf) continue;
    const row_column& column = (*matrix.columns)[splits.features[at]];
    features[at] = rows.is_one_hot(column) ? code_columns.at(column.source)
                                           : position_among(plain, splits.features[at]);
    if (!rows.is_one_hot(column)) continue;
    const bool if_hot = splits.holds(at, to_double(matrix.values.type, matrix.hot(column)));
    const bool if_cold = splits.holds(at, to_double(matrix.values.type, matrix.cold(column)));
    // A split that goes the same way for both tests a code that no row has.
    const float code = if_hot != if_cold ? tested.code_of(column) : -1;
    modes[at] = if_cold ? split_mode::neq : split_mode::eq;
    thresholds[at] =
        splits.thresholds.type == data_type::float32 ? to_word(code) : to_word(double{code});
  }
  plan.set_list(*reader.trees, "nodes_featureids", column_of(features));
  plan.set_list(*reader.trees, "nodes_modes", written_modes(*reader.trees, modes));
  plan.set_list(*reader.trees, splits.thresholds_name,
                {splits.thresholds.type, column_of(thresholds).words});
  plan.cost += cost_of_tree_input(plain.size() + tables.size());
  if (are_of_one_kind(splits.modes) && !are_of_one_kind(modes))
    plan.cost += cost_of_mixed_splits(splits.visited());
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
