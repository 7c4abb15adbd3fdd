#pragma once

// The public entry to the optimiser.

#include "labelfuse/graph/detail/api/missing.hpp"
#include "labelfuse/graph/detail/api/warned.hpp"
#include "labelfuse/graph/optimize.hpp"
#include "labelfuse/optimize/driver.hpp"
#include "labelfuse/optimize/rules/registry.hpp"

namespace labelfuse {

LABELFUSE_FUNCTION std::vector<std::string> rule_names() {
  return detail::names_of_rules(detail::builtin_rules());
}

LABELFUSE_FUNCTION optimize_report optimize(model_ref model, const optimize_options& options) {
  const detail::marker_keeper markers(model);
  optimize_report report = detail::driver(model, detail::builtin_rules(), options).run_and_commit();
  markers.keep(model);
  return detail::warned(std::move(report), model);
}

}  // namespace labelfuse
