#pragma once

// Made-up graphs, a line for each node.

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/proto/detail/write_table.hpp"
#include "support/runtime.hpp"

namespace support {

using labelfuse::data_type;
using labelfuse::detail::raw_column;
using names = std::vector<std::string>;

inline raw_column texts(const std::vector<std::string>& items) {
  return labelfuse::detail::column_of(items);
}
inline raw_column ints(const std::vector<std::int64_t>& items) {
  return labelfuse::detail::column_of(items);
}
inline raw_column floats(const std::vector<float>& items) {
  return labelfuse::detail::column_of(items);
}
inline raw_column doubles(const std::vector<double>& items) {
  return labelfuse::detail::column_of(items);
}

struct attr {
  using proto_type = onnx::AttributeProto;

  attr(const char* name, std::int64_t number) : attr(name, proto_type::INT) { proto.set_i(number); }
  attr(const char* name, int number) : attr(name, std::int64_t{number}) {}
  attr(const char* name, data_type type) : attr(name, static_cast<int>(type)) {}
  attr(const char* name, float number) : attr(name, proto_type::FLOAT) { proto.set_f(number); }
  attr(const char* name, const char* text) : attr(name, proto_type::STRING) { proto.set_s(text); }
  attr(const char* name, const onnx::GraphProto& graph) : attr(name, proto_type::GRAPH) {
    *proto.mutable_g() = graph;
  }
  // A tensor if the name ends in _tensor or is "value", and otherwise a list.
  attr(const char* name, const raw_column& items) {
    onnx::NodeProto holder;
    const std::string_view given = name;
    labelfuse::detail::write_list(holder, "", items,
                                  {.as_tensor = given.ends_with("_tensor") || given == "value"});
    proto = holder.attribute(0);
    proto.set_name(name);
  }

  proto_type proto;

 private:
  attr(const char* name, proto_type::AttributeType type) {
    proto.set_name(name);
    proto.set_type(type);
  }
};

struct split {
  std::int64_t feature;
  std::string mode;
  float threshold;
  bool missing_is_true = false;
};

class graph_builder {
 public:
  // Tensors are named `prefix` and a number.
  explicit graph_builder(std::int64_t ml = 2, std::string prefix = "t")
      : ml_opset(ml), prefix_(std::move(prefix)) {
    graph.set_name(prefix_);
  }

  std::string input(const std::string& name, data_type type,
                    const std::optional<shape>& dims = shape{-1, 1}) {
    declare(*graph.add_input(), name, type, dims);
    return name;
  }

  void output(const std::string& name, data_type type, const std::optional<shape>& dims = {}) {
    declare(*graph.add_output(), name, type, dims);
  }

  void value_info(const std::string& name, data_type type, const std::optional<shape>& dims) {
    declare(*graph.add_value_info(), name, type, dims);
  }

  std::string constant(const raw_column& items, const shape& dims = {}) {
    onnx::TensorProto& tensor = *graph.add_initializer();
    labelfuse::detail::write_tensor(tensor, items, dims);
    tensor.set_name(next_name());
    return tensor.name();
  }

  std::string list(const shape& numbers) {
    return constant(ints(numbers), {static_cast<std::int64_t>(numbers.size())});
  }

  // `type` is "Cast", or "ml.Scaler" for the ML domain.
  std::string op(std::string_view type, const names& inputs,
                 const std::vector<attr>& attributes = {}, const std::string& output = {}) {
    onnx::NodeProto& node = *graph.add_node();
    if (type.starts_with("ml.")) node.set_domain("ai.onnx.ml");
    node.set_op_type(std::string(type.substr(type.starts_with("ml.") ? 3 : 0)));
    for (const std::string& name : inputs) node.add_input(name);
    for (const attr& each : attributes) *node.add_attribute() = each.proto;
    node.add_output(output.empty() ? next_name() : output);
    return node.output(0);
  }

  // The last of `outcomes` is the default.
  std::string encoder(const std::string& from, const raw_column& keys, const raw_column& outcomes,
                      const std::string& output = {}) {
    std::string name = op("ml.LabelEncoder", {from}, {}, output);
    labelfuse::detail::write_table(
        last(), {keys, outcomes, labelfuse::detail::rules_under(ml_opset)}, ml_opset);
    return name;
  }

