#pragma once

// How an edit reaches the model's messages. Until the commit, each change goes through an
// `undo_log`, so an edit that throws leaves the model as it was, whatever it had done by then. The
// commit writes the rest from the index.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The index only reads, so its messages are const. An editor is given a model that is not.
template <class Message>
Message& writable(const Message& indexed) {
  return const_cast<Message&>(indexed);
}

class undo_log {
 public:
  undo_log() = default;
  undo_log(const undo_log&) = delete;
  undo_log& operator=(const undo_log&) = delete;
  ~undo_log() {
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) (*step)();
  }

  template <class Message>
  Message& append(const repeated<Message>& list) {
    Message& added = *writable(list).Add();
    steps_.emplace_back([&list] { writable(list).RemoveLast(); });
    return added;
  }

  // Precondition: nothing points into the part, which undoing replaces by a copy.
  template <class Part>
  Part& change(const Part& part) {
    steps_.emplace_back([&part, old = part]() mutable { writable(part) = std::move(old); });
    return writable(part);
  }

  // For a change of its name or doc_string, which needs no copy of the whole node.
  onnx::NodeProto& relabel(const node& changed) {
    onnx::NodeProto& proto = writable(*changed.proto);
    onnx::NodeProto old;
    if (proto.has_name()) old.set_name(proto.name());
    if (proto.has_doc_string()) old.set_doc_string(proto.doc_string());
    steps_.emplace_back([&proto, old = std::move(old)] {
      proto.clear_name();
      proto.clear_doc_string();
      proto.MergeFrom(old);
    });
    return proto;
  }

  // The changes so far stay.
  void keep() { steps_.clear(); }

 private:
  std::vector<std::function<void()>> steps_;
};

inline bool has_names(const repeated<std::string>& field, const std::vector<value*>& tensors) {
  return std::ranges::equal(field, tensors, [](const std::string& name, const value* tensor) {
    return tensor != nullptr ? name == tensor->name : name.empty();
  });
}

inline void write_names(repeated<std::string>& field, const std::vector<value*>& tensors) {
  if (has_names(field, tensors)) return;
  field.Clear();
  for (const value* tensor : tensors) *field.Add() = tensor != nullptr ? tensor->name : "";
}

// Puts the messages in the order of the index, by swapping pointers, and deletes the rest.
inline void commit_order(const scope& home) {
  repeated<onnx::NodeProto>& protos = writable(home.node_protos());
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
void commit_list(const repeated<Message>& list, const std::vector<value*>& tensors) {
  erase_where(writable(list), [&](const Message& message, std::size_t at) {
    if (tensors[at] == nullptr || tensors[at]->removed) return true;
    if constexpr (std::is_same_v<Message, onnx::SparseTensorProto>) {
      writable(message).mutable_values()->set_name(tensors[at]->name);
    } else {
      writable(message).set_name(tensors[at]->name);
    }
    return false;
  });
}

inline void commit_lists(const scope& home) {
  commit_list(home.graph->input(), home.inputs);
  commit_list(home.graph->output(), home.outputs);
  commit_list(home.graph->initializer(), home.initializers);
  commit_list(home.graph->sparse_initializer(), home.sparse_initializers);
  commit_list(home.graph->value_info(), home.value_infos);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
