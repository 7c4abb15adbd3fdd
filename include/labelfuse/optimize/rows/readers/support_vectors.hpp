#pragma once

// With a linear kernel, each score of an SVMClassifier or SVMRegressor is a weighted sum of the
// columns, whose weights are a weighted sum of the support vectors. A classifier has a score for
// each pair of classes. The node stays, with one support vector for each score, so that its votes,
// labels and probabilities are still the runtime's own.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "labelfuse/optimize/rows/readers/weights.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline std::size_t class_count(const node& svm) {
  return std::max(item_count(attribute_of(*svm.proto, "classlabels_strings")),
                  item_count(attribute_of(*svm.proto, "classlabels_ints")));
}

// Where each class's support vectors start, and then where they all end. A regressor counts as one
// class. Empty if there are none: the node then has plain weights in its `coefficients`.
inline std::vector<std::size_t> support_bounds(const node& svm) {
  dims counts;
  if (svm.op == opcode::svm_regressor) counts = {int_attribute(*svm.proto, "n_supports", 0)};
  if (svm.op == opcode::svm_classifier)
    counts = integers_of(svm, 1, "vectors_per_class").value_or(dims());
  std::vector<std::size_t> bounds{0};
  for (const std::int64_t count : counts) {
    // A count that cannot be right becomes one that no list matches.
    bounds.push_back(bounds.back() + static_cast<std::size_t>(
                                         count < 0 ? max_extent : std::min(count, max_extent)));
  }
  return bounds.back() > 0 ? bounds : std::vector<std::size_t>();
}

// Precondition: the node has support vectors.
inline attempt<linear_weights> sum_support_vectors(const node& svm, std::size_t width) {
  const attribute* kernel = find_attribute(*svm.proto, "kernel_type");
  if (kernel != nullptr && kernel->s() != "LINEAR")
    return refuse({"its kernel is ", quote(kernel->s()), ", which needs every one-hot column"});
  const std::vector<std::size_t> bounds = support_bounds(svm);
  const std::size_t classes = bounds.size() - 1;
  const std::size_t count = bounds.back();
  const bool has_pairs = svm.op == opcode::svm_classifier;
  const raw_column vectors = items_of(*svm.proto, "support_vectors");
  const raw_column factors = items_of(*svm.proto, "coefficients");
  if (vectors.type != data_type::float32 || factors.type != data_type::float32 ||
      count > vectors.size() || vectors.size() != count * width ||
      factors.size() != count * (has_pairs ? classes - 1 : 1) ||
      (has_pairs && (classes < 2 || classes != class_count(svm))))
    return refuse({"its support vectors do not match its columns, classes and coefficients"});
  const std::size_t scores = has_pairs ? classes * (classes - 1) / 2 : 1;
  if (scores > count) return refuse({"it has more pairs of classes than support vectors"});

  std::vector<double> sums;
  // Adds one class's vectors to the last score. `rival` numbers the other classes.
  const auto add = [&](std::size_t own, std::size_t rival) {
    const std::size_t first = sums.size() - width;
    for (std::size_t each = bounds[own]; each < bounds[own + 1]; ++each) {
      const double factor = real_at(factors, (rival * count) + each);
      for (std::size_t column = 0; column < width; ++column)
        sums[first + column] += factor * real_at(vectors, (each * width) + column);
    }
  };
  if (!has_pairs) {
    sums.resize(width);
    add(0, 0);
  }
  for (std::size_t low = 0; low < classes; ++low) {
    for (std::size_t high = low + 1; high < classes; ++high) {
      sums.resize(sums.size() + width);
      add(low, high - 1);
      add(/*own=*/high, /*rival=*/low);  // NOLINT(*-suspicious-call-argument)
    }
  }
  return linear_weights{.items = column_of(sums), .width = width, .outputs = scores};
}

// Makes each score's weights a support vector, which for a pair belongs to its first class.
inline void set_support_vectors(draft& plan, node& svm, const linear_weights& weights) {
  const std::vector<std::size_t> bounds = support_bounds(svm);
  const std::size_t classes = bounds.size() - 1;
  const raw_column old_factors = items_of(*svm.proto, "coefficients");
  const bool has_pairs = svm.op == opcode::svm_classifier;
  // The runtime expects a vector in every class, so the last class gets one of zeros.
  const std::size_t count = weights.outputs + (has_pairs ? 1 : 0);
  std::vector<float> factors(has_pairs ? (classes - 1) * count : 1);
  if (has_pairs) {
    dims per_class(classes, 1);
    for (std::size_t low = 0, pair = 0; low + 1 < classes; ++low) {
      per_class[low] = static_cast<std::int64_t>(classes - 1 - low);
      for (std::size_t rival = low; rival + 1 < classes; ++rival)
        factors[(rival * count) + pair++] = 1;
    }
    // The runtime's rule for two classes asks whether any coefficient is negative.
    const auto is_negative = [](word bits) { return from_word<float>(bits) < 0; };
    if (std::ranges::any_of(old_factors.words, is_negative)) factors.back() = -1;
    plan.set_list(svm, "vectors_per_class", column_of(per_class));
  } else {
    factors[0] = 1;
    plan.set_number(svm, "n_supports", 1);
  }
  plan.set_list(svm, "coefficients", column_of(factors));
  plan.set_list(svm, "support_vectors",
                make_reals(data_type::float32, count * weights.width, [&](std::size_t at) {
                  return at < weights.items.size() ? real_at(weights.items, at) : 0.0;
                }));
  plan.estimate.saved += cost_of_support_vectors(
      item_count(attribute_of(*svm.proto, "support_vectors")) / bounds.back(), bounds.back());
  plan.estimate.spent += cost_of_support_vectors(weights.width, count);
  plan.estimate.freed_bytes += stored_bytes(*svm.proto, {});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