  std::string cast(const std::string& from, data_type to) {
    return op("Cast", {from}, {{"to", to}});
  }
  // Of a function that `add_function` made.
  std::string call(const std::string& function, const std::string& from,
                   const std::string& output = {}) {
    std::string name = op(function, {from}, {}, output);
    last().set_domain("local");
    return name;
  }
  std::string concat(const names& parts, int axis = 1) {
    return op("Concat", parts, {{"axis", axis}});
  }
  std::string pick(const std::string& from, std::int64_t column) {
    return op("ml.ArrayFeatureExtractor", {from, list({column})});
  }

  // A tree of one split for each. Each leaf has a weight of its own.
  std::string stumps(const std::string& matrix, const std::vector<split>& splits) {
    std::map<std::string, shape> lists;
    names modes;
    std::vector<float> thresholds;
    std::vector<float> weights;
    const auto extend = [&](const char* name, const shape& numbers) {
      lists[name].insert(lists[name].end(), numbers.begin(), numbers.end());
    };
    for (std::int64_t tree = 0; const split& each : splits) {
      extend("nodes_treeids", {tree, tree, tree});
      extend("nodes_nodeids", {0, 1, 2});
      extend("nodes_featureids", {each.feature, 0, 0});
      extend("nodes_truenodeids", {1, 0, 0});
      extend("nodes_falsenodeids", {2, 0, 0});
      extend("nodes_missing_value_tracks_true", {each.missing_is_true ? 1 : 0, 0, 0});
      extend("target_treeids", {tree, tree});
      extend("target_nodeids", {1, 2});
      extend("target_ids", {0, 0});
      modes.insert(modes.end(), {each.mode, "LEAF", "LEAF"});
      thresholds.insert(thresholds.end(), {each.threshold, 0, 0});
      const auto number = static_cast<float>(++tree);
      weights.insert(weights.end(), {number, 1 / (number + 1)});
    }
    std::vector<attr> attributes{{"n_targets", 1},
                                 {"nodes_modes", texts(modes)},
                                 {"nodes_values", floats(thresholds)},
                                 {"target_weights", floats(weights)}};
    for (const auto& [name, numbers] : lists) attributes.emplace_back(name.c_str(), ints(numbers));
    return op("ml.TreeEnsembleRegressor", {matrix}, attributes);
  }

  onnx::NodeProto& last() { return *graph.mutable_node(graph.node_size() - 1); }

  [[nodiscard]] onnx::ModelProto model() const {
    onnx::ModelProto made;
    made.set_ir_version(9);
    labelfuse::detail::set_opset(*made.mutable_opset_import(), "", opset);
    if (ml_opset != 0)
      labelfuse::detail::set_opset(*made.mutable_opset_import(), "ai.onnx.ml", ml_opset);
    *made.mutable_graph() = graph;
    return made;
  }

  // The model with one more output.
  onnx::ModelProto ending_in(const std::string& name, data_type type) {
    output(name, type);
    return model();
  }

  onnx::GraphProto graph;
  std::int64_t ml_opset;
  std::int64_t opset = 19;

 private:
  static void declare(onnx::ValueInfoProto& info, const std::string& name, data_type type,
                      const std::optional<shape>& dims) {
    labelfuse::detail::declare_tensor(info, name, type, dims.value_or(shape{}));
    if (!dims) info.mutable_type()->mutable_tensor_type()->clear_shape();
  }

  std::string next_name() { return labelfuse::detail::concat({prefix_, count_++, "_"}); }

  std::string prefix_;
  std::size_t count_ = 0;
};

// Makes `body` the function local.<name> of the model, from "in" to `result`.
inline void add_function(onnx::ModelProto& model, const std::string& name,
                         const graph_builder& body, const std::string& result) {
  onnx::FunctionProto& function = *model.add_functions();
  function.set_name(name);
  function.set_domain("local");
  function.add_input("in");
  function.add_output(result);
  *function.mutable_node() = body.graph.node();
  *function.mutable_opset_import() = body.model().opset_import();
  labelfuse::detail::set_opset(*model.mutable_opset_import(), "local", 1);
}

}  // namespace support
