#pragma once

// A source of columns: something that gives each row one of finitely many outcomes, by its key.

#include <cstddef>
#include <memory>
#include <vector>

#include "labelfuse/analysis/matrix.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct row_source {
  virtual ~row_source() = default;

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
