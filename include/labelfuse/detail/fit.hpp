#pragma once

// C++ converts between number types silently: 300 becomes a uint8_t 44, and 1.9 an int 1.
// The functions here keep such a number from being stored, or from matching a key that it does not
// equal.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#include "labelfuse/detail/fields.hpp"
#include "labelfuse/error.hpp"
#include "labelfuse/key_traits.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

template <class T>
concept number = std::is_arithmetic_v<T>;

// Whether some From does not fit a To, so that it has to be checked. Whether `char` is signed
// depends on the platform, so it is a byte, which any type of its size holds.
template <class From, class To>
concept narrows = number<From> && number<To> && !std::same_as<From, To> &&
                  (sizeof(From) != sizeof(To) || std::same_as<To, bool> ||
                   (!std::same_as<From, char> && !std::same_as<To, char>)) &&
                  (std::numeric_limits<From>::digits > std::numeric_limits<To>::digits ||
                   (std::is_signed_v<From> && !std::is_signed_v<To>) ||
                   (std::floating_point<From> && std::integral<To>));

// The same for any types: a pair or a tuple narrows if a field does.
template <class From, class To>
inline constexpr bool may_not_fit = narrows<From, To>;
template <class From, class To>
  requires alike_records<From, To>
inline constexpr bool may_not_fit<From, To> = []<std::size_t... I>(std::index_sequence<I...>) {
  return (may_not_fit<std::remove_cvref_t<field_t<I, From>>, field_t<I, To>> || ...);
}(field_indices<To>{});

// These two go by the bits, so that they hold under -ffast-math, where Clang warns of std::isnan.
constexpr bool is_nan(double real) {
  return std::bit_cast<std::uint64_t>(real) << 1U > std::uint64_t{0x7FF} << 53U;
}
constexpr bool is_finite(double real) {
  return (std::bit_cast<std::uint64_t>(real) >> 52U & 0x7FFU) != 0x7FFU;
}

// Whether the integer type To has room for the whole part of `real`.
template <std::integral To, std::floating_point From>
constexpr bool has_room_for(From real) {
  constexpr auto half = ((std::numeric_limits<To>::max)() / 2) + 1;
  const From past_most = 2 * static_cast<From>(half);
  return is_finite(static_cast<double>(real)) &&
         real >= static_cast<From>((std::numeric_limits<To>::min)()) && real < past_most;
}

// Whether To holds `given`. A double may be rounded to a float, as 0.1 is to 0.1F, unless that
// makes it zero or infinite.
template <class To, class From>
LABELFUSE_INLINE constexpr bool fits(const From& given) {
  if constexpr (!may_not_fit<From, To>) {
    return true;
  } else if constexpr (is_record<To>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return (fits<field_t<I, To>>(std::get<I>(given)) && ...);
    }(field_indices<To>{});
  } else if constexpr (std::floating_point<From> && std::floating_point<To>) {
    const From size = given < 0 ? -given : given;
    return !is_finite(static_cast<double>(given)) || size == 0 ||
           (size <= (std::numeric_limits<To>::max)() && static_cast<To>(given) != 0);
  } else if constexpr (std::floating_point<From>) {
    return has_room_for<To>(given) && static_cast<From>(static_cast<To>(given)) == given;
  } else if constexpr (std::floating_point<To>) {
    const auto real = static_cast<To>(given);
    return has_room_for<From>(real) && static_cast<From>(real) == given;
  } else {
    return static_cast<From>(static_cast<To>(given)) == given &&
           std::cmp_less(+given, 0) == std::cmp_less(+static_cast<To>(given), 0);
  }
}

// Not constexpr: in a constant expression, the compiler's error shows this name.
template <class From>
[[noreturn]] void a_number_does_not_fit_its_type(From given) {
  fail_without_heap("a number does not fit the table's type", [=] {
    fail(errc::invalid_argument,
         {"the number ", number_text(given), " does not fit the table's type"},
         {"choose a wider type"});
  });
}

template <class To, class From>
LABELFUSE_INLINE constexpr void check_fit(const From& given) {
  if constexpr (narrows<From, To>) {
    if (!fits<To>(given)) a_number_does_not_fit_its_type(given);
  } else if constexpr (may_not_fit<From, To>) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (check_fit<field_t<I, To>>(std::get<I>(given)), ...);
    }(field_indices<To>{});
  }
}

// `given` as a key or value of type To. Throws if it is or has a number that does not fit.
template <class To, class From>
LABELFUSE_INLINE constexpr To fitted(From&& given) {
  if constexpr (may_not_fit<std::remove_cvref_t<From>, To>) check_fit<To>(given);
  return static_cast<To>(std::forward<From>(given));
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
