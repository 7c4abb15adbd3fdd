#pragma once

// Whether the columns that a node asks for by number exist. Each check gives a problem and its
// mend, or nothing.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "labelfuse/inspect/check/predicted_facts.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool is_tree_ensemble(opcode code) {
  return is_any_of(code, {opcode::tree_classifier, opcode::tree_regressor, opcode::tree_ensemble});
}

// Counts the numbers that are no column of the node's input.
class stray_features {
 public:
  explicit stray_features(const node& reader) {
    const maybe_dims& shape = reader.in().known.shape;
    if (shape && !shape->empty() && (shape->size() <= 2 || reader.op == opcode::extractor))
      width_ = shape->back();
  }

  [[nodiscard]] bool is_stray(std::int64_t feature) const {
    return feature < 0 || (width_ != open_dim && feature >= width_);
  }
  void add(std::int64_t feature) { least_ = count_++ == 0 ? feature : std::min(least_, feature); }

  [[nodiscard]] refusal fault(bool is_tree) const {
    if (count_ == 0) return {};
    const std::string reads = concat({"reads feature ", least_, ", which does not exist (in ",
                                      counted(count_, is_tree ? "split" : "place"), ")"});
    // ONNX Runtime checks every feature number but a tree's negative one.
    if (is_tree && least_ < 0) {
      return refuse(
          {reads, ", so a row's answer can depend on the row before it"},
          {"export the model again; ML.NET's LightGbm may need UseCategoricalSplit = false"});
    }
    return refuse(
        {reads, least_ < 0 ? std::string()
                           : concat({": its input has only ",
                                     counted(static_cast<std::size_t>(width_), "column")})},
        {"export the model again, with the columns that it was trained on"});
  }

 private:
  std::int64_t width_ = open_dim;
  std::int64_t least_ = 0;
  std::size_t count_ = 0;
};

inline refusal missing_feature(const node& reader) {
  if (reader.op != opcode::extractor && !is_tree_ensemble(reader.op)) return {};
  stray_features found(reader);
  if (reader.op == opcode::extractor) {
    for (const std::int64_t feature : integers_of(reader, 1, "").value_or(dims())) {
      if (found.is_stray(feature)) found.add(feature);
    }
    return found.fault(/*is_tree=*/false);
  }
  // A leaf's feature is never read. TreeEnsemble lists its leaves apart, and has no modes as text.
  const attribute& modes = attribute_of(*reader.proto, "nodes_modes");
  const attribute& features = attribute_of(*reader.proto, "nodes_featureids");
  for (int at = 0; at < features.ints_size(); ++at) {
    if (found.is_stray(features.ints(at)) &&
        (at >= modes.strings_size() || modes.strings(at) != "LEAF"))
      found.add(features.ints(at));
  }
  return found.fault(/*is_tree=*/true);
}

// Whether the nodes or their subgraphs ask for columns by number.
inline bool numbers_features(const repeated<onnx::NodeProto>& nodes) {
  return std::ranges::any_of(nodes, [](const onnx::NodeProto& each) {
    return each.op_type().starts_with("TreeEnsemble") ||
           each.op_type() == "ArrayFeatureExtractor" ||
           std::ranges::any_of(each.attribute(), &attribute::has_g);
  });
}

inline std::vector<std::string> missing_features(model_view model) {
  const onnx::ModelProto& message = message_of(model);
  if (message.functions().empty() && !numbers_features(message.graph().node())) return {};
  model_index index(model);
  infer_facts(index);
  predict_facts(index);
  std::vector<std::string> warnings;
  for (const node* each : index.all_nodes()) {
    const refusal fault = missing_feature(*each);
    if (fault.reason.empty()) continue;
    warnings.push_back(concat({describe(*each->proto), " ", fault.text()}));
  }
  return warnings;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
