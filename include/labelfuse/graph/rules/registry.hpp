#pragma once

#include <string_view>
#include <vector>

#include "labelfuse/graph/detail/fusion.hpp"
#include "labelfuse/graph/rules/eliminate_column_pick.hpp"
#include "labelfuse/graph/rules/eliminate_dead_entries.hpp"
#include "labelfuse/graph/rules/eliminate_noop.hpp"
#include "labelfuse/graph/rules/fuse_arithmetic.hpp"
#include "labelfuse/graph/rules/fuse_cast.hpp"
#include "labelfuse/graph/rules/fuse_column_encoders.hpp"
#include "labelfuse/graph/rules/fuse_concats.hpp"
#include "labelfuse/graph/rules/fuse_constant_lookup.hpp"
#include "labelfuse/graph/rules/fuse_encoders.hpp"
#include "labelfuse/graph/rules/fuse_gather.hpp"
#include "labelfuse/graph/rules/fuse_imputer.hpp"
#include "labelfuse/graph/rules/fuse_logic.hpp"
#include "labelfuse/graph/rules/fuse_preprocessing.hpp"
#include "labelfuse/graph/rules/fuse_string_cast.hpp"
#include "labelfuse/graph/rules/fuse_through_concat.hpp"

namespace labelfuse::detail {

// Rewrites are tried in this order. Each has a row in docs/rules.md.
inline std::vector<builtin_rule> builtin_rules() {
  const auto rewrite = [](std::string_view name, std::string_view ops, rewrite_function function) {
    return builtin_rule{.name = name, .ops = ops, .rewrite = function};
  };
  const auto absorb = [](std::string_view name, std::string_view ops, step_function function) {
    return builtin_rule{.name = name, .ops = ops, .evaluate = function};
  };
  return {
      absorb("fuse_encoders", lookup_ops, fuse_encoders),
      absorb("fuse_cast", " Cast ", fuse_cast),
      absorb("fuse_arithmetic", arithmetic_ops, fuse_arithmetic),
      absorb("fuse_logic", " Equal Less LessOrEqual Greater GreaterOrEqual Not And Or Xor Where ",
             fuse_logic),
      absorb("fuse_preprocessing", " ml.Scaler ml.Imputer ml.Binarizer ", fuse_preprocessing),
      absorb("fuse_gather", " Gather GatherND ", fuse_gather),
      absorb(across_shapes, "", nullptr),
      absorb(shared_source, "", nullptr),
      rewrite("fuse_constant_lookup", lookup_ops, fuse_constant_lookup),
      rewrite("fuse_string_cast", lookup_ops, fuse_string_cast),
      rewrite("fuse_imputer", " Where ", fuse_imputer),
      rewrite("eliminate_noop_cast", " Cast ", eliminate_noop_cast),
      rewrite("eliminate_noop_shape",
              " Reshape Flatten Transpose Concat Gather Slice ml.ArrayFeatureExtractor ",
              eliminate_noop_shape),
      rewrite("eliminate_identity", " Identity ", eliminate_identity),
      rewrite("eliminate_column_pick", " Gather Slice ml.ArrayFeatureExtractor ",
              eliminate_column_pick),
      rewrite("fuse_through_concat", " Concat ", fuse_through_concat),
      rewrite("fuse_concats", " Concat ", fuse_concats),
      rewrite("fuse_column_encoders", " Gather Slice ml.ArrayFeatureExtractor ",
              fuse_column_encoders),
      rewrite("eliminate_dead_entries", lookup_ops, eliminate_dead_entries),
  };
}

}  // namespace labelfuse::detail
