#pragma once

// The columns that the analysis knows as functions of a source. Trees and weights read the source's
// outcome in their place. Only for another reader, or an output, are they *built* in slots.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/analysis/row_analysis.hpp"
#include "labelfuse/compile/tensors.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// A tensor in which each looked-up column is a stand-in: a constant, with one of the column's
// values. An operator that the analysis follows therefore adds steps only for the other columns.
struct features {
  [[nodiscard]] bool is_looked_up(std::size_t column) const {
    return matrix && !(*matrix)[column].is_opaque();
  }

  tensor plain;
  std::optional<row_matrix> matrix{};  // nothing if there are no stand-ins
};

inline features with_stand_ins(tensor plain, const row_matrix* matrix) {
  if (matrix == nullptr) return {.plain = std::move(plain)};
  if (plain.items.size() != matrix->width()) decline({"its shape does not fit its input"});
  for (std::size_t at = 0; at < matrix->width(); ++at) {
    const matrix_column& column = (*matrix)[at];
    if (!column.is_opaque()) plain.items[at] = {.bits = matrix->values.words[column.first_value]};
  }
  return {.plain = std::move(plain),
          .matrix = row_matrix{.columns = matrix->columns, .values = matrix->values}};
}

class source_columns {
 public:
  source_columns(builder& steps, const row_analysis& analysis) : rows(&analysis), build_(&steps) {}

  // Takes the keys of the sources from `first` on, which have one table.
  void add(source_t first, data_type type, elements keys, const std::string& reason) {
    const row_source& source = rows->source(first);
    // A OneHotEncoder truncates floats.
    if (is_float(type) && !is_float(source.table.keys().type))
      keys = build_->apply(op::to_int64, type, data_type::int64, {&keys, 1});
    const auto group = std::make_shared<key_group>(
        key_group{first, std::move(keys), source.refuses ? reason : ""});
    groups_.resize(first);
    groups_.resize(first + group->keys.size(), group);
    if (source.refuses) outcome_of(first);
  }

  // Its slot. The lookup is added on first use, because a later source may have taken this one in.
  std::uint32_t outcome_of(source_t id) {
    key_group& group = *groups_[id];
    const row_source& source = rows->source(id);
    if (group.outcomes.count == 0) {
      const raw_column outcomes =
          make_words(data_type::int64, source.outcome_of_entry.size(),
                     [&](std::size_t entry) { return word{source.outcome_of_entry[entry]}; });
      group.outcomes = build_->add_find(group.keys, source.table.with_outcomes(outcomes).as_run(),
                                        source.unknown(), group.reason);
    }
    return group.outcomes.first + (id - group.first);
  }

  tensor build(const features& given) {
    return build_some(given, [](source_t /*id*/) { return true; }).plain;
  }

  features build_some(features x, const std::function<bool(source_t)>& is_wanted) {
    if (!x.matrix) return x;
    auto columns = std::make_shared<std::vector<matrix_column>>(*x.matrix->columns);
    for (std::size_t begin = 0, end = 0; begin < columns->size(); begin = end) {
      const source_t id = (*columns)[begin].source;
      while (end < columns->size() && (*columns)[end].source == id) ++end;
      if (id == no_source || !is_wanted(id)) continue;
      const std::span run = std::span(*columns).subspan(begin, end - begin);
      const slot_range slots =
          rows->source(id).is_one_hot ? write_one_hot(*x.matrix, run) : write_lines(*x.matrix, run);
      std::ranges::copy(elements_in(slots, groups_[id]->keys[id - groups_[id]->first].origin),
                        &x.plain.items[begin]);
      std::ranges::fill(run, matrix_column());
    }
    x.matrix->columns = std::move(columns);
    return x;
  }

  const row_analysis* rows;

 private:
  struct key_group {
    source_t first;
    elements keys;
    std::string reason;
    slot_list outcomes{};
  };

  slot_range write_lines(const row_matrix& matrix, std::span<const matrix_column> run) {
    const std::size_t count = limited(rows->source(run[0].source).outcome_count, run.size());
    const auto item = [&](std::size_t at) {
      return matrix.values.words[run[at % run.size()].first_value + (at / run.size())];
    };
    return build_->add_table(make_words(matrix.values.type, count, item), run.size(),
                             {.first = outcome_of(run[0].source), .count = 1});
  }

  slot_range write_one_hot(const row_matrix& matrix, std::span<const matrix_column> run) {
    const data_type type = matrix.values.type;
    std::vector<std::vector<std::uint32_t>> changed(rows->source(run[0].source).outcome_count);
    for (std::uint32_t at = 0; at < run.size(); ++at)
      rows->for_each_hot_outcome(run[at], [&](outcome_t hot) { changed[hot].push_back(at); });
    std::vector<std::uint32_t> first_changes{0};
    std::vector<std::uint32_t> positions;
    for (const std::vector<std::uint32_t>& each : changed) {
      positions.insert(positions.end(), each.begin(), each.end());
      first_changes.push_back(narrow(positions.size()));
    }
    const raw_column cold =
        make_words(type, run.size(), [&](std::size_t at) { return matrix.cold(run[at]); });
    const raw_column hot = make_words(
        type, positions.size(), [&](std::size_t at) { return matrix.hot(run[positions[at]]); });
    const slot_list outcomes{.first = outcome_of(run[0].source), .count = 1};
    const slot_range results = build_->new_slots(type, run.size());
    array_store& arrays = build_->made.arrays;
    with_storage(type, [&]<class T>(T /*type*/) {
      if constexpr (std::is_arithmetic_v<T>) {
        build_->add(one_hot_step<T>{results, outcomes, arrays.keep_items<T>(cold),
                                    arrays.keep(first_changes), arrays.keep(positions),
                                    arrays.keep_items<T>(hot)});
      }
    });
    return results;
  }

  builder* build_;
  std::vector<std::shared_ptr<key_group>> groups_;  // of each source
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
