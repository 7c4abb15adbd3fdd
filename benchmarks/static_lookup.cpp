// Static encoders beside gperf and std::unordered_map, on the same words.

#include <unordered_map>

#include "data.hpp"
#include "race.hpp"
#include "static_tables.hpp"

namespace bench {
namespace {

template <const auto& Table, class Gperf>
void look_up_static(benchmark::State& state, bool hits) {
  // Too many, in too random an order, for the branch predictor to learn.
  std::mt19937 random(1);
  std::vector<std::string> queries(100'000);
  for (std::string& query : queries)
    query = hits ? std::string(Table.keys()[random() % Table.size()]) : word(random());
  std::unordered_map<std::string_view, int> map;
  for (const std::string_view key : Table.keys()) map.emplace(key, Table(key));
  const auto with = [&](auto find) {
    return [&, find](stopwatch& watch) {
      std::uint64_t sum = 0;
      for (const std::string& query : queries) sum += static_cast<std::uint64_t>(find(query));
      benchmark::DoNotOptimize(sum);
      watch.stop();
      return sum;
    };
  };
  race(state, queries.size(),
       {{"labelfuse", with([](std::string_view key) { return Table(key); })},
        {"gperf", with([](std::string_view key) {
           const auto* entry = Gperf::in_word_set(key.data(), key.size());
           return entry != nullptr ? entry->value : -1;
         })},
        {"unordered_map", with([&](std::string_view key) {
           const auto entry = map.find(key);
           return entry != map.end() ? entry->second : -1;
         })}});
}

}  // namespace

void add_static_benchmarks() {
  for (const bool hits : {true, false}) {
    const std::string name = hits ? "static/hits/" : "static/misses/";
    add(name + "16", 101, [=](auto& state) { look_up_static<written_16, gperf_16>(state, hits); });
    add(name + "256", 101,
        [=](auto& state) { look_up_static<written_256, gperf_256>(state, hits); });
    add(name + "2048", 101,
        [=](auto& state) { look_up_static<written_2048, gperf_2048>(state, hits); });
  }
}

}  // namespace bench
