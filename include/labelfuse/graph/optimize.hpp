#pragma once

#include <string>

#include <vector>

#include "labelfuse/graph/optimize_options.hpp"
#include "labelfuse/graph/report.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

/// The names of the built-in rules. It throws no `error`.
///
///     for (const std::string& name : rule_names()) std::cout << name << '\n';
LABELFUSE_FUNCTION std::vector<std::string> rule_names();

/// Fuses the model's encoders with what follows them, in place, without changing any answer.
/// Throws `error`, with the model unchanged, if its graph is malformed, an encoder is defective,
/// or a disabled rule does not exist. What a rule of your own throws is passed on, with the model
/// unchanged too.
///
///     optimize_report report = optimize(model, {.disabled_rules = {"fuse_cast"}});
LABELFUSE_FUNCTION optimize_report optimize(model_ref model, const optimize_options& options = {});

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/optimize.hpp"
#endif
