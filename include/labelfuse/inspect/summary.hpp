#pragma once

// What a model takes, gives and holds.

#include <cstddef>

#include "labelfuse/edit/outputs/carriers.hpp"
#include "labelfuse/edit/outputs/unzipping.hpp"
#include "labelfuse/inspect/table_list.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline std::string type_text(const onnx::TypeProto& type) {
  if (type.has_sequence_type())
    return concat({"sequence<", type_text(type.sequence_type().elem_type()), ">"});
  if (type.has_map_type())
    return concat({"map<", type_name(to_data_type(type.map_type().key_type())), ",",
                   type_text(type.map_type().value_type()), ">"});
  const std::int32_t element = type.tensor_type().elem_type();
  return element != 0 ? std::string(type_name(to_data_type(element))) : "other";
}

inline tensor_info describe_tensor(const onnx::ValueInfoProto& declared) {
  const auto& tensor = declared.type().tensor_type();
  tensor_info info;
  info.name = declared.name();
  info.type = type_text(declared.type());
  if (!tensor.has_shape()) return info;
  dims& shape = info.shape.emplace();
  for (const auto& dim : tensor.shape().dim())
    shape.push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : open_dim);
  return info;
}

inline model_summary summarize(model_view model) {
  indexed_tables encoders(model);
  model_summary summary;
  const scope& main = encoders.index.main();
  for (std::size_t at = 0; at < main.inputs.size(); ++at) {
    if (main.inputs[at]->tensor == nullptr)
      summary.inputs.push_back(describe_tensor(main.graph->input(static_cast<int>(at))));
  }
  const column_map columns(encoders.index);
  for (const output_column& column : columns.outputs) {
    tensor_info& output = summary.outputs.emplace_back(describe_tensor(*column.declared));
    output.is_zipped = zip_map_of(*column.tensor) != nullptr;
    for (const carrier& each : column.carriers)
      output.annotations.push_back(describe_carrier(column.name, each));
  }
  for (const listed_table& each : encoders.list.tables) {
    table_info& info = summary.tables.emplace_back();
    info.name = each.name;
    info.column = each.column ? each.column->name() : "";
    info.is_one_hot = each.holder->op == opcode::one_hot;
    info.refuses_unknown = refuses_unknown(*each.holder);
    recover_from([&] { info.table = read_any_table(*each.holder); },
                 [&](const error& problem) { info.problem = problem.what(); });
  }
  return summary;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
