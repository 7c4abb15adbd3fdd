#pragma once

// The last stage of reading an ensemble: how the sums of its leaves become scores and labels, in
// the model that was trained. Where ONNX leaves that open, it is as in ONNX Runtime.

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "labelfuse/ir/tree_leaves.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The transform of a tree ensemble or a linear model; nothing if it is unknown.
inline std::optional<score_transform> transform_of(const onnx::NodeProto& estimator) {
  constexpr std::array<std::string_view, 5> names{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO",
                                                  "PROBIT"};
  const attribute& given = attribute_of(estimator, "post_transform");
  const word number =
      given.has_s() ? std::ranges::find(names, given.s()) - names.begin() : given.i();
  if (!is_below(number, names.size())) return {};
  return static_cast<score_transform>(number);
}

inline refusal read_functions(const node& trees, ensemble& read) {
  constexpr std::array<std::string_view, 4> names{"AVERAGE", "SUM", "MIN", "MAX"};
  const attribute* given = find_attribute(*trees.proto, "aggregate_function");
  word aggregate = 1;
  if (given != nullptr && trees.op != opcode::tree_classifier)
    aggregate = given->has_s() ? std::ranges::find(names, given->s()) - names.begin() : given->i();
  const std::optional<score_transform> transform = transform_of(*trees.proto);
  if (!is_below(aggregate, names.size()) || !transform)
    return refuse({"its aggregate_function or post_transform is unknown"});
  read.aggregate = static_cast<tree_aggregate>(aggregate);
  read.transform = *transform;
  return {};
}

inline refusal skipped_logistic() { return {"ONNX Runtime skips the LOGISTIC of its one score"}; }

inline void settle_regressor(const node& trees, ensemble& read) {
  using enum score_transform;
  if (read.bases.size() != read.scores) read.bases.assign(read.scores, 0);
  if (read.scores > 1) {
    if (trees.op == opcode::tree_ensemble &&
        (read.transform == softmax || read.transform == logistic))
      read.runtime_fault = {"ONNX Runtime swaps the post_transforms SOFTMAX and LOGISTIC"};
    return;
  }
  if (read.transform == logistic) read.runtime_fault = skipped_logistic();
  if (read.transform == softmax || read.transform == softmax_zero) read.transform = none;
  for (ensemble_node& each : read.nodes) each.weights.resize(each.weights.empty() ? 0 : 2);
}

inline refusal settle_classifier(ensemble& read) {
  if (read.scores < 2) return refuse({"it has only one class"});
  if (read.bases.size() > read.scores) return refuse({"it has more base values than classes"});
  if (read.scores > 2) return {};
  std::array<bool, 2> has_weights{};
  bool has_negative = false;
  for (const ensemble_node& each : read.nodes) {
    for (std::size_t item = 0; item < each.weights.size(); item += 2) {
      has_negative = has_negative || from_word<double>(each.weights[item]) < 0;
      has_weights[static_cast<std::size_t>(each.weights[item + 1])] = true;
    }
  }
  if (has_weights[0] && has_weights[1]) {
    const bool are_0_and_1 =
        read.labels.is_text() || (read.labels.words[0] == 0 && read.labels.words[1] == 1);
    if (!are_0_and_1) {
      read.runtime_fault = {"ONNX Runtime gives the labels 0 and 1 in place of its two classes"};
    } else if (read.bases.size() == 2) {
      read.runtime_fault = {"ONNX Runtime gives the sum of its first class to the second"};
    } else if (!read.bases.empty() ||
               !std::ranges::all_of(read.nodes, &ensemble_node::is_mirrored)) {
      read.runtime_fault = {"ONNX Runtime picks its second class whenever that score is positive"};
    }
    return {};
  }
  const bool is_logistic = read.transform == score_transform::logistic;
  read.lone = has_negative || is_logistic ? lone_score::margin : lone_score::share;
  read.lone_class = has_weights[1] ? 1 : 0;
  if (is_logistic && !has_negative) read.runtime_fault = skipped_logistic();
  if (has_weights[1] && read.bases.size() == 2)
    read.runtime_fault = {"ONNX Runtime gives the sum of its first class to the second"};
  if (read.bases.size() < 2 && has_weights[0] && read.transform == score_transform::probit)
    return refuse({"PROBIT of one score for two classes has no agreed meaning"});
  return {};
}

inline attempt<ensemble> read_ensemble(const node& trees, std::size_t width, bool is_double) {
  attempt<ensemble> read = read_splits(trees, width);
  if (!read) return read;
  if (read->thresholds_type == data_type::float64 && !is_double)
    return refuse({"it has thresholds of type double, and features of another type"});
  read->is_double = is_double;
  read->bases = tree_numbers(trees, "base_values");
  refusal why = read_functions(trees, *read);
  if (why.reason.empty()) why = read_leaves(trees, *read);
  if (!why.reason.empty()) return why;
  if (trees.op == opcode::tree_classifier) {
    why = settle_classifier(*read);
  } else {
    settle_regressor(trees, *read);
  }
  if (!why.reason.empty()) return why;
  return read;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
