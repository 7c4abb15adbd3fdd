#pragma once

// Before: Less(LabelEncoder(x), constant); likewise any comparison, Not, And, Or, Xor and Where
// After:  LabelEncoder(x), and a Cast if the result is bool

#include <compare>
#include <cstddef>
#include <string_view>
#include <vector>

#include "labelfuse/analysis/step.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline std::partial_ordering compare_entry(const operand_pair& operands, std::size_t entry) {
  const auto& [left, right] = operands;
  if (left.is_text()) return left.strings[entry] <=> right.strings[entry];
  if (is_float(left.type))
    return to_double(left.type, left.words[entry]) <=> to_double(left.type, right.words[entry]);
  if (left.type != data_type::uint64) return left.words[entry] <=> right.words[entry];
  return from_word<std::uint64_t>(left.words[entry]) <=>
         from_word<std::uint64_t>(right.words[entry]);
}

inline attempt<raw_column> evaluate_predicate(const step& predicate) {
  const attempt<operand_pair> operands = operands_of(predicate);
  if (!operands) return operands.why();
  const opcode op = predicate.at().op;
  if (op == opcode::logical_and || op == opcode::logical_or) {
    if (operands->left.type != data_type::boolean) return {};
    const word needed = op == opcode::logical_and ? 2 : 1;
    return make_words(data_type::boolean, predicate.entries(), [&](std::size_t entry) {
      return operands->left.words[entry] + operands->right.words[entry] >= needed;
    });
  }
  const bool if_less = is_any_of(op, {opcode::less, opcode::less_or_equal, opcode::logical_xor});
  const bool if_equal =
      is_any_of(op, {opcode::equal, opcode::less_or_equal, opcode::greater_or_equal});
  const bool if_greater =
      is_any_of(op, {opcode::greater, opcode::greater_or_equal, opcode::logical_xor});
  return make_words(data_type::boolean, predicate.entries(), [&](std::size_t entry) {
    const std::partial_ordering order = compare_entry(*operands, entry);
    return (if_less && std::is_lt(order)) || (if_equal && std::is_eq(order)) ||
           (if_greater && std::is_gt(order));
  });
}

inline bool has_negative_zero(const raw_column& items) {
  const word negative_zero = items.type == data_type::float32 ? to_word(-0.0F) : to_word(-0.0);
  return is_float(items.type) && std::ranges::count(items.words.span(), negative_zero) > 0;
}

inline attempt<raw_column> evaluate_where(const step& where) {
  const attempt<operand_pair> choices = operands_of(where, 1);
  if (!choices) return choices.why();
  const attempt<raw_column> condition = where.operand(0);
  if (!condition || condition->type != data_type::boolean) return condition.why();
  std::vector<entry_t> entries(where.entries());
  for (entry_t entry = 0; entry < entries.size(); ++entry) {
    entries[entry] =
        condition->words[entry] != 0 ? entry : entry + static_cast<entry_t>(entries.size());
  }
  raw_column chosen = join(choices->left, choices->right).pick(entries);
  if (has_negative_zero(chosen)) {
    return refuse({"ONNX Runtime's Where may lose the sign of -0"});
  }
  return chosen;
}

inline attempt<raw_column> fuse_logic(step& logic) {
  if (logic.at().op == opcode::where) return evaluate_where(logic);
  if (logic.at().op != opcode::logical_not) return evaluate_predicate(logic);
  if (logic.arity() != 1 || logic.table(0)->type != data_type::boolean) return {};
  return make_words(data_type::boolean, logic.entries(),
                    [&](std::size_t entry) { return logic.table(0)->words[entry] == 0; });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
