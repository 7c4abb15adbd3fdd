#pragma once

// Drops outputs, and all that only they needed.

#include <algorithm>
#include <cstddef>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/ir/editor/new_nodes.hpp"
#include "labelfuse/ir/mlnet_names.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct kept_part {
  std::unordered_set<const value*> tensors;  // all that is still needed
  std::size_t dropped_nodes = 0;
};

// Drops every other output, and the nodes and initializers that only those needed.
inline kept_part keep_outputs(editor& graph, const std::vector<const output_column*>& outputs) {
  scope& main = graph.main();
  kept_part kept;
  auto& needed = kept.tensors;
  for (const output_column* output : outputs) {
    needed.insert(output->tensor);
    for (const carrier& each : output->carriers)
      needed.insert(each.holder->outputs.begin(), each.holder->outputs.end());
  }

  for (std::size_t at = 0; at < main.outputs.size(); ++at) {
    if (main.outputs[at] != nullptr && !needed.contains(main.outputs[at]))
      graph.set_graph_output(at, nullptr);
  }
  needed.insert(graph.index.trained.begin(), graph.index.trained.end());
  std::vector<node*> doomed;
  for (node* each : std::vector(main.nodes.rbegin(), main.nodes.rend())) {
    const bool stays = std::ranges::any_of(each->outputs, [&](const value* output) {
      return output != nullptr && needed.contains(output);
    });
    if (!stays) doomed.push_back(each);
    for (const auto* read : {&each->inputs, &each->captures}) {
      if (stays) needed.insert(read->begin(), read->end());
    }
  }
  for (node* each : doomed) graph.erase(*each);
  for (const auto* constants : {&main.initializers, &main.sparse_initializers}) {
    for (value* constant : *constants) {
      if (!needed.contains(constant) && !constant->is_input) graph.remove(*constant);
    }
  }
  // With fewer outputs ONNX Runtime optimises more, anywhere in the graph.
  for (const value* described : main.value_infos) graph.doubt_shape(*described);
  kept.dropped_nodes = doomed.size();
  return kept;
}

inline select_report select_columns(model_ref model, const std::vector<std::string>& names) {
  if (names.empty()) fail(errc::invalid_argument, {"no output is kept"}, {"name at least one"});
  editor graph(model);
  const column_map columns(graph.index);
  std::vector<const output_column*> outputs;
  outputs.reserve(names.size());
  for (const std::string& name : names) outputs.push_back(&columns.find(name));

  const kept_part kept = keep_outputs(graph, outputs);
  select_report report{.outputs = {}, .dropped_inputs = {}, .dropped_nodes = kept.dropped_nodes};
  for (const output_column& output : columns.outputs) {
    if (output.tensor->output_count > 0) report.outputs.push_back(output.tensor->name);
  }
  for (value* input : graph.main().inputs) {
    if (kept.tensors.contains(input)) continue;
    report.dropped_inputs.push_back(input->name);
    graph.remove(*input);
  }
  graph.commit();
  return report;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
