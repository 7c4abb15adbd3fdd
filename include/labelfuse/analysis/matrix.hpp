#pragma once

// A feature matrix has a *row* for each sample of a batch. Each of its *columns* is opaque, or a
// function of one *source*, which gives each row one of finitely many *outcomes*. A one-hot column
// has two values: *hot* for a few outcomes, and *cold* for all others. To describe 10,000
// categories therefore takes 20,000 values, and not 10,000 squared.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "labelfuse/ir/layout.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using source_t = std::uint32_t;   // a source's number in the analysis
using outcome_t = std::uint32_t;  // an outcome's number in its source
using column_t = std::uint32_t;   // a column's number in its matrix
inline constexpr source_t no_source = ~source_t{0};

struct matrix_column {
  [[nodiscard]] bool is_opaque() const { return source == no_source; }

  source_t source = no_source;
  std::uint32_t hot_set = 0;      // of a one-hot column; see `row_analysis::for_each_hot_outcome`
  std::uint32_t first_value = 0;  // in `values`: hot and then cold, or else one for each outcome
};

// The columns of a tensor are the elements of one row, in their order in memory.
struct row_matrix {
  [[nodiscard]] const matrix_column& operator[](std::size_t at) const { return (*columns)[at]; }
  [[nodiscard]] std::size_t width() const { return columns->size(); }
  [[nodiscard]] word hot(const matrix_column& of) const { return values.words[of.first_value]; }
  [[nodiscard]] word cold(const matrix_column& of) const {
    return values.words[of.first_value + 1];
  }
  // Whether a one-hot column holds 1 and 0, as a OneHotEncoder gives it.
  [[nodiscard]] bool is_indicator(const matrix_column& column) const {
    return values.type == data_type::float32 && hot(column) == to_word(1.0F) && cold(column) == 0;
  }

  // Tensors that differ only in their values share their columns.
  std::shared_ptr<const std::vector<matrix_column>> columns;
  raw_column values;
  std::vector<origin> origins{};  // of each column, if the tensor's producer only rearranges
  std::size_t depth = 0;          // nodes since the sources; 0 for a source's own output
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
