#pragma once

#include <atomic>
#include <cstddef>
#include <thread>
#include <vector>

namespace support {

// Starts `holds` on four threads at the same moment. Returns whether it was true on all of them.
template <class Check>
bool holds_on_four_threads(const Check& holds) {
  constexpr int count = 4;
  std::atomic<int> ready = 0;
  std::atomic<int> passed = 0;
  std::vector<std::thread> workers(count);
  for (std::thread& worker : workers) {
    worker = std::thread([&] {
      for (++ready; ready < count;) std::this_thread::yield();
      if (holds()) ++passed;
    });
  }
  for (std::thread& worker : workers) worker.join();
  return passed == count;
}

}  // namespace support
