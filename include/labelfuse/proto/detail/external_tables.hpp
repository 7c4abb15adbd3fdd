#pragma once

// An encoder's tensors may be in a data file, like weights. Unlike weights they must be read, so
// they move into the message when the model is loaded.

#include <cstdint>
#include <filesystem>

#include "labelfuse/io/detail/data_range.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A tensor stays external if its file is missing, or it needs more than the `room` that is left.
inline void load_tensor(onnx::TensorProto& tensor, const fs::path& model, std::uintmax_t& room) {
  auto bytes = read_data_range(model, data_range_of(tensor.external_data()), room);
  if (!bytes) return;
  tensor.set_raw_data(std::move(*bytes));
  tensor.clear_external_data();
  tensor.clear_data_location();
}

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
