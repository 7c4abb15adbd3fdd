#pragma once

// Writes a C99 header for a model, and a source file that implements it by the model's C++ header.
// Of the model's own text, only identifiers get into what is written here.

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/compile/header.hpp"
#include "labelfuse/graph/compile.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// These three are forms for `filled`.
inline constexpr std::string_view c_header_form = R"(#ifndef LABELFUSE_MODEL_@_H
#define LABELFUSE_MODEL_@_H
/* NOLINTBEGIN */
/* clang-format off */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef LABELFUSE_MODEL_@_API
#define LABELFUSE_MODEL_@_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

#ifndef LABELFUSE_TEXT_DEFINED
#define LABELFUSE_TEXT_DEFINED
/* `size` bytes of UTF-8. A null `data` is missing. */
typedef struct { const char* data; size_t size; } labelfuse_text;
#endif

$
/* Makes every member missing. A number that C's own initialisers leave out is 0 instead. */
LABELFUSE_MODEL_@_API void @_clear(@_row* row);

/* Returns 0, or 1 if the model refuses the row or a pointer is null. The result of a refused row
 * is NaN, 0 or null text. Text in a result is static, or a part of the row's. */
LABELFUSE_MODEL_@_API int @_predict(const @_row* row, @_result* result);

/* The same for `count` rows. Returns how many were refused. `refused` may be null, and otherwise
 * gets 0 or 1 for each row. */
LABELFUSE_MODEL_@_API size_t @_predict_batch(size_t count, const @_row* rows, @_result* results,
    unsigned char* refused);
$
#ifdef __cplusplus
}
#endif
/* NOLINTEND */
#endif
)";

inline constexpr std::string_view c_export_form = R"(
#ifndef LABELFUSE_MODEL_@_API
#if defined(_WIN32)
#define LABELFUSE_MODEL_@_API __declspec(dllexport)
#elif defined(__GNUC__)
#define LABELFUSE_MODEL_@_API __attribute__((visibility("default")))
#endif
#endif

)";

inline constexpr std::string_view c_source_form = R"(
// NOLINTBEGIN
namespace labelfuse_data::@ {
namespace {

template <class T>
constexpr T converted(T item) { return item; }
[[maybe_unused]] std::string_view converted(::labelfuse_text text) {
  return text.data == nullptr ? std::string_view() : std::string_view(text.data, text.size);
}
[[maybe_unused]] constexpr ::labelfuse_text converted(std::string_view text) { return {text.data(), text.size()}; }
template <class To, class From, std::size_t N>
constexpr std::array<To, N> all_converted(const std::array<From, N>& items) {
  std::array<To, N> all{};
  for (std::size_t at = 0; at < N; ++at) all[at] = converted(items[at]);
  return all;
}

// NaN, 0 or null text.
template <class T>
void blank(T& item) { item = std::numeric_limits<T>::quiet_NaN(); }

// `to` starts with every member missing.
void take([[maybe_unused]] const ::@_row& from, [[maybe_unused]] ::@::row& to) {
$}

bool give(const std::optional<::@::result>& from, [[maybe_unused]] ::@_result& to) {
  if (from) {
$  } else {
$  }
  return from.has_value();
}

}

extern "C" LABELFUSE_MODEL_@_API void @_clear(::@_row* row) {
  if (row == nullptr) return;
  ::@_row& to = *row = {};
$  static_cast<void>(to);
}

extern "C" LABELFUSE_MODEL_@_API int @_predict(const ::@_row* row, ::@_result* result) {
  if (row == nullptr || result == nullptr) return 1;
  ::@::row given;
  take(*row, given);
  return give(::@::predict(given), *result) ? 0 : 1;
}

extern "C" LABELFUSE_MODEL_@_API std::size_t @_predict_batch(std::size_t count, const ::@_row* rows, ::@_result* results,
                                       unsigned char* refused) {
  // The rows are converted a part at a time, in about 16 KB of stack where blocks are faster.
  using answer = std::optional<::@::result>;
  constexpr std::size_t fit = 16384 / (sizeof(::@::row) + sizeof(answer));
  constexpr std::size_t part = !format::takes_blocks || fit < 16 ? 1 : (fit < 64 ? fit / 16 * 16 : 64);
  const bool is_usable = rows != nullptr && results != nullptr;
  std::size_t refusals = 0;
  for (std::size_t first = 0; first < count; first += part) {
    const std::size_t size = count - first < part ? count - first : part;
    std::array<::@::row, part> given;
    std::array<answer, part> answers;
    for (std::size_t at = 0; is_usable && at < size; ++at) take(rows[first + at], given[at]);
    if (is_usable) ::@::predict(std::span(given.data(), size), answers);
    for (std::size_t at = 0; at < size; ++at) {
      const bool is_done = is_usable && give(answers[at], results[first + at]);
      if (refused != nullptr) refused[first + at] = is_done ? 0 : 1;
      refusals += is_done ? 0 : 1;
    }
  }
  return refusals;
}
$
}
// NOLINTEND
)";

