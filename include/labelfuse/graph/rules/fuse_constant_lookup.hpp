#pragma once

// An encoder of a constant is a constant. skl2onnx writes an imputer's fill value so.

#include "labelfuse/graph/detail/rule.hpp"

namespace labelfuse::detail {

inline bool fuse_constant_lookup(rule_context& graph, node& encoder) {
  // A spare encoder that only an output reads may be someone's annotation.
  if (!encoder.table || encoder.out().pinned() || encoder.out().unused()) return false;
  const any_column* keys = constant_of(&encoder.in());
  // Many long strings would make the model larger.
  if (keys == nullptr || (keys->size() > 1 && encoder.table->outcomes().is_text())) return false;
  if (encoder.home->opset < 9) return false;  // where Constant takes only floats
  const attempt<any_column> found = graph.look_up(*encoder.table, *keys);
  if (!found) return graph.declined({&encoder}, found.why());
  const auto& extents = encoder.in().tensor->dims();
  graph.bypass(encoder, graph.add_constant(*encoder.home, &encoder, "looked_up", *found,
                                           dims(extents.begin(), extents.end())));
  return graph.applied({&encoder});
}

}  // namespace labelfuse::detail
