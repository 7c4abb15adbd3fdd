#pragma once

// Lowers the operators that only move elements. None of them adds a step.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <utility>
#include <vector>

#include "labelfuse/compile/calculator.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

inline tensors lower_identity(const site& at) { return {at.in()}; }

inline tensors lower_constant(const site& at) {
  const onnx::TensorProto* stored = at.origin->out().tensor;
  if (stored == nullptr) decline({"its value cannot be read"});
  return {constant(*at.build, *stored)};
}

// The number of rows is no element, so a Shape hands on its whole input, for its readers to fill.
inline tensors lower_shape(const site& at) {
  const value& shape = at.origin->out();
  const auto fills = [](const auto& each) {
    return each.reader->proto->op_type() == "ConstantOfShape";
  };
  if (at.proto().attribute_size() != 0 || shape.pinned() || !std::ranges::all_of(shape.uses, fills))
    decline({"only a whole shape that ConstantOfShape reads is compiled"});
  return {at.in()};
}

inline tensors lower_fill(const site& at) {
  tensor result = at.in().with(at.in().type, at.in().shape, {});
  const node* maker = at.origin->inputs[0]->producer;
  if (maker == nullptr || maker->proto->op_type() != "Shape") {
    const dims given = at.integers(0, "");
    result.shape.assign(given.begin(), given.end());
  }
  const tensor item =
      at.proto().attribute_size() == 0 ? scalar(data_type::float32, 0) : at.list("value");
  if (item.items.size() != 1) decline({"it has no single value"});
  result.type = item.type;
  result.items.assign(product(result.shape), item.items[0]);
  return {result};
}

// The same items in the shape that `move` makes of theirs. The rows are on the axis that changes
// with their number. A shape that does not grow with them works only for one, and is kept for each.
template <class Move>
tensor moved(const tensor& x, const Move& move) {
  const maybe_dims one = move(x.shape_for(1));
  const maybe_dims two = move(x.shape_for(2));
  if (!one || !two) decline({"its axes do not fit its input"});
  tensor result{.type = x.type, .items = x.items};
  for (const std::int64_t extent : *one) {
    if (extent != (*two)[result.rank()]) result.row_axis = result.rank();
    result.shape.push_back(static_cast<std::size_t>(extent == open_dim ? 0 : extent));
  }
  if (product(result.shape) != x.items.size()) decline({"its shape does not fit one row"});
  return result;
}

inline tensors lower_reshape(const site& at) {
  const tensor& x = at.in();
  const dims given = at.integers(1, "shape");
  return {moved(x, [&](const dims& from) {
    dims shape = reshaped(from, given, at.proto());
    if (const std::size_t axis = x.row_axis.value_or(none);
        axis < shape.size() && x.shape[axis] == 1 && at.declared_rows > 0 &&
        given[axis] == at.declared_rows)
      shape[axis] = from[axis];
    return completed(shape, detail::product(from));
  })};
}

inline tensors lower_flatten(const site& at) {
  return {moved(at.in(), [&](const dims& from) { return flattened(from, at.proto()); })};
}

inline tensors lower_squeeze(const site& at) {
  dims given = at.integers(1, "axes");
  const dims batch = at.in().shape_for(2);
  for (std::size_t axis = 0, count = given.empty() ? batch.size() : 0; axis < count; ++axis) {
    if (batch[axis] == 1) given.push_back(static_cast<std::int64_t>(axis));
  }
  const extents axes = axes_of(at.in(), given);
  return {moved(at.in(), [&](const dims& from) {
    return squeezed(from, {axes.begin(), axes.end()}, /*inserts=*/false);
  })};
}

inline tensors lower_unsqueeze(const site& at) {
  const dims axes = at.integers(1, "axes");
  return {moved(at.in(), [&](const dims& from) { return squeezed(from, axes, /*inserts=*/true); })};
}

inline tensors lower_transpose(const site& at) {
  const tensor& x = at.in();
  tensor result = moved(x, [&](const dims& from) { return transposed(from, at.proto()); });
  extents strides;
  for (const std::size_t axis : extents_of(permutation_of(at.proto(), x.rank())))
    strides.push_back(product(x.shape, axis + 1));
  result.items = strided(x.items, result.shape, strides);
  return {result};
}

