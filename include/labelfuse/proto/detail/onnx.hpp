#pragma once

// Small helpers over ONNX's messages.

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/detail/message.hpp"
#include "labelfuse/dynamic/has_kernel.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

template <class Message>
using repeated = google::protobuf::RepeatedPtrField<Message>;
using attribute = onnx::AttributeProto;
using opset_list = repeated<onnx::OperatorSetIdProto>;

inline constexpr std::string_view ml_domain = "ai.onnx.ml";
inline constexpr std::string_view contrib_domain = "com.microsoft";

inline bool same_domain(std::string_view a, std::string_view b) {
  const auto is_default = [](std::string_view name) { return name.empty() || name == "ai.onnx"; };
  return a == b || (is_default(a) && is_default(b));
}

inline void set_opset(opset_list& imports, std::string_view domain, std::int64_t version) {
  const auto is_it = [&](const auto& entry) { return same_domain(entry.domain(), domain); };
  if (std::none_of(imports.begin(), imports.end(), is_it))
    imports.Add()->set_domain(std::string(domain));
  for (auto& entry : imports) {
    if (is_it(entry)) entry.set_version(version);
  }
}

inline const attribute* find_attribute(const onnx::NodeProto& node, std::string_view name) {
  for (const attribute& candidate : node.attribute()) {
    if (candidate.name() == name) return &candidate;
  }
  return nullptr;
}

// An absent attribute reads as an empty one.
inline const attribute& attribute_of(const onnx::NodeProto& node, std::string_view name) {
  const attribute* found = find_attribute(node, name);
  return found != nullptr ? *found : attribute::default_instance();
}

// The attribute of this name, added if it is absent.
inline attribute& put_attribute(onnx::NodeProto& node, std::string_view name,
                                attribute::AttributeType type) {
  for (attribute& candidate : *node.mutable_attribute()) {
    if (candidate.name() != name) continue;
    candidate.set_type(type);
    return candidate;
  }
  attribute& added = *node.add_attribute();
  added.set_name(std::string(name));
  added.set_type(type);
  return added;
}

inline void set_int(onnx::NodeProto& node, std::string_view name, std::int64_t number) {
  put_attribute(node, name, attribute::INT).set_i(number);
}

// Keeps order, and moves no message. `drop` takes a message and its old position.
template <class Message, class Drop>
void erase_where(repeated<Message>& messages, const Drop& drop) {
  int kept = 0;
  for (int at = 0; at < messages.size(); ++at) {
    if (!drop(messages.Get(at), static_cast<std::size_t>(at))) messages.SwapElements(kept++, at);
  }
  messages.DeleteSubrange(kept, messages.size() - kept);
}

// ONNX lets any node have attributes of this form, and no runtime reads them.
inline bool is_internal(const attribute& given) { return given.name().starts_with("__"); }

// A node without a name goes by its first output.
inline std::string node_label(const onnx::NodeProto& node) {
  return node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
}

inline std::string describe(const onnx::NodeProto& node) {
  return printable(node.op_type(), 80) + ' ' + quote(node_label(node));
}

inline onnx::NodeProto& append_node(onnx::GraphProto& graph, std::string_view op_type,
                                    std::initializer_list<std::string_view> inputs,
                                    std::string_view output) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(std::string(op_type));
  for (const std::string_view input : inputs) node.add_input(std::string(input));
  node.add_output(std::string(output));
  return node;
}

// A negative dimension is left open.
inline void declare_tensor(onnx::ValueInfoProto& info, std::string_view name, data_type type,
                           const std::vector<std::int64_t>& dims) {
  info.set_name(std::string(name));
  auto& tensor = *info.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(type));
  auto& shape = *tensor.mutable_shape();
  for (const std::int64_t dim : dims) {
    auto& added = *shape.add_dim();
    if (dim >= 0) added.set_dim_value(dim);
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
