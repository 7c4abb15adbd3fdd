#pragma once

// Writes a flat program as a header, in the form of predict/format2.hpp: each step is constant
// data, and one function calls their kernels in order.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/codegen.hpp"
#include "labelfuse/compile/header_nulls.hpp"
#include "labelfuse/compile/step_printer.hpp"
#include "labelfuse/predict/format2.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// The most stack that one row may take, with its result.
inline constexpr std::size_t most_row_bytes = std::size_t{1} << 20U;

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

class header_printer {
 public:
  header_printer(const program& code, std::string_view name)
      : code_(&code),
        name_(name),
        inputs_(member_names(code.inputs, "input")),
        outputs_(member_names(code.outputs, "output")) {
    check_identifier(name);
    if (!is_member_name(name))
      fail(errc::invalid_argument, {quote(name), " is a macro of the C library"},
           {"choose another name"});
    std::size_t bytes = code.size.bytes(1);
    for (const port& each : code.outputs)
      bytes += each.width *
               (each.type == data_type::string ? sizeof(std::string_view) : width_of(each.type));
    if (bytes > most_row_bytes) {
      fail(errc::limit_exceeded,
           {"one row needs ", bytes, " bytes of stack, past a header's limit of ", most_row_bytes},
           {"leave out its wide outputs with labelfuse select, or run it as a predictor, which has "
            "no such limit"});
    }
  }

  [[nodiscard]] std::string source() const {
    const std::string code = interface() + program_text() + entry_points();
    return header_writer::framed(without_macros({inputs_, outputs_, {name_}}, code),
                                 "labelfuse compile", "predict/compiled.hpp");
  }

 private:
  static std::string array_of(const std::string& name, const raw_column& items) {
    std::string text = concat({"inline constexpr std::array<", cpp_type_of(items.type), ", ",
                               items.size(), "> ", name, "{"});
    for (std::size_t at = 0; at < items.size(); ++at)
      text += "\n    " +
              (items.is_text() ? cpp_value(items.strings[at]) : cpp_number(items.words[at])) + ",";
    return text + "};\n";
  }

  [[nodiscard]] std::string structure(const char* name, const char* list,
                                      const std::vector<port>& ports,
                                      const std::vector<std::string>& members) const {
    std::string text = concat({"struct ", name, " {\n"});
    std::string labels;
    std::vector<std::string> names;
    for (std::size_t at = 0; at < ports.size(); ++at) {
      const port& each = ports[at];
      const std::string item = cpp_type_of(each.type);
      const std::string type =
          each.width == 1 ? item : concat({"std::array<", item, ", ", each.width, ">"});
      text += concat({"  ",
                      each.missing.empty() ? concat({type, " ", members[at], "{}"})
                                           : row_member(*code_, at, members[at]),
                      ";", each.is_used ? "" : "  // not used", "\n"});
      names.push_back(each.name);
      if (each.labels) {
        labels += concat(
            {"// The label of each item of ", members[at], ".\n",
             array_of("labels_of" + std::string(members[at][0] == '_' ? "" : "_") + members[at],
                      raw_of(*each.labels))});
      }
    }
    return concat({text, "};\n// The model's names for those members.\n",
                   array_of(list, column_of(names)), labels, "\n"});
  }

  [[nodiscard]] std::string interface() const {
    return concat({"namespace ", name_, " {\n",
                   structure("row", "input_names", code_->inputs, inputs_),
                   structure("result", "output_names", code_->outputs, outputs_), "}\n\n"});
  }

  [[nodiscard]] std::string program_text() const {
    step_printer printer;
    std::string loads;
    for (std::size_t at = 0; at < inputs_.size(); ++at) {
      if (code_->inputs[at].is_used) loads += member_load(*code_, at, inputs_[at], printer.data);
    }
    std::string calls;
    for (const any_step& each : code_->steps) {
      calls += concat({"    format::run_or_call<is_long, flat::op{", static_cast<int>(each.code),
                       "}>(", printer.define(each), ", slots);\n"});
    }
    std::string stores;
    for (std::size_t at = 0; at < outputs_.size(); ++at)
      stores += concat({"    format::store(slots, at, ", printer.print(code_->output_slots[at]),
                        ", answer.", outputs_[at], ");\n"});
    const frame_size& size = code_->size;
    std::string slots;
    for (const std::uint32_t count : size.slots)
      slots += concat({slots.empty() ? "" : ", ", count});
    // The compiler's time for a step that is inlined is many times that for a call.
    constexpr std::size_t most_inlined_steps = 128;
    return concat(
        {"namespace labelfuse_data::",
         name_,
         " {\nnamespace flat = ::labelfuse::detail::flat;\nusing format = "
         "::labelfuse::compiled_format<2>;\n",
         printer.data,
         "\nstruct model {\n  static constexpr flat::frame_size size{{",
         slots,
         "}, ",
         size.lone_scratch,
         ", ",
         size.row_scratch,
         ", ",
         size.byte_columns,
         ", ",
         size.best_rows,
         "};\n  static constexpr bool is_long = ",
         cpp_number(code_->steps.size() > most_inlined_steps),
         R"(;

  template <class Block>
  LABELFUSE_INLINE static void load([[maybe_unused]] const ::)",
         name_,
         R"(::row& given, [[maybe_unused]] const Block& slots, [[maybe_unused]] std::size_t at) {
)",
         loads,
         R"(  }
  template <class Block>
  LABELFUSE_INLINE static void run([[maybe_unused]] const Block& slots) {
)",
         calls,
         R"(  }
  template <class Block>
  LABELFUSE_INLINE static void store([[maybe_unused]] ::)",
         name_,
         R"(::result& answer, [[maybe_unused]] const Block& slots, [[maybe_unused]] std::size_t at) {
)",
         stores,
         "  }\n};\n}\n\n"});
  }

  [[nodiscard]] std::string entry_points() const {
    const std::string model = concat({"::labelfuse_data::", name_, "::model"});
    const std::string predict = concat({"::labelfuse::compiled_format<2>::predict<", model, ">"});
    return concat({"namespace ", name_, R"( {
// The stack that one row takes, besides a few hundred bytes for calls: )",
                   code_->size.bytes(1), R"( bytes where this was written.
// A batch takes the same or )",
                   stack_for_block, R"(, whichever is more.
inline constexpr std::size_t row_bytes = )",
                   model, R"(::size.bytes(1);
// The memory with which a batch is fastest.
inline constexpr std::size_t block_bytes = )",
                   model, "::size.bytes(", code_->size.best_rows, R"() + 64;

// Empty if the model refuses the row. A string in the result may view one of the row's.
inline std::optional<result> predict(const row& given) noexcept {
  std::optional<result> answer;
  )",
                   predict, R"((given, answer);
  return answer;
}

// Answers as many rows as both spans hold, and returns that number. It may overwrite `memory`.
inline std::size_t predict(std::span<const row> rows, std::span<std::optional<result>> results,
                    std::span<std::byte> memory = {}) noexcept {
  return )",
                   predict, R"((rows, results, memory);
}
}
)"});
  }

  const program* code_;
  std::string name_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
