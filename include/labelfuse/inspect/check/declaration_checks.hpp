#pragma once

// What a model declares about a tensor, and whether that is true. Each check gives a problem and
// its mend, or nothing.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "labelfuse/dynamic/detail/wording.hpp"
#include "labelfuse/graph/report.hpp"
#include "labelfuse/inspect/classes.hpp"
#include "labelfuse/inspect/table_list.hpp"
#include "labelfuse/ir/inference.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline std::string type_text(const onnx::TypeProto& type) {
  if (type.has_sequence_type())
    return concat({"sequence<", type_text(type.sequence_type().elem_type()), ">"});
  if (type.has_map_type())
    return concat({"map<", type_name(to_data_type(type.map_type().key_type())), ",",
                   type_text(type.map_type().value_type()), ">"});
  const std::int32_t element = type.tensor_type().elem_type();
  return element != 0 ? std::string(type_name(to_data_type(element))) : "other";
}

inline tensor_info describe_tensor(const onnx::ValueInfoProto& declared) {
  const auto& tensor = declared.type().tensor_type();
  tensor_info info;
  info.name = declared.name();
  info.type = type_text(declared.type());
  if (!tensor.has_shape()) return info;
  dims& shape = info.shape.emplace();
  for (const auto& dim : tensor.shape().dim())
    shape.push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : open_dim);
  return info;
}

// A tensor that is declared as a sequence or a map, or a ZipMap's maps as anything else.
inline refusal wrong_container(const onnx::ValueInfoProto& declared, value& tensor) {
  const onnx::TypeProto& type = declared.type();
  const bool is_container = type.has_sequence_type() || type.has_map_type();
  std::string actual;
  if (const node* zip_map = zip_map_of(tensor)) {
    const bool has_names = item_count(attribute_of(*zip_map->proto, "classlabels_strings")) > 0;
    if (zip_map->in().known.type == data_type::float64 || type_text(type).ends_with("double>>"))
      return {"is a ZipMap of doubles, which ONNX Runtime does not load",
              "take it out with labelfuse unzip"};
    actual = concat({"sequence<map<", has_names ? "string" : "int64", ",float>>"});
  } else if (is_container && tensor.known.type != data_type::unknown) {
    actual = type_name(tensor.known.type);
  }
  const std::string said = type_text(type);
  if (actual.empty() || said == actual || said.find("other") != std::string::npos) return {};
  return refuse({"is declared ", said, " but is ", actual}, {"declare it so"});
}

// `in_batch` is the output's shape for some large batch. An extent that is left open is never
// wrong.
inline refusal wrong_shape(const onnx::ValueInfoProto& declared, const value& output,
                           const maybe_dims& in_batch) {
  const maybe_dims said = declared_shape(declared);
  const maybe_dims& actual = output.known.shape;
  if (!said || !actual) return {};
  bool differs = said->size() != actual->size();
  bool grows = false;
  for (std::size_t axis = 0; !differs && axis < said->size(); ++axis) {
    const auto contradicts = [&](const dims& shape) {
      return (*said)[axis] != open_dim && shape[axis] != open_dim && shape[axis] != (*said)[axis];
    };
    differs = contradicts(*actual);
    grows = grows || (in_batch && in_batch->size() == said->size() && contradicts(*in_batch));
  }
  if (!differs && !grows) return {};
  return refuse({"is declared ", shape_text(*said), " but is ", shape_text(*actual),
                 differs ? "" : ", which grows with the batch"},
                {"declare it so, because a server may hold it to its declaration"});
}

// The shape of each of the model's outputs for a batch of this many rows. It tells an extent that
// follows the batch from one that is merely not known. The index keeps its facts.
inline std::vector<maybe_dims> output_shapes_for(model_index& index, std::int64_t rows) {
  std::vector<facts> before;
  for (const value& each : index.values()) before.push_back(each.known);
  for (value* input : index.main().inputs) {
    maybe_dims& shape = input->known.shape;
    if (shape && !shape->empty() && shape->front() == open_dim) shape->front() = rows;
  }
  predict_facts(index);
  std::vector<maybe_dims> shapes;
  for (const value* output : index.main().outputs) shapes.push_back(output->known.shape);
  for (value& each : index.values()) each.known = before[each.id];
  predict_facts(index);  // a Concat also keeps extents
  return shapes;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
