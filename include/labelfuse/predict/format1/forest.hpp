#pragma once

// The trees of compiled headers in format 1, which name these types. Their nodes are those of
// ../forest.hpp, with four words for each key.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "labelfuse/predict/kernels.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

enum class forest_aggregate : std::uint8_t { average, sum, min, max };
enum class forest_transform : std::uint8_t { none, logistic, softmax, softmax_zero, probit };
// With two classes, a lone score s gives -s and s above zero, or 1 - s and s above a half.
enum class forest_labels : std::uint8_t { none, largest, above_zero, above_half };

template <class T>
struct forest {
  struct {
    [[nodiscard]] constexpr std::size_t scratch(std::size_t /*rows*/) const {
      return 2 + (4 * std::size_t{keys});
    }

    std::uint32_t trees, first_steps, keys, columns, scores, bases;
    bool is_one_sum;
    forest_aggregate aggregate;
    forest_transform transform;
    forest_labels labels;
  } shape;
  const std::uint64_t* nodes;
  const std::uint32_t* unused;
  const std::uint32_t*
      keys;  // each is a slot, a start, a count of cuts, the rank of NaN, and is_exact
  const std::int64_t* cuts;
  const std::uint32_t* classes;
  const std::uint32_t* leaf_starts;
  const std::uint32_t* targets;
  const T* numbers;  // the base values, and then the weights
};

namespace format1 {

// Takes the exponentials as Real. With `keeps_zeros`, an item that is nearly zero stays so.
template <class Real, class T>
void softmax(const T* x, T* y, std::size_t count, bool keeps_zeros = false) {
  const auto item = [&](std::size_t i) { return static_cast<Real>(x[i]); };
  Real most = item(0);
  for (std::size_t i = 1; i < count; ++i) most = item(i) > most ? item(i) : most;
  Real total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_kept = keeps_zeros && !(std::abs(item(i)) > 1e-7F);
    y[i] = is_kept ? x[i] * std::exp(-most) : std::exp(item(i) - most);
    if (!is_kept) total += static_cast<Real>(y[i]);
  }
  for (std::size_t i = 0; i < count; ++i) y[i] /= total;
}

inline float probit(float share) {
  constexpr float a = 0.147F;
  const float x = (2 * share) - 1;
  const float log = std::log((1 - x) * (1 + x));
  const float middle = (2 / (std::numbers::pi_v<float> * a)) + (0.5F * log);
  const float size = std::sqrt(std::sqrt((middle * middle) - (1 / a * log)) - middle);
  return std::numbers::sqrt2_v<float> * (x < 0 ? -size : size);
}

inline float logistic(float score) {
  const float likelier = 1 / (1 + std::exp(-std::abs(score)));
  return score < 0 ? 1 - likelier : likelier;
}

template <class T>
void transform(forest_transform how, T* scores, std::size_t count) {
  using enum forest_transform;
  if (how == softmax || how == softmax_zero)
    return format1::softmax<float>(scores, scores, count, how == softmax_zero);
  for (std::size_t at = 0; how != none && at < count; ++at)
    scores[at] =
        (how == probit ? format1::probit : format1::logistic)(static_cast<float>(scores[at]));
}

// A score is -0 until a leaf has a weight for it.
inline bool has_score(double score) {
  return std::bit_cast<std::uint64_t>(score) != std::uint64_t{1} << 63U;
}

template <class T>
std::uint32_t finish_two_classes(const forest<T>& model, T* scores) {
  const bool has_first = has_score(scores[0]);
  const bool has_second = has_score(scores[1]);
  T& first = scores[0] += 0;
  T& second = scores[1] += 0;
  if (model.shape.bases == 2 && has_second) {
    second = model.numbers[1] + first;
    first = has_first ? -second : 0;
  } else if (model.shape.bases > 0 && has_first) {
    first += model.numbers[0];
  }
  const T deciding = has_second ? second : first;
  const bool is_share = model.shape.labels == forest_labels::above_half;
  if (model.shape.bases == 2 || has_second) {
    transform(model.shape.transform, scores, 2);
  } else {
    second = first;
    first = is_share ? 1 - second : -second;
    if (!is_share && model.shape.transform == forest_transform::logistic)
      transform(model.shape.transform, scores, 2);
  }
  return deciding > (is_share ? T{0.5} : T{0}) ? 1 : 0;
}

// Turns the trees' totals into the row's scores, and returns its label.
template <class T>
std::uint32_t finish(const forest<T>& model, T* scores) {
  const auto& shape = model.shape;
  if (shape.labels >= forest_labels::above_zero) return finish_two_classes(model, scores);
  std::uint32_t best = shape.scores;
  for (std::uint32_t at = 0; at < shape.scores; ++at) {
    T& score = scores[at];
    if (!has_score(score) && (shape.labels == forest_labels::none || at >= shape.bases)) {
      score = 0;
      continue;
    }
    if (shape.aggregate == forest_aggregate::average) score /= static_cast<T>(shape.trees);
    if (at < shape.bases) score += model.numbers[at];
    if (best == shape.scores || score > scores[best]) best = at;
  }
  transform(shape.transform, scores, shape.scores);
  return best;
}

template <class T>
std::uint32_t key_of(const forest<T>& model, const std::uint32_t* key, const T* numbers,
                     const std::uint32_t* outcomes) {
  if (key[2] == 0) return model.classes[key[1] + outcomes[key[0]]];
  if (is_nan(numbers[key[0]])) return key[3];
  const std::int64_t value = flat::native::ordered(numbers[key[0]]);
  const std::int64_t* cuts = model.cuts + key[1];
  const std::int64_t* found = std::lower_bound(cuts, cuts + key[2], value);
  return key[4] != 0 && *found != value ? key[2] : static_cast<std::uint32_t>(found - cuts + 1);
}

// Writes the scores, and returns the label.
template <class T>
std::uint32_t predict(const forest<T>& model, const T* numbers, const std::uint32_t* outcomes,
                      T* scores, std::uint64_t* words) {
  const auto& shape = model.shape;
  words[0] = words[1] = 0;
  for (std::uint32_t at = 0; at < shape.keys; ++at) {
    const flat::forest_key key{.first_word = 2 + (4 * at), .has_switch = true};
    key.write(key_of(model, model.keys + (5 * std::size_t{at}), numbers, outcomes), words);
  }
  std::fill_n(scores, shape.scores, -T{0});
  const T* weights = model.numbers + shape.bases;
  flat::native::for_each_leaf(
      model.nodes, shape.trees, shape.first_steps, words,
      [&](std::size_t leaf) LABELFUSE_INLINE_LAMBDA {
        if (shape.is_one_sum) {
          scores[0] += weights[leaf];
          return;
        }
        for (std::size_t at = model.leaf_starts[leaf]; at < model.leaf_starts[leaf + 1]; ++at) {
          T& score = scores[model.targets[at]];
          if (shape.aggregate < forest_aggregate::min) {
            score += weights[at];
          } else if (!has_score(score) ||
                     (shape.aggregate == forest_aggregate::min ? weights[at] < score
                                                               : weights[at] > score)) {
            score = weights[at];
          }
        }
      });
  return finish(model, scores);
}

}  // namespace format1
}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
