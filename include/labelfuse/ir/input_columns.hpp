#pragma once

// Which column of which input a tensor holds.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "labelfuse/ir/layout.hpp"
#include "labelfuse/ir/transparent.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct input_column {
  // "colour", or "X[3]" for one column of a matrix.
  [[nodiscard]] std::string name() const {
    return position ? concat({input->name, "[", *position, "]"}) : input->name;
  }

  const value* input = nullptr;
  std::optional<std::int64_t> position;  // nothing: all of it
  bool is_changed = false;               // by a Cast or an imputer on the way
};

// One node back from a column of its output, or with no position from all of it. Null if it cannot
// be followed.
inline const value* step_back(const value& tensor, input_column& column) {
  if (tensor.producer == nullptr) return nullptr;
  const node& maker = *tensor.producer;
  if (only_moves(maker)) {
    if (!keeps_columns(maker) && row_width(tensor) == 1) column.position.reset();
    return keeps_columns(maker) || !column.position ? &maker.in() : nullptr;
  }
  if (is_any_of(maker.op, {opcode::cast, opcode::scaler, opcode::imputer, opcode::where})) {
    column.is_changed =
        column.is_changed || maker.op != opcode::cast || maker.in().known.type != tensor.known.type;
    if (maker.op != opcode::where) return &maker.in();
    // An imputer's fill value is a constant, or an encoder of one.
    const auto is_fill = [](const value* each) {
      return each != nullptr && (each->tensor != nullptr ||
                                 (each->producer != nullptr && each->producer->is(family::lookup) &&
                                  each->producer->in().tensor != nullptr));
    };
    if (is_fill(maker.input(1)) == is_fill(maker.input(2))) return nullptr;
    return maker.input(is_fill(maker.input(1)) ? 2 : 1);
  }
  const std::optional<layout> parts = layout::of(tensor);
  const std::optional<origin> from =
      parts && column.position ? parts->of_column(*column.position) : std::nullopt;
  if (!from) return nullptr;
  column.position = from->position;
  return from->tensor;
}

// Whether a tensor leads to the condition of a Where, as an imputer's test does.
inline bool is_condition(const value& test) {
  const value& last = walk_from(test, [](const value& at) -> const value* {
    const node* next = at.uses.empty() ? nullptr : at.uses[0].reader;
    const bool passes = next != nullptr && next->op != opcode::where &&
                        (is_identity(*next) || next->op == opcode::cast || next->is(family::logic));
    return passes ? &next->out() : nullptr;
  });
  return !last.uses.empty() && last.uses[0].reader->op == opcode::where && last.uses[0].slot == 0;
}

// Through casts, reshapes, imputers and picks from a matrix.
inline std::optional<input_column> column_in(const value& start) {
  input_column column;
  if (row_width(start) == 1) column.position = 0;
  const value* tensor = &walk_from(start, [&](const value& at) { return step_back(at, column); });
  if (!tensor->is_input || tensor->tensor != nullptr || !tensor->home->is_main()) return {};
  column.input = tensor;
  if (row_width(*tensor) == 1 || !tensor->known.shape) column.position.reset();
  return column;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
