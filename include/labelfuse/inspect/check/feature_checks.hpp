#pragma once

// Whether a node's lists have the lengths that it needs, and the columns that it asks for by number
// exist. Each check gives a problem and its mend, or nothing.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/inspect/classes.hpp"
#include "labelfuse/ir/ensemble.hpp"
#include "labelfuse/ir/inference.hpp"
#include "labelfuse/ir/shapes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline std::int64_t list_length(const node& holder, std::string_view name) {
  return static_cast<std::int64_t>(item_count(attribute_of(*holder.proto, name)));
}

// Of a linear model or a tree regressor.
inline std::int64_t score_count(const node& estimator) {
  if (estimator.op == opcode::linear_classifier) return list_length(estimator, "intercepts");
  return int_attribute(*estimator.proto,
                       estimator.op == opcode::linear_regressor ? "targets" : "n_targets", 1);
}

// ONNX Runtime loads some such nodes, and then ignores the list or all but its first item.
inline refusal wrong_length(const node& holder) {
  const auto unless_of = [&](std::string_view name, std::int64_t wanted, const char* unit) {
    const std::int64_t length = list_length(holder, name);
    if (length == 0 || length == wanted || wanted < 1) return refusal();
    return refuse(
        {"has ", length, " ", name, " for ", counted(static_cast<std::size_t>(wanted), unit)},
        {"export the model again"});
  };
  if (holder.op == opcode::linear_regressor)
    return unless_of("intercepts", score_count(holder), "target");
  if (holder.op == opcode::tree_regressor)
    return unless_of("base_values", score_count(holder), "target");
  if (holder.op != opcode::scaler && holder.op != opcode::imputer) return {};
  const dims shape = holder.in().known.shape.value_or(dims());
  for (const char* name : {"offset", "scale", "imputed_value_floats", "imputed_value_int64s"}) {
    if (list_length(holder, name) == 1 || shape.empty() || shape.size() > 2) continue;
    if (refusal why = unless_of(name, shape.back(), "feature"); !why.reason.empty()) return why;
  }
  return {};
}

// CatBoost exports a regression on several targets so.
inline refusal missing_classes(const node& classifier) {
  if (!classifier.is(family::classifier) || listed_classes(classifier).size() > 0) return {};
  return {"has no classes", "if it is a regression on several targets, export a model for each"};
}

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
  inferred_index index(model);
  predict_facts(index);
  std::vector<std::string> warnings;
  for (const node* each : index.all_nodes()) {
    const refusal fault = missing_feature(*each);
    if (fault.reason.empty()) continue;
    warnings.push_back(concat({describe(*each->proto), " ", fault.text()}));
  }
  return warnings;
}

// The last step of each edit that has a report: adds the `edit_warnings` of the edited model.
template <class Report>
Report warned(Report report, model_view edited) {
  for (std::string& each : missing_features(edited)) report.warnings.push_back(std::move(each));
  return report;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
