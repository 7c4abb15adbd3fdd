#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <vector>

#include "labelfuse/detail/platform.hpp"
#include "labelfuse/options.hpp"

#ifdef LABELFUSE_THREADS
#include <atomic>
#include <thread>
#endif

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// With fewer rows or entries than this for each, starting a thread costs more than it saves.
inline constexpr std::size_t items_per_thread = std::size_t{1} << 15U;

#ifdef LABELFUSE_THREADS

inline std::size_t thread_count(threads use) {
  return use.count == 0 ? (std::max)(1U, std::thread::hardware_concurrency()) : use.count;
}

// Several parts for each thread, so that the others need not wait for one that runs slowly.
inline std::size_t part_count(std::size_t count, threads use) {
  if (count < 2 * items_per_thread || use.count == 1) return 1;
  return (std::min)(8 * thread_count(use), count / items_per_thread);
}

// Threads that all run one job, as the calling thread does too. The job is a plain function and its
// argument, so that std::thread is instantiated once. It is a template, so that a program that
// starts no thread does not compile it at all.
template <class Thread = std::thread>
class crew {
 public:
  using job = void (*)(const void*);

  explicit crew(std::size_t others) : members_(others) {}
  crew(const crew&) = delete;
  crew& operator=(const crew&) = delete;
  ~crew() { wait(); }

  // Throws what the job threw on any of them.
  void run(job work, const void* argument) {
    for (member& each : members_) each.thread = Thread([=, &each] { each.run(work, argument); });
    work(argument);
    wait();
    for (const member& each : members_) {
      if (each.problem) std::rethrow_exception(each.problem);
    }
  }

 private:
  struct member {
    void run(job work, const void* argument) {
#ifdef LABELFUSE_EXCEPTIONS
      try {
        work(argument);
      } catch (...) {
        problem = std::current_exception();
      }
#else
      work(argument);
#endif
    }

    Thread thread;
    std::exception_ptr problem;
  };

  void wait() {
    for (member& each : members_) {
      if (each.thread.joinable()) each.thread.join();
    }
  }

  std::vector<member> members_;
};

// Calls work(0), work(1), ..., each on the next thread that is free.
template <class Work>
void run_parts(std::size_t parts, threads use, const Work& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_parts = [&] {
    for (std::size_t part = next++; part < parts; part = next++) work(part);
  };
  crew<>(parts < 2 ? 0 : (std::min)(parts, thread_count(use)) - 1)
      .run([](const void* job) { (*static_cast<decltype(&take_parts)>(job))(); }, &take_parts);
}

#else

inline std::size_t thread_count(threads /*use*/) { return 1; }
inline std::size_t part_count(std::size_t /*count*/, threads /*use*/) { return 1; }

template <class Work>
void run_parts(std::size_t parts, threads /*use*/, const Work& work) {
  for (std::size_t part = 0; part < parts; ++part) work(part);
}

#endif

// Calls work(begin, end) on consecutive parts of [0, count).
template <class Work>
void for_parts(std::size_t count, threads use, const Work& work) {
  const std::size_t parts = part_count(count, use);
  if (parts == 1) {
    work(std::size_t{0}, count);
    return;
  }
  run_parts(parts, use,
            [&](std::size_t part) { work(count * part / parts, count * (part + 1) / parts); });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
