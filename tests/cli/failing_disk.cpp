// Preloaded into the command, it fails one call that puts a file on the disk: the one whose number
// is in FAIL_CALL. It says so on standard error, so that a failure that is ignored shows too.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace {

bool fails_now(const char* call) {
  static long left = std::strtol(std::getenv("FAIL_CALL"), nullptr, 10);
  if (--left != 0) return false;
  std::fprintf(stderr, "failing %s\n", call);
  errno = ENOSPC;
  return true;
}

bool is_written_file(int descriptor) {
  struct stat file{};
  return descriptor > STDERR_FILENO && fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) &&
         (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

template <class Result, class... Arguments>
Result pass_on(const char* call, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, call))(arguments...);
}

template <class Result, class... Arguments>
Result call_or_fail(bool counts, const char* call, Arguments... arguments) {
  return counts && fails_now(call) ? -1 : pass_on<Result>(call, arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ssize_t write(int file, const void* bytes, size_t count) {
  return call_or_fail<ssize_t>(is_written_file(file), "write", file, bytes, count);
}
ssize_t writev(int file, const iovec* parts, int count) {
  return call_or_fail<ssize_t>(is_written_file(file), "writev", file, parts, count);
}
int fsync(int file) { return call_or_fail<int>(true, "fsync", file); }
int close(int file) { return call_or_fail<int>(is_written_file(file), "close", file); }
int fclose(FILE* file) { return call_or_fail<int>(is_written_file(fileno(file)), "fclose", file); }
int rename(const char* from, const char* to) noexcept {
  return call_or_fail<int>(true, "rename", from, to);
}
int mkdir(const char* path, mode_t mode) noexcept {
  return call_or_fail<int>(true, "mkdir", path, mode);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
