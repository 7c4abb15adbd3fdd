#pragma once

// Parsing a large list costs protobuf an allocation for each string. So a `model_file` leaves such
// lists in the bytes of its file, and *holds* them beside the messages that they belong to. Only
// the lists of the main graph's lookups, Constants and initializers are held. No user sees a
// message that lacks its list: `copy_whole` and `put_back` restore it first.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "labelfuse/dynamic/detail/raw_column.hpp"
#include "labelfuse/io/detail/wire.hpp"
#include "labelfuse/proto/detail/onnx.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse::detail::shared {

// Consecutive fields of one number, as they lie in a file.
struct held_list {
  list_kind kind = list_kind::none;
  int number = 0;
  std::string_view bytes;
  std::size_t count = 0;
  std::shared_ptr<const void> owner{};  // of the bytes
};

struct held_lists {
  // By the address of an attribute or a tensor. The model's arena never reuses one.
  std::unordered_map<const google::protobuf::MessageLite*, held_list> of_message;
  std::size_t least_bytes = 512;  // smaller lists are not worth holding
};

}  // namespace labelfuse::detail::shared

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using shared::held_list;
using shared::held_lists;

inline onnx::ModelProto& message_of(model_ref model) {
  return shared::model_access::message(model);
}
inline const onnx::ModelProto& message_of(model_view model) {
  return shared::model_access::message(model);
}
// Null if the message is whole, and must stay so.
inline held_lists* lists_of(model_ref model) { return shared::model_access::lists(model); }
inline const held_lists* lists_of(model_view model) { return shared::model_access::lists(model); }

// Null if the message has its own items, or none of this field are held.
inline const held_list* held_in(const held_lists* lists,
                                const google::protobuf::MessageLite& message, int number = 0) {
  if (lists == nullptr) return nullptr;
  const auto found = lists->of_message.find(&message);
  const bool fits =
      found != lists->of_message.end() && (number == 0 || found->second.number == number);
  return fits ? &found->second : nullptr;
}

// Parses the lists that are held for `from` into `to`, which is the same message or a copy of it.
template <class Message>
void put_back(const Message& from, const held_lists* lists, Message& to) {
  const auto each = [&](const auto& sources, auto* targets) {
    for (int at = 0; at < sources.size(); ++at) put_back(sources[at], lists, *targets->Mutable(at));
  };
  if constexpr (std::is_same_v<Message, onnx::ModelProto>) {
    if (!from.has_graph()) return;
    each(from.graph().node(), to.mutable_graph()->mutable_node());
    each(from.graph().initializer(), to.mutable_graph()->mutable_initializer());
  } else if constexpr (std::is_same_v<Message, onnx::NodeProto>) {
    each(from.attribute(), to.mutable_attribute());
  } else if (const held_list* held = held_in(lists, from)) {
    google::protobuf::io::CodedInputStream in(
        reinterpret_cast<const std::uint8_t*>(held->bytes.data()),
        static_cast<int>(held->bytes.size()));
    if (!to.MergeFromCodedStream(&in))
      fail(errc::invalid_model, {"the model's file changed while it was mapped"},
           {"read it again"});
  } else if constexpr (std::is_same_v<Message, attribute>) {
    if (from.has_t()) put_back(from.t(), lists, *to.mutable_t());
  }
}

template <class Message>
void copy_whole(const Message& from, const held_lists* lists, Message& to) {
  to = from;
  put_back(from, lists, to);
}

// The same model, with every list in its message.
inline model_ref made_whole(model_ref model) {
  onnx::ModelProto& message = message_of(model);
  put_back(message, lists_of(model), message);
  if (held_lists* lists = lists_of(model)) lists->of_message.clear();
  return message;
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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
