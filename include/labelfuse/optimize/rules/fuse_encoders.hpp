#pragma once

// Before: LabelEncoder(LabelEncoder(x))
// After:  LabelEncoder(x)

#include "labelfuse/optimize/step.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline attempt<raw_column> fuse_encoders(step& encoder) {
  const attempt<lookup_table>& table = encoder.at().table;
  if (!table) return table.why();
  if (refusal why = encoder.growth.check(*table, *encoder.table(0)); !why.reason.empty())
    return why;
  return encoder.graph().look_up(*table, *encoder.table(0));
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
