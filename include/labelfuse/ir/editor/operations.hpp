#pragma once

// The nodes that edits add, each in the form that its graph's opset has. Each goes before `next`,
// or with none at the end. Precondition of all: `graph.opsets` allows it. A table that
// takes in other nodes also gets a note of them.

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/ir/editor/rewiring.hpp"
#include "labelfuse/ir/table_note.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline node& add_operation(rewiring& graph, scope& home, node* next, onnx::NodeProto proto,
                           const std::vector<value*>& inputs, value& output) {
  assert(graph.opsets.can_write(home, find_operator(proto.domain(), proto.op_type()).code));
  return graph.add_node(home, next, std::move(proto), inputs, {&output});
}

// The constant may go into a graph around `home`; see `opsets::must_leave_branch`.
inline value& add_constant(rewiring& graph, scope& home, node* next, const std::string& base,
                           const raw_column& items, const dims& shape) {
  if (opsets::must_leave_branch(home, items.size()))
    return add_constant(graph, *home.parent, home.owner, base, items, shape);
  if (graph.opsets.has_initializers(home) || !graph.opsets.can_write(home, opcode::constant))
    return graph.add_initializer(home, base, items, shape);
  onnx::NodeProto proto = operation(opcode::constant);
  write_tensor(*put_attribute(proto, "value", attribute::TENSOR).mutable_t(), items, shape);
  value& constant = graph.add_value(home, base);
  infer_node(add_operation(graph, home, next, std::move(proto), {}, constant));
  return constant;
}

inline onnx::NodeProto cast_operation(data_type to) {
  onnx::NodeProto proto = operation(opcode::cast);
  set_int(proto, "to", static_cast<int>(to));
  return proto;
}

inline onnx::NodeProto axis_operation(opcode code, std::int64_t axis) {
  onnx::NodeProto proto = operation(code);
  set_int(proto, "axis", axis);
  return proto;
}

inline node& add_cast(rewiring& graph, scope& home, node* next, value& input, data_type to,
                      value& output) {
  return add_operation(graph, home, next, cast_operation(to), {&input}, output);
}

inline bool can_add_with_axis(const rewiring& graph, const scope& home, opcode code) {
  return graph.opsets.can_write(home, code) &&
         (graph.opsets.version(home) < 13 || graph.opsets.can_add_constant(home, 1));
}

// A Squeeze, Unsqueeze or ReduceSum. Their axis is an attribute until opset 13, and then an input.
inline node& add_with_axis(rewiring& graph, node& next, onnx::NodeProto proto, value& input,
                           std::int64_t axis, value& output) {
  scope& home = *next.home;
  std::vector<value*> inputs{&input};
  if (graph.opsets.version(home) < 13) {
    put_attribute(proto, "axes", attribute::INTS).add_ints(axis);
  } else {
    inputs.push_back(&add_constant(graph, home, &next, "axes", one_item(axis), {1}));
  }
  return add_operation(graph, home, &next, std::move(proto), inputs, output);
}

// Into equal parts.
inline void add_split(rewiring& graph, node& next, value& input, std::size_t axis,
                      const std::vector<value*>& parts) {
  assert(graph.opsets.can_write(*next.home, opcode::split));
  onnx::NodeProto proto = axis_operation(opcode::split, static_cast<std::int64_t>(axis));
  if (graph.opsets.version(*next.home) >= 18)
    set_int(proto, "num_outputs", static_cast<std::int64_t>(parts.size()));
  graph.add_node(*next.home, &next, std::move(proto), {&input}, parts);
}

// Precondition: under ML opset 1, no key repeats.
inline node& add_lookup(rewiring& graph, scope& home, node* next, value& input,
                        const lookup_table& table, value& output) {
  node& added =
      add_operation(graph, home, next, operation(opcode::label_encoder), {&input}, output);
  graph.set_table(added, table);
  return added;
}

// `outcomes` in the type that an encoder would hold them in: their own, or one that a Cast turns
// into `result`.
inline attempt<raw_column> storable(const rewiring& graph, data_type key,
                                    const raw_column& outcomes, const value& result) {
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
