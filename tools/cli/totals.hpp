#pragma once

// A spreadsheet's last row of totals, which is no entry of a table.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "log_cells.hpp"

namespace labelfuse::cli {

// The first cell that is filled, if it is a word such as "Total" or "Grand total:".
inline std::optional<std::string> total_label(std::span<const std::string> cells) {
  for (const std::string& cell : cells) {
    std::string_view word = trim(cell);
    if (word.empty()) continue;
    if (word.ends_with(':')) word.remove_suffix(1);
    if (!is_any_word(word, {"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt",
                            "totaal", "totale", "suma", "somme"}))
      break;
    return cell;
  }
  return {};
}

// Whether the last cell of a column is the sum of those above it.
class column_sum {
 public:
  void add(std::string_view cell) {
    const std::optional<any_value> number = number_in(cell, data_type::float64, ';');
    numbers_.push_back(number ? number->as<double>() : 0);
    // With a currency or with thousands separators, the digits alone still add up.
    std::string digits(cell);
    const auto is_letter = [](char each) { return (each | ' ') >= 'a' && (each | ' ') <= 'z'; };
    if (std::ranges::any_of(digits, is_letter)) digits.clear();
    std::erase_if(digits, [](char each) { return each != '-' && (each < '0' || each > '9'); });
    const std::optional<any_value> whole = parse_cell(data_type::float64, digits);
    digits_.push_back(whole ? whole->as<double>() : 0);
    ends_in_number_ = number || whole;
    const std::size_t mark = cell.find_last_of(".,");
    last_place_ = mark == std::string_view::npos
                      ? 0
                      : std::pow(0.1, static_cast<double>(trim(cell.substr(mark + 1)).size()));
  }

  [[nodiscard]] bool ends_in_sum() const {
    // Row numbers do so by chance.
    if (!ends_in_number_ || numbers_ == std::vector<double>{0, 1, 2, 3}) return false;
    return adds_up(numbers_, last_place_) || adds_up(digits_, 0);
  }

 private:
  // Each number may have been rounded to `place`.
  static bool adds_up(const std::vector<double>& numbers, double place) {
    double sum = 0;
    double size = 0;
    for (const double each : std::span(numbers).first(numbers.size() - 1)) {
      sum += each;
      size += std::abs(each);
    }
    const double rounding = place * std::sqrt(static_cast<double>(numbers.size()));
    return size > 0 &&
           std::abs(sum - numbers.back()) <= (size * 1e-12) + (std::min)(rounding, size / 50);
  }

  std::vector<double> numbers_;
  std::vector<double> digits_;
  bool ends_in_number_ = false;
  double last_place_ = 0;  // 0.01 if the last cell has two decimals
};

}  // namespace labelfuse::cli
