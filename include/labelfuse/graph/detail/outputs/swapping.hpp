#pragma once

// Puts another tensor in the place of an output.

#include <string_view>

#include "labelfuse/graph/detail/outputs/selecting.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline void check_own_output(const value& output, std::string_view column) {
  if (output.is_input)
    fail(errc::unsupported, {"the output ", quote(column), " is an input too"},
         {"rename the output first"});
}

// `result` gets the name of `old`, and the shape that is declared for it.
inline void swap_output(editor& graph, value& old, value& result, data_type type) {
  value* named = &result;
  // One of ML.NET's counters is resolved by the Identity that makes the output, and by its input's
  // name.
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
  // The old tensor is no output any more, so ONNX Runtime could merge its maker with its readers.
  separation apart(graph);
  apart.watch(old);
  graph.rename({{named, old.name}});
  graph.replace_graph_output(old, named);
  graph.settle();
  apart.restore();
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
