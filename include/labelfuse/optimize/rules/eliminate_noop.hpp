#pragma once

// Before: Cast<float>(floats), or a Reshape, pick or Identity that provably returns its input
// After:  floats
//
// The first two rules need only the public `rewriter`, so they are examples for rules of your own.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "labelfuse/optimize/rule.hpp"
#include "labelfuse/optimize/through_rewriter.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline void drop_if_safe(rewriter& at) {
  const std::string input = at.node().input(0);
  if (at.can_bypass(input)) at.replace(input);
}

inline void eliminate_noop_cast(rewriter& at) {
  const onnx::NodeProto& cast = at.node();
  if (at.type_of(cast.input(0)) == at.type_of(cast.output(0)) &&
      (cast.op_type() == "Cast" || only_casts(cast)))
    drop_if_safe(at);
}

inline bool keeps_shape(const rewriter& at) {
  const onnx::NodeProto& move = at.node();
  if (move.op_type() == "Concat") return move.input_size() == 1;
  const maybe_dims from = at.shape_of(move.input(0));
  if (!from) return false;
  if (move.op_type() == "Transpose") {
    const dims order = permutation_of(move, from->size());
    return order.size() == from->size() && std::ranges::is_sorted(order);
  }
  if (move.op_type() == "Flatten") {
    const std::int64_t axis = int_attribute(move, "axis", 1);
    return from->size() == 2 && (axis == 1 || axis == -1);
  }
  const std::optional<any_column> given = move.input_size() == 2 && !move.input(1).empty()
                                              ? at.constant_items(move.input(1))
                                              : std::nullopt;
  if (!given || given->type() != data_type::int64) return false;
  // The element count fixes one open extent; any other must be copied by a 0.
  const auto target = given->as<std::int64_t>();
  const bool zero_copies = int_attribute(move, "allowzero", 0) == 0;
  return std::ranges::count(target, -1) <= 1 &&
         std::ranges::equal(target, *from, [&](std::int64_t wanted, std::int64_t dim) {
           return wanted == -1 || wanted == dim || (wanted == 0 && zero_copies);
         });
}

inline void eliminate_noop_shape(rewriter& at) {
  if (keeps_shape(at)) drop_if_safe(at);
}

inline bool eliminate_whole_pick(rule_context& run, node& pick) {
  const std::optional<selection> chosen =
      pick.op == opcode::slice ? selection_of(pick) : plain_selection_of(pick);
  const maybe_dims& from = pick.in().known.shape;
  return chosen && from && !chosen->drops_axis && chosen->runs.size() == 1 &&
         chosen->runs[0].begin == 0 && chosen->runs[0].end == (*from)[chosen->axis] &&
         through_rewriter<drop_if_safe>(run, pick);
}

// Only after a table: the rest of the model is not ours to tidy. A name that ends in a digit may be
// one of ML.NET's counters, which `rename --restore` resolves by this very node.
inline bool eliminate_identity(rule_context& run, node& copy) {
  const char last = copy.out().name.back();
  if (copy.out().output_count > 0 && last >= '0' && last <= '9') return false;
  const node* maker = local_producer(copy.in(), copy.home);
  if (maker != nullptr && maker->op == opcode::cast) maker = local_producer(maker->in(), copy.home);
  return maker != nullptr && maker->is(family::lookup) && through_rewriter<drop_if_safe>(run, copy);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
