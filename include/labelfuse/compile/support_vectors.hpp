#pragma once

// Lowers support vector machines. A classifier has a score for each pair of classes.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "labelfuse/compile/estimators.hpp"
#include "labelfuse/optimize/rows/readers/support_vectors.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// By squaring, which vectors can do.
inline term whole_power(const term& base, double degree) {
  if (degree < 1 || degree > 64 || degree != std::floor(degree))
    return terms::step(op::power, {base, terms::literal(base, degree)});
  if (degree == 1) return base;
  const term root = whole_power(base, std::floor(degree / 2));
  const term square = terms::multiply(root, root);
  return std::fmod(degree, 2) == 0 ? square : terms::multiply(square, base);
}

// About how far a score moves when its terms are rounded to floats, for a row that is like the
// support vectors. They can be huge and cancel, as for a NuSVC whose classes overlap.
inline double rounding_of_scores(const site& at, std::size_t count) {
  const std::string kind = at.text("kernel_type", "LINEAR");
  reals given = reals_of(at.list("kernel_params"));
  given.resize(3);
  const reals vectors = reals_of(at.list("support_vectors"));
  if (vectors.size() < count) decline({"it lacks some support vectors"});
  reals squares(count);
  reals rounded_squares(count);  // without whole numbers, which a float holds exactly
  for (std::size_t i = 0; const double item : vectors) {
    const std::size_t vector = i++ * count / vectors.size();
    squares[vector] += item * item;
    if (item != std::floor(item) || std::abs(item) > 0x1p24) rounded_squares[vector] += item * item;
  }
  const reals factors = reals_of(at.list("coefficients"));
  if (factors.empty() || count == 0) return 0;
  const auto [least, most] = std::ranges::minmax(factors);
  double sum = 0;
  for (std::size_t i = 0; const double factor : factors) {
    // Most factors are at the bound C, of either sign. They round alike, so that cancels too.
    const bool is_bound = kind == "LINEAR" && least == -most && std::abs(factor) == most;
    const double square = (is_bound ? rounded_squares : squares)[i++ % count];
    double own = kind == "LINEAR" ? square : 1;
    if (kind == "POLY") own = std::pow((given[0] * square) + std::abs(given[1]), given[2]);
    sum += factor * own * factor * own;
  }
  return 0x1p-25 * std::sqrt(sum);
}

// The kernel of a row and each support vector, in doubles, because their weighted sum cancels. So
// does a squared distance, which is |x|^2 - 2 x.v + |v|^2.
inline tensor kernels_of(const site& at, std::size_t count) {
  const std::string kind = at.text("kernel_type", "LINEAR");
  reals given = reals_of(at.list("kernel_params"));
  given.resize(3);
  const double gamma = kind == "LINEAR" ? 1 : given[0];
  const tensor vectors = at.list("support_vectors");
  const bool needs_doubles = rounding_of_scores(at, count) > 1e-5 || kind == "RBF";
  const features x = features_of(at, needs_doubles ? data_type::float64 : data_type::float32);
  if (kind == "RBF") {
    reals starts(count);
    for (std::size_t i = 0; const double item : reals_of(vectors))
      starts[i++ * count / vectors.items.size()] -= gamma * item * item;
    const term products = at.term_of(multiply(at, x, reals_of(vectors, count, 2 * gamma), starts));
    const term row = at.term_of(at.columns->build(x));
    const term own = terms::multiply(terms::reduce(op::add, terms::multiply(row, row), {1}), gamma);
    return calculate(at, terms::compute(op::exp, terms::subtract(products, own)));
  }
  term result = at.term_of(multiply(at, x, reals_of(vectors, count, gamma),
                                    reals(count, kind == "LINEAR" ? 0 : given[1])));
  if (kind == "POLY") {
    result = whole_power(result, given[2]);
  } else if (kind == "SIGMOID") {
    result = terms::compute(op::tanh, result);
  } else if (kind != "LINEAR") {
    decline({"its kernel is unknown"});
  }
  return calculate(at, terms::cast(result, data_type::float64));
}

// Each class's vectors have a line of coefficients for each other class, and a pair's score takes
// one such sum from both.
inline tensor kernel_scores(const site& at, const extents& bounds, const reals& offsets) {
  const tensor kernels = kernels_of(at, bounds.back());
  const reals factors = reals_of(at.list("coefficients"));
  if (at.is("SVMRegressor")) return multiply(at, {.plain = kernels}, factors, offsets);
  const std::size_t rivals = bounds.size() - 2;
  if (factors.size() != bounds.back() * rivals || kernels.shape[0] != 1)
    decline({"its coefficients do not fit its support vectors"});
  const reals lines = reals_of(at.list("coefficients"), rivals);
  std::vector<elements> sums;
  tensor firsts = kernels.with(kernels.type, {1, offsets.size()}, {});
  tensor seconds = firsts;
  for (std::size_t own = 0; own <= rivals; ++own) {
    const std::size_t count = bounds[own + 1] - bounds[own];
    const auto weights = std::span(lines).subspan(bounds[own] * rivals, count * rivals);
    const tensor part = slice(kernels, 1, static_cast<word>(bounds[own]), static_cast<word>(count));
    sums.push_back(
        multiply(at, {.plain = part}, {weights.begin(), weights.end()}, reals(rivals)).items);
  }
  for (std::size_t low = 0; low < rivals; ++low) {
    for (std::size_t high = low + 1; high <= rivals; ++high) {
      firsts.items.push_back(sums[low][high - 1]);
      seconds.items.push_back(sums[high][low]);
    }
  }
  return calculate(at, terms::add(terms::add(at.term_of(firsts), at.term_of(seconds)),
                                  terms::constant(column_of(offsets))));
}

