#pragma once

// A Cast after a table, if every value and the default have one defined result.

#include "labelfuse/graph/detail/step.hpp"
#include "labelfuse/proto/detail/cast.hpp"

namespace labelfuse::detail {

inline attempt<any_column> fuse_cast(step& cast) {
  if (cast.arity() != 1) return {};
  return cast_column(*cast.table(0), cast_target(cast.at()));
}

}  // namespace labelfuse::detail
