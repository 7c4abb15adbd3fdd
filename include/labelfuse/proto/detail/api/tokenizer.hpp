#pragma once

// The model that turns texts into character codes.

#include "labelfuse/proto/detail/api/node.hpp"
#include "labelfuse/proto/tokenizer.hpp"

namespace labelfuse {

LABELFUSE_FUNCTION onnx::ModelProto detail::shared::tokenizer_model(
    const any_encoder& codes, bool markers, const tokenizer_options& names) {
  check_end_names(names.input, names.output);

  const std::int64_t ml_opset = lowest_ml_opset(table_of(codes));
  onnx::ModelProto model = empty_model(ml_opset);
  set_opset(*model.mutable_opset_import(), contrib_domain, 1);
  onnx::GraphProto& graph = *model.mutable_graph();
  declare_tensor(*graph.add_input(), names.input, data_type::string, {-1, 1});
  declare_tensor(*graph.add_output(), names.output, codes.value_type(), {-1, -1});
  // Longer than both names, so equal to neither.
  const std::string inner = names.input + '.' + names.output;

  onnx::NodeProto& split = append_node(graph, "Tokenizer", {names.input}, inner + ".tokens");
  split.set_domain(std::string(contrib_domain));
  set_int(split, "mark", markers ? 1 : 0);
  set_int(split, "mincharnum", 1);
  put_attribute(split, "pad_value", attribute::STRING).set_s("");
  put_attribute(split, "separators", attribute::STRINGS).add_strings("");

  onnx::TensorProto& axes = *graph.add_initializer();
  write_tensor(axes, one_item(std::int64_t{1}), {1});
  axes.set_name(inner + ".axes");
  append_node(graph, "Squeeze", {split.output(0), axes.name()}, inner + ".characters");
  append_lookup(graph, table_of(codes), ml_opset, inner + ".characters", names.output);
  return model;
}

}  // namespace labelfuse
