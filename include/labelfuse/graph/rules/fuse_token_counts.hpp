#pragma once

// Before: TfIdfVectorizer(Flatten(Tokenizer(Cast<string>(integers))))
// After:  Flatten(OneHotEncoder(integers))
//
// Azure AutoML one-hot encodes an integer column by writing each number as text, splitting that at
// a separator which no number contains, and counting the one word that results.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/fuse/one_hot.hpp"
#include "labelfuse/graph/detail/fuse/rule.hpp"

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

// From each integer to the column that counts it, and from any other to -1.
inline attempt<lookup_table> counted_columns(const node& tf_idf, data_type type) {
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
  raw_builder keys(data_type::int64);
  raw_builder positions(data_type::int64);
  for (std::size_t entry = 0; entry < words.size(); ++entry) {
    const std::optional<word> number = parse_canonical(type, words.strings[entry]);
    if (!number) continue;
    keys.push_word(*number);
    positions.push_word(columns.words[entry]);
  }
  positions.push_word(-1);
  return lookup_table(keys.finish(), positions.finish(), rules_under(tf_idf.home->ml_opset));
}

inline bool fuse_token_counts(rule_context& run, node& tf_idf) {
  editor& graph = run.graph;
  scope& home = *tf_idf.home;
  std::vector<const node*> nodes{&tf_idf};
  for (const opcode expected : {opcode::flatten, opcode::tokenizer, opcode::cast}) {
    const node* maker = local_producer(nodes[0]->in(), &home);
    if (maker == nullptr || maker->op != expected || maker->out().sole_reader() == nullptr)
      return false;
    nodes.insert(nodes.begin(), maker);
  }
  value* numbers = &nodes[0]->in();
  const bool widens = numbers->known.type != data_type::int64;
  if (!is_integer(numbers->known.type) || row_width(*numbers) != 1 ||
      cast_target(*nodes[0]) != data_type::string || !keeps_numbers_whole(*nodes[1]) ||
      int_attribute(*nodes[2]->proto, "axis", 1) != 1 ||
      !graph.opsets.can_store(home, data_type::int64, data_type::int64) ||
      !graph.opsets.can_write(home, opcode::flatten))
    return false;
  const attempt<lookup_table> positions = counted_columns(tf_idf, numbers->known.type);
  const std::int64_t width = row_width(tf_idf.out());
  if (!positions || width == open_dim) return false;
  if (widens)
    numbers =
        &add_cast(graph, home, &tf_idf, *numbers, data_type::int64, graph.add_value(home, "keys"))
             .out();
  const attempt<raw_column> categories = as_categories(*positions, static_cast<std::size_t>(width));
  if (!categories)
    numbers =
        &add_lookup(graph, home, &tf_idf, *numbers, *positions, graph.add_value(home, "category"))
             .out();
  onnx::NodeProto one_hot = operation(opcode::one_hot);
  one_hot.set_name(tf_idf.proto->name());
  write_list(one_hot, "cats",
             categories ? *categories : count_from(0, static_cast<std::size_t>(width)));
  value& columns = add_operation(graph, home, &tf_idf, std::move(one_hot), {numbers},
                                 graph.add_value(home, "columns"))
                       .out();
  add_operation(graph, home, &tf_idf, operation(opcode::flatten), {&columns}, tf_idf.out());
  graph.erase(tf_idf);
  return run.applied(nodes);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
