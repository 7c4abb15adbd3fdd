#pragma once

// Writes an edited index back into the model's messages.

#include <algorithm>
#include <cstddef>
#include <deque>
#include <string>

#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/shapes.hpp"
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
  if (!edited.table_changed) return;
  // A user's rule may see the node before the opset has been raised for it.
  const lookup_table& table = *edited.table;
  const bool fits = has_kernel(table.keys().type, table.outcomes().type, edited.home->ml_opset);
  write_table(*edited.proto, table, fits ? edited.home->ml_opset : 2, edited.keys_as_tensor);
}

// Puts the messages in the order of the index, by swapping pointers, and deletes the rest.
inline void commit_order(scope& home) {
  repeated<onnx::NodeProto>& protos = home.node_protos();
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

inline bool is_confirmed(const onnx::ValueInfoProto& info, const facts& known) {
  const maybe_dims declared = declared_shape(info);
  return declared && known.shape &&
         std::ranges::equal(*declared, *known.shape, [](std::int64_t said, std::int64_t dim) {
           return said == open_dim || said == dim;
         });
}

// A runtime passes shapes on from node to node, wrong declared ones too, so an edit reaches as far.
// It also inlines functions and branches.
class edit_spread {
 public:
  void run(std::deque<value>& tensors) {
    for (value& tensor : tensors) {
      if (tensor.near_edit && !tensor.removed) pending_.push_back(&tensor);
    }
    while (!pending_.empty()) {
      const value& tensor = *pending_.back();
      pending_.pop_back();
      cross(tensor.producer);
      if (tensor.output_count > 0) cross(tensor.home->owner);
      if (tensor.is_input || tensor.output_count > 0) cross_calls(tensor.home->body_of.get());
      for (const use& read : tensor.uses) cross(read.reader);
    }
  }

 private:
  void reach(const std::vector<value*>& side) {
    for (value* next : side) {
      if (next != nullptr && !std::exchange(next->near_edit, true)) pending_.push_back(next);
    }
  }

  void cross(const node* step) {
    if (step == nullptr) return;
    cross_calls(step->callee.get());
    if (!passes_shape_on(*step) || !crossed_.insert(step).second) return;
    reach(step->inputs);
    reach(step->outputs);
    for (const scope* body : step->bodies) reach(body->outputs);
  }

  void cross_calls(const local_function* function) {
    if (function == nullptr || function->calls.empty() || !entered_.insert(function).second) return;
    for (const scope* body : function->bodies) {
      reach(body->inputs);
      reach(body->outputs);
    }
    for (const node* call : function->calls) {
      reach(call->inputs);
      reach(call->outputs);
    }
  }

  std::vector<value*> pending_;
  std::unordered_set<const node*> crossed_;
  std::unordered_set<const local_function*> entered_;
};

inline void spread_edits(std::deque<value>& tensors) { edit_spread().run(tensors); }

inline void drop_doubtful_shapes(scope& home) {
  for (std::size_t at = 0; at < home.value_infos.size(); ++at) {
    const value& tensor = *home.value_infos[at];
    onnx::ValueInfoProto& info = *home.graph->mutable_value_info(static_cast<int>(at));
    if (tensor.near_edit && info.type().has_tensor_type() && !is_confirmed(info, tensor.known)) {
      info.mutable_type()->mutable_tensor_type()->clear_shape();
    }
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
