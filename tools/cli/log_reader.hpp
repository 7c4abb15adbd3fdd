#pragma once

// A CSV file of any length, read a block at a time.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "csv.hpp"
#include "csv_layout.hpp"
#include "text_file.hpp"

namespace labelfuse::cli {

// Everything throws on what is wrong or ambiguous, and names the line but not the file.
class log_reader {
 public:
  // Reads as far as the header, which is the first row that has one of `names`, if any does.
  log_reader(const std::string& path, const std::string& encoding, const std::string& separators,
             const std::vector<std::string>& names);

  [[nodiscard]] char separator() const { return layout_.separator; }
  [[nodiscard]] const std::vector<std::string>& header() const { return layout_.header; }
  // The position of each name in the header. `mend` is the advice for one that is absent.
  [[nodiscard]] std::vector<std::size_t> places_of(const std::vector<std::string>& names,
                                                   const std::string& mend) const;
  // Throws unless the header has as many columns as this matrix input.
  void expect_width(const std::string& input, std::size_t width) const;

  // The row that was taken for the header is data, and the columns are named 1, 2 and so on.
  void take_header_as_data();
  // Throws if a cell of the header is a number or `is_key`, as in a file that has no header.
  void expect_names(const std::function<bool(const std::string&)>& is_key) const;

  // Until `take` returns false, it gets each row, with a cell for every column of the header. A row
  // of empty cells is a row of missing values, but a blank line is one only in a file of one
  // column.
  void read(const std::function<bool(const csv_row&)>& take);
  // Empty unless there were such rows, which may be a spreadsheet's padding.
  [[nodiscard]] std::string empty_rows_notice() const;

 private:
  [[nodiscard]] bool is_data(const csv_row& row) const;

  text_stream text_;
  std::string_view block_;
  csv_layout layout_;
  std::size_t top_cells_ = 0;  // with the empty ones at the header's end
  std::size_t empty_rows_ = 0;
  std::size_t first_empty_line_ = 0;
};

}  // namespace labelfuse::cli
