#pragma once

// Which column of which input a tensor holds.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "labelfuse/graph/detail/ir/shapes.hpp"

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

// Back through a node that picks or joins columns. `position` follows.
inline const value* step_back_across(const value& tensor, std::int64_t& position) {
  const node& maker = *tensor.producer;
  if (const std::optional<selection> chosen = selection_of(maker)) {
    if (chosen->axis == 0) return nullptr;
    for (const auto [begin, end] : chosen->runs) {
      if (position < end - begin) {
        position += begin;
        return &maker.in();
      }
      position -= end - begin;
    }
  }
  if (maker.op == opcode::split && int_attribute(*maker.proto, "axis", 0) != 0) {
    for (const value* part : maker.outputs) {
      if (part == &tensor) return &maker.in();
      if (part == nullptr || row_width(*part) == open_dim) break;
      position += row_width(*part);
    }
  }
  if (maker.op == opcode::concat && concat_axis(maker).value_or(0) > 0) {
    const std::optional<std::size_t> part = part_at(maker, position);
    if (part) position -= part_span(maker, *part).begin;
    return part ? maker.inputs[*part] : nullptr;
  }
  for (std::size_t slot = 0; maker.op == opcode::vectorizer && maker.input(slot) != nullptr &&
                             row_width(*maker.inputs[slot]) != open_dim;
       ++slot) {
    if (position < row_width(*maker.inputs[slot])) return maker.inputs[slot];
    position -= row_width(*maker.inputs[slot]);
  }
  return nullptr;
}

// One node back from a column of its output, or with no position from all of it. Null if it cannot
// be followed.
inline const value* step_back(const value& tensor, input_column& column) {
  const node& maker = *tensor.producer;
  if (maker.op == opcode::identity) return &maker.in();
  if (maker.is(family::move)) {
    const bool keeps_columns =
        maker.op != opcode::transpose && row_width(maker.in()) == row_width(tensor);
    if (!keeps_columns && row_width(tensor) == 1) column.position.reset();
    return keeps_columns || !column.position ? &maker.in() : nullptr;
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
  return column.position ? step_back_across(tensor, *column.position) : nullptr;
}

// Through casts, reshapes, imputers and picks from a matrix.
inline std::optional<input_column> column_in(const value& start) {
  input_column column;
  if (row_width(start) == 1) column.position = 0;
  const value* tensor = &start;
  for (std::size_t hop = 0;
       tensor != nullptr && tensor->producer != nullptr && hop < most_nodes_looked_past; ++hop) {
    tensor = tensor->producer->op != opcode::opaque ? step_back(*tensor, column) : nullptr;
  }
  if (tensor == nullptr || !tensor->is_input || tensor->tensor != nullptr ||
      tensor->home->parent != nullptr || tensor->home->function != nullptr)
    return {};
  column.input = tensor;
  if (row_width(*tensor) == 1 || !tensor->known.shape) column.position.reset();
  return column;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