// With a linear kernel, the support vectors add up to one line of weights for each score.
inline tensor scores_of(const site& at, const extents& bounds, const reals& offsets) {
  const features x = features_of(at);
  if (bounds.empty())
    return multiply(at, x, reals_of(at.list("coefficients"), offsets.size()), offsets);
  if (const attempt<linear_weights> sums = sum_support_vectors(*at.origin, x.plain.shape[1]))
    return multiply(at, x, reals_of(constant(*at.build, sums->items, {}), sums->outputs), offsets);
  return cast(at, kernel_scores(at, bounds, offsets), data_type::float32);
}

// A pair votes for its first class if its score is positive, and else for the second. So a class
// starts with the votes of all those before it.
inline tensor votes_of_pairs(const site& at, const tensor& scores, std::size_t classes) {
  reals moves(limited(scores.shape[1], classes));
  reals starts(classes);
  for (std::size_t low = 0, line = 0; low < classes; ++low) {
    starts[low] = static_cast<double>(low);
    for (std::size_t high = low + 1; high < classes; ++high, line += classes) {
      moves[line + low] = 1;
      moves[line + high] = -1;
    }
  }
  return multiply(at,
                  {.plain = calculate(at, terms::cast(terms::is_positive(at.term_of(scores)),
                                                      data_type::float32))},
                  moves, starts);
}

// Platt's sigmoid gives the chance of each pair's first class, which libsvm keeps off 0 and 1.
inline tensor coupled_pairs(const site& at, const tensor& scores, std::size_t classes) {
  using namespace terms;
  const raw_column slopes = items_of(at.proto(), "prob_a");
  const raw_column offsets = items_of(at.proto(), "prob_b");
  if (slopes.size() != scores.items.size() || offsets.size() != slopes.size())
    decline({"its prob_a and prob_b do not fit its classes"});
  const auto wide = [](const term& x) { return terms::cast(x, data_type::float64); };
  const term exponent =
      add(terms::multiply(wide(at.term_of(scores)), wide(terms::constant(slopes))),
          wide(terms::constant(offsets)));
  const tensor chances = calculate(
      at, at_most(at_least(compute(op::logistic, compute(op::negate, exponent)), 1e-7), 1 - 1e-7));
  const slot_range results = at.build->new_slots(chances.type, 3 * classes);
  at.build->add(couple_step{results, at.build->list(chances.type, chances.items)});
  return calculate(
      at, terms::cast(at.term_of(chances.with(
                          chances.type, {1, classes},
                          elements_in({.first = results.first, .count = narrow(classes)}))),
                      data_type::float32));
}

// A machine without support vectors has plain weights for each class, and one offset for all.
inline tensors lower_support_vectors(const site& at) {
  const extents bounds = support_bounds(*at.origin);
  const bool is_regressor = at.is("SVMRegressor");
  const std::size_t classes = is_regressor ? 1 : class_count(*at.origin);
  const bool has_pairs = !is_regressor && !bounds.empty();
  reals offsets = reals_of(at.list("rho"));
  if (offsets.empty() || classes == 0 ||
      (has_pairs &&
       (bounds.size() != classes + 1 || offsets.size() != classes * (classes - 1) / 2)))
    decline({"its offsets and support vectors do not fit its classes"});
  // A classifier's margin is 1, which says how much is too much.
  if (has_pairs && !at.is_stored && rounding_of_scores(at, bounds.back()) > 0.01) {
    fail(errc::invalid_model,
         {"its support vectors cancel, so that their export as floats has moved its scores"},
         {"export the fitted estimator with Python's labelfuse.convert"});
  }
  if (!has_pairs) offsets = reals(classes, offsets[0]);
  tensor scores = scores_of(at, bounds, offsets);
  const term score = at.term_of(scores);
  if (is_regressor && at.integer("one_class", 0) != 0)
    return {calculate(at, terms::where(terms::is_positive(score), terms::literal(score, 1),
                                       terms::literal(score, -1)))};
  if (is_regressor) return {transformed(at, scores, transform_of(at.proto()))};
  const tensor labels = best_label(at, has_pairs ? votes_of_pairs(at, scores, classes) : scores);
  if (has_pairs && !at.list("prob_a").items.empty()) {
    scores = coupled_pairs(at, scores, classes);
  } else if (has_pairs && classes == 2) {
    scores = join({&calculate(at, terms::compute(op::negate, score)), &scores}, 1);
  }
  return {labels, transformed(at, scores, transform_of(at.proto()))};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
