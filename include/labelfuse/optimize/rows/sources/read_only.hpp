#pragma once

// One-hots that only `compile` reads, because no rewrite of the graph can stand for them: a
// OneHotEncoder of several columns, and a TfIdfVectorizer that counts a single word.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "labelfuse/ir/categories.hpp"
#include "labelfuse/ir/token_counts.hpp"
#include "labelfuse/optimize/rows/source.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct read_only_one_hot final : row_source {
  static found_source find(node& maker) {
    const bool counts = maker.op == opcode::tf_idf;
    if (!counts && maker.op != opcode::one_hot) return {};
    const attempt<lookup_table> positions = counts ? counted_words(maker) : categories_of(maker);
    const std::int64_t key_columns = row_width(maker.in());
    const std::int64_t width = row_width(maker.out());
    if (!positions || key_columns == open_dim || width == open_dim || width > most_columns ||
        (counts && key_columns != 1) ||
        positions->keys().is_text() != (maker.in().known.type == data_type::string))
      return {};
    auto source = std::make_unique<read_only_one_hot>();
    source->is_one_hot = true;
    source->refuses = refuses_unknown(maker);
    source->keys = &maker.in();
    source->key_columns = static_cast<std::size_t>(key_columns);
    source->table = *positions;
    source->outcome_count = static_cast<std::size_t>(width / key_columns) + 1;
    source->values = indicator_values(static_cast<std::size_t>(width));
    source->set_positions(positions->outcomes());
    return {std::move(source)};
  }

  std::optional<draft::part> plan_columns(matrix_builder& /*build*/, const row_matrix& /*matrix*/,
                                          std::span<const column_t> /*wanted*/) const override {
    return {};
  }

  static constexpr std::int64_t most_columns = std::int64_t{1} << 24U;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
