#pragma once

// The interface of a source of columns. Each kind is a file in sources/.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "labelfuse/optimize/rows/draft.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class matrix_builder;

struct row_source {
  virtual ~row_source() = default;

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

  // Of a one-hot: each entry's column, or a negative number for none.
  void set_positions(const raw_column& positions) {
    for (const word position : positions.words)
      outcome_of_entry.push_back(position < 0 ? unknown() : static_cast<outcome_t>(position));
  }

  // Whether a copy of its table is much larger, and slower, than a table of its outcomes.
  [[nodiscard]] bool has_large_table() const { return table.size() > (2 * outcome_count) + 256; }

  [[nodiscard]] outcome_t unknown() const { return static_cast<outcome_t>(outcome_count - 1); }
  [[nodiscard]] bool fails_on(outcome_t outcome) const { return refuses && outcome == unknown(); }
  [[nodiscard]] std::size_t values_per_column() const { return is_one_hot ? 2 : outcome_count; }
  // Whether it gives a block of columns, so that one lookup in their place could be faster.
  [[nodiscard]] bool is_wide() const { return is_one_hot || values.size() > outcome_count; }

  value* keys = nullptr;                    // the tensor that holds each row's key
  std::size_t key_columns = 1;              // each is a source of its own, with the same table
  lookup_table table;                       // finds a key's entry; its values are not used
  std::vector<outcome_t> outcome_of_entry;  // the last item is for the table's fallback
  std::size_t outcome_count = 0;            // the last outcome is that of unknown keys
  bool refuses = false;                     // an unknown key fails the run
  bool is_one_hot = false;                  // its column k is hot for outcome k alone
  raw_column values;                        // of its own columns, as in `row_matrix`
  const node* encoder = nullptr;            // whose name a new lookup may inherit
};

// The hot and the cold value of each of a one-hot's columns.
inline raw_column indicator_values(std::size_t width) {
  return make_words(data_type::float32, 2 * width,
                    [](std::size_t at) { return at % 2 == 0 ? 1.0F : 0.0F; });
}

// The source whose columns are a node's first output, or the reason why the node cannot be one. For
// a node of another kind, the refusal has no reason.
using found_source = attempt<std::unique_ptr<row_source>>;
using source_finder = found_source (*)(node&);

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
