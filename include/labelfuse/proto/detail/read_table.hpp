#pragma once

// From a LabelEncoder or CategoryMapper node to its table.

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "labelfuse/dynamic/detail/kernels.hpp"
#include "labelfuse/dynamic/detail/lookup_table.hpp"
#include "labelfuse/error.hpp"
#include "labelfuse/proto/detail/lists.hpp"
#include "labelfuse/proto/detail/onnx.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool is_lookup(const onnx::NodeProto& node) {
  return node.domain() == ml_domain &&
         (node.op_type() == "LabelEncoder" || node.op_type() == "CategoryMapper");
}

// These map strings to int64 or back, by the type of their input.
inline bool is_two_way(const onnx::NodeProto& node, std::int64_t ml_opset) {
  return node.op_type() == "CategoryMapper" || ml_opset < 2;
}

[[noreturn]] inline void defective(const onnx::NodeProto& node,
                                   std::initializer_list<piece> cause) {
  fail(errc::invalid_model, {describe(node), " ", concat(cause)}, {"export the model again"});
}

// The type that an attribute such as keys_int64s or values_tensor holds.
inline data_type list_type(const attribute& list) {
  const std::string_view name = list.name();
  if (name.ends_with("_strings")) return data_type::string;
  if (name.ends_with("_int64s")) return data_type::int64;
  if (name.ends_with("_floats")) return data_type::float32;
  return name.ends_with("_tensor") ? to_data_type(list.t().data_type()) : data_type::unknown;
}

inline bool is_empty_list(const attribute& list, const held_lists* lists = nullptr) {
  return !list.has_t() && item_count(list, lists) == 0;
}

// Precondition: the name is one of an encoder's.
inline void check_attribute_type(const onnx::NodeProto& node, const attribute& given) {
  const attribute::AttributeType type = type_by_name(given.name());
  if (given.type() == type) return;
  defective(node, {"has ", given.name(), " as an attribute of type ",
                   attribute::AttributeType_Name(given.type()), ", not ",
                   attribute::AttributeType_Name(type)});
}

// Precondition: `tail`, which follows the items, is empty or of their type.
inline raw_column read_list(const onnx::NodeProto& node, const attribute& list,
                            const held_lists* lists, const raw_column& tail = {},
                            threads use = {}) {
  assert(tail.size() == 0 || tail.type == list_type(list));
  if (list.name().ends_with("_tensor")) {
    const attempt<std::size_t> count = element_count(list.t(), lists);
    if (count.declined()) defective(node, {"has a ", list.name(), " that ", count.why().reason});
    if (!count) defective(node, {"has a ", list.name(), " of a type that no encoder takes"});
  }
  check_attribute_type(node, list);
  return items_of(list, lists, tail, use);
}

inline bool takes_attribute(const onnx::NodeProto& node, std::int64_t ml_opset,
                            std::string_view name) {
  const auto among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
  };
  if (among({"default_int64", "default_string"})) return true;
  if (node.op_type() == "CategoryMapper") return among({"cats_strings", "cats_int64s"});
  if (ml_opset < 2) return name == "classes_strings";
  return among({"keys_strings", "keys_int64s", "keys_floats", "values_strings", "values_int64s",
                "values_floats", "default_float"}) ||
         (ml_opset >= 4 && among({"keys_tensor", "values_tensor", "default_tensor"}));
}

inline void check_attribute_names(const onnx::NodeProto& node, std::int64_t ml_opset) {
  for (const attribute& given : node.attribute()) {
    if (is_internal(given)) continue;
    if (find_attribute(node, given.name()) != &given)
      defective(node, {"has the attribute ", quote(given.name()), " twice"});
    if (!takes_attribute(node, ml_opset, given.name())) {
      defective(node, {"has the attribute ", quote(given.name()),
                       ", which does not belong to its version under ML opset ", ml_opset});
    }
    check_attribute_type(node, given);
  }
}

// From ML opset 4, ONNX Runtime goes through the lists in this order, and passes over empty ones
// until it has found the one that counts.
inline const attribute& only_list(const onnx::NodeProto& node, const held_lists* lists,
                                  std::string_view side, std::int64_t ml_opset) {
  const attribute* only = nullptr;
  for (const char* form : {"tensor", "strings", "int64s", "floats"}) {
    const attribute* list = find_attribute(node, concat({side, form}));
    if (list == nullptr) continue;
    if (only != nullptr && (ml_opset < 4 || !is_empty_list(*only, lists)))
      defective(node, {"has both ", only->name(), " and ", list->name()});
    only = list;
  }
  if (only == nullptr) defective(node, {"has no ", side.substr(0, side.size() - 1)});
  if (only->has_t() && only->t().dims_size() != 1)
    defective(node, {"has a ", only->name(), " that is not a vector"});
  return *only;
}

