#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "labelfuse/key_traits.hpp"

namespace labelfuse {

/// The element types that a table can hold, with ONNX's numbers.
enum class data_type : std::uint8_t {
  unknown = 0,  ///< not known, or one that is not listed here
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,
  boolean = 9,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
};

namespace detail::inline LABELFUSE_BUILD {

inline constexpr std::array<std::string_view, 14> type_names{
    "unknown", "float",  "uint8", "int8",    "uint16", "int16",  "int32",
    "int64",   "string", "bool",  "unknown", "double", "uint32", "uint64"};

constexpr data_type to_data_type(std::int64_t onnx_type) {
  const auto at = static_cast<std::size_t>(onnx_type);
  const bool listed = at < type_names.size() && type_names[at] != "unknown";
  return listed ? static_cast<data_type>(onnx_type) : data_type::unknown;
}

constexpr bool is_float(data_type type) {
  return type == data_type::float32 || type == data_type::float64;
}

constexpr bool is_integer(data_type type) {
  using enum data_type;
  return type != unknown && type != string && type != boolean && !is_float(type);
}

// Both strings, both floats, or both integers, of which bool is one.
constexpr bool is_same_kind(data_type a, data_type b) {
  return (a == data_type::string) == (b == data_type::string) && is_float(a) == is_float(b);
}

template <class T>
constexpr data_type type_of() {
  using enum data_type;
  if constexpr (std::is_enum_v<T>) {
    return type_of<std::underlying_type_t<T>>();
  } else if constexpr (text<T>) {
    return string;
  } else if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (ieee_float<T>) {
    return sizeof(T) == 4 ? float32 : float64;
  } else if constexpr (integer_like<T>) {
    constexpr std::array by_width = std::is_signed_v<T> ? std::array{int8, int16, int32, int64}
                                                        : std::array{uint8, uint16, uint32, uint64};
    return by_width[static_cast<std::size_t>(std::countr_zero(sizeof(T)))];
  } else {
    return unknown;
  }
}

}  // namespace detail::inline LABELFUSE_BUILD

/// A C++ type that an ONNX tensor can hold: a string, a number, or an enum as its number.
template <class T>
concept tensor_element = detail::type_of<T>() != data_type::unknown;

/// The name that ONNX and the command line use: "string", "int64", "float", "double", ... It does
/// not throw.
///
///     static_assert(type_name(data_type::float32) == "float");
constexpr std::string_view type_name(data_type type) {
  return detail::type_names[static_cast<std::size_t>(type)];
}

}  // namespace labelfuse
