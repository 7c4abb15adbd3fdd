#pragma once

// Lowers the operators that only move elements. None of them adds a step.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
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

// A shape that does not grow with the rows works only for one row, and is kept for each.
inline tensors lower_reshape(const site& at) {
  const tensor& x = at.in();
  tensor result{.type = x.type, .items = x.items};
  std::optional<std::size_t> open;
  for (const std::int64_t given : at.integers(1, "shape")) {
    const std::size_t axis = result.rank();
    const bool names_rows =
        given > 0 && given == at.declared_rows && axis == x.row_axis && x.shape[axis] == 1;
    const bool copies =
        names_rows || (given == 0 && at.integer("allowzero", 0) == 0 && axis < x.rank());
    if (given < 0) open = axis;
    if (copies && axis == x.row_axis) result.row_axis = axis;
    const auto extent = static_cast<std::size_t>(given < 0 ? 1 : given);
    result.shape.push_back(copies ? x.shape[axis] : extent);
  }
  if (open && product(result.shape) != 0)
    result.shape[*open] = x.items.size() / product(result.shape);
  if (x.row_axis && !result.row_axis) result.row_axis = open;
  if (product(result.shape) != x.items.size()) decline({"its shape does not fit one row"});
  return {result};
}

inline tensors lower_flatten(const site& at) {
  const tensor& x = at.in();
  const std::int64_t given = at.integer("axis", 1);
  const std::size_t axis = x.axis(given < 0 ? given - 1 : given, /*is_new=*/true);
  tensor result = x.with(x.type, {product(x.shape, 0, axis), product(x.shape, axis)}, x.items);
  if (x.row_axis) result.row_axis = *x.row_axis < axis ? 0 : 1;
  return {result};
}

inline tensors lower_squeeze(const site& at) {
  tensor result = at.in();
  dims given = at.integers(1, "axes");
  const bool takes_all = given.empty();
  for (std::size_t axis = 0; takes_all && axis < result.rank(); ++axis) {
    if (result.shape[axis] == 1 && axis != result.row_axis)
      given.push_back(static_cast<std::int64_t>(axis));
  }
  for (const std::size_t axis : axes_of(result, given)) {
    if (result.shape[axis] != 1) decline({"an axis to drop has several positions"});
    drop_axis(result, axis);
  }
  return {result};
}

