#pragma once

// Reads and replaces the weights of a LinearClassifier, LinearRegressor, MatMul, Gemm, or an SVM
// with a linear kernel.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "labelfuse/ir/graph.hpp"
#include "labelfuse/optimize/rows/readers/support_vectors.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Weights that a model computes element by element, in at most `steps_left` nodes, from constants
// that are single numbers or have the `wanted` shape. BernoulliNB's are w - Log(1 - Exp(w)). With
// `is_nudged`, each Exp and Log is one bit off, as another runtime's may be.
inline attempt<raw_column> computed_weights(value* tensor, const facts& wanted, bool is_nudged,
                                            int& steps_left) {
  if (tensor == nullptr || tensor->known.type != wanted.type || !is_float(wanted.type)) return {};
  const bool fits = constant_size(tensor) == 1 || tensor->known.shape == wanted.shape;
  if (const raw_column* items = fits ? constant_of(tensor) : nullptr) return *items;
  const node* maker = tensor->producer;
  if (maker == nullptr || steps_left-- <= 0) return {};
  const bool is_rough = is_any_of(maker->op, {opcode::exp, opcode::log});
  if (!is_rough && !maker->is(family::arithmetic) && maker->op != opcode::neg) return {};
  std::vector<raw_column> inputs;
  for (value* each : maker->inputs) {
    const attempt<raw_column> input = computed_weights(each, wanted, is_nudged, steps_left);
    if (!input || inputs.emplace_back(*input).size() == 0) return {};
  }
  const attempt<raw_column> results = evaluate_on(*maker, inputs);
  if (!results) return {};
  // One less in its bits is the next float towards zero.
  return make_words(results->type, results->size(), [&](std::size_t at) {
    return results->words[at] - (is_rough && is_nudged && real_at(*results, at) != 0 ? 1 : 0);
  });
}

// The elements of a constant, or of a formula of constants.
inline attempt<raw_column> known_weights(value& tensor) {
  if (const raw_column* stored = constant_of(&tensor)) return *stored;
  const auto compute = [&](bool is_nudged) {
    int steps_left = 16;
    return computed_weights(&tensor, tensor.known, is_nudged, steps_left);
  };
  const attempt<raw_column> items = compute(false);
  const attempt<raw_column> nudged = compute(true);
  if (!items || !nudged)
    return refuse({"its weights are not a constant matrix in the model's own file"});
  for (std::size_t at = 0; at < items->size(); ++at) {
    const double weight = real_at(*items, at);
    if (std::abs(weight - real_at(*nudged, at)) > 1e-4 * std::max(1.0, std::abs(weight)))
      return refuse({"a weight depends too much on the last bit of the runtime's Exp or Log"});
  }
  return *items;
}

inline bool has_weights_as_input(const node& linear) {
  return is_any_of(linear.op, {opcode::mat_mul, opcode::gemm});
}

// Of a node whose weights are its `coefficients`.
inline std::size_t listed_outputs(const node& linear) {
  if (linear.op == opcode::svm_regressor) return 1;
  if (linear.op == opcode::svm_classifier) return class_count(linear);
  if (linear.op == opcode::linear_classifier)
    return item_count(attribute_of(*linear.proto, "intercepts"));
  return static_cast<std::size_t>(
      std::clamp<std::int64_t>(int_attribute(*linear.proto, "targets", 1), 0, max_extent));
}

inline attempt<linear_weights> read_weights(const node& linear, std::size_t width) {
  if (!support_bounds(linear).empty()) return sum_support_vectors(linear, width);
  const onnx::NodeProto& proto = *linear.proto;
  linear_weights read{.width = width};
  if (has_weights_as_input(linear)) {
    if (int_attribute(proto, "transA", 0) != 0) return refuse({"it transposes its input"});
    value* given = linear.input(1);
    const dims shape = given != nullptr ? given->known.shape.value_or(dims()) : dims();
    if (shape.empty() || shape.size() > 2 || product(shape) == open_dim)
      return refuse({"its weights are not a constant matrix in the model's own file"});
    const attempt<raw_column> items = known_weights(*given);
    if (!items) return items.why();
    read.items = *items;
    read.is_by_output = int_attribute(proto, "transB", 0) != 0;
    read.outputs =
        shape.size() == 1 ? 1 : static_cast<std::size_t>(shape[read.is_by_output ? 0 : 1]);
  } else {
    read.items = items_of(proto, "coefficients");
    read.outputs = listed_outputs(linear);
  }
  if (!is_float(read.items.type) || read.outputs == 0 || read.items.size() != width * read.outputs)
    return refuse({"it does not have one float weight for each column and output"});
  return read;
}

inline void replace_weights(draft& plan, node& linear, const linear_weights& old,
                            const linear_weights& fresh) {
  if (!support_bounds(linear).empty()) {
    set_support_vectors(plan, linear, fresh);
    return;
  }
  const auto cost = has_weights_as_input(linear) ? cost_of_product : cost_of_weights;
  plan.estimate.saved += cost(old.width, old.outputs);
  plan.estimate.spent += cost(fresh.width, fresh.outputs);
  if (!has_weights_as_input(linear)) {
    plan.set_list(linear, "coefficients", fresh.items);
    plan.estimate.freed_bytes += old.items.bytes();
    return;
  }
  const value& given = *linear.inputs[1];
  dims shape{static_cast<std::int64_t>(fresh.width), static_cast<std::int64_t>(fresh.outputs)};
  if (given.known.shape.value_or(dims()).size() == 1) {
    shape.pop_back();
  } else if (fresh.is_by_output) {
    std::swap(shape[0], shape[1]);
  }
  plan.set_input(linear, 1, plan.constant(fresh.items, shape));
  // A formula's constants may stay for other nodes. To count half lets the weights be stored once
  // more, which is the growth that any other plan is allowed.
  if (given.sole_reader() != nullptr)
    plan.estimate.freed_bytes += old.items.bytes() / (given.tensor != nullptr ? 1 : 2);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
