#pragma once

// The C++ that the pipeline benchmarks compile: a caller of a generated header, and the same trees
// as nested ifs. Each defines `take_rows`, `score_singly` and `score_together`.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/graph.hpp"
#include "labelfuse/ir/message_facts.hpp"
#include "race.hpp"
#include "support/graph_builder.hpp"

namespace bench {

using labelfuse::detail::concat;
using labelfuse::detail::items_of;

// The header, and a function that copies columns into its rows.
inline std::string rows_source(const labelfuse::predictor& compiled) {
  std::string copies;
  for (std::size_t at = 0; const labelfuse::port& each : compiled.inputs())
    copies += concat({"    copy(rows[at].", each.name, ", columns[", at++, "], at);\n"});
  return concat({compiled.to_header("model"), R"(
#include <vector>
#define EXPORTED extern "C" [[gnu::visibility("default")]]
static std::vector<model::row> rows;
template <class T>
void copy(T& item, const void* column, std::size_t at) { item = static_cast<const T*>(column)[at]; }
EXPORTED void take_rows(const void* const* columns, std::size_t count) {
  rows.resize(count);
  for (std::size_t at = 0; at < count; ++at) {
)",
                 copies, "  }\n}\n"});
}

// A row's score is the last item of its last output.
inline std::string header_source(const labelfuse::predictor& compiled) {
  const labelfuse::port& last = compiled.outputs().back();
  return concat({rows_source(compiled),
                 "static float score(const model::result& got) { return got.", last.name,
                 last.width > 1 ? ".back()" : "", R"(; }
EXPORTED void score_singly(std::size_t count, float* scores) {
  for (std::size_t at = 0; at < count; ++at) {
    const std::optional<model::result> got = model::predict(rows[at]);
    asm volatile("" : : "r"(&got) : "memory");
    scores[at] = score(*got);
  }
}
EXPORTED void score_together(std::size_t count, float* scores) {
  static std::vector<std::optional<model::result>> results(count);
  model::predict(rows, results);
  for (std::size_t at = 0; at < count; ++at) scores[at] = score(*results[at]);
}
)"});
}

// A program that answers one row.
inline std::string program_source(const labelfuse::predictor& compiled) {
  std::string items;
  for (const labelfuse::port& each : compiled.inputs())
    items += each.type == labelfuse::data_type::string ? "argv[1], " : "zero, ";
  return concat({compiled.to_header("model"), R"(
int main(int argc, char** argv) {
  const auto zero = static_cast<float>(argc - 2);
  const std::optional<model::result> got = model::predict({)",
                 items, R"(});
  asm volatile("" : : "r"(&got) : "memory");
  return got ? 0 : 1;
}
)"});
}

inline const onnx::NodeProto* find_node(const onnx::ModelProto& model, std::string_view prefix) {
  for (const onnx::NodeProto& each : model.graph().node()) {
    if (each.op_type().starts_with(prefix)) return &each;
  }
  return nullptr;
}

// A function for each tree, of an array of all features, as Treelite and m2cgen write them. They
// leave strings to the caller, who here has our lookups, and sets and clears only the hot features.
// It is for the exports of export_one_hot_pipelines.py: scaled numbers, and then one-hots.
class nested_ifs {
 public:
  explicit nested_ifs(const onnx::ModelProto& model)
      : model_(&model), trees_(find_node(model, "TreeEnsemble")) {
    const std::string prefix = trees_->op_type().ends_with("Classifier") ? "class_" : "target_";
    const auto key = [&](const std::string& kind, int at) {
      return std::pair(list(kind + "treeids").ints(at), list(kind + "nodeids").ints(at));
    };
    for (int at = 0; at < list("nodes_nodeids").ints_size(); ++at) places_[key("nodes_", at)] = at;
    for (int at = 0; at < list(prefix + "weights").floats_size(); ++at)
      weights_[places_.at(key(prefix, at))] = list(prefix + "weights").floats(at);
  }

  [[nodiscard]] std::string source() const {
    std::int64_t width = 0;
    std::string text = rows_source(labelfuse::compile(front(width)));
    std::string calls;
    for (const auto& [key, at] : places_) {
      if (key.second != 0) continue;
      text += concat({"static float tree", at, "(const float* x) {\n", subtree(at), "}\n"});
      calls += concat({"    sum += tree", at, "(x);\n"});
    }
    for (const float base : list("base_values").floats())
      calls += concat({"    sum += ", labelfuse::detail::cpp_number(base), ";\n"});
    if (list("post_transform").s() == "LOGISTIC") calls += "    sum = 1 / (1 + std::exp(-sum));\n";
    return concat({text, "static float x[", width, R"(];
EXPORTED void score_singly(std::size_t count, float* scores) {
  for (std::size_t at = 0; at < count; ++at) {
    const model::result row = *model::predict(rows[at]);
    std::copy(row.numbers.begin(), row.numbers.end(), x);
    for (const auto feature : row.hot) x[feature] = 1;
    float sum = 0;
)",
                   calls, R"(    for (const auto feature : row.hot) x[feature] = 0;
    scores[at] = sum;
  }
}
EXPORTED void score_together(std::size_t count, float* scores) { score_singly(count, scores); }
)"});
  }

 private:
  [[nodiscard]] const onnx::AttributeProto& list(const std::string& name) const {
    return labelfuse::detail::attribute_of(*trees_, name);
  }

  // Gives the scaled `numbers`, and the feature that is `hot` for each category.
  [[nodiscard]] onnx::ModelProto front(std::int64_t& width) const {
    support::graph_builder graph;
    *graph.graph.mutable_input() = model_->graph().input();
    std::map<std::string, const onnx::NodeProto*> makers;
    for (const onnx::NodeProto& each : model_->graph().node()) makers[each.output(0)] = &each;
    const onnx::NodeProto& scaler = *find_node(*model_, "Scaler");
    *graph.graph.add_node() = *makers.at(scaler.input(0));
    *graph.graph.add_node() = scaler;
    graph.last().set_output(0, "numbers");
    graph.output("numbers", labelfuse::data_type::float32);
    width = makers.at(scaler.input(0))->input_size();
    std::map<std::string, support::raw_column> categories;
    for (const onnx::NodeProto& each : model_->graph().node()) {
      if (each.op_type() != "OneHotEncoder") continue;
      const bool is_cast = makers.contains(each.input(0));
      categories[is_cast ? makers.at(each.input(0))->input(0) : each.input(0)] =
          items_of(each, is_cast ? "cats_int64s" : "cats_strings");
    }
    support::names hot;
    for (const onnx::ValueInfoProto& input : model_->graph().input()) {
      if (!categories.contains(input.name())) continue;
      const support::raw_column& keys = categories.at(input.name());
      hot.push_back(
          graph.encoder(input.name(), keys, labelfuse::detail::count_from(width, keys.size() + 1)));
      width += static_cast<std::int64_t>(keys.size());
    }
    ++width;  // for the last column's unknown keys
    graph.op("Concat", hot, {{"axis", 1}}, "hot");
    return graph.ending_in("hot", labelfuse::data_type::int64);
  }

  [[nodiscard]] std::string subtree(int at) const {
    using labelfuse::detail::cpp_number;
    const std::string& mode = list("nodes_modes").strings(at);
    if (mode == "LEAF") return concat({"return ", cpp_number(weights_.at(at)), ";\n"});
    require(mode == "BRANCH_LEQ" || mode == "BRANCH_LT", "writing " + mode + " as an if");
    const auto child = [&](const char* side) {
      return subtree(places_.at({list("nodes_treeids").ints(at), list(side).ints(at)}));
    };
    return concat(
        {"if (x[", list("nodes_featureids").ints(at),
         mode == "BRANCH_LT" ? "] < " : "] <= ", cpp_number(list("nodes_values").floats(at)),
         ") {\n", child("nodes_truenodeids"), "} else {\n", child("nodes_falsenodeids"), "}\n"});
  }

  const onnx::ModelProto* model_;
  const onnx::NodeProto* trees_;
  std::map<std::pair<std::int64_t, std::int64_t>, int> places_;  // by tree and node
  std::map<int, float> weights_;
};

}  // namespace bench
