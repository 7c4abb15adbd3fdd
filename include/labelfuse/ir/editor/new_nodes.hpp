#pragma once

// The encoders that edits add. operations.hpp, which comes with this, has the other nodes.

#include "labelfuse/ir/editor/editor.hpp"
#include "labelfuse/ir/editor/noting.hpp"
#include "labelfuse/ir/editor/operations.hpp"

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
  if (feeds_cast(result))
    return refuse({"it would need a Cast, which ONNX Runtime may skip for the next one"});
  return stored;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
