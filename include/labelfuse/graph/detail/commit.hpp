#pragma once

// Writes an edited index back into the model's messages.

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "labelfuse/graph/detail/ir.hpp"
#include "labelfuse/proto/detail/write_table.hpp"

namespace labelfuse::detail {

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

inline void commit_node(node& edited) {
  write_names(*edited.proto->mutable_input(), edited.inputs);
  write_names(*edited.proto->mutable_output(), edited.outputs);
  if (edited.table_changed) write_table(*edited.proto, *edited.table, edited.home->ml_opset);
  edited.table_changed = false;
}

// Puts the messages in the order of the index, by swapping pointers, and deletes the rest.
inline void commit_order(scope& home) {
  repeated<onnx::NodeProto>& protos = home.node_protos();
  std::unordered_map<const onnx::NodeProto*, int> places;
  for (int at = 0; at < protos.size(); ++at) places[&protos.Get(at)] = at;
  int placed = 0;
  for (const node* next : home.nodes) {
    const int from = places[next->proto];
    places[&protos.Get(placed)] = from;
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

// Next to an edit, ONNX Runtime's optimiser may start to act on a wrong declared shape.
inline void drop_doubtful_shapes(scope& home) {
  for (std::size_t at = 0; at < home.value_infos.size(); ++at) {
    const value* tensor = home.value_infos[at];
    onnx::ValueInfoProto& info = *home.graph->mutable_value_info(static_cast<int>(at));
    if (!tensor->distrust_declared_shape || !info.type().has_tensor_type()) continue;
    info.mutable_type()->mutable_tensor_type()->clear_shape();
  }
}

inline void commit_scope(scope& home) {
  for (node* each : home.nodes) commit_node(*each);
  if (home.changed) commit_order(home);
  if (home.graph == nullptr) return;
  onnx::GraphProto& graph = *home.graph;
  drop_doubtful_shapes(home);
  commit_list(*graph.mutable_input(), home.inputs);
  commit_list(*graph.mutable_output(), home.outputs);
  commit_list(*graph.mutable_initializer(), home.initializers);
  commit_list(*graph.mutable_sparse_initializer(), home.sparse_initializers);
  commit_list(*graph.mutable_value_info(), home.value_infos);
}

}  // namespace labelfuse::detail
