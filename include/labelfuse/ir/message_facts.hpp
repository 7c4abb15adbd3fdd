#pragma once

// What the graph layer asks of a model's messages, beyond what the adapter needs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// 0 if the domain is not imported. Of two imports the last counts, as in ONNX Runtime.
inline std::int64_t opset_of(const opset_list& imports, std::string_view domain) {
  std::int64_t version = 0;
  for (const auto& entry : imports) {
    if (same_domain(entry.domain(), domain)) version = entry.version();
  }
  return version;
}

inline std::int64_t int_attribute(const onnx::NodeProto& node, std::string_view name,
                                  std::int64_t absent) {
  const attribute* found = find_attribute(node, name);
  return found != nullptr ? found->i() : absent;
}

// Whether a function has default attributes, declared tensors, or fields that this ONNX does not
// know, as those two are to ONNX 1.12. A template, so that it compiles where they are missing.
template <class Function>
bool has_newer_fields(const Function& function) {
  bool found = !function.unknown_fields().empty();
  if constexpr (requires { function.attribute_proto(); })
    found = found || !function.attribute_proto().empty();
  if constexpr (requires { function.value_info(); })
    found = found || !function.value_info().empty();
  return found;
}

// `side` is "keys_" or "values_".
inline data_type side_type(const onnx::NodeProto& node, const held_lists* lists,
                           std::string_view side) {
  data_type type = data_type::unknown;
  for (const attribute& list : node.attribute()) {
    if (list.name().starts_with(side) &&
        (type == data_type::unknown || !is_empty_list(list, lists)))
      type = list_type(list);
  }
  return type;
}

// The length of the longest list, for a node whose table cannot be read.
inline std::size_t listed_entries(const onnx::NodeProto& node, const held_lists* lists) {
  std::size_t most = 0;
  for (const attribute& list : node.attribute()) most = std::max(most, item_count(list, lists));
  return most;
}

inline raw_column items_of(const onnx::NodeProto& node, std::string_view name) {
  return items_of(attribute_of(node, name));
}

// The list of a classifier's or a ZipMap's labels; an empty one if it has none.
inline const attribute& label_list(const onnx::NodeProto& node) {
  for (const char* name : {"classlabels_strings", "classlabels_ints"}) {
    if (item_count(attribute_of(node, name)) > 0) return attribute_of(node, name);
  }
  return attribute_of(node, "classlabels_int64s");
}

// The same model, with every list in its message.
inline model_ref made_whole(model_ref model) {
  onnx::ModelProto& message = message_of(model);
  put_back(message, lists_of(model), message);
  if (held_lists* lists = lists_of(model)) lists->of_message.clear();
  if (onnx::ModelProto** whole = shared::model_access::whole(model)) *whole = &message;
  return message;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
