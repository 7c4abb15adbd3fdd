#pragma once

// Puts another tensor in the place of an output.

#include <string_view>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/ir/editor/new_nodes.hpp"
#include "labelfuse/ir/mlnet_names.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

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
