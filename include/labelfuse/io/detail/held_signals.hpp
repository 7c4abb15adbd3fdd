#pragma once

#include <algorithm>
#include <array>

#include "labelfuse/detail/platform.hpp"

#if __has_include(<unistd.h>) && !defined(_WIN32)
#define LABELFUSE_POSIX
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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
