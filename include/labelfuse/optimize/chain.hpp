#pragma once

// The written form of a table: an encoder, any steps that only move its elements, at most one Cast.

#include <algorithm>
#include <cstddef>
#include <vector>

#include "labelfuse/ir/editor/editor.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct chain {
  node* head = nullptr;
  std::vector<node*> moves;    // they stay; a GatherND among them stands for a Squeeze
  std::vector<node*> dropped;  // they are part of `table`
  lookup_table table;
  bool exclusive = true;  // each of its tensors has one reader, and is no output
};

// The chain that ends in `end`, if it is the output of one. Looks back past moves only if asked.
inline attempt<chain> chain_ending_in(value& end, const scope* home, bool past_moves) {
  const auto is_part = [&](const node& step) {
    return is_identity(step) || step.op == opcode::cast || (past_moves && only_moves(step));
  };
  std::vector<node*> steps;
  const value& start = look_back(end, home, is_part, &steps);
  chain found;
  found.head = local_producer(start, home);
  if (found.head == nullptr || !found.head->table) return {};
  found.exclusive = start.sole_reader() != nullptr;
  attempt<raw_column> outcomes = found.head->table->outcomes();
  std::ranges::reverse(steps);
  for (node* step : steps) {
    found.exclusive = found.exclusive && step->out().sole_reader() != nullptr;
    (step->is(family::move) ? found.moves : found.dropped).push_back(step);
    if (step->op == opcode::cast) outcomes = evaluate_cast(*step, *outcomes);
    if (!outcomes) return {};
  }
  found.table = found.head->table->with_outcomes(*outcomes);
  return found;
}

// The encoder of one column, with any Casts after it, whose result goes only into this tensor.
inline attempt<chain> column_encoder_ending_in(value& end, const scope* home) {
  attempt<chain> found = chain_ending_in(end, home, /*past_moves=*/false);
  return found && found->exclusive && row_width(found->head->in()) == 1 ? found : refusal{};
}

// Writes a chain just before `next` so that it gives `end`, of type `type`. `fused.table` holds
// storable outcomes. A tensor whose type may change gets a new name, which no value_info describes.
inline void write_chain(editor& graph, const chain& fused, data_type type, node& next, value& end) {
  scope& home = *fused.head->home;
  const bool cast = fused.table.outcomes().type != type;
  std::size_t left = fused.moves.size() + (cast ? 1 : 0);
  const auto next_output = [&]() -> value& {
    return left-- == 0 ? end : graph.add_value(home, "looked_up");
  };

  value* current = &next_output();
  graph.set_table(*fused.head, fused.table);
  editor::move_before(*fused.head, next);
  graph.set_output(*fused.head, *current);
  for (node* move : fused.moves) {
    value& output = next_output();
    if (move->is(family::move)) {
      if (move != &next) editor::move_before(*move, next);
      graph.set_input(*move, 0, current);
      graph.set_output(*move, output);
    } else {
      add_with_axis(graph, next, operation(opcode::squeeze), *current, -1, output);
    }
    current = &output;
  }
  if (cast) add_cast(graph, home, &next, *current, type, end);
  noting note(graph, *fused.head);
  for (node* move : fused.moves) {
    note.holds(*move);
    if (!move->is(family::move)) graph.erase(*move);
  }
  for (node* absorbed : fused.dropped) {
    note.holds(*absorbed);
    graph.erase(*absorbed);
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
