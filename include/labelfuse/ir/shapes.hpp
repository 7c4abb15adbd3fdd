#pragma once

// The shape of a node's first output from those of its inputs, where that is certain. The shape of
// a move is a function of extents alone, so that `compile` can ask for it too.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "labelfuse/ir/graph.hpp"
#include "labelfuse/ir/selection.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using maybe_dims = std::optional<dims>;

// Past these a shape counts as unknown, so that no sum overflows and no copy is long.
inline constexpr std::size_t max_rank = 32;
inline constexpr std::int64_t max_extent = std::int64_t{1} << 31U;

inline maybe_dims bounded(maybe_dims shape) {
  if (!shape || shape->size() > max_rank) return {};
  for (std::int64_t& dim : *shape) {
    if (dim <= 0 || dim > max_extent) dim = open_dim;
  }
  return shape;
}

inline maybe_dims declared_shape(const onnx::ValueInfoProto& info) {
  if (!info.type().tensor_type().has_shape()) return {};
  dims shape;
  for (const auto& dim : info.type().tensor_type().shape().dim()) shape.push_back(dim.dim_value());
  return bounded(shape);
}

inline std::int64_t product(std::span<const std::int64_t> extents) {
  std::int64_t total = 1;
  for (const std::int64_t dim : extents) {
    if (dim <= 0 || dim > max_extent || total > max_extent) return open_dim;
    total *= dim;
  }
  return total;
}

inline maybe_dims broadcast_shape(const node& step) {
  dims result;
  for (const value* input : step.inputs) {
    if (input == nullptr || !input->known.shape) return {};
    const dims& shape = *input->known.shape;
    if (shape.size() > result.size())
      result.insert(result.begin(), shape.size() - result.size(), 1);
    for (std::size_t back = 1; back <= shape.size(); ++back) {
      std::int64_t& merged = result[result.size() - back];
      const std::int64_t dim = shape[shape.size() - back];
      if (merged == 1 || dim > 1) merged = dim;
    }
  }
  return result;
}

inline maybe_dims concat_shape(node& concat) {
  concat.part_ends.clear();
  maybe_dims result;
  for (const value* part : concat.inputs) {
    if (part == nullptr) return {};
    if (!result) result = part->known.shape;
  }
  if (!result) return {};
  const auto axis = to_axis(int_attribute(*concat.proto, "axis", 1), result->size());
  if (!axis) return {};
  std::int64_t end = 0;
  for (const value* part : concat.inputs) {
    const maybe_dims& shape = part->known.shape;
    if (shape && shape->size() != result->size()) return {};
    end =
        end == open_dim || !shape || (*shape)[*axis] == open_dim ? open_dim : end + (*shape)[*axis];
    if (end != open_dim) concat.part_ends.push_back(end);
    // ONNX Runtime ignores the other extents of an empty input, so one input alone proves nothing.
    const dims extents = shape.value_or(dims(result->size(), open_dim));
    for (std::size_t other = 0; other < result->size(); ++other) {
      if (extents[other] != (*result)[other]) (*result)[other] = open_dim;
    }
  }
  (*result)[*axis] = end;
  return result;
}

// The extents that a tensor lists, if it is the whole shape of another.
inline maybe_dims listed_extents(const value* list) {
  const node* maker = list != nullptr ? list->producer : nullptr;
  if (maker == nullptr || maker->op != opcode::shape || maker->proto->attribute_size() > 0)
    return {};
  return maker->in().known.shape;
}

inline dims reshaped(const dims& from, dims target, const onnx::NodeProto& reshape) {
  const bool zero_copies = int_attribute(reshape, "allowzero", 0) == 0;
  for (std::size_t axis = 0; axis < (std::min)(target.size(), from.size()); ++axis) {
    if (target[axis] == 0 && zero_copies) target[axis] = from[axis];
  }
  return target;
}

// The extent that a Reshape leaves open follows from the number of elements.
inline dims completed(dims shape, std::int64_t total) {
  if (std::ranges::count(shape, open_dim) != 1) return shape;
  std::int64_t& open = *std::ranges::find(shape, open_dim);
  open = 1;
  const std::int64_t others = product(shape);
  open = total > 0 && others > 0 && total % others == 0 ? total / others : open_dim;
  return shape;
}

inline maybe_dims reshape_shape(const node& reshape, bool predicts) {
  const maybe_dims& from = reshape.in().known.shape;
  maybe_dims shape = listed_extents(reshape.input(1));
  if (const maybe_dims target = integers_of(reshape, 1, "shape"); target && !shape)
    shape = bounded(reshaped(from.value_or(dims()), *target, *reshape.proto));
  return predicts && shape && from ? completed(*shape, product(*from)) : shape;
}

