#pragma once

// Runs a rule that sees the graph through the public `rewriter`.

#include "labelfuse/graph/rewriter.hpp"
#include "labelfuse/optimize/own_rewrite.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Returns whether `apply` replaced the node.
template <class Apply>
bool apply_to(rule_context& run, node& matched, const Apply& apply) {
  own_rewrite edit(run, matched);
  rewriter view = shared::rewriter_access::over(&edit);
  apply(view);
  return edit.finish();
}

// Makes a built-in rule of a function that is written as a user's would be.
template <void (*Apply)(rewriter&)>
bool through_rewriter(rule_context& run, node& matched) {
  return apply_to(run, matched, Apply);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
