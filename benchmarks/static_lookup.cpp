// Static encoders beside gperf, arrays and std::unordered_map, on the same keys.

#include <algorithm>
#include <array>
#include <unordered_map>

#include "data.hpp"
#include "race.hpp"
#include "static_tables.hpp"

namespace bench {
namespace {

// A contender that adds up what `find` gives for each query.
template <class Query, class Find>
auto summing(const std::vector<Query>& queries, Find find) {
  return [&queries, find](stopwatch& watch) {
    std::uint64_t sum = 0;
    for (const Query& query : queries) sum += static_cast<std::uint64_t>(find(query));
    benchmark::DoNotOptimize(sum);
    watch.stop();
    return sum;
  };
}

template <const auto& Table, class Gperf>
void look_up_static(benchmark::State& state, bool hits) {
  // Too many, in too random an order, for the branch predictor to learn.
  std::mt19937 random(1);
  std::vector<std::string> queries(100'000);
  for (std::string& query : queries)
    query = hits ? std::string(Table.keys()[random() % Table.size()]) : word(random());
  std::unordered_map<std::string_view, int> map;
  for (const std::string_view key : Table.keys()) map.emplace(key, Table(key));
  const auto with = [&](auto find) { return summing(queries, find); };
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

// `unknown` of every hundred queries are not keys. Dense keys are 0 to size - 1, in some order.
template <const auto& Table, bool Dense>
void look_up_integers(benchmark::State& state, unsigned unknown) {
  std::mt19937_64 random(1);
  std::vector<std::int64_t> queries(100'000);
  for (std::int64_t& query : queries) {
    const auto other = static_cast<std::int64_t>(random() >> 24U);
    query = random() % 100 < unknown ? other : Table.keys()[random() % Table.size()];
  }
  using entry = std::pair<std::int64_t, int>;
  std::vector<entry> sorted(Table.entries().begin(), Table.entries().end());
  std::ranges::sort(sorted);
  const std::unordered_map<std::int64_t, int> map(sorted.begin(), sorted.end());
  static std::array<int, Table.size()> array;
  std::ranges::transform(sorted, array.begin(), &entry::second);
  const auto with = [&](auto find) { return summing(queries, find); };
  std::vector<contender> contenders{
      {"labelfuse", with([](std::int64_t key) { return Table(key); })},
      {"sorted array", with([&](std::int64_t key) {
         const auto found = std::ranges::lower_bound(sorted, key, {}, &entry::first);
         return found != sorted.end() && found->first == key ? found->second : -1;
       })},
      {"unordered_map", with([&](std::int64_t key) {
         const auto found = map.find(key);
         return found != map.end() ? found->second : -1;
       })}};
  if constexpr (Dense) {
    contenders.push_back({"array", with([](std::int64_t key) {
                            const auto place = static_cast<std::size_t>(key);
                            return place < array.size() ? array[place] : -1;
                          })});
  }
  race(state, queries.size(), contenders);
}

template <const auto& Table, bool Dense>
void add_integers(const std::string& kind) {
  const std::string name = "static_integers/" + kind + "/" + std::to_string(Table.size());
  add(name + "/hits", 101, [](auto& state) { look_up_integers<Table, Dense>(state, 0); });
  add(name + "/half", 101, [](auto& state) { look_up_integers<Table, Dense>(state, 50); });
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
  add_integers<counting_100, true>("counting");
  add_integers<shuffled_100, true>("shuffled");
  add_integers<sparse_16, false>("sparse");
  add_integers<sparse_100, false>("sparse");
  add_integers<sparse_1000, false>("sparse");
}

}  // namespace bench
