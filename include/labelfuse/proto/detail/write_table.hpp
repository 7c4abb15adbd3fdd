#pragma once

// From a table to the attributes of a node.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "labelfuse/dynamic/detail/lookup_table.hpp"
#include "labelfuse/proto/detail/lists.hpp"
#include "labelfuse/proto/detail/onnx.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct list_form {
  held_lists* lists = nullptr;
  bool as_tensor = false;
  bool is_unchanged = false;  // the node's own list was read into these very items
};

// Lists wherever the type has them: ONNX Runtime cannot load every string tensor attribute.
// `side` is "keys", "values" or "cats". Returns the attribute's name.
inline std::string write_list(onnx::NodeProto& node, std::string_view side, const raw_column& items,
                              list_form form = {}) {
  const bool is_list = !form.as_tensor && has_list_form(items.type);
  std::string name =
      is_list ? concat({side, "_", type_name(items.type), "s"}) : concat({side, "_tensor"});
  attribute& list = put_attribute(node, name, type_by_name(name));
  if (!is_list || !form.is_unchanged || item_count(list, form.lists) != items.size())
    set_items(list, items, form.lists);
  return name;
}

inline std::string write_fallback(onnx::NodeProto& node, const raw_column& fallback,
                                  held_lists* lists = nullptr) {
  if (!has_list_form(fallback.type)) return write_list(node, "default", fallback, {.lists = lists});
  std::string name = concat({"default_", type_name(fallback.type)});
  attribute& item = put_attribute(node, name, type_by_name(name));
  if (item.type() == attribute::STRING) item.set_s(fallback.text_at(0));
  if (item.type() == attribute::INT) item.set_i(fallback.words[0]);
  if (item.type() == attribute::FLOAT) item.set_f(from_word<float>(fallback.words[0]));
  return name;
}

// Replaces the operator and the attributes, and keeps the rest of the node.
// Preconditions: the types have a kernel under `ml_opset`; under opset 1, no key repeats.
inline void write_table(onnx::NodeProto& node, const lookup_table& given, std::int64_t ml_opset,
                        list_form keys = {}) {
  const lookup_table table = with_an_entry(given);  // an empty list does not always load
  const bool mapper = ml_opset < 2;
  node.set_domain(std::string(ml_domain));
  node.set_op_type(mapper ? "CategoryMapper" : "LabelEncoder");
  const std::array written{
      write_list(node, mapper ? "cats" : "keys", table.keys(), keys),
      write_list(node, mapper ? "cats" : "values", table.values(), {.lists = keys.lists}),
      write_fallback(node, table.fallback(), keys.lists)};
  erase_where(*node.mutable_attribute(), [&](const attribute& old, std::size_t /*at*/) {
    return !is_internal(old) && std::ranges::find(written, old.name()) == written.end();
  });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
