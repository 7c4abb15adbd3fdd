#pragma once

// Protobuf's wire format, as far as it takes to find the large lists in a message's bytes. Whatever
// is unusual counts as unreadable here, and is left for protobuf to judge.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail::shared {

// What a field that can be large holds. A block is the bytes of numbers, in one field.
enum class list_kind : std::uint8_t { none, strings, ints, floats, block };

}  // namespace labelfuse::detail::shared

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using shared::list_kind;

enum class wire_type : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

struct wire_field {
  int number = 0;
  wire_type type = wire_type::varint;
  std::string_view payload;
};

LABELFUSE_INLINE bool take_varint(std::string_view& rest, std::uint64_t& number,
                                  std::size_t most_bytes = 10) {
  number = 0;
  for (std::size_t at = 0; at < std::min(rest.size(), most_bytes); ++at) {
    const std::uint64_t byte = static_cast<unsigned char>(rest[at]);
    number |= (byte & 0x7FU) << (7 * at);
    if (byte >= 0x80) continue;
    rest.remove_prefix(at + 1);
    return at < 9 || byte <= 1;
  }
  return false;
}

LABELFUSE_INLINE bool take_field(std::string_view& rest, wire_field& field) {
  std::uint64_t tag = 0;
  std::uint64_t size = 0;
  if (!take_varint(rest, tag, 5) || tag < 8 || (tag >> 32U) != 0) return false;
  field.number = static_cast<int>(tag / 8);
  field.type = static_cast<wire_type>(tag % 8);
  if (field.type == wire_type::delimited) {
    if (!take_varint(rest, size, 5)) return false;
  } else if (field.type == wire_type::varint) {
    std::string_view after = rest;
    if (!take_varint(after, size)) return false;
    size = rest.size() - after.size();
  } else if (field.type == wire_type::fixed32 || field.type == wire_type::fixed64) {
    size = field.type == wire_type::fixed32 ? 4 : 8;
  } else {
    return false;
  }
  if (size > rest.size()) return false;
  field.payload = {rest.data(), static_cast<std::size_t>(size)};
  rest.remove_prefix(field.payload.size());
  return true;
}

// Returns its end. Precondition: there is room for it, which is at most ten bytes.
LABELFUSE_INLINE char* put_varint(char* to, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) *to++ = static_cast<char>(number | 0x80U);
  *to++ = static_cast<char>(number);
  return to;
}

// Precondition: the field's number is below 16, so that its tag is one byte.
LABELFUSE_INLINE char* put_tag(char* to, int number, wire_type type) {
  *to = static_cast<char>((number * 8) + static_cast<int>(type));
  return to + 1;
}

// What goes before the payload of a delimited field.
inline std::string field_head(int number, std::size_t size) {
  std::array<char, 20> head{};
  const std::uint64_t tag = (static_cast<std::uint64_t>(number) * 8) + 2;
  return {head.data(), put_varint(put_varint(head.data(), tag), size)};
}

// Calls take(item) for each item of one field of a list, packed or not: a string's bytes, or a
// number's bits. Returns whether the field is sound.
template <class Take>
LABELFUSE_INLINE bool visit_items(list_kind kind, const wire_field& field, const Take& take) {
  const bool is_delimited = field.type == wire_type::delimited;
  std::string_view rest = field.payload;
  if (kind == list_kind::ints) {
    for (std::uint64_t number = 0; !rest.empty(); take(number)) {
      if (!take_varint(rest, number)) return false;
    }
    return is_delimited || field.type == wire_type::varint;
  }
  if (kind == list_kind::floats) {
    for (float number = 0; rest.size() >= sizeof number; rest.remove_prefix(sizeof number)) {
      std::memcpy(&number, rest.data(), sizeof number);
      take(number);
    }
    return rest.empty() && (is_delimited || field.type == wire_type::fixed32);
  }
  take(rest);
  return is_delimited;
}

// Nearly all of a large list is fields of one item each, with a tag of one byte: short strings or
// integers. This takes those from the front of `rest`, several times as fast as `take_field` does.
// Precondition: the field's number is below 16, as that of every list is.
template <class Take>
LABELFUSE_INLINE void take_plain_items(std::string_view& rest, list_kind kind, int number,
                                       const Take& take) {
  std::string_view left = rest;
  if (kind == list_kind::strings) {
    while (left.size() >= 2 && left[0] == (number * 8) + 2) {
      const std::size_t size = static_cast<unsigned char>(left[1]);
      if (size >= 0x80 || size + 2 > left.size()) break;
      prefetch_after(left.data());
      take(std::string_view(left.data() + 2, size));
      left.remove_prefix(size + 2);
    }
  }
  while (kind == list_kind::ints && !left.empty() && left[0] == number * 8) {
    std::string_view after(left.data() + 1, left.size() - 1);
    std::uint64_t item = 0;
    if (!take_varint(after, item)) break;
    take(item);
    left = after;
  }
  rest = left;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