// The members of a row or a result in C, and last the one that marks missing integers.
inline std::vector<std::string> c_member_names(const std::vector<std::string>& in_cpp,
                                               std::string_view kind) {
  // C++ allows these, but C has them as keywords, macros or the types of other members.
  constexpr std::string_view taken =
      " I complex imaginary labelfuse_text noreturn restrict typeof typeof_unqual int8_t"
      " int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t ";
  std::vector<port> named;
  for (const std::string& each : in_cpp) {
    const bool is_taken = taken.find(concat({" ", each, " "})) != std::string_view::npos;
    named.push_back({.name = is_taken ? concat({kind, " ", each}) : each});
  }
  named.push_back({.name = "is_missing"});
  return member_names(named, kind);
}

inline std::string c_type_of(data_type type) {
  if (type == data_type::string) return "labelfuse_text";
  const std::string name = cpp_type_of(type);
  return name.starts_with("std::") ? name.substr(5) : name;
}

inline std::string c_member(const port& own, data_type type, const std::string& name) {
  return concat({"  ", c_type_of(type), " ", name,
                 own.width == 1 ? "" : concat({"[", own.width, "]"}),
                 own.is_used ? ";\n" : "; /* not used */\n"});
}

inline std::string c_struct(const std::string& members, std::string_view name, const char* suffix) {
  return concat({"typedef struct {\n", members.empty() ? "  char unused;\n" : members, "} ", name,
                 suffix, ";\n"});
}

// A statement for each item of a port, in which @ stands for the subscript.
inline std::string for_items(const port& own, std::initializer_list<piece> statement) {
  if (own.width == 1) return concat({"    ", filled(concat(statement), ""), ";\n"});
  return concat({"    for (std::size_t at = 0; at < ", own.width, "; ++at) ",
                 filled(concat(statement), "[at]"), ";\n"});
}

// The source repeats the declarations, so that it builds wherever the header is kept.
inline c_source c_files(const program& code, std::string_view name) {
  std::string model = cpp_header(code, name);
  constexpr std::string_view once = "#pragma once\n";
  model.erase(model.find(once), once.size());

  const std::vector<std::string> inputs = member_names(code.inputs, "input");
  const std::vector<std::string> c_inputs = c_member_names(inputs, "input");
  std::string row;
  std::string flags;
  std::string takes;
  std::string clears;
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const port& own = code.inputs[at];
    const std::string& member = c_inputs[at];
    const std::string take = concat({"to.", inputs[at], "@ = converted(from.", member, "@)"});
    row += c_member(own, own.type, member);
    if (own.is_used && storage_of(own.type) == data_type::int64) {
      flags += "  " + c_member(own, data_type::boolean, member);
      clears += for_items(own, {"to.", c_inputs.back(), ".", member, "@ = true"});
      takes += for_items(own, {"if (!from.", c_inputs.back(), ".", member, "@) ", take});
    } else {
      clears += for_items(own, {"blank(to.", member, "@)"});
      if (own.is_used) takes += for_items(own, {take});
    }
  }
  if (!flags.empty()) {
    row += concat({"  /* Integers and booleans are missing if so marked, and floats if NaN. */\n",
                   "  struct {\n", flags, "  } ", c_inputs.back(), ";\n"});
  }

  const std::vector<std::string> outputs = member_names(code.outputs, "output");
  const std::vector<std::string> c_outputs = c_member_names(outputs, "output");
  std::string result;
  std::string gives;
  std::string blanks;
  std::string declared_labels;
  std::string defined_labels;
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    const port& own = code.outputs[at];
    const std::string& member = c_outputs[at];
    result += c_member(own, own.type, member);
    gives += for_items(own, {"to.", member, "@ = converted(from->", outputs[at], "@)"});
    blanks += for_items(own, {"blank(to.", member, "@)"});
    if (!own.labels) continue;
    const std::string type = c_type_of(own.labels->type());
    const std::string function =
        filled("LABELFUSE_MODEL_@_API const $* @_labels_of_$(void)", name, {type, member});
    declared_labels += concat({"\n/* The class of each item of that member of a result. */\n",
                               function, "; /* ", own.labels->size(), " items */\n"});
    defined_labels += filled(
        "\nextern \"C\" $ {\n  static constexpr auto all = all_converted<$>(::@::$);\n"
        "  return all.data();\n}\n",
        name, {function, type, name_of_labels(outputs[at])});
  }

  const auto hiding_macros = [&](const std::string& text) {
    return without_macros({inputs, outputs, {std::string(name)}}, text);
  };
  const std::string structs =
      c_struct(row, name, "_row") + "\n" + c_struct(result, name, "_result");
  const std::string declarations =
      filled(c_header_form, name, {hiding_macros(structs), declared_labels});
  const std::string definitions =
      filled(c_source_form, name, {takes, gives, blanks, clears, defined_labels});
  return {.source = model + filled(c_export_form, name) + declarations + hiding_macros(definitions),
          .header = "/* Generated by labelfuse compile. Do not edit. */\n" + declarations};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
