#pragma once

// Weights that a model computes from its constants, element by element. BernoulliNB's are
// w - Log(1 - Exp(w)).

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "labelfuse/ir/evaluate.hpp"
#include "labelfuse/optimize/rows/readers/weights.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class constant_formula {
 public:
  // With `is_nudged`, each Exp and Log is one bit off, as another runtime's may be.
  constant_formula(const value& result, bool is_nudged) : result_(&result), is_nudged_(is_nudged) {}

  // Nothing unless the tensor comes from constants that are single numbers or have its shape.
  std::optional<raw_column> evaluate(value* tensor) {
    if (tensor == nullptr || tensor->known.type != result_->known.type) return {};
    if (tensor->tensor != nullptr) {
      const bool fits = constant_size(tensor) == 1 || tensor->known.shape == result_->known.shape;
      const raw_column* items = fits ? constant_of(tensor) : nullptr;
      return items != nullptr ? std::optional(*items) : std::nullopt;
    }
    const node* step = tensor->producer;
    if (step == nullptr || ++steps_ > most_steps) return {};
    const bool is_rough = is_any_of(step->op, {opcode::exp, opcode::log});
    if (!is_rough && !step->is(family::arithmetic) && step->op != opcode::neg) return {};
    std::vector<raw_column> inputs;
    for (value* each : step->inputs) {
      if (inputs.emplace_back(evaluate(each).value_or(raw_column())).size() == 0) return {};
    }
    const attempt<raw_column> results = evaluate_on(*step, inputs);
    if (!results) return {};
    // One less in its bits is the next float towards zero.
    return make_words(results->type, results->size(), [&](std::size_t at) {
      return results->words[at] - (is_rough && is_nudged_ && real_at(*results, at) != 0 ? 1 : 0);
    });
  }

 private:
  static constexpr std::size_t most_steps = 16;

  const value* result_;
  bool is_nudged_;
  std::size_t steps_ = 0;
};

// The elements of a constant, or of a formula of constants.
inline attempt<raw_column> known_weights(value& tensor) {
  if (const raw_column* stored = constant_of(&tensor)) return *stored;
  const auto compute = [&](bool is_nudged) {
    return is_float(tensor.known.type) ? constant_formula(tensor, is_nudged).evaluate(&tensor)
                                       : std::nullopt;
  };
  const std::optional<raw_column> items = compute(false);
  const std::optional<raw_column> nudged = compute(true);
  if (!items || !nudged)
    return refuse({"its weights are not a constant matrix in the model's own file"});
  for (std::size_t at = 0; at < items->size(); ++at) {
    const double weight = real_at(*items, at);
    if (std::abs(weight - real_at(*nudged, at)) > 1e-4 * std::max(1.0, std::abs(weight)))
      return refuse({"a weight depends too much on the last bit of the runtime's Exp or Log"});
  }
  return *items;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
