#pragma once

// ML.NET names the slots of Score only if the classes are strings. Numeric classes are in the model
// all the same: the nodes that make PredictedLabel turn the best slot into its class.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "labelfuse/analysis/step.hpp"
#include "labelfuse/edit/outputs/carriers.hpp"
#include "labelfuse/ir/evaluate.hpp"
#include "labelfuse/ir/inference.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// What a classifier or an ArgMax gives for each of `count` slots.
inline attempt<raw_column> slot_codes(const node& chooser, std::size_t count) {
  if (chooser.op == opcode::arg_max) return count_from(0, count);
  if (!chooser.is(family::classifier)) return {};
  for (const std::string_view name : {"classlabels_ints", "classlabels_int64s"}) {
    const raw_column codes = items_of(*chooser.proto, name);
    if (codes.size() == count) return codes;
  }
  return {};
}

inline attempt<raw_column> codes_after(const node& step, const raw_column& codes) {
  if (step.op == opcode::cast) return evaluate_cast(step, codes);
  if (step.is(family::lookup)) {
    const attempt<lookup_table> table = read_node_table(step);
    return table ? table->look_up(codes, semantics::runtime) : refusal{};
  }
  if (step.op != opcode::add) return codes;
  const raw_column* offset = constant_of(step.input(1));
  if (offset == nullptr || offset->size() != 1 || step.inputs.size() != 2) return {};
  return evaluate_on(step, {codes, *offset});
}

// Nothing unless `column` is the Score of numeric classes, and has no slot names.
inline std::optional<raw_column> numeric_class_labels(model_view model, std::string_view column) {
  model_index index(model);
  const column_map columns(index);
  const auto scores = columns.matches(column);
  const auto labels = columns.matches("PredictedLabel");
  if (scores.size() != 1 || scores[0]->name != "Score" || labels.size() != 1 ||
      find_carrier(columns, column, slot_names) != nullptr)
    return {};
  infer_facts(index);
  const maybe_dims shape = declared_shape(*scores[0]->declared);
  if (!shape || shape->size() != 2 || shape->back() < 2 ||
      std::cmp_greater(shape->back(), std::size_t{1} << 24U) ||
      labels[0]->tensor->known.type == data_type::string)
    return {};
  std::vector<node*> steps;
  const value& best = look_back(
      *labels[0]->tensor, &index.main(),
      [](const node& step) {
        return only_moves(step) || step.is(family::lookup) ||
               is_any_of(step.op, {opcode::cast, opcode::add});
      },
      &steps);
  if (best.producer == nullptr) return {};
  attempt<raw_column> codes = slot_codes(*best.producer, static_cast<std::size_t>(shape->back()));
  for (auto step = steps.rbegin(); codes && step != steps.rend(); ++step) {
    const attempt<raw_column> next = codes_after(**step, *codes);
    // ML.NET writes wide numbers as strings, and a Cast of those is not always evaluated.
    if (!next && codes->is_text() && (*step)->op == opcode::cast) break;
    codes = next;
  }
  return codes ? std::optional(*codes) : std::nullopt;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
