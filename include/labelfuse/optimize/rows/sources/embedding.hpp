#pragma once

// Before: Mul(Concat(Gather(vectors, E(x)), numbers), c)
// After:  Concat(Gather(the scaled vectors, E(x)), Mul(numbers, c))
//
// An embedding gives each key one vector of a constant matrix. Each vector that some key leads to
// is an outcome, and one more stands for the indices on which the Gather fails.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "labelfuse/optimize/chain.hpp"
#include "labelfuse/optimize/rows/builder.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class embedding_source final : public planned_source {
 public:
  static found_source find(node& gather) {
    if (!picks_vectors(gather)) return {};
    value& indices = look_back(*gather.inputs[1], gather.home, keeps_columns);
    const attempt<chain> before = chain_ending_in(indices, gather.home, /*past_moves=*/false);
    if (!before || !is_integer(before->table.outcomes().type)) return {};
    if (constant_size(&gather.in()) > most_numbers)
      return refuse({"its embedding has more than ", most_numbers, " numbers"});
    auto source = std::make_unique<embedding_source>(gather, before->table.outcomes());
    if (source->unknown() == 0) return refuse({"each of its indices is out of range"});
    if (before->exclusive) {
      source->keys = &before->head->in();
      source->table = before->table;
      source->encoder = before->head;
    } else if (indices.known.type == data_type::int64) {
      // The encoder stays for its other readers, so new lookups start from its result.
      source->keys = &indices;
      source->table = {column_of(source->used_), count_from(0, source->outcome_count),
                       key_rules::version2};
      source->outcome_of_entry = numbers_below(source->outcome_count);
    } else {
      return refuse({"its indices have other readers, and are not int64"});
    }
    return {std::move(source)};
  }

  // `indices` are those of the encoder's entries, and then of its fallback.
  embedding_source(const node& gather, const raw_column& indices) : gather_(&gather) {
    const std::int64_t count = gather.in().tensor->dims(0);
    const auto is_outside = [&](word index) { return index < -count || index >= count; };
    for (const word index : indices.words) {
      if (!is_outside(index)) used_.push_back(index);
    }
    std::ranges::sort(used_);
    used_.erase(std::ranges::unique(used_).begin(), used_.end());
    outcome_count = used_.size() + 1;
    refuses = std::ranges::any_of(indices.words, is_outside);
    for (const word index : indices.words) {
      const auto place = std::ranges::lower_bound(used_, index) - used_.begin();
      outcome_of_entry.push_back(is_outside(index) ? unknown() : static_cast<outcome_t>(place));
    }
    if (used_.empty()) return;
    const auto length = static_cast<std::size_t>(gather.in().tensor->dims(1));
    // No row gets the last outcome's values. They repeat the first's, which suit any later step.
    values = read_numbers(
        *gather.in().tensor, gather.home->lists, length * outcome_count, [&](std::size_t at) {
          const word index = used_[at % outcome_count % used_.size()];
          return (static_cast<std::size_t>(index < 0 ? index + count : index) * length) +
                 (at / outcome_count);
        });
  }

  std::optional<draft::part> plan_columns(matrix_builder& build, const row_matrix& matrix,
                                          std::span<const column_t> wanted) const override {
    const auto item = [&](std::size_t column, std::size_t outcome) {
      return matrix.values.words[matrix[wanted[column]].first_value + outcome];
    };
    bool is_unchanged = wanted.size() * outcome_count == values.size();
    for (std::size_t at = 0; is_unchanged && at < values.size(); ++at)
      is_unchanged = item(at / outcome_count, at % outcome_count) == values.words[at];
    if (is_unchanged) return build.plan->existing(gather_->out());
    class_table block{.source = matrix[wanted[0]].source, .classes = numbers_below(outcome_count)};
    block.classes.back() = 0;
    for (outcome_t outcome = 0; outcome < unknown(); ++outcome) {
      for (std::size_t column = 0; column < wanted.size(); ++column)
        block.values.push_back(from_word<float>(item(column, outcome)));
    }
    return build.gather_classes({&block, 1}, wanted.size());
  }

 private:
  // The analysis holds a copy of the numbers for each step that follows.
  static constexpr std::size_t most_numbers = std::size_t{1} << 22U;

  // Whether it takes one vector of a constant matrix of floats for each row.
  static bool picks_vectors(const node& gather) {
    return gather.op == opcode::gather && gather.input(1) != nullptr &&
           row_width(*gather.inputs[1]) == 1 && gather.in().known.type == data_type::float32 &&
           constant_size(&gather.in()).value_or(0) > 0 && gather.in().tensor->dims_size() == 2 &&
           to_axis(int_attribute(*gather.proto, "axis", 0), 2) == std::size_t{0};
  }

  const node* gather_;
  std::vector<word> used_;  // the index of each outcome but the last, in order
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
