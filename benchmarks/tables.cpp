// Construction, composition, zip, merge and lookup of run-time encoders, beside three hash maps.

#include <malloc.h>

#include <bit>
#include <tuple>
#include <type_traits>
#include <unordered_map>

#include "data.hpp"
#include "labelfuse/labelfuse.hpp"
#include "maps.hpp"
#include "race.hpp"

namespace bench {
namespace {

using labelfuse::encoder;
using labelfuse::on_repeat;
using number = std::int64_t;

double heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

template <class K>
void construct(benchmark::State& state, const key_kind<K>& kind, std::size_t size) {
  const std::vector<K> keys = distinct_keys(kind, size);
  const std::vector<number> values = distinct_keys(dense(), size);
  const auto measured = [&](const std::string& name, auto build) {
    const double before = heap_bytes();
    const auto built = build();
    state.counters["bytes:" + name] = (heap_bytes() - before) / static_cast<double>(built.size());
    return contender{name, [build](stopwatch& watch) {
                       const auto table = build();
                       watch.stop();
                       return table.size();
                     }};
  };
  race(
      state, size,
      {measured("labelfuse", [&] { return encoder<K, number>(keys, values, -1); }),
       measured("prepared", [&] { return prepare(encoder<K, number>(keys, values, -1)); }),
       measured("unordered_map", [&] { return fill<std::unordered_map<K, number>>(keys, values); }),
       measured("boost", [&] { return fill<boost_map<K, number>>(keys, values); }),
       measured("absl", [&] { return fill<absl_map<K, number>>(keys, values); })});
}

template <class K>
using handed_over =
    std::conditional_t<std::is_arithmetic_v<K>, std::vector<K>, const std::vector<K>&>;

// Two tables as plain vectors. A fusion uses its tables up, so ours takes the vectors of numbers by
// move; strings it has to pack.
template <class K>
struct two_tables {
  two_tables(const key_kind<K>& kind, std::size_t size)
      : middles(queries_for(kind, size, size)),
        keys(distinct_keys(kind, size)),
        values(distinct_keys(dense(), size)),
        memory(size >= 1'000'000 ? 150 * size : 0) {}

