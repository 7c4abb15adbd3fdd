#pragma once

#include <string_view>
#include <vector>

#include "labelfuse/graph/detail/fuse/fusion.hpp"
#include "labelfuse/graph/rules/eliminate_column_pick.hpp"
#include "labelfuse/graph/rules/eliminate_dead_entries.hpp"
#include "labelfuse/graph/rules/eliminate_noop.hpp"
#include "labelfuse/graph/rules/fuse_arithmetic.hpp"
#include "labelfuse/graph/rules/fuse_cases.hpp"
#include "labelfuse/graph/rules/fuse_cast.hpp"
#include "labelfuse/graph/rules/fuse_column_encoders.hpp"
#include "labelfuse/graph/rules/fuse_concats.hpp"
#include "labelfuse/graph/rules/fuse_constant_lookup.hpp"
#include "labelfuse/graph/rules/fuse_encoders.hpp"
#include "labelfuse/graph/rules/fuse_gather.hpp"
#include "labelfuse/graph/rules/fuse_imputer.hpp"
#include "labelfuse/graph/rules/fuse_into_keys.hpp"
#include "labelfuse/graph/rules/fuse_logic.hpp"
#include "labelfuse/graph/rules/fuse_preprocessing.hpp"
#include "labelfuse/graph/rules/fuse_rows.hpp"
#include "labelfuse/graph/rules/fuse_string_cast.hpp"
#include "labelfuse/graph/rules/fuse_through_concat.hpp"
#include "labelfuse/graph/rules/fuse_token_counts.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Rewrites are tried in this order. Each has a row in docs/rules.md.
LABELFUSE_FUNCTION std::vector<builtin_rule> builtin_rules() {
  const auto rewrite = [](std::string_view name, operator_set ops, rewrite_function function) {
    return builtin_rule{.name = name, .ops = ops, .rewrite = function};
  };
  const auto absorb = [](std::string_view name, operator_set ops, step_function function) {
    return builtin_rule{.name = name, .ops = ops, .evaluate = function};
  };
  return {
      absorb("fuse_encoders", family::lookup, fuse_encoders),
      absorb("fuse_cast", {opcode::cast}, fuse_cast),
      absorb("fuse_arithmetic", family::arithmetic, fuse_arithmetic),
      absorb("fuse_logic", family::logic, fuse_logic),
      absorb("fuse_preprocessing", family::preprocessing, fuse_preprocessing),
      absorb("fuse_gather", {opcode::gather, opcode::gather_nd}, fuse_gather),
      {.name = across_shapes},
      rewrite(shared_source, {opcode::where}, fuse_cases),
      rewrite("fuse_constant_lookup", family::lookup, fuse_constant_lookup),
      rewrite("fuse_string_cast", family::lookup, fuse_string_cast),
      rewrite("fuse_imputer", {opcode::where}, fuse_imputer),
      rewrite("eliminate_noop_cast", {opcode::cast, opcode::scaler},
              through_rewriter<eliminate_noop_cast>),
      rewrite("eliminate_noop_shape",
              {opcode::reshape, opcode::flatten, opcode::transpose, opcode::concat},
              through_rewriter<eliminate_noop_shape>),
      rewrite("eliminate_noop_shape", family::pick, eliminate_whole_pick),
      rewrite("eliminate_identity", {opcode::identity}, eliminate_identity),
      rewrite("eliminate_column_pick", family::pick, eliminate_column_pick),
      rewrite("fuse_through_concat", {opcode::concat}, fuse_through_concat),
      rewrite("fuse_concats", {opcode::concat}, fuse_concats),
      rewrite("fuse_column_encoders", family::pick, fuse_column_encoders),
      rewrite("fuse_token_counts", {opcode::tf_idf}, fuse_token_counts),
      rewrite("fuse_into_keys", {family::lookup, {opcode::one_hot}}, fuse_into_keys),
      rewrite("eliminate_dead_entries", family::lookup, eliminate_dead_entries),
      {.name = into_trees, .whole_graph = fuse_rows},
      {.name = into_weights, .whole_graph = fuse_rows},
      {.name = narrow_matrix, .whole_graph = fuse_rows},
  };
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
