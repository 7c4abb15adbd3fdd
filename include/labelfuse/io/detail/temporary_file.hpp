#pragma once

// A file that either takes its target's place whole, or leaves no trace.

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>

#include "labelfuse/detail/message.hpp"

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
    sigset_t held;
    sigemptyset(&held);
    for (const int each : ending) sigaddset(&held, each);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  held_signals(const held_signals&) = delete;
  held_signals& operator=(const held_signals&) = delete;
  ~held_signals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  // Whether one has come that will end the program as soon as it is let through.
  [[nodiscard]] bool will_end() const {
    sigset_t pending;
    sigpending(&pending);
    return std::ranges::any_of(ending, [&](int each) {
      struct sigaction action{};
      return sigismember(&pending, each) == 1 && sigismember(&before_, each) == 0 &&
             sigaction(each, nullptr, &action) == 0 && action.sa_handler == SIG_DFL;
    });
  }

 private:
  static constexpr std::array ending{SIGINT, SIGTERM, SIGHUP};
  sigset_t before_{};
};

#endif

class temporary_file {
 public:
  explicit temporary_file(const std::filesystem::path& target)
      : target_(target),
        path_(target.parent_path() / concat({".labelfuse-", std::random_device{}(), ".tmp"})) {}
  temporary_file(const temporary_file&) = delete;
  temporary_file& operator=(const temporary_file&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

#ifdef LABELFUSE_POSIX
  ~temporary_file() {
    if (descriptor_ < 0) return;
    ::close(descriptor_);
    ::unlink(path_.c_str());
  }

  // While it is written, only its owner can read it, unless there is no target to keep secret.
  std::error_code create(const std::filesystem::path& original) {
    replaces_ = ::stat(target_.c_str(), &old_) == 0;
    struct stat copied{};
    const mode_t usual =
        ::stat(original.c_str(), &copied) == 0 ? (copied.st_mode & 0666U) | S_IWUSR : 0666;
    const mode_t mode = replaces_ ? (old_.st_mode & S_IRUSR) | S_IWUSR : usual;
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return outcome(descriptor_ >= 0);
  }

  std::error_code replace_target() {
    if (replaces_) {
      const bool same_group = ::fchown(descriptor_, old_.st_uid, old_.st_gid) == 0 ||
                              ::fchown(descriptor_, static_cast<uid_t>(-1), old_.st_gid) == 0;
      // The rights of the old group are not for another.
      ::fchmod(descriptor_, old_.st_mode & static_cast<mode_t>(same_group ? 07777 : 0707));
    }
    // Without the sync, a power cut after the rename could leave an empty file.
    if (!signals_.will_end() && ::fsync(descriptor_) != 0 && errno != EINVAL) return outcome(false);
    if (signals_.will_end()) return std::make_error_code(std::errc::interrupted);
    return outcome(::rename(path_.c_str(), target_.c_str()) == 0);
  }

 private:
  static std::error_code outcome(bool done) {
    return done ? std::error_code() : std::error_code(errno, std::generic_category());
  }

  held_signals signals_;
  struct stat old_{};
  bool replaces_ = false;
  int descriptor_ = -1;
#else
  ~temporary_file() {
    std::error_code gone;
    std::filesystem::remove(path_, gone);
  }

  static std::error_code create(const std::filesystem::path& /*original*/) { return {}; }

  std::error_code replace_target() {
    std::error_code problem;
    const std::filesystem::file_status old = std::filesystem::status(target_, problem);
    if (std::filesystem::exists(old))
      std::filesystem::permissions(path_, old.permissions(), problem);
    std::filesystem::rename(path_, target_, problem);
    return problem;
  }

 private:
#endif
  std::filesystem::path target_;
  std::filesystem::path path_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
