#pragma once

// The cells of a log's column of numbers, as pandas, R, databases and spreadsheets write them.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "cells.hpp"

namespace labelfuse::cli {

// Whether the cell is one of these words of small letters, in any letter case.
inline bool is_any_word(std::string_view cell, std::initializer_list<std::string_view> words) {
  const auto same = [](char given, char own) {
    return (given >= 'A' && given <= 'Z' ? given - 'A' + 'a' : given) == own;
  };
  return std::ranges::any_of(words, [&, text = trim(cell)](std::string_view each) {
    return std::ranges::equal(text, each, same);
  });
}

inline bool is_missing_number(std::string_view cell) {
  return is_any_word(cell, {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n"});
}

// Whether it is like 1,234 or 1.234, which may be a fraction or a number above a thousand.
inline bool may_be_thousands(std::string_view cell) {
  cell = trim(cell);
  if (cell.starts_with('-')) cell.remove_prefix(1);
  return cell.size() > 4 && cell.size() <= 7 && cell[0] != '0' &&
         cell.find_first_of(",.") == cell.size() - 4;
}

// Nothing if it is no number of this type. Unless commas separate the cells, one may be the decimal
// mark; but only among semicolons is that usual enough to read 1,234 so.
inline std::optional<any_value> number_in(std::string_view cell, data_type type, char separator) {
  if (std::optional<any_value> number = parse_cell(type, cell)) return number;
  if (is_any_word(cell, {"true", "false"}))
    return any_value::parse(type, is_any_word(cell, {"true"}) ? "1" : "0");
  if (separator == ',' || !is_real(type) || (separator != ';' && may_be_thousands(cell))) return {};
  std::string digits(cell);
  std::ranges::replace(digits, ',', '.');
  return parse_cell(type, digits);
}

}  // namespace labelfuse::cli
