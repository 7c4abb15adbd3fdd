#pragma once

// Where the elements of a tensor come from, if its maker only joins or picks along one axis: a
// Concat, FeatureVectorizer, Split, Slice, Gather or ArrayFeatureExtractor.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "labelfuse/ir/shapes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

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
    layout found(*tensor.producer);
    return found.read(tensor) ? std::optional(std::move(found)) : std::nullopt;
  }

  // From a position along `axis` to one along the same axis of an input.
  [[nodiscard]] std::optional<origin> at(std::int64_t position) const {
    const dims& ends = maker_->op == opcode::concat ? maker_->part_ends : ends_;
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

  std::size_t axis = 1;

 private:
  explicit layout(const node& maker) : maker_(&maker) {}

  bool read(const value& tensor) {
    if (maker_->op == opcode::vectorizer) return read_vectorizer();
    if (maker_->op == opcode::split) return read_split(tensor);
    if (maker_->op == opcode::concat) return set_axis(concat_axis(*maker_));
    const std::optional<selection> chosen = selection_of(*maker_);
    if (!chosen) return false;
    for (const auto [begin, end] : chosen->runs) {
      begins_.push_back(begin);
      add_run(end - begin);
    }
    return set_axis(chosen->axis);
  }

  // It pads or cuts an input to its listed width, so this stops at one that has another width.
  bool read_vectorizer() {
    const std::size_t count = maker_->inputs.size();
    const dims widths = integers_of(*maker_, count, "inputdimensions").value_or(dims());
    for (std::size_t slot = 0; widths.size() == count && slot < count; ++slot) {
      const value* part = maker_->inputs[slot];
      if (part == nullptr || widths[slot] <= 0 || row_width(*part) != widths[slot]) break;
      add_run(widths[slot]);
    }
    return !ends_.empty();
  }

  bool read_split(const value& wanted) {
    const dims shape = maker_->in().known.shape.value_or(dims());
    if (!set_axis(to_axis(int_attribute(*maker_->proto, "axis", 0), shape.size()))) return false;
    const dims sizes = split_sizes(*maker_, shape[axis]);
    std::int64_t begin = 0;
    for (std::size_t part = 0; part < sizes.size(); begin += sizes[part++]) {
      if (sizes[part] < 0 || sizes[part] > max_extent) return false;
      if (maker_->outputs[part] != &wanted) continue;
      begins_.push_back(begin);
      add_run(sizes[part]);
      return sizes[part] > 0;
    }
    return false;
  }

  bool set_axis(std::optional<std::size_t> found) {
    axis = found.value_or(0);
    return found.has_value();
  }
  void add_run(std::int64_t length) {
    ends_.push_back((ends_.empty() ? 0 : ends_.back()) + length);
  }

  // The tensor is runs of positions, side by side: whole inputs, or else parts of the first input.
  const node* maker_;
  dims ends_;    // of each run, in the tensor; a Concat keeps its own
  dims begins_;  // of each run, in the first input; empty if the runs are whole inputs
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
