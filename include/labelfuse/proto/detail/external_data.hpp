#pragma once

// Weights in files beside the model. A location must stay inside the model's folder, so a model
// that is saved elsewhere takes copies of them along.

#include <google/protobuf/unknown_field_set.h>
#include <functional>
#include <set>
#include <tuple>

#include <filesystem>
#include <map>
#include <string>
#include <system_error>

#include "labelfuse/io/detail/paths.hpp"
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
      if (has_newer_fields(function)) add_defaults(function);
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

inline std::set<std::string> external_locations(onnx::ModelProto& model) {
  std::set<std::string> found;
  const location_visitor all(model, [&](const std::string& location) { found.insert(location); });
  return found;
}

inline fs::path data_file(const fs::path& model, const std::string& location) {
  const fs::path folder = folder_of(model);
  const auto leads_out = [](const fs::path& relative) {
    return relative.empty() || relative.has_root_path() || *relative.begin() == "..";
  };
  // In a cache such as Hugging Face's, the model and its data are both links into one folder.
  const auto is_beside_real_model = [&] {
    return real_path(folder / location).parent_path() == real_path(model).parent_path();
  };
  if (location.find('\0') != std::string::npos ||
      leads_out(fs::path(location).lexically_normal()) ||
      (leads_out(real_path(folder / location).lexically_relative(folder)) &&
       !is_beside_real_model())) {
    fail(errc::invalid_model,
         {show_path(model), ": the external data ", quote(location),
          " is outside the model's folder"},
         {"put the file beside the model and export it again"});
  }
  return folder / location;
}

// Copies one data file beside `to`, and returns its location there. Another model's file of the
// same name is never overwritten.
inline std::string copy_data_file(const fs::path& from, const fs::path& to,
                                  const std::string& location) {
  const fs::path source = data_file(from, location);
  std::error_code problem;
  if (!fs::is_regular_file(source, problem)) {
    fail(errc::io_error, {show_path(from), ": its external data ", quote(location), " is missing"},
         {"put that file beside the model"});
  }
  for (int suffix = 0;; ++suffix) {
    std::string name = suffix == 0 ? location : concat({location, ".", suffix});
    const fs::path target = data_file(to, name);
    if (real_path(target) == real_path(to)) continue;
    if (fs::exists(target, problem)) {
      if (same_content(source, target)) return name;
      continue;
    }
    fs::create_directories(target.parent_path(), problem);
    write_file(
        target,
        [&](std::ostream& out) {
          if (fs::file_size(source, problem) > 0) out << open_to_read(source).rdbuf();
        },
        source);
    return name;
  }
}

inline void carry_external_data(onnx::ModelProto& model, const fs::path& from, const fs::path& to) {
  std::error_code ignored;

  std::map<std::string, std::string> moved;
  for (const std::string& location : external_locations(model)) {
    if (real_path(data_file(from, location)) == real_path(to)) {
      fail(errc::invalid_argument, {show_path(to), " holds the model's weights"},
           {"choose another name"});
    }
    if (!fs::is_directory(folder_of(to), ignored)) {
      fail_io(to, "written", std::make_error_code(std::errc::no_such_file_or_directory));
    }
    moved[location] =
        folder_of(from) == folder_of(to) ? location : copy_data_file(from, to, location);
  }
  const location_visitor all(model, [&](std::string& location) { location = moved[location]; });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
