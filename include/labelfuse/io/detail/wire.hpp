#pragma once

// Protobuf's wire format, as far as it takes to find the large lists in a message's bytes. Whatever
// is unusual counts as unreadable here, and is left for protobuf to judge.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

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

// A message as pieces of other bytes, so that a field deep inside it can be cut out or put in
// without a copy of the rest.
class spliced_bytes {
 public:
  // The bytes stay where they are for as long as this, or what it is moved to, lives.
  std::string_view keep(std::string bytes) { return kept_.emplace_back(std::move(bytes)); }

  void add(std::string_view bytes) {
    pieces_.push_back(bytes);
    size_ += bytes.size();
  }

  // Offers each delimited field of a message to `change`, which either adds the pieces of a new
  // payload and returns true, or adds nothing. Then this does the same for the whole message.
  template <class Change>
  bool change_fields(std::string_view message, const Change& change) {
    const char* copied = message.data();
    wire_field field;
    for (std::string_view rest = message, before = rest; take_field(rest, field); before = rest) {
      if (field.type != wire_type::delimited) continue;
      // Room for what goes before the payload, which depends on its new size.
      const std::size_t head = pieces_.size();
      const std::size_t size_before = size_;
      pieces_.resize(head + 2);
      if (!change(field)) {
        pieces_.resize(head);
        continue;
      }
      pieces_[head] = {copied, before.data()};
      pieces_[head + 1] = keep(field_head(field.number, size_ - size_before));
      size_ += pieces_[head].size() + pieces_[head + 1].size();
      copied = rest.data();
    }
    if (copied != message.data()) add({copied, message.data() + message.size()});
    return copied != message.data();
  }

  // The same for the payload of the field of this number, if the message has just one.
  template <class Change>
  bool change_only_field(std::string_view message, int number, const Change& change) {
    int count = 0;
    wire_field each;
    for (std::string_view rest = message; !rest.empty();) {
      if (!take_field(rest, each)) return false;
      if (each.number == number && each.type == wire_type::delimited) ++count;
    }
    return count == 1 && change_fields(message, [&](const wire_field& field) {
             return field.number == number && change(field.payload);
           });
  }

  // Adds a message with other bytes in place of a part of it.
  void add_replacing(std::string_view message, std::string_view part, std::string_view other) {
    add({message.data(), part.data()});
    add(other);
    add({part.data() + part.size(), message.data() + message.size()});
  }

  // Adds a message with more fields, which go where protobuf would write them: in order of number.
  void add_with(std::string_view message, int number, std::string_view fields) {
    std::string_view later = message;
    wire_field field;
    for (std::string_view rest = later; take_field(rest, field) && field.number < number;)
      later = rest;
    add_replacing(message, later.substr(0, 0), fields);
  }

  [[nodiscard]] std::string joined() const {
    std::string all;
    all.reserve(size_);
    for (const std::string_view piece : pieces_) all += piece;
    return all;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::vector<std::string_view>& pieces() const { return pieces_; }

 private:
  std::vector<std::string_view> pieces_;
  std::deque<std::string> kept_;
  std::size_t size_ = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
