#pragma once

// The categories of a one-hot, which are a table too.

#include <algorithm>
#include <string_view>
#include <utility>

#include "labelfuse/ir/transparent.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// From each category of a OneHotEncoder to its position, and from any other key to -1. Refuses a
// node whose attributes ONNX Runtime would refuse.
inline attempt<lookup_table> categories_of(const node& one_hot) {
  const onnx::NodeProto& proto = *one_hot.proto;
  for (const attribute& given : proto.attribute()) {
    if (!is_internal(given) && given.name() != "cats_strings" && given.name() != "cats_int64s" &&
        given.name() != "zeros")
      return refuse({"has the attribute ", quote(given.name()), ", which does not belong to it"});
  }
  const bool is_text = find_attribute(proto, "cats_strings") != nullptr;
  if (is_text == (find_attribute(proto, "cats_int64s") != nullptr))
    return refuse({"needs one of cats_strings and cats_int64s, and not both"});
  const attribute& list = attribute_of(proto, is_text ? "cats_strings" : "cats_int64s");
  if (list.type() != (is_text ? attribute::STRINGS : attribute::INTS) || is_empty_list(list))
    return refuse({"has no list of categories"});
  const raw_column keys = read_list(proto, list, nullptr);
  return lookup_table(keys, join(count_from(0, keys.size()), one_item(word{-1})),
                      key_rules::version2)
      .without_repeats(on_repeat::keep_last);
}

// Azure AutoML's one-hot is TfIdfVectorizer(Flatten(Tokenizer(text))). It splits each value at a
// separator which no value contains, and counts the one word that results.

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
