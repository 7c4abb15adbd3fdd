#pragma once

// Encoders to nodes and models, and back.

#include "labelfuse/dynamic/detail/kernels.hpp"
#include "labelfuse/proto/detail/read_table.hpp"
#include "labelfuse/proto/detail/write_table.hpp"
#include "labelfuse/proto/node.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

inline void check_end_names(std::string_view input, std::string_view output) {
  if (input.empty() || output.empty() || input == output) {
    fail(errc::invalid_argument,
         {"the input and the output each need a name, and not the same one"});
  }
}

// ML opsets 4 and 5 came with IR versions 9 and 10.
inline onnx::ModelProto empty_model(std::int64_t ml_opset) {
  onnx::ModelProto model;
  model.set_ir_version(std::max<std::int64_t>(7, ml_opset + 5));
  model.set_producer_name("labelfuse");
  set_opset(*model.mutable_opset_import(), "", 13);
  set_opset(*model.mutable_opset_import(), ml_domain, ml_opset);
  model.mutable_graph()->set_name("labelfuse");
  return model;
}

// One encoder, between Casts for the types that have no kernel.
inline void append_lookup(onnx::GraphProto& graph, lookup_table entries, std::int64_t ml_opset,
                          std::string input, const std::string& output) {
  const data_type value = entries.outcomes().type;
  const auto fresh = [&](std::string name) {
    while (name == graph.input(0).name()) name += '_';
    return name;
  };
  const auto cast = [&](const std::string& from, const std::string& to, data_type type) {
    set_int(append_node(graph, "Cast", {from}, to), "to", static_cast<int>(type));
  };
  const raw_column& keys = entries.keys();
  if (!keys.is_text() && !is_float(keys.type) && keys.type != data_type::int64) {
    entries = {{data_type::int64, keys.words}, entries.outcomes(), entries.rules()};
    cast(input, fresh(output + ".keys"), data_type::int64);
    input = fresh(output + ".keys");
  }
  if (const auto stored = storable_values(entries.keys().type, entries.outcomes(), ml_opset)) {
    entries = entries.with_outcomes(*stored);
  }
  check_writable(entries, ml_opset);
  const std::string found = entries.outcomes().type == value ? output : fresh(output + ".values");
  onnx::NodeProto& node = append_node(graph, "", {input}, found);
  node.set_name("encoder");
  write_table(node, entries, ml_opset);
  if (found != output) cast(found, output, value);
}

}  // namespace detail::inline LABELFUSE_BUILD

LABELFUSE_FUNCTION any_encoder read_encoder(const onnx::NodeProto& node, std::int64_t ml_opset,
                                            data_type input) {
  if (!detail::is_lookup(node)) {
    detail::fail(errc::invalid_argument, {detail::describe(node), " is not an encoder"});
  }
  const auto entries =
      detail::read_table(node, nullptr, ml_opset,
                         input == data_type::unknown ? detail::key_type_by_spec(node) : input);
  if (!entries) {
    detail::fail(errc::unsupported,
                 {detail::describe(node), " cannot be read: ", entries.why().reason});
  }
  return detail::to_any_encoder(*entries);
}

LABELFUSE_FUNCTION onnx::NodeProto make_node(const any_encoder& source, std::string_view input,
                                             std::string_view output, std::int64_t ml_opset) {
  detail::check_writable(detail::table_of(source), ml_opset);
  onnx::NodeProto node;
  node.add_input(std::string(input));
  node.add_output(std::string(output));
  detail::write_table(node, detail::table_of(source), ml_opset);
  return node;
}

LABELFUSE_FUNCTION onnx::ModelProto make_model(const any_encoder& source,
                                               const model_options& options) {
  detail::check_end_names(options.input, options.output);
  const detail::lookup_table& entries = detail::table_of(source);
  const std::int64_t ml_opset =
      options.ml_opset != 0 ? options.ml_opset : detail::lowest_ml_opset(entries);
  onnx::ModelProto model =
      detail::empty_model(std::clamp<std::int64_t>(ml_opset, 1, detail::newest_ml_opset));
  onnx::GraphProto& graph = *model.mutable_graph();
  detail::declare_tensor(*graph.add_input(), options.input, source.key_type(), {-1});
  detail::declare_tensor(*graph.add_output(), options.output, source.value_type(), {-1});
  detail::append_lookup(graph, entries, ml_opset, options.input, options.output);
  return model;
}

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
