#pragma once

// ArrayFeatureExtractor, Gather and Slice as one thing: fixed positions along one axis.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline std::optional<std::size_t> to_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) return {};
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

// Precondition: `concat` is a Concat.
inline std::optional<std::size_t> concat_axis(const node& concat) {
  assert(concat.op == opcode::concat);
  const std::optional<dims>& shape = concat.out().known.shape;
  return shape ? to_axis(int_attribute(*concat.proto, "axis", 1), shape->size()) : std::nullopt;
}

struct interval {
  std::int64_t begin;
  std::int64_t end;
};

struct selection {
  [[nodiscard]] std::int64_t count() const {
    std::int64_t total = 0;
    for (const auto [begin, end] : runs) total += end - begin;
    return total;
  }

  std::size_t axis = 0;
  std::vector<interval> runs;
  bool drops_axis = false;  // a Gather with a scalar index
};

inline std::optional<selection> select_indices(const node& pick, const dims& shape) {
  const bool gather = pick.op == opcode::gather;
  const raw_column* indices = constant_of(pick.input(1));
  // On a vector, ArrayFeatureExtractor adds an axis.
  if (indices == nullptr || !is_integer(indices->type) || indices->size() == 0 ||
      (gather ? pick.inputs[1]->tensor->dims_size() > 1 : shape.size() < 2)) {
    return {};
  }
  const auto axis = to_axis(gather ? int_attribute(*pick.proto, "axis", 0) : -1, shape.size());
  if (!axis) return {};
  selection chosen{
      .axis = *axis, .runs = {}, .drops_axis = gather && pick.inputs[1]->tensor->dims().empty()};
  const std::int64_t extent = shape[*axis];
  for (std::int64_t index : indices->words.span()) {
    if (index < 0 && gather && extent != open_dim) index += extent;
    if (index < 0 || index >= (extent != open_dim ? extent : std::int64_t{1} << 40U)) return {};
    if (!chosen.runs.empty() && chosen.runs.back().end == index) {
      ++chosen.runs.back().end;
    } else {
      chosen.runs.push_back({.begin = index, .end = index + 1});
    }
  }
  return chosen;
}

// What a Slice that goes forward covers of an axis.
inline interval sliced(std::int64_t extent, std::int64_t start, std::int64_t end) {
  const auto within = [&](std::int64_t at) {
    return std::clamp<std::int64_t>(at < 0 ? at + extent : at, 0, extent);
  };
  return {.begin = within(start), .end = within(end)};
}

inline std::optional<selection> select_slice(const node& slice, const dims& shape) {
  const auto optional_list = [&](std::size_t slot, const char* name, std::int64_t absent) {
    const bool given =
        slice.input(slot) != nullptr || find_attribute(*slice.proto, name) != nullptr;
    return given ? integers_of(slice, slot, name) : dims{absent};
  };
  const std::optional<dims> starts = integers_of(slice, 1, "starts");
  const std::optional<dims> ends = integers_of(slice, 2, "ends");
  const std::optional<dims> axes = optional_list(3, "axes", 0);
  if (!starts || !ends || !axes || starts->size() != 1 || ends->size() != 1 || axes->size() != 1 ||
      optional_list(4, "steps", 1) != dims{1}) {
    return {};
  }
  const auto axis = to_axis(axes->front(), shape.size());
  if (!axis || shape[*axis] == open_dim) return {};
  const interval run = sliced(shape[*axis], starts->front(), ends->front());
  if (run.begin >= run.end) return {};
  return selection{.axis = *axis, .runs = {run}};
}

inline std::optional<selection> selection_of(const node& pick) {
  const bool by_index = pick.op == opcode::gather || pick.op == opcode::extractor;
  if (!by_index && pick.op != opcode::slice) return {};
  const std::optional<dims>& shape = pick.in().known.shape;
  if (!shape) return {};
  return by_index ? select_indices(pick, *shape) : select_slice(pick, *shape);
}

// Which input of a Concat holds this position; nothing if a width before it is unknown.
inline std::optional<std::size_t> part_at(const node& concat, std::int64_t position) {
  const auto end = std::ranges::upper_bound(concat.part_ends, position);
  if (end == concat.part_ends.end()) return {};
  return static_cast<std::size_t>(end - concat.part_ends.begin());
}

// Precondition: part < concat.part_ends.size().
inline interval part_span(const node& concat, std::size_t part) {
  assert(part < concat.part_ends.size());
  return {.begin = part == 0 ? 0 : concat.part_ends[part - 1], .end = concat.part_ends[part]};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
