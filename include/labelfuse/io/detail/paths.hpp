#pragma once

// Where a path really leads, and whether two files hold the same bytes.

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>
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

// With links resolved as far as the path exists.
inline fs::path real_path(const fs::path& path) {
  std::error_code problem;
  fs::path real = fs::weakly_canonical(fs::absolute(path, problem), problem);
  if (problem) fail_io(path, "reached", problem);
  return real;
}

inline fs::path folder_of(const fs::path& file) {
  return real_path(file.has_parent_path() ? file.parent_path() : ".");
}

inline bool same_content(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  if (fs::file_size(a, ignored) != fs::file_size(b, ignored)) return false;
  std::ifstream left = open_to_read(a);
  std::ifstream right = open_to_read(b);
  using bytes = std::istreambuf_iterator<char>;
  return std::equal(bytes(left), bytes(), bytes(right), bytes());
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
