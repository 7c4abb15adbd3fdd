#pragma once

// ONNX Runtime merges a MatMul and an Add into a Gemm, which rounds differently, only where it
// knows the matrix's shape. It infers none after a Scaler and its like. So an edit that removes
// one, or puts a Reshape after it, could change an answer further on.

#include <algorithm>
#include <cstddef>
#include <vector>

#include "labelfuse/ir/editor/id_set.hpp"
#include "labelfuse/ir/model_index.hpp"
#include "labelfuse/ir/shapes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool infers_no_shape(const node& step) {
  return is_any_of(step.op,
                   {opcode::scaler, opcode::imputer, opcode::normalizer, opcode::vectorizer,
                    opcode::linear_regressor, opcode::svm_regressor}) ||
         (step.op == opcode::tree_regressor && step.home->ml_opset < 3);
}

// The tensors whose shapes the runtime does not know; none if there is no MatMul to care.
inline id_set<value> hidden_shapes(model_index& index) {
  const std::vector<node*> nodes = index.all_nodes();
  if (std::ranges::count(nodes, opcode::mat_mul, &node::op) == 0) return {};
  id_set<value> declared;
  for (const scope& level : index.scopes()) {
    for (std::size_t at = 0; level.graph != nullptr && at < level.value_infos.size(); ++at) {
      if (declared_shape(level.graph->value_info(static_cast<int>(at))))
        declared.insert(*level.value_infos[at]);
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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
