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

// A source of columns: something that gives each row one of finitely many outcomes, by its key.
struct row_source {
  // Makes it a one-hot of `width` columns for each column of keys. `positions` has each entry's
  // column, or a negative number for none.
  void make_one_hot(std::size_t width, const raw_column& positions) {
    is_one_hot = true;
    outcome_count = width + 1;
    values = make_words(data_type::float32, 2 * width * key_columns,
                        [](std::size_t at) { return at % 2 == 0 ? 1.0F : 0.0F; });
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

  const node* maker = nullptr;              // of its columns; the analysis sets this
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

// The source whose columns are a node's first output, or the reason why the node cannot be one. For
// a node of another kind, the refusal has no reason.
using found_source = attempt<row_source>;
using source_finder = found_source (*)(node&);

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