// Of a Squeeze, or with `inserts` an Unsqueeze.
inline maybe_dims squeezed(const dims& shape, const dims& axes, bool inserts) {
  std::vector<bool> chosen(shape.size() + (inserts ? axes.size() : 0));
  for (const std::int64_t given : axes) {
    const auto axis = to_axis(given, chosen.size());
    if (!axis || chosen[*axis]) return {};
    chosen[*axis] = true;
  }
  dims result;
  for (std::size_t next = 0; const bool is_chosen : chosen) {
    if (!is_chosen) result.push_back(shape[next]);
    if (is_chosen && inserts) {
      result.push_back(1);
    } else {
      ++next;
    }
  }
  return result;
}

inline dims permutation_of(const onnx::NodeProto& transpose, std::size_t rank) {
  const raw_column listed = items_of(transpose, "perm");
  const std::span<const word> given =
      listed.type == data_type::int64 ? listed.words.span() : std::span<const word>();
  dims order(given.begin(), given.end());
  for (std::size_t axis = rank; given.empty() && axis-- > 0;)
    order.push_back(static_cast<std::int64_t>(axis));
  return order;
}

inline maybe_dims transposed(const dims& shape, const onnx::NodeProto& transpose) {
  dims result = permutation_of(transpose, shape.size());
  for (std::int64_t& dim : result) {
    if (dim < 0 || std::cmp_greater_equal(dim, shape.size())) return {};
    dim = shape[static_cast<std::size_t>(dim)];
  }
  return result;
}

inline maybe_dims flattened(const dims& shape, const onnx::NodeProto& flatten) {
  const std::int64_t given = int_attribute(flatten, "axis", 1);
  const auto axis = to_axis(given, shape.size() + (given >= 0 ? 1 : 0));
  if (!axis) return {};
  return dims{product(std::span(shape).first(*axis)), product(std::span(shape).subspan(*axis))};
}

inline maybe_dims gather_shape(const node& gather, dims data) {
  const value* indices = gather.input(1);
  if (indices == nullptr || !indices->known.shape) return {};
  dims result = *indices->known.shape;
  if (gather.op == opcode::gather) {
    const auto axis = to_axis(int_attribute(*gather.proto, "axis", 0), data.size());
    if (!axis) return {};
    data.insert(data.erase(data.begin() + static_cast<std::ptrdiff_t>(*axis)), result.begin(),
                result.end());
    return data;
  }
  if (result.empty() || result.back() == open_dim || std::cmp_greater(result.back(), data.size()) ||
      int_attribute(*gather.proto, "batch_dims", 0) != 0) {
    return {};
  }
  const std::int64_t depth = result.back();
  result.insert(result.erase(result.end() - 1), data.begin() + depth, data.end());
  return result;
}

// The extent of each output along the axis; empty if they are not known.
inline dims split_sizes(const node& split, std::int64_t extent) {
  const auto parts = static_cast<std::int64_t>(split.outputs.size());
  if (split.input(1) == nullptr && find_attribute(*split.proto, "split") == nullptr)
    return extent > 0 && extent % parts == 0 ? dims(split.outputs.size(), extent / parts) : dims();
  const dims sizes = integers_of(split, 1, "split").value_or(dims());
  return sizes.size() == split.outputs.size() ? sizes : dims();
}

inline std::vector<maybe_dims> split_shapes(const node& split) {
  std::vector<maybe_dims> shapes(split.outputs.size());
  const maybe_dims& whole = split.in().known.shape;
  const auto axis =
      whole ? to_axis(int_attribute(*split.proto, "axis", 0), whole->size()) : std::nullopt;
  if (!whole || !axis) return shapes;
  const dims sizes = split_sizes(split, (*whole)[*axis]);
  for (std::size_t at = 0; at < shapes.size(); ++at)
    shapes[at].emplace(*whole)[*axis] = sizes.empty() ? open_dim : sizes[at];
  return shapes;
}

// The one axis that a reduction names, if it names just one. It may count from the back.
inline std::optional<std::int64_t> named_axis(const node& step) {
  if (is_any_of(step.op, {opcode::arg_max, opcode::arg_min}))
    return int_attribute(*step.proto, "axis", 0);
  const maybe_dims axes = integers_of(step, 1, "axes");
  return axes && axes->size() == 1 ? std::optional(axes->front()) : std::nullopt;
}

