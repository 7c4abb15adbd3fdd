#pragma once

// The reader that holds large lists, against protobuf's own parser.

#include <string>
#include <string_view>

#include "labelfuse/ir/message_facts.hpp"
#include "labelfuse/proto/detail/model_bytes.hpp"

namespace support {

// A model whose lists are all held, however short they are.
class held_model {
 public:
  explicit held_model(std::string_view bytes, std::size_t least_held = 1) : bytes_(bytes) {
    lists_.least_bytes = least_held;
    parses = labelfuse::detail::parse_model({.bytes = bytes_, .owner = {}}, *message_, lists_);
  }

  labelfuse::model_ref ref() {
    return labelfuse::detail::shared::model_access::ref(
        *message_, lists_.of_message.empty() ? nullptr : &lists_);
  }

  std::string written() { return labelfuse::detail::model_bytes(ref()).joined(); }

  bool parses = false;

 private:
  std::string bytes_;
  google::protobuf::Arena arena_;
  onnx::ModelProto* message_ = onnx::ModelProto().New(&arena_);
  labelfuse::detail::held_lists lists_;
};

inline bool same_lists(labelfuse::model_view held, const onnx::GraphProto& whole) {
  using namespace labelfuse::detail;
  const onnx::GraphProto& lean = message_of(held).graph();
  const auto same = [](const raw_column& a, const raw_column& b) {
    return a.type == b.type && a.size() == b.size() && first_difference(a, b) == a.size();
  };
  const auto items = [](const onnx::TensorProto& tensor, const held_lists* lists) {
    const attempt<raw_column> read = read_tensor(tensor, lists);
    return read ? *read : raw_column();
  };
  for (int node = 0; node < whole.node_size(); ++node) {
    for (int at = 0; at < whole.node(node).attribute_size(); ++at) {
      const attribute& a = lean.node(node).attribute(at);
      const attribute& b = whole.node(node).attribute(at);
      if (!same(items_of(a, lists_of(held)), items_of(b)) ||
          item_count(a, lists_of(held)) != item_count(b))
        return false;
    }
  }
  for (int at = 0; at < whole.initializer_size(); ++at) {
    if (!same(items(lean.initializer(at), lists_of(held)), items(whole.initializer(at), nullptr)))
      return false;
  }
  return true;
}

inline bool parse_by_protobuf(std::string_view bytes, onnx::ModelProto& model) {
  google::protobuf::io::CodedInputStream coded(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  coded.SetRecursionLimit(labelfuse::detail::most_message_depth);
  return model.MergeFromCodedStream(&coded) && coded.ConsumedEntireMessage();
}

// Both refuse the bytes, or both give the same lists and write the same message.
inline bool reads_as_protobuf_does(std::string_view bytes, std::size_t least_held) {
  onnx::ModelProto whole;
  held_model held(bytes, least_held);
  if (held.parses != parse_by_protobuf(bytes, whole)) return false;
  if (!held.parses) return true;
  onnx::ModelProto again;
  const std::string expected = whole.SerializeAsString();
  return parse_by_protobuf(held.written(), again) && again.SerializeAsString() == expected &&
         same_lists(held.ref(), whole.graph()) &&
         labelfuse::detail::message_of(labelfuse::detail::made_whole(held.ref()))
                 .SerializeAsString() == expected;
}

}  // namespace support
