#pragma once

// The columns that the analysis in rows/ knows as functions of a source. Trees and weights read the
// source's outcome in their place. Only for another reader, or an output, are they *built* in
// slots.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/analysis/row_analysis.hpp"
#include "labelfuse/compile/finds.hpp"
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

  // Takes each source's key, in the order of the analysis.
  void add(source_t id, data_type type, element key, const std::string& reason) {
    const row_source& source = rows->source(id);
    // A OneHotEncoder truncates floats.
    if (is_float(type) && !is_float(source.table.keys().type)) {
      const elements operand{key};
      key = build_->apply(op::to_int64, type, {&operand, 1})[0];
    }
    keys_.resize(id + 1);
    keys_[id] = {.key = key, .check = source.refuses ? build_->add_check(key.origin, reason) : 0};
    if (source.refuses) outcome_of(id);
  }

  // Its slot. The lookup is added on first use, because a later source may have taken this one in.
  std::uint32_t outcome_of(source_t id) {
    source_key& own = keys_[id];
    const row_source& source = rows->source(id);
    if (own.outcome != none) return own.outcome;
    const raw_column outcomes =
        make_words(data_type::int64, source.outcome_of_entry.size(),
                   [&](std::size_t entry) { return word{source.outcome_of_entry[entry]}; });
    own.outcome = find_outcome(*build_, own.key, source.table.with_outcomes(outcomes).as_run(),
                               source.unknown(), own.check);
    return own.outcome;
  }

  tensor build(const features& given) {
    if (!given.matrix) return given.plain;
    const row_matrix& matrix = *given.matrix;
    tensor all = given.plain;
    all.items = build_->new_slots(all.type, matrix.width());
    for (std::size_t begin = 0, end = 0; begin < matrix.width(); begin = end) {
      const source_t id = matrix[begin].source;
      for (; end < matrix.width() && matrix[end].source == id; ++end)
        all.items[end].origin = (id == no_source ? given.plain.items[end] : keys_[id].key).origin;
      const std::uint32_t to = all.items[begin].slot;
      if (id == no_source) {
        build_->write(all.type, std::span(given.plain.items).subspan(begin, end - begin), to);
        continue;
      }
      const std::span run = std::span(*matrix.columns).subspan(begin, end - begin);
      const step fields{.to = to, .count = narrow(run.size()), .a = outcome_of(id)};
      if (rows->source(id).is_one_hot) {
        write_one_hot(matrix, run, fields);
      } else {
        write_lines(matrix, run, fields);
      }
    }
    return all;
  }

  const row_analysis* rows;

 private:
  struct source_key {
    element key{};
    std::uint32_t check = 0;
    std::uint32_t outcome = none;
  };

  void write_lines(const row_matrix& matrix, std::span<const matrix_column> run,
                   const step& fields) {
    const std::size_t count = limited(rows->source(run[0].source).outcome_count, run.size());
    const auto item = [&](std::size_t at) {
      return matrix.values.words[run[at % run.size()].first_value + (at / run.size())];
    };
    build_->add_step(op::table, make_words(matrix.values.type, count, item), fields);
  }

  // All the cold values, and then the few hot ones.
  void write_one_hot(const row_matrix& matrix, std::span<const matrix_column> run,
                     const step& fields) {
    const data_type type = matrix.values.type;
    const auto cold = [&](std::size_t at) { return matrix.cold(run[at]); };
    build_->add_step(op::fill, make_words(type, run.size(), cold), fields);
    std::vector<std::vector<std::uint32_t>> hot(rows->source(run[0].source).outcome_count);
    for (std::uint32_t at = 0; at < run.size(); ++at)
      rows->for_each_hot_outcome(run[at], [&](outcome_t outcome) { hot[outcome].push_back(at); });
    owned_step& scatter = build_->add_step(op::scatter, type, fields);
    scatter.fields.b = narrow(hot.size() + 1);
    scatter.indices.resize(scatter.fields.b);
    for (std::size_t outcome = 0; outcome < hot.size(); ++outcome) {
      for (const std::uint32_t at : hot[outcome]) {
        scatter.indices.push_back(at);
        scatter.push_number(type, matrix.hot(run[at]));
      }
      scatter.indices[outcome + 1] = narrow(scatter.indices.size()) - scatter.fields.b;
    }
  }

  builder* build_;
  std::vector<source_key> keys_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
