#pragma once

#include <cmath>
#include <cstddef>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/proto/detail/any_column.hpp"

namespace labelfuse::cli {

using json_value = nlohmann::ordered_json;

// JSON holds only Unicode, so a string that is not UTF-8 is escaped as on a terminal.
inline json_value json_text(std::string_view text) {
  return detail::is_utf8(text) ? std::string(text) : detail::printable(text);
}

template <class Texts>
json_value json_texts(const Texts& texts) {
  json_value list = json_value::array();
  for (const auto& text : texts) list.push_back(json_text(text));
  return list;
}

// JSON has no NaN or infinity, so those are the strings that JavaScript and Python read as such.
inline json_value json_item(const detail::any_column& items, std::size_t row) {
  if (items.is_text()) return json_text(items.strings[row]);
  if (items.type == data_type::uint64) return static_cast<std::uint64_t>(items.words[row]);
  if (!detail::is_float(items.type)) return items.words[row];
  const double number = detail::to_double(items.type, items.words[row]);
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return number;
}

inline json_value json_items(const detail::any_column& items) {
  json_value list = json_value::array();
  for (std::size_t row = 0; row < items.size(); ++row) list.push_back(json_item(items, row));
  return list;
}

inline json_value json_size(const model_size& size) {
  return {{"nodes", size.nodes}, {"encoders", size.encoders}, {"entries", size.entries}};
}

// ASCII only, so that no control character reaches a terminal.
inline void print_json(const json_value& result) {
  std::cout << result.dump(2, ' ', /*ensure_ascii=*/true) << '\n';
}

}  // namespace labelfuse::cli
