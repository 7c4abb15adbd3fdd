#pragma once

// A OneHotEncoder is a table whose value is a row. So each column of a feature matrix is either
// opaque, or a function of one table's outcome. A one-hot column has two values: one for a few
// categories, and one for all others. 10,000 categories therefore cost 10,000, and not their
// square.

#include <cstddef>
#include <memory>
#include <vector>

#include "labelfuse/graph/detail/ir/shapes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A table whose outcome decides some columns. Its outcomes are numbered: these are its codes.
struct row_source {
  [[nodiscard]] bool is_one_hot() const { return one_hot != nullptr; }
  // The last code is that of unknown keys.
  [[nodiscard]] row_t unknown() const { return static_cast<row_t>(code_count - 1); }

  value* keys = nullptr;     // one for each row
  bool casts_keys = false;   // they are floats, which a one-hot truncates to int64
  lookup_table table;        // its outcomes are not used
  std::vector<row_t> codes;  // of each outcome of `table`
  std::size_t code_count = 0;
  node* one_hot = nullptr;        // null for an encoder, whose column has a value for each code
  const node* encoder = nullptr;  // whose table it is; for a one-hot, one that comes before it
  bool refuses = false;           // an unknown key fails the run
};

struct row_column {
  [[nodiscard]] bool is_opaque() const { return source == no_row; }

  row_t source = no_row;
  row_t set = 0;  // of a one-hot: the codes for which it is hot; see `row_analysis::codes_of`
  row_t first_value = 0;  // in `values`: hot and then cold, or else one for each code
};

// The columns of a tensor: its elements in one row, in their order in memory.
struct row_matrix {
  [[nodiscard]] word hot(const row_column& column) const {
    return values.words[column.first_value];
  }
  [[nodiscard]] word cold(const row_column& column) const {
    return values.words[column.first_value + 1];
  }
  // As a OneHotEncoder gives it.
  [[nodiscard]] bool is_indicator(const row_column& column) const {
    return values.type == data_type::float32 && hot(column) == to_word(1.0F) && cold(column) == 0;
  }

  // Tensors that differ only in their values share their columns.
  std::shared_ptr<const std::vector<row_column>> columns;
  raw_column values;
  // For a node that only rearranges: where each column lies in its inputs, laid side by side.
  std::vector<row_t> origins;
  std::size_t depth = 0;  // nodes since the tables
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
