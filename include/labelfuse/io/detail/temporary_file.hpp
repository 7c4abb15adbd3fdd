#pragma once

// Writing one file, so that no failure goes unnoticed and no signal leaves a part of it behind.

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <functional>
#include <ostream>
#include <random>
#include <system_error>
#include <utility>

#include "labelfuse/io/detail/paths.hpp"

#if __has_include(<unistd.h>) && !defined(_WIN32)
#define LABELFUSE_POSIX
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#endif

namespace labelfuse::detail::inline LABELFUSE_BUILD {

#ifdef LABELFUSE_POSIX

// Holds back the signals that would end the program, on this thread, so that it can clean up first.
// It installs no handler: those are the program's own business.
class held_signals {
 public:
  held_signals() {
    sigset_t before;
    sigemptyset(&held_);
    pthread_sigmask(SIG_BLOCK, nullptr, &before);
    for (const int each : ending) {
      if (sigismember(&before, each) == 0) sigaddset(&held_, each);
    }
    pthread_sigmask(SIG_BLOCK, &held_, nullptr);
  }
  held_signals(const held_signals&) = delete;
  held_signals& operator=(const held_signals&) = delete;
  ~held_signals() { pthread_sigmask(SIG_UNBLOCK, &held_, nullptr); }

  // Whether one has come that will end the program as soon as it is let through.
  [[nodiscard]] bool will_end() const {
    sigset_t pending;
    sigpending(&pending);
    return std::ranges::any_of(ending, [&](int each) {
      struct sigaction action{};
      return sigismember(&pending, each) == 1 && sigismember(&held_, each) == 1 &&
             sigaction(each, nullptr, &action) == 0 && action.sa_handler == SIG_DFL;
    });
  }

 private:
  static constexpr std::array ending{SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
  sigset_t held_{};
};

#else

struct held_signals {
  [[nodiscard]] static bool will_end() { return false; }
};

#endif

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

// The new content of `target`, under a name beside it. It is removed unless it has been renamed.
class temporary_file {
 public:
  temporary_file(fs::path given, const fs::path& place)
      : name(std::move(given)),
        target(place),
        path(name_beside(place, ".tmp")),
        aside(name_beside(place, ".old")) {
    std::error_code absent;
    replaces = fs::exists(target, absent);
  }
  temporary_file(const temporary_file&) = delete;
  temporary_file& operator=(const temporary_file&) = delete;
  ~temporary_file() {
#ifdef LABELFUSE_POSIX
    if (descriptor_ >= 0) ::close(descriptor_);
#endif
    std::error_code gone;
    if (is_created_) fs::remove(path, gone);
  }

  fs::path name;  // as the user wrote it
  fs::path target;
  fs::path path;
  fs::path aside;  // of the old file, while a set is committed
  bool replaces = false;
  bool is_old_aside = false;
  bool is_in_place = false;

#ifdef LABELFUSE_POSIX
  // While it is written, only its owner can read it, unless there is no target to keep secret.
  std::error_code create(const fs::path& original) {
    replaces = ::stat(target.c_str(), &old_) == 0;
    if (!replaces && errno != ENOENT) return outcome(false);
    struct stat copied{};
    const mode_t usual =
        ::stat(original.c_str(), &copied) == 0 ? (copied.st_mode & 0666U) | S_IWUSR : 0666;
    const mode_t mode = replaces ? (old_.st_mode & S_IRUSR) | S_IWUSR : usual;
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    is_created_ = descriptor_ >= 0;
    return outcome(is_created_);
  }

  // Gives it the old file's rights, and puts it on the disk.
  std::error_code finish() {
    if (replaces) {
      const bool same_group = ::fchown(descriptor_, old_.st_uid, old_.st_gid) == 0 ||
                              ::fchown(descriptor_, static_cast<uid_t>(-1), old_.st_gid) == 0;
      // The rights of the old group are not for another.
      ::fchmod(descriptor_, old_.st_mode & static_cast<mode_t>(same_group ? 07777 : 0707));
    }
    // Without the sync, a power cut after the rename could leave an empty file.
    if (::fsync(descriptor_) != 0 && errno != EINVAL) return outcome(false);
    return outcome(::close(std::exchange(descriptor_, -1)) == 0);
  }

 private:
  static std::error_code outcome(bool done) {
    return done ? std::error_code() : std::error_code(errno, std::generic_category());
  }

  struct stat old_{};
  int descriptor_ = -1;
#else
  std::error_code create(const fs::path& /*original*/) {
    is_created_ = true;
    return {};
  }

  std::error_code finish() {
    std::error_code problem;
    if (replaces) fs::permissions(path, fs::status(target, problem).permissions(), problem);
    return problem;
  }

 private:
#endif
  static fs::path name_beside(const fs::path& place, const char* ending) {
    std::random_device random;
    return place.parent_path() / concat({".labelfuse-", random(), "-", random(), ending});
  }

  bool is_created_ = false;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
