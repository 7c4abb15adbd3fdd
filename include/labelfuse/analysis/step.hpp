#pragma once

// A step is a node seen as a function of one table's outcomes. steps.hpp lists the function
// of each operator, which is all that the analyses and fusion need to know of it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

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

// Whether all the reader's other inputs are.
inline bool has_fixed_others(const use& read) {
  for (std::size_t slot = 0; slot < read.reader->inputs.size(); ++slot) {
    if (slot != read.slot && !is_fixed(*read.reader, read.reader->inputs[slot])) return false;
  }
  return true;
}

// Whether a step's output lacks the last axis of its indices, which has extent 1.
inline bool drops_last_axis(const node& step) {
  return step.op == opcode::gather_nd && step.in().tensor != nullptr &&
         step.in().tensor->dims_size() == 1;
}

// Fusion gives each key its own copy of the final value. Where many keys lead to a few long
// strings, the model would be much larger, and slower to load and to run.
class growth_limit {
 public:
  // The new values may take as much as the old table did, on top of their source and a little
  // slack. `sharers` tables take their values from the same source.
  explicit growth_limit(const lookup_table& growing, std::size_t sharers = 1)
      : own_bytes_(growing.keys().bytes() + (2 * growing.outcomes().bytes())), sharers_(sharers) {}

  // Why `source.pick(entries)` would be too large, if it would.
  [[nodiscard]] refusal check(const raw_column& source, std::span<const entry_t> entries) const {
    if (!source.is_text()) return {};
    std::size_t bytes = 0;
    for (const entry_t entry : entries)
      bytes += source.strings[std::min<std::size_t>(entry, source.size() - 1)].size();
    if (bytes <= own_bytes_ + ((source.bytes() + slack) / sharers_)) return {};
    return refuse(
        {"the table would repeat long strings for many keys, and make the model much larger"});
  }

  [[nodiscard]] attempt<raw_column> pick(const raw_column& source, std::span<const entry_t> entries,
                                         threads use = {}) const {
    if (refusal why = check(source, entries); !why.reason.empty()) return why;
    return source.pick(entries, use);
  }

 private:
  static constexpr std::size_t slack = 4096;

  std::size_t own_bytes_;
  std::size_t sharers_;
};

// The part of a Concat's output that one table fills.
struct column_range {
  std::size_t axis;
  interval span;
};

class step {
 public:
  // `given[slot]` holds the outcomes of each input that is looked up, all for the same keys; the
  // other inputs are constants.
  step(const node& evaluated, std::vector<const raw_column*> given, const growth_limit& limit)
      : at(&evaluated), tables(std::move(given)), growth(limit) {
    for (std::size_t slot = 0; slot < tables.size(); ++slot) {
      if (tables[slot] == nullptr) continue;
      entries_ = tables[slot]->size();
      if (!shape_) shape_ = evaluated.inputs[slot]->known.shape;
    }
  }

  // Empty if the rank is not known.
  [[nodiscard]] dims shape() const { return shape_.value_or(dims{}); }

  // An input, with one item for each entry and one for the default. A constant is repeated.
  [[nodiscard]] attempt<raw_column> operand(std::size_t slot) const {
    if (tables[slot] != nullptr) return *tables[slot];
    const std::size_t count = constant_size(at->inputs[slot]).value_or(0);
    const auto& extents = at->inputs[slot]->tensor->dims();
    const auto rank = static_cast<std::size_t>(extents.size());
    const std::size_t own_rank = shape_ ? shape_->size() : 0;
    if (rank > 0 && !shape_) return refuse({"the rank of the looked-up tensor is not known"});
    if (rank > own_rank) return refuse({"its constant would add an axis"});
    const auto along = std::ranges::find(extents, static_cast<std::int64_t>(count));
    if (count != 1 && along == extents.end())
      return refuse({"its constant differs along several axes"});
    // Read only once its shape is known to fit, because it may be a matrix of weights.
    return by_position(own_rank - static_cast<std::size_t>(extents.end() - along), count,
                       [&] { return *constant_of(at->inputs[slot]); });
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
    if (part && part->axis == axis) span = part->span;
    const auto first = static_cast<std::size_t>(span.begin);
    for (std::size_t other = first + 1; std::cmp_less(other, span.end); ++other) {
      if (!same_item(items, first, items, other))
        return refuse({"one table fills columns that get different constants"});
    }
    return growth.pick(items, std::vector<entry_t>(entries_, static_cast<entry_t>(first)));
  }

  const node* at;
  std::vector<const raw_column*> tables;
  growth_limit growth;
  // Set if the outcomes are those of a whole matrix: the column that each belongs to.
  std::span<const entry_t> columns;
  std::optional<column_range> part;  // set if they fill only that much of the input

 private:
  std::optional<dims> shape_;
  std::size_t entries_ = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
