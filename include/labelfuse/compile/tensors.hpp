#pragma once

// Tensors of elements. A tensor has the shape that it would have for one row, and knows which axis
// grows with the rows. An operator that would mix rows declines.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "labelfuse/compile/builder.hpp"
#include "labelfuse/ir/shapes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

using extents = std::vector<std::size_t>;

inline std::size_t product(const extents& shape, std::size_t begin = 0, std::size_t end = none) {
  std::size_t count = 1;
  for (; begin < (std::min)(end, shape.size()); ++begin) count = limited(count, shape[begin]);
  return count;
}

// What a function of ir/shapes.hpp gives for one row, in which no extent may be open.
inline extents extents_of(const maybe_dims& shape) {
  if (!shape || std::ranges::any_of(*shape, [](std::int64_t extent) { return extent < 0; }))
    decline({"the shapes of its inputs do not fit"});
  return {shape->begin(), shape->end()};
}

struct tensor {
  [[nodiscard]] std::size_t rank() const { return shape.size(); }

  [[nodiscard]] dims shape_for(std::int64_t rows) const {
    dims whole(shape.begin(), shape.end());
    if (row_axis) whole[*row_axis] *= rows;
    return whole;
  }

  // An axis along which an operator works.
  [[nodiscard]] std::size_t axis(std::int64_t given) const {
    const std::optional<std::size_t> found = to_axis(given, rank());
    if (!found) decline({"it has no axis ", given});
    if (found == row_axis) decline({"it works across rows"});
    return *found;
  }

  // The same rows in another shape.
  [[nodiscard]] tensor with(data_type new_type, extents new_shape, elements new_items) const {
    return {.type = new_type,
            .shape = std::move(new_shape),
            .row_axis = row_axis,
            .items = std::move(new_items)};
  }

  data_type type = data_type::unknown;
  extents shape{};
  std::optional<std::size_t> row_axis{};  // the axes before it have one position
  elements items{};
  std::optional<any_column> labels{};  // of a ZipMap
};

inline tensor scalar(data_type type, word bits) {
  return {.type = type, .items = {{.bits = bits}}};
}

inline tensor constant(builder& build, const raw_column& items, extents shape) {
  tensor made{.type = items.type, .shape = std::move(shape), .items = elements(items.size())};
  for (std::size_t at = 0; at < items.size(); ++at) made.items[at] = build.constant(items, at);
  return made;
}

inline tensor constant(builder& build, const onnx::TensorProto& stored) {
  const attempt<raw_column> items = read_tensor(stored);
  if (!items)
    decline({quote(stored.name()), " is in an external file, or of a type that is not compiled"});
  return constant(build, *items, extents(stored.dims().begin(), stored.dims().end()));
}

// The elements that fill `shape`, if from `first` on they lie these strides apart.
inline elements strided(const elements& items, const extents& shape, const extents& strides,
                        std::size_t first = 0) {
  if (product(shape) == 0) return {};
  extents positions{first};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (const std::size_t outer : std::exchange(positions, {})) {
      for (std::size_t at = 0; at < shape[axis]; ++at)
        positions.push_back(outer + (at * strides[axis]));
    }
  }
  elements found;
  for (const std::size_t at : positions) found.push_back(items[at]);
  return found;
}

// The elements of `from` as broadcasting repeats them to fill `shape`.
inline elements spread(const tensor& from, const extents& shape) {
  if (from.rank() > shape.size()) decline({"the shapes of its inputs do not fit"});
  if (from.shape == shape) return from.items;
  extents strides(shape.size());
  for (std::size_t axis = 0, missing = shape.size() - from.rank(); axis < from.rank(); ++axis) {
    if (from.shape[axis] == 1) continue;
    if (from.shape[axis] != shape[missing + axis]) decline({"the shapes of its inputs do not fit"});
    strides[missing + axis] = product(from.shape, axis + 1);
  }
  return strided(from.items, shape, strides);
}

// The shape of an element-wise result, without its elements.
inline tensor broadcast(const std::vector<const tensor*>& parts) {
  dims shape;
  for (const tensor* part : parts) shape = broadcast_with(std::move(shape), part->shape_for(1));
  tensor whole{.shape = extents_of(shape)};
  for (const tensor* part : parts) {
    if (!part->row_axis) continue;
    const std::size_t axis = whole.rank() - part->rank() + *part->row_axis;
    if (whole.row_axis.value_or(axis) != axis ||
        product(whole.shape, 0, axis + 1) != part->shape[*part->row_axis])
      decline({"it works across rows"});
    whole.row_axis = axis;
  }
  return whole;
}

// The positions of a tensor's elements, as `outer` groups of `length` lines of `inner`.
struct lanes {
  lanes(const extents& shape, std::size_t axis)
      : outer(product(shape, 0, axis)), length(shape[axis]), inner(product(shape, axis + 1)) {}

  [[nodiscard]] std::size_t count() const { return outer * inner; }
  [[nodiscard]] std::size_t position(std::size_t lane, std::size_t at) const {
    return ((((lane / inner) * length) + at) * inner) + (lane % inner);
  }
  // The elements that differ only in their position on the axis.
  [[nodiscard]] elements of(const tensor& whole, std::size_t lane) const {
    elements items;
    for (std::size_t at = 0; at < length; ++at) items.push_back(whole.items[position(lane, at)]);
    return items;
  }

  std::size_t outer;
  std::size_t length;
  std::size_t inner;
};

inline void drop_axis(tensor& from, std::size_t axis) {
  from.shape.erase(from.shape.begin() + static_cast<std::ptrdiff_t>(axis));
  if (from.row_axis && *from.row_axis > axis) --*from.row_axis;
}

// Distinct axes, the last first.
inline extents axes_of(const tensor& x, const dims& given) {
  extents axes;
  for (const std::int64_t each : given) axes.push_back(x.axis(each));
  std::ranges::sort(axes, std::greater());
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return axes;
}

using tensors = std::vector<tensor>;

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
