#pragma once

// The public edits of a model's outputs.

#include <string>
#include <utility>
#include <vector>

#include "labelfuse/edit/outputs/carriers.hpp"
#include "labelfuse/edit/outputs/recoder.hpp"
#include "labelfuse/edit/outputs/renaming.hpp"
#include "labelfuse/edit/outputs/selecting.hpp"
#include "labelfuse/edit/outputs/unzipping.hpp"
#include "labelfuse/graph/outputs.hpp"
#include "labelfuse/inspect/check/feature_checks.hpp"
#include "labelfuse/inspect/classes.hpp"

namespace labelfuse {

LABELFUSE_FUNCTION select_report select_outputs(model_ref model,
                                                const std::vector<std::string>& names) {
  using namespace detail;
  if (names.empty()) fail(errc::invalid_argument, {"no output is kept"}, {"name at least one"});
  editor graph(model);
  const column_map columns(graph.index);
  std::vector<const output_column*> outputs;
  outputs.reserve(names.size());
  for (const std::string& name : names) outputs.push_back(&columns.find(name));

  const std::size_t nodes_before = graph.main().nodes.size();
  const auto needed = keep_outputs(graph, outputs);
  select_report report;
  report.dropped_nodes = nodes_before - graph.main().nodes.size();
  for (const output_column& output : columns.outputs) {
    if (output.tensor->output_count > 0) report.outputs.push_back(output.tensor->name);
  }
  for (value* input : graph.main().inputs) {
    if (needed.contains(input)) continue;
    report.dropped_inputs.push_back(input->name);
    graph.remove(*input);
  }
  graph.commit();
  return warned(std::move(report), model);
}

LABELFUSE_FUNCTION rename_report rename_outputs(model_ref model, const rename_options& options) {
  return detail::warned(detail::renaming(model, options).apply(), model);
}

LABELFUSE_FUNCTION recode_report recode_output(model_ref model, std::string_view column,
                                               const recode_options& options) {
  return detail::warned(detail::recode_column(model, column, options), model);
}

LABELFUSE_FUNCTION std::vector<unzipped_output> unzip_outputs(model_ref model,
                                                              const unzip_options& options) {
  using namespace detail;
  editor graph(model);
  std::vector<std::pair<value*, unzipped_output>> zipped;
  const column_map columns(graph.index);
  for (const output_column& output : columns.outputs) {
    const node* zip_map = zip_map_of(*output.tensor);
    if (zip_map == nullptr) continue;
    const raw_column labels = listed_classes(*zip_map);
    if (labels.size() == 0 || is_float(labels.type))
      defective(*zip_map->proto, {"has no class labels"});
    zipped.push_back({output.tensor, {output.tensor->name, to_any_column(labels)}});
  }
  if (zipped.empty()) return {};
  if (options.slot_names) {
    graph.read_tables();
    graph.opsets.require(graph.main(), opcode::label_encoder);
    if (graph.main().ml_opset == 1) graph.raise_ml_opset();
  }
  std::vector<unzipped_output> done;
  for (const auto& [tensor, output] : zipped) {
    unzip_output(graph, *tensor, output.labels.size());
    if (options.slot_names)
      add_carrier(graph, output.name, slot_names,
                  *cast_column(raw_of(output.labels), data_type::string));
    done.push_back(output);
  }
  graph.commit();
  return done;
}

LABELFUSE_FUNCTION std::vector<annotation_info> list_annotations(model_view model) {
  using namespace detail;
  model_index index(model);
  const column_map columns(index);
  std::vector<annotation_info> all;
  for (const output_column& output : columns.outputs) {
    for (const carrier& each : output.carriers) {
      const auto named = columns.matches(output.name);
      all.push_back(describe_carrier(
          named.size() == 1 && named[0] == &output ? output.name : output.tensor->name, each));
    }
  }
  for (const carrier& each : columns.orphans) all.push_back(describe_carrier(each.column, each));
  return all;
}

LABELFUSE_FUNCTION any_column read_annotation_items(model_view model, std::string_view column,
                                                    std::string_view kind) {
  using namespace detail;
  model_index index(model);
  const column_map columns(index);
  if (const carrier* found = find_carrier(columns, column, kind))
    return to_any_column(carried_items(*found));
  const output_column& output = columns.find(column);
  if (const auto labels = kind == slot_names ? numeric_classes(index, columns, output) : refusal{})
    return to_any_column(*labels);
  std::vector<std::string> held;
  held.reserve(columns.carriers.size());
  for (const carrier& each : columns.carriers) held.push_back(each.column + ' ' + each.kind);
  fail(errc::not_found, {"the column ", quote(column), " has no ", quote(kind)},
       {"the model has ", quote_all(held)});
}

LABELFUSE_FUNCTION bool remove_annotation(model_ref model, std::string_view column,
                                          std::string_view kind) {
  using namespace detail;
  editor graph(model);
  const column_map columns(graph.index);
  const carrier* found = find_carrier(columns, column, kind);
  if (found == nullptr) return false;
  erase_carrier(graph, *found->holder);
  graph.commit();
  return true;
}

LABELFUSE_FUNCTION void detail::shared::write_annotation_items(model_ref model,
                                                               std::string_view column,
                                                               std::string_view kind,
                                                               const any_column& items) {
  check_annotation(kind, raw_of(items));
  editor graph(model);
  graph.read_tables();
  add_carrier(graph, column, kind, raw_of(items));
  graph.commit();
}

}  // namespace labelfuse
