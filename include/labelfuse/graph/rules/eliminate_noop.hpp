#pragma once

// Nodes that provably return their input.

#include <algorithm>
#include <cstddef>
#include <optional>

#include "labelfuse/graph/detail/rule.hpp"

namespace labelfuse::detail {

inline bool eliminate(rule_context& graph, node& noop) {
  if (!graph.can_remove(noop, noop.in()) || would_join_casts(noop, noop.in())) return false;
  graph.bypass(noop, noop.in());
  return graph.applied({&noop});
}

inline bool eliminate_noop_cast(rule_context& graph, node& cast) {
  const data_type type = cast.in().known.type;
  return type != data_type::unknown && type == cast_target(cast) && eliminate(graph, cast);
}

inline bool keeps_shape(const node& move) {
  if (move.op == "Concat") return move.inputs.size() == 1;
  const maybe_dims& from = move.in().known.shape;
  if (!from) return false;
  if (move.op == "Transpose") {
    const dims order = permutation_of(move, from->size());
    return order.size() == from->size() && std::ranges::is_sorted(order);
  }
  if (move.op == "Flatten") {
    const std::int64_t axis = int_attribute(*move.proto, "axis", 1);
    return from->size() == 2 && (axis == 1 || axis == -1);
  }
  if (move.op == "Reshape") {
    // The element count fixes one open extent; any other must be copied by a 0.
    const maybe_dims target = integers_of(move, 1, "shape");
    if (!target || target->size() != from->size() || std::ranges::count(*target, -1) > 1)
      return false;
    const bool zero_copies = int_attribute(*move.proto, "allowzero", 0) == 0;
    return std::ranges::equal(*target, *from, [&](std::int64_t wanted, std::int64_t dim) {
      return wanted == -1 || wanted == dim || (wanted == 0 && zero_copies);
    });
  }
  const std::optional<selection> chosen = selection_of(move);
  return chosen && !chosen->drops_axis && chosen->runs.size() == 1 && chosen->runs[0].begin == 0 &&
         chosen->runs[0].end == (*from)[chosen->axis];
}

inline bool eliminate_noop_shape(rule_context& graph, node& move) {
  return keeps_shape(move) && eliminate(graph, move);
}

// Only after a table: the rest of the model is not ours to tidy. A name that ends in a digit may be
// one of ML.NET's counters, which `restore_names` resolves by this very node.
inline bool eliminate_identity(rule_context& graph, node& copy) {
  const char last = copy.out().name.back();
  if (copy.out().output_count > 0 && last >= '0' && last <= '9') return false;
  const node* maker = local_producer(copy.in(), copy.home);
  if (maker != nullptr && maker->op == "Cast") maker = local_producer(maker->in(), copy.home);
  return maker != nullptr && maker->is_lookup() && eliminate(graph, copy);
}

}  // namespace labelfuse::detail
