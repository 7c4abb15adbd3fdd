#pragma once

// A tensor as the model declares it.

#include <cstdint>
#include <string>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/inspect/table_list.hpp"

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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
