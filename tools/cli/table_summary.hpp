#pragma once

#include <string>

#include "json.hpp"
#include "labelfuse/dynamic/any_encoder.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {

inline json_value table_json(const any_encoder& table) {
  return {{"key_type", type_name(table.key_type())},
          {"value_type", type_name(table.value_type())},
          {"size", table.size()},
          {"default", json_item(table.fallback())}};
}

inline void print_table_summary(const any_encoder& table, bool as_json) {
  if (as_json) {
    print_json(table_json(table));
  } else {
    print({table_text(table)});
  }
}

}  // namespace labelfuse::cli
