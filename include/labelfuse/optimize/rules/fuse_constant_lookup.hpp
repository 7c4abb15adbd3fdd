#pragma once

// Before: LabelEncoder(constant), which is how skl2onnx writes an imputer's fill value
// After:  constant

#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool fuse_constant_lookup(rule_context& run, node& encoder) {
  // A spare encoder that only an output reads may be someone's annotation.
  if (!encoder.table || encoder.out().pinned() || encoder.out().unused()) return false;
  const std::optional<std::size_t> count = constant_size(&encoder.in());
  // Many long strings would make the model larger.
  if (!count || (*count > 1 && encoder.table->outcomes().is_text())) return false;
  const attempt<raw_column> found = run.graph.look_up(*encoder.table, *constant_of(&encoder.in()));
  if (!found) return run.declined({&encoder}, found.why());
  if (!run.graph.opsets.can_add_constant(*encoder.home, found->size())) return false;
  const auto& extents = encoder.in().tensor->dims();
  run.graph.bypass(encoder, add_constant(run.graph, *encoder.home, &encoder, "looked_up", *found,
                                         dims(extents.begin(), extents.end())));
  return run.applied({&encoder});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
