#pragma once

#include <string>

#include "json.hpp"
#include "labelfuse/proto/any_encoder.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {

inline json_value table_json(const any_encoder& table) {
  return {{"key_type", type_name(table.key_type())},
          {"value_type", type_name(table.value_type())},
          {"size", table.size()},
          {"default", json_item(detail::table_of(table).fallback(), 0)}};
}

// Short, where a message would show more of a string.
inline std::string brief(const detail::any_column& items, std::size_t row) {
  return items.is_text() ? quote(items.strings[row], 14) : items.text_at(row);
}

inline std::string table_text(const any_encoder& table) {
  return concat({type_name(table.key_type()), " -> ", type_name(table.value_type()), ", ",
                 counted(table.size(), "entry", "entries"), ", default ",
                 brief(detail::table_of(table).fallback(), 0)});
}

inline void print_table_summary(const any_encoder& table, bool as_json) {
  if (as_json) {
    print_json(table_json(table));
  } else {
    print({table_text(table)});
  }
}

}  // namespace labelfuse::cli
