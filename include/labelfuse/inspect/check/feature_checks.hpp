#pragma once

// Whether the columns that a node asks for by number exist. Each check gives a problem and its
// mend, or nothing.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "labelfuse/ir/ensemble.hpp"
#include "labelfuse/ir/inference.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline refusal missing_feature(const node& reader) {
  const bool is_tree = is_tree_ensemble(reader.op);
  if (!is_tree && reader.op != opcode::extractor) return {};
  const dims shape = reader.in().known.shape.value_or(dims());
  // Without a known width, only a negative feature is sure to be missing.
  const auto width = static_cast<std::size_t>(
      !shape.empty() && (shape.size() <= 2 || !is_tree) ? shape.back() : open_dim);
  dims stray =
      is_tree ? stray_features(reader, width) : integers_of(reader, 1, "").value_or(dims());
  std::erase_if(stray, [&](std::int64_t feature) { return is_below(feature, width); });
  if (stray.empty()) return {};
  const std::int64_t least = std::ranges::min(stray);
  const std::string reads = concat({"reads feature ", least, ", which does not exist (in ",
                                    counted(stray.size(), is_tree ? "split" : "place"), ")"});
  // ONNX Runtime checks every feature number but a tree's negative one.
  if (is_tree && least < 0) {
    return refuse(
        {reads, ", so a row's answer can depend on the row before it"},
        {"export the model again; ML.NET's LightGbm may need UseCategoricalSplit = false"});
  }
  return refuse({reads, least < 0 ? "" : ": its input has only " + counted(width, "column")},
                {"export the model again, with the columns that it was trained on"});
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
