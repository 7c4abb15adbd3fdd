#pragma once

// Keeps a table's note true while the table takes in other nodes. See ir/table_note.hpp.

#include <cstddef>

#include "labelfuse/ir/editor/rewiring.hpp"
#include "labelfuse/ir/table_note.hpp"
#include "labelfuse/ir/transparent.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// It writes each change at once. An erased node can still be named: its message stays until the
// commit.
class noting {
 public:
  noting(rewiring& graph, const node& table)
      : graph_(&graph), table_(&table), note_(read_note(table.proto->doc_string())) {}

  // The table now does this node's work too.
  noting& holds(const node& step) {
    if (step.op == opcode::identity || step.is(family::move)) return *this;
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
