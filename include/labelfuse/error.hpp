#pragma once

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

/// The one exception type. Its message names the cause and the mend, and is safe to print.
/// Without exceptions (-fno-exceptions) the message is printed and the program aborts.
class error : public std::runtime_error {
 public:
  error(errc code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] errc code() const noexcept { return code_; }

 private:
  errc code_;
};

namespace detail {

[[noreturn]] LABELFUSE_COLD inline void fail([[maybe_unused]] errc code,
                                             std::initializer_list<piece> message) {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  throw error(code, concat(message));
#else
  std::fputs(("labelfuse: " + concat(message) + '\n').c_str(), stderr);
  std::abort();
#endif
}

}  // namespace detail
}  // namespace labelfuse
