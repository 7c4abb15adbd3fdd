#pragma once

// Before: Scaler(Concat(E(x), numbers))
// After:  Concat(E'(x), Scaler(numbers)), where E' holds the scaled values
//
// An encoder of one column is a source once it joins a matrix. Each entry is an outcome.

#include <memory>
#include <optional>
#include <span>

#include "labelfuse/optimize/chain.hpp"
#include "labelfuse/optimize/rows/builder.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct encoder_source final : planned_source {
  static found_source find(node& last) {
    const node* join = last.outputs.size() == 1 ? last.out().sole_reader() : nullptr;
    if (join == nullptr || !joins_columns(*join)) return {};
    return of(column_encoder_ending_in(last.out(), last.home));
  }

  // For `compile`, which leaves the graph as it is, and so need not mind other readers.
  static found_source find_any(node& encoder) {
    if (!encoder.is(family::lookup) || row_width(encoder.in()) != 1) return {};
    return of(chain_ending_in(encoder.out(), encoder.home, /*past_moves=*/false));
  }

  static found_source of(const attempt<chain>& found) {
    if (!found || found->table.outcomes().is_text()) return {};
    auto source = std::make_unique<encoder_source>();
    source->keys = &found->head->in();
    source->table = found->table;
    source->values = found->table.outcomes();
    source->outcome_count = source->values.size();
    source->outcome_of_entry = numbers_below(source->outcome_count);
    source->encoder = found->head;
    return {std::move(source)};
  }

  std::optional<draft::part> plan_columns(matrix_builder& build, const row_matrix& matrix,
                                          std::span<const column_t> wanted) const override {
    const matrix_column& column = matrix[wanted[0]];
    return build.look_up(column.source, data_type::float32, [&](outcome_t outcome) {
      return matrix.values.words[column.first_value + outcome];
    });
  }
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
