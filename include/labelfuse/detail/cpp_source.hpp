#pragma once

// Names, numbers and bytes as C++ source.

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

#include "labelfuse/detail/c_names.hpp"
#include "labelfuse/detail/fields.hpp"
#include "labelfuse/detail/fit.hpp"
#include "labelfuse/detail/message.hpp"
#include "labelfuse/key_traits.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Keywords, what a generated header relies on, and the likelier of the compiler's own macros.
inline constexpr std::string_view unusable_names =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class compl concept const consteval constexpr constinit const_cast continue co_await"
    " co_return co_yield decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " return short signed sizeof static static_assert static_cast struct switch template this"
    " thread_local throw true try typedef typeid typename union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq typeof std labelfuse labelfuse_data main linux unix errno "
    "NULL ";

inline bool is_identifier(std::string_view name, bool is_global = true) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_allowed = [&](char c) {
    return is_digit(c) || is_upper(c) || (c >= 'a' && c <= 'z') || c == '_';
  };
  if (name.empty() || is_digit(name[0]) || !std::ranges::all_of(name, is_allowed)) return false;
  const bool reserved = name.find("__") != std::string_view::npos ||
                        (name.size() > 1 && name[0] == '_' && is_upper(name[1]));
  return !reserved && unusable_names.find(concat({" ", name, " "})) == std::string_view::npos &&
         !(is_global && is_c_name(name));
}

template <class T>
std::string cpp_type() {
  if constexpr (text<T>) {
    return "std::string_view";
  } else if constexpr (is_fixed_array<T>) {
    return concat(
        {"std::array<", cpp_type<typename T::value_type>(), ", ", std::tuple_size_v<T>, ">"});
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? "float" : "double";
  } else if constexpr (std::is_same_v<T, bool>) {
    return "bool";
  } else {
    return concat({std::is_signed_v<T> ? "std::int" : "std::uint", 8 * sizeof(T), "_t"});
  }
}

template <class T>
std::string cpp_number(T number) {
  if constexpr (std::is_floating_point_v<T>) {
    using bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    if (!is_finite(number)) {
      return concat({"std::bit_cast<", cpp_type<T>(), ">(", cpp_type<bits>(), "{",
                     std::bit_cast<bits>(number), "U})"});
    }
    // Hexadecimal is exact whatever the compiler's rounding.
    std::array<char, 32> digits{};
    char* end = std::to_chars(digits.data(), digits.data() + digits.size(), std::abs(number),
                              std::chars_format::hex)
                    .ptr;
    return concat({std::signbit(number) ? "-0x" : "0x", std::string(digits.data(), end),
                   sizeof(T) == 4 ? "F" : ""});
  } else if constexpr (std::is_same_v<T, bool>) {
    return number ? "true" : "false";
  } else if constexpr (std::is_signed_v<T>) {
    // The least integer has no literal: its magnitude does not fit.
    if (number == (std::numeric_limits<T>::min)()) return number_text(number + 1) + " - 1";
    return number_text(number);
  } else {
    return number_text(number) + (sizeof(T) == 8 ? "U" : "");
  }
}

// Octal escapes end after three digits, where \x would swallow the letters after it. `?` could
// start a trigraph.
inline std::string cpp_string(std::string_view bytes) {
  constexpr std::string_view special = "\"\\?";
  std::string source = "\"";
  std::size_t line_start = 0;
  for (const char byte : bytes) {
    if (source.size() - line_start > 90) {
      source += "\"\n    \"";
      line_start = source.size();
    }
    const unsigned bits = static_cast<unsigned char>(byte);
    if (bits >= 0x20 && bits < 0x7F && special.find(byte) == std::string_view::npos) {
      source += byte;
    } else {
      const auto digit = [](unsigned value) { return static_cast<char>('0' + (value % 8)); };
      source += {'\\', digit(bits / 64), digit(bits / 8), digit(bits)};
    }
  }
  return source + '"';
}

// What initialises a cpp_type<T>() to `value`.
template <class T>
std::string cpp_value(const T& value) {
  if constexpr (text<T>) {
    return concat({"std::string_view(", cpp_string(value), ", ", value.size(), ")"});
  } else if constexpr (is_fixed_array<T>) {
    constexpr std::size_t per_line = 6;
    std::string source = "{{";
    for (std::size_t at = 0; at < value.size(); ++at) {
      if (at > 0) source += at % per_line == 0 ? ",\n      " : ", ";
      source += cpp_value(value[at]);
    }
    return source + "}}";
  } else {
    return cpp_number(value);
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