inline raw_column read_fallback(const onnx::NodeProto& node, const held_lists* lists,
                                data_type type) {
  if (const attribute* given = find_attribute(node, "default_tensor")) {
    raw_column fallback = read_list(node, *given, lists);
    if (fallback.type != type || fallback.size() != 1 || given->t().dims_size() != 1) {
      defective(node, {"has a default_tensor that is not one ", type_name(type), " of shape [1]"});
    }
    return fallback;
  }
  if (type == data_type::string) {
    const attribute* given = find_attribute(node, "default_string");
    return one_item(given != nullptr ? std::string_view(given->s()) : "_Unused");
  }
  if (type == data_type::float32) {
    const attribute* given = find_attribute(node, "default_float");
    return one_item(given != nullptr ? given->f() : -0.0F);
  }
  // The types without a scalar default ignore those of the others.
  if (type == data_type::float64) return one_item(-0.0);
  const attribute* given = find_attribute(node, "default_int64");
  const word number = type == data_type::int64 && given != nullptr ? given->i() : -1;
  return make_words(type, 1, [&](std::size_t /*item*/) { return number; });
}

inline void check_counts(const onnx::NodeProto& node, std::size_t keys, std::size_t values) {
  if (keys != values)
    defective(node, {"has ", counted(keys, "key"), " but ", counted(values, "value")});
}

// The key type that the spec gives a two-way node: it goes by the one default that is set.
inline data_type key_type_by_spec(const onnx::NodeProto& node) {
  const bool to_text = find_attribute(node, "default_string") != nullptr;
  const bool to_number = find_attribute(node, "default_int64") != nullptr;
  if (to_text == to_number) return data_type::unknown;
  return to_text ? data_type::int64 : data_type::string;
}

inline attempt<lookup_table> read_two_way(const onnx::NodeProto& node, const held_lists* lists,
                                          data_type input) {
  const bool mapper = node.op_type() == "CategoryMapper";
  const auto items = [&](const char* name) {
    const attribute* list = find_attribute(node, name);
    if (list == nullptr) defective(node, {"has no ", name});
    return items_of(*list, lists);
  };
  const raw_column names = items(mapper ? "cats_strings" : "classes_strings");
  const raw_column numbers = mapper ? items("cats_int64s") : count_from(0, names.size());
  check_counts(node, names.size(), numbers.size());
  if (input != data_type::string && input != data_type::int64) {
    return refuse({"its direction depends on the type of its input, which is ", type_name(input)});
  }
  const raw_column& values = input == data_type::string ? numbers : names;
  return lookup_table(input == data_type::string ? names : numbers,
                      join(values, read_fallback(node, lists, values.type)), key_rules::version2)
      .without_repeats(on_repeat::keep_last);
}

// Throws if the node is defective; refuses if it is sound but its table cannot be known.
// Precondition: is_lookup(node).
inline attempt<lookup_table> read_table(const onnx::NodeProto& node, const held_lists* lists,
                                        std::int64_t ml_opset, data_type input, threads use = {}) {
  assert(is_lookup(node));
  if (ml_opset > newest_ml_opset)
    return refuse({"ML opset ", ml_opset, " is newer than labelfuse"});
  for (const attribute& given : node.attribute()) {
    if (!given.ref_attr_name().empty())
      return refuse({"its table is an attribute of the function"});
    if (is_external(given.t())) return refuse({"its table is in an external file"});
  }
  check_attribute_names(node, ml_opset);
  if (is_two_way(node, ml_opset)) return read_two_way(node, lists, input);
  const raw_column keys =
      read_list(node, only_list(node, lists, "keys_", ml_opset), lists, {}, use);
  const attribute& values = only_list(node, lists, "values_", ml_opset);
  const data_type type = list_type(values);
  // Reading values of an unknown type fails, and names the right attribute.
  const raw_column fallback =
      type == data_type::unknown ? raw_column() : read_fallback(node, lists, type);
  const raw_column outcomes = read_list(node, values, lists, fallback, use);
  check_counts(node, keys.size(), outcomes.size() - 1);
  return lookup_table(keys, outcomes, rules_under(ml_opset));
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
