#pragma once

// The tensors that a model keeps in other files: finding them, moving them and reading them.

#include <google/protobuf/unknown_field_set.h>

#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "labelfuse/io/detail/data_files.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The way down from a model: each field's name, and the position in it, or -1 if it is no list.
using field_path = std::vector<std::pair<const char*, int>>;

// Visits every external tensor of a model, wherever it is.
class external_walk {
 public:
  using visitor = std::function<void(const onnx::TensorProto&, const field_path&)>;

  static void over(const onnx::ModelProto& model, const visitor& visit) {
    external_walk all(visit);
    all.enter("graph", model.graph());
    all.enter_each("functions", model.functions());
    all.enter_each("training_info", model.training_info());
  }

 private:
  explicit external_walk(const visitor& visit) : visit_(&visit) {}

  template <class Message>
  void enter(const char* field, const Message& message, int position = -1) {
    path_.emplace_back(field, position);
    walk(message);
    path_.pop_back();
  }

  template <class Message>
  void enter_each(const char* field, const repeated<Message>& messages) {
    for (int at = 0; at < messages.size(); ++at) enter(field, messages[at], at);
  }

  void walk(const onnx::TrainingInfoProto& training) {
    enter("initialization", training.initialization());
    enter("algorithm", training.algorithm());
  }

  // Its default attributes are its field 11, which ONNX 1.12 does not know. So they are read from
  // its bytes, and written back if `change_external_tensors` has changed one.
  void walk(const onnx::FunctionProto& function) {
    enter_each("node", function.node());
    google::protobuf::UnknownFieldSet fields;
    if (!fields.ParseFromString(function.SerializeAsString())) return;
    bool changed = false;
    for (int at = 0, position = 0; at < fields.field_count(); ++at) {
      google::protobuf::UnknownField& field = *fields.mutable_field(at);
      attribute held;
      if (field.number() != 11 ||
          field.type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED ||
          !held.ParseFromString(std::string(field.length_delimited())))
        continue;
      const std::string before = held.SerializeAsString();
      enter("attribute_proto", held, position++);
      if (held.SerializeAsString() == before) continue;
      field.set_length_delimited(held.SerializeAsString());
      changed = true;
    }
    std::string bytes;
    if (changed && fields.SerializeToString(&bytes))
      std::ignore = const_cast<onnx::FunctionProto&>(function).ParseFromString(bytes);
  }

  void walk(const onnx::GraphProto& graph) {
    enter_each("initializer", graph.initializer());
    enter_each("sparse_initializer", graph.sparse_initializer());
    enter_each("node", graph.node());
  }

  void walk(const onnx::NodeProto& holder) { enter_each("attribute", holder.attribute()); }

  void walk(const attribute& held) {
    if (held.has_t()) enter("t", held.t());
    if (held.has_sparse_tensor()) enter("sparse_tensor", held.sparse_tensor());
    if (held.has_g()) enter("g", held.g());
    enter_each("tensors", held.tensors());
    enter_each("sparse_tensors", held.sparse_tensors());
    enter_each("graphs", held.graphs());
  }

  void walk(const onnx::SparseTensorProto& sparse) {
    enter("values", sparse.values());
    enter("indices", sparse.indices());
  }

  void walk(const onnx::TensorProto& tensor) {
    if (is_external(tensor)) (*visit_)(tensor, path_);
  }

  const visitor* visit_;
  field_path path_;
};

template <class Change>
void change_external_tensors(onnx::ModelProto& model, const Change& change) {
  external_walk::over(model, [&](const onnx::TensorProto& tensor, const field_path& /*path*/) {
    change(const_cast<onnx::TensorProto&>(tensor));
  });
}

template <class Change>
void change_locations(onnx::ModelProto& model, const Change& change) {
  change_external_tensors(model, [&](onnx::TensorProto& tensor) {
    for (auto& entry : *tensor.mutable_external_data()) {
      if (entry.key() == "location") change(*entry.mutable_value());
    }
  });
}

// One for each external tensor.
inline std::vector<std::string> external_locations(onnx::ModelProto& model) {
  std::vector<std::string> found;
  change_locations(model, [&](const std::string& each) { found.push_back(each); });
  return found;
}

inline void set_locations(onnx::ModelProto& model, const std::vector<std::string>& locations) {
  std::size_t next = 0;
  change_locations(model, [&](std::string& each) { each = locations[next++]; });
}

// A tensor stays external if its file is missing, or it needs more than the `room` that is left.
inline void load_tensor(onnx::TensorProto& tensor, const fs::path& model, std::uintmax_t& room) {
  auto bytes = read_data_range(model, data_range_of(tensor.external_data()), room);
  if (!bytes) return;
  tensor.set_raw_data(std::move(*bytes));
  tensor.clear_external_data();
  tensor.clear_data_location();
}

// Unlike weights, an encoder's tensors must be read, so they move into the message on loading.
inline void load_external_tables(onnx::GraphProto& graph, const fs::path& model,
                                 std::uintmax_t& room) {
  for (onnx::NodeProto& each : *graph.mutable_node()) {
    for (attribute& held : *each.mutable_attribute()) {
      if (held.has_g()) load_external_tables(*held.mutable_g(), model, room);
      if (is_external(held.t()) && is_lookup(each)) load_tensor(*held.mutable_t(), model, room);
    }
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
