#pragma once

// Edits of a OneHotEncoder.

#include <cstddef>
#include <utility>

#include "labelfuse/graph/detail/edit/new_nodes.hpp"
#include "labelfuse/graph/detail/ir/categories.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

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
