#pragma once

// Azure AutoML's one-hot: TfIdfVectorizer(Flatten(Tokenizer(text))). It splits each value at a
// separator which no value contains, and counts the one word that results.

#include <algorithm>
#include <string_view>
#include <utility>

#include "labelfuse/ir/transparent.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Separators are regular expressions, so only plain words are known not to match a number.
inline bool keeps_numbers_whole(const node& tokenizer) {
  const onnx::NodeProto& proto = *tokenizer.proto;
  const raw_column separators = items_of(proto, "separators");
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_plain = [&](char c) {
    return is_digit(c) || c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
  };
  return int_attribute(proto, "mark", 1) == 0 && int_attribute(proto, "mincharnum", 0) == 1 &&
         find_attribute(proto, "tokenexp") == nullptr && separators.is_text() &&
         separators.size() > 0 &&
         std::ranges::all_of(separators.strings, [&](std::string_view each) {
           return std::ranges::all_of(each, is_plain) && !std::ranges::all_of(each, is_digit);
         });
}

// A short separator, such as "_", is meant to split text.
inline bool has_unlikely_separators(const node& tokenizer) {
  return std::ranges::all_of(items_of(*tokenizer.proto, "separators").strings,
                             [](std::string_view each) { return each.size() >= 8; });
}

// The Tokenizer of one column that feeds the node, if it has only plain words for separators.
inline const node* whole_value_tokenizer(const node& tf_idf) {
  const node* maker = local_producer(look_back(tf_idf.in(), tf_idf.home, only_moves), tf_idf.home);
  const bool fits = maker != nullptr && maker->op == opcode::tokenizer &&
                    row_width(maker->in()) == 1 && keeps_numbers_whole(*maker);
  return fits ? maker : nullptr;
}

// From each word to the column that counts it, and from any other to -1.
inline attempt<lookup_table> counted_words(const node& tf_idf) {
  const onnx::NodeProto& proto = *tf_idf.proto;
  const raw_column words = items_of(proto, "pool_strings");
  const raw_column columns = items_of(proto, "ngram_indexes");
  const raw_column weights = items_of(proto, "weights");
  const bool counts =
      attribute_of(proto, "mode").s() == "TF" ||
      std::ranges::all_of(weights.words, [](word bits) { return bits == to_word(1.0F); });
  if (!counts || int_attribute(proto, "min_gram_length", 0) != 1 ||
      int_attribute(proto, "max_gram_length", 0) != 1 ||
      integers_of(tf_idf, 1, "ngram_counts") != dims{0} || !words.is_text() ||
      columns.type != data_type::int64 || words.size() != columns.size() ||
      !std::ranges::all_of(
          columns.words,
          [&](word column) { return column >= 0 && std::cmp_less(column, 2 * words.size()); }) ||
      !key_finder(words).repeats().empty())
    return {};
  return lookup_table(words, join(columns, one_item(word{-1})), key_rules::version2);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
