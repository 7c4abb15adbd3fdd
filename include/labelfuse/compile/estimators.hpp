#pragma once

// Lowers the estimators of the ML domain.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/compile/forest_compiler.hpp"
#include "labelfuse/compile/reductions.hpp"
#include "labelfuse/optimize/rows/readers/support_vectors.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

inline features features_of(const site& at, data_type type = data_type::float32) {
  features x = cast(*at.build, at.rows(), type);
  if (x.plain.rank() > 2) decline({"its input has more than two axes"});
  x.plain = as_matrix(x.plain);
  return x;
}

// ONNX Runtime does not transform a single score.
inline tensor transformed(const site& at, const tensor& scores) {
  const std::string link = at.text("post_transform", "NONE");
  if (link != "NONE" && link != "LOGISTIC" && link != "SOFTMAX")
    decline({"its post_transform is ", quote(link), ", and not NONE, LOGISTIC or SOFTMAX"});
  if (link == "NONE" || scores.shape[1] == 1) return scores;
  return link == "LOGISTIC" ? apply(*at.build, op::logistic, scores)
                            : softmax(*at.build, scores, 1);
}

// The label at each of these positions, which have one column.
inline tensor labels_at(const site& at, const tensor& positions, std::size_t count) {
  tensor labels = at.list("classlabels_strings");
  if (labels.items.empty()) labels = at.list("classlabels_ints");
  if (labels.items.size() != count) decline({"it lacks a label for each class"});
  tensor result = gather(at, labels, 0, positions);
  result.shape.pop_back();
  return result;
}

inline tensor linear_scores(const site& at, std::size_t count) {
  reals biases = reals_of(at.list("intercepts"));
  if (biases.size() != count) biases.assign(limited(1, count), 0);
  return multiply(at, features_of(at), reals_of(at.list("coefficients"), count), biases);
}

inline tensors lower_linear_regressor(const site& at) {
  return {transformed(at, linear_scores(at, static_cast<std::size_t>(at.integer("targets", 1))))};
}

inline tensors lower_linear_classifier(const site& at) {
  builder& build = *at.build;
  const std::size_t count = at.list("intercepts").items.size();
  const tensor scores = linear_scores(at, count);
  const tensor shares = transformed(at, scores);
  if (count > 1)
    return {labels_at(at, choose(build, op::arg_max, scores, 1, false), count), shares};
  const tensor other = apply(build, op::subtract, number(scores.type, 1), scores);
  return {labels_at(at, apply(build, op::less, scalar(scores.type, 0), scores), 2),
          join({&other, &scores}, 1)};
}

// Each pair of classes has a score, which votes for the first if it is positive, and else for the
// second. So a class starts with the votes of all those before it.
inline tensor votes_of_pairs(const site& at, const tensor& is_positive, std::size_t classes) {
  reals moves(limited(is_positive.shape[1], classes));
  reals starts(classes);
  for (std::size_t low = 0, line = 0; low < classes; ++low) {
    starts[low] = static_cast<double>(low);
    for (std::size_t high = low + 1; high < classes; ++high, line += classes) {
      moves[line + low] = 1;
      moves[line + high] = -1;
    }
  }
  return multiply(at, {.plain = cast(*at.build, is_positive, data_type::float32)}, moves, starts);
}

// With a linear kernel, the support vectors add up to one line of weights for each score.
inline tensors lower_support_vectors(const site& at) {
  builder& build = *at.build;
  const features x = features_of(at);
  if (at.text("kernel_type", "LINEAR") != "LINEAR") decline({"its kernel is not linear"});
  if (!at.list("prob_a").items.empty() || at.text("post_transform", "NONE") != "NONE")
    decline({"it turns its scores into probabilities"});
  if (support_bounds(*at.origin).empty()) decline({"it has no support vectors"});
  const attempt<linear_weights> sums = sum_support_vectors(*at.origin, x.plain.shape[1]);
  if (!sums) decline({sums.why().text()});
  const reals weights = reals_of(constant(build, sums->items, {}), sums->outputs);
  const tensor scores = multiply(at, x, weights, reals_of(at.list("rho")));
  if (at.is("SVMRegressor") && at.integer("one_class", 0) == 0) return {scores};
  const tensor is_positive = apply(build, op::less, scalar(scores.type, 0), scores);
  if (at.is("SVMRegressor"))
    return {select(build, is_positive, number(scores.type, 1), number(scores.type, -1))};
  const std::size_t classes = class_count(*at.origin);
  const tensor votes = votes_of_pairs(at, is_positive, classes);
  const tensor labels = labels_at(at, choose(build, op::arg_max, votes, 1, false), classes);
  if (classes > 2) return {labels, scores};
  const tensor other = apply(build, op::negate, scores);
  return {labels, join({&other, &scores}, 1)};
}

inline forest_feature feature_of(source_columns& columns, const features& x, std::size_t at) {
  using form = forest_feature::form;
  const auto real = [&](word bits) { return to_double(x.plain.type, bits); };
  const element& item = x.plain.items[at];
  if (!item.is_constant()) return {.kind = form::opaque, .slot = item.slot};
  if (!x.matrix || !x.is_looked_up(at)) return {.kind = form::constant, .cold = real(item.bits)};
  const matrix_column& column = (*x.matrix)[at];
  const row_source& source = columns.rows->source(column.source);
  forest_feature made{.kind = source.is_one_hot ? form::one_hot : form::by_outcome,
                      .slot = columns.outcome_of(column.source),
                      .outcome_count = narrow(source.outcome_count)};
  if (source.is_one_hot) {
    made.hot = real(x.matrix->hot(column));
    made.cold = real(x.matrix->cold(column));
    columns.rows->for_each_hot_outcome(column,
                                       [&](outcome_t hot) { made.hot_outcomes.push_back(hot); });
  } else {
    for (std::size_t outcome = 0; outcome < source.outcome_count; ++outcome)
      made.values.push_back(real(x.matrix->values.words[column.first_value + outcome]));
  }
  return made;
}

inline tensors lower_trees(const site& at) {
  builder& build = *at.build;
  const bool is_double = at.rows().plain.type == data_type::float64;
  const data_type type = is_double ? data_type::float64 : data_type::float32;
  const features given = features_of(at, type);
  const tensor& x = given.plain;
  if (x.shape[0] != 1) decline({"it reads several lines of each row"});
  attempt<compiled_forest> made =
      compile_forest(*at.origin, type, x.shape[1],
                     [&](std::size_t feature) { return feature_of(*at.columns, given, feature); });
  if (!made) decline({made.why().text()});
  auto trees = std::make_shared<owned_forest>(owned_forest{.data = std::move(made->data)});
  if (type == data_type::float32) trees->floats = trees->data.view<float>();
  if (type == data_type::float64) trees->doubles = trees->data.view<double>();
  const std::size_t count = trees->data.shape.scores;
  tensor scores = x.with(type, {1, count}, build.new_slots(type, count));
  const std::uint32_t choice = build.new_outcome();
  build.add_step(op::trees, type, {.to = scores.items[0].slot, .a = choice}).trees =
      std::move(trees);
  if (!at.is("TreeEnsemble")) scores = cast(build, scores, data_type::float32);
  if (!at.is("TreeEnsembleClassifier")) return {scores};
  return {x.with(made->labels.type, {1}, {item_of(build, choice, made->labels, {})}), scores};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
