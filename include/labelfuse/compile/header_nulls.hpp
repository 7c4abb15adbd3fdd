#pragma once

// How a header's `row` says that a member is missing, and the code that then loads its stand-in.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "labelfuse/codegen.hpp"
#include "labelfuse/compile/program.hpp"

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

// Only a header that needs it has this code.
inline constexpr std::string_view null_loader = R"(template <class T>
struct stand_in {
  T item;
  bool refuses;
};
template <class T, class Slot>
inline void load_or(const T& item, const stand_in<Slot>& other, const format::block& slots, std::size_t row, std::size_t slot) {
  if constexpr (std::is_floating_point_v<T>) {
    if (item == item) return format::load(item, slots[row], slot);
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    if (item.data() != nullptr) return format::load(item, slots[row], slot);
  } else {
    if (item) return format::load(*item, slots[row], slot);
  }
  format::load(other.item, slots[row], slot);
  if (other.refuses) slots[row].refuse(1);
}
)";

// The line that loads a member of `rows[at]`. What it needs is added to `data`.
inline std::string member_load(const program& code, std::size_t input, const std::string& name,
                               std::string& data) {
  const port& own = code.inputs[input];
  const std::uint32_t slot = code.input_slots[input];
  if (code.keeps_nulls[input] || (storage_of(own.type) == data_type::int64 && !is_optional(own)))
    return concat({"    format::load(rows[at].", name, ", slots[at], ", slot, ");\n"});
  if (data.empty()) data = null_loader;
  const data_type type = storage_of(own.type);
  data += concat({"inline constexpr stand_in<", cpp_type_of(type), "> missing", input, "[] = {"});
  for (const stand_in& each : code.stand_ins[input])
    data += concat({"\n    {", cpp_item(type, each), each.check != 0 ? ", true}," : ", false},"});
  data += "};\n";
  if (own.width == 1)
    return concat(
        {"    load_or(rows[at].", name, ", missing", input, "[0], slots, at, ", slot, ");\n"});
  return concat({"    for (std::size_t item = 0; item < ", own.width,
                 "; ++item)\n      load_or(rows[at].", name, "[item], missing", input,
                 own.missing.size() == 1 ? "[0]" : "[item]", ", slots, at, ", slot, " + item);\n"});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
