#pragma once

// A OneHotEncoder's categories, which are a table too.

#include "labelfuse/ir/graph.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Why ONNX Runtime would refuse the node's attributes, if it would.
inline refusal one_hot_defect(const onnx::NodeProto& one_hot) {
  for (const attribute& given : one_hot.attribute()) {
    if (is_internal(given) || given.name() == "cats_strings" || given.name() == "cats_int64s" ||
        given.name() == "zeros")
      continue;
    return refuse({"has the attribute ", quote(given.name()), ", which does not belong to it"});
  }
  const attribute* names = find_attribute(one_hot, "cats_strings");
  const attribute* numbers = find_attribute(one_hot, "cats_int64s");
  if ((names == nullptr) == (numbers == nullptr))
    return {"needs one of cats_strings and cats_int64s, and not both"};
  const bool is_listed =
      names != nullptr ? names->type() == attribute::STRINGS : numbers->type() == attribute::INTS;
  return is_listed && !is_empty_list(names != nullptr ? *names : *numbers)
             ? refusal()
             : refusal{"has no list of categories"};
}

// From each category to its position, and from any other key to -1. Refuses a defective node.
inline attempt<lookup_table> categories_of(const node& one_hot) {
  if (refusal why = one_hot_defect(*one_hot.proto); !why.reason.empty()) return why;
  const attribute* names = find_attribute(*one_hot.proto, "cats_strings");
  const raw_column keys =
      read_list(*one_hot.proto,
                names != nullptr ? *names : attribute_of(*one_hot.proto, "cats_int64s"), nullptr);
  return lookup_table(keys, join(count_from(0, keys.size()), one_item(word{-1})),
                      key_rules::version2)
      .without_repeats(on_repeat::keep_last);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
