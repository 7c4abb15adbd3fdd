#pragma once

// The last step of each edit that has a report.

#include <string>
#include <utility>

#include "labelfuse/inspect/check/feature_checks.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Adds the `edit_warnings` of the edited model.
template <class Report>
Report warned(Report report, model_view edited) {
  for (std::string& each : missing_features(edited)) report.warnings.push_back(std::move(each));
  return report;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
