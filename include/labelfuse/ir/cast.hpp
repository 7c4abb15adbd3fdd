#pragma once

// ONNX's Cast on a column of constants. Between numbers it is `terms::cast`, of which `compile`
// makes steps. Text is read and written only here.

#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "labelfuse/ir/term.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// As ONNX Runtime writes a float or a double: with 8 digits, and 1.0 as "1".
inline std::string cast_text(double number) {
  if (is_nan(number)) return "NaN";
  if (!is_finite(number)) return number < 0 ? "-INF" : "INF";
  std::array<char, 32> digits{};
  char* begin = digits.data();
  return {begin,
          std::to_chars(begin, begin + digits.size(), number, std::chars_format::general, 8).ptr};
}

// The type as which a Cast reads text, before it casts that number.
inline data_type type_read_for(data_type to) {
  if (is_float(to)) return data_type::float64;
  return to == data_type::uint64 ? to : data_type::int64;
}

// A number of that type. As in ONNX Runtime, whatever follows it is ignored.
inline std::optional<word> number_read_for(data_type to, std::string_view text) {
  if (const std::optional<word> number = parse_number(type_read_for(to), text)) return number;
  const std::string ended(text);
  char* end = nullptr;
  errno = 0;
  const word number = is_float(to) ? to_word(std::strtod(ended.c_str(), &end))
                                   : word{std::strtoll(ended.c_str(), &end, 10)};
  if (end == ended.c_str() || errno != 0 || (to == data_type::uint64 && number < 0)) return {};
  return number;
}

// The first item whose Cast fails or is not defined, or else the size. Only an integer may wrap
// around.
inline std::size_t first_uncastable(const raw_column& items, data_type to) {
  std::size_t at = 0;
  if (items.is_text() && to != data_type::string) {
    for (; at < items.size(); ++at) {
      const std::optional<word> number = number_read_for(to, items.strings[at]);
      if (!number || (is_integer(to) && !fit_word(type_read_for(to), *number, to))) break;
    }
    return at;
  }
  if (!is_float(items.type) || !is_integer(to)) return items.size();
  return with_number_type(to, [&]<class To>(To /*type*/) {
    if constexpr (std::is_integral_v<To>) {
      while (at < items.size() &&
             has_room_for<To>(std::trunc(to_double(items.type, items.words[at]))))
        ++at;
    }
    return at;
  });
}

// What ONNX Runtime gives, and any number for an item that is not castable. Precondition: `to` is
// known.
inline raw_column run_cast(const raw_column& items, data_type to) {
  if (items.type == to) return items;
  if (items.size() == 0) return raw_builder(to).finish();
  if (items.is_text()) {
    const auto read = [&](std::size_t at) {
      return number_read_for(to, items.strings[at]).value_or(0);
    };
    return run_cast(make_words(type_read_for(to), items.size(), read), to);
  }
  if (to != data_type::string) return *evaluate_term(terms::cast(terms::constant(items), to), {});
  raw_builder texts(to);
  for (const word bits : items.words)
    texts.push_text(is_float(items.type) ? cast_text(to_double(items.type, bits))
                                         : word_text(items.type, bits));
  return texts.finish();
}

// The same, if every runtime agrees on each item.
inline attempt<raw_column> cast_column(const raw_column& items, data_type to) {
  if (to == data_type::unknown) return {};
  if (items.type == to) return items;
  if (to == data_type::string && !is_integer(items.type))
    return refuse({"runtimes differ in how they write a ", type_name(items.type), " as a string"});
  const auto undefined = [&](std::size_t at) {
    return refuse({"the value ", items.show(at), " has no defined cast to ", type_name(to)});
  };
  if (!items.is_text()) {
    const std::size_t at = first_uncastable(items, to);
    return at < items.size() ? attempt<raw_column>(undefined(at)) : run_cast(items, to);
  }
  // Of all texts, they agree only on an integer as it is written.
  raw_builder numbers(to);
  for (std::size_t at = 0; at < items.size(); ++at) {
    const std::optional<word> number = parse_canonical(to, items.strings[at]);
    if (!number) return undefined(at);
    numbers.push_word(*number);
  }
  return numbers.finish();
}

// For a single number. A loop is much faster with one of the above.
inline std::optional<word> cast_word(data_type from, word bits, data_type to) {
  const attempt<raw_column> number = cast_column({from, one_item(bits).words}, to);
  return number ? std::optional(number->words[0]) : std::nullopt;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
