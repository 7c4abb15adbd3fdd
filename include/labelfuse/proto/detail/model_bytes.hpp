#pragma once

// From a model's bytes to its message and held lists, and back. Protobuf parses and writes all but
// those lists, and judges whatever is unusual, so both accept the same files.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/io/detail/file_bytes.hpp"
#include "labelfuse/io/detail/wire_lists.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Deep enough for the graph layer to name its own limit on subgraphs, at 3 messages a level.
inline constexpr int most_message_depth = 400;

// Where in the main graph a message is that can have a large list.
struct list_place {
  [[nodiscard]] const google::protobuf::MessageLite& in(const onnx::GraphProto& graph) const {
    if (node < 0) return graph.initializer(index);
    const attribute& found = graph.node(node).attribute(index);
    if (is_tensor) return found.t();
    return found;
  }

  int node = -1;  // none, for an initializer
  int index = 0;  // of the node's attribute, or of the initializer
  bool is_tensor = true;
};

// Calls change(bytes, place) for each such message, as spliced_bytes::change_fields does. Protobuf
// merges two graphs of one model, or two tensors of one attribute, so those are left alone.
template <class Change>
void change_lists(std::string_view model, spliced_bytes& out, const Change& change) {
  const auto in_node = [&](std::string_view bytes, int node) {
    int index = -1;
    return out.change_fields(bytes, [&](const wire_field& field) {
      if (field.number != onnx::NodeProto::kAttributeFieldNumber) return false;
      ++index;
      return change(field.payload, list_place{node, index, false}) ||
             out.change_only_field(field.payload, attribute::kTFieldNumber,
                                   [&](std::string_view tensor) {
                                     return change(tensor, list_place{node, index, true});
                                   });
    });
  };
  const auto in_graph = [&](std::string_view bytes) {
    int nodes = 0;
    int initializers = 0;
    return out.change_fields(bytes, [&](const wire_field& field) {
      if (field.number == onnx::GraphProto::kNodeFieldNumber)
        return in_node(field.payload, nodes++);
      return field.number == onnx::GraphProto::kInitializerFieldNumber &&
             change(field.payload, list_place{.index = initializers++});
    });
  };
  if (!out.change_only_field(model, onnx::ModelProto::kGraphFieldNumber, in_graph)) out.add(model);
}

inline list_kind kind_in_tensor(const wire_field& field) {
  using tensor = onnx::TensorProto;
  if (field.number == tensor::kStringDataFieldNumber) return list_kind::strings;
  const bool is_block =
      field.number == tensor::kRawDataFieldNumber || field.number == tensor::kFloatDataFieldNumber;
  return is_block ? list_kind::block : list_kind::none;
}

inline list_kind kind_in_attribute(const wire_field& field) {
  if (field.number == attribute::kStringsFieldNumber) return list_kind::strings;
  if (field.number == attribute::kIntsFieldNumber) return list_kind::ints;
  if (field.number == attribute::kFloatsFieldNumber) return list_kind::floats;
  return field.number == attribute::kTFieldNumber ? list_kind::block : list_kind::none;
}

// The list of an attribute or a tensor. An attribute that has a tensor too is left to protobuf.
inline std::optional<held_list> list_in(std::string_view message, bool is_tensor) {
  std::optional<held_list> list =
      find_list(message, is_tensor ? kind_in_tensor : kind_in_attribute);
  if (!list || list->kind != list_kind::block) return list;
  const bool splits_a_float = list->number == onnx::TensorProto::kFloatDataFieldNumber &&
                              payload_of(*list).size() % sizeof(float) != 0;
  return is_tensor && !splits_a_float ? list : std::nullopt;
}

// Returns whether the bytes are a model. Precondition: they are at most 2 GB.
inline bool parse_model(const file_bytes& file, onnx::ModelProto& model, held_lists& lists) {
  std::vector<std::pair<list_place, held_list>> found;
  std::vector<list_place> unpacked;
  spliced_bytes rest;
  change_lists(file.bytes, rest, [&](std::string_view message, list_place place) {
    std::optional<held_list> list;
    if (!place.is_tensor || message.size() >= lists.least_bytes)
      list = list_in(message, place.is_tensor);
    if (list && has_numbers(*list)) {
      lists.packs = lists.packs || is_packed(*list);
      if (!is_packed(*list)) unpacked.push_back(place);
    }
    if (!list || list->bytes.size() < lists.least_bytes) return false;
    rest.add_replacing(message, list->bytes, {});
    list->owner = file.owner;
    found.emplace_back(place, *list);
    return true;
  });
  const std::string joined = found.empty() ? "" : rest.joined();
  const std::string_view bytes = found.empty() ? file.bytes : joined;
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                            static_cast<int>(bytes.size()));
  in.SetRecursionLimit(most_message_depth);
  if (!model.MergeFromCodedStream(&in) || !in.ConsumedEntireMessage()) return false;

  for (const list_place& place : unpacked) {
    if (lists.packs) lists.unpacked.insert(&place.in(model.graph()));
  }
  for (const auto& [place, list] : found) {
    const auto* message = &place.in(model.graph());
    lists.of_message[message] = list;
    if (place.node < 0) continue;
    // Only now is the node's operator known.
    onnx::NodeProto& node = *model.mutable_graph()->mutable_node(place.node);
    if (is_lookup(node) || node.op_type() == "Constant") continue;
    put_back(node.attribute(place.index), &lists, *node.mutable_attribute(place.index));
    lists.of_message.erase(message);
  }
  return true;
}

// The bytes of a model, with its held lists in place. Precondition: the message is at most 2 GB.
inline spliced_bytes model_bytes(model_view model) {
  const held_lists* lists = lists_of(model);
  spliced_bytes out;
  const auto packed = [&](const held_list& list) {
    return has_numbers(list) && !is_packed(list) ? out.keep(packed_field(list)) : list.bytes;
  };
  const std::string_view lean = out.keep(message_of(model).SerializeAsString());
  change_lists(lean, out, [&](std::string_view bytes, list_place place) {
    const auto& owner = place.in(message_of(model).graph());
    const bool packs =
        lists != nullptr && lists->packs && !place.is_tensor && !lists->unpacked.contains(&owner);
    if (const held_list* list = held_in(lists, owner)) {
      out.add_with(bytes, list->number, packs ? packed(*list) : list->bytes);
      return true;
    }
    const std::optional<held_list> own = packs ? list_in(bytes, false) : std::nullopt;
    if (own) out.add_replacing(bytes, own->bytes, packed(*own));
    return own.has_value();
  });
  return out;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
