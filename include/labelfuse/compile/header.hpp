#pragma once

// Writes a flat program as a header, in the form of predict/format2.hpp: each step is constant
// data, and one function calls their kernels in order.

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/codegen.hpp"
#include "labelfuse/compile/header_ports.hpp"
#include "labelfuse/compile/step_printer.hpp"
#include "labelfuse/predict/format2.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// The most stack that one row may take, with its result.
inline constexpr std::size_t most_row_bytes = std::size_t{1} << 20U;

// Puts the model's name in place of each @, and the next piece in place of each $.
inline std::string filled(std::string_view form, std::string_view name,
                          std::initializer_list<piece> pieces = {}) {
  std::string text;
  for (const piece* next = pieces.begin(); const char each : form) {
    if (each == '@' || each == '$') {
      text += each == '@' ? name : next++->text;
    } else {
      text += each;
    }
  }
  return text;
}

inline constexpr std::string_view header_form = R"(namespace @ {
struct row {
$
struct result {
$
}

namespace labelfuse_data::@ {
namespace flat = ::labelfuse::detail::flat;
using format = ::labelfuse::compiled_format<2>;
$
struct model {
  static constexpr flat::frame_size size$;
  static constexpr bool is_long = $;

  template <class Block>
  LABELFUSE_INLINE static void load([[maybe_unused]] const ::@::row& given, [[maybe_unused]] const Block& slots, [[maybe_unused]] std::size_t at) {
$  }
  template <class Block>
  LABELFUSE_INLINE static void run([[maybe_unused]] const Block& slots) {
$  }
  template <class Block>
  LABELFUSE_INLINE static void store([[maybe_unused]] ::@::result& answer, [[maybe_unused]] const Block& slots, [[maybe_unused]] std::size_t at) {
$  }
};
}

namespace @ {
// The stack that one row takes, besides a few hundred bytes for calls: $ bytes where this was written.
// A batch takes the same or $, whichever is more.
inline constexpr std::size_t row_bytes = ::labelfuse_data::@::model::size.bytes(1);
// The memory with which a batch is fastest.
inline constexpr std::size_t block_bytes = ::labelfuse_data::@::model::size.bytes($) + 64;

// Empty if the model refuses the row. A string in the result may view one of the row's.
inline std::optional<result> predict(const row& given) noexcept {
  std::optional<result> answer;
  ::labelfuse::compiled_format<2>::predict<::labelfuse_data::@::model>(given, answer);
  return answer;
}

// Answers as many rows as both spans hold, and returns that number. It may overwrite `memory`.
inline std::size_t predict(std::span<const row> rows, std::span<std::optional<result>> results,
                    std::span<std::byte> memory = {}) noexcept {
  return ::labelfuse::compiled_format<2>::predict<::labelfuse_data::@::model>(rows, results, memory);
}
}
)";

inline void expect_printable(const program& code, std::string_view name) {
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

inline std::string cpp_header(const program& code, std::string_view name) {
  expect_printable(code, name);
  const std::vector<std::string> inputs = member_names(code.inputs, "input");
  const std::vector<std::string> outputs = member_names(code.outputs, "output");
  step_printer printer;
  std::string row;
  std::string loads;
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const port& own = code.inputs[at];
    row += concat({"  ", row_member(own, code.feeds[at], inputs[at]),
                   own.is_used ? ";\n" : ";  // not used\n"});
    if (own.is_used) loads += member_load(code, at, inputs[at], printer.data);
  }
  std::string calls;
  for (const any_step& each : code.steps) {
    calls += concat({"    format::run_or_call<is_long, ", printer.print(each.code), ">(",
                     printer.define(each), ", slots);\n"});
  }
  std::string result;
  std::string stores;
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    const port& own = code.outputs[at];
    result += concat({"  ", member_type(own, cpp_type_of(own.type)), " ", outputs[at], "{};\n"});
    stores += concat({"    format::store(slots, at, ", printer.print(code.output_slots[at]),
                      ", answer.", outputs[at], ");\n"});
  }
  row += "};\n" + names_and_labels("input_names", code.inputs, inputs);
  result += "};\n" + names_and_labels("output_names", code.outputs, outputs);
  // The compiler's time for a step that is inlined is many times that for a call.
  constexpr std::size_t most_inlined_steps = 128;
  const std::string text =
      filled(header_form, name,
             {row, result, printer.data, printer.print(code.size),
              cpp_number(code.steps.size() > most_inlined_steps), loads, calls, stores,
              code.size.bytes(1), stack_for_block, code.size.best_rows});
  return header_writer::framed(without_macros({inputs, outputs, {std::string(name)}}, text),
                               "labelfuse compile", "predict/compiled.hpp");
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
