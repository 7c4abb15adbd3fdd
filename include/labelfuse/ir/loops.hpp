#pragma once

// A Loop that runs zero times gives empty results, in the shapes that the runtime has inferred for
// its body. So an edit must not change what it can infer there, from any node that the body
// depends on.

#include <algorithm>
#include <cstddef>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/ir/model_index.hpp"
#include "labelfuse/ir/shapes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool always_runs(const node& loop) {
  const auto lets_it_start = [](value* limit) {
    return limit == nullptr || (constant_size(limit) == 1 && !constant_of(limit)->is_text() &&
                                constant_of(limit)->words[0] > 0);
  };
  return lets_it_start(loop.input(0)) && lets_it_start(loop.input(1));
}

// The nodes from which the shape of an empty result may be inferred.
inline std::unordered_set<const node*> loop_ancestors(model_index& index) {
  std::vector<value*> results;
  for (const scope& body : index.scopes()) {
    if (body.owner == nullptr || body.owner->erased || body.owner->proto->op_type() != "Loop" ||
        always_runs(*body.owner))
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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
