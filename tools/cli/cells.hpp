#pragma once

// Single keys and values as text, in a CSV cell or on the command line.

#include <optional>
#include <string>
#include <string_view>

#include "labelfuse/proto/detail/any_column.hpp"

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

// An unusual NaN is written with all its bits in decimal, as in nan(2143289345).
inline std::string number_cell(data_type type, detail::word bits) {
  std::string text = detail::word_text(type, bits);
  if (!detail::is_nan(type, bits) || detail::parse_number(type, text) == bits) return text;
  return detail::concat({"nan(", static_cast<std::uint64_t>(bits), ")"});
}

inline std::optional<detail::word> parse_cell(data_type type, std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (detail::is_float(type) && text.starts_with("nan(") && text.ends_with(')')) {
    const data_type width = type == data_type::float32 ? data_type::uint32 : data_type::uint64;
    const auto bits = detail::parse_number(width, text.substr(4, text.size() - 5));
    return bits && detail::is_nan(type, *bits) ? bits : std::nullopt;
  }
  // Spreadsheets write whole numbers so. Three zeros could be a thousand.
  for (const std::string_view zeros : {".0", ",0", ".00", ",00"}) {
    if (!detail::is_float(type) && text.ends_with(zeros))
      return detail::parse_number(type, text.substr(0, text.size() - zeros.size()));
  }
  return detail::parse_number(type, text);
}

inline std::string not_a_number(data_type type, std::string_view text) {
  return detail::concat({detail::quote(text), " is not a number that fits ", type_name(type)});
}

// `role` names it in the error.
inline detail::any_column parse_item(data_type type, std::string_view text, std::string_view role) {
  if (type == data_type::string) return detail::one_item(text);
  const std::optional<detail::word> number = parse_cell(type, text);
  if (!number) detail::fail(errc::invalid_argument, {role, " ", not_a_number(type, text)});
  return detail::make_words(type, 1, [&](std::size_t /*row*/) { return *number; });
}

}  // namespace labelfuse::cli
