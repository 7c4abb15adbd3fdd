#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "labelfuse/error.hpp"

namespace labelfuse {

/// A number type that codes can have.
template <class V>
concept code_type = std::is_arithmetic_v<V> && !std::same_as<V, bool>;

namespace detail::inline LABELFUSE_BUILD {

// Whether V holds the integer exactly, and for floats its neighbours too.
template <code_type V>
constexpr bool holds_code(std::int64_t code) {
  constexpr int digits = std::numeric_limits<V>::digits;
  if (std::is_unsigned_v<V> && code < 0) return false;
  if constexpr (digits >= 63) {
    return true;
  } else {
    constexpr std::int64_t bound = std::int64_t{1} << static_cast<unsigned>(digits);
    return code >= -bound && (code < bound || (std::is_floating_point_v<V> && code == bound));
  }
}

// Not constexpr: in a constant expression, the compiler's error shows this name.
[[noreturn]] inline void the_codes_do_not_fit_the_value_type(std::int64_t base, std::size_t count) {
  fail_without_heap("the codes do not fit the value type", [=] {
    fail(errc::invalid_argument,
         {counted(count, "code"), " from ", base, " do not fit the value type"},
         {"choose a wider type or another base"});
  });
}

template <code_type V>
constexpr void check_codes(std::int64_t base, std::size_t count) {
  if (count == 0) return;
  const auto last = static_cast<std::int64_t>(count - 1);
  if (base > (std::numeric_limits<std::int64_t>::max)() - last || !holds_code<V>(base) ||
      !holds_code<V>(base + last)) {
    the_codes_do_not_fit_the_value_type(base, count);
  }
}

template <code_type V>
constexpr V code_at(std::int64_t base, std::size_t position) {
  return static_cast<V>(base + static_cast<std::int64_t>(position));
}

}  // namespace detail::inline LABELFUSE_BUILD
}  // namespace labelfuse
