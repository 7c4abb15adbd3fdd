#pragma once

// Finds a CSV file's separator, its header, and the chosen columns.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

}  // namespace labelfuse::cli
