#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <future>
#include <thread>
#include <vector>

#include "labelfuse/options.hpp"

namespace labelfuse::detail {

// Below this many rows each, starting a thread costs more than it saves.
inline constexpr std::size_t rows_per_thread = std::size_t{1} << 15U;

inline std::size_t thread_count(threads use) {
  return use.count == 0 ? std::max(1U, std::thread::hardware_concurrency()) : use.count;
}

// Several parts for each thread, so that the others need not wait for one that runs slowly.
inline std::size_t part_count(std::size_t rows, threads use) {
  if (rows < 2 * rows_per_thread || use.count == 1) return 1;
  return std::min(8 * thread_count(use), rows / rows_per_thread);
}

// Calls work(0), work(1), ..., each on the next thread that is free.
inline void run_parts(std::size_t parts, threads use,
                      const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_parts = [&] {
    for (std::size_t part = next++; part < parts; part = next++) work(part);
  };
  std::vector<std::future<void>> others(parts < 2 ? 0 : std::min(parts, thread_count(use)) - 1);
  for (auto& other : others) other = std::async(std::launch::async, take_parts);
  take_parts();
  for (auto& other : others) other.get();
}

// Calls work(begin, end) on consecutive parts of [0, rows).
template <class Work>
void for_parts(std::size_t rows, threads use, const Work& work) {
  const std::size_t parts = part_count(rows, use);
  if (parts == 1) {
    work(std::size_t{0}, rows);
    return;
  }
  run_parts(parts, use,
            [&](std::size_t part) { work(rows * part / parts, rows * (part + 1) / parts); });
}

}  // namespace labelfuse::detail
