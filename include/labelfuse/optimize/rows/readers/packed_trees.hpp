#pragma once

// Before: Trees(Concat(numbers, OneHotEncoder(x), OneHotEncoder(y)))
// After:  Trees(Concat(numbers, OneHotEncoder(Concat(E(x), E(y)))))
//
// Each table numbers the categories that some split tests, and gives 0 for the rest. A single
// one-hot then makes an equally wide block of columns for each table, and refuses unknown keys for
// all. That takes one more node, however many tables there are. The splits keep their kinds, so
// deep trees lose no time in the runtime's slower loop, as they would with codes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/readers/narrow_trees.hpp"
#include "labelfuse/optimize/rows/readers/tested_categories.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class packed_trees final : public narrow_trees {
 public:
  using narrow_trees::narrow_trees;

  refusal take(const row_analysis& rows, const node& trees) override {
    if (!owes_reason(rows, trees)) return {"none of its columns is one-hot"};
    const row_matrix& matrix = rows.read_by(trees);
    const attempt<ensemble>& splits = splits_.of(rows, trees);
    if (!splits) return splits.why();
    // Copies of a column become one feature, for which the first stands here.
    ensemble packed = *splits;
    std::map<std::pair<source_t, std::uint32_t>, column_t> firsts;
    for (const std::size_t at : splits->branches) {
      const column_t feature = packed.nodes[at].column();
      const matrix_column& column = matrix[feature];
      if (!rows.is_one_hot(column)) continue;
      if (!matrix.is_indicator(column)) return {"a one-hot column holds more than 0 and 1"};
      if (refusal why = categories_.add(rows, column); !why.reason.empty()) return why;
      packed.nodes[at].feature =
          firsts.try_emplace({column.source, column.hot_set}, feature).first->second;
    }
    if (firsts.empty()) return {"no split tests a one-hot column"};
    return keep(trees, *splits, packed);
  }

 private:
  [[nodiscard]] column_t place_in_block(const matrix_column& column) const override {
    return static_cast<column_t>(categories_.code_of(column));
  }

  matrix_builder::shared_input plan_input(matrix_builder& build, value& old) const override {
    const row_analysis& rows = *build.rows;
    draft& planned = *build.plan;
    matrix_builder::shared_input input{.matrix = {}, .kept = plain_kept_columns(rows, old)};
    std::vector<draft::part> parts = build.build(old, input.kept);
    const std::vector<class_table> tables = build.tables_for(old, categories_.tables(), 1);
    std::size_t width = 0;
    for (const class_table& each : tables) width = std::max(width, each.values.size());
    onnx::NodeProto one_hot = operation(opcode::one_hot);
    write_list(one_hot, "cats", count_from(0, width));
    std::vector<draft::part> codes;
    for (const class_table& each : tables) {
      const row_source& source = rows.source(each.source);
      if (source.refuses) set_int(one_hot, "zeros", 0);
      build.still_refusing.insert(each.source);
      input.codes[each.source] = static_cast<column_t>(input.kept.size() + (codes.size() * width));
      codes.push_back(build.look_up(each.source, data_type::int64, [&](outcome_t outcome) {
        return source.fails_on(outcome) ? -1 : word{each.classes[outcome]};
      }));
    }
    const draft::part joined = codes.size() == 1 ? codes[0] : planned.join(codes);
    dims row_shape = joined.row_shape;
    row_shape.push_back(static_cast<std::int64_t>(width));
    parts.push_back(planned.add(one_hot, {joined}, data_type::float32, row_shape));
    input.matrix = planned.join(parts);
    return input;
  }

  tested_categories categories_{0};  // of all the trees
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
