#pragma once

// ONNX's Cast, for the values on which every runtime agrees. Any other value refuses the column.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "labelfuse/dynamic/detail/attempt.hpp"
#include "labelfuse/dynamic/detail/raw_column.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// `Wide` is the widest type of the source's kind, which holds it exactly.
template <class To, class Wide>
std::optional<word> cast_number(Wide number) {
  if constexpr (std::is_floating_point_v<Wide> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    const double whole = std::trunc(number);
    const double past_most = std::ldexp(1.0, std::numeric_limits<To>::digits);
    const bool fits =
        whole >= static_cast<double>((std::numeric_limits<To>::min)()) && whole < past_most;
    if (!fits) return {};
  }
  return to_word(static_cast<To>(number));
}

inline std::optional<word> cast_word(data_type from, word bits, data_type to) {
  return with_number_type(to, [&]<class To>(To /*type*/) {
    if (is_float(from)) return cast_number<To>(to_double(from, bits));
    if (from == data_type::uint64) return cast_number<To>(static_cast<std::uint64_t>(bits));
    return cast_number<To>(bits);
  });
}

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

inline attempt<raw_column> cast_column(const raw_column& items, data_type to) {
  if (to == data_type::unknown) return {};
  if (items.type == to) return items;
  if (to == data_type::string && !is_integer(items.type)) {
    return refuse({"runtimes differ in how they write a ", type_name(items.type), " as a string"});
  }
  raw_builder cast(to);
  for (std::size_t position = 0; position < items.size(); ++position) {
    if (to == data_type::string) {
      cast.push_text(items.text_at(position));
      continue;
    }
    const std::optional<word> number = items.is_text()
                                           ? parse_canonical(to, items.strings[position])
                                           : cast_word(items.type, items.words[position], to);
    if (!number) {
      return refuse(
          {"the value ", items.show(position), " has no defined cast to ", type_name(to)});
    }
    cast.push_word(*number);
  }
  return cast.finish();
}

// The first item on which ONNX Runtime's Cast to a number fails or is not defined, or else the
// size. It reads as much of a string as is a number, and fails only if none of it is.
inline std::size_t first_uncastable(const raw_column& items, data_type to) {
  const auto casts = [&](std::size_t position) {
    if (!items.is_text()) return cast_word(items.type, items.words[position], to).has_value();
    const std::string text(items.strings[position]);
    char* end = nullptr;
    static_cast<void>(is_float(to) ? std::strtod(text.c_str(), &end)
                                   : static_cast<double>(std::strtoll(text.c_str(), &end, 10)));
    return end != text.c_str();
  };
  std::size_t position = 0;
  while (position < items.size() && casts(position)) ++position;
  return position;
}

// The same numbers in another type, if a Cast back gives each of them again.
inline attempt<raw_column> recast_exactly(const raw_column& items, data_type to) {
  if (items.type == to) return items;
  if (items.is_text() || to == data_type::string) return {};
  attempt<raw_column> there = cast_column(items, to);
  if (!there) return there;
  const attempt<raw_column> back = cast_column(*there, items.type);
  if (!back || first_difference(items, *back) != items.size()) return {};
  return there;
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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
