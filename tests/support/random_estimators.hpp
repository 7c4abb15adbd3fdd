#pragma once

// Random trees, links and reductions on a matrix.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "support/forest.hpp"
#include "support/random_readers.hpp"

namespace support {

class random_estimators {
 public:
  random_estimators(graph_builder& graph, random_values& random, std::string matrix, data_type type,
                    std::int64_t width)
      : graph_(&graph), random_(&random), matrix_(std::move(matrix)), type_(type), width_(width) {}

  // Two scores and no label, or three scores and a label.
  std::pair<std::string, std::string> trees() {
    if (graph_->ml_opset == 5) return {stumps(), ""};
    forest all;
    for (auto count = random_->one_of<int>({1, 3, 11}); count > 0; --count) {
      subtree(all, 1 + random_->below(5));
      all.end_tree();
    }
    const std::string first = all.add_to(*graph_, matrix_);
    onnx::NodeProto& node = graph_->last();
    if (random_->one_in(2)) {
      const auto* const how = random_->one_of<const char*>({"SUM", "SUM", "AVERAGE", "MIN", "MAX"});
      *node.add_attribute() = attr("aggregate_function", how).proto;
      return {first, ""};
    }
    node.set_op_type("TreeEnsembleClassifier");
    for (onnx::AttributeProto& each : *node.mutable_attribute()) {
      if (each.name() == "n_targets") each = attr("classlabels_int64s", ints({2, 0, 7})).proto;
      if (each.name().starts_with("target_")) each.set_name("class_" + each.name().substr(7));
    }
    *node.add_attribute() = attr("base_values", weights(3)).proto;
    node.add_output(first + "scores");
    return {node.output(1), first};
  }

  // Floats that may round differently from the runtime's.
  std::string rounding(bool has_infinities) {
    if (!has_infinities && random_->one_in(2)) return random_->one_in(3) ? machine() : layer();
    const std::size_t kind = random_->below(8);
    if (kind == 0)
      return graph_->op(
          random_->one_of<std::string>({"Exp", "Log", "Tanh", "Sigmoid", "Softmax", "LogSoftmax"}),
          {matrix_});
    if (kind == 1)
      return graph_->op(random_->one_of<std::string>(
                            {"ReduceSum", "ReduceMean", "ReduceL1", "ReduceL2", "ReduceLogSumExp"}),
                        {matrix_, graph_->list({-1})}, {{"keepdims", random_->between(0, 1)}});
    if (kind == 2)
      return graph_->op("ml.Normalizer", {matrix_},
                        {{"norm", random_->one_of<const char*>({"MAX", "L1", "L2"})}});
    if (kind == 3 && random_->one_in(2))
      return graph_->op("Pow", {matrix_, graph_->constant(floats({halves()}))});
    if (kind == 3) {
      const std::string two = graph_->op("Gather", {matrix_, graph_->list({0, -1})}, {{"axis", 1}});
      return graph_->op("ReduceProd", {two, graph_->list({1})});
    }
    random_readers readers(*graph_, *random_, matrix_, width_);
    // Support vectors are added up beforehand, so an infinity may stay one where the runtime has
    // NaN.
    if (kind > 4 && !has_infinities) return readers.any();
    if (kind > 5) return kind == 6 ? readers.glm() : readers.calibrated();
    const std::int64_t count = random_->between(1, 23);
    return graph_->op(
        "ml.LinearRegressor", {matrix_},
        {{"targets", count},
         {"coefficients", weights(count * width_)},
         {"intercepts", weights(count)},
         {"post_transform", random_->one_of<const char*>({"NONE", "LOGISTIC", "SOFTMAX"})}});
  }

 private:
  float halves() { return static_cast<float>(random_->between(-2, 4)) / 2; }
  float weight() { return static_cast<float>(random_->between(-999, 999)) / 997; }

  raw_column weights(std::int64_t count) {
    std::vector<float> numbers(static_cast<std::size_t>(count));
    for (float& each : numbers) each = weight();
    return floats(numbers);
  }

  std::string layer() {
    const auto line = [&] { return graph_->constant(weights(width_), {width_}); };
    const std::size_t kind = random_->below(11);
    if (kind == 0) {
      // The runtime crashes on an axis that is stored as raw bytes.
      const std::string axis =
          graph_->op("Constant", {}, {{"value", labelfuse::detail::one_item(std::int32_t{-1})}});
      onnx::TensorProto& stored = *graph_->last().mutable_attribute(0)->mutable_t();
      stored.clear_raw_data();
      stored.clear_int32_data();
      stored.add_int32_data(-1);
      const std::string cube = graph_->op("ExpandDims", {matrix_, axis});
      graph_->last().set_domain("com.microsoft");
      names inputs{random_->one_in(2) ? matrix_ : graph_->concat({cube, cube}, 2)};
      while (inputs.size() < 4) inputs.push_back(line());
      inputs.push_back(graph_->op("Abs", {line()}));
      return graph_->op("BatchNormalization", inputs, {{"epsilon", 0.01F}});
    }
    if (kind == 1) {
      names inputs{matrix_, line()};
      if (random_->one_in(2)) inputs.push_back(line());
      return graph_->op("LayerNormalization", inputs, {{"epsilon", 0.1F}});
    }
    if (kind == 2) return graph_->op("PRelu", {matrix_, line()});
    if (kind == 3) {
      graph_->opset = 20;
      return graph_->op("Gelu", {matrix_},
                        {{"approximate", random_->one_of<const char*>({"none", "tanh"})}});
    }
    const names with_alpha{"Elu", "Selu", "Celu", "HardSigmoid", "ThresholdedRelu"};
    if (kind == 4) return graph_->op(random_->one_of(with_alpha), {matrix_}, {{"alpha", 0.5F}});
    // The runtime's Erf makes 1 of NaN.
    if (kind == 5)
      return graph_->op("Erf",
                        {graph_->op("Where", {graph_->op("IsNaN", {matrix_}), line(), matrix_})});
    if (kind < 8) return graph_->op(random_->one_of(with_alpha), {matrix_});
    return graph_->op(
        random_->one_of<std::string>({"Softplus", "Softsign", "HardSwish", "Mish", "Dropout"}),
        {matrix_});
  }

