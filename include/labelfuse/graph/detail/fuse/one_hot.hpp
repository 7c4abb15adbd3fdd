#pragma once

// OneHotEncoder's categories, which are a table too.

#include <cstddef>
#include <utility>

#include "labelfuse/graph/detail/edit/new_nodes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A one-hot encoder's categories, as a table of their positions.
inline attempt<lookup_table> categories_of(const node& one_hot) {
  const auto& names = attribute_of(*one_hot.proto, "cats_strings").strings();
  const auto& numbers = attribute_of(*one_hot.proto, "cats_int64s").ints();
  if (names.empty() == numbers.empty()) return {};
  const raw_column keys = names.empty() ? column_of(numbers) : column_of(names);
  return lookup_table(keys, join(count_from(0, keys.size()), one_item(word{-1})),
                      key_rules::version2)
      .without_repeats(on_repeat::keep_last);
}

// Replaces the node by one that finds these integer categories in `input`.
inline void replace_categories(editor& graph, node& one_hot, value& input,
                               const raw_column& categories) {
  onnx::NodeProto numbered = *one_hot.proto;
  erase_where(*numbered.mutable_attribute(), [](const attribute& old, std::size_t /*at*/) {
    return old.name() == "cats_strings";
  });
  write_list(numbered, "cats", categories);
  add_operation(graph, *one_hot.home, &one_hot, std::move(numbered), {&input}, one_hot.out());
  graph.erase(one_hot);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
