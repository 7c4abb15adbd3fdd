#pragma once

// Before: TfIdfVectorizer(Flatten(Tokenizer(Cast<string>(integers))))
// After:  Flatten(OneHotEncoder(integers))
//
// Azure AutoML one-hot encodes an integer column by writing each number as text, splitting that at
// a separator which no number contains, and counting the one word that results.

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "labelfuse/ir/categories.hpp"
#include "labelfuse/optimize/rules/fuse_into_keys.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool decline_string_counts(rule_context& run, const node& tf_idf) {
  const node* tokenizer = whole_value_tokenizer(tf_idf);
  if (tokenizer == nullptr || !has_unlikely_separators(*tokenizer) || !counted_words(tf_idf))
    return false;
  const node* cast = local_producer(tokenizer->in(), tf_idf.home);
  if (cast != nullptr && cast->op == opcode::cast && cast->in().known.type != data_type::string)
    return false;
  return run.declined({tokenizer, &tf_idf},
                      refuse({"it one-hot encodes strings, but a OneHotEncoder would answer "
                              "differently for a string that contains the Tokenizer's separator"}));
}

inline bool fuse_token_counts(rule_context& run, node& tf_idf) {
  editor& graph = run.graph;
  scope& home = *tf_idf.home;
  std::vector<const node*> nodes{&tf_idf};
  for (const opcode expected : {opcode::flatten, opcode::tokenizer, opcode::cast}) {
    const node* maker = local_producer(nodes[0]->in(), &home);
    if (maker == nullptr || maker->op != expected || maker->out().sole_reader() == nullptr)
      return decline_string_counts(run, tf_idf);
    nodes.insert(nodes.begin(), maker);
  }
  value& numbers = nodes[0]->in();
  if (numbers.known.type == data_type::string) return decline_string_counts(run, tf_idf);
  if (!is_integer(numbers.known.type) || row_width(numbers) != 1 ||
      cast_target(*nodes[0]) != data_type::string || !keeps_numbers_whole(*nodes[1]) ||
      int_attribute(*nodes[2]->proto, "axis", 1) != 1 ||
      !graph.opsets.can_store(home, data_type::int64, data_type::int64) ||
      !graph.opsets.can_write(home, opcode::flatten))
    return false;
  const attempt<lookup_table> words = counted_words(tf_idf);
  const attempt<key_function> text = after_cast({run, {}, numbers.known.type}, data_type::string);
  const attempt<key_function> way = words ? after_lookup(run, *text, tf_idf, *words) : refusal{};
  const std::int64_t width = row_width(tf_idf.out());
  if (!way || width == open_dim) return false;
  onnx::NodeProto one_hot =
      one_hot_operation(count_from(0, static_cast<std::size_t>(width)), /*refuses=*/false);
  one_hot.set_name(tf_idf.proto->name());
  value& columns = graph.add_value(home, "columns");
  rekey(graph, add_operation(graph, home, &tf_idf, std::move(one_hot), {&numbers}, columns),
        numbers, widened(*way, home));
  add_operation(graph, home, &tf_idf, operation(opcode::flatten), {&columns}, tf_idf.out());
  graph.erase(tf_idf);
  return run.applied(nodes);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
