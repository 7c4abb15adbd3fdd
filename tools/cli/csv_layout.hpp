#pragma once

// Finds a CSV file's separator, its header, and the chosen columns.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "csv.hpp"
#include "table_reader.hpp"

namespace labelfuse::cli {

struct csv_layout {
  char separator = ',';
  std::size_t header_line = 0;  // 0: there is none
  std::vector<std::string> header;
  bool header_is_guessed = false;  // no option names one of its columns
  std::size_t width = 0;
  std::size_t key = 0;
  std::optional<std::size_t> value;
};

csv_layout find_layout(std::string_view text, const table_format& format);
// Only the separator and the header.
csv_layout find_header(std::string_view text, const table_format& format);

// `match_columns` for one name.
std::vector<std::size_t> columns_named(const std::vector<std::string>& header,
                                       const std::string& name);

// Throws if the row lacks a cell, or has a filled one past the last column.
void check_row_width(const csv_row& row, const csv_layout& layout);

}  // namespace labelfuse::cli
