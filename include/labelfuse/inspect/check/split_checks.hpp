#pragma once

// Trees that load, but do not answer as they were trained to.

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "labelfuse/compile/forest_reader.hpp"
#include "labelfuse/inspect/check/feature_checks.hpp"
#include "labelfuse/inspect/check/list_checks.hpp"
#include "labelfuse/ir/layout.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Follows one column of a matrix back to a one-hot.
class one_hot_tracer {
 public:
  using cold_and_hot = std::array<float, 2>;

  // Nothing unless the column is a one-hot's, moved, cast or scaled.
  std::optional<cold_and_hot> values_of(const value& matrix, std::int64_t column) {
    std::vector<scaling> scalings;
    const node* maker =
        walk_from(matrix, [&](const value& at) { return back(at, column, scalings); }).producer;
    if (maker == nullptr || !is_any_of(maker->op, {opcode::one_hot, opcode::equal})) return {};
    cold_and_hot values{0, 1};
    for (auto next = scalings.rbegin(); next != scalings.rend(); ++next) {
      for (float& each : values) each = (each - next->offset) * next->scale;
    }
    return values;
  }

 private:
  struct scaling {
    float offset;
    float scale;
  };

  static std::optional<float> for_column(const node& scaler, std::string_view name,
                                         std::int64_t column) {
    const attribute& list = attribute_of(*scaler.proto, name);
    if (list.floats_size() == 1) return list.floats(0);
    if (list.floats_size() != row_width(scaler.in()) || column >= list.floats_size()) return {};
    return list.floats(static_cast<int>(column));
  }

  const value* back(const value& tensor, std::int64_t& column, std::vector<scaling>& scalings) {
    if (tensor.producer == nullptr || tensor.producer->op == opcode::opaque) return nullptr;
    const node& maker = *tensor.producer;
    if (maker.op == opcode::scaler) {
      const std::optional<float> offset = for_column(maker, "offset", column);
      const std::optional<float> scale = for_column(maker, "scale", column);
      if (!offset || !scale) return nullptr;
      scalings.push_back({.offset = *offset, .scale = *scale});
      return &maker.in();
    }
    // A Cast to an integer would change a scaled value.
    if (maker.op == opcode::cast) return is_float(cast_target(maker)) ? &maker.in() : nullptr;
    if (is_identity(maker)) return &maker.in();
    // ML.NET sums over an axis of one element.
    if (keeps_columns(maker) || maker.op == opcode::reduce_sum) {
      const std::int64_t width = row_width(tensor);
      const bool sums_rows =
          maker.op == opcode::reduce_sum &&
          summed_axis(maker, maker.in().known.shape.value_or(dims()).size()).value_or(0) == 0;
      return width != open_dim && width == row_width(maker.in()) && !sums_rows ? &maker.in()
                                                                               : nullptr;
    }
    const auto [place, is_new] = layouts_.try_emplace(&tensor);
    std::optional<layout>& parts = place->second;
    if (is_new) parts = layout::of(tensor);
    const std::optional<origin> from = parts ? parts->of_column(column) : std::nullopt;
    if (!from) return nullptr;
    column = from->position;
    return from->tensor;
  }

  std::unordered_map<const value*, std::optional<layout>> layouts_;
};

// Splits that send both values of a one-hot column the same way. XGBoost takes the zeros of a
// sparse matrix for missing values, and so learns "x < 2, unless x is missing". In ONNX a zero is a
// zero. `is_sparse` is set if a split has just that form, so that the export is surely wrong.
inline refusal blind_splits(const node& trees, one_hot_tracer& tracer, bool& is_sparse) {
  if (!is_tree_ensemble(trees.op)) return {};
  const attempt<tree_splits> splits = read_splits(trees, std::numeric_limits<column_t>::max());
  if (!splits) return {};
  std::unordered_map<column_t, std::optional<one_hot_tracer::cold_and_hot>> traced;
  std::size_t on_one_hots = 0;
  std::vector<std::size_t> blind;
  for (const std::size_t split : splits->branches) {
    const auto [place, is_new] = traced.try_emplace(splits->features[split]);
    auto& values = place->second;
    if (is_new) values = tracer.values_of(trees.in(), place->first);
    if (!values || splits->modes[split] == split_mode::member) continue;
    ++on_one_hots;
    const bool if_cold = splits->holds(split, (*values)[0]);
    if (if_cold != splits->holds(split, (*values)[1])) continue;
    blind.push_back(split);
    is_sparse = is_sparse ||
                (splits->modes[split] == split_mode::lt && splits->missing_is_true.size() > 0 &&
                 splits->takes_missing(split) != if_cold);
  }
  if (blind.empty()) return {};
  return refuse({"cannot tell 0 from 1 in ", blind.size(), " of its ",
                 counted(on_one_hots, "split"), " on one-hot columns, such as that of feature ",
                 splits->features[blind[0]], " at ", splits->thresholds.show(blind[0])},
                {"if XGBoost was trained on a sparse matrix, whose zeros it takes for missing "
                 "values, train it on a dense one (sparse_threshold=0 in a ColumnTransformer)"});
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
