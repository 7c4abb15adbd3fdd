#pragma once

// Whether the lists of a node of the ML domain have the lengths that it needs. ONNX Runtime loads
// some such nodes, and then ignores the list or all but its first item.

#include <cstddef>
#include <cstdint>
#include <string_view>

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
  if (!classifier.is(family::classifier)) return {};
  for (const char* name : {"classlabels_strings", "classlabels_int64s", "classlabels_ints"}) {
    if (list_length(classifier, name) > 0) return {};
  }
  return {"has no classes", "if it is a regression on several targets, export a model for each"};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
