#pragma once

// A repeated field that stays in protobuf's wire format: finding it, reading it and writing it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "labelfuse/dynamic/detail/raw_column.hpp"
#include "labelfuse/io/detail/wire.hpp"

namespace labelfuse::detail::shared {

// What a field that can be large holds. A block is the bytes of numbers, in one field.
enum class list_kind : std::uint8_t { none, strings, ints, floats, block };

// Consecutive fields of one number, as they lie in a file.
struct held_list {
  list_kind kind = list_kind::none;
  int number = 0;
  std::string_view bytes;
  std::size_t count = 0;
  std::shared_ptr<const void> owner{};  // of the bytes
};

}  // namespace labelfuse::detail::shared

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using shared::held_list;
using shared::list_kind;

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

// A message's list, if it has just one, which is sound and lies in one run. `classify` says what
// list a field is part of, if any.
inline std::optional<held_list> find_list(std::string_view message,
                                          list_kind (*classify)(const wire_field&)) {
  std::optional<held_list> list;
  wire_field field;
  for (std::string_view rest = message; !rest.empty();) {
    const char* start = rest.data();
    if (!take_field(rest, field)) return {};
    const list_kind kind = classify(field);
    if (kind == list_kind::none) continue;
    if (!list) {
      list = {.kind = kind, .number = field.number, .bytes = {start, start}};
    } else if (kind == list_kind::block || field.number != list->number ||
               start != list->bytes.data() + list->bytes.size()) {
      return {};
    }
    std::size_t count = 0;
    const auto tally = [&](auto /*item*/) { ++count; };
    if (!visit_items(kind, field, tally)) return {};
    take_plain_items(rest, kind, field.number, tally);
    list->bytes = {list->bytes.data(), rest.data()};
    list->count += count;
  }
  return list;
}

inline std::string_view payload_of(const held_list& block) {
  wire_field field;
  std::string_view bytes = block.bytes;
  take_field(bytes, field);
  return field.payload;
}

template <class Take>
LABELFUSE_INLINE void for_each_item(const held_list& list, const Take& take) {
  wire_field field;
  for (std::string_view rest = list.bytes; take_field(rest, field);) {
    visit_items(list.kind, field, take);
    take_plain_items(rest, list.kind, list.number, take);
  }
}

// Precondition: the tail is empty or of the list's type, and the list is no block.
inline raw_column items_of(const held_list& list, const raw_column& tail = {}) {
  check_entry_count(list.count);
  if (list.kind == list_kind::strings) {
    packed_strings texts;
    texts.reserve(list.count + tail.size());
    texts.offsets.resize_to_fill(list.count + 1);
    texts.bytes.reserve(list.bytes.size());
    texts.bytes.resize_to_fill(list.bytes.size() - (2 * list.count));
    // Through locals, which the stores of bytes cannot alias.
    char* const to = texts.bytes.data();
    std::uint32_t* ends = texts.offsets.data();
    std::size_t used = 0;
    for_each_item(list, [&]<class Item>(Item item) LABELFUSE_INLINE_LAMBDA {
      if constexpr (text<Item>) {
        copy_bytes(to + used, item);
        *++ends = static_cast<std::uint32_t>(used += item.size());
      }
    });
    texts.bytes.resize(used);
    for (const std::string_view item : tail.strings) texts.push_back(item);
    return raw_column(column<std::string>(std::move(texts)));
  }
  buffer<word> words;
  words.resize_to_fill(list.count + tail.size());
  word* next = words.data();
  for_each_item(list, [&]<class Item>(Item item) {
    if constexpr (!text<Item>) *next++ = to_word(item);
  });
  std::ranges::copy(tail.words.span(), next);
  return {list.kind == list_kind::ints ? data_type::int64 : data_type::float32, std::move(words)};
}

// The bytes that protobuf would write for these strings, int64s or floats, as the field `number`.
inline held_list pack_list(int number, const raw_column& items) {
  // Each item has a tag, and up to ten more bytes. Pages that stay untouched cost nothing.
  const auto bytes = std::make_shared<buffer<char>>();
  bytes->reserve(items.bytes() + (7 * items.size()));
  bytes->resize_to_fill(items.bytes());
  char* to = bytes->data();
  list_kind kind = list_kind::strings;
  if (items.is_text()) {
    for (const std::string_view item : items.strings.span()) {
      to = put_varint(put_tag(to, number, wire_type::delimited), item.size());
      copy_bytes(to, item);
      to += item.size();
    }
  } else if (items.type == data_type::int64) {
    kind = list_kind::ints;
    for (const word item : items.words.span())
      to = put_varint(put_tag(to, number, wire_type::varint), static_cast<std::uint64_t>(item));
  } else {
    kind = list_kind::floats;
    for (const word item : items.words.span())
      to = std::copy_n(reinterpret_cast<const char*>(&item), sizeof(float),
                       put_tag(to, number, wire_type::fixed32));
  }
  return {.kind = kind,
          .number = number,
          .bytes = {bytes->data(), to},
          .count = items.size(),
          .owner = bytes};
}

inline bool has_numbers(const held_list& list) {
  return list.kind == list_kind::ints || list.kind == list_kind::floats;
}

// Whether a list of numbers starts with a field that holds several.
inline bool is_packed(held_list numbers) {
  wire_field first;
  return take_field(numbers.bytes, first) && first.type == wire_type::delimited;
}

// A list of numbers as one field.
inline std::string packed_field(const held_list& numbers) {
  std::string items(numbers.bytes.size(), '\0');
  char* to = items.data();
  for_each_item(numbers, [&]<class Item>(Item item) {
    if constexpr (std::is_floating_point_v<Item>) {
      to = std::copy_n(reinterpret_cast<const char*>(&item), sizeof(item), to);
    } else if constexpr (!text<Item>) {
      to = put_varint(to, static_cast<std::uint64_t>(item));
    }
  });
  items.resize(static_cast<std::size_t>(to - items.data()));
  return field_head(numbers.number, items.size()) + items;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