// The same, counted from the front.
inline std::optional<std::size_t> summed_axis(const node& sum, std::size_t rank) {
  const std::optional<std::int64_t> axis = named_axis(sum);
  return axis ? to_axis(*axis, rank) : std::nullopt;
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

// A FeatureVectorizer takes a vector for one row, and pads or cuts each input to its listed width.
inline maybe_dims vectorizer_shape(const node& vectorizer) {
  const maybe_dims& first = vectorizer.in().known.shape;
  std::int64_t width = 0;
  for (const std::int64_t each :
       integers_of(vectorizer, vectorizer.inputs.size(), "inputdimensions").value_or(dims())) {
    if (each < 0 || each > max_extent) return {};
    width += each;
  }
  if (!first || first->empty()) return dims{open_dim, width};
  return dims{first->size() == 1 ? 1 : first->front(), width};
}

inline maybe_dims counts_shape(const node& tf_idf, const dims& tokens) {
  const dims columns = integers_of(tf_idf, 1, "ngram_indexes").value_or(dims());
  if (tokens.size() != 2 || columns.empty()) return {};
  return dims{tokens[0], std::min(std::ranges::max(columns), max_extent) + 1};
}

// The elements in each row, which is one position on the first axis; open_dim if that is not known.
inline std::int64_t row_width(const value& tensor) {
  const maybe_dims& shape = tensor.known.shape;
  return shape && !shape->empty() ? product(std::span(*shape).subspan(1)) : open_dim;
}

inline maybe_dims selection_shape(const node& pick, dims shape) {
  const std::optional<selection> chosen = selection_of(pick);
  if (!chosen) return {};
  shape[chosen->axis] = chosen->count();
  return shape;
}

// Trees and linear models take a vector for one row. An SVM may score pairs of classes, and one
// line of weights may score two classes.
inline dims scores_shape(const node& estimator) {
  const dims read = estimator.in().known.shape.value_or(dims());
  const auto count = [&](std::string_view name) {
    return static_cast<std::int64_t>(item_count(attribute_of(*estimator.proto, name)));
  };
  dims shape{read.size() == 2 ? read[0] : open_dim,
             int_attribute(*estimator.proto, "n_targets", open_dim)};
  if (read.size() == 1) shape[0] = 1;
  if (is_any_of(estimator.op, {opcode::linear_regressor, opcode::svm_regressor}))
    shape[1] = int_attribute(*estimator.proto, "targets", 1);
  if (estimator.op == opcode::tree_classifier)
    shape[1] =
        count(count("classlabels_strings") > 0 ? "classlabels_strings" : "classlabels_int64s");
  if (estimator.op == opcode::linear_classifier && count("intercepts") > 1)
    shape[1] = count("intercepts");
  return shape;
}

// See `infer_node` for `predicts`.
inline maybe_dims output_shape(node& step, bool predicts) {
  maybe_dims shape = step.in().known.shape;
  switch (facts_of(step.op).shape) {
    case shape_rule::unknown:
      return {};
    case shape_rule::same:
      return shape;
    case shape_rule::broadcast:
      return broadcast_shape(step);
    case shape_rule::predicted:
      return step.is(family::classifier) ? dims{scores_shape(step)[0]} : scores_shape(step);
    case shape_rule::own:
      break;
  }
  if (step.op == opcode::concat) return concat_shape(step);
  if (step.op == opcode::vectorizer) return vectorizer_shape(step);
  if (step.op == opcode::reshape) return reshape_shape(step, predicts);
  if (step.op == opcode::constant_of_shape) return listed_extents(step.input(0));
  if (!shape) return step.op == opcode::flatten ? maybe_dims({open_dim, open_dim}) : shape;
  switch (step.op) {
    case opcode::squeeze:
    case opcode::unsqueeze: {
      const dims axes = integers_of(step, 1, "axes").value_or(dims());
      if (axes.empty() || axes.size() > max_rank) return {};
      return squeezed(*shape, axes, step.op == opcode::unsqueeze);
    }
    case opcode::reduce_sum:
      return reduced_shape(step, *shape);
    case opcode::arg_max:
    case opcode::arg_min:
      if (predicts) return reduced_shape(step, *shape);
      [[fallthrough]];
    case opcode::reduce_sum_square:
    case opcode::reduce_prod:
      // With no rows, the runtime may ignore a negative axis. The guard mends only a ReduceSum's.
      return named_axis(step).value_or(0) < 0 ? std::nullopt : reduced_shape(step, *shape);
    case opcode::mat_mul:
    case opcode::gemm:
      return matrix_product_shape(step, *shape);
    case opcode::tf_idf:
      return counts_shape(step, *shape);
    case opcode::transpose:
      return transposed(*shape, *step.proto);
    case opcode::flatten:
      return flattened(*shape, *step.proto);
    case opcode::gather:
    case opcode::gather_nd:
      return gather_shape(step, *shape);
    case opcode::one_hot:
      shape->push_back(static_cast<std::int64_t>(category_count(step)));
      return shape;
    default:
      return selection_shape(step, *shape);
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
