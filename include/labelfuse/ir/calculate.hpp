#pragma once

// What Add, Sub, Mul and Div give for two numbers.

#include <cstdint>
#include <type_traits>

#include "labelfuse/ir/operators.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

template <class T>
T calculate(opcode op, T a, T b) {
  // Unsigned, where an overflow wraps.
  using wide = std::conditional_t<std::is_floating_point_v<T>, T, std::uint64_t>;
  const auto left = static_cast<wide>(a);
  const auto right = static_cast<wide>(b);
  switch (op) {
    case opcode::add:
      return static_cast<T>(left + right);
    case opcode::sub:
      return static_cast<T>(left - right);
    case opcode::mul:
      return static_cast<T>(left * right);
    default:
      return static_cast<T>(a / b);
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
