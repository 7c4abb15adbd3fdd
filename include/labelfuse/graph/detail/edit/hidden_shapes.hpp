#pragma once

// ONNX Runtime merges a MatMul and an Add into a Gemm, which rounds differently, only where it
// knows the matrix's shape. It infers none after a Scaler and its like. So an edit that removes
// one, or puts a Reshape after it, could change an answer further on.

#include <algorithm>
#include <cstddef>

#include "labelfuse/graph/detail/edit/new_nodes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class hidden_shapes {
 public:
  // Before any edit.
  explicit hidden_shapes(editor& graph) : graph_(&graph), before_(find()) {}

  // Keeps apart the pairs that the runtime could now merge.
  void restore() {
    const id_set<value> after = find();
    for (node* each : graph_->index.all_nodes()) {
      if (each->op != opcode::mat_mul || !before_.contains(each->out()) ||
          after.contains(each->out()))
        continue;
      const readers_past readers = final_readers(each->out());
      const bool would_merge =
          !readers.is_output && readers.nodes.size() == 1 && readers.nodes[0]->op == opcode::add;
      if (would_merge && graph_->opsets.can_write(*each->home, opcode::size))
        keep_apart(*graph_, each->out());
    }
  }

 private:
  static bool infers_no_shape(const node& step) {
    return is_any_of(step.op,
                     {opcode::scaler, opcode::imputer, opcode::normalizer, opcode::vectorizer,
                      opcode::linear_regressor, opcode::svm_regressor}) ||
           (step.op == opcode::tree_regressor && step.home->ml_opset < 3);
  }

  [[nodiscard]] id_set<value> find() const {
    id_set<value> declared;
    for (const scope& level : graph_->index.scopes()) {
      for (std::size_t at = 0; level.graph != nullptr && at < level.value_infos.size(); ++at) {
        if (declared_shape(level.graph->value_info(static_cast<int>(at))))
          declared.insert(*level.value_infos[at]);
      }
    }
    id_set<value> hidden;
    const auto is_hidden = [&](const value* tensor) {
      return tensor != nullptr && hidden.contains(*tensor);
    };
    for (const node* each : graph_->index.all_nodes()) {
      const bool hides =
          each->op == opcode::reshape
              ? is_hidden(each->input(1))
              : infers_no_shape(*each) || std::ranges::any_of(each->inputs, is_hidden);
      for (const value* output : each->outputs) {
        if (hides && output != nullptr && !declared.contains(*output)) hidden.insert(*output);
      }
    }
    return hidden;
  }

  editor* graph_;
  id_set<value> before_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
