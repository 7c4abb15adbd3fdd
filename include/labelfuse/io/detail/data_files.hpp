#pragma once

// The data files beside a model, which it names by their locations relative to its folder.

#include <string>

#include "labelfuse/io/detail/paths.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
