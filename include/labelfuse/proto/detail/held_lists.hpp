#pragma once

// Parsing a large list costs protobuf an allocation for each string. So a `model_file` leaves such
// lists in the bytes of its file, and *holds* them beside the messages that they belong to. Only
// the lists of the main graph's lookups, Constants and initializers are held. No user sees a
// message that lacks its list: `copy_whole` and `put_back` restore it first.

#include <cstddef>
#include <unordered_map>
#include <unordered_set>

#include "labelfuse/io/detail/wire_lists.hpp"
#include "labelfuse/proto/detail/onnx.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse::detail::shared {

struct held_lists {
  // By the address of an attribute or a tensor. The model's arena never reuses one.
  std::unordered_map<const google::protobuf::MessageLite*, held_list> of_message;
  std::size_t least_bytes = 512;  // smaller lists are not worth holding
  // ML.NET packs its attributes' lists of numbers, and protobuf would write them with a tag for
  // each item. So if the file packs any, all are written packed but those that it had unpacked.
  bool packs = false;
  std::unordered_set<const google::protobuf::MessageLite*> unpacked{};
};

}  // namespace labelfuse::detail::shared

namespace labelfuse::detail::inline LABELFUSE_BUILD {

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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
