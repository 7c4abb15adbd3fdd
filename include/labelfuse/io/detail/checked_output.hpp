#pragma once

// Writing a file so that no failure goes unnoticed.

#include <cerrno>
#include <fstream>
#include <functional>
#include <ostream>
#include <system_error>

#include "labelfuse/io/detail/held_signals.hpp"
#include "labelfuse/io/detail/paths.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using file_writer = std::function<void(std::ostream&)>;

// Remembers the first failure. A stream's own state does not: `out << in.rdbuf()` counts as a
// success once it has written one byte.
class checked_buffer : public std::filebuf {
 public:
  void note(bool done) {
    if (!done && !problem) problem.assign(errno != 0 ? errno : EIO, std::generic_category());
  }

  std::error_code problem;
  const held_signals* signals = nullptr;  // a long write stops for those

 protected:
  int_type overflow(int_type next) override {
    const int_type result = problem ? traits_type::eof() : std::filebuf::overflow(next);
    note(result != traits_type::eof());
    return result;
  }

  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    if (count >= 4096 && signals != nullptr && signals->will_end())
      problem = std::make_error_code(std::errc::interrupted);
    const std::streamsize written = problem ? 0 : std::filebuf::xsputn(bytes, count);
    note(written == count);
    return written;
  }
};

// Opens, appends, flushes and closes.
inline std::error_code append_to(const fs::path& file, const file_writer& write,
                                 const held_signals* signals = nullptr) {
  checked_buffer bytes;
  bytes.signals = signals;
  bytes.note(bytes.open(file, std::ios::binary | std::ios::app) != nullptr);
  if (bytes.problem) return bytes.problem;
  std::ostream out(&bytes);
  errno = 0;
  write(out);
  bytes.note(!out.flush().fail());
  bytes.note(bytes.close() != nullptr);
  return bytes.problem;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
