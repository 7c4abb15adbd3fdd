#pragma once

// Writes an edited index back into the model's messages.

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool has_names(const repeated<std::string>& field, const std::vector<value*>& tensors) {
  return std::ranges::equal(field, tensors, [](const std::string& name, const value* tensor) {
    return tensor != nullptr ? name == tensor->name : name.empty();
  });
}

inline void write_names(repeated<std::string>& field, const std::vector<value*>& tensors) {
  while (static_cast<std::size_t>(field.size()) > tensors.size()) field.RemoveLast();
  for (std::size_t slot = 0; slot < tensors.size(); ++slot) {
    const auto at = static_cast<int>(slot);
    std::string& name = *(at < field.size() ? field.Mutable(at) : field.Add());
    if (tensors[slot] != nullptr) {
      name = tensors[slot]->name;
    } else {
      name.clear();
    }
  }
}

// Puts the messages in the order of the index, by swapping pointers, and deletes the rest.
inline void commit_order(const scope& home, repeated<onnx::NodeProto>& protos) {
  // Where the message that was at a place has moved to, once that place is filled.
  std::vector<int> moved_to;
  int placed = 0;
  for (const node* next : home.nodes) {
    int from = next->place;
    while (from < placed) from = moved_to[static_cast<std::size_t>(from)];
    moved_to.push_back(from);
    protos.SwapElements(placed++, from);
  }
  protos.DeleteSubrange(placed, protos.size() - placed);
}

template <class Message>
void rename_message(Message& message, const std::string& name) {
  if constexpr (std::is_same_v<Message, onnx::SparseTensorProto>) {
    message.mutable_values()->set_name(name);
  } else {
    message.set_name(name);
  }
}

template <class Message>
void commit_list(repeated<Message>& messages, const std::vector<value*>& tensors) {
  for (std::size_t at = 0; at < tensors.size(); ++at) {
    if (tensors[at] != nullptr)
      rename_message(*messages.Mutable(static_cast<int>(at)), tensors[at]->name);
  }
  erase_where(messages, [&](const Message& /*message*/, std::size_t at) {
    return tensors[at] == nullptr || tensors[at]->removed;
  });
}

inline void commit_lists(const scope& home, onnx::GraphProto& graph) {
  commit_list(*graph.mutable_input(), home.inputs);
  commit_list(*graph.mutable_output(), home.outputs);
  commit_list(*graph.mutable_initializer(), home.initializers);
  commit_list(*graph.mutable_sparse_initializer(), home.sparse_initializers);
  commit_list(*graph.mutable_value_info(), home.value_infos);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
