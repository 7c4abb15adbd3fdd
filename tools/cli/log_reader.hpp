#pragma once

// A CSV file of any length, read a block at a time.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "csv.hpp"
#include "csv_layout.hpp"
#include "labelfuse/dynamic/any_encoder.hpp"
#include "text_file.hpp"

namespace labelfuse::cli {

// What the user says of a file's first row.
enum class first_row : std::uint8_t { unstated, header, data };

// Everything throws on what is wrong or ambiguous, and names the line but not the file.
class log_reader {
 public:
  // Reads as far as the header, which is the first row that has one of `names`, if any does.
  // If the first row is data, the columns are named 1, 2 and so on.
  log_reader(const std::string& path, const std::string& encoding, const std::string& separators,
             const std::vector<std::string>& names, first_row top = first_row::unstated);

  [[nodiscard]] char separator() const { return layout_.separator; }
  [[nodiscard]] const std::vector<std::string>& header() const { return layout_.header; }
  // The position of each name in the header. `mend` is the advice for one that is absent.
  [[nodiscard]] std::vector<std::size_t> places_of(const std::vector<std::string>& names,
                                                   const std::string& mend) const;
  // Throws unless the header has as many columns as this matrix input.
  void expect_width(const std::string& input, std::size_t width) const;

  // Without a name to go by, a first row of data would be lost as the header. So unless the user
  // has said which it is, this throws if it has a number, or text that one of the tables knows.
  void expect_header(const std::vector<any_encoder>& tables) const;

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
  first_row top_;
  std::size_t empty_rows_ = 0;
  std::size_t first_empty_line_ = 0;
};

}  // namespace labelfuse::cli
