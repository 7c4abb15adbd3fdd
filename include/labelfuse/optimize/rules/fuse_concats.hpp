#pragma once

// Before: Concat(Concat(x, y), z), on one axis
// After:  Concat(x, y, z), which copies each element once

#include <vector>

#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool joins_alike(const node& inner, const node& outer) {
  if (inner.op != opcode::concat || outer.op != opcode::concat ||
      inner.out().sole_reader() != &outer)
    return false;
  return int_attribute(*inner.proto, "axis", 1) == int_attribute(*outer.proto, "axis", 1) ||
         (concat_axis(inner) && concat_axis(inner) == concat_axis(outer));
}

inline bool fuse_concats(rule_context& run, node& outer) {
  if (outer.out().known.type == data_type::unknown) return false;  // it may be float16
  // Only from the outermost, or a deep nest would be copied once for each level.
  const node* reader = outer.out().sole_reader();
  if (reader != nullptr && joins_alike(outer, *reader)) return false;
  std::vector<const node*> merged{&outer};
  std::vector<value*> parts;
  std::vector<value*> pending(outer.inputs.rbegin(), outer.inputs.rend());
  while (!pending.empty()) {
    value* part = pending.back();
    pending.pop_back();
    if (part == nullptr) return false;
    const node* inner = local_producer(*part, outer.home);
    if (inner != nullptr && part->sole_reader() != nullptr && run.on_table_paths.contains(*inner) &&
        joins_alike(*inner, *part->sole_reader())) {
      merged.push_back(inner);
      pending.insert(pending.end(), inner->inputs.rbegin(), inner->inputs.rend());
    } else {
      parts.push_back(part);
    }
  }
  if (merged.size() == 1) return false;
  run.graph.set_inputs(outer, parts);
  return run.applied(merged);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
