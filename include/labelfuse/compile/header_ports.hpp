#pragma once

// A model's inputs and outputs as the members of a header's `row` and `result`.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/codegen.hpp"
#include "labelfuse/predict/program.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Whether it is an identifier, and none of the C library's macros that a column may be named like.
inline bool is_member_name(std::string_view name) {
  constexpr std::string_view macros =
      " BUFSIZ CHAR_BIT DOMAIN EDOM EOF ERANGE HUGE_VAL INFINITY INT_MAX INT_MIN M_E M_PI NAN"
      " OVERFLOW RAND_MAX SIZE_MAX UNDERFLOW stderr stdin stdout ";
  return is_identifier(name, /*is_global=*/false) && !name.starts_with("LABELFUSE_") &&
         macros.find(concat({" ", name, " "})) == std::string_view::npos;
}

// Its letters and digits, with an underscore for each run of punctuation. A character beyond ASCII
// becomes its code point, or columns named in another script would differ only by their positions.
inline std::string identifier_like(std::string_view text) {
  std::string name;
  while (!text.empty()) {
    const character next = first_character(text);
    if (next.length > 1) {
      std::array<char, 8> digits{};
      std::snprintf(digits.data(), digits.size(), "u%04X", unsigned{next.code});
      name += digits.data();
    } else if (text[0] != '_' &&
               is_identifier(std::string{'x', 'x', text[0]}, /*is_global=*/false)) {
      name += text[0];
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
    text.remove_prefix(std::max<std::size_t>(next.length, 1));
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

// Each port's own name if that is an identifier, and otherwise a free one that is like it.
inline std::vector<std::string> member_names(const std::vector<port>& ports,
                                             std::string_view kind) {
  std::set<std::string> taken;
  for (const port& each : ports) taken.insert(each.name);
  std::vector<std::string> members;
  for (const port& each : ports) {
    std::string name = identifier_like(each.name);
    if (!is_member_name(name)) name = concat({kind, name.empty() ? "" : "_", name});
    const bool is_own = is_member_name(each.name) && std::ranges::count(members, each.name) == 0;
    const std::string stem = name;
    for (int number = 2; !is_own && !taken.insert(name).second; ++number)
      name = concat({stem, "_", number});
    members.push_back(is_own ? each.name : name);
  }
  return members;
}

// Hides the macros that have these names from `code`. No list holds every macro, such as ETIME or
// BYTE_ORDER, but nearly all are in capitals.
inline std::string without_macros(std::initializer_list<std::vector<std::string>> lists,
                                  const std::string& code) {
  std::set<std::string> names;
  for (const std::vector<std::string>& each : lists) names.insert(each.begin(), each.end());
  std::string before;
  std::string after;
  for (const std::string& name : names) {
    if (std::ranges::any_of(name, [](char c) { return c >= 'a' && c <= 'z'; })) continue;
    before += concat({"#pragma push_macro(\"", name, "\")\n#undef ", name, "\n"});
    after += concat({"#pragma pop_macro(\"", name, "\")\n"});
  }
  return before + code + after;
}

inline std::string cpp_type_of(data_type type) {
  if (type == data_type::string) return cpp_type<std::string_view>();
  return with_number_type(type, []<class T>(T /*type*/) { return cpp_type<T>(); });
}

inline std::string member_type(const port& own, const std::string& item) {
  return own.width == 1 ? item : concat({"std::array<", item, ", ", own.width, ">"});
}

// Precondition: they are strings or int64.
inline std::string cpp_array(const std::string& name, const raw_column& items) {
  std::string text = concat({"inline constexpr std::array<", cpp_type_of(items.type), ", ",
                             items.size(), "> ", name, "{"});
  for (std::size_t at = 0; at < items.size(); ++at)
    text += "\n    " +
            (items.is_text() ? cpp_value(items.strings[at]) : cpp_number(items.words[at])) + ",";
  return text + "};\n";
}

inline std::string name_of_labels(const std::string& member) {
  return concat({member[0] == '_' ? "labels_of" : "labels_of_", member});
}

// The constants that describe the members of a struct.
inline std::string names_and_labels(const char* list, const std::vector<port>& ports,
                                    const std::vector<std::string>& members) {
  std::vector<std::string> names;
  std::string labels;
  for (const port& each : ports) {
    const std::string& member = members[names.size()];
    names.push_back(each.name);
    if (each.labels)
      labels += concat({"// The label of each item of ", member, ".\n",
                        cpp_array(name_of_labels(member), raw_of(*each.labels))});
  }
  return "// The model's names for those members.\n" + cpp_array(list, column_of(names)) + labels;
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
inline std::string row_member(const port& own, const feed& input, const std::string& name) {
  const std::string plain = cpp_type_of(own.type);
  const std::string type =
      member_type(own, is_optional(own) ? concat({"std::optional<", plain, ">"}) : plain);
  std::string items;
  if (is_float(own.type)) {
    items = concat({"std::numeric_limits<", plain, ">::quiet_NaN()"});
  } else if (own.type != data_type::string && !is_optional(own)) {
    for (const stand_in& each : input.stand_ins)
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
  const feed& fed = code.feeds[input];
  const bool is_list = own.width > 1;
  std::string other;
  if (!fed.keeps_nulls && (storage_of(own.type) != data_type::int64 || is_optional(own))) {
    const data_type type = storage_of(own.type);
    data += concat(
        {"inline constexpr format::stand_in<", cpp_type_of(type), "> missing", input, "[] = {"});
    for (const stand_in& each : fed.stand_ins)
      data += concat({"\n    {", cpp_item(type, each), each.check != 0 ? ", true}," : ", false},"});
    data += "};\n";
    other = concat({", missing", input, own.missing.size() > 1 ? "[item]" : "[0]"});
  }
  return concat(
      {is_list ? concat({"    for (std::size_t item = 0; item < ", own.width, "; ++item)\n  "})
               : "",
       "    format::load(slots, at, ", fed.slots.first, is_list ? " + item" : "", ", given.", name,
       is_list ? "[item]" : "", other, ");\n"});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
