#pragma once

// The shapes that operators give, as functions of their inputs' extents. Inference applies them to
// what is certain of a tensor, in which an extent may be open, and `compile` to the shape of one
// row. Each gives nothing if its arguments do not fit.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/ir/graph.hpp"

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

// The elements in each row, which is one position on the first axis; open_dim if that is not known.
inline std::int64_t row_width(const value& tensor) {
  const maybe_dims& shape = tensor.known.shape;
  return shape && !shape->empty() ? product(std::span(*shape).subspan(1)) : open_dim;
}

inline std::optional<std::size_t> to_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) return {};
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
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

// Whether the two fit is left to the caller.
inline dims broadcast_with(dims whole, const dims& part) {
  if (part.size() > whole.size()) whole.insert(whole.begin(), part.size() - whole.size(), 1);
  for (auto merged = whole.end() - std::ssize(part); const std::int64_t dim : part) {
    if (*merged == 1 || dim > 1) *merged = dim;
    ++merged;
  }
  return whole;
}

// Of a Concat. ONNX Runtime ignores the other extents of an empty input, so one input alone proves
// nothing, and those that differ are open.
inline maybe_dims concatenated(dims whole, const dims& part, std::size_t axis) {
  if (part.size() != whole.size()) return {};
  for (std::size_t at = 0; at < whole.size(); ++at) {
    if (at == axis && whole[at] != open_dim && part[at] != open_dim) {
      whole[at] += part[at];
    } else if (whole[at] != part[at]) {
      whole[at] = open_dim;
    }
  }
  return whole;
}

// The extent of each output of a Split along its axis. With none `listed` they are equal, but
// under `num_outputs` the last may be smaller.
inline maybe_dims split_sizes(const node& split, maybe_dims listed, std::int64_t extent) {
  const auto parts = std::ssize(split.outputs);
  if (listed == dims() &&
      (extent % parts == 0 || int_attribute(*split.proto, "num_outputs", 0) > 0)) {
    const std::int64_t size = (extent + parts - 1) / parts;
    listed.emplace(split.outputs.size(), size).back() = extent - (size * (parts - 1));
  }
  if (!listed || std::ssize(*listed) != parts) return {};
  std::int64_t total = 0;
  for (const std::int64_t size : *listed) {
    if (size < 0 || size > max_extent) return {};
    total += size;
  }
  return extent == open_dim || total == extent ? listed : std::nullopt;
}

// Of a Gather.
inline dims gathered_shape(dims data, std::size_t axis, const dims& indices) {
  data.insert(data.erase(data.begin() + static_cast<std::ptrdiff_t>(axis)), indices.begin(),
              indices.end());
  return data;
}

struct interval {
  std::int64_t begin;
  std::int64_t end;
};

// What a Slice that goes forward does to one axis.
struct axis_slice {
  [[nodiscard]] interval within(std::int64_t extent) const {
    const auto place = [&](std::int64_t at) {
      return std::clamp<std::int64_t>(at < 0 ? at + extent : at, 0, extent);
    };
    return {.begin = place(start), .end = place(end)};
  }

  std::int64_t axis;
  std::int64_t start;
  std::int64_t end;
  std::int64_t stride;
};

// `integers(slot, name)` reads a list of the Slice, as `integers_if_any` does.
template <class Integers>
std::optional<std::vector<axis_slice>> slices_of(const Integers& integers) {
  const maybe_dims starts = integers(1, "starts");
  const maybe_dims ends = integers(2, "ends");
  const maybe_dims axes = integers(3, "axes");
  const maybe_dims strides = integers(4, "steps");
  if (!starts || !ends || !axes || !strides || ends->size() != starts->size()) return {};
  std::vector<axis_slice> slices;
  for (std::size_t at = 0; at < starts->size(); ++at) {
    slices.push_back({.axis = at < axes->size() ? (*axes)[at] : static_cast<std::int64_t>(at),
                      .start = (*starts)[at],
                      .end = (*ends)[at],
                      .stride = at < strides->size() ? (*strides)[at] : 1});
    if (slices.back().stride <= 0) return {};
  }
  return slices;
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
  if (listed.type == data_type::int64 && listed.size() > 0)
    return {listed.words.begin(), listed.words.end()};
  dims reversed;
  while (rank > 0) reversed.push_back(static_cast<std::int64_t>(--rank));
  return reversed;
}

inline maybe_dims transposed(const dims& shape, const onnx::NodeProto& transpose) {
  dims result = permutation_of(transpose, shape.size());
  if (!std::ranges::is_permutation(result, count_from(0, shape.size()).words.span())) return {};
  for (std::int64_t& dim : result) dim = shape[static_cast<std::size_t>(dim)];
  return result;
}

inline maybe_dims flattened(const dims& shape, const onnx::NodeProto& flatten) {
  const std::int64_t given = int_attribute(flatten, "axis", 1);
  const auto axis = to_axis(given, shape.size() + (given >= 0 ? 1 : 0));
  if (!axis) return {};
  return dims{product(std::span(shape).first(*axis)), product(std::span(shape).subspan(*axis))};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
