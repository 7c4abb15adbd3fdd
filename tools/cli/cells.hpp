#pragma once

// Single keys and values as text, in a CSV cell or on the command line.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "labelfuse/dynamic.hpp"
#include "wording.hpp"

namespace labelfuse::cli {

inline std::string_view trim(std::string_view text) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view blank :
         {std::string_view(" "), std::string_view("\t"), no_break_space}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

inline bool is_real(data_type type) {
  return type == data_type::float32 || type == data_type::float64;
}

inline std::uint64_t bits_of(const any_value& real) {
  return real.type() == data_type::float32 ? std::bit_cast<std::uint32_t>(real.as<float>())
                                           : std::bit_cast<std::uint64_t>(real.as<double>());
}

// An unusual NaN is written with all its bits in decimal, as in nan(2143289345).
inline std::string number_cell(const any_value& number) {
  std::string text = number.to_string();
  if (!is_real(number.type()) || !std::isnan(number.as<double>())) return text;
  const std::optional<any_value> plain = any_value::parse(number.type(), text);
  return plain && bits_of(*plain) == bits_of(number) ? text
                                                     : concat({"nan(", bits_of(number), ")"});
}

template <class Real, class Bits>
std::optional<any_value> parse_nan(data_type width, std::string_view digits) {
  const std::optional<any_value> bits = any_value::parse(width, digits);
  const Real real = bits ? std::bit_cast<Real>(bits->as<Bits>()) : 0;
  return std::isnan(real) ? std::optional<any_value>(real) : std::nullopt;
}

// Precondition: `type` is a number's.
inline std::optional<any_value> parse_cell(data_type type, std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (is_real(type) && text.starts_with("nan(") && text.ends_with(')')) {
    const std::string_view digits = text.substr(4, text.size() - 5);
    return type == data_type::float32 ? parse_nan<float, std::uint32_t>(data_type::uint32, digits)
                                      : parse_nan<double, std::uint64_t>(data_type::uint64, digits);
  }
  // Spreadsheets write whole numbers so. Three zeros could be a thousand.
  for (const std::string_view zeros : {".0", ",0", ".00", ",00"}) {
    if (!is_real(type) && text.ends_with(zeros))
      return any_value::parse(type, text.substr(0, text.size() - zeros.size()));
  }
  return any_value::parse(type, text);
}

inline std::string not_a_number(data_type type, std::string_view text) {
  return concat({quote(text), " is not a number that fits ", type_name(type)});
}

// `role` names it in the error.
inline any_value parse_item(data_type type, std::string_view text, std::string_view role) {
  if (type == data_type::string) return text;
  const std::optional<any_value> number = parse_cell(type, text);
  if (!number) fail(errc::invalid_argument, {role, " ", not_a_number(type, text)});
  return *number;
}

// Whether a spreadsheet would run the cell as a formula.
inline bool is_formula(std::string_view text) {
  const std::size_t start = text.find_first_not_of(' ');
  return start != std::string_view::npos &&
         std::string_view("=+-@\t\r\n").find(text[start]) != std::string_view::npos;
}

// Whether `export` puts an apostrophe before the cell: before a formula, and before text that looks
// like a guarded formula, so that reading can always take one off again.
inline bool needs_guard(std::string_view text) {
  return is_formula(text.substr((std::min)(text.find_first_not_of('\''), text.size())));
}

}  // namespace labelfuse::cli
