#pragma once

// How messages and reports show values and tables.

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "labelfuse/detail/message.hpp"
#include "labelfuse/dynamic/any_encoder.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A string is in quotes, and cut after about `limit` bytes.
inline std::string show(const any_value& item, std::size_t limit = 80) {
  return item.type() == data_type::string ? quote(item.to_string(), limit) : item.to_string();
}

inline std::string brief(const any_value& item) { return show(item, 14); }

// The first `limit` of them.
inline std::string show_all(const any_column& items, std::size_t limit) {
  std::string list;
  for (std::size_t at = 0; at < std::min(items.size(), limit); ++at)
    list += (at == 0 ? "" : ", ") + show(items[at]);
  return items.size() > limit ? concat({list, " and ", items.size() - limit, " more"}) : list;
}

inline std::string table_text(const any_encoder& table) {
  return concat({type_name(table.key_type()), " -> ", type_name(table.value_type()), ", ",
                 counted(table.size(), "entry", "entries"), ", default ", brief(table.fallback())});
}

// Like "[?,3]".
inline std::string shape_text(const std::vector<std::int64_t>& shape) {
  std::string extents;
  for (const std::int64_t dim : shape)
    extents += concat({extents.empty() ? "" : ",", dim >= 0 ? std::to_string(dim) : "?"});
  return '[' + extents + ']';
}

inline std::string percent(double share) {
  std::array<char, 32> digits{};
  const std::to_chars_result written = std::to_chars(digits.data(), digits.data() + digits.size(),
                                                     100 * share, std::chars_format::general, 3);
  return std::string(digits.data(), written.ptr) + '%';
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
