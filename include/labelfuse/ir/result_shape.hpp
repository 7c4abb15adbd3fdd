#pragma once

// The shape of a node's first output from those of its inputs, where that is certain. See
// `infer_node` for `predicts`.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "labelfuse/ir/layout.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline maybe_dims broadcast_shape(const node& step) {
  dims whole;
  for (const value* input : step.inputs) {
    if (input == nullptr || !input->known.shape) return {};
    whole = broadcast_with(std::move(whole), *input->known.shape);
  }
  return whole;
}

inline maybe_dims concat_shape(node& concat) {
  maybe_dims whole;
  for (const value* part : concat.inputs) {
    if (part == nullptr) return {};
    if (!whole) whole = part->known.shape;
  }
  if (!whole) return {};
  const dims unknown(whole->size(), open_dim);
  const auto axis = to_axis(int_attribute(*concat.proto, "axis", 1), unknown.size());
  if (!axis) return {};
  (*whole)[*axis] = 0;
  for (const value* part : concat.inputs) {
    whole = concatenated(std::move(*whole), part->known.shape.value_or(unknown), *axis);
    if (!whole) return {};
    if ((*whole)[*axis] != open_dim) concat.part_ends.push_back((*whole)[*axis]);
  }
  return whole;
}

// A FeatureVectorizer takes a vector for one row, and pads or cuts each input to its listed width.
// So its `part_ends` stop at an input that may have another width.
inline maybe_dims vectorizer_shape(node& vectorizer) {
  const std::size_t count = vectorizer.inputs.size();
  const dims widths = integers_of(vectorizer, count, "inputdimensions").value_or(dims());
  bool is_whole = widths.size() == count;
  std::int64_t width = 0;
  for (std::size_t slot = 0; slot < widths.size(); ++slot) {
    if (widths[slot] < 0 || widths[slot] > max_extent) return {};
    width += widths[slot];
    const value* part = vectorizer.input(slot);
    is_whole = is_whole && part != nullptr && row_width(*part) == widths[slot];
    if (is_whole) vectorizer.part_ends.push_back(width);
  }
  const dims first = vectorizer.in().known.shape.value_or(dims());
  if (first.empty()) return dims{open_dim, width};
  return dims{first.size() == 1 ? 1 : first.front(), width};
}

// The extents that a tensor lists, if it is the whole shape of another.
inline maybe_dims listed_extents(const value* list) {
  const node* maker = list != nullptr ? list->producer : nullptr;
  if (maker == nullptr || maker->op != opcode::shape || maker->proto->attribute_size() > 0)
    return {};
  return maker->in().known.shape;
}

inline maybe_dims reshape_shape(const node& reshape, bool predicts) {
  const maybe_dims& from = reshape.in().known.shape;
  maybe_dims shape = listed_extents(reshape.input(1));
  if (const maybe_dims target = integers_of(reshape, 1, "shape"); target && !shape)
    shape = bounded(reshaped(from.value_or(dims()), *target, *reshape.proto));
  return predicts && shape && from ? completed(*shape, product(*from)) : shape;
}

inline maybe_dims gather_shape(const node& gather, const dims& data) {
  maybe_dims indices = gather.input(1) != nullptr ? gather.input(1)->known.shape : std::nullopt;
  if (!indices) return {};
  if (gather.op == opcode::gather) {
    const auto axis = to_axis(int_attribute(*gather.proto, "axis", 0), data.size());
    return axis ? maybe_dims(gathered_shape(data, *axis, *indices)) : std::nullopt;
  }
  const std::int64_t depth = indices->empty() ? open_dim : indices->back();
  if (depth == open_dim || depth > std::ssize(data) ||
      int_attribute(*gather.proto, "batch_dims", 0) != 0)
    return {};
  indices->insert(indices->erase(indices->end() - 1), data.begin() + depth, data.end());
  return indices;
}

inline maybe_dims reduced_shape(const node& step, dims shape) {
  const std::optional<std::size_t> axis = summed_axis(step, shape.size());
  if (!axis) return {};
  shape[*axis] = 1;
  if (int_attribute(*step.proto, "keepdims", 1) == 0)
    shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(*axis));
  return shape;
}

