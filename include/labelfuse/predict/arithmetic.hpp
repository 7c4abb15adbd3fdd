#pragma once

// The element-wise steps. The lowering folds constants and tables with these same functions.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

#include "labelfuse/detail/fit.hpp"
#include "labelfuse/predict/step.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Keeps the compiler from fusing these products with a later addition, which would round once where
// the model rounds twice, and only on some processors.
template <class T>
LABELFUSE_INLINE void round_now([[maybe_unused]] T& products) {
#ifdef __GNUC__
  __asm__("" : "+m"(products));
#endif
}

constexpr bool is_element_wise(op code) { return code <= op::where; }
constexpr bool is_comparison(op code) { return code >= op::equal && code <= op::less_or_equal; }

// Whether the step exists for slots of type T.
template <class T>
constexpr bool takes(op code) {
  constexpr bool is_text = std::is_same_v<T, std::string_view>;
  if (code == op::equal || code == op::where || (code >= op::fill && code <= op::pick) ||
      code == op::find)
    return true;
  if (is_text) return code == op::require_whole || code == op::murmur;
  if ((code >= op::exp && code <= op::round) || code == op::to_int64 || code == op::to_int32 ||
      code == op::power || code == op::weigh || code == op::softmax || code == op::trees)
    return std::is_floating_point_v<T>;
  if ((code >= op::bit_and && code <= op::sign_extend) || code == op::find_in_range ||
      code == op::renumber || code == op::murmur)
    return std::is_integral_v<T>;
  return code != op::require_whole;
}

// ONNX does not define a cast that is out of range. This is what ONNX Runtime gives on x86.
template <class Integer, class T>
LABELFUSE_INLINE std::int64_t truncate(T x) {
  constexpr Integer least = (std::numeric_limits<Integer>::min)();
  return x >= static_cast<T>(least) && x < -static_cast<T>(least) ? static_cast<Integer>(x) : least;
}

// Integers wrap around.
template <op Code>
LABELFUSE_INLINE std::int64_t compute_integer(std::int64_t x, std::int64_t y) {
  const auto a = static_cast<std::uint64_t>(x);
  const auto b = static_cast<std::uint64_t>(y);
  const auto wrap = [](std::uint64_t bits) { return static_cast<std::int64_t>(bits); };
  // clang-format off
  switch (Code) {
    case op::negate: return wrap(0 - a);
    case op::absolute: return x < 0 ? wrap(0 - a) : x;
    case op::add: return wrap(a + b);
    case op::subtract: return wrap(a - b);
    case op::multiply: return wrap(a * b);
    case op::divide: return y == 0 || y == -1 ? wrap(a * b) : x / y;
    case op::least: return y < x ? y : x;
    case op::greatest: return y > x ? y : x;
    case op::bit_and: return wrap(a & b);
    case op::bit_or: return wrap(a | b);
    case op::bit_xor: return wrap(a ^ b);
    case op::shift_left: return wrap(a << (b % 64));
    case op::shift_right: return wrap(a >> (b % 64));
    default: return wrap(a << (b % 64)) >> (b % 64);  // sign_extend, over the top y bits
  }
  // clang-format on
}

template <op Code, class T>
LABELFUSE_INLINE T compute_float(T x, T y) {
  // clang-format off
  switch (Code) {
    case op::negate: return -x;
    case op::absolute: return std::abs(x);
    case op::exp: return std::exp(x);
    case op::log: return std::log(x);
    case op::sqrt: return std::sqrt(x);
    case op::tanh: return std::tanh(x);
    case op::logistic: return 1 / (1 + std::exp(-x));
    case op::floor: return std::floor(x);
    case op::ceil: return std::ceil(x);
    case op::round: return std::nearbyint(x);
    case op::add: return x + y;
    case op::subtract: return x - y;
    case op::multiply: x *= y; round_now(x); return x;
    case op::divide: return x / y;
    case op::power: return std::pow(x, y);
    case op::least: return y < x || is_nan(y) ? y : x;
    default: return y > x || is_nan(y) ? y : x;  // greatest
  }
  // clang-format on
}

template <op Code, class T>
LABELFUSE_INLINE auto compute(T x, [[maybe_unused]] T y) {
  if constexpr (Code == op::equal) {
    return std::int64_t{x == y};
  } else if constexpr (is_comparison(Code)) {
    return std::int64_t{Code == op::less ? x < y : x <= y};
  } else if constexpr (Code == op::to_float || Code == op::to_double) {
    return static_cast<std::conditional_t<Code == op::to_float, float, double>>(x);
  } else if constexpr (Code == op::to_int64 || Code == op::to_int32) {
    return truncate<std::conditional_t<Code == op::to_int64, std::int64_t, std::int32_t>>(x);
  } else if constexpr (std::is_integral_v<T>) {
    return compute_integer<Code>(x, y);
  } else {
    return compute_float<Code>(x, y);
  }
}

// Takes the exponentials as Real. With `keeps_zeros`, an item that is nearly zero stays so.
template <class Real, class T>
LABELFUSE_INLINE void softmax_of(const T* x, T* y, std::size_t count, bool keeps_zeros = false) {
  const auto item = [&](std::size_t i) { return static_cast<Real>(x[i]); };
  Real most = item(0);
  for (std::size_t i = 1; i < count; ++i) most = item(i) > most ? item(i) : most;
  Real total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_kept = keeps_zeros && !(std::abs(item(i)) > 1e-7F);
    y[i] = is_kept ? x[i] * std::exp(-most) : std::exp(item(i) - most);
    if (!is_kept) total += static_cast<Real>(y[i]);
  }
  for (std::size_t i = 0; i < count; ++i) y[i] /= total;
}

template <class T>
LABELFUSE_INLINE const T* operand(const step& at, const frame& row, std::uint32_t where) {
  if constexpr (std::is_arithmetic_v<T>) {
    if (where >= constant_bit) return at.constants<T>() + (where - constant_bit);
  }
  return row.slots<T>() + where;
}

// Computes `count` slots from as many of the operands `a` and `b`. The condition of `where` is `c`.
template <op Code, class T>
LABELFUSE_INLINE void map_slots(const step& at, const frame& row) {
  const T* x = operand<T>(at, row, at.a);
  const T* y = Code < op::add ? x : operand<T>(at, row, at.b);
  for (std::size_t i = 0; i < at.count; ++i) {
    if constexpr (Code == op::where) {
      row.slots<T>()[at.to + i] = operand<std::int64_t>(at, row, at.c)[i] != 0 ? x[i] : y[i];
    } else {
      auto result = compute<Code>(x[i], y[i]);
      row.slots<decltype(result)>()[at.to + i] = result;
    }
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
