#pragma once

// A source whose columns a rewrite can compute anew. Each kind is a file in sources/.

#include <optional>
#include <span>

#include "labelfuse/analysis/row_source.hpp"
#include "labelfuse/optimize/rows/draft.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class matrix_builder;

struct planned_source : row_source {
  // Plans a tensor that equals these columns of a matrix. All are this source's, and a source that
  // is not wide is asked for one at a time. If it returns nothing, the matrix's own steps are used.
  virtual std::optional<draft::part> plan_columns(matrix_builder& build, const row_matrix& matrix,
                                                  std::span<const column_t> wanted) const = 0;

  // Plans a tensor that holds, for each row, the item of that row's outcome.
  virtual draft::part look_up(draft& plan, const raw_column& by_outcome) const {
    draft::part input = plan.existing(*keys);
    // A OneHotEncoder truncates floats by itself, and an encoder does not.
    if (is_float(input.type) && table.keys().type == data_type::int64)
      input = plan.cast(input, data_type::int64);
    return plan.look_up(input, table.with_outcomes(by_outcome.pick(outcome_of_entry)), encoder);
  }
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
