#pragma once

#include <cmath>
#include <cstddef>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "cells.hpp"
#include "labelfuse/graph/report.hpp"

namespace labelfuse::cli {

using json_value = nlohmann::ordered_json;

// JSON holds only Unicode, so a string that is not UTF-8 is escaped as on a terminal.
inline json_value json_text(std::string_view text) {
  return is_utf8(text) ? std::string(text) : printable(text);
}

template <class Texts>
json_value json_texts(const Texts& texts) {
  json_value list = json_value::array();
  for (const auto& text : texts) list.push_back(json_text(text));
  return list;
}

// JSON has no NaN or infinity, so those are the strings that JavaScript and Python read as such.
inline json_value json_item(const any_value& item) {
  if (item.type() == data_type::string) return json_text(item.to_string());
  if (item.type() == data_type::uint64) return item.as<std::uint64_t>();
  if (!is_real(item.type())) return item.as<std::int64_t>();
  const auto number = item.as<double>();
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return number;
}

inline json_value json_items(const any_column& items) {
  json_value list = json_value::array();
  for (std::size_t row = 0; row < items.size(); ++row) list.push_back(json_item(items[row]));
  return list;
}

inline json_value json_size(const model_size& size) {
  return {{"nodes", size.nodes},
          {"encoders", size.encoders},
          {"entries", size.entries},
          {"one_hots", size.one_hots},
          {"widest_matrix", size.widest_matrix}};
}

// ASCII only, so that no control character reaches a terminal.
inline void print_json(const json_value& result) {
  std::cout << result.dump(2, ' ', /*ensure_ascii=*/true) << '\n';
}

}  // namespace labelfuse::cli
