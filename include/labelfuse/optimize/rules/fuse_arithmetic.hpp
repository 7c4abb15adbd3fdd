#pragma once

// Before: Add(LabelEncoder(x), constant); likewise Sub, Mul and Div
// After:  LabelEncoder(x)
//
// IEEE 754 fixes the bits of the results, and integers wrap.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "labelfuse/analysis/step.hpp"
#include "labelfuse/ir/calculate.hpp"
#include "labelfuse/ir/editor/neighbours.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

template <class T>
bool division_fails(T a, T b) {
  if constexpr (std::is_signed_v<T> && std::is_integral_v<T>) {
    if (a == std::numeric_limits<T>::min() && b == -1) return true;
  }
  return std::is_integral_v<T> && b == 0;
}

inline bool is_reciprocal_before_mul(const node& step) {
  return step.op == opcode::div && is_constant_equal_to(step.inputs[0], 1) &&
         std::ranges::count(final_readers(step.out()).nodes, opcode::mul, &node::op) > 0;
}

inline attempt<raw_column> fuse_arithmetic(step& sum) {
  const attempt<operand_pair> operands = operands_of(sum);
  if (!operands) return operands.why();
  const raw_column& left = operands->left;
  const raw_column& right = operands->right;
  if (!is_integer(left.type) && !is_float(left.type)) return {};
  if (is_reciprocal_before_mul(sum.at()))
    return refuse({"ONNX Runtime may merge it with the Mul after it, which could change a value"});
  const opcode op = sum.at().op;
  return with_number_type(left.type, [&]<class T>(T /*type*/) -> attempt<raw_column> {
    buffer<word> results(sum.entries());
    for (std::size_t entry = 0; entry < sum.entries(); ++entry) {
      const T a = from_word<T>(left.words[entry]);
      const T b = from_word<T>(right.words[entry]);
      if (op == opcode::div && division_fails(a, b)) {
        return refusal{.reason = concat({"dividing ", left.show(entry), " by ", right.show(entry),
                                         " fails at run time"}),
                       .fails_run = true};
      }
      results[entry] = to_word(calculate(op, a, b));
    }
    return raw_column(left.type, std::move(results));
  });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
