#pragma once

// Where the elements of a tensor come from, if its maker only joins or picks along one axis: a
// Concat, FeatureVectorizer, Split, Slice, Gather or ArrayFeatureExtractor.

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "labelfuse/ir/shapes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Precondition: `concat` is a Concat.
inline std::optional<std::size_t> concat_axis(const node& concat) {
  assert(concat.op == opcode::concat);
  const std::optional<dims>& shape = concat.out().known.shape;
  return shape ? to_axis(int_attribute(*concat.proto, "axis", 1), shape->size()) : std::nullopt;
}

// Precondition: part < concat.part_ends.size().
inline interval part_span(const node& concat, std::size_t part) {
  assert(part < concat.part_ends.size());
  return {.begin = part == 0 ? 0 : concat.part_ends[part - 1], .end = concat.part_ends[part]};
}

// ArrayFeatureExtractor, Gather and Slice as one thing: fixed positions along one axis.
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

inline std::optional<selection> select_slice(const node& slice, const dims& shape) {
  const auto slices = slices_of(
      [&](std::size_t slot, const char* name) { return integers_if_any(slice, slot, name); });
  if (!slices || slices->size() != 1 || slices->front().stride != 1) return {};
  const auto axis = to_axis(slices->front().axis, shape.size());
  if (!axis || shape[*axis] == open_dim) return {};
  const interval run = slices->front().within(shape[*axis]);
  if (run.begin >= run.end) return {};
  return selection{.axis = *axis, .runs = {run}};
}

inline std::optional<selection> selection_of(const node& pick) {
  const maybe_dims shape = pick.is(family::pick) ? pick.in().known.shape : std::nullopt;
  if (!shape) return {};
  return pick.op == opcode::slice ? select_slice(pick, *shape) : select_indices(pick, *shape);
}

// What one output of a Split takes.
inline std::optional<selection> select_part(const node& split, const value& part) {
  const dims shape = split.in().known.shape.value_or(dims());
  const auto axis = to_axis(int_attribute(*split.proto, "axis", 0), shape.size());
  if (!axis) return {};
  const dims sizes =
      split_sizes(split, integers_if_any(split, 1, "split"), shape[*axis]).value_or(dims());
  std::int64_t begin = 0;
  for (std::size_t at = 0; at < sizes.size(); begin += sizes[at++]) {
    if (split.outputs[at] == &part && sizes[at] > 0)
      return selection{.axis = *axis, .runs = {{.begin = begin, .end = begin + sizes[at]}}};
  }
  return {};
}

// A place in one of the maker's inputs.
struct origin {
  value* tensor;
  std::size_t slot;
  std::int64_t position;
};

class layout {
 public:
  // Nothing if the tensor has another maker, or the axis or the positions are not certain.
  static std::optional<layout> of(const value& tensor) {
    if (tensor.producer == nullptr) return {};
    const node& maker = *tensor.producer;
    if (maker.op == opcode::vectorizer && !maker.part_ends.empty()) return layout(maker, 1);
    if (const auto joined = maker.op == opcode::concat ? concat_axis(maker) : std::nullopt)
      return layout(maker, *joined);
    const auto chosen =
        maker.op == opcode::split ? select_part(maker, tensor) : selection_of(maker);
    if (!chosen) return {};
    return layout(maker, chosen->axis, chosen->runs);
  }

  // From a position along `axis` to one along the same axis of an input.
  [[nodiscard]] std::optional<origin> at(std::int64_t position) const {
    const dims& ends = begins_.empty() ? maker_->part_ends : ends_;
    const auto run =
        static_cast<std::size_t>(std::ranges::upper_bound(ends, position) - ends.begin());
    if (run == ends.size()) return {};
    if (run > 0) position -= ends[run - 1];
    if (begins_.empty()) return origin{maker_->inputs[run], run, position};
    return origin{&maker_->in(), 0, begins_[run] + position};
  }

  // From a column to a column of an input. A row's columns are its elements in their order in
  // memory, so in a Concat of two [N, 2, 1] tensors along the last axis they alternate.
  [[nodiscard]] std::optional<origin> of_column(std::int64_t column) const {
    if (maker_->op == opcode::vectorizer) return at(column);
    const maybe_dims& shape = (begins_.empty() ? maker_->out() : maker_->in()).known.shape;
    if (axis == 0 || !shape) return {};
    const std::int64_t blocks = product(std::span(*shape).subspan(1, axis - 1));
    const std::int64_t stride = product(std::span(*shape).subspan(axis + 1));
    const std::int64_t extent = begins_.empty() ? (*shape)[axis] : ends_.back();
    if (blocks == open_dim || stride == open_dim || (blocks > 1 && extent == open_dim)) return {};
    const std::int64_t block = blocks > 1 ? column / stride / extent : 0;
    std::optional<origin> from = at((column / stride) - (block * extent));
    if (!from || !from->tensor->known.shape) return {};
    const std::int64_t own_extent = (*from->tensor->known.shape)[axis];
    if (block > 0 && own_extent == open_dim) return {};
    from->position = (((block * own_extent) + from->position) * stride) + (column % stride);
    return from;
  }

  std::size_t axis;

 private:
  layout(const node& maker, std::size_t along, const std::vector<interval>& runs = {})
      : axis(along), maker_(&maker) {
    for (const auto [begin, end] : runs) {
      begins_.push_back(begin);
      ends_.push_back((ends_.empty() ? 0 : ends_.back()) + end - begin);
    }
  }

  // The tensor is runs of positions, side by side: whole inputs, or else these parts of the first.
  const node* maker_;
  dims begins_;  // of each run, in the first input
  dims ends_;    // of each run, in the tensor
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
