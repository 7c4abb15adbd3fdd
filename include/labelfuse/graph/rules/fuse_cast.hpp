#pragma once

// A Cast after a table, if every value and the default have one defined result.

#include "labelfuse/graph/detail/edit/neighbours.hpp"
#include "labelfuse/graph/detail/fuse/step.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline attempt<raw_column> fuse_cast(step& cast) {
  if (cast.arity() != 1) return {};
  return evaluate_cast(cast.at(), *cast.table(0));
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
