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

// 0 if that is not known. It is in floating point, where a product cannot wrap around.
inline double bytes_needed(const onnx::TensorProto& tensor) {
  const data_type type = to_data_type(tensor.data_type());
  const bool is_half = tensor.data_type() == onnx::TensorProto::FLOAT16 ||
                       tensor.data_type() == onnx::TensorProto::BFLOAT16;
  double bytes = is_half ? 2 : 0;
  if (type != data_type::unknown && type != data_type::string)
    bytes = with_number_type(type, []<class T>(T /*type*/) { return double{sizeof(T)}; });
  for (const std::int64_t dim : tensor.dims()) bytes *= static_cast<double>(dim);
  return bytes;
}

// At most one finding for each file. A model that was not read from a folder has none.
class data_checker {
 public:
  explicit data_checker(model_view model) {
    const model_file* file = shared::model_access::file(model);
    if (file == nullptr || file->data_files().empty()) return;
    // Only a warning: the model itself is sound, and may have been copied without its weights.
    for (const std::string& location : file->missing_data()) {
      findings.push_back({.severity = severity::warning,
                          .node = {},
                          .problem = concat({"its external data ", quote(location), " is missing"}),
                          .mend = "put that file beside the model"});
    }
    path_ = shared::model_access::path(*file);
    external_walk::over(message_of(model), [&](const onnx::TensorProto& tensor,
                                               const field_path& /*path*/) { check(tensor); });
  }

  std::vector<finding> findings;

 private:
  void check(const onnx::TensorProto& tensor) {
    const data_range range = data_range_of(tensor.external_data());
    if (range.location.empty() || reported_.contains(range.location)) return;
    std::error_code absent;
    const std::uintmax_t size = fs::file_size(folder_of(path_) / range.location, absent);
    if (absent) return;
    const auto number = [](const std::string& text) {
      return static_cast<double>(parse_number(data_type::int64, text).value_or(0));
    };
    const double end =
        number(range.offset) + (std::max)(number(range.length.value_or("0")), bytes_needed(tensor));
    if (end <= static_cast<double>(size)) return;
    reported_.insert(range.location);
    findings.push_back(
        {.severity = severity::error,
         .node = {},
         .problem = concat({"its external data ", quote(range.location), " has ",
                            counted(size, "byte"), ", which is too short for ",
                            tensor.name().empty() ? "a tensor" : quote(tensor.name())}),
         .mend = "export or copy both files again"});
  }

  fs::path path_;
  std::set<std::string> reported_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
