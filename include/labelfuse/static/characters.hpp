#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

#include "labelfuse/detail/utf8.hpp"
#include "labelfuse/static/ordinal.hpp"

namespace labelfuse {

/// ML.NET's codes by default: from 1, with markers, and 65535 for padding in a `uint16_t`.
/// NimbusML's view is `character_options<double>{.base = 0}`.
template <code_type V = std::uint16_t>
struct character_options {
  std::int64_t base = 1;
  /// Whether a text starts with U+0002 and ends with U+0003. They come first in a given alphabet.
  bool markers = true;
  /// The code of padding, and of any character outside the alphabet.
  V padding =
      std::is_floating_point_v<V> ? std::numeric_limits<V>::quiet_NaN() : static_cast<V>(-1);
};

namespace detail::inline LABELFUSE_BUILD {

[[noreturn]] inline void the_alphabet_is_not_utf8() {
  fail_without_heap("the alphabet is not valid UTF-8");
}

template <class Take>
constexpr void for_each_symbol(std::string_view alphabet, bool markers, const Take& take) {
  if (markers) {
    take("\x02");
    take("\x03");
  }
  while (!alphabet.empty()) {
    const std::size_t length = first_character(alphabet).length;
    if (length == 0) the_alphabet_is_not_utf8();
    take(alphabet.substr(0, length));
    alphabet.remove_prefix(length);
  }
}

}  // namespace detail::inline LABELFUSE_BUILD

/// Numbers the characters of a UTF-8 string literal. Each key is one character, as a string.
/// Invalid UTF-8, a repeat or a code that does not fit V does not compile, or at run time throws
/// `error`.
///
///     static_assert(make_static_character_encoder("abc")("a") == 3);
template <code_type V = std::uint16_t, std::size_t N>
LABELFUSE_API constexpr auto make_static_character_encoder(
    const char (&alphabet)[N],  // NOLINT(*-avoid-c-arrays): deduces N
    const character_options<V>& options = {}) {
  detail::fixed_column<std::string_view, N + 1> symbols{};
  std::size_t count = 0;
  detail::for_each_symbol({alphabet, N - 1}, options.markers,
                          [&](std::string_view symbol) { symbols.items[count++] = symbol; });
  return detail::static_ordinal<std::string_view, V, N + 1>(
      symbols, count, ordinal_options<V>{.base = options.base, .unknown = options.padding});
}

}  // namespace labelfuse
