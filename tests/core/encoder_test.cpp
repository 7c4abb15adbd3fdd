#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <list>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "labelfuse/labelfuse.hpp"
#include "support/errors.hpp"
#include "support/user_types.hpp"

namespace encoder_test {
namespace {

using namespace std::string_literals;
using labelfuse::encoder;
using labelfuse::errc;
using labelfuse::on_repeat;
using support::expect_error;

TEST_CASE("an encoder is built from lists, ranges, pairs or a map") {
  const std::map<std::string, int> map{{"a", 1}, {"b", 2}};
  const std::list<const char*> keys{"a", "b"};
  using ids = encoder<std::string, std::int64_t>;
  for (const ids& built : {ids({"a", "b"}, {1, 2}, -1), ids(keys, std::vector{1, 2}, -1),
                           ids({{"a", 1}, {"b", 2}}, -1), ids(map, -1)}) {
    CHECK(built("a") == 1);
    CHECK(built("b"s) == 2);
    CHECK(built("c") == -1);
    CHECK(built.contains("a"));
    CHECK(!built.contains(""));
    CHECK(built.size() == 2);
    CHECK(built.fallback() == -1);
    CHECK(std::ranges::equal(built.keys(), keys));
    CHECK(std::ranges::equal(built.values(), std::vector{1, 2}));
  }
}

TEST_CASE("a vector that is moved in is kept") {
  std::vector<double> values{0.5, 2.0};
  const double* address = values.data();
  CHECK(encoder<int, double>({1, 2}, std::move(values), 0).values().data() == address);
}

TEST_CASE("a repeated key follows the policy") {
  const auto build = [](on_repeat policy) {
    return encoder<std::string, int>({"a", "b", "a", "a"}, {1, 2, 3, 4}, 0, policy);
  };
  expect_error(errc::repeated_key, R"("a" is repeated, at positions 0 and 2)",
               [&] { build(on_repeat::reject); });
  const auto first = build(on_repeat::keep_first);
  const auto last = build(on_repeat::keep_last);
  CHECK(std::ranges::equal(first.values(), std::vector{1, 2}));
  CHECK(std::ranges::equal(last.values(), std::vector{4, 2}));
  CHECK(last("a") == 4);
  CHECK(build(on_repeat::unchecked).size() == 4);
  CHECK(build(on_repeat::unchecked)("a") == 1);
  expect_error(errc::repeated_key, "key 7 is", [] { encoder<int, int>({7, 8, 7}, {1, 2, 3}, 0); });
}

TEST_CASE("unequal sizes are errors") {
  expect_error(errc::invalid_argument, "2 keys but 1 value",
               [] { encoder<int, int>({1, 2}, {1}, 0); });
  std::vector<int> outputs(1);
  expect_error(errc::invalid_argument, "2 inputs",
               [&] { encoder<int, int>({1}, {1}, 0).apply(std::vector{1, 2}, outputs); });
}

TEST_CASE_TEMPLATE("all NaNs are one key, and so are both zeros", T, float, double) {
  const T nan = std::numeric_limits<T>::quiet_NaN();
  const encoder<T, int> table({nan, T{-0.0}}, {1, 2}, 0);
  CHECK(table(-nan) == 1);
  CHECK(table(T{0}) == 2);
  CHECK(table(std::numeric_limits<T>::infinity()) == 0);
  CHECK(std::signbit(table.keys()[1]));
  expect_error(errc::repeated_key, "repeated", [] { encoder<T, int>({T{0}, T{-0.0}}, {1, 2}, 0); });
}

TEST_CASE("strings of any length differ by any one byte") {
  std::vector<std::string> keys;
  for (std::size_t length = 0; length <= 100; ++length) {
    keys.emplace_back(length, '\0');
    for (std::size_t at = 0; at < length; ++at) keys.emplace_back(length, '\0')[at] = '\xFF';
  }
  const encoder<std::string, std::string> same(keys, keys, "none");
  std::vector<std::string> found(keys.size());
  same.apply(keys, found);
  CHECK(found == keys);
  constexpr std::uint64_t seed = 0x243F6A8885A308D3;
  // Equality alone, because unequal hashes would hide a byte that it skips.
  for (const std::string& key : keys) {
    const std::string zeros(key.size(), '\0');
    REQUIRE(labelfuse::key_traits<std::string>::equal(key, zeros) == (key == zeros));
    REQUIRE((labelfuse::hash_fields(seed, key) == labelfuse::hash_fields(seed, zeros)) ==
            (key == zeros));
  }
}

TEST_CASE_TEMPLATE("integers at the ends of their range", T, std::int8_t, std::uint16_t,
                   std::int64_t, std::uint64_t) {
  constexpr T least = std::numeric_limits<T>::min();
  constexpr T most = std::numeric_limits<T>::max();
  for (const std::vector<T>& keys : {std::vector<T>{least, most},
                                     {most, least},
                                     {most - 1, most},
                                     {most, most - 1},
                                     {least, least + 1}}) {
    const encoder<T, int> table(keys, {1, 2}, 0);
    for (const T key : std::vector<T>{least, least + 1, 5, most - 1, most}) {
      CHECK(table(key) == (key == keys[0] ? 1 : 0) + (key == keys[1] ? 2 : 0));
      std::vector<int> batched(1);
      table.apply(std::vector{key}, batched);
      CHECK(batched[0] == table(key));
    }
  }
}

template <class K>
void compare_with_a_map(std::size_t size, K (*make_key)(std::uint64_t)) {
  std::mt19937_64 random(size);
  std::map<K, std::uint64_t> expected;
  while (expected.size() < size) expected.emplace(make_key(random() % (2 * size)), random());
  const encoder<K, std::uint64_t> table(expected, 7);
  std::vector<K> queries;
  std::vector<std::uint64_t> answers;
  for (std::uint64_t at = 0; at < (2 * size) + 3; ++at) {
    const auto found = expected.find(queries.emplace_back(make_key(at)));
    answers.push_back(found != expected.end() ? found->second : 7);
  }
  for (const unsigned count : {1U, 3U}) {
    std::vector<std::uint64_t> batched(queries.size());
    table.apply(queries, batched, labelfuse::threads{count});
    CHECK((batched == answers));
  }
  CHECK(std::ranges::equal(queries, answers, {}, table));
}

TEST_CASE("single, batched and threaded lookups agree with std::map") {
  for (const std::size_t size : {0U, 1U, 7U, 64U, 1000U, 50000U}) {
    CAPTURE(size);
    compare_with_a_map<std::int64_t>(
        size, [](std::uint64_t n) { return static_cast<std::int64_t>(n) - 9; });
    compare_with_a_map<std::uint64_t>(size, [](std::uint64_t n) { return n << 40U; });
    compare_with_a_map<double>(size, [](std::uint64_t n) { return static_cast<double>(n) / 3; });
    compare_with_a_map<std::string>(
        size, [](std::uint64_t n) { return std::string(n % 37, 'x') + std::to_string(n); });
  }
}

// Each key maps to its first entry. Queries reach past both ends, and over more than one batch.
void expect_first_entries(const std::vector<std::int64_t>& keys) {
  std::vector<int> entries(keys.size());
  std::iota(entries.begin(), entries.end(), 0);
  std::map<std::int64_t, int> first_entries;
  std::vector<std::int64_t> queries;
  for (const int entry : entries) {
    const std::int64_t key = keys[static_cast<std::size_t>(entry)];
    first_entries.emplace(key, entry);
    queries.insert(queries.end(), {key - 1, key, key + 1, key + (std::int64_t{1} << 32U)});
  }
  std::vector<int> expected;
  expected.reserve(queries.size());
  for (const std::int64_t query : queries)
    expected.push_back(first_entries.contains(query) ? first_entries[query] : -1);
  const encoder<std::int64_t, int> table(keys, entries, -1, on_repeat::keep_first);
  CHECK(table.size() == first_entries.size());
  const encoder<std::int64_t, std::int64_t> asking(queries, queries, 0, on_repeat::unchecked);
  CHECK(std::ranges::equal(compose(asking, table).values(), expected));
  std::vector<int> batched(queries.size());
  encoder<std::int64_t, int>(keys, entries, -1, on_repeat::unchecked).apply(queries, batched);
  CHECK((batched == expected));
  CHECK(std::ranges::equal(queries, expected, {}, table));
}

TEST_CASE("keys that count up, nearly do, or repeat find their first row") {
  for (const std::size_t size : {1U, 8U, 9U, 32U, 33U, 4095U, 4096U, 33000U}) {
    CAPTURE(size);
    std::vector<std::int64_t> keys(size);
    std::iota(keys.begin(), keys.end(), -5);
    expect_first_entries(keys);
    keys.push_back(keys[size / 2]);
    expect_first_entries(keys);
    std::mt19937_64 random(size);
    for (std::int64_t& key : keys) key = static_cast<std::int64_t>(random() % size) * 1001;
    expect_first_entries(keys);
  }
}

TEST_CASE("numbers that the first seed puts into one bucket are found, with their repeats") {
  // Newton's method: each step doubles the bits in which `inverse * seed` is 1.
  const std::uint64_t seed = labelfuse::detail::process_seed();
  std::uint64_t inverse = seed;
  for (int step = 0; step < 5; ++step) inverse *= 2 - (seed * inverse);
  for (const std::size_t size : {100U, 50'000U}) {
    std::vector<std::uint64_t> keys(size + 1, inverse);
    for (std::size_t at = 0; at < size; ++at) keys[at] = at * inverse;
    const encoder<std::uint64_t, std::uint64_t> table(keys, keys, 1, on_repeat::keep_first);
    CHECK(table.size() == size);
    std::vector<std::uint64_t> found(keys.size());
    table.apply(keys, found);
    CHECK(found == keys);
    CHECK_FALSE(table.contains(size * inverse));
  }
}

TEST_CASE("user types are keys and values, even with the worst hash") {
  std::vector<support::colliding> keys;
  std::vector<std::vector<int>> values;
  for (int id = 0; id < 100; ++id) {
    keys.push_back({"key " + std::to_string(id)});
    values.push_back({id});
  }
  const encoder<support::colliding, std::vector<int>> table(keys, values, {});
  std::vector<std::vector<int>> found(keys.size());
  table.apply(keys, found);
  CHECK(found == values);
  CHECK(table({"other"}).empty());

  const encoder<support::point, bool> inside({{1, 2}, {2, 1}}, {true, false}, false);
  std::vector<bool> flags(2);
  inside.apply(std::vector<support::point>{{2, 1}, {1, 2}}, flags);
  CHECK(flags == std::vector{false, true});
}

TEST_CASE("apply works in place") {
  std::vector<int> numbers(5000);
  std::iota(numbers.begin(), numbers.end(), 0);
  encoder<int, int>({1, 4999}, {4999, 1}, 0).apply(numbers, numbers);
  CHECK(numbers[1] == 4999);
  CHECK(numbers[4999] == 1);
  CHECK(std::ranges::count(numbers, 0) == 4998);
}

TEST_CASE("a message never holds a control character or invalid UTF-8") {
  expect_error(errc::repeated_key, R"("é\x1b[0m\xff\xc2\x9b")", [] {
    const std::string key = "é\x1b[0m\xff\xc2\x9b";
    encoder<std::string, int>({key, key}, {1, 2}, 0);
  });
}

}  // namespace
}  // namespace encoder_test