// Of a MatMul or a Gemm of two matrices.
inline maybe_dims matrix_product_shape(const node& step, const dims& left) {
  const dims right =
      step.input(1) != nullptr ? step.input(1)->known.shape.value_or(dims()) : dims();
  if (left.size() != 2 || right.size() != 2) return {};
  return dims{left[int_attribute(*step.proto, "transA", 0) != 0 ? 1 : 0],
              right[int_attribute(*step.proto, "transB", 0) != 0 ? 0 : 1]};
}

// Trees and linear models take a vector for one row. An SVM may score pairs of classes, and one
// line of weights may score two classes.
inline dims scores_shape(const node& estimator) {
  const onnx::NodeProto& proto = *estimator.proto;
  const dims read = estimator.in().known.shape.value_or(dims());
  dims shape{read.size() == 2 ? read[0] : open_dim, int_attribute(proto, "n_targets", open_dim)};
  if (read.size() == 1) shape[0] = 1;
  if (is_any_of(estimator.op, {opcode::linear_regressor, opcode::svm_regressor}))
    shape[1] = int_attribute(proto, "targets", 1);
  if (estimator.op == opcode::tree_classifier)
    shape[1] = static_cast<std::int64_t>(item_count(label_list(proto)));
  if (const int lines = attribute_of(proto, "intercepts").floats_size();
      estimator.op == opcode::linear_classifier && lines > 1)
    shape[1] = lines;
  return shape;
}

// For the operators that need the shape of their first input.
inline maybe_dims changed_shape(const node& step, dims shape, bool predicts) {
  if (step.op == opcode::transpose) return transposed(shape, *step.proto);
  if (step.op == opcode::flatten) return flattened(shape, *step.proto);
  if (is_any_of(step.op, {opcode::gather, opcode::gather_nd})) return gather_shape(step, shape);
  if (is_any_of(step.op, {opcode::mat_mul, opcode::gemm})) return matrix_product_shape(step, shape);
  if (is_any_of(step.op, {opcode::squeeze, opcode::unsqueeze})) {
    const dims axes = integers_of(step, 1, "axes").value_or(dims());
    if (axes.empty() || axes.size() > max_rank) return {};
    return squeezed(shape, axes, step.op == opcode::unsqueeze);
  }
  const bool chooses = is_any_of(step.op, {opcode::arg_max, opcode::arg_min});
  if (step.op == opcode::reduce_sum || (chooses && predicts)) return reduced_shape(step, shape);
  // With no rows, the runtime may ignore a negative axis. The guard mends only a ReduceSum's.
  if (chooses || is_any_of(step.op, {opcode::reduce_sum_square, opcode::reduce_prod}))
    return named_axis(step).value_or(0) < 0 ? std::nullopt : reduced_shape(step, shape);
  if (step.op == opcode::tf_idf) {
    const dims columns = integers_of(step, 1, "ngram_indexes").value_or(dims());
    if (shape.size() != 2 || columns.empty()) return {};
    shape[1] = std::min(std::ranges::max(columns), max_extent) + 1;
  } else if (step.op == opcode::one_hot) {
    shape.push_back(static_cast<std::int64_t>(category_count(step)));
  } else if (const std::optional<selection> chosen = selection_of(step)) {
    shape[chosen->axis] = chosen->count();
  } else {
    return {};
  }
  return shape;
}

inline maybe_dims result_shape(node& step, bool predicts) {
  const maybe_dims& shape = step.in().known.shape;
  const shape_rule rule = facts_of(step.op).shape;
  if (rule == shape_rule::unknown) return {};
  if (rule == shape_rule::same) return shape;
  if (rule == shape_rule::broadcast) return broadcast_shape(step);
  if (rule == shape_rule::predicted)
    return step.is(family::classifier) ? dims{scores_shape(step)[0]} : scores_shape(step);
  if (step.op == opcode::concat) return concat_shape(step);
  if (step.op == opcode::vectorizer) return vectorizer_shape(step);
  if (step.op == opcode::reshape) return reshape_shape(step, predicts);
  if (step.op == opcode::constant_of_shape) return listed_extents(step.input(0));
  if (!shape) return step.op == opcode::flatten ? maybe_dims({open_dim, open_dim}) : shape;
  return changed_shape(step, *shape, predicts);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
