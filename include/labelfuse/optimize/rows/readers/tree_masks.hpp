#pragma once

// ONNX Runtime turns a test `x == k`, for k from 1 to 64, into a bit mask. That has two faults,
// which new splits must neither set off nor mend:
//
// - From 1.21 it merges a chain of such tests on one feature if their true subtrees *look* alike:
//   in modes, features and thresholds, but only in the first weight of each leaf.
// - 1.21 and 1.22 run an ensemble wrongly if all its splits are EQ, and only some became masks.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <tuple>
#include <vector>

#include "labelfuse/optimize/rows/readers/splits.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The runtime reads a BRANCH_MEMBER as a chain of EQ.
inline bool may_become_mask(const tree_splits& splits, std::size_t at) {
  if (splits.modes[at] != split_mode::eq) return splits.modes[at] == split_mode::member;
  const double tested = splits.threshold(at);
  return tested >= 1 && tested <= 64 && tested == std::floor(tested);
}

// Whether the runtime may merge this split with its false child.
inline bool starts_chain(const tree_splits& splits, std::size_t at) {
  const std::size_t next = splits.links[at][1];
  return next != no_child && splits.features[at] == splits.features[next] &&
         may_become_mask(splits, at) && may_become_mask(splits, next);
}

// The same in an ensemble of floats, whose masks have 32 bits.
inline bool is_merged_in_floats(const tree_splits& splits, std::size_t at) {
  return starts_chain(splits, at) && splits.threshold(at) <= 32 &&
         splits.threshold(splits.links[at][1]) <= 32;
}

// Why the runtime could merge other chains in `after` than in `before`, if it could. It cannot if
// each chain stays, and two nodes look alike afterwards just where they did before.
inline refusal changes_merges(const tree_splits& before, const tree_splits& after) {
  refusal why{"ONNX Runtime could then merge its chains of BRANCH_EQ differently"};
  bool has_chains = false;
  for (const std::size_t at : before.branches) {
    if (starts_chain(before, at) != starts_chain(after, at)) return why;
    has_chains = has_chains || starts_chain(before, at);
  }
  using look = std::tuple<split_mode, column_t, word>;
  const auto look_of = [](const tree_splits& splits, std::size_t at) {
    const double threshold = splits.threshold(at);
    return look{splits.modes[at], splits.features[at], threshold == 0 ? 0 : to_word(threshold)};
  };
  std::map<look, look> new_looks;
  std::map<look, look> old_looks;
  for (std::size_t at = 0; has_chains && at < before.modes.size(); ++at) {
    const look was = look_of(before, at);
    const look is = look_of(after, at);
    // A NaN looks like nothing, not even itself.
    if (new_looks.try_emplace(was, is).first->second != is ||
        old_looks.try_emplace(is, was).first->second != was ||
        is_nan(before.threshold(at)) != is_nan(after.threshold(at)))
      return why;
  }
  return {};
}

inline bool has_some_masks_among_all_eq(const tree_splits& splits) {
  const auto is_eq = [&](std::size_t at) {
    return splits.modes[at] == split_mode::eq || splits.modes[at] == split_mode::member;
  };
  const auto is_mask = [&](std::size_t at) { return may_become_mask(splits, at); };
  return std::ranges::all_of(splits.branches, is_eq) &&
         std::ranges::any_of(splits.branches, is_mask) &&
         !std::ranges::all_of(splits.branches, is_mask);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
