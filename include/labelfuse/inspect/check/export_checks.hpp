#pragma once

// Exports that run, but show that they have lost a part of the model that was trained.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <random>
#include <set>
#include <valarray>
#include <vector>

#include "labelfuse/ir/tree_scores.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline refusal lost_in_export(const refusal& loss) {
  return {loss.reason, "export the fitted estimator with Python's labelfuse.convert"};
}

// scikit-learn's one-versus-rest picks the class of the largest margin. skl2onnx picks by each
// member's output "proba_N", whatever that holds, and for two classes compares it with a half.
inline refusal wrong_one_versus_rest(const node& choice) {
  using enum opcode;
  const node* joined = choice.op == arg_max ? choice.in().producer : nullptr;
  if (joined == nullptr || joined->op != concat || joined->inputs.back() == nullptr) return {};
  std::set<opcode> passed;
  bool is_member = false;
  const value* at = joined->inputs.back();
  while (at != nullptr && at->producer != nullptr) {
    const node& before = *at->producer;
    is_member = is_member || at->name.starts_with("proba_");
    if (!is_any_of(before.op, {identity, cast, concat, slice, extractor, add, sub, mul, div, clip}))
      break;
    passed.insert(before.op);
    at = before.input(before.in().tensor != nullptr ? 1 : 0);
  }
  if (!is_member || at == nullptr || at->producer == nullptr) return {};
  const node& member = *at->producer;
  const bool is_halved = joined->in().producer != nullptr && joined->in().producer->op == sub;
  const char* by = nullptr;
  if (member.op == svm_classifier && item_count(attribute_of(*member.proto, "prob_a")) > 0) {
    by = "its SVMs' probabilities";
  } else if (member.op == svm_classifier && !passed.contains(mul)) {
    by = "the opposite of its SVMs' margins";
  } else if (member.op == linear_classifier && !passed.contains(slice) &&
             !passed.contains(extractor)) {
    by = "the margins of both sides";
  } else if (is_any_of(member.op, {linear_classifier, mat_mul}) &&
             transform_of(*member.proto) == score_transform::none &&
             is_halved != passed.contains(clip)) {
    by = is_halved ? "a margin above 0.5" : "probabilities that tie at 0 and 1";
  }
  if (by == nullptr) return {};
  return lost_in_export(
      refuse({"gives other labels than scikit-learn's one-versus-rest, since it picks by ", by}));
}

// Of the usual exporters, only XGBoost's tests "<".
inline bool is_from_xgboost(const node& trees) {
  const auto& modes = attribute_of(*trees.proto, "nodes_modes").strings();
  return is_tree_ensemble(trees.op) && std::ranges::find(modes, "BRANCH_LT") != modes.end();
}

// XGBoost takes the zeros of a sparse matrix for missing values. So it asks of a column of flags
// only whether it is there, as "x < 2.00001, unless x is missing", and never "x < 1".
inline refusal flags_of_sparse_matrix(const node& trees) {
  if (!is_from_xgboost(trees) || !trees.in().is_input) return {};
  const attempt<ensemble> read = read_splits(trees, std::numeric_limits<std::uint32_t>::max());
  if (!read) return {};
  std::map<word, bool> is_flag;
  for (const std::size_t at : read->branches) {
    const ensemble_node& split = read->nodes[at];
    if (split.threshold == 1) return {};
    is_flag.try_emplace(split.feature, true).first->second &=
        split.threshold > 2 && split.threshold < 2.0001 && !split.missing_is_true;
  }
  const auto count = std::ranges::count_if(is_flag, [](const auto& each) { return each.second; });
  if (count < 2) return {};
  return lost_in_export(refuse({"cannot tell 0 from 1 in ", count,
                                " features, as after XGBoost was trained on a sparse matrix"}));
}

using tree_samples = std::vector<std::valarray<double>>;

// Each tree's leaves, less their mean, for some rows that lie at the thresholds or just below.
inline tree_samples sample_trees(const ensemble& read) {
  constexpr std::size_t rows = 128;
  std::map<word, std::vector<double>> thresholds;
  for (const std::size_t at : read.branches)
    thresholds[read.nodes[at].feature].push_back(read.nodes[at].threshold);
  tree_samples samples(read.roots.size(), std::valarray<double>(rows));
  std::mt19937 random;  // NOLINT(cert-msc*): a model must always get the same verdict
  std::map<word, double> x;
  for (std::size_t row = 0; row < rows; ++row) {
    for (const auto& [feature, all] : thresholds) {
      const double drawn = all[random() % all.size()];
      x[feature] = random() % 2 == 0 ? drawn : std::nextafter(drawn, -HUGE_VAL);
    }
    for (std::size_t tree = 0; std::size_t at : read.roots) {
      while (read.nodes[at].mode < split_mode::member)
        at = read.links[at][read.nodes[at].holds(x[read.nodes[at].feature]) ? 0 : 1];
      const std::vector<word>& weights = read.nodes[at].weights;
      samples[tree++][row] = weights.empty() ? 0 : from_word<double>(weights[0]);
    }
  }
  for (auto& each : samples) each -= each.sum() / rows;
  return samples;
}

// How far the classes' sums lie apart, if the classes take turns at `run` trees each.
inline double spread_of_classes(const tree_samples& trees, std::size_t classes, std::size_t run) {
  tree_samples sums(classes, std::valarray<double>(trees[0].size()));
  std::valarray<double> mean(trees[0].size());
  for (std::size_t at = 0; at < trees.size(); ++at) {
    sums[at / run % classes] += trees[at];
    mean += trees[at] / static_cast<double>(classes);
  }
  double spread = 0;
  for (const auto& each : sums) spread += ((each - mean) * (each - mean)).sum();
  return spread;
}

// onnxmltools deals XGBoost's trees to the classes one by one, but a forest has a run of them for
// each class. The trees of a class agree and those of different classes cancel, so the true order
// spreads the classes the most: a forest's by about as many times as half a run is long.
inline refusal forest_dealt_in_turn(const node& trees) {
  const std::size_t classes = item_count(attribute_of(*trees.proto, "classlabels_int64s"));
  const auto is_in_turn = [&](word tree, word own) {
    return tree % static_cast<word>(classes) == own;
  };
  if (classes < 3 || !is_from_xgboost(trees) ||
      !std::ranges::equal(tree_integers(trees, "class_treeids"), tree_integers(trees, "class_ids"),
                          is_in_turn))
    return {};
  const attempt<ensemble> read =
      read_ensemble(trees, std::numeric_limits<std::uint32_t>::max(), false);
  if (!read) return {};
  const tree_samples samples = sample_trees(*read);
  const double beyond_chance = 3 * spread_of_classes(samples, classes, 1);
  for (std::size_t run = samples.size() / classes; run > 1; --run) {
    if (samples.size() % (run * classes) != 0 ||
        spread_of_classes(samples, classes, run) <= beyond_chance)
      continue;
    return lost_in_export(
        refuse({"gives its trees to the classes in turn, but they agree in runs of ", run,
                ", as those of an XGBRFClassifier or of num_parallel_tree do"}));
  }
  return {};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
