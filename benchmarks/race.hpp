#pragma once

// Contenders take turns within one benchmark, so that a busy machine slows them all alike.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/detail/buffer.hpp"

namespace bench {

// A contender calls this where its time ends: before it checks or frees its result.
class stopwatch {
 public:
  void restart() { start_ = clock::now(); }
  void stop() { seconds = std::chrono::duration<double>(clock::now() - start_).count(); }

  double seconds = 0;

 private:
  using clock = std::chrono::steady_clock;
  clock::time_point start_ = clock::now();
};

struct contender {
  std::string name;
  // Returns a digest of its result, which must be the same for all.
  std::function<std::uint64_t(stopwatch&)> run;
};

// A wrong result or a failed step makes every figure worthless.
inline void require(bool holds, const std::string& what) {
  if (holds) return;
  std::fprintf(stderr, "benchmark failed: %s\n", what.c_str());
  std::exit(1);
}

inline double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

// A virtual machine's host may take back free memory within seconds, and getting it again costs
// several times the work that is measured. This leaves the guest with memory that it holds.
inline void touch_and_free(std::size_t bytes) {
  labelfuse::detail::buffer<char> memory(bytes);
  for (std::size_t at = 0; at < bytes; at += 4096) memory[at] = 1;
  benchmark::DoNotOptimize(memory.data());
}

// Each contender's median time for one of `items` becomes the counter "ns:<name>". The first
// contender is ours, which report.py compares the others with. `memory` is about the most that a
// turn allocates, where that is hundreds of megabytes.
inline void race(benchmark::State& state, std::size_t items,
                 const std::vector<contender>& contenders, std::size_t memory = 0) {
  std::vector<std::vector<double>> times(contenders.size());
  std::size_t round = 0;
  while (state.KeepRunning()) {
    std::vector<std::uint64_t> digests(contenders.size());
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      const std::size_t at = (turn + round) % contenders.size();
      touch_and_free(memory);
      stopwatch watch;
      digests[at] = contenders[at].run(watch);
      times[at].push_back(watch.seconds);
    }
    for (std::size_t at = 1; at < contenders.size(); ++at)
      require(digests[at] == digests[0], contenders[at].name + " got another result");
    state.SetIterationTime(times[0].back());
    ++round;
  }
  for (std::size_t at = 0; at < contenders.size(); ++at) {
    state.counters["ns:" + contenders[at].name] =
        median(times[at]) * 1e9 / static_cast<double>(items);
  }
  state.SetLabel(contenders[0].name);
}

inline void add(const std::string& name, std::size_t rounds,
                std::function<void(benchmark::State&)> body) {
  benchmark::RegisterBenchmark(name.c_str(), std::move(body))
      ->Iterations(static_cast<benchmark::IterationCount>(rounds))
      ->UseManualTime();
}

// Fewer rounds for more work.
inline std::size_t rounds_for(std::size_t items) {
  return items >= 10'000'000 ? 1 : std::clamp<std::size_t>(3'000'000 / items, 7, 1001);
}

void add_table_benchmarks();
void add_static_benchmarks();
void add_pipeline_benchmarks(const std::vector<std::string>& folders);
void add_model_benchmarks(const std::vector<std::string>& folders);

}  // namespace bench
