#pragma once

// Before: Gather(Concat(x, y), the columns of y); likewise Slice and ArrayFeatureExtractor
// After:  y
//
// Likewise, one column of a FeatureVectorizer or of another pick is taken from that node's input.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "labelfuse/ir/layout.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Makes `pick` take the one position `index` from `source`.
inline void pick_from(rule_context& run, node& pick, const selection& chosen, value& source,
                      std::int64_t index) {
  scope& home = *pick.home;
  value& position = add_constant(run.graph, home, &pick, "column", one_item(index),
                                 chosen.drops_axis ? dims{} : dims{1});
  if (pick.op != opcode::slice) {
    run.graph.set_inputs(pick, {&source, &position});
    return;
  }
  add_operation(run.graph, home, &pick,
                axis_operation(opcode::gather, static_cast<std::int64_t>(chosen.axis)),
                {&source, &position}, pick.out());
  run.graph.erase(pick);
}

// The inputs of `concat` that make up the selection exactly.
inline attempt<std::vector<value*>> whole_parts(const node& concat, const layout& joined,
                                                const selection& chosen) {
  // Many picks of many parts each would make the model much larger.
  const std::size_t most =
      concat.out().sole_reader() != nullptr ? concat.inputs.size() : most_parts_repeated;
  std::vector<value*> parts;
  for (const interval& run : chosen.runs) {
    for (std::int64_t position = run.begin; position < run.end;) {
      const std::optional<origin> part = joined.at(position);
      if (!part) return refuse({"the width of an input of the Concat is not known"});
      const interval span = part_span(concat, part->slot);
      if (span.begin != position || span.end > run.end) {
        return refuse({"it takes only part of an input of the Concat"});
      }
      if (parts.size() == most) return refuse({"it takes too many inputs of the Concat"});
      parts.push_back(part->tensor);
      position = span.end;
    }
  }
  return parts;
}

// Each rewrite goes down one level, so for many picks from a deep nest they would be quadratic.
inline bool is_deeply_nested(const node& concat, std::int64_t position) {
  const auto is_joined = [](const value& tensor) {
    return tensor.producer != nullptr && tensor.producer->op == opcode::concat;
  };
  std::size_t depth = 0;
  walk_from(concat.out(), [&](const value& tensor) -> value* {
    const std::optional<layout> joined = is_joined(tensor) ? layout::of(tensor) : std::nullopt;
    const std::optional<origin> part = joined ? joined->at(position) : std::nullopt;
    if (!part) return nullptr;
    ++depth;
    position = part->position;
    return part->tensor;
  });
  return depth == most_nodes_looked_past;
}

inline bool pick_from_concat(rule_context& run, node& pick, const selection& chosen,
                             const node& concat, const layout& joined) {
  const attempt<std::vector<value*>> parts = whole_parts(concat, joined, chosen);
  const std::int64_t first = chosen.runs[0].begin;
  const std::optional<origin> holder = joined.at(first);
  const auto axis = static_cast<std::int64_t>(chosen.axis);
  if (!parts) {
    if (chosen.count() > 1 || !holder || !plain_selection_of(pick))
      return run.declined({&concat, &pick}, parts.why());
    if (is_deeply_nested(concat, first))
      return run.declined({&concat, &pick}, refuse({"its column is too many Concats deep"}));
    pick_from(run, pick, chosen, *holder->tensor, holder->position);
  } else if (chosen.drops_axis) {
    add_with_axis(run.graph, pick, operation(opcode::squeeze), *parts->front(), axis, pick.out());
    run.graph.erase(pick);
  } else if (parts->size() == 1) {
    run.graph.bypass(pick, *parts->front());
  } else {
    add_operation(run.graph, *pick.home, &pick, axis_operation(opcode::concat, axis), *parts,
                  pick.out());
    run.graph.erase(pick);
  }
  return run.applied({&concat, &pick});
}

// Core ML's exports put all inputs into a FeatureVectorizer, and take each out again.
inline bool pick_from_vectorizer(rule_context& run, node& pick, const node& vectorizer,
                                 value* part) {
  if (part->known.type != data_type::float32 || row_width(*part) != 1 ||
      !run.graph.opsets.can_write(*pick.home, opcode::reshape))
    return false;
  // A FeatureVectorizer takes a vector for one row.
  if (part->known.shape.value_or(dims()).size() == 1 && part->known.shape != dims{1}) return false;
  value& shape = add_constant(run.graph, *pick.home, &pick, "shape", column_of(dims{-1, 1}), {2});
  add_operation(run.graph, *pick.home, &pick, operation(opcode::reshape), {part, &shape},
                pick.out());
  run.graph.erase(pick);
  return run.applied({&vectorizer, &pick});
}

inline bool eliminate_column_pick(rule_context& run, node& pick) {
  const value& whole = before_identities(pick.in(), pick.home);
  const node* source = local_producer(whole, pick.home);
  if (source == nullptr || source->op == opcode::split) return false;
  // A Slice of a Concat's whole parts needs no Gather.
  const bool may_take_parts = pick.op == opcode::slice && source->op == opcode::concat;
  const std::optional<selection> chosen =
      may_take_parts ? selection_of(pick) : plain_selection_of(pick);
  const editor& graph = run.graph;
  if (!chosen || pick.in().known.type == data_type::unknown ||
      !graph.opsets.can_add_constant(*pick.home, 2) ||
      !graph.opsets.can_write(*pick.home, opcode::concat) ||
      (chosen->drops_axis && !can_add_with_axis(graph, *pick.home, opcode::squeeze)))
    return false;
  const std::optional<layout> earlier = layout::of(whole);
  if (!earlier || earlier->axis != chosen->axis) return false;
  if (source->op == opcode::concat) return pick_from_concat(run, pick, *chosen, *source, *earlier);
  const std::optional<origin> from = earlier->at(chosen->runs[0].begin);
  if (!from || chosen->count() != 1) return false;
  if (source->op == opcode::vectorizer)
    return !chosen->drops_axis && pick_from_vectorizer(run, pick, *source, from->tensor);
  // A pick that drops its axis renumbers the others.
  if (selection_of(*source).value_or(selection()).drops_axis) return false;
  pick_from(run, pick, *chosen, *from->tensor, from->position);
  return run.applied({source, &pick});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
