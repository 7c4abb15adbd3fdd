#pragma once

// Exporters often declare wrong shapes for inner tensors. After an edit ONNX Runtime may optimise
// further and act on them, so near one, a declared shape that cannot be confirmed is dropped.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_set>
#include <vector>

#include "labelfuse/ir/editor/id_set.hpp"
#include "labelfuse/ir/model_index.hpp"
#include "labelfuse/ir/shapes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool is_confirmed(const onnx::ValueInfoProto& info, const facts& known) {
  const maybe_dims declared = declared_shape(info);
  return declared && known.shape &&
         std::ranges::equal(*declared, *known.shape, [](std::int64_t said, std::int64_t dim) {
           return said == open_dim || said == dim;
         });
}

// Adds to a set of edited tensors all that a runtime would pass their shapes on to, or take them
// from. It inlines functions and branches, so this crosses them too.
class edit_spread {
 public:
  edit_spread(model_index& index, id_set<value>& near_edit)
      : index_(&index), near_edit_(&near_edit) {}

  void run() {
    for (const value& tensor : index_->values()) {
      if (near_edit_->contains(tensor) && !tensor.removed) pending_.push_back(&tensor);
    }
    while (!pending_.empty()) {
      const value& tensor = *pending_.back();
      pending_.pop_back();
      cross(tensor.producer);
      if (tensor.output_count > 0) cross(tensor.home->owner);
      if (tensor.is_input || tensor.output_count > 0)
        cross_calls(index_->function_of(*tensor.home));
      for (const use& read : tensor.uses) cross(read.reader);
    }
  }

 private:
  void reach(const std::vector<value*>& side) {
    for (const value* next : side) {
      if (next != nullptr && near_edit_->insert(*next)) pending_.push_back(next);
    }
  }

  void cross(const node* step) {
    if (step == nullptr || !crossed_.insert(*step)) return;
    cross_calls(index_->callee_of(*step));
    if (facts_of(step->op).shape <= shape_rule::predicted || step->op == opcode::constant) return;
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

  model_index* index_;
  id_set<value>* near_edit_;
  std::vector<const value*> pending_;
  id_set<node> crossed_;
  std::unordered_set<const local_function*> entered_;
};

inline void drop_doubtful_shapes(const scope& home, onnx::GraphProto& graph,
                                 const id_set<value>& near_edit) {
  for (std::size_t at = 0; at < home.value_infos.size(); ++at) {
    const value& tensor = *home.value_infos[at];
    onnx::ValueInfoProto& info = *graph.mutable_value_info(static_cast<int>(at));
    if (near_edit.contains(tensor) && info.type().has_tensor_type() &&
        !is_confirmed(info, tensor.known)) {
      info.mutable_type()->mutable_tensor_type()->clear_shape();
    }
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
