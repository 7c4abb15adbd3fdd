#pragma once

// Numbers the categories that trees test, source by source. All the other categories, and unknown
// keys, share the class 0.

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/builder.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class tested_categories {
 public:
  // The code of a class is its number plus `untested_code`.
  explicit tested_categories(double untested_code) : untested_code_(untested_code) {}

  // Gives the outcomes that make this one-hot column hot a class of their own.
  refusal add(const row_analysis& rows, const matrix_column& column) {
    if (codes_.contains({column.source, column.hot_set})) return {};
    class_table& table = tables_[column.source];
    if (table.values.empty())
      table = {.source = column.source,
               .classes = std::vector<class_t>(rows.source(column.source).outcome_count),
               .values = {untested_code_}};
    bool overlaps = false;
    rows.for_each_hot_outcome(column,
                              [&](outcome_t at) { overlaps = overlaps || table.classes[at] != 0; });
    if (overlaps) return {"two tested columns are hot for the same category"};
    const auto next = static_cast<class_t>(table.values.size());
    if (next >= 1U << 23U) return {"more categories are tested than a float can number"};
    rows.for_each_hot_outcome(column, [&](outcome_t at) { table.classes[at] = next; });
    table.values.push_back(codes_[{column.source, column.hot_set}] = untested_code_ + next);
    return {};
  }

  // Precondition: the column was added.
  [[nodiscard]] double code_of(const matrix_column& column) const {
    return codes_.at({column.source, column.hot_set});
  }
  // Their values are the codes.
  [[nodiscard]] const std::map<source_t, class_table>& tables() const { return tables_; }

 private:
  double untested_code_;
  std::map<source_t, class_table> tables_;
  std::map<std::pair<source_t, std::uint32_t>, double> codes_;  // by source and `hot_set`
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
