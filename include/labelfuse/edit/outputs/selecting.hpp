#pragma once

// Changes which tensors are outputs: drops some, or puts another in the place of one.

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "labelfuse/ir/editor/editor.hpp"
#include "labelfuse/ir/mlnet_names.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Drops every other output, and the nodes and initializers that only those needed. Returns the
// tensors that are still needed.
inline std::unordered_set<const value*> keep_outputs(
    editor& graph, const std::vector<const output_column*>& outputs) {
  scope& main = graph.main();
  std::unordered_set<const value*> needed;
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
  for (node* each : std::vector(main.nodes.rbegin(), main.nodes.rend())) {
    const auto is_needed = [&](const value* output) {
      return output != nullptr && needed.contains(output);
    };
    if (std::ranges::any_of(each->outputs, is_needed)) {
      needed.insert(each->inputs.begin(), each->inputs.end());
      needed.insert(each->captures.begin(), each->captures.end());
    } else {
      graph.erase(*each);
    }
  }
  for (const auto* constants : {&main.initializers, &main.sparse_initializers}) {
    for (value* constant : *constants) {
      if (!needed.contains(constant) && !constant->is_input) graph.remove(*constant);
    }
  }
  // With fewer outputs ONNX Runtime optimises more, anywhere in the graph.
  for (const value* described : main.value_infos) graph.doubt_shape(*described);
  return needed;
}

inline void check_own_output(const value& output, std::string_view column) {
  if (output.is_input)
    fail(errc::unsupported, {"the output ", quote(column), " is an input too"},
         {"rename the output first"});
}

// `result` gets the name of `old`, and the shape that is declared for it.
inline void swap_output(editor& graph, value& old, value& result, data_type type) {
  value* named = &result;
  // `rename --restore` knows that ML.NET's Label1 is the column Label because it is
  // Identity(Label0). So such an output keeps its Identity, and the name of that node's input.
  const value* counted_from = counter_stems(old).empty() ? nullptr : &old.producer->in();
  if (counted_from != nullptr && !counted_from->is_input && counted_from->output_count == 0) {
    graph.rename({{&result, counted_from->name}});
    named = &add_operation(graph, graph.main(), nullptr, operation(opcode::identity), {&result},
                           graph.add_value(graph.main(), "recoded"))
                 .out();
  }
  graph.redeclare(old, [&](onnx::TypeProto& declared) {
    declared.mutable_tensor_type()->set_elem_type(static_cast<int>(type));
  });
  graph.rename({{named, old.name}});
  graph.replace_graph_output(old, named);
  graph.settle();
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
