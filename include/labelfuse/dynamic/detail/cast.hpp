#pragma once

// Numbers in another type, where they stay the same numbers. ONNX's Cast is in ir/cast.hpp.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "labelfuse/dynamic/detail/attempt.hpp"
#include "labelfuse/dynamic/detail/raw_column.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The same number in another type, if that holds it.
inline std::optional<word> fit_word(data_type from, word bits, data_type to) {
  return with_number_type(to, [&]<class To>(To /*type*/) {
    const auto fit = [](auto number) {
      return fits<To>(number) ? std::optional(to_word(static_cast<To>(number))) : std::nullopt;
    };
    if (is_float(from)) return fit(to_double(from, bits));
    return from == data_type::uint64 ? fit(static_cast<std::uint64_t>(bits)) : fit(bits);
  });
}

// The integer that is written exactly so: no sign but a minus, no leading zero, nothing after it.
inline std::optional<word> parse_canonical(data_type type, std::string_view digits) {
  if (!is_integer(type)) return {};
  const std::optional<word> number = parse_number(type, digits);
  return number && word_text(type, *number) == digits ? number : std::nullopt;
}

// The same numbers in another type, if it holds each of them, as `fits` has it. ONNX has no kernel
// for uint64, so such numbers are stored as the int64 of the same bits, and those two types pass.
inline attempt<raw_column> convert_column(const raw_column& items, data_type to) {
  if (items.type == to || items.size() == 0)
    return items.type == to ? items : raw_builder(to).finish();
  if (items.is_text() || to == data_type::string) {
    return refuse({"the items are ", type_name(items.type), ", not ", type_name(to)});
  }
  if (is_integer(to) && is_integer(items.type) && width_of(to) + width_of(items.type) == 16) {
    return raw_column(to, items.words);
  }
  raw_builder converted(to);
  for (std::size_t position = 0; position < items.size(); ++position) {
    const std::optional<word> number = fit_word(items.type, items.words[position], to);
    if (!number)
      return refuse({"the number ", items.show(position), " does not fit ", type_name(to)});
    converted.push_word(*number);
  }
  return converted.finish();
}

// The same, but no double is rounded to a float, and no zero loses its sign.
inline attempt<raw_column> recast_exactly(const raw_column& items, data_type to) {
  if (items.type == to) return items;
  attempt<raw_column> there = convert_column(items, to);
  const attempt<raw_column> back = there ? convert_column(*there, items.type) : refusal();
  if (!back || first_difference(items, *back) != items.size()) return {};
  return there;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
