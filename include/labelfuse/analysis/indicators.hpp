#pragma once

// Sources of ones and zeros that no rewrite of the graph stands for, so only `compile` and `check`
// read them: any OneHotEncoder, a TfIdfVectorizer that counts a single word, and an Equal.

#include <cstddef>
#include <memory>

#include "labelfuse/analysis/matrix.hpp"
#include "labelfuse/ir/categories.hpp"
#include "labelfuse/ir/token_counts.hpp"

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
    source->refuses = refuses_unknown(maker);
    source->keys = &maker.in();
    source->key_columns = static_cast<std::size_t>(key_columns);
    source->table = *positions;
    source->make_one_hot(static_cast<std::size_t>(width / key_columns), positions->outcomes());
    return {std::move(source)};
  }

  // Each column of an Equal, or of Azure AutoML's count of a whole value, as a source of its own
  // whose keys are not listed.
  static found_source find_flags(node& maker) {
    const bool counts = maker.op == opcode::tf_idf && whole_value_tokenizer(maker) != nullptr &&
                        counted_words(maker);
    const std::int64_t width = counts || maker.op == opcode::equal ? row_width(maker.out()) : 0;
    if (width <= 0 || width > most_columns) return {};
    auto source = std::make_unique<read_only_one_hot>();
    source->key_columns = static_cast<std::size_t>(width);
    source->make_one_hot(1, {});
    if (!counts) source->values = *cast_column(source->values, data_type::boolean);
    return {std::move(source)};
  }

  static constexpr std::int64_t most_columns = std::int64_t{1} << 24U;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
