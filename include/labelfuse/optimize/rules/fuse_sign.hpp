#pragma once

// Before: Neg(LabelEncoder(x)); likewise Abs
// After:  LabelEncoder(x)
//
// A float changes only its sign bit. The lowest integer wraps, and so stays as it is.

#include <cmath>
#include <cstddef>
#include <type_traits>

#include "labelfuse/analysis/step.hpp"
#include "labelfuse/optimize/rules/fuse_arithmetic.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

template <class T>
T change_sign(opcode op, T number) {
  if constexpr (std::is_floating_point_v<T>) {
    return op == opcode::neg ? -number : std::abs(number);
  } else if constexpr (std::is_signed_v<T>) {
    return op == opcode::neg || number < 0 ? calculate(opcode::sub, T{}, number) : number;
  } else {
    return number;  // Neg has no unsigned form
  }
}

inline attempt<raw_column> fuse_sign(step& sign) {
  if (sign.arity() != 1) return {};
  const raw_column& numbers = *sign.table(0);
  if (!is_integer(numbers.type) && !is_float(numbers.type)) return {};
  return with_number_type(numbers.type, [&]<class T>(T /*type*/) -> attempt<raw_column> {
    if (std::is_unsigned_v<T> && sign.at().op == opcode::neg) return {};
    return make_words(numbers.type, sign.entries(), [&](std::size_t entry) {
      return to_word(change_sign(sign.at().op, from_word<T>(numbers.words[entry])));
    });
  });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