  std::vector<K> middles;
  std::vector<K> keys;
  std::vector<number> values;
  std::size_t memory;
};

// What a model's optimiser needs: only a vector of the fused values.
template <class K>
void compose_values(benchmark::State& state, const key_kind<K>& kind, std::size_t size) {
  const two_tables<K> given(kind, size);
  const auto ours = [&](stopwatch& watch) {
    handed_over<K> keys = given.keys;
    std::vector<number> values = given.values;
    watch.restart();
    std::vector<number> fused(size);
    labelfuse::apply_once(std::forward<handed_over<K>>(keys), std::move(values), -1, given.middles,
                          fused);
    watch.stop();
    return digest(fused);
  };
  const auto peer = [&]<class Map>(std::type_identity<Map>) {
    return [&](stopwatch& watch) {
      const auto second = fill<Map>(given.keys, given.values);
      const auto fused = look_up_all(second, given.middles, -1);
      watch.stop();
      return digest(fused);
    };
  };
  std::vector<contender> contenders = against_maps<K, number>({"labelfuse", ours}, peer);
  // At ten million entries, std::unordered_map would take longer than all the others together.
  if (size > 1'000'000)
    std::erase_if(contenders, [](const contender& each) { return each.name == "unordered_map"; });
  race(state, size, contenders, given.memory);
}

// Each side also indexes the first table's keys, and so ends with a table that answers lookups.
template <class K>
void compose_two(benchmark::State& state, const key_kind<K>& kind, std::size_t size) {
  const two_tables<K> given(kind, size);
  const std::vector<number> first_keys = distinct_keys(sparse(), size);
  const K unknown = kind.key(3 * size);
  const auto ours = [&](stopwatch& watch) {
    std::vector<number> own_first_keys = first_keys;
    handed_over<K> middles = given.middles;
    handed_over<K> keys = given.keys;
    std::vector<number> values = given.values;
    watch.restart();
    const encoder<number, K> first(std::move(own_first_keys), std::forward<handed_over<K>>(middles),
                                   unknown);
    const encoder<K, number> second(std::forward<handed_over<K>>(keys), std::move(values), -1);
    const auto fused = compose(first, second);
    watch.stop();
    return digest(fused.values());
  };
  const auto peer = [&]<class Maps>(Maps) {
    return [&](stopwatch& watch) {
      const auto second = fill<typename Maps::template map<K, number>>(given.keys, given.values);
      const auto values = look_up_all(second, given.middles, -1);
      const auto fused = fill<typename Maps::template map<number, number>>(first_keys, values);
      watch.stop();
      require(fused.size() == size, "a flat map lost keys");
      return digest(values);
    };
  };
  race(state, size, against_flat_maps({"labelfuse", ours}, peer), given.memory);
}

// Two tables that share half of their keys. Each side has built both beforehand, and ends with a
// third that answers lookups.
template <class K>
struct overlapping_tables {
  overlapping_tables(const key_kind<K>& kind, std::size_t size)
      : first_keys(distinct_keys(kind, size)),
        values(distinct_keys(dense(), size)),
        queries(queries_for(kind, size * 3 / 2, 10'000)) {
    for (const number each : values)
      second_keys.push_back(kind.key(static_cast<std::size_t>(each) + (size / 2)));
  }

  // A digest of a table's answers.
  template <class Answer>
  [[nodiscard]] std::uint64_t answers(const Answer& answer) const {
    std::vector<number> found;
    found.reserve(queries.size());
    for (const K& query : queries) found.push_back(answer(query));
    return digest(found);
  }

  std::vector<K> first_keys;
  std::vector<K> second_keys;
  std::vector<number> values;
  std::vector<K> queries;
};

template <class K>
void merge_two(benchmark::State& state, const key_kind<K>& kind, std::size_t size) {
  const overlapping_tables<K> given(kind, size);
  const encoder<K, number> base(given.first_keys, given.values, -1);
  const encoder<K, number> patch(given.second_keys, given.values, -1);
  const auto ours = [&](stopwatch& watch) {
    const auto merged = labelfuse::merge(base, patch);
    watch.stop();
    return given.answers(merged);
  };
  const auto peer = [&]<class Maps>(Maps) {
    using map = typename Maps::template map<K, number>;
    return [&, first = fill<map>(given.first_keys, given.values),
            second = fill<map>(given.second_keys, given.values)](stopwatch& watch) {
      map merged = first;
      for (const auto& [key, value] : second) merged.insert_or_assign(key, value);
      watch.stop();
      return given.answers([&](const K& key) { return merged.contains(key) ? merged[key] : -1; });
    };
  };
  race(state, 2 * size, against_flat_maps({"labelfuse", ours}, peer), 150 * size);
}

template <class K>
void zip_two(benchmark::State& state, const key_kind<K>& kind, std::size_t size) {
  using both = std::tuple<number, number>;
  const auto as_one = [](const both& pair) { return (3 * std::get<0>(pair)) + std::get<1>(pair); };
  const overlapping_tables<K> given(kind, size);
  const encoder<K, number> left(given.first_keys, given.values, -1);
  const encoder<K, number> right(given.second_keys, given.values, -1);
  const auto ours = [&](stopwatch& watch) {
    const auto zipped = labelfuse::zip(left, right);
    watch.stop();
    return given.answers([&](const K& key) { return as_one(zipped(key)); });
  };
  const auto peer = [&]<class Maps>(Maps) {
    using map = typename Maps::template map<K, number>;
    return [&, first = fill<map>(given.first_keys, given.values),
            second = fill<map>(given.second_keys, given.values)](stopwatch& watch) {
      typename Maps::template map<K, both> zipped;
      zipped.reserve(size * 3 / 2);
      for (const auto& [key, value] : first) zipped.try_emplace(key, value, -1);
      for (const auto& [key, value] : second)
        std::get<1>(zipped.try_emplace(key, -1, -1).first->second) = value;
      watch.stop();
      return given.answers(
          [&](const K& key) { return as_one(zipped.try_emplace(key, -1, -1).first->second); });
    };
  };
  race(state, 2 * size, against_flat_maps({"labelfuse", ours}, peer), 150 * size);
}

// Sixteen tables from K to K, from plain vectors that are copied.
template <class K>
void compose_sixteen(benchmark::State& state, const key_kind<K>& kind, std::size_t size) {
  const std::vector<K> keys = distinct_keys(kind, size);
  std::vector<std::vector<K>> values(16);
  for (unsigned table = 0; table < values.size(); ++table)
    values[table] = queries_for(kind, size, size, table);
  const K& fallback = keys[0];
  const auto ours = [&](stopwatch& watch) {
    encoder<K, K> fused(keys, values[0], fallback, on_repeat::unchecked);
    for (std::size_t table = 1; table < values.size(); ++table)
      fused = compose(fused, encoder<K, K>(keys, values[table], fallback));
    watch.stop();
    return digest(fused.values());
  };
  race(state, 15 * size,
       against_maps<K, K>({"labelfuse", ours}, [&]<class Map>(std::type_identity<Map>) {
         return [&](stopwatch& watch) {
           auto fused = look_up_all(fill<Map>(keys, values[1]), values[0], fallback);
           for (std::size_t table = 2; table < values.size(); ++table)
             fused = look_up_all(fill<Map>(keys, values[table]), fused, fallback);
           watch.stop();
           return digest(fused);
         };
       }));
}

enum class lookup : std::uint8_t { batched, single, prepared };

template <class K>
void look_up(benchmark::State& state, const key_kind<K>& kind, std::size_t size, lookup how) {
  const std::vector<K> keys = distinct_keys(kind, size);
  const std::vector<number> values = distinct_keys(dense(), size);
  const std::vector<K> queries = queries_for(kind, size, 500'000);
  const encoder<K, number> table(keys, values, -1);
  const auto fast = labelfuse::prepare(table);
  std::vector<number> found(queries.size());
  const auto ours = [&](stopwatch& watch) {
    if (how == lookup::batched) {
      table.apply(queries, found);
    } else if (how == lookup::prepared) {
      for (std::size_t at = 0; at < queries.size(); ++at) found[at] = fast(queries[at]);
    } else {
      for (std::size_t at = 0; at < queries.size(); ++at) found[at] = table(queries[at]);
    }
    watch.stop();
    return digest(found);
  };
  race(state, queries.size(),
       against_maps<K, number>({"labelfuse", ours}, [&]<class Map>(std::type_identity<Map>) {
         return [&, map = std::make_shared<const Map>(fill<Map>(keys, values))](stopwatch& watch) {
           for (std::size_t at = 0; at < queries.size(); ++at) {
             const auto entry = map->find(queries[at]);
             found[at] = entry != map->end() ? entry->second : -1;
           }
           watch.stop();
           return digest(found);
         };
       }));
}

// Both encoders are built beforehand: threads are an option of compose and apply.
template <class K>
void two_threads(benchmark::State& state, const key_kind<K>& kind, std::size_t size,
                 bool composing) {
  const std::vector<K> queries = queries_for(kind, size, size);
  const encoder<number, K> first(distinct_keys(dense(), size), queries, queries[0],
                                 on_repeat::unchecked);
  const encoder<K, number> second(distinct_keys(kind, size), distinct_keys(dense(), size), -1);
  std::vector<number> found(size);
  const auto with = [&](unsigned count) {
    return [&, use = labelfuse::threads{count}](stopwatch& watch) {
      if (!composing) second.apply(queries, found, use);
      const auto fused = composing ? std::optional(compose(use, first, second)) : std::nullopt;
      watch.stop();
      return fused ? digest(fused->values()) : digest(found);
    };
  };
  race(state, size, {{"two_threads", with(2)}, {"one_thread", with(1)}}, 50 * size);
}

// Keys with a pattern, beside random keys of the same length: construction and lookup.
template <class K>
void patterned(benchmark::State& state, const key_kind<K>& kind, const key_kind<K>& random,
               std::size_t size) {
  const std::vector<number> values = distinct_keys(dense(), size);
  const auto with = [&](const key_kind<K>& each) {
    return [&, keys = distinct_keys(each, size), queries = queries_for(each, size, size),
            found = std::vector<number>(size)](stopwatch& watch) mutable {
      encoder<K, number>(keys, values, -1).apply(queries, found);
      watch.stop();
      return digest(found);
    };
  };
  race(state, size, {{"patterned", with(kind)}, {"random", with(random)}});
}

template <class K>
void add_kind(const key_kind<K>& kind, bool in_depth) {
  const auto named = [&](const char* what, std::size_t size) {
    return what + ('/' + kind.name) + '/' + std::to_string(size);
  };
  constexpr std::size_t million = 1'000'000;
  for (const std::size_t size : in_depth
                                    ? std::vector<std::size_t>{1000, 100'000, million, 10 * million}
                                    : std::vector{million}) {
    add(named("compose", size), rounds_for(size),
        [=](auto& state) { compose_two(state, kind, size); });
    add(named("compose_values", size), std::max<std::size_t>(rounds_for(size), 3),
        [=](auto& state) { compose_values(state, kind, size); });
  }
  add(named("construct", million), 3, [=](auto& state) { construct(state, kind, million); });
  if (!in_depth) return;
  add(named("zip", million), 3, [=](auto& state) { zip_two(state, kind, million); });
  add(named("compose_16", 100'000), 5, [=](auto& state) { compose_sixteen(state, kind, 100'000); });
  for (const std::size_t size : {std::size_t{1000}, million}) {
    add(named("merge", size), rounds_for(size), [=](auto& state) { merge_two(state, kind, size); });
    add(named("apply", size), 7, [=](auto& state) { look_up(state, kind, size, lookup::batched); });
    add(named("single", size), 7, [=](auto& state) { look_up(state, kind, size, lookup::single); });
    add(named("prepared", size), 7,
        [=](auto& state) { look_up(state, kind, size, lookup::prepared); });
  }
  add(named("threads_compose", 10 * million), 9,
      [=](auto& state) { two_threads(state, kind, 10 * million, true); });
  add(named("threads_apply", 10 * million), 9,
      [=](auto& state) { two_threads(state, kind, 10 * million, false); });
}

}  // namespace

void add_table_benchmarks() {
  const key_kind<std::string> long_strings{"long_strings",
                                           [](std::uint64_t n) { return word(n, 64, 64); }};
  const key_kind<std::string> prefixed{
      "shared_prefix", [](std::uint64_t n) { return std::string(58, 'p') + word(n, 6, 6); }};
  const key_kind<number> multiples{"multiples_of_2^32",
                                   [](std::uint64_t n) { return static_cast<number>(n << 32U); }};
  add_kind(strings(), true);
  add_kind(sparse(), true);
  add_kind(dense(), true);
  add_kind<number>({.name = "counted_int64", .key = dense().key, .shuffled = false}, false);
  add_kind(long_strings, false);
  add_kind(prefixed, false);
  add_kind<float>({"floats",
                   [](std::uint64_t n) {
                     return std::bit_cast<float>(static_cast<std::uint32_t>(0x30000000 + (n * 61)));
                   }},
                  false);
  add("pattern/shared_prefix/1000000", 5,
      [=](auto& state) { patterned(state, prefixed, long_strings, 1'000'000); });
  add("pattern/multiples_of_2^32/1000000", 5,
      [=](auto& state) { patterned(state, multiples, sparse(), 1'000'000); });
}

}  // namespace bench
