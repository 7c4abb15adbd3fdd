#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "labelfuse/detail/utf8.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The shortest text that reads back as the same number, in any locale.
template <class Number>
std::string number_text(Number number) {
  std::array<char, 48> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), +number).ptr};
}

// One part of a message. Functions take a list of these, where a pack of template arguments would
// be instantiated again for each message.
struct piece {
  piece(const char* words) : text(words) {}
  piece(std::string_view words) : text(words) {}
  piece(std::string words) : text(std::move(words)) {}
  template <std::integral Number>
  piece(Number number) : text(number_text(number)) {}

  std::string text;
};

inline std::string concat(std::initializer_list<piece> pieces) {
  std::string text;
  for (const piece& part : pieces) text += part.text;
  return text;
}

// "1 key", "2 keys".
inline std::string counted(std::size_t count, std::string_view one, std::string_view many = {}) {
  if (count == 1 || many.empty()) return concat({count, " ", one, count == 1 ? "" : "s"});
  return concat({count, " ", many});
}

// Controls, line separators and the marks that reorder text would act on a terminal.
constexpr bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

// `text` with controls and invalid UTF-8 as \xNN, cut with "..." after about `limit` bytes.
inline std::string printable(std::string_view text, std::size_t limit = std::string::npos) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string shown;
  while (!text.empty()) {
    if (shown.size() >= limit) return shown + "...";
    const character next = first_character(text);
    const std::string_view bytes = text.substr(0, next.length == 0 ? 1 : next.length);
    if (next.length == 0 || is_control(next.code)) {
      for (const char byte : bytes) {
        const auto bits = static_cast<unsigned char>(byte);
        shown += {'\\', 'x', hex[bits / 16U], hex[bits % 16U]};
      }
    } else {
      shown += bytes;
    }
    text.remove_prefix(bytes.size());
  }
  return shown;
}

inline std::string quote(std::string_view text, std::size_t limit = 80) {
  return '"' + printable(text, limit) + '"';
}

// `"a", "b" and 3 more`.
template <class Names>
std::string quote_all(const Names& names, std::size_t limit = 40) {
  std::string list;
  std::size_t shown = 0;
  for (const auto& name : names) {
    if (shown == limit) return concat({list, " and ", names.size() - shown, " more"});
    list += (shown++ == 0 ? "" : ", ") + quote(name);
  }
  return shown == 0 ? "none" : list;
}

// A key as an error message shows it, with a leading space; nothing for a user's own type.
template <class Key>
std::string describe_key(const Key& key) {
  if constexpr (std::is_convertible_v<const Key&, std::string_view>) {
    return ' ' + quote(key);
  } else if constexpr (std::is_arithmetic_v<Key>) {
    return ' ' + number_text(key);
  } else {
    return {};
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
