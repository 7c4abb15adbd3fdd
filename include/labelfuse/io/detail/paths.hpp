#pragma once

// Where a path really leads, and whether two files hold the same bytes.

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <system_error>

#include "labelfuse/io/detail/atomic_file.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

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