  // An SVM with a kernel. Its gamma keeps the kernels near 1.
  std::string machine() {
    const std::int64_t classes = random_->between(1, 4);
    const std::int64_t pairs = std::max<std::int64_t>(classes * (classes - 1) / 2, 1);
    shape per_class(static_cast<std::size_t>(classes));
    std::int64_t count = 0;
    for (std::int64_t& each : per_class) count += each = random_->between(1, 3);
    std::vector<attr> attributes{
        {"kernel_type", random_->one_of<const char*>({"LINEAR", "POLY", "RBF", "SIGMOID"})},
        {"kernel_params", floats({0.5F / static_cast<float>(width_), halves(),
                                  static_cast<float>(random_->between(1, 5))})},
        {"support_vectors", weights(count * width_)},
        {"coefficients", weights(count * std::max<std::int64_t>(classes - 1, 1))},
        {"rho", weights(pairs)}};
    if (classes == 1) {
      attributes.emplace_back("n_supports", count);
      return graph_->op("ml.SVMRegressor", {matrix_}, attributes);
    }
    attributes.emplace_back("vectors_per_class", ints(per_class));
    attributes.emplace_back("classlabels_ints", labelfuse::detail::count_from(5, per_class.size()));
    if (random_->one_in(2)) {
      attributes.emplace_back("prob_a", weights(pairs));
      attributes.emplace_back("prob_b", weights(pairs));
    } else if (classes > 2) {
      attributes.emplace_back("post_transform",
                              random_->one_of<const char*>({"NONE", "LOGISTIC", "SOFTMAX"}));
    }
    const std::string scores = graph_->op("ml.SVMClassifier", {matrix_}, attributes) + "scores";
    graph_->last().add_output(scores);
    return graph_->last().output(1);
  }

  std::int64_t subtree(forest& all, std::size_t depth) {
    if (depth == 0) {
      const float first = weight();
      return all.leaf(first, weight());
    }
    const std::int64_t yes = subtree(all, random_->below(depth));
    const std::int64_t no = subtree(all, depth - 1);
    const names modes{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                      "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
    return all.branch(
        {random_->between(0, width_ - 1), random_->one_of(modes), halves(), random_->one_in(3)},
        yes, no);
  }

  // A TreeEnsemble whose trees each have one split.
  std::string stumps() {
    std::map<std::string, shape> lists;
    std::vector<float> thresholds;
    std::vector<std::uint8_t> modes;
    const std::int64_t count = random_->between(1, 12);
    for (std::int64_t tree = 0; tree < count; ++tree) {
      lists["tree_roots"].push_back(tree);
      lists["nodes_featureids"].push_back(random_->between(0, width_ - 1));
      lists["nodes_missing_value_tracks_true"].push_back(random_->between(0, 1));
      for (std::int64_t leaf = 2 * tree; const std::string side : {"nodes_true", "nodes_false"}) {
        lists[side + "nodeids"].push_back(leaf++);
        lists[side + "leafs"].push_back(1);
        lists["leaf_targetids"].push_back(random_->between(0, 1));
      }
      thresholds.push_back(halves());
      modes.push_back(static_cast<std::uint8_t>(random_->below(6)));
    }
    const auto tensor = [&](const char* name, const raw_column& items) {
      attr made("value", items);
      made.proto.set_name(name);
      return made;
    };
    using labelfuse::detail::cast_column;
    std::vector<attr> attributes{{"n_targets", 2},
                                 tensor("nodes_modes", labelfuse::detail::column_of(modes)),
                                 tensor("nodes_splits", *cast_column(floats(thresholds), type_)),
                                 tensor("leaf_weights", *cast_column(weights(2 * count), type_))};
    for (const auto& [name, numbers] : lists) attributes.emplace_back(name.c_str(), ints(numbers));
    return graph_->op("ml.TreeEnsemble", {matrix_}, attributes);
  }

  graph_builder* graph_;
  random_values* random_;
  std::string matrix_;
  data_type type_;
  std::int64_t width_;
};

}  // namespace support
