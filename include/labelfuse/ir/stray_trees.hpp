#pragma once

// A tree that tests a negative feature reads the memory before its row, which ONNX Runtime does not
// check. Its answers depend on where its matrix lies, so the nodes that make the matrix must stay.

#include <cstddef>
#include <optional>
#include <vector>

#include "labelfuse/ir/model_index.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The first negative feature that a split tests, if the node is a tree ensemble.
inline std::optional<word> negative_feature(const node& trees) {
  if (!is_any_of(trees.op,
                 {opcode::tree_classifier, opcode::tree_regressor, opcode::tree_ensemble}))
    return {};
  const auto& features = attribute_of(*trees.proto, "nodes_featureids").ints();
  const auto& modes = attribute_of(*trees.proto, "nodes_modes").strings();
  for (int at = 0; at < features.size(); ++at) {
    if (features[at] < 0 && (at >= modes.size() || modes[at] != "LEAF")) return features[at];
  }
  return {};
}

// Makes the nodes between the tables and such trees opaque, and returns whether there are any. The
// tables stay readable, for the commands that list or replace them.
inline bool freeze_stray_matrices(model_index& index) {
  std::vector<value*> pending;
  for (const node* each : index.all_nodes()) {
    if (negative_feature(*each)) pending.push_back(&each->in());
  }
  bool froze = false;
  while (!pending.empty()) {
    node* maker = pending.back() != nullptr ? pending.back()->producer : nullptr;
    pending.pop_back();
    if (maker == nullptr || maker->is(family::lookup) ||
        is_any_of(maker->op, {opcode::opaque, opcode::constant, opcode::one_hot}))
      continue;
    maker->op = opcode::opaque;
    froze = true;
    pending.insert(pending.end(), maker->inputs.begin(), maker->inputs.end());
  }
  return froze;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
