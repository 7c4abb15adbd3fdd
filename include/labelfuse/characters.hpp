#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "labelfuse/detail/utf8.hpp"
#include "labelfuse/ordinal.hpp"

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
  fail(errc::invalid_argument, {"the alphabet is not valid UTF-8"});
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

/// Numbers the characters of a UTF-8 `alphabet`. Each key is one character, as a string.
/// Throws `error` on invalid UTF-8, a repeated character, or a code that does not fit V.
template <code_type V = std::uint16_t>
LABELFUSE_API encoder<std::string, V> make_character_encoder(
    std::string_view alphabet, const character_options<V>& options = {}) {
  std::vector<std::string_view> symbols;
  detail::for_each_symbol(alphabet, options.markers,
                          [&](std::string_view symbol) { symbols.push_back(symbol); });
  return make_ordinal_encoder<std::string, V>(symbols,
                                              {.base = options.base, .unknown = options.padding});
}

/// The same in a constant expression, from a string literal.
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

/// ML.NET's full range: the UTF-16 unit u, up to U+FFFE, has the code `u - 1 + base`.
///
/// As in its exports, U+FFFD has the code of the first surrogate. NUL is its missing key: the code
/// below a positive base, and otherwise padding. Throws `error` if a code does not fit V.
template <code_type V = std::uint16_t>
LABELFUSE_API encoder<std::string, V> make_mlnet_character_encoder(
    const character_options<V>& options = {}) {
  constexpr char16_t last_unit = 0xFFFE;
  constexpr char16_t replacement = 0xFFFD;
  detail::check_codes<V>(options.base, last_unit);
  std::vector<std::string> keys;
  std::vector<V> codes;
  for (char16_t unit = options.base > 0 ? 0 : 1; unit <= last_unit; ++unit) {
    const bool surrogate = unit >= 0xD800 && unit <= 0xDFFF;
    keys.push_back(detail::to_utf8(surrogate ? replacement : unit));
    codes.push_back(static_cast<V>(options.base + (unit - 1)));
  }
  return {keys, std::move(codes), options.padding, on_repeat::keep_first};
}

}  // namespace labelfuse
