#pragma once

#include <string_view>
#include <vector>

#include "labelfuse/optimize/fusion.hpp"
#include "labelfuse/optimize/rules/eliminate_column_pick.hpp"
#include "labelfuse/optimize/rules/eliminate_dead_entries.hpp"
#include "labelfuse/optimize/rules/eliminate_noop.hpp"
#include "labelfuse/optimize/rules/fuse_cases.hpp"
#include "labelfuse/optimize/rules/fuse_column_encoders.hpp"
#include "labelfuse/optimize/rules/fuse_concats.hpp"
#include "labelfuse/optimize/rules/fuse_constant_lookup.hpp"
#include "labelfuse/optimize/rules/fuse_imputer.hpp"
#include "labelfuse/optimize/rules/fuse_into_keys.hpp"
#include "labelfuse/optimize/rules/fuse_rows.hpp"
#include "labelfuse/optimize/rules/fuse_through_concat.hpp"
#include "labelfuse/optimize/rules/fuse_token_counts.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Rewrites, and then the pass, are tried in this order. docs/rules.md lists each.
inline std::vector<builtin_rule> builtin_rules() {
  const auto rewrite = [](std::string_view name, operator_set ops, rewrite_function function,
                          rule_traits traits = {}) {
    return builtin_rule{.name = name, .traits = traits, .ops = ops, .rewrite = function};
  };
  const auto absorb = [](std::string_view name, operator_set ops, bool joins_encoders = false) {
    return builtin_rule{.name = name,
                        .traits = {.joins_encoders = joins_encoders, .draws_as_one = true},
                        .ops = ops,
                        .absorbs = true};
  };
  constexpr rule_traits as_one{.draws_as_one = true};
  return {
      absorb("fuse_encoders", family::lookup, /*joins_encoders=*/true),
      absorb("fuse_cast", {opcode::cast}, /*joins_encoders=*/true),
      absorb(
          "fuse_arithmetic",
          {family::arithmetic, {opcode::neg, opcode::abs, opcode::min, opcode::max, opcode::clip}}),
      absorb("fuse_logic", family::logic),
      absorb("fuse_preprocessing", family::preprocessing),
      absorb("fuse_gather", {opcode::gather, opcode::gather_nd}),
      {.name = "fuse_across_shapes",
       .traits = {.crosses_moves = true, .joins_encoders = true, .draws_as_one = true}},
      rewrite("fuse_shared_source", {opcode::where}, fuse_cases,
              {.merges_siblings = true, .draws_as_one = true}),
      rewrite("fuse_constant_lookup", family::lookup, fuse_constant_lookup, as_one),
      rewrite("fuse_imputer", {opcode::where}, fuse_imputer,
              {.folds_imputers = true, .draws_as_one = true}),
      rewrite("eliminate_noop_cast", {opcode::cast, opcode::scaler}, eliminate_noop_cast),
      rewrite("eliminate_noop_shape",
              {family::pick, {opcode::reshape, opcode::flatten, opcode::transpose, opcode::concat}},
              eliminate_noop_shape),
      rewrite("eliminate_identity", {opcode::identity}, eliminate_identity),
      rewrite("eliminate_column_pick", family::pick, eliminate_column_pick),
      rewrite("fuse_through_concat", {opcode::concat}, fuse_through_concat),
      rewrite("fuse_concats", {opcode::concat}, fuse_concats),
      rewrite("fuse_column_encoders", family::pick, fuse_column_encoders,
              {.changes_keys = true, .draws_as_one = true}),
      rewrite("fuse_token_counts", {opcode::tf_idf}, fuse_token_counts, as_one),
      rewrite("fuse_into_keys", {family::lookup, {opcode::one_hot}}, fuse_into_keys, as_one),
      rewrite("eliminate_dead_entries", family::lookup, eliminate_dead_entries,
              {.changes_keys = true}),
      {.name = "fuse_into_trees",
       .traits = {.recodes_trees = true, .changes_readers = true},
       .pass = fuse_rows},
      {.name = "fuse_into_weights",
       .traits = {.folds_weights = true, .changes_readers = true},
       .pass = fuse_rows},
      {.name = "narrow_matrix",
       .traits = {.narrows_matrices = true, .changes_readers = true},
       .pass = fuse_rows},
  };
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
