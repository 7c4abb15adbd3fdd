#pragma once

// The half of `compile` that needs the optimiser. The other half only runs or prints a program.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/compile/entry.hpp"
#include "labelfuse/compile/lowering.hpp"
#include "labelfuse/graph/missing.hpp"
#include "labelfuse/graph/optimize.hpp"
#include "labelfuse/graph/tables.hpp"
#include "labelfuse/inspect/check/checker.hpp"
#include "labelfuse/ir/mlnet_names.hpp"
#include "labelfuse/optimize/rules/registry.hpp"
#include "labelfuse/proto/model_file.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Gives an input its rules for nulls, and the stand-ins and checks that carry them out.
inline void add_stand_ins(program& code, std::uint32_t input, std::vector<missing_rule> rules) {
  port& own = code.inputs[input];
  feed& fed = code.feeds[input];
  // Columns are told apart only in a matrix.
  if (rules.size() != own.width) rules.resize(1);
  fed.keeps_nulls = true;
  for (const missing_rule& each : rules) {
    const std::uint32_t position = rules.size() == 1 ? none : narrow(fed.stand_ins.size());
    stand_in& made = fed.stand_ins.emplace_back();
    if (!each.value) {
      code.checks.push_back(
          {.item = {.input = input, .position = position}, .reason = each.reason});
      made.check = narrow(code.checks.size());
    } else if (own.type == data_type::string) {
      made.text = each.value->to_string();
    } else {
      made.bits = raw_of(*each.value).words[0];
    }
    fed.keeps_nulls = fed.keeps_nulls && made.check == 0 && made.text.empty() &&
                      (own.type == data_type::string || is_nan(own.type, made.bits));
  }
  own.missing = std::move(rules);
}

// ML.NET's counters are told from the names of inner tensors, which fusion removes.
inline std::unordered_map<std::string, std::string> column_names(model_view model) {
  model_index index(model);
  const column_map columns(index);
  std::unordered_map<std::string, std::string> names;
  for (const output_column& each : columns.outputs) names[each.tensor->name] = each.name;
  return names;
}

inline void refuse_defects(const model_file& file) {
  std::string defects;
  for (const finding& each : checker(file, checked_for::compile).findings) {
    if (each.severity != severity::error) continue;
    defects += concat({defects.empty() ? "" : "; ", each.problem, " (", each.mend, ")"});
  }
  if (!defects.empty()) fail(errc::invalid_model, {"the model is defective: ", defects});
}

inline bool has_tables_to_detach(std::string_view bytes) {
  model_file file = model_file::from_memory(std::as_bytes(std::span(bytes)));
  bool has_tables = false;
  recover_from([&] { has_tables = !detach_tables(file).tables.empty(); }, [](const error&) {});
  return has_tables;
}

// The extents to try as the number of rows, where 0 is none. An exporter may have declared that of
// its sample. A vector, or an input beside one of another length, is more likely to be one row's.
inline dims row_counts_to_try(const onnx::GraphProto& graph) {
  std::unordered_set<std::string_view> constants;
  for (const onnx::TensorProto& each : graph.initializer()) constants.insert(each.name());
  dims firsts;
  bool has_matrix = false;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    const dims shape = declared_shape(input).value_or(dims());
    if (shape.empty() || constants.contains(input.name())) continue;
    firsts.push_back(shape[0]);
    has_matrix = has_matrix || shape.size() > 1;
  }
  const std::int64_t most = firsts.empty() ? 0 : std::ranges::max(firsts);
  if (most <= 1) return {0};
  return has_matrix && std::ranges::min(firsts) == most ? dims{most, 0} : dims{0, most};
}

LABELFUSE_FUNCTION program lower(std::string_view bytes, bool is_stored) {
  if (!floats_are_exact)
    fail(errc::unsupported, {"-ffast-math would change a compiled model's answers"},
         {"build the file that compiles it without that flag"});
  model_file file = model_file::from_memory(std::as_bytes(std::span(bytes)));
  // A stored predictor must load, whatever later releases find in its model.
  if (!is_stored) refuse_defects(file);
  // ONNX Runtime takes its newest version of a domain that is not imported.
  constexpr std::int64_t newest_opset = 23;
  if (opset_of(file.proto().opset_import(), "") == 0)
    file.proto().add_opset_import()->set_version(newest_opset);
  const auto nulls = missing_rules(file);
  auto columns = column_names(file);
  // The rewrites of matrices are for a runtime. Here every matrix folds into its readers.
  labelfuse::optimize(
      file, {.semantics = semantics::runtime,
             .disabled_rules = {"fuse_into_trees", "fuse_into_weights", "narrow_matrix"}});
  std::string problems;
  std::string mend;
  for (const std::int64_t rows : row_counts_to_try(file.proto().graph())) {
    rule_context fused(file.proto(), semantics::runtime, {});
    fused.rules = builtin_rules();
    lowering lowered(fused, file.proto(), is_stored, rows);
    if (problems.empty()) problems = lowered.problems;
    if (mend.empty()) mend = lowered.mend;
    if (!lowered.problems.empty()) continue;
    program made = lowered.finish();
    for (std::uint32_t at = 0; at < made.inputs.size(); ++at)
      add_stand_ins(made, at, nulls.at(made.inputs[at].name));
    for (port& each : made.outputs)
      each.column = columns.try_emplace(each.name, each.name).first->second;
    return made;
  }
  if (mend.empty()) {
    mend = has_tables_to_detach(bytes)
               ? "labelfuse detach takes its tables out, and leaves the rest to a runtime"
               : "it needs a runtime";
  }
  fail(errc::unsupported, {"the model cannot be compiled: ", problems}, {mend});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
