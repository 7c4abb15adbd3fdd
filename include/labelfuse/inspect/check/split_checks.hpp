#pragma once

// Estimators that load, but do not answer as they were trained to.

#include <array>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "labelfuse/analysis/indicators.hpp"
#include "labelfuse/analysis/row_analysis.hpp"
#include "labelfuse/inspect/check/feature_checks.hpp"
#include "labelfuse/ir/input_columns.hpp"
#include "labelfuse/ir/tree_scores.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The cold and the hot value of a feature, if it is a one-hot's column.
inline std::optional<std::array<double, 2>> one_hot_values(const row_analysis& rows,
                                                           const node& trees, word feature) {
  // The analysis stops before a matrix of unknown width, whose first columns can still be placed.
  input_column place{.position = feature};
  const row_matrix* matrix =
      rows.matrix_of(&walk_from(std::as_const(trees.in()), [&](const value& at) {
        const bool computes = at.producer != nullptr && (at.producer->is(family::preprocessing) ||
                                                         at.producer->op == opcode::where);
        return computes || rows.matrix_of(&at) != nullptr ? nullptr : step_back(at, place);
      }));
  if (matrix == nullptr || !place.position || !is_below(*place.position, matrix->width()))
    return {};
  const matrix_column& column = (*matrix)[static_cast<std::size_t>(*place.position)];
  if (!rows.is_one_hot(column)) return {};
  const auto number = [&](word bits) {
    return from_word<double>(fit_word(matrix->values.type, bits, data_type::float64).value_or(0));
  };
  // An imputer that turns zeros into NaN is the cure for splits that were learnt on missing values.
  if (is_nan(number(matrix->cold(column)))) return {};
  return std::array{number(matrix->cold(column)), number(matrix->hot(column))};
}

inline constexpr std::array checked_sources{&find_indicators, &find_flags};

// Splits that send both values of a one-hot column the same way. XGBoost takes the zeros of a
// sparse matrix for missing values, and so learns "x < 2, unless x is missing". In ONNX a zero is a
// zero. `is_sparse` is set if a split has just that form, in trees that all test "<" as XGBoost's
// do.
inline refusal blind_splits(const node& trees, const row_analysis& rows, bool& is_sparse) {
  if (!is_tree_ensemble(trees.op)) return {};
  const attempt<ensemble> read = read_splits(trees, std::numeric_limits<column_t>::max());
  if (!read) return {};
  const bool has_tracks = !tree_integers(trees, "nodes_missing_value_tracks_true").empty();
  std::map<word, std::optional<std::array<double, 2>>> traced;
  std::size_t on_one_hots = 0;
  std::vector<const ensemble_node*> blind;
  for (const std::size_t at : read->branches) {
    const ensemble_node& split = read->nodes[at];
    const auto [place, is_new] = traced.try_emplace(split.feature);
    auto& values = place->second;
    if (is_new) values = one_hot_values(rows, trees, split.feature);
    if (!values || split.mode == split_mode::member) continue;
    ++on_one_hots;
    const bool if_cold = split.holds((*values)[0]);
    if (if_cold != split.holds((*values)[1])) continue;
    blind.push_back(&split);
    is_sparse = is_sparse || (has_tracks && split.missing_is_true != if_cold);
  }
  is_sparse = is_sparse && std::ranges::all_of(read->branches, [&](std::size_t at) {
                return read->nodes[at].mode == split_mode::lt;
              });
  if (blind.empty()) return {};
  return refuse(
      {"cannot tell 0 from 1 in ", blind.size(), " of its ", counted(on_one_hots, "split"),
       " on one-hot columns, such as that of feature ", blind[0]->feature, " at ",
       read->is_double ? number_text(blind[0]->threshold)
                       : number_text(static_cast<float>(blind[0]->threshold))},
      {"if XGBoost was trained on a sparse matrix, whose zeros it takes for missing "
       "values, train it on a dense one (sparse_threshold=0 in a ColumnTransformer)"});
}

// An SVM is given no post_transform if it has a single score: that of a regressor, or that between
// two classes with support vectors and no probabilities. A softmax of a regressor does nothing.
inline bool skips_transform(const node& svm) {
  using enum score_transform;
  if (!is_any_of(svm.op, {opcode::svm_regressor, opcode::svm_classifier})) return false;
  const score_transform transform = transform_of(*svm.proto).value_or(none);
  if (svm.op == opcode::svm_regressor)
    return (transform == logistic || transform == probit) &&
           int_attribute(*svm.proto, "one_class", 0) == 0;
  return transform != none && listed_classes(svm).size() == 2 &&
         list_length(svm, "support_vectors") > 0 && list_length(svm, "prob_a") == 0;
}

// How ONNX Runtime departs from the model that was trained, if the node shows that it does.
inline refusal runtime_fault_of(const node& estimator) {
  refusal why;
  if (is_tree_ensemble(estimator.op)) {
    const attempt<ensemble> read = read_ensemble(estimator, std::numeric_limits<column_t>::max(),
                                                 estimator.in().known.type == data_type::float64);
    if (read) why = read->runtime_fault;
  } else if (is_any_of(estimator.op, {opcode::linear_regressor, opcode::linear_classifier})) {
    if (score_count(estimator) == 1 && transform_of(*estimator.proto) == score_transform::logistic)
      why = skipped_logistic();
  } else if (skips_transform(estimator)) {
    why = {"ONNX Runtime skips its post_transform"};
  }
  if (why.reason.empty()) return {};
  return refuse({"answers wrongly: ", why.reason},
                {why.mend, why.mend.empty() ? "" : ", or ", "run it with labelfuse compile"});
}

// ML.NET trims text and orders the bytes of a character otherwise than MurmurHash3 gets them.
inline refusal other_hash(const node& hash, const onnx::ModelProto& model) {
  if (!is_mlnet_hash(hash, model) || is_integer(hash.in().known.type)) return {};
  return refuse({"answers wrongly: ONNX Runtime hashes ",
                 hash.in().known.type == data_type::string
                     ? "text that is empty, padded with spaces or beyond ASCII"
                     : "NaN and -0",
                 " otherwise than ML.NET"},
                {"run it with labelfuse compile"});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
