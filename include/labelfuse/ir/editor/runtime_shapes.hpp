#pragma once

// ONNX Runtime acts on the shapes that it infers or finds declared, which are not always the true
// ones. So an edit that keeps every value could still change an answer or fail a run. These are the
// known cases, each with what the editor does about it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/ir/editor/operations.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A Loop that runs zero times gives empty results, in the shapes that the runtime has inferred for
// its body. So no edit may change what it can infer from these nodes, on which the body depends.
inline std::unordered_set<const node*> loop_ancestors(model_index& index) {
  const auto lets_it_start = [](value* limit) {
    return limit == nullptr || (constant_size(limit) == 1 && !constant_of(limit)->is_text() &&
                                constant_of(limit)->words[0] > 0);
  };
  std::vector<value*> results;
  for (const scope& body : index.scopes()) {
    const node* loop = body.owner;
    if (loop == nullptr || loop->erased || loop->proto->op_type() != "Loop" ||
        (lets_it_start(loop->input(0)) && lets_it_start(loop->input(1))))
      continue;
    // A body's outputs are its condition, the values that it carries on, and the results to stack.
    for (std::size_t at = std::max<std::size_t>(body.inputs.size(), 2) - 1;
         at < body.outputs.size(); ++at) {
      const maybe_dims declared = declared_shape(body.graph->output(static_cast<int>(at)));
      if (!declared || std::ranges::count(*declared, open_dim) > 0)
        results.push_back(body.outputs[at]);
    }
  }
  std::unordered_set<const node*> found = ancestors_of(std::move(results));
  // A branch passes on the shapes from inside it. Bodies come after their owners' graphs.
  for (const scope& body : index.scopes()) {
    if (found.contains(body.owner)) found.insert(body.nodes.begin(), body.nodes.end());
  }
  return found;
}

// Makes them opaque, and returns whether there are any. Encoders, Casts and Identities stay free,
// because the runtime infers the same through any number of them, unless a declared shape would go
// with one.
inline bool freeze_loop_ancestors(model_index& index) {
  const std::unordered_set<const node*> ancestors = loop_ancestors(index);
  if (ancestors.empty()) return false;
  std::unordered_set<const value*> described;
  for (const scope& level : index.scopes())
    described.insert(level.value_infos.begin(), level.value_infos.end());
  for (node* each : index.all_nodes()) {
    if (!ancestors.contains(each) || each->op == opcode::constant) continue;
    const bool passes_shape_on = is_any_of(each->op, {opcode::cast, opcode::identity}) ||
                                 (each->op == opcode::label_encoder && each->home->ml_opset >= 2);
    if (!passes_shape_on || described.contains(&each->in()) || described.contains(&each->out()))
      each->op = opcode::opaque;
  }
  return true;
}

// The tensors that a runtime would pass the shapes of the edited ones on to, or take them from. It
// inlines functions and branches, so this crosses them too.
class edit_spread {
 public:
  edit_spread(model_index& index, id_set<value> edited)
      : reached(std::move(edited)), index_(&index) {
    for (const value& tensor : index.values()) {
      if (reached.contains(tensor) && !tensor.removed) pending_.push_back(&tensor);
    }
    while (!pending_.empty()) {
      const value& tensor = *pending_.back();
      pending_.pop_back();
      cross(tensor.producer);
      if (tensor.output_count > 0) cross(tensor.home->owner);
      if (tensor.is_input || tensor.output_count > 0) cross(index.function_of(*tensor.home));
      for (const use& read : tensor.uses) cross(read.reader);
    }
  }

  id_set<value> reached;

 private:
  void reach(const std::vector<value*>& inputs, const std::vector<value*>& outputs) {
    for (const auto* side : {&inputs, &outputs}) {
      for (const value* next : *side) {
        if (next != nullptr && reached.insert(*next)) pending_.push_back(next);
      }
    }
  }

  void cross(const node* step) {
    if (step == nullptr || !crossed_.insert(*step)) return;
    cross(index_->callee_of(*step));
    if (facts_of(step->op).shape <= shape_rule::predicted || step->op == opcode::constant) return;
    reach(step->inputs, step->outputs);
    for (const scope* body : step->bodies) reach({}, body->outputs);
  }

  void cross(const local_function* function) {
    if (function == nullptr || function->calls.empty() || !entered_.insert(function).second) return;
    for (const scope* body : function->bodies) reach(body->inputs, body->outputs);
    for (const node* call : function->calls) reach(call->inputs, call->outputs);
  }

  model_index* index_;
  std::vector<const value*> pending_;
  id_set<node> crossed_;
  std::unordered_set<const local_function*> entered_;
};

