#pragma once

// Lowers products of matrices and linear estimators, and what all estimators share.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/compile/lookups.hpp"
#include "labelfuse/ir/tree_scores.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

inline features features_of(const site& at, data_type type = data_type::float32) {
  features x = calculate_rows(at, terms::cast(terms::input(0, at.rows().plain.type), type));
  if (x.plain.rank() > 2) decline({"its input has more than two axes"});
  x.plain = as_matrix(x.plain);
  return x;
}

// By Winitzki's approximation of the inverse error function, as in ONNX Runtime.
inline term probit(const term& share) {
  using namespace terms;
  constexpr float a = 0.147F;
  const term x = add(terms::multiply(share, 2), -1);
  const term log = compute(op::log, terms::multiply(subtract(literal(x, 1), x), add(x, 1)));
  const term middle = add(terms::multiply(log, 0.5), 2 / (std::numbers::pi_v<float> * a));
  const term root =
      compute(op::sqrt, subtract(terms::multiply(middle, middle), terms::multiply(log, 1 / a)));
  const term size = terms::multiply(compute(op::sqrt, subtract(root, middle)), std::numbers::sqrt2);
  return where(is_negative(x), compute(op::negate, size), size);
}

// A softmax in which a score that is nearly zero stays so.
inline term softmax_zero(const term& x) {
  using namespace terms;
  const term most = reduce(op::greatest, x, {1});
  const term counts = less(literal(x, 1e-7F), compute(op::absolute, x));
  const term powers = compute(op::exp, subtract(x, most));
  const term kept = terms::multiply(x, compute(op::exp, compute(op::negate, most)));
  return divide(where(counts, powers, kept),
                reduce(op::add, where(counts, powers, literal(x, 0)), {1}));
}

inline tensor transformed(const site& at, const tensor& scores,
                          std::optional<score_transform> how) {
  if (!how) decline({"its post_transform is unknown"});
  const term x = at.term_of(scores);
  if (how == score_transform::logistic) return calculate(at, terms::compute(op::logistic, x));
  if (how == score_transform::probit) return calculate(at, probit(x));
  if (how == score_transform::none || scores.shape[1] == 1) return scores;
  return calculate(
      at, how == score_transform::softmax ? terms::softmax_along(x, {1}) : softmax_zero(x));
}

// The label at the position that a term gives for each row.
inline tensor labels_at(const site& at, const term& position, std::size_t count) {
  tensor labels = at.list("classlabels_strings");
  for (const char* name : {"classlabels_ints", "classlabels_int64s"}) {
    if (labels.items.empty()) labels = at.list(name);
  }
  if (labels.items.size() != count) decline({"it lacks a label for each class"});
  tensor result = calculate(at, terms::cast(position, data_type::int64));
  const bool are_positions = labels.type == data_type::int64 &&
                             first_difference(at.build->column_of(labels.type, labels.items),
                                              count_from(0, count)) == count;
  if (!are_positions) result = gather(at, labels, 0, result);
  result.shape.pop_back();
  return result;
}

inline tensor best_label(const site& at, const tensor& scores) {
  return labels_at(at, terms::reduce(op::arg_max, at.term_of(scores), {1}), scores.shape[1]);
}

inline tensors lower_matmul(const site& at) {
  const tensor& weights = at.fixed(1);
  if (weights.rank() != 1 && weights.rank() != 2) decline({"its weights are not a matrix"});
  tensor result = multiply(at, at.rows(), reals_of(weights), reals(product(weights.shape, 1)));
  if (weights.rank() == 1) result.shape.pop_back();
  return {result};
}

inline tensors lower_gemm(const site& at) {
  const tensor& matrix = at.fixed(1);
  if (at.integer("transA", 0) != 0 || matrix.rank() != 2) decline({"it works across rows"});
  const operands own{.proto = &at.proto(), .opset = 0, .types = {}, .constant = {}};
  const bool transposes = at.integer("transB", 0) != 0;
  const std::size_t width = matrix.shape[transposes ? 0 : 1];
  const reals weights = reals_of(matrix, transposes ? width : 1, own.real("alpha", 1));
  const double beta = own.real("beta", 1);
  if (!at.has(2) || beta == 0) return {multiply(at, at.rows(), weights, reals(width))};
  const term given = terms::input(2, at.in(2).type);
  const term scaled = beta == 1 ? given : terms::multiply(given, beta);
  const tensor& added = calculate(at, scaled);
  if (added.items.size() == width && product(added.shape, added.rank() - 1) == width &&
      are_constants(added.items))
    return {multiply(at, at.rows(), weights, reals_of(added))};
  return {calculate(
      at, terms::add(at.term_of(multiply(at, at.rows(), weights, reals(width))), scaled))};
}

inline tensor linear_scores(const site& at, std::size_t count) {
  reals biases = reals_of(at.list("intercepts"));
  if (biases.size() != count) biases.assign(limited(1, count), 0);
  return multiply(at, features_of(at), reals_of(at.list("coefficients"), count), biases);
}

inline tensors lower_linear_regressor(const site& at) {
  return {transformed(at, linear_scores(at, static_cast<std::size_t>(at.integer("targets", 1))),
                      transform_of(at.proto()))};
}

// With one line of weights for two classes, the first class has what the second leaves of 1.
inline tensors lower_linear_classifier(const site& at) {
  const tensor scores = linear_scores(at, at.list("intercepts").items.size());
  const tensor shares = transformed(at, scores, transform_of(at.proto()));
  if (scores.shape[1] > 1) return {best_label(at, scores), shares};
  if (transform_of(at.proto()) == score_transform::probit)
    decline({"PROBIT of one score for two classes has no agreed meaning"});
  const term second = at.term_of(shares);
  return {labels_at(at, terms::is_positive(at.term_of(scores)), 2),
          join({&calculate(at, terms::subtract(terms::literal(second, 1), second)), &shares}, 1)};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
