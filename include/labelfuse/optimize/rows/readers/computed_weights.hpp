#pragma once

// Weights that a model computes from its constants, element by element. BernoulliNB's are
// w - Log(1 - Exp(w)).

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "labelfuse/ir/calculate.hpp"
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
    const bool is_binary = step->is(family::arithmetic);
    if (!is_binary && !is_any_of(step->op, {opcode::exp, opcode::log, opcode::neg})) return {};
    const std::optional<raw_column> left = evaluate(step->input(0));
    const std::optional<raw_column> right = is_binary ? evaluate(step->input(1)) : left;
    if (!left || !right || left->size() == 0 || right->size() == 0) return {};
    return left->type == data_type::float32 ? apply<float>(step->op, *left, *right)
                                            : apply<double>(step->op, *left, *right);
  }

 private:
  static constexpr std::size_t most_steps = 16;

  template <class T>
  [[nodiscard]] raw_column apply(opcode op, const raw_column& left, const raw_column& right) const {
    return make_words(left.type, std::max(left.size(), right.size()), [&](std::size_t at) -> T {
      const T item = from_word<T>(left.words[at % left.size()]);
      if (op == opcode::neg) return -item;
      if (op != opcode::exp && op != opcode::log)
        return calculate(op, item, from_word<T>(right.words[at % right.size()]));
      const double wide = item;
      const auto rounded = static_cast<T>(op == opcode::exp ? std::exp(wide) : std::log(wide));
      return is_nudged_ ? std::nextafter(rounded, T{0}) : rounded;
    });
  }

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
