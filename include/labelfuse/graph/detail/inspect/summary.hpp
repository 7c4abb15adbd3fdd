#pragma once

// What a model takes, gives and holds.

#include <cstddef>

#include "labelfuse/graph/detail/inspect/encoder_list.hpp"
#include "labelfuse/graph/detail/outputs/carriers.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline tensor_info describe_tensor(const onnx::ValueInfoProto& declared) {
  const auto& tensor = declared.type().tensor_type();
  tensor_info info;
  info.name = declared.name();
  info.type = tensor.elem_type() != 0 ? type_name(to_data_type(tensor.elem_type())) : "other";
  if (!tensor.has_shape()) return info;
  dims& shape = info.shape.emplace();
  for (const auto& dim : tensor.shape().dim())
    shape.push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : open_dim);
  return info;
}

inline model_summary summarize(const onnx::ModelProto& model) {
  encoder_list encoders(model);
  model_summary summary;
  const scope& main = encoders.index.main();
  for (std::size_t at = 0; at < main.inputs.size(); ++at) {
    if (main.inputs[at]->tensor == nullptr)
      summary.inputs.push_back(describe_tensor(model.graph().input(static_cast<int>(at))));
  }
  const column_map columns(encoders.index);
  for (const output_column& column : columns.outputs) {
    tensor_info& output = summary.outputs.emplace_back(describe_tensor(*column.declared));
    for (const carrier& each : column.carriers)
      output.annotations.push_back(describe_carrier(column.name, each));
  }
  for (std::size_t at = 0; at < encoders.nodes.size(); ++at) {
    table_info& info = summary.tables.emplace_back();
    info.name = encoders.names[at];
    recover_from([&] { info.table = encoder_list::read(*encoders.nodes[at]); },
                 [&](const error& problem) { info.problem = problem.what(); });
  }
  return summary;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
