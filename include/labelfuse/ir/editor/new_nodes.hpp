#pragma once

// The encoders that edits add, and their notes. operations.hpp, which comes with this, has the
// other nodes.

#include <cstddef>

#include "labelfuse/ir/editor/editor.hpp"
#include "labelfuse/ir/editor/operations.hpp"
#include "labelfuse/ir/table_note.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Precondition: under ML opset 1, no key repeats.
inline node& add_lookup(editor& graph, scope& home, node* next, value& input,
                        const lookup_table& table, value& output) {
  node& added =
      add_operation(graph, home, next, operation(opcode::label_encoder), {&input}, output);
  graph.set_table(added, table);
  return added;
}

// `outcomes` in the type that an encoder would hold them in: their own, or one that a Cast turns
// into `result`.
inline attempt<raw_column> storable(const editor& graph, data_type key, const raw_column& outcomes,
                                    const value& result) {
  const scope& home = *result.home;
  if (!graph.opsets.can_write(home, opcode::label_encoder))
    return refuse({"the model's opsets allow no new table here"});
  attempt<raw_column> stored =
      storable_values(key, outcomes, graph.opsets.reachable_ml_version(home));
  if (!stored || stored->type == outcomes.type) return stored;
  if (!graph.opsets.can_write(home, opcode::cast))
    return refuse({"it would need a Cast, which the model's default opset lacks"});
  // The guard would keep the two Casts apart, but its nodes would undo the gain.
  if (may_feed(result, may_be_cast))
    return refuse({"it would need a Cast, which ONNX Runtime may skip for the next one"});
  return stored;
}

// Keeps a table's note true while the table takes in other nodes, and writes each change at once.
// An erased node can still be named: its message stays until the commit.
class noting {
 public:
  noting(rewiring& graph, const node& table)
      : graph_(&graph), table_(&table), note_(read_note(table.proto->doc_string())) {}

  // The table now does this node's work too.
  noting& holds(const node& step) {
    if (only_moves(step)) return *this;
    note_.steps.insert(step.proto->op_type());
    note_.steps.merge(read_note(step.proto->doc_string()).steps);
    return write();
  }

  // The table's keys come from this one, so it lacks the same keys.
  noting& has_keys_of(const node& earlier) {
    table_note old = read_note(earlier.proto->doc_string());
    note_.steps.merge(old.steps);
    if (note_.other_text.empty()) note_.other_text = old.other_text;
    return drops(old.dropped);
  }

  noting& drops(std::size_t keys) {
    note_.dropped += keys;
    return write();
  }

  // Another table has taken over its keys, and its note.
  void clear() { graph_->set_doc_string(*table_, note_.other_text); }

 private:
  noting& write() {
    graph_->set_doc_string(*table_, to_doc_string(note_));
    return *this;
  }

  rewiring* graph_;
  const node* table_;
  table_note note_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
