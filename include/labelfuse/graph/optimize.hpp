#pragma once

#include <string>

#include <vector>

#include "labelfuse/graph/detail/fuse/driver.hpp"
#include "labelfuse/graph/optimize_options.hpp"
#include "labelfuse/graph/report.hpp"
#include "labelfuse/graph/rules/registry.hpp"

namespace labelfuse {

/// The names of the built-in rules.
LABELFUSE_API inline std::vector<std::string> rule_names() {
  return detail::names_of_rules(detail::builtin_rules());
}

/// Fuses the model's encoders with what follows them, in place, without changing any answer.
/// Throws `error`, with the model unchanged, if its graph is malformed, an encoder is defective,
/// or a disabled rule does not exist. If a rule of your own throws, discard the model.
LABELFUSE_API inline optimize_report optimize(onnx::ModelProto& model,
                                              const optimize_options& options = {}) {
  detail::driver fusing(model, detail::builtin_rules(), options);
  optimize_report report = fusing.run();
  fusing.graph().commit();
  return report;
}

}  // namespace labelfuse
