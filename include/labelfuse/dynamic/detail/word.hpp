#pragma once

// A number whose type is known at run time is kept as one 64-bit word: integers extended, and
// floats as their bits. Code that only moves numbers is then compiled once, not once for each type.

#include <algorithm>
#include <bit>
#include <cassert>
#include <cerrno>
#include <charconv>
#include <clocale>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "labelfuse/detail/fit.hpp"
#include "labelfuse/detail/message.hpp"
#include "labelfuse/dynamic/data_type.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using word = std::int64_t;

template <class T>
constexpr word to_word(T number) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<std::uint32_t>(number);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<word>(number);
  } else {
    return static_cast<word>(number);
  }
}

template <class T>
constexpr T from_word(word bits) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

// Calls visit(T{}) with the C++ type. Precondition: `type` is a number or bool.
template <class Visit>
decltype(auto) with_number_type(data_type type, const Visit& visit) {
  assert(type != data_type::string && type != data_type::unknown);
  switch (type) {
      // clang-format off
    case data_type::float32: return visit(float{});
    case data_type::float64: return visit(double{});
    case data_type::boolean: return visit(bool{});
    case data_type::int8: return visit(std::int8_t{});
    case data_type::int16: return visit(std::int16_t{});
    case data_type::int32: return visit(std::int32_t{});
    case data_type::uint8: return visit(std::uint8_t{});
    case data_type::uint16: return visit(std::uint16_t{});
    case data_type::uint32: return visit(std::uint32_t{});
    case data_type::uint64: return visit(std::uint64_t{});
    default: return visit(std::int64_t{});
      // clang-format on
  }
}

inline std::size_t width_of(data_type number_type) {
  return with_number_type(number_type, [](auto number) { return sizeof number; });
}

// Precondition: is_float(type).
inline double to_double(data_type type, word bits) {
  assert(is_float(type));
  return type == data_type::float32 ? from_word<float>(bits) : from_word<double>(bits);
}

inline bool is_nan(data_type type, word bits) {
  return is_float(type) && is_nan(to_double(type, bits));
}

// std::from_chars, which libc++ 19 has only for integers.
template <class T>
std::from_chars_result read_chars(const char* begin, const char* end, T& number) {
  if constexpr (requires { std::from_chars(begin, end, number); }) {
    return std::from_chars(begin, end, number);
  } else {
    std::string text(begin, end);
    // What strtod takes beyond from_chars.
    if (text.starts_with('+') || text.find_first_of(" \t\n\v\f\rxX,") != std::string::npos)
      return {begin, std::errc::invalid_argument};
    std::ranges::replace(text, '.', *std::localeconv()->decimal_point);
    char* stop = nullptr;
    errno = 0;
    number = static_cast<T>(sizeof(T) == 4 ? std::strtof(text.c_str(), &stop)
                                           : std::strtod(text.c_str(), &stop));
    const bool fits = errno == 0 || (number != 0 && is_finite(number));
    return {begin + (stop - text.data()),
            stop != text.data() && fits ? std::errc() : std::errc::invalid_argument};
  }
}

// The whole of `digits` as a number of this type, if it is one and fits.
inline std::optional<word> parse_number(data_type type, std::string_view digits) {
  return with_number_type(type, [&]<class T>(T /*type*/) -> std::optional<word> {
    std::conditional_t<std::is_same_v<T, bool>, unsigned char, T> number{};
    const char* begin = digits.data();
    const char* end = begin + digits.size();
    const auto [stop, problem] = read_chars(begin, end, number);
    if (problem != std::errc{} || stop != end) return {};
    if (std::is_same_v<T, bool> && number > 1) return {};
    return to_word(number);
  });
}

inline std::string word_text(data_type type, word bits) {
  return with_number_type(type,
                          [&]<class T>(T /*type*/) { return number_text(from_word<T>(bits)); });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
