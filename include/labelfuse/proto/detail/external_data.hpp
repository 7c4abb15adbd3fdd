#pragma once

// The locations of the weights that a model keeps in other files.

#include <google/protobuf/unknown_field_set.h>

#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "labelfuse/proto/detail/tensor.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Calls a function with the location field of each external tensor of a model, which it may change.
class location_visitor {
 public:
  location_visitor(onnx::ModelProto& model, std::function<void(std::string&)> visit)
      : visit_(std::move(visit)) {
    add(*model.mutable_graph());
    for (auto& function : *model.mutable_functions()) {
      add_all(*function.mutable_node());
      add_defaults(function);
    }
    for (auto& training : *model.mutable_training_info()) {
      if (training.has_initialization()) add(*training.mutable_initialization());
      if (training.has_algorithm()) add(*training.mutable_algorithm());
    }
  }

 private:
  // A function's default attributes are its field 11, which ONNX 1.12 does not know. So they are
  // read from its bytes, as the fields of a message that has none of its own.
  void add_defaults(onnx::FunctionProto& function) {
    google::protobuf::UnknownFieldSet fields;
    if (!fields.ParseFromString(function.SerializeAsString())) return;
    bool changed = false;
    for (int at = 0; at < fields.field_count(); ++at) {
      google::protobuf::UnknownField& field = *fields.mutable_field(at);
      attribute held;
      if (field.number() != 11 ||
          field.type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED ||
          !held.ParseFromString(std::string(field.length_delimited())))
        continue;
      const std::string before = held.SerializeAsString();
      add(held);
      if (held.SerializeAsString() == before) continue;
      field.set_length_delimited(held.SerializeAsString());
      changed = true;
    }
    std::string bytes;
    if (changed && fields.SerializeToString(&bytes)) std::ignore = function.ParseFromString(bytes);
  }

  template <class Message>
  void add_all(repeated<Message>& messages) {
    for (Message& message : messages) add(message);
  }

  void add(onnx::GraphProto& graph) {
    add_all(*graph.mutable_initializer());
    add_all(*graph.mutable_sparse_initializer());
    add_all(*graph.mutable_node());
  }

  void add(onnx::NodeProto& node) { add_all(*node.mutable_attribute()); }

  void add(attribute& held) {
    if (held.has_t()) add(*held.mutable_t());
    if (held.has_sparse_tensor()) add(*held.mutable_sparse_tensor());
    if (held.has_g()) add(*held.mutable_g());
    add_all(*held.mutable_tensors());
    add_all(*held.mutable_sparse_tensors());
    add_all(*held.mutable_graphs());
  }

  void add(onnx::SparseTensorProto& sparse) {
    if (sparse.has_values()) add(*sparse.mutable_values());
    if (sparse.has_indices()) add(*sparse.mutable_indices());
  }

  void add(onnx::TensorProto& tensor) {
    if (!is_external(tensor)) return;
    for (auto& entry : *tensor.mutable_external_data()) {
      if (entry.key() == "location") visit_(*entry.mutable_value());
    }
  }

  std::function<void(std::string&)> visit_;
};

// One for each external tensor.
inline std::vector<std::string> external_locations(onnx::ModelProto& model) {
  std::vector<std::string> found;
  const location_visitor all(model, [&](const std::string& each) { found.push_back(each); });
  return found;
}

inline void set_locations(onnx::ModelProto& model, const std::vector<std::string>& locations) {
  std::size_t next = 0;
  const location_visitor all(model, [&](std::string& each) { each = locations[next++]; });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