inline tensor join(const std::vector<const tensor*>& parts, std::int64_t given_axis) {
  tensor result = parts[0]->with(parts[0]->type, parts[0]->shape, {});
  const std::size_t axis = result.axis(given_axis);
  result.shape[axis] = 0;
  for (const tensor* part : parts) {
    if (part->row_axis &&
        (part->row_axis == axis || result.row_axis.value_or(*part->row_axis) != part->row_axis))
      decline({"it works across rows"});
    if (part->type != result.type) decline({"the types of its inputs differ"});
    result.shape = extents_of(concatenated(result.shape_for(1), part->shape_for(1), axis));
    if (part->row_axis) result.row_axis = part->row_axis;
  }
  result.items.reserve(product(result.shape));
  for (std::size_t outer = 0; outer < product(result.shape, 0, axis); ++outer) {
    for (const tensor* part : parts) {
      const std::size_t width = product(part->shape, axis);
      const auto line = std::span(part->items).subspan(outer * width, width);
      result.items.insert(result.items.end(), line.begin(), line.end());
    }
  }
  return result;
}

inline tensors lower_concat(const site& at) {
  std::vector<const tensor*> parts{&at.in()};
  while (parts.size() < at.inputs.size()) parts.push_back(&at.in(parts.size()));
  return {join(parts, at.integer("axis", 1))};
}

// As the ML operators see their input: a vector is one line, and further axes belong to the lines.
inline tensor as_matrix(const tensor& x) {
  if (x.row_axis && (*x.row_axis != 0 || x.rank() < 2)) decline({"it works across rows"});
  const std::size_t first = x.rank() < 2 ? 0 : 1;
  return x.with(x.type, {product(x.shape, 0, first), product(x.shape, first)}, x.items);
}

// `count` positions of an axis, from `first` on.
inline tensor slice(const tensor& x, std::size_t axis, std::int64_t first, std::int64_t count,
                    std::int64_t stride = 1) {
  tensor result = x.with(x.type, x.shape, {});
  result.shape[axis] = static_cast<std::size_t>(count);
  extents strides;
  while (strides.size() < x.rank()) strides.push_back(product(x.shape, strides.size() + 1));
  const std::size_t start = static_cast<std::size_t>(first) * strides[axis];
  strides[axis] *= static_cast<std::size_t>(stride);
  result.items = strided(x.items, result.shape, strides, start);
  return result;
}

// Each input is cut, or filled with zeros, to its declared width.
inline tensors lower_vectorizer(const site& at) {
  const extents widths = extents_of(at.integers(none, "inputdimensions"));
  if (widths.empty() || widths.size() != at.inputs.size()) decline({"it lacks a width"});
  std::deque<tensor> made;
  std::vector<const tensor*> parts;
  for (std::size_t slot = 0; slot < widths.size(); ++slot) {
    const tensor x = as_matrix(cast(at, at.in(slot), data_type::float32));
    const std::size_t kept = (std::min)(widths[slot], x.shape[1]);
    const extents padding{x.shape[0], widths[slot] - kept};
    parts.push_back(&made.emplace_back(slice(x, 1, 0, static_cast<std::int64_t>(kept))));
    parts.push_back(&made.emplace_back(x.with(x.type, padding, elements(product(padding)))));
  }
  return {join(parts, 1)};
}

inline tensors lower_split(const site& at) {
  const std::size_t axis = at.in().axis(at.integer("axis", 0));
  const maybe_dims sizes =
      split_sizes(*at.origin, at.integers(1, "split"), at.in().shape_for(1)[axis]);
  if (!sizes) decline({"its parts do not fit its input"});
  tensors parts;
  for (std::int64_t first = 0; const std::int64_t size : *sizes)
    parts.push_back(slice(at.in(), axis, std::exchange(first, first + size), size));
  return parts;
}

inline tensors lower_slice(const site& at) {
  const auto slices =
      slices_of([&](std::size_t slot, const char* name) { return at.integers(slot, name); });
  if (!slices) decline({"its starts and ends do not fit, or it does not go forward"});
  tensor result = at.in();
  for (const axis_slice& each : *slices) {
    // One that takes everything may name the axis of the rows.
    if (each.start == 0 && each.stride == 1 &&
        each.end >= (std::numeric_limits<std::int32_t>::max)())
      continue;
    const std::size_t axis = result.axis(each.axis);
    const auto [begin, end] = each.within(result.shape_for(1)[axis]);
    result = slice(result, axis, begin, end > begin ? 1 + ((end - begin - 1) / each.stride) : 0,
                   each.stride);
  }
  return {result};
}

inline tensors lower_zip_map(const site& at) {
  tensor result = as_matrix(at.in());
  result.labels = to_any_column(items_of(label_list(at.proto())));
  if (result.labels->size() != result.shape[1]) decline({"it lacks a label for each column"});
  return {result};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
