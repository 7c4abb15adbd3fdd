#pragma once

// An encoder's tensors may be in a data file, like weights. Unlike weights they must be read, so
// they move into the message when the model is loaded.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <system_error>

#include "labelfuse/io/detail/data_files.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A tensor stays external if its file is missing, or it needs more than the `room` that is left.
inline void load_external_tensor(onnx::TensorProto& tensor, const fs::path& model,
                                 std::uintmax_t& room) {
  std::string location;
  std::optional<word> offset = 0;
  std::optional<std::string> stated_length;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_number(data_type::int64, entry.value());
    if (entry.key() == "length") stated_length = entry.value();
  }
  if (location.empty()) return;
  const fs::path file = data_file(model, location);
  std::error_code absent;
  const auto size = static_cast<word>(fs::file_size(file, absent));
  if (absent) return;
  const word start = offset.value_or(-1);
  const word rest = start >= 0 ? size - start : -1;
  const word length =
      stated_length ? parse_number(data_type::int64, *stated_length).value_or(-1) : rest;
  if (length < 0 || length > rest) {
    fail(errc::invalid_model,
         {show_path(model), ": a table lies outside its external data ", quote(location)},
         {"export or copy both files again"});
  }
  if (std::cmp_greater(length, room)) return;
  room -= static_cast<std::uintmax_t>(length);
  std::string bytes(static_cast<std::size_t>(length), '\0');
  if (!open_to_read(file).seekg(start).read(bytes.data(), static_cast<std::streamsize>(length)))
    fail_io(file, "read");
  tensor.set_raw_data(std::move(bytes));
  tensor.clear_external_data();
  tensor.clear_data_location();
}

inline void load_external_tables(onnx::GraphProto& graph, const fs::path& model,
                                 std::uintmax_t& room) {
  for (onnx::NodeProto& each : *graph.mutable_node()) {
    for (attribute& held : *each.mutable_attribute()) {
      if (held.has_g()) load_external_tables(*held.mutable_g(), model, room);
      if (is_external(held.t()) && is_lookup(each))
        load_external_tensor(*held.mutable_t(), model, room);
    }
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
