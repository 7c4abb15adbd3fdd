#pragma once

// Before: Cast<float>(floats), or a Reshape, pick or Identity that provably returns its input
// After:  floats

#include <algorithm>
#include <cstdint>
#include <optional>

#include "labelfuse/optimize/own_rewrite.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool drop_if_safe(rule_context& run, node& noop) {
  if (!run.graph.can_remove(noop, noop.in()) || !may_take_over(noop.in(), noop.out())) return false;
  run.graph.bypass(noop, noop.in());
  return run.applied({&noop});
}

inline bool eliminate_noop_cast(rule_context& run, node& cast) {
  return cast.in().known.type == cast.out().known.type &&
         (cast.op == opcode::cast || only_casts(*cast.proto)) && drop_if_safe(run, cast);
}

inline bool returns_its_input(const node& move) {
  if (move.op == opcode::concat) return move.inputs.size() == 1;
  const maybe_dims& from = move.in().known.shape;
  if (!from) return false;
  if (move.is(family::pick)) {
    const std::optional<selection> chosen =
        move.op == opcode::slice ? selection_of(move) : plain_selection_of(move);
    return chosen && !chosen->drops_axis && chosen->runs.size() == 1 &&
           chosen->runs[0].begin == 0 && chosen->runs[0].end == (*from)[chosen->axis];
  }
  if (move.op == opcode::transpose) {
    const dims order = permutation_of(*move.proto, from->size());
    return order.size() == from->size() && std::ranges::is_sorted(order);
  }
  if (move.op == opcode::flatten)
    return from->size() == 2 && to_axis(int_attribute(*move.proto, "axis", 1), 2) == 1U;
  const raw_column* target = move.inputs.size() == 2 ? constant_of(move.inputs[1]) : nullptr;
  if (target == nullptr || target->type != data_type::int64) return false;
  // The element count fixes one open extent; any other must be copied by a 0.
  const bool zero_copies = int_attribute(*move.proto, "allowzero", 0) == 0;
  return std::ranges::count(target->words, -1) <= 1 &&
         std::ranges::equal(target->words, *from, [&](std::int64_t wanted, std::int64_t dim) {
           return wanted == -1 || wanted == dim || (wanted == 0 && zero_copies);
         });
}

inline bool eliminate_noop_shape(rule_context& run, node& move) {
  return returns_its_input(move) && drop_if_safe(run, move);
}

// Only after a table: the rest of the model is not ours to tidy. A name that ends in a digit may be
// one of ML.NET's counters, which `rename --restore` resolves by this very node.
inline bool eliminate_identity(rule_context& run, node& copy) {
  const char last = copy.out().name.back();
  if (copy.out().output_count > 0 && last >= '0' && last <= '9') return false;
  const node* maker = local_producer(copy.in(), copy.home);
  if (maker != nullptr && maker->op == opcode::cast) maker = local_producer(maker->in(), copy.home);
  return maker != nullptr && maker->is(family::lookup) && drop_if_safe(run, copy);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
