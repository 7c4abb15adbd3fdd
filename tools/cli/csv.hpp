#pragma once

// Rows and cells, through libcsv.

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace labelfuse::cli {

struct csv_row {
  std::size_t line;  // where it starts, from 1
  std::span<const std::string> cells;
};

// Calls `take` for each row that has anything in it, until it returns false. Throws on a stray or
// unclosed quote.
void for_each_row(std::string_view text, char separator,
                  const std::function<bool(const csv_row&)>& take);

// In quotes if a reader could take part of it for a separator, or drop it.
std::string quoted_cell(const std::string& text);

}  // namespace labelfuse::cli
