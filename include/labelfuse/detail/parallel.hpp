#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <future>
#include <thread>
#include <vector>

#include "labelfuse/options.hpp"

namespace labelfuse::detail {

// Below this many rows each, starting a thread costs more than it saves.
inline constexpr std::size_t rows_per_thread = std::size_t{1} << 15U;

inline std::size_t part_count(std::size_t rows, threads use) {
  if (rows < 2 * rows_per_thread) return 1;
  const std::size_t wanted = use.count == 0 ? std::thread::hardware_concurrency() : use.count;
  return std::max<std::size_t>(1, std::min(wanted, rows / rows_per_thread));
}

inline void run_parts(std::size_t parts, const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> others;
  others.reserve(parts - 1);
  for (std::size_t part = 1; part < parts; ++part) {
    others.push_back(std::async(std::launch::async, std::cref(work), part));
  }
  work(0);
  for (auto& other : others) other.get();
}

// Calls work(begin, end) on consecutive parts of [0, rows). Equal arguments give equal parts.
template <class Work>
void for_parts(std::size_t rows, threads use, const Work& work) {
  const std::size_t parts = part_count(rows, use);
  if (parts == 1) {
    work(std::size_t{0}, rows);
    return;
  }
  run_parts(parts, [&](std::size_t part) { work(rows * part / parts, rows * (part + 1) / parts); });
}

}  // namespace labelfuse::detail
