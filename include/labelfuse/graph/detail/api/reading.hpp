#pragma once

// The public functions that only read a model.

#include "labelfuse/graph/inspect.hpp"
#include "labelfuse/inspect/check/checker.hpp"
#include "labelfuse/inspect/check/data_checks.hpp"
#include "labelfuse/inspect/summary.hpp"

namespace labelfuse {

LABELFUSE_FUNCTION std::vector<finding> check(model_view model) {
  std::vector<finding> all = detail::checker(model, detail::checked_for::runtime).findings;
  const detail::data_checker data(model);
  all.insert(all.end(), data.findings.begin(), data.findings.end());
  return all;
}

LABELFUSE_FUNCTION std::vector<std::string> edit_warnings(model_view model) {
  return detail::missing_features(model);
}

LABELFUSE_FUNCTION model_summary inspect(model_view model) { return detail::summarize(model); }

}  // namespace labelfuse
