#pragma once

// A Cast after a table, if every value and the default have one defined result.

#include "labelfuse/graph/detail/runtime_faults.hpp"
#include "labelfuse/graph/detail/step.hpp"

namespace labelfuse::detail {

inline attempt<any_column> fuse_cast(step& cast) {
  if (cast.arity() != 1) return {};
  return evaluate_cast(cast.at(), *cast.table(0));
}

}  // namespace labelfuse::detail
