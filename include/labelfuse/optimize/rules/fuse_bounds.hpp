#pragma once

// Before: Min(LabelEncoder(x), constant, ...); likewise Max and Clip
// After:  LabelEncoder(x)
//
// ONNX Runtime compares most of a tensor with vector instructions and the rest one by one. Where
// the two ways disagree, the answer depends on a row's position, so no table can give it.

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "labelfuse/analysis/step.hpp"
#include "labelfuse/optimize/rules/fuse_logic.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool order_may_vary(const operand_pair& operands, std::size_t entry) {
  const auto left = static_cast<std::uint64_t>(operands.left.words[entry]);
  const auto right = static_cast<std::uint64_t>(operands.right.words[entry]);
  // Its vectors of int64 compare equal upper halves by the lower ones, taken as signed.
  if (operands.left.type == data_type::int64) return (left ^ right) >> 31U == 1;
  // NaN, or 0 beside -0.
  const std::partial_ordering order = compare_entry(operands, entry);
  return order == std::partial_ordering::unordered || (std::is_eq(order) && left != right);
}

// The smaller of each pair for Min, and the larger for Max.
inline attempt<raw_column> extreme_of(opcode op, const raw_column& left,
                                      const attempt<raw_column>& right) {
  if (!right) return right.why();
  if (left.type != right->type) return refuse({"its inputs differ in type"});
  const operand_pair operands{.left = left, .right = *right};
  for (std::size_t entry = 0; entry < left.size(); ++entry) {
    if (!order_may_vary(operands, entry)) continue;
    return refuse({"ONNX Runtime's choice between ", left.show(entry), " and ", right->show(entry),
                   " varies with its version or with the row's position"});
  }
  return make_words(left.type, left.size(), [&](std::size_t entry) {
    const bool left_is_less = std::is_lt(compare_entry(operands, entry));
    return (left_is_less == (op == opcode::min) ? left : *right).words[entry];
  });
}

// Clip's lower bound in slot 1, or its upper in slot 2. Before opset 11 they were attributes. One
// that is left out is the type's last finite number, so even then an infinity is clipped.
inline attempt<raw_column> bound_of(const step& clip, std::size_t slot) {
  const node& at = clip.at();
  const auto repeated = [&](const raw_column& bound) {
    return bound.pick(std::vector<entry_t>(clip.entries()));
  };
  if (at.input(slot) != nullptr) {
    const bool is_scalar = constant_size(at.inputs[slot]) == 1 &&
                           at.inputs[slot]->tensor->dims_size() <= 1 && at.home->opset >= 11;
    const raw_column* bound = is_scalar ? constant_of(at.inputs[slot]) : nullptr;
    if (bound == nullptr) return refuse({"its bound is not a constant scalar"});
    return repeated(*bound);
  }
  if (const attribute* given = find_attribute(*at.proto, slot == 1 ? "min" : "max")) {
    if (at.home->opset >= 11) return {};
    return repeated(one_item(given->f()));
  }
  const data_type type = clip.table(0)->type;
  return with_number_type(type, [&]<class T>(T /*type*/) {
    using limits = std::numeric_limits<T>;
    const word bound = to_word(slot == 1 ? limits::lowest() : limits::max());
    return make_words(type, clip.entries(), [&](std::size_t /*entry*/) { return bound; });
  });
}

inline attempt<raw_column> fuse_bounds(step& bounded) {
  const opcode op = bounded.at().op;
  if (op == opcode::clip && (bounded.table(0) == nullptr || bounded.arity() > 3)) return {};
  attempt<raw_column> result = bounded.operand(0);
  if (result && !is_integer(result->type) && !is_float(result->type)) return {};
  if (op == opcode::clip) {
    result = extreme_of(opcode::max, *result, bound_of(bounded, 1));
    return result ? extreme_of(opcode::min, *result, bound_of(bounded, 2)) : result;
  }
  for (std::size_t slot = 1; result && slot < bounded.arity(); ++slot)
    result = extreme_of(op, *result, bounded.operand(slot));
  return result;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
