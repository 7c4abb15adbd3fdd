#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <string>

#include "labelfuse/detail/message.hpp"
#include "labelfuse/detail/platform.hpp"

namespace labelfuse {

/// What kind of thing went wrong.
enum class errc : std::uint8_t {
  invalid_argument = 1,  ///< the caller's arguments contradict each other or the model
  repeated_key,          ///< a key occurs twice, and no policy says which counts
  invalid_model,         ///< the file or graph is malformed
  unsupported,           ///< valid ONNX that ONNX Runtime cannot run or that has two meanings
  not_found,             ///< no such node, column, annotation or rule
  limit_exceeded,        ///< past a limit in docs/limits.md
  io_error,              ///< a file could not be read or written
};

/// The one exception type. Its message is the cause and then the mend, and is safe to print.
/// Without exceptions (-fno-exceptions) the message is printed and the program aborts.
class error : public std::runtime_error {
 public:
  error(errc code, const std::string& cause, const std::string& mend = {})
      : std::runtime_error(mend.empty() ? cause : cause + "; " + mend),
        code_(code),
        cause_size_(cause.size()) {}

  [[nodiscard]] errc code() const noexcept { return code_; }
  /// What went wrong, and where.
  [[nodiscard]] std::string cause() const { return {what(), cause_size_}; }
  /// What to do about it; empty if the cause says it all.
  [[nodiscard]] std::string mend() const {
    const char* rest = what() + cause_size_;
    return *rest == '\0' ? rest : rest + 2;
  }

 private:
  errc code_;
  std::size_t cause_size_;
};

namespace detail::inline LABELFUSE_BUILD {

[[noreturn]] LABELFUSE_COLD inline void fail([[maybe_unused]] errc code,
                                             std::initializer_list<piece> cause,
                                             std::initializer_list<piece> mend = {}) {
#ifdef LABELFUSE_EXCEPTIONS
  throw error(code, concat(cause), concat(mend));
#else
  std::fprintf(stderr, "labelfuse: %s\n", error(code, concat(cause), concat(mend)).what());
  std::abort();
#endif
}

// How the static half fails. With exceptions it calls `fail_in_full`, which builds a message and
// throws. Without, it must not link the heap, so it has only the fixed `summary`. With no operating
// system it traps, because there even abort() links malloc.
template <class Fail>
[[noreturn]] LABELFUSE_COLD void fail_without_heap([[maybe_unused]] const char* summary,
                                                   [[maybe_unused]] const Fail& fail_in_full) {
#if defined(LABELFUSE_EXCEPTIONS)
  fail_in_full();
  std::abort();
#elif defined(LABELFUSE_BARE_METAL)
  __builtin_trap();
#else
  for (const char* part : {"labelfuse: ", summary, "\n"}) std::fputs(part, stderr);
  std::abort();
#endif
}

[[noreturn]] inline void fail_without_heap(const char* cause) {
  fail_without_heap(cause, [cause] { fail(errc::invalid_argument, {cause}); });
}

// Calls action(), and then recover(problem) if that failed. Without exceptions a failure aborts.
template <class Action, class Recover>
void recover_from(const Action& action, [[maybe_unused]] const Recover& recover) {
#ifdef LABELFUSE_EXCEPTIONS
  try {
    action();
  } catch (const error& problem) {
    recover(problem);
  }
#else
  action();
#endif
}

}  // namespace detail::inline LABELFUSE_BUILD
}  // namespace labelfuse
