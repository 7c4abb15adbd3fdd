#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/detail/utf8.hpp"
#include "labelfuse/ordinal.hpp"
#include "labelfuse/static/characters.hpp"

namespace labelfuse {

/// Numbers the characters of a UTF-8 `alphabet`. Each key is one character, as a string.
/// Throws `error` on invalid UTF-8, a repeated character, or a code that does not fit V.
///
///     int second = make_character_encoder<int>("abc", {.base = 0, .markers = false})("b");
template <code_type V = std::uint16_t>
LABELFUSE_API encoder<std::string, V> make_character_encoder(
    std::string_view alphabet, const character_options<V>& options = {}) {
  std::vector<std::string_view> symbols;
  detail::for_each_symbol(alphabet, options.markers,
                          [&](std::string_view symbol) { symbols.push_back(symbol); });
  return make_ordinal_encoder<std::string, V>(symbols,
                                              {.base = options.base, .unknown = options.padding});
}

/// ML.NET's full range: the UTF-16 unit u, up to U+FFFE, has the code `u - 1 + base`.
///
/// As in its exports, U+FFFD has the code of the first surrogate. NUL is its missing key: the code
/// below a positive base, and otherwise padding. Throws `error` if a code does not fit V.
///
///     std::uint16_t code = make_mlnet_character_encoder()("a");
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
