#pragma once

// What the layers of neural networks compute, as meanings.hpp has it for other operators. Bounds
// take the place of choices where they can, because they are faster.

#include <cmath>
#include <cstddef>
#include <numbers>

#include "labelfuse/ir/meanings.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::terms {

inline term at_least(const term& x, double bound) {
  return compute(op::greatest, x, literal(x, bound));
}
inline term at_most(const term& x, double bound) {
  return compute(op::least, x, literal(x, bound));
}

inline term relu(const operands& x) { return at_least(x[0], 0); }
inline term leaky_relu(const operands& x) {
  return where(is_negative(x[0]), multiply(x[0], x.real("alpha", 0.01F)), x[0]);
}
inline term prelu(const operands& x) { return add(relu(x), multiply(at_most(x[0], 0), x[1])); }
inline term thresholded_relu(const operands& x) {
  return where(less(literal(x[0], x.real("alpha", 1)), x[0]), x[0], literal(x[0], 0));
}

// x above zero, and alpha (e^exponent - 1) below it.
inline term exponential_unit(const term& x, const term& exponent, double alpha) {
  const term below = add(compute(op::exp, exponent), -1);
  return add(at_least(x, 0), alpha == 1 ? below : multiply(below, alpha));
}
inline term elu(const operands& x) {
  return exponential_unit(x[0], at_most(x[0], 0), x.real("alpha", 1));
}
inline term selu(const operands& x) {
  return multiply(exponential_unit(x[0], at_most(x[0], 0), x.real("alpha", 1.67326319F)),
                  x.real("gamma", 1.05070102F));
}
inline term celu(const operands& x) {
  const double alpha = x.real("alpha", 1);
  return exponential_unit(x[0], multiply(at_most(x[0], 0), 1 / alpha), alpha);
}

// (1 + tanh y) / 2 is the logistic function of 2y.
inline term gelu(const operands& x) {
  using namespace std::numbers;
  if (x.text("approximate", "none") != "tanh")
    return multiply(multiply(x[0], 0.5), add(compute(op::erf, multiply(x[0], sqrt2 / 2)), 1));
  constexpr double slope = 2 * sqrt2 * inv_sqrtpi;
  const term inner = multiply(add(multiply(multiply(x[0], x[0]), slope * 0.044715), slope), x[0]);
  return multiply(x[0], compute(op::logistic, inner));
}

// What rounding takes from 1 + e^-|x| is added afterwards, so that a small result keeps its digits.
inline term softplus(const operands& x) {
  const term small = compute(op::exp, compute(op::negate, compute(op::absolute, x[0])));
  const term sum = add(small, 1);
  return add(relu(x), add(compute(op::log, sum), subtract(small, add(sum, -1))));
}
inline term mish(const operands& x) { return multiply(x[0], compute(op::tanh, softplus(x))); }
inline term softsign(const operands& x) {
  return divide(x[0], add(compute(op::absolute, x[0]), 1));
}

inline term ramp(const term& x, double slope, double middle) {
  return at_least(at_most(add(multiply(x, slope), middle), 1), 0);
}
inline term hard_sigmoid(const operands& x) {
  return ramp(x[0], x.real("alpha", 0.2F), x.real("beta", 0.5));
}
inline term hard_swish(const operands& x) { return multiply(x[0], ramp(x[0], 1.0 / 6, 0.5)); }

inline term dropout(const operands& x) {
  const raw_column trains = x.constant(2);
  if (x.has(2) && (trains.type != data_type::boolean || trains.size() != 1 || trains.words[0] != 0))
    return impossible({"it may be in training mode"});
  return x[0];
}

// The second axis has the channels. Older opsets show training by further outputs.
inline term batch_normalization(const operands& x) {
  if (x.integer("training_mode", 0) != 0 || x.proto->output_size() > 1)
    return impossible({"it is in training mode"});
  const std::size_t later_axes =
      x.shape.size() > 2 && x.integer("spatial", 1) != 0 ? x.shape.size() - 2 : 0;
  const auto given = [&](std::size_t slot) {
    const term items = cast(x[slot], x[0]->type);
    return make({.kind = form::same, .type = items->type, .operands = {items}, .slot = later_axes});
  };
  const term scale = divide(given(1), compute(op::sqrt, add(given(4), x.real("epsilon", 1e-5F))));
  return add(multiply(x[0], scale), subtract(given(2), multiply(given(3), scale)));
}

inline term layer_normalization(const operands& x) {
  const auto mean_of = [&](const term& items) {
    const term total = reduce(op::add, items, axes_from(x, x.integer("axis", -1)));
    return divide(total, count_of(x, total));
  };
  const term centred = subtract(x[0], mean_of(x[0]));
  const term spread =
      compute(op::sqrt, add(mean_of(multiply(centred, centred)), x.real("epsilon", 1e-5F)));
  const term scaled = multiply(multiply(centred, divide(literal(spread, 1), spread)), x[1]);
  return x.has(2) ? add(scaled, x[2]) : scaled;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::terms
