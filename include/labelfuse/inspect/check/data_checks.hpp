#pragma once

// Whether the files of a model's external data hold its tensors. Only their sizes are read.

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/proto/detail/external_data.hpp"
#include "labelfuse/proto/model_file.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Where a tensor's bytes end in its file. It is in floating point, where a product cannot wrap
// around.
inline double end_of(const onnx::TensorProto& tensor, const data_range& range) {
  const data_type type = to_data_type(tensor.data_type());
  const bool is_half = tensor.data_type() == onnx::TensorProto::FLOAT16 ||
                       tensor.data_type() == onnx::TensorProto::BFLOAT16;
  double bytes = is_half ? 2 : 0;
  if (type != data_type::unknown && type != data_type::string)
    bytes = static_cast<double>(width_of(type));
  for (const std::int64_t dim : tensor.dims()) bytes *= static_cast<double>(dim);
  const auto number = [](const std::string& text) {
    return static_cast<double>(parse_number(data_type::int64, text).value_or(0));
  };
  return number(range.offset) + (std::max)(number(range.length.value_or("0")), bytes);
}

// At most one finding for each file. A model that was not read from a folder has none.
inline void check_data_files(model_view model, std::vector<finding>& findings) {
  const model_file* file = shared::model_access::file(model);
  if (file == nullptr || file->data_files().empty()) return;
  const auto add = [&](severity level, const std::string& location, const std::string& problem,
                       const char* mend) {
    findings.push_back({level, {}, concat({"its external data ", quote(location), problem}), mend});
  };
  // Only a warning: the model itself is sound, and may have been copied without its weights.
  for (const std::string& location : file->missing_data())
    add(severity::warning, location, " is missing", "put that file beside the model");
  const fs::path folder = folder_of(shared::model_access::path(*file));
  std::set<std::string> reported;
  external_walk::over(message_of(model),
                      [&](const onnx::TensorProto& tensor, const field_path& /*path*/) {
                        const data_range range = data_range_of(tensor.external_data());
                        std::error_code absent;
                        const std::uintmax_t size = fs::file_size(folder / range.location, absent);
                        if (absent || end_of(tensor, range) <= static_cast<double>(size) ||
                            !reported.insert(range.location).second)
                          return;
                        add(severity::error, range.location,
                            concat({" has ", counted(size, "byte"), ", which is too short for ",
                                    tensor.name().empty() ? "a tensor" : quote(tensor.name())}),
                            "export or copy both files again");
                      });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
