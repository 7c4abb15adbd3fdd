#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <initializer_list>
#include <set>
#include <string>

#include "wording.hpp"

namespace labelfuse::cli {

// For a command that writes several files, before its work, which may take a while. Only the first
// of `outputs` may replace `input`. An empty path is a file that was not asked for.
inline void expect_separate_files(const std::string& input,
                                  std::initializer_list<std::string> outputs) {
  namespace fs = std::filesystem;
  const auto place = [](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path));
  };
  std::set<fs::path> taken;
  for (const std::string& path : outputs) {
    if (path.empty() || path == "/dev/null") continue;
    if (!taken.insert(place(path)).second)
      throw CLI::ValidationError(quote(path), "is given for two files; give each its own name");
    if (!fs::is_directory(place(path).parent_path()) && path != "/dev/stdout")
      fail(errc::io_error, {printable(path), ": cannot be written: its folder does not exist"});
    if (input != "-") taken.insert(place(input));
  }
}

}  // namespace labelfuse::cli
