#pragma once

// Lowers the estimators of the ML domain.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/compile/forest_compiler.hpp"
#include "labelfuse/graph/detail/compile/sums.hpp"
#include "labelfuse/graph/detail/rows/readers/support_vectors.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

inline tensor features_of(const site& at) {
  if (at.in().rank() > 2) decline({"its input has more than two axes"});
  return as_matrix(cast(*at.build, at.in(), data_type::float32));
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
  return multiply(*at.build, features_of(at), reals_of(at.list("coefficients"), count), biases);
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
inline tensor votes_of_pairs(builder& build, const tensor& is_positive, std::size_t classes) {
  reals moves(limited(is_positive.shape[1], classes));
  reals starts(classes);
  for (std::size_t low = 0, line = 0; low < classes; ++low) {
    starts[low] = static_cast<double>(low);
    for (std::size_t high = low + 1; high < classes; ++high, line += classes) {
      moves[line + low] = 1;
      moves[line + high] = -1;
    }
  }
  return multiply(build, cast(build, is_positive, data_type::float32), moves, starts);
}

// With a linear kernel, the support vectors add up to one line of weights for each score.
inline tensors lower_support_vectors(const site& at) {
  builder& build = *at.build;
  const tensor x = features_of(at);
  if (at.text("kernel_type", "LINEAR") != "LINEAR") decline({"its kernel is not linear"});
  if (!at.list("prob_a").items.empty() || at.text("post_transform", "NONE") != "NONE")
    decline({"it turns its scores into probabilities"});
  if (support_bounds(*at.origin).empty()) decline({"it has no support vectors"});
  const attempt<linear_weights> sums = sum_support_vectors(*at.origin, x.shape[1]);
  if (!sums) decline({sums.why().text()});
  const reals weights = reals_of(constant(build, sums->items, {}), sums->outputs);
  const tensor scores = multiply(build, x, weights, reals_of(at.list("rho")));
  if (at.is("SVMRegressor") && at.integer("one_class", 0) == 0) return {scores};
  const tensor is_positive = apply(build, op::less, scalar(x.type, 0), scores);
  if (at.is("SVMRegressor"))
    return {select(build, is_positive, number(x.type, 1), number(x.type, -1))};
  const std::size_t classes = class_count(*at.origin);
  const tensor votes = votes_of_pairs(build, is_positive, classes);
  const tensor labels = labels_at(at, choose(build, op::arg_max, votes, 1, false), classes);
  if (classes > 2) return {labels, scores};
  const tensor other = apply(build, op::negate, scores);
  return {labels, join({&other, &scores}, 1)};
}

inline forest_feature feature_of(const builder& build, data_type type, const element& column) {
  using form = forest_feature::form;
  if (column.is_slot()) return {.kind = form::opaque, .slot = column.slot};
  forest_feature made{.kind = form::constant, .cold = to_double(type, column.usual)};
  if (column.is_constant()) return made;
  made.slot = column.source;
  made.outcome_count = build.sources[column.source].outcome_count;
  const word hot = column.specials()[0].value;
  if (std::ranges::all_of(column.specials(),
                          [&](const special_case& each) { return each.value == hot; })) {
    made.kind = form::one_hot;
    made.hot = to_double(type, hot);
    for (const special_case& each : column.specials()) made.hot_outcomes.push_back(each.outcome);
  } else {
    made.kind = form::by_outcome;
    made.values.assign(made.outcome_count, made.cold);
    for (const special_case& each : column.specials())
      made.values[each.outcome] = to_double(type, each.value);
  }
  return made;
}

inline tensors lower_trees(const site& at) {
  builder& build = *at.build;
  const data_type type = at.in().type == data_type::float64 ? at.in().type : data_type::float32;
  const tensor x = as_matrix(cast(build, at.in(), type));
  if (x.shape[0] != 1 || at.in().rank() > 2) decline({"it reads several lines of each row"});
  attempt<compiled_forest> made = compile_forest(
      *at.origin, type, x.shape[1],
      [&](std::size_t feature) { return feature_of(build, type, x.items[feature]); });
  if (!made) decline({made.why().text()});
  auto trees = std::make_shared<owned_forest>(owned_forest{.data = std::move(made->data)});
  if (type == data_type::float32) trees->floats = trees->data.view<float>();
  if (type == data_type::float64) trees->doubles = trees->data.view<double>();
  const std::size_t count = trees->data.shape.scores;
  tensor scores = x.with(type, {1, count}, build.new_slots(type, count));
  const element choice = build.new_source(count, {});
  build.add_step(op::trees, type, {.to = scores.items[0].slot, .a = choice.source}).trees =
      std::move(trees);
  if (!at.is("TreeEnsemble")) scores = cast(build, scores, data_type::float32);
  if (!at.is("TreeEnsembleClassifier")) return {scores};
  return {gather(at, constant(build, made->labels, {count}), 0,
                 x.with(data_type::int64, {1}, {choice})),
          scores};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
