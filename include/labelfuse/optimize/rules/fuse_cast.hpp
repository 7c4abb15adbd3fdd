#pragma once

// Before: Cast(LabelEncoder(x))
// After:  LabelEncoder(x), if each value and the default has one defined result

#include "labelfuse/ir/editor/neighbours.hpp"
#include "labelfuse/optimize/step.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline attempt<raw_column> fuse_cast(step& cast) {
  if (cast.arity() != 1) return {};
  return evaluate_cast(cast.at(), *cast.table(0));
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
