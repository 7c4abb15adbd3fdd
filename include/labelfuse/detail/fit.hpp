#pragma once

// C++ converts between number types silently: 300 becomes a uint8_t 44, and 1.9 an int 1.
// The functions here keep such a number from being stored, or from matching a key that it does not
// equal.

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "labelfuse/error.hpp"
#include "labelfuse/key_traits.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

template <class T>
concept number = std::is_arithmetic_v<T>;

// Whether some From does not fit a To, so that it has to be checked. Whether `char` is signed
// depends on the platform, so it is a byte, which any type of its size holds.
template <class From, class To>
concept may_not_fit = number<From> && number<To> && !std::same_as<From, To> &&
                      (sizeof(From) != sizeof(To) || std::same_as<To, bool> ||
                       (!std::same_as<From, char> && !std::same_as<To, char>)) &&
                      (std::numeric_limits<From>::digits > std::numeric_limits<To>::digits ||
                       (std::is_signed_v<From> && !std::is_signed_v<To>) ||
                       (std::floating_point<From> && std::integral<To>));

// On the bits, so that it holds under -ffast-math.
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

// `given` as a key or value of type To. Throws if it is a number that does not fit.
template <class To, class From>
LABELFUSE_INLINE constexpr To fitted(From&& given) {
  if constexpr (may_not_fit<std::remove_cvref_t<From>, To>) {
    if (!fits<To>(given)) a_number_does_not_fit_its_type(given);
  }
  return static_cast<To>(std::forward<From>(given));
}

// A parameter that takes a key to look up, in any type that converts to the number type K. `held`
// says whether K holds it; if not, the key is unknown.
template <class K>
struct number_query {
  constexpr number_query() = default;
  template <std::convertible_to<K> From>
  LABELFUSE_INLINE constexpr number_query(const From& given) noexcept(
      std::is_nothrow_convertible_v<const From&, K>)
      : held(fits<K>(given)), key(held ? static_cast<K>(given) : K{}) {}

  bool held = true;
  K key{};
};

template <class K>
using query_t = std::conditional_t<number<K>, number_query<K>, reference_t<K>>;

// A parameter that takes a fallback, in any type that converts to the number type V. -1 is the
// usual way to write the largest value of an unsigned type, so it passes.
template <class V>
struct number_fallback {
  constexpr number_fallback() = default;
  template <std::convertible_to<V> From>
  constexpr number_fallback(const From& given) {
    if constexpr (std::signed_integral<From> && std::unsigned_integral<V>) {
      value = given == -1 ? static_cast<V>(given) : fitted<V>(given);
    } else {
      value = fitted<V>(given);
    }
  }
  constexpr operator V() const { return value; }

  V value{};
};

template <class V>
using fallback_t = std::conditional_t<number<V>, number_fallback<V>, view_t<V>>;

// A parameter that takes a key or value in a braced list.
template <class T>
struct listed_number {
  constexpr listed_number() = default;
  template <std::convertible_to<T> From>
  constexpr listed_number(const From& given) : value(fitted<T>(given)) {}
  constexpr operator T() const { return value; }

  T value{};
};

template <class T>
using listed_t = std::conditional_t<number<T>, listed_number<T>, view_t<T>>;

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
