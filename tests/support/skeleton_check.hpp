#pragma once

// The skeleton reader against protobuf's own parser.

#include <string>
#include <string_view>

#include "labelfuse/proto/detail/lists.hpp"
#include "labelfuse/proto/detail/skeleton.hpp"

namespace support {

inline bool same_lists(const onnx::GraphProto& held, const onnx::GraphProto& whole) {
  using namespace labelfuse::detail;
  const auto same = [](const raw_column& a, const raw_column& b) {
    return a.type == b.type && a.size() == b.size() && first_difference(a, b) == a.size();
  };
  const auto items = [](const onnx::TensorProto& tensor) {
    const attempt<raw_column> read = read_tensor(tensor);
    return read ? *read : raw_column();
  };
  for (int node = 0; node < whole.node_size(); ++node) {
    for (int at = 0; at < whole.node(node).attribute_size(); ++at) {
      const attribute& a = held.node(node).attribute(at);
      const attribute& b = whole.node(node).attribute(at);
      if (!same(items_of(a), items_of(b)) || item_count(a) != item_count(b) ||
          !same_lists(a.g(), b.g()))
        return false;
    }
  }
  for (int at = 0; at < whole.initializer_size(); ++at) {
    if (!same(items(held.initializer(at)), items(whole.initializer(at)))) return false;
  }
  return true;
}

// Both refuse the bytes, or both give the same lists and write the same message.
inline bool reads_as_protobuf_does(std::string_view bytes, std::size_t least_held) {
  using namespace labelfuse::detail;
  onnx::ModelProto whole;
  google::protobuf::io::CodedInputStream coded(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  coded.SetRecursionLimit(most_message_depth);
  const bool parses = whole.MergeFromCodedStream(&coded) && coded.ConsumedEntireMessage();
  list_store store(nullptr);
  onnx::ModelProto skeleton;
  if (spliced_bytes(bytes, &store, least_held).parse_into(skeleton) != parses) return false;
  if (!parses) return true;
  const std::string written = skeleton.SerializeAsString();
  onnx::ModelProto again;
  return spliced_bytes(written).parse_into(again) &&
         again.SerializeAsString() == whole.SerializeAsString() &&
         same_lists(skeleton.graph(), whole.graph());
}

}  // namespace support
