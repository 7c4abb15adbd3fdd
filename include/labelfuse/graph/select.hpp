#pragma once

#include <cstddef>
#include <string>
#include <unordered_set>
#include <vector>

#include "labelfuse/graph/detail/columns.hpp"
#include "labelfuse/graph/detail/editor.hpp"

namespace labelfuse {

struct select_report {
  std::vector<std::string> outputs;  ///< the full names of those that were kept
  std::vector<std::string> dropped_inputs;
  std::size_t dropped_nodes = 0;
};

namespace detail {

// Drops every other output, and the nodes and initializers that only those needed.
// Returns the tensors that are still needed.
inline std::unordered_set<const value*> keep_outputs(
    editor& graph, const std::vector<const output_column*>& kept) {
  scope& main = graph.main();
  std::unordered_set<const value*> needed;
  for (const output_column* output : kept) {
    needed.insert(output->tensor);
    for (const carrier& each : output->carriers)
      needed.insert(each.holder->outputs.begin(), each.holder->outputs.end());
  }
  for (value*& output : main.outputs) {
    if (output == nullptr || needed.contains(output)) continue;
    output->near_edit = true;
    --std::exchange(output, nullptr)->output_count;
  }
  needed.erase(nullptr);
  for (node* each : std::vector(main.nodes.rbegin(), main.nodes.rend())) {
    if (std::ranges::none_of(each->outputs,
                             [&](const value* output) { return needed.contains(output); })) {
      graph.erase(*each);
      continue;
    }
    needed.insert(each->inputs.begin(), each->inputs.end());
    needed.insert(each->captures.begin(), each->captures.end());
    needed.erase(nullptr);
  }
  for (const auto* constants : {&main.initializers, &main.sparse_initializers}) {
    for (value* constant : *constants) {
      if (!needed.contains(constant) && !constant->is_input) graph.remove(*constant);
    }
  }
  // With fewer outputs ONNX Runtime optimises more, and may then fuse encoders wrongly, or act on
  // a wrong declared shape.
  spread_edits(graph.values());
  for (node* each : graph.all_nodes()) {
    if (!each->is_lookup() || each->home->ml_opset < 4 || !each->out().near_edit) continue;
    each->table = read_node_table(*each);
    if (each->table) shield(*each);
  }
  for (value* described : main.value_infos) described->near_edit = true;
  return needed;
}

}  // namespace detail

/// Keeps these outputs, their annotations, and the nodes, initializers and inputs that they need.
/// Each name is an output's full name or its column name; outputs keep their order.
/// Throws `error`, with the model unchanged, on an unknown name or an empty list, or if an encoder
/// that loses a reader is defective.
inline select_report select_outputs(onnx::ModelProto& model,
                                    const std::vector<std::string>& names) {
  if (names.empty()) detail::fail(errc::invalid_argument, {"no output is kept; name at least one"});
  detail::editor graph(model);
  const detail::column_map columns(graph);
  std::vector<const detail::output_column*> kept;
  kept.reserve(names.size());
  for (const std::string& name : names) kept.push_back(&columns.find(name));

  select_report report;
  const std::size_t nodes_before = graph.main().nodes.size();
  const auto needed = detail::keep_outputs(graph, kept);
  report.dropped_nodes = nodes_before - graph.main().nodes.size();
  for (const detail::output_column& output : columns.outputs) {
    if (output.tensor->output_count > 0) report.outputs.push_back(output.tensor->name);
  }
  for (detail::value* input : graph.main().inputs) {
    if (needed.contains(input)) continue;
    report.dropped_inputs.push_back(input->name);
    graph.remove(*input);
  }
  graph.commit();
  return report;
}

}  // namespace labelfuse