// Exporters often declare wrong shapes for inner tensors. After an edit the runtime may optimise
// further and act on them, so near one, a declared shape that cannot be confirmed is dropped.
inline void drop_doubtful_shapes(model_index& index, const id_set<value>& edited) {
  const id_set<value> near_edit = edit_spread(index, edited).reached;
  // A Loop of no trips takes the shape of its result from these, so they stay as declared.
  const std::unordered_set<const node*> kept = loop_ancestors(index);
  const auto agree = [](std::int64_t said, std::int64_t dim) {
    return said == open_dim || said == dim;
  };
  for (const scope& level : index.scopes()) {
    for (int at = 0; const value* tensor : level.value_infos) {
      const onnx::ValueInfoProto& info = level.graph->value_info(at++);
      if (!near_edit.contains(*tensor) || kept.contains(tensor->producer)) continue;
      const maybe_dims declared = declared_shape(info);
      const maybe_dims& known = tensor->known.shape;
      if (info.type().has_tensor_type() &&
          !(declared && known && std::ranges::equal(*declared, *known, agree)))
        writable(info).mutable_type()->mutable_tensor_type()->clear_shape();
    }
  }
}

inline bool infers_no_shape(const node& step) {
  return is_any_of(step.op,
                   {opcode::scaler, opcode::imputer, opcode::normalizer, opcode::vectorizer,
                    opcode::linear_regressor, opcode::svm_regressor}) ||
         (step.op == opcode::tree_regressor && step.home->ml_opset < 3);
}

// The runtime merges a MatMul and an Add into a Gemm, which rounds differently, only where it knows
// the matrix's shape. So an edit that removes a Scaler, or puts a Reshape after it, could change an
// answer. These are the tensors whose shapes it does not know; none if there is no MatMul to care.
inline id_set<value> hidden_shapes(model_index& index) {
  const std::vector<node*> nodes = index.all_nodes();
  if (std::ranges::count(nodes, opcode::mat_mul, &node::op) == 0) return {};
  id_set<value> declared;
  for (const scope& level : index.scopes()) {
    for (int at = 0; const value* tensor : level.value_infos) {
      if (declared_shape(level.graph->value_info(at++))) declared.insert(*tensor);
    }
  }
  id_set<value> hidden;
  const auto is_hidden = [&](const value* tensor) {
    return tensor != nullptr && hidden.contains(*tensor);
  };
  for (const node* each : nodes) {
    const bool hides = each->op == opcode::reshape
                           ? is_hidden(each->input(1))
                           : infers_no_shape(*each) || std::ranges::any_of(each->inputs, is_hidden);
    for (const value* output : each->outputs) {
      if (hides && output != nullptr && !declared.contains(*output)) hidden.insert(*output);
    }
  }
  return hidden;
}

// With no rows, the runtime's ReduceSum ignores a negative axis, so its result has another shape
// than we infer. A Reshape or a pick further on may mend that, and look needless to an edit. So
// wherever the nodes after such a sum have changed, its axis is counted from the front instead.
class empty_sums {
 public:
  // Before any edit.
  explicit empty_sums(model_index& index) {
    if (std::ranges::none_of(index.all_nodes(), may_ignore_axis)) return;
    for_each_link(index, [&](value& /*tensor*/, const link_ends& ends) { links_.insert(ends); });
  }

  // Returns the results of the sums that it could not mend.
  std::vector<const value*> mend(rewiring& graph) const {
    if (links_.empty()) return {};
    std::vector<value*> relinked;
    for_each_link(graph.index, [&](value& tensor, const link_ends& ends) {
      if (!links_.contains(ends)) relinked.push_back(&tensor);
    });
    // A function's inputs have the shapes of its arguments, whose makers are not its ancestors.
    const bool in_function = std::ranges::any_of(
        relinked, [](const value* each) { return each->home->root().function != nullptr; });
    const std::unordered_set<const node*> before_edits = ancestors_of(std::move(relinked));
    std::vector<const value*> left;
    for (node* sum : graph.index.all_nodes()) {
      if (may_ignore_axis(sum) && (in_function || before_edits.contains(sum)) &&
          !count_from_front(graph, *sum))
        left.push_back(&sum->out());
    }
    return left;
  }

 private:
  using link_ends = std::pair<const node*, const node*>;  // a maker, and a reader or none

  template <class Take>
  static void for_each_link(model_index& index, const Take& take) {
    for (value& tensor : index.values()) {
      if (tensor.removed) continue;
      for (const use& read : tensor.uses) take(tensor, {tensor.producer, read.reader});
      if (tensor.output_count > 0) take(tensor, {tensor.producer, nullptr});
    }
  }

  // No edit relies on the shape of a sum unless it is known.
  static bool may_ignore_axis(const node* sum) {
    if (sum->op != opcode::reduce_sum) return false;
    const dims shape = sum->in().known.shape.value_or(dims());
    return std::ranges::count(shape, open_dim) > 0 && summed_axis(*sum, shape.size()) &&
           named_axis(*sum) < 0;
  }

  static bool count_from_front(rewiring& graph, node& sum) {
    const std::size_t rank = sum.in().known.shape.value_or(dims()).size();
    const raw_column axes = one_item(static_cast<std::int64_t>(summed_axis(sum, rank).value_or(0)));
    if (find_attribute(*sum.proto, "axes") != nullptr) {
      graph.set_list(sum, "axes", axes);
      return true;
    }
    if (!graph.opsets.can_add_constant(*sum.home, axes.size())) return false;
    graph.set_input(sum, 1, &add_constant(graph, *sum.home, &sum, "axes", axes, {1}));
    return true;
  }

  std::set<link_ends> links_;  // empty if there is no such sum
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