inline tensors lower_unsqueeze(const site& at) {
  tensor result = at.in();
  const dims given = at.integers(1, "axes");
  extents axes = axes_of({.shape = extents(result.rank() + given.size())}, given);
  if (axes.size() != given.size()) decline({"it lists an axis twice"});
  std::ranges::reverse(axes);
  for (const std::size_t axis : axes) {
    result.shape.insert(result.shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
    if (result.row_axis && *result.row_axis >= axis) ++*result.row_axis;
  }
  return {result};
}

inline tensors lower_transpose(const site& at) {
  const tensor& x = at.in();
  dims order = at.integers(1, "perm");
  for (std::size_t axis = x.rank(); order.size() < x.rank();)
    order.push_back(static_cast<std::int64_t>(--axis));
  if (order.size() != x.rank() || axes_of({.shape = x.shape}, order).size() != x.rank())
    decline({"it lists an axis twice"});
  tensor result{.type = x.type};
  extents positions{0};
  for (const std::int64_t given : order) {
    const std::size_t axis = tensor{.shape = x.shape}.axis(given);
    if (axis == x.row_axis) result.row_axis = result.rank();
    result.shape.push_back(x.shape[axis]);
    const std::size_t stride = product(x.shape, axis + 1);
    for (const std::size_t outer : std::exchange(positions, {})) {
      for (std::size_t i = 0; i < x.shape[axis]; ++i) positions.push_back(outer + (i * stride));
    }
  }
  for (const std::size_t position : positions) result.items.push_back(x.items[position]);
  return {result};
}

inline tensor join(const std::vector<const tensor*>& parts, std::int64_t given_axis) {
  tensor result = parts[0]->with(parts[0]->type, parts[0]->shape, {});
  const std::size_t axis = result.axis(given_axis);
  result.shape[axis] = 0;
  for (const tensor* part : parts) {
    extents others = part->shape;
    if (part->row_axis && result.row_axis && part->row_axis != result.row_axis)
      decline({"it works across rows"});
    others[part->axis(given_axis)] = result.shape[axis];
    if (others != result.shape || part->type != result.type)
      decline({"the shapes or types of its inputs do not fit"});
    result.shape[axis] += part->shape[axis];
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

// Each input is cut, or filled with zeros, to its declared width.
inline tensors lower_vectorizer(const site& at) {
  const dims widths = at.integers(none, "inputdimensions");
  if (widths.empty() || widths.size() != at.inputs.size()) decline({"it lacks a width"});
  tensors lines;
  std::vector<const tensor*> parts;
  lines.reserve(widths.size());
  for (const std::int64_t width : widths) {
    const tensor x = as_matrix(cast(at, at.in(lines.size()), data_type::float32));
    tensor& part =
        lines.emplace_back(x.with(x.type, {x.shape[0], static_cast<std::size_t>(width)}, {}));
    part.items.resize(product(part.shape));
    for (std::size_t i = 0; i < part.items.size(); ++i) {
      const std::size_t column = i % part.shape[1];
      if (column < x.shape[1]) part.items[i] = x.items[(i / part.shape[1] * x.shape[1]) + column];
    }
    parts.push_back(&part);
  }
  return {join(parts, 1)};
}

// `count` positions of an axis, from `first` on.
inline tensor slice(const tensor& x, std::size_t axis, std::int64_t first, std::int64_t count,
                    std::int64_t stride = 1) {
  tensor result = x.with(x.type, x.shape, {});
  result.shape[axis] = static_cast<std::size_t>(count);
  result.items.resize(product(result.shape));
  const lanes from(x.shape, axis);
  const lanes to(result.shape, axis);
  for (std::size_t lane = 0; lane < to.count(); ++lane) {
    for (std::int64_t i = 0; i < count; ++i) {
      result.items[to.position(lane, static_cast<std::size_t>(i))] =
          x.items[from.position(lane, static_cast<std::size_t>(first + (i * stride)))];
    }
  }
  return result;
}

inline tensors lower_split(const site& at) {
  const std::size_t axis = at.in().axis(at.integer("axis", 0));
  const auto length = static_cast<std::int64_t>(at.in().shape[axis]);
  const auto count = static_cast<std::int64_t>(at.origin->outputs.size());
  const dims sizes = at.integers(1, "split");
  tensors parts;
  for (std::int64_t first = 0; std::cmp_less(parts.size(), count);) {
    const std::int64_t size = parts.size() < sizes.size()
                                  ? sizes[parts.size()]
                                  : (std::min)((length + count - 1) / count, length - first);
    if (size < 0 || size > length - first) decline({"its parts do not fit its input"});
    parts.push_back(slice(at.in(), axis, std::exchange(first, first + size), size));
  }
  return parts;
}

inline tensors lower_slice(const site& at) {
  tensor result = at.in();
  const dims starts = at.integers(1, "starts");
  const dims ends = at.integers(2, "ends");
  const dims axes = at.integers(3, "axes");
  const dims strides = at.integers(4, "steps");
  if (ends.size() != starts.size()) decline({"its starts and ends do not fit"});
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const std::int64_t stride = i < strides.size() ? strides[i] : 1;
    if (stride <= 0) decline({"it does not go forward"});
    if (starts[i] == 0 && stride == 1 && ends[i] >= (std::numeric_limits<std::int32_t>::max)())
      continue;
    const std::size_t axis = result.axis(i < axes.size() ? axes[i] : static_cast<std::int64_t>(i));
    const auto length = static_cast<std::int64_t>(result.shape[axis]);
    const auto within = [&](std::int64_t place) {
      return std::clamp<std::int64_t>(place < 0 ? place + length : place, 0, length);
    };
    const std::int64_t span = within(ends[i]) - within(starts[i]);
    result =
        slice(result, axis, within(starts[i]), span > 0 ? 1 + ((span - 1) / stride) : 0, stride);
  }
  return {result};
}

inline tensors lower_zip_map(const site& at) {
  tensor result = as_matrix(at.in());
  const raw_column names = items_of(at.proto(), "classlabels_strings");
  result.labels =
      to_any_column(names.size() > 0 ? names : items_of(at.proto(), "classlabels_int64s"));
  if (result.labels->size() != result.shape[1]) decline({"it lacks a label for each column"});
  return {result};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
