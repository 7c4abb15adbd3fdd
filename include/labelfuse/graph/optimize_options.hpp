#pragma once

#include <string>
#include <vector>

#include "labelfuse/dynamic/semantics.hpp"
#include "labelfuse/graph/rewriter.hpp"
#include "labelfuse/options.hpp"

namespace labelfuse {

struct optimize_options {
  labelfuse::semantics semantics = labelfuse::semantics::both;
  /// Names from `rule_names()`, or of `extra_rules`.
  std::vector<std::string> disabled_rules{};
  /// Tried after the built-in rules.
  std::vector<rule> extra_rules{};
  labelfuse::threads threads{};
  /// Also folds one-hots into linear weights. That regroups float sums, so the last bits can
  /// change.
  bool allow_rounding = false;
};

}  // namespace labelfuse
