#pragma once

// The half of `compile` that needs the optimiser. The other half only runs or prints a program.

#include <span>
#include <string>
#include <string_view>

#include "labelfuse/graph/detail/check/checker.hpp"
#include "labelfuse/graph/detail/compile/lowering.hpp"
#include "labelfuse/graph/optimize.hpp"
#include "labelfuse/graph/rules/registry.hpp"
#include "labelfuse/proto/model_file.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

LABELFUSE_FUNCTION program lower(std::string_view bytes) {
  if (!floats_are_exact)
    fail(errc::unsupported, {"-ffast-math would change a compiled model's answers"},
         {"build the file that compiles it without that flag"});
  model_file file = model_file::from_memory(std::as_bytes(std::span(bytes)));
  std::string defects;
  for (const finding& each : checker(file, version_faults::ignored).findings) {
    if (each.severity != severity::error) continue;
    defects += concat({defects.empty() ? "" : "; ", each.problem, " (", each.mend, ")"});
  }
  if (!defects.empty()) fail(errc::invalid_model, {"the model is defective: ", defects});
  // The rewrites of matrices are for a runtime. Here every matrix folds into its readers.
  labelfuse::optimize(
      file, {.semantics = semantics::runtime,
             .disabled_rules = {"fuse_into_trees", "fuse_into_weights", "narrow_matrix"}});
  rule_context fused(file.proto(), semantics::runtime, {});
  fused.rules = builtin_rules();
  return lowering(fused, file.proto().graph()).finish();
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
