#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <thread>

namespace labelfuse::cli {

// On a terminal, a line that shows the stage and the time once the work has taken a second.
class progress {
 public:
  void stage(const char* name) {
    stage_ = name;
    if (!ticker_.joinable() && isatty(STDERR_FILENO) != 0) {
      // It inherits this mask, so that Ctrl-C goes to the thread that may have a file to remove.
      sigset_t all;
      sigset_t before;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, &before);
      ticker_ = std::jthread([this](const std::stop_token& stop) { tick(stop); });
      pthread_sigmask(SIG_SETMASK, &before, nullptr);
    }
  }

  void count_rows(std::uint64_t rows) { rows_ = rows; }

  // Clears the line. Call it before printing anything.
  void finish() { ticker_ = {}; }

 private:
  void tick(const std::stop_token& stop) const {
    std::mutex idle;
    std::unique_lock lock(idle);
    std::condition_variable_any woken;
    int seconds = 0;
    while (!woken.wait_for(lock, stop, std::chrono::seconds(1),
                           [&] { return stop.stop_requested(); })) {
      std::fprintf(stderr, "\r\033[Klabelfuse: %s... %d s", stage_.load(), ++seconds);
      if (rows_ > 0) std::fprintf(stderr, ", %ju rows", std::uintmax_t{rows_.load()});
    }
    if (seconds > 0) std::fputs("\r\033[K", stderr);
  }

  std::atomic<const char*> stage_ = "";
  std::atomic<std::uint64_t> rows_ = 0;
  std::jthread ticker_;
};

}  // namespace labelfuse::cli
