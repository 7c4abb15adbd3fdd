#pragma once

// How a header's `row` says that a member is missing, and the code that then loads its stand-in.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "labelfuse/codegen.hpp"
#include "labelfuse/predict/program.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

inline std::string cpp_type_of(data_type type) {
  if (type == data_type::string) return cpp_type<std::string_view>();
  return with_number_type(type, []<class T>(T /*type*/) { return cpp_type<T>(); });
}

// Integers are optional unless some value of their own type stands for a null.
inline bool is_optional(const port& input) {
  const auto lacks_value = [&](const missing_rule& each) {
    return !each.value || each.value->type() != input.type;
  };
  return input.is_used && storage_of(input.type) == data_type::int64 &&
         std::ranges::any_of(input.missing, lacks_value);
}

inline std::string cpp_item(data_type type, const stand_in& item) {
  if (type == data_type::string) return cpp_value(std::string_view(item.text));
  return with_number_type(type,
                          [&]<class T>(T /*type*/) { return cpp_number(from_word<T>(item.bits)); });
}

// The declaration of an input's member, which is missing unless it is given.
inline std::string row_member(const program& code, std::size_t input, const std::string& name) {
  const port& own = code.inputs[input];
  const std::string plain = cpp_type_of(own.type);
  const std::string item = is_optional(own) ? concat({"std::optional<", plain, ">"}) : plain;
  const std::string type =
      own.width == 1 ? item : concat({"std::array<", item, ", ", own.width, ">"});
  std::string items;
  if (is_float(own.type)) {
    items = concat({"std::numeric_limits<", plain, ">::quiet_NaN()"});
  } else if (own.type != data_type::string && !is_optional(own)) {
    for (const stand_in& each : code.stand_ins[input])
      items += (items.empty() ? "" : ", ") + cpp_item(own.type, each);
  }
  if (own.width == 1 || items.empty() || (own.missing.size() > 1 && !is_float(own.type)))
    return concat({type, " ", name, "{", items, "}"});
  return concat(
      {type, " ", name, " = [] { ", type, " all{}; all.fill(", items, "); return all; }()"});
}

// The line that loads a member of a row. What it needs is added to `data`.
inline std::string member_load(const program& code, std::size_t input, const std::string& name,
                               std::string& data) {
  const port& own = code.inputs[input];
  const bool is_list = own.width > 1;
  std::string other;
  if (!code.keeps_nulls[input] && (storage_of(own.type) != data_type::int64 || is_optional(own))) {
    const data_type type = storage_of(own.type);
    data += concat(
        {"inline constexpr format::stand_in<", cpp_type_of(type), "> missing", input, "[] = {"});
    for (const stand_in& each : code.stand_ins[input])
      data += concat({"\n    {", cpp_item(type, each), each.check != 0 ? ", true}," : ", false},"});
    data += "};\n";
    other = concat({", missing", input, own.missing.size() > 1 ? "[item]" : "[0]"});
  }
  return concat(
      {is_list ? concat({"    for (std::size_t item = 0; item < ", own.width, "; ++item)\n  "})
               : "",
       "    format::load(slots, at, ", code.input_slots[input].first, is_list ? " + item" : "",
       ", given.", name, is_list ? "[item]" : "", other, ");\n"});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
