#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <functional>
#include <ostream>
#include <string>
#include <system_error>

#include "labelfuse/error.hpp"
#include "labelfuse/io/detail/temporary_file.hpp"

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

// Where a chain of links ends, whether or not anything is there. It stops at an open descriptor, as
// in /dev/stdout, because the file behind that is the shell's to truncate or append to.
struct destination {
  explicit destination(const fs::path& path) : target(path) {
    std::error_code problem;
    for (int hop = 0; hop < 40; ++hop) {
      const std::string folder =
          fs::weakly_canonical(target.parent_path(), problem).generic_string();
      is_stream = folder == "/dev/fd" || (folder.starts_with("/proc/") && folder.ends_with("/fd"));
      if (is_stream || !fs::is_symlink(target, problem)) break;
      target = target.parent_path() / fs::read_symlink(target, problem);
    }
    const fs::file_status found = fs::status(target, problem);
    if (problem == std::errc::too_many_symbolic_link_levels) fail_io(path, "written", problem);
    is_stream = is_stream || (fs::exists(found) && !fs::is_regular_file(found));
  }

  fs::path target;
  bool is_stream = false;  // a device, a pipe or a descriptor, which is written to and not replaced
};

// Writes a file beside `path`, which then takes its place in one step. A new file gets the
// rights of `original`, if it is the copy of one.
inline void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write,
                       const fs::path& original = {}) {
  const auto fill = [&](const fs::path& file) {
    std::ofstream out(file, std::ios::binary | std::ios::app);
    if (!out) fail_io(path, "written");
    write(out);
    out.close();
    if (!out) fail_io(path, "written");
  };
  const destination to(path);
  if (to.is_stream) {
    fill(to.target);
    return;
  }
  temporary_file temporary(to.target);
  if (const std::error_code problem = temporary.create(original)) fail_io(path, "written", problem);
  fill(temporary.path());
  if (const std::error_code problem = temporary.replace_target()) fail_io(path, "written", problem);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
