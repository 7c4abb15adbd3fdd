#pragma once

// A column taken out of a Concat is the tensor that went in, and a column of chosen columns is a
// column of their source.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "labelfuse/graph/detail/rule.hpp"

namespace labelfuse::detail {

// Makes `pick` take the one position `index` from `source`.
inline void pick_from(rule_context& graph, node& pick, const selection& chosen, value& source,
                      std::int64_t index) {
  scope& home = *pick.home;
  value& position = graph.add_constant(home, &pick, "column", one_item(index),
                                       chosen.drops_axis ? dims{} : dims{1});
  if (pick.op != "Slice") {
    graph.set_inputs(pick, {&source, &position});
    return;
  }
  onnx::NodeProto gather = editor::operation("Gather");
  set_int(gather, "axis", static_cast<std::int64_t>(chosen.axis));
  graph.add_node(home, &pick, std::move(gather), {&source, &position}, pick.out());
  graph.erase(pick);
}

// The inputs of `concat` that make up the selection exactly.
inline attempt<std::vector<value*>> whole_parts(const node& concat, const selection& chosen) {
  // Many picks of many parts each would make the model much larger.
  const std::size_t most = concat.out().sole_reader() != nullptr ? concat.inputs.size() : horizon;
  std::vector<value*> parts;
  for (const interval& run : chosen.runs) {
    for (std::int64_t position = run.begin; position < run.end;) {
      const std::optional<std::size_t> part = part_at(concat, position);
      if (!part) return refuse({"the width of an input of the Concat is not known"});
      const interval span = part_span(concat, *part);
      if (span.begin != position || span.end > run.end) {
        return refuse({"it takes only part of an input of the Concat"});
      }
      if (parts.size() == most) return refuse({"it takes too many inputs of the Concat"});
      parts.push_back(concat.inputs[*part]);
      position = span.end;
    }
  }
  return parts;
}

// Each rewrite goes down one level, so for many picks from a deep nest they would be quadratic.
inline bool is_deeply_nested(const node& concat, std::int64_t position) {
  const node* level = &concat;
  for (std::size_t depth = 0; depth < horizon; ++depth) {
    const std::optional<std::size_t> part =
        level != nullptr ? part_at(*level, position) : std::nullopt;
    if (!part) return false;
    position -= part_span(*level, *part).begin;
    level = level->inputs[*part]->producer;
  }
  return true;
}

inline bool pick_from_concat(rule_context& graph, node& pick, const selection& chosen,
                             const node& concat) {
  const attempt<std::vector<value*>> parts = whole_parts(concat, chosen);
  const std::int64_t first = chosen.runs[0].begin;
  const std::optional<std::size_t> holder = part_at(concat, first);
  const auto axis = static_cast<std::int64_t>(chosen.axis);
  if (!parts) {
    if (chosen.count() > 1 || !holder) return graph.declined({&concat, &pick}, parts.why());
    if (is_deeply_nested(concat, first))
      return graph.declined({&concat, &pick}, refuse({"its column is too many Concats deep"}));
    pick_from(graph, pick, chosen, *concat.inputs[*holder],
              first - part_span(concat, *holder).begin);
  } else if (chosen.drops_axis) {
    graph.add_squeeze(pick, *parts->front(), axis, pick.out());
    graph.erase(pick);
  } else if (parts->size() == 1) {
    if (would_join_casts(pick, *parts->front())) {
      return graph.declined({&concat, &pick},
                            refuse({"two Casts could meet, and ONNX Runtime may then skip one"}));
    }
    graph.bypass(pick, *parts->front());
  } else {
    onnx::NodeProto narrower = editor::operation("Concat");
    set_int(narrower, "axis", axis);
    graph.add_node(*pick.home, &pick, std::move(narrower), *parts, pick.out());
    graph.erase(pick);
  }
  return graph.applied({&concat, &pick});
}

inline bool eliminate_column_pick(rule_context& graph, node& pick) {
  const node* source = local_producer(before_identities(pick.in(), pick.home), pick.home);
  if (source == nullptr) return false;
  const std::optional<selection> chosen = selection_of(pick);
  if (!chosen) return false;
  if (source->op == "Concat") {
    return concat_axis(*source) == chosen->axis && pick_from_concat(graph, pick, *chosen, *source);
  }
  const std::optional<selection> earlier =
      chosen->count() == 1 ? selection_of(*source) : std::nullopt;
  if (!earlier || earlier->axis != chosen->axis || earlier->drops_axis) return false;
  std::int64_t offset = chosen->runs[0].begin;
  for (const auto [begin, end] : earlier->runs) {
    if (offset < end - begin) {
      pick_from(graph, pick, *chosen, source->in(), begin + offset);
      return graph.applied({source, &pick});
    }
    offset -= end - begin;
  }
  return false;
}

}  // namespace labelfuse::detail
