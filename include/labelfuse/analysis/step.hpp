#pragma once

// A step is a node seen as a function of one table's outcomes. steps.hpp lists the function
// of each operator, which is all that the analyses and fusion need to know of it.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "labelfuse/analysis/growth.hpp"
#include "labelfuse/ir/transparent.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// With -ffast-math in the user's build, our arithmetic is no longer the runtime's.
#ifdef LABELFUSE_FAST_MATH
inline constexpr bool floats_are_exact = false;
#else
inline constexpr bool floats_are_exact = true;
#endif

// Whether an input of a step is the same for every row: a constant, or a bound that a Clip omits.
inline bool is_fixed(const node& reader, const value* input) {
  return input != nullptr ? constant_size(input).has_value() : reader.op == opcode::clip;
}

// Whether a step's output lacks the last axis of its indices, which has extent 1.
inline bool drops_last_axis(const node& step) {
  return step.op == opcode::gather_nd && step.in().tensor != nullptr &&
         step.in().tensor->dims_size() == 1;
}

// The part of a Concat's output that one table fills.
struct column_range {
  std::size_t axis;
  std::optional<interval> span;
};

class step {
 public:
  // `tables[slot]` holds the outcomes of each input that is looked up, all for the same keys; the
  // other inputs are constants.
  step(const node& evaluated, std::vector<const raw_column*> tables, const growth_limit& limit,
       std::optional<column_range> part = {})
      : growth(limit), node_(&evaluated), tables_(std::move(tables)), part_(part) {
    for (std::size_t slot = 0; slot < tables_.size(); ++slot) {
      if (tables_[slot] == nullptr) continue;
      entries_ = tables_[slot]->size();
      if (!shape_) shape_ = evaluated.inputs[slot]->known.shape;
    }
  }

  [[nodiscard]] const node& at() const { return *node_; }
  [[nodiscard]] std::size_t entries() const { return entries_; }
  [[nodiscard]] std::size_t arity() const { return tables_.size(); }
  // Empty if the rank is not known.
  [[nodiscard]] dims shape() const { return shape_.value_or(dims{}); }
  [[nodiscard]] const raw_column* table(std::size_t slot) const { return tables_[slot]; }

  // An input, with one item for each entry and one for the default. A constant is repeated.
  [[nodiscard]] attempt<raw_column> operand(std::size_t slot) const {
    if (tables_[slot] != nullptr) return *tables_[slot];
    const std::size_t count = constant_size(node_->inputs[slot]).value_or(0);
    const auto& extents = node_->inputs[slot]->tensor->dims();
    const auto rank = static_cast<std::size_t>(extents.size());
    const std::size_t own_rank = shape_ ? shape_->size() : 0;
    if (rank > 0 && !shape_) return refuse({"the rank of the looked-up tensor is not known"});
    if (rank > own_rank) return refuse({"its constant would add an axis"});
    const auto along = std::ranges::find(extents, static_cast<std::int64_t>(count));
    if (count != 1 && along == extents.end())
      return refuse({"its constant differs along several axes"});
    // Read only once its shape is known to fit, because it may be a matrix of weights.
    return by_position(own_rank - static_cast<std::size_t>(extents.end() - along), count,
                       [&] { return *constant_of(node_->inputs[slot]); });
  }

  // read() gives `count` constants: one, or one for each position on `axis`. Returns the constant
  // that each entry meets, and refuses if an entry would meet several.
  template <class Read>
  [[nodiscard]] attempt<raw_column> by_position(std::size_t axis, std::size_t count,
                                                const Read& read) const {
    if (count == 1) return growth.pick(read(), std::vector<entry_t>(entries_));
    if (!shape_ || axis >= shape_->size() || std::cmp_not_equal((*shape_)[axis], count))
      return refuse({"its constant would be broadcast"});
    if (!columns.empty()) {
      if (axis == 0 || std::cmp_not_equal(product(std::span(*shape_).subspan(1)), count))
        return refuse({"its constant is not one for each column"});
      return growth.pick(read(), columns);
    }
    const raw_column items = read();
    interval span{.begin = 0, .end = static_cast<std::int64_t>(count)};
    if (part_ && part_->axis == axis && part_->span) span = *part_->span;
    const auto first = static_cast<std::size_t>(span.begin);
    for (std::size_t other = first + 1; std::cmp_less(other, span.end); ++other) {
      if (!same_item(items, first, items, other))
        return refuse({"one table fills columns that get different constants"});
    }
    return growth.pick(items, std::vector<entry_t>(entries_, static_cast<entry_t>(first)));
  }

  // Set if the outcomes are those of a whole matrix: the column that each belongs to.
  std::span<const entry_t> columns;
  growth_limit growth;

 private:
  const node* node_;
  std::vector<const raw_column*> tables_;
  std::optional<column_range> part_;
  std::optional<dims> shape_;
  std::size_t entries_ = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
