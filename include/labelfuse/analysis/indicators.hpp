#pragma once

// Sources of ones and zeros that no rewrite of the graph stands for, so only `compile` and `check`
// read them: any OneHotEncoder, a TfIdfVectorizer that counts a single word, and an Equal.

#include <cstddef>
#include <cstdint>

#include "labelfuse/analysis/matrix.hpp"
#include "labelfuse/ir/categories.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline constexpr std::int64_t most_indicators = std::int64_t{1} << 24U;

inline found_source find_indicators(node& maker) {
  const bool counts = maker.op == opcode::tf_idf;
  if (!counts && maker.op != opcode::one_hot) return {};
  const attempt<lookup_table> positions = counts ? counted_words(maker) : categories_of(maker);
  const std::int64_t key_columns = row_width(maker.in());
  const std::int64_t width = row_width(maker.out());
  if (!positions || key_columns == open_dim || width == open_dim || width > most_indicators ||
      (counts && key_columns != 1) ||
      positions->keys().is_text() != (maker.in().known.type == data_type::string))
    return {};
  row_source source;
  source.refuses = refuses_unknown(maker);
  source.keys = &maker.in();
  source.key_columns = static_cast<std::size_t>(key_columns);
  source.table = *positions;
  source.make_one_hot(static_cast<std::size_t>(width / key_columns), positions->outcomes());
  return source;
}

// Each column of an Equal, or of Azure AutoML's count of a whole value, as a source of its own
// whose keys are not listed.
inline found_source find_flags(node& maker) {
  const bool counts =
      maker.op == opcode::tf_idf && whole_value_tokenizer(maker) != nullptr && counted_words(maker);
  const std::int64_t width = counts || maker.op == opcode::equal ? row_width(maker.out()) : 0;
  if (width <= 0 || width > most_indicators) return {};
  row_source source;
  source.key_columns = static_cast<std::size_t>(width);
  source.make_one_hot(1, {});
  if (!counts) source.values = *cast_column(source.values, data_type::boolean);
  return source;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
