#pragma once

// From the leaves that a row reaches to its scores and its label, as ONNX Runtime 1.24 has them.

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "labelfuse/predict/arithmetic.hpp"
#include "labelfuse/predict/forest.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A score until a leaf has a weight for it. No weight is a negative zero, and so no sum is one.
template <class T>
inline constexpr T no_score = -T{0};

template <class T>
LABELFUSE_INLINE bool has_score(T score) noexcept {
  return std::bit_cast<std::uint64_t>(double{score}) != std::uint64_t{1} << 63U;
}

template <class T>
LABELFUSE_INLINE void add_leaf(const forest<T>& model, std::size_t leaf, T* scores) noexcept {
  const forest_aggregate how = model.shape.aggregate;
  for (std::size_t at = model.leaf_starts[leaf]; at < model.leaf_starts[leaf + 1]; ++at) {
    const T weight = model.weights()[at];
    T& score = scores[model.targets[at]];
    if (how < forest_aggregate::min) {
      score += weight;
    } else if (!has_score(score) ||
               (how == forest_aggregate::min ? weight < score : weight > score)) {
      score = weight;
    }
  }
}

// By Winitzki's approximation of the inverse error function.
inline float probit(float share) noexcept {
  constexpr float a = 0.147F;
  const float x = (2 * share) - 1;
  const float log = std::log((1 - x) * (1 + x));
  const float middle = (2 / (std::numbers::pi_v<float> * a)) + (0.5F * log);
  const float size = std::sqrt(std::sqrt((middle * middle) - (1 / a * log)) - middle);
  return std::numbers::sqrt2_v<float> * (x < 0 ? -size : size);
}

// The logistic of a score's magnitude. The runtime takes that of a negative score from 1.
inline float likelier_share(float score) noexcept {
  return flat::compute_float<flat::op::logistic>(std::abs(score), 0.0F);
}

// The runtime computes these in float, whatever T is.
template <class T>
void transform_scores(forest_transform how, T* scores, std::size_t count) noexcept {
  if (how == forest_transform::softmax || how == forest_transform::softmax_zero) {
    flat::softmax_of<float>(scores, scores, count, how == forest_transform::softmax_zero);
    return;
  }
  for (std::size_t at = 0; how != forest_transform::none && at < count; ++at) {
    const auto score = static_cast<float>(scores[at]);
    const float share = how == forest_transform::probit ? probit(score) : likelier_share(score);
    scores[at] = how == forest_transform::logistic && score < 0 ? 1 - share : share;
  }
}

// ONNX does not define the cases of two classes.
template <class T>
std::uint32_t finish_two_classes(const forest<T>& model, T* scores) noexcept {
  const forest_shape& shape = model.shape;
  const bool has_first = has_score(scores[0]);
  const bool has_second = has_score(scores[1]);
  T& first = scores[0] += 0;  // which clears the sign of `no_score`
  T& second = scores[1] += 0;
  if (shape.bases == 2 && has_second) {
    second = model.numbers[1] + first;
    first = has_first ? -second : 0;
  } else if (shape.bases > 0 && has_first) {
    first += model.numbers[0];
  }
  const T deciding = has_second ? second : first;
  const bool is_share = shape.labels == forest_labels::above_half;
  if (shape.bases == 2 || has_second) {
    transform_scores(shape.transform, scores, 2);
  } else if (!is_share && shape.transform == forest_transform::logistic) {
    const auto score = static_cast<float>(first);
    const float likelier = likelier_share(score);
    const std::array<float, 2> shares{likelier, 1 - likelier};
    first = shares[score > 0 ? 1 : 0];
    second = shares[score < 0 ? 1 : 0];
  } else {
    second = first;
    first = is_share ? 1 - second : -second;
  }
  return deciding > (is_share ? T{0.5} : T{0}) ? 1 : 0;
}

// Turns the trees' totals into the row's scores, and returns its label.
template <class T>
std::uint32_t finish(const forest<T>& model, T* scores) noexcept {
  const forest_shape& shape = model.shape;
  if (shape.labels >= forest_labels::above_zero) return finish_two_classes(model, scores);
  std::uint32_t best = shape.scores;
  for (std::uint32_t at = 0; at < shape.scores; ++at) {
    T& score = scores[at];
    // A regressor's score that no leaf has touched stays 0, whatever its base value.
    if (!has_score(score) && (shape.labels == forest_labels::none || at >= shape.bases)) {
      score = 0;
      continue;
    }
    if (shape.aggregate == forest_aggregate::average) score /= static_cast<T>(shape.trees);
    if (at < shape.bases) score += model.numbers[at];
    if (best == shape.scores || score > scores[best]) best = at;
  }
  transform_scores(shape.transform, scores, shape.scores);
  return best;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
