#pragma once

// Before: Add(LabelEncoder(x), constant); likewise all arithmetic, bounds, logic and preprocessing
// After:  LabelEncoder(x), and a Cast if the result is bool
//
// The operator's meaning gives the new values. This adds only whether ONNX Runtime is sure to give
// the same bits.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "labelfuse/analysis/step.hpp"
#include "labelfuse/ir/editor/neighbours.hpp"
#include "labelfuse/ir/evaluate.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The runtime compares most of a tensor with vector instructions and the rest one by one. Where the
// two ways disagree, the answer depends on a row's position, so no table can give it.
inline bool order_may_vary(data_type type, word left, word right) {
  // Its vectors of int64 compare equal upper halves by the lower ones, taken as signed.
  if (!is_float(type))
    return type == data_type::int64 && static_cast<std::uint64_t>(left ^ right) >> 31U == 1;
  return is_nan(type, left) || is_nan(type, right) ||
         (left != right && to_double(type, left) == to_double(type, right));
}

inline bool quotient_fails(data_type type, word left, word right) {
  const word least = width_of(type) == 8 ? (std::numeric_limits<word>::min)()
                                         : -(word{1} << ((8 * width_of(type)) - 1));
  return right == 0 || (right == -1 && left == least && type != data_type::uint64);
}

inline refusal runtime_may_differ(op code, const std::vector<raw_column>& given) {
  const bool picks = code == op::least || code == op::greatest;
  const data_type type = given[0].type;
  if (!picks && (code != op::divide || is_float(type))) return {};
  for (std::size_t entry = 0; entry < (std::max)(given[0].size(), given[1].size()); ++entry) {
    const std::size_t left = entry % given[0].size();
    const std::size_t right = entry % given[1].size();
    if (!(picks ? order_may_vary : quotient_fails)(type, given[0].words[left],
                                                   given[1].words[right]))
      continue;
    if (picks) {
      return refuse({"ONNX Runtime's choice between ", given[0].show(left), " and ",
                     given[1].show(right), " varies with its version or with the row's position"});
    }
    return {.reason = concat({"dividing ", given[0].show(left), " by ", given[1].show(right),
                              " fails at run time"}),
            .fails_run = true};
  }
  return {};
}

inline bool has_negative_zero(const raw_column& items) {
  const word negative_zero = items.type == data_type::float32 ? to_word(-0.0F) : to_word(-0.0);
  return is_float(items.type) && std::ranges::count(items.words.span(), negative_zero) > 0;
}

inline refusal node_may_differ(const node& at) {
  if (at.op == opcode::div && is_constant_equal_to(at.inputs[0], 1) &&
      std::ranges::count(final_readers(at.out()).nodes, opcode::mul, &node::op) > 0)
    return refuse({"ONNX Runtime may merge it with the Mul after it, which could change a value"});
  for (std::size_t slot = 1; at.op == opcode::clip && slot < at.inputs.size(); ++slot) {
    const raw_column* bound =
        constant_size(at.inputs[slot]) == 1 ? constant_of(at.inputs[slot]) : nullptr;
    if (bound != nullptr && !bound->is_text() && is_nan(bound->type, bound->words[0]))
      return refuse(
          {"ONNX Runtime's choice beside a bound of NaN varies with its version or with the row's "
           "position"});
  }
  return {};
}

inline attempt<raw_column> formula_step(step& next) {
  const node& at = next.at();
  if (refusal why = node_may_differ(at); !why.reason.empty()) return why;
  const auto type_of_input = [&](std::size_t slot) {
    return next.table(slot) != nullptr ? next.table(slot)->type : at.inputs[slot]->known.type;
  };
  if (!takes_type(facts_of(at.op), type_of_input(0))) return {};
  const auto leaf = [&](const term_node& each) -> attempt<raw_column> {
    if (each.kind == term_node::form::input) return next.operand(each.slot);
    const std::size_t rank = next.shape().size();
    if (each.items.size() == 1) return each.items;
    if (rank == 0 || rank > 2) return refuse({"its input is not known to be a vector or a matrix"});
    return next.by_position(rank - 1, each.items.size(), [&] { return each.items; });
  };
  attempt<raw_column> results = evaluator{leaf, runtime_may_differ}(meaning_of(at, type_of_input));
  if (results && at.op == opcode::where && has_negative_zero(*results))
    return refuse({"ONNX Runtime's Where may lose the sign of -0"});
  return results;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
