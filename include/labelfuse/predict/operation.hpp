#pragma once

// The operations that a compiled model computes with. lanes/compute.hpp says what each gives.
// Numbers are floats, doubles or int64, which also holds bools and narrow integers.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Generated headers store these numbers, so a new one goes at the end.
// clang-format off
enum class op : std::uint8_t {
  negate, absolute, exp, log, sqrt, tanh, logistic, floor, ceil, round,
  to_float, to_double, to_int64, to_int32,
  add, subtract, multiply, divide, power, least, greatest, equal, less, less_or_equal,
  bit_and, bit_or, bit_xor, shift_left, shift_right, sign_extend,
  where, divide_unsigned, contains, arg_max, arg_min, erf,
};
// clang-format on

inline constexpr std::size_t op_count = static_cast<std::size_t>(op::erf) + 1;

constexpr bool is_unary(op code) { return code < op::add || code == op::erf; }
constexpr bool is_choice(op code) { return code == op::arg_max || code == op::arg_min; }
constexpr bool is_test(op code) {
  return (code >= op::equal && code <= op::less_or_equal) || code == op::contains;
}

// Whether the operation exists, item by item, for operands of type T.
template <class T>
constexpr bool maps(op code) {
  if (code == op::equal || code == op::where) return true;
  if (!std::is_arithmetic_v<T> || code == op::contains)
    return !std::is_arithmetic_v<T> && code == op::contains;
  if ((code >= op::exp && code <= op::round) || code == op::to_int64 || code == op::to_int32 ||
      code == op::power || code == op::erf)
    return std::is_floating_point_v<T>;
  return !is_choice(code) && (code < op::bit_and || std::is_integral_v<T>);
}

// Whether it makes one number of a list of T.
template <class T>
constexpr bool reduces(op code) {
  return std::is_arithmetic_v<T> && (code == op::add || code == op::multiply || code == op::least ||
                                     code == op::greatest || is_choice(code));
}

constexpr bool gives_integers(op code) {
  return is_test(code) || is_choice(code) || code == op::to_int64 || code == op::to_int32;
}

template <op Code, class T>
using result_t =
    std::conditional_t<gives_integers(Code), std::int64_t,
                       std::conditional_t<Code == op::to_float, float,
                                          std::conditional_t<Code == op::to_double, double, T>>>;

// The signed integer that is as wide as the number T.
template <class T>
using bits_t = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
