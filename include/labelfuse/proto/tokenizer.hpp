#pragma once

#include <cstdint>
#include <string>

#include "labelfuse/characters.hpp"
#include "labelfuse/proto/node.hpp"

namespace labelfuse {

struct tokenizer_options {
  /// UTF-8; if empty, ML.NET's full range.
  std::string alphabet{};
  std::string input = "text";
  std::string output = "codes";
};

namespace detail::inline LABELFUSE_BUILD {

inline onnx::ModelProto tokenizer_model(const any_encoder& codes, bool markers,
                                        const tokenizer_options& names) {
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

}  // namespace detail::inline LABELFUSE_BUILD

/// A model from texts, shaped `[rows, 1]`, to their character codes, padded to the longest row.
/// With the default options it gives ML.NET's codes. It uses ONNX Runtime's own Tokenizer operator.
/// Throws `error` as the character builders do.
template <code_type V = std::uint16_t>
  requires tensor_element<V>
LABELFUSE_API onnx::ModelProto make_character_tokenizer(const character_options<V>& coding = {},
                                                        const tokenizer_options& options = {}) {
  return detail::tokenizer_model(options.alphabet.empty()
                                     ? make_mlnet_character_encoder(coding)
                                     : make_character_encoder(options.alphabet, coding),
                                 coding.markers, options);
}

}  // namespace labelfuse
