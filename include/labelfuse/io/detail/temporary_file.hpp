#pragma once

// A file that either takes its target's place whole, or leaves no trace.

#include <cerrno>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include "labelfuse/io/detail/held_signals.hpp"
#include "labelfuse/io/detail/paths.hpp"

#ifdef LABELFUSE_POSIX
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class temporary_file {
 public:
  explicit temporary_file(const fs::path& target)
      : target_(target), path_(name_beside(target, ".tmp")), aside_(name_beside(target, ".old")) {
    std::error_code absent;
    replaces_ = fs::exists(target, absent);
  }
  temporary_file(const temporary_file&) = delete;
  temporary_file& operator=(const temporary_file&) = delete;
  ~temporary_file() {
#ifdef LABELFUSE_POSIX
    if (descriptor_ >= 0) ::close(descriptor_);
#endif
    std::error_code gone;
    if (is_created_) fs::remove(path_, gone);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] bool replaces() const { return replaces_; }

  std::error_code move_old_aside() {
    std::error_code problem;
    if (replaces_) fs::rename(target_, aside_, problem);
    is_old_aside_ = replaces_ && !problem;
    return problem;
  }

  std::error_code take_place() {
    std::error_code problem;
    fs::rename(path_, target_, problem);
    is_in_place_ = !problem;
    return problem;
  }

  void leave_place() {
    std::error_code gone;
    if (std::exchange(is_in_place_, false)) fs::remove(target_, gone);
  }

  // Returns where the old file stays, if even that fails.
  std::optional<fs::path> put_old_back() {
    std::error_code problem;
    if (std::exchange(is_old_aside_, false)) fs::rename(aside_, target_, problem);
    return problem ? std::optional(aside_) : std::nullopt;
  }

  void drop_old() {
    std::error_code gone;
    if (std::exchange(is_old_aside_, false)) fs::remove(aside_, gone);
  }

#ifdef LABELFUSE_POSIX
  // While it is written, only its owner can read it, unless there is no target to keep secret.
  std::error_code create(const fs::path& original) {
    replaces_ = ::stat(target_.c_str(), &old_) == 0;
    if (!replaces_ && errno != ENOENT) return outcome(false);
    struct stat copied{};
    const mode_t usual =
        ::stat(original.c_str(), &copied) == 0 ? (copied.st_mode & 0666U) | S_IWUSR : 0666;
    const mode_t mode = replaces_ ? (old_.st_mode & S_IRUSR) | S_IWUSR : usual;
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    is_created_ = descriptor_ >= 0;
    return outcome(is_created_);
  }

  // Gives it the old file's rights, and puts it on the disk.
  std::error_code finish() {
    if (replaces_) {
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
    if (replaces_) fs::permissions(path_, fs::status(target_, problem).permissions(), problem);
    return problem;
  }

 private:
#endif
  static fs::path name_beside(const fs::path& target, const char* ending) {
    std::random_device random;
    return target.parent_path() / concat({".labelfuse-", random(), "-", random(), ending});
  }

  fs::path target_;
  fs::path path_;
  fs::path aside_;  // of the old file, while a set is committed
  bool replaces_ = false;
  bool is_created_ = false;
  bool is_old_aside_ = false;
  bool is_in_place_ = false;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
