#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <functional>
#include <ostream>
#include <random>
#include <string>
#include <system_error>

#include "labelfuse/error.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

namespace fs = std::filesystem;

inline std::string show_path(const fs::path& path) { return printable(path.string()); }

[[noreturn]] inline void fail_io(const fs::path& path, const char* action,
                                 std::error_code cause = {errno, std::generic_category()}) {
  fail(errc::io_error, {show_path(path), ": cannot be ", action, ": ", cause.message()});
}

inline std::ifstream open_to_read(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    fail_io(path, "read", std::make_error_code(std::errc::is_a_directory));
  }
  std::ifstream in(path, std::ios::binary);
  if (!in) fail_io(path, "read");
  return in;
}

// Has `fill` make a file beside `path`, which then takes its place in one step.
inline void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& fill) {
  std::error_code problem;
  const fs::file_status old = fs::status(path, problem);
  // A device or a pipe is written to, not replaced.
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    fill(path);
    return;
  }
  const fs::path target = fs::exists(old) ? fs::canonical(path, problem) : path;
  const fs::path temporary =
      target.parent_path() / concat({".labelfuse-", std::random_device{}(), ".tmp"});
  const auto remove = [](const fs::path* file) {
    std::error_code gone;
    fs::remove(*file, gone);
  };
  const std::unique_ptr<const fs::path, decltype(remove)> leftover(&temporary);
  fill(temporary);
  if (fs::exists(old)) fs::permissions(temporary, old.permissions(), problem);
  fs::rename(temporary, target, problem);
  if (problem) fail_io(path, "written", problem);
}

inline void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  replace_file(path, [&](const fs::path& temporary) {
    std::ofstream out(temporary, std::ios::binary);
    if (!out) fail_io(path, "written");
    write(out);
    out.close();
    if (!out) fail_io(path, "written");
  });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
