#pragma once

// Drops outputs, and all that only they needed.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/edit/new_nodes.hpp"
#include "labelfuse/graph/detail/outputs/columns.hpp"
#include "labelfuse/graph/report.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// ONNX Runtime may merge a tensor's maker with its reader once nothing else needs the tensor, and a
// selection has to take such needs away. This gives the tensor a new one, or says that it cannot.
class separation {
 public:
  // Before anything is dropped.
  explicit separation(editor& graph) : graph_(&graph) {
    for (const value& tensor : graph.index.values()) {
      const bool is_half = tensor.tensor != nullptr && is_half_float(tensor.tensor->data_type());
      has_half_floats_ = has_half_floats_ || is_half;
    }
    for (const scope& level : graph.index.scopes())
      has_half_floats_ = has_half_floats_ || declares_half_floats(level);
  }

  // Call it for each tensor that is about to lose a reader, or its place among the outputs.
  void watch(value& tensor) {
    if (!watched_.insert(tensor) || tensor.producer == nullptr) return;
    const readers_past readers = final_readers(tensor);
    // With nothing but Casts to read it, the runtime may have skipped its maker already.
    const bool was_needed = readers.is_output || !std::ranges::all_of(readers.nodes, may_be_cast) ||
                            merging_of(source_of(tensor)) != merging::plain;
    tensors_.emplace_back(&tensor, was_needed);
  }

  std::vector<std::string> restore() {
    std::vector<std::string> warnings;
    const scope& main = graph_->main();
    for (const auto& [tensor, was_needed] : tensors_) {
      if (tensor->removed || tensor->uses.empty()) continue;
      const bool has_type = tensor->known.type != data_type::unknown;
      if (!is_exposed(*tensor) && (has_type || !has_half_floats_)) continue;
      if (has_type && was_needed && graph_->opsets.can_write(main, opcode::size)) {
        keep_apart(*graph_, *tensor);
        continue;
      }
      warnings.push_back(concat({"ONNX Runtime may now merge ", describe(*tensor->producer->proto),
                                 " with ", describe(*tensor->uses[0].reader->proto),
                                 ", which can change the last bits of an answer; compare the two "
                                 "models, or keep an output that reads ",
                                 quote(tensor->name)}));
    }
    return warnings;
  }

 private:
  static bool is_half_float(std::int64_t type) {
    return type == onnx::TensorProto::FLOAT16 || type == onnx::TensorProto::BFLOAT16;
  }

  static bool declares_half_floats(const scope& level) {
    const auto makes_them = [](const node* each) {
      return is_half_float(int_attribute(*each->proto, "to", 0)) ||
             is_half_float(int_attribute(*each->proto, "dtype", 0));
    };
    const auto is_half = [](const onnx::ValueInfoProto& info) {
      return is_half_float(info.type().tensor_type().elem_type());
    };
    return std::ranges::any_of(level.nodes, makes_them) ||
           (level.graph != nullptr && (std::ranges::any_of(level.graph->input(), is_half) ||
                                       std::ranges::any_of(level.graph->output(), is_half)));
  }

  editor* graph_;
  id_set<value> watched_;
  std::vector<std::pair<value*, bool>> tensors_;
  bool has_half_floats_ = false;
};

struct kept_part {
  std::unordered_set<const value*> tensors;  // all that is still needed
  std::vector<std::string> warnings;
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

  separation apart(graph);
  std::vector<std::size_t> dropped_outputs;
  for (std::size_t at = 0; at < main.outputs.size(); ++at) {
    if (main.outputs[at] == nullptr || needed.contains(main.outputs[at])) continue;
    dropped_outputs.push_back(at);
    apart.watch(*main.outputs[at]);
  }
  needed.insert(graph.index.trained.begin(), graph.index.trained.end());
  std::vector<node*> doomed;
  for (node* each : std::vector(main.nodes.rbegin(), main.nodes.rend())) {
    const bool stays = std::ranges::any_of(each->outputs, [&](const value* output) {
      return output != nullptr && needed.contains(output);
    });
    if (!stays) doomed.push_back(each);
    for (const auto* read : {&each->inputs, &each->captures}) {
      for (value* tensor : *read) {
        if (tensor != nullptr) stays ? void(needed.insert(tensor)) : apart.watch(*tensor);
      }
    }
  }
  for (const std::size_t at : dropped_outputs) graph.set_graph_output(at, nullptr);
  for (node* each : doomed) graph.erase(*each);
  for (const auto* constants : {&main.initializers, &main.sparse_initializers}) {
    for (value* constant : *constants) {
      if (!needed.contains(constant) && !constant->is_input) graph.remove(*constant);
    }
  }
  // With fewer outputs ONNX Runtime optimises more, anywhere in the graph.
  for (const value* described : main.value_infos) graph.doubt_shape(*described);
  kept.warnings = apart.restore();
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
  select_report report{.outputs = {},
                       .dropped_inputs = {},
                       .dropped_nodes = kept.dropped_nodes,
                       .warnings = kept.warnings};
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
