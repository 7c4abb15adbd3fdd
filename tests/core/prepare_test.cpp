// A prepared encoder gives the answers of the encoder that it was made from.

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <random>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "labelfuse/dynamic.hpp"
#include "support/user_types.hpp"

namespace prepare_test {
enum class low_byte : std::uint16_t {};
}  // namespace prepare_test

template <>
struct labelfuse::key_traits<prepare_test::low_byte> {
  static std::uint64_t hash(prepare_test::low_byte key, std::uint64_t seed) {
    return hash_fields(seed, static_cast<std::uint8_t>(key));
  }
  static bool equal(prepare_test::low_byte a, prepare_test::low_byte b) {
    return static_cast<std::uint8_t>(a) == static_cast<std::uint8_t>(b);
  }
};

namespace prepare_test {
namespace {

using labelfuse::encoder;
using labelfuse::on_repeat;
using labelfuse::prepare;

enum class shade : std::int16_t {};

static_assert(std::is_nothrow_swappable_v<encoder<int, int>>);
static_assert(std::is_nothrow_swappable_v<labelfuse::prepared_encoder<int, int>>);
static_assert(prepare(labelfuse::make_static_encoder<int, int>({{1, 2}}, 0))(1) == 2);

// Keys repeat, some values equal the fallback, and half of the queries are unknown.
template <class K, class V>
void expect_like_a_map(std::size_t size, std::int64_t stride, std::mt19937_64& random) {
  const auto some_key = [&] {
    const auto number = static_cast<std::int64_t>(random() % ((2 * size) + 1));
    return static_cast<K>((number - static_cast<std::int64_t>(size)) * stride);
  };
  const auto fallback = static_cast<V>(1);
  std::vector<K> keys;
  std::vector<V> values;
  std::map<double, std::size_t> first_entries;  // a double holds each of these keys
  while (keys.size() < size) {
    first_entries.emplace(static_cast<double>(keys.emplace_back(some_key())), values.size());
    values.push_back(static_cast<V>(static_cast<int>(random() % 9) - 4));
  }
  const encoder<K, V> table(keys, values, fallback, on_repeat::unchecked);
  const auto fast = prepare(table);
  std::vector<K> queries((2 * size) + 40);
  std::vector<V> answers;
  std::size_t wrong = 0;
  for (K& query : queries) {
    query = some_key();
    const auto expected = first_entries.find(static_cast<double>(query));
    const bool known = expected != first_entries.end();
    const V answer = answers.emplace_back(known ? values[expected->second] : fallback);
    if (table(query) != answer || fast(query) != answer || fast.contains(query) != known ||
        fast.find(query) != table.find(query))
      ++wrong;
  }
  REQUIRE(wrong == 0);
  std::vector<V> found(queries.size());
  table.apply(queries, found);
  REQUIRE((found == answers));
  found.assign(found.size(), V{});
  fast.apply(queries, found);
  REQUIRE((found == answers));
}

TEST_CASE_TEMPLATE("an encoder and its prepared form agree with std::map", Types,
                   std::pair<std::int64_t, std::int64_t>, std::pair<std::int8_t, double>,
                   std::pair<std::uint32_t, std::int8_t>, std::pair<float, float>,
                   std::pair<std::int16_t, shade>) {
  std::mt19937_64 random(5);
  for (const std::size_t size : {0U, 1U, 2U, 7U, 100U, 5000U}) {
    for (const std::int64_t stride : {std::int64_t{1}, std::int64_t{1009}, std::int64_t{1} << 32U})
      expect_like_a_map<typename Types::first_type, typename Types::second_type>(size, stride,
                                                                                 random);
  }
}

TEST_CASE("a prepared table of strings outlives its encoder") {
  using ids = encoder<std::string, int>;
  const std::string long_key(100, 'x');
  auto table = prepare(ids({"a", "", "a", long_key}, {1, 2, 3, 4}, -1, on_repeat::unchecked));
  const auto empty = prepare(ids(std::vector<std::string>(), std::vector<int>(), -2));
  CHECK(std::vector{table("a"), table(""), table(long_key), table("b"), empty("")} ==
        std::vector{1, 2, 4, -1, -2});
  CHECK((table.contains("") && !table.contains("b") && !empty.contains("") && table.size() == 4));
  const auto copy = prepare(table);
  table = prepare(ids({"a"}, {5}, 0));
  CHECK((table("a") == 5 && !table.contains("") && table.fallback() == 0));
  CHECK((copy("a") == 1 && copy(long_key) == 4));
}

// The sanitizers' build is what shows the reads from temporaries to be sound.
TEST_CASE("prepared values may be strings") {
  using names = encoder<int, std::string>;
  const std::string long_text(100, 'x');
  for (const int second : {2, 1'000'000}) {
    const auto table = prepare(names({1, second}, {"one", long_text}, "none"));
    CHECK((table(1) == "one" && table(second) == long_text && table(0) == "none"));
    CHECK((table.find(1) == "one" && !table.find(0) && !table.find(1.5) && table(1.5) == "none"));
  }
  const auto known = prepare(names({1}, {long_text}, ""))(1);
  const auto found = prepare(names({1}, {long_text}, "")).find(1);
  const auto fallback = prepare(names({1}, {""}, long_text)).fallback();
  CHECK((known == long_text && found == long_text && fallback == long_text));
}

TEST_CASE("prepared keys keep their own traits, even with the worst hash") {
  CHECK(prepare(encoder<low_byte, int>({low_byte{1}}, {10}, -1))(low_byte{257}) == 10);
  const std::vector<support::colliding> keys{{"a"}, {"b"}};
  const std::vector<std::vector<int>> values{{1}, {2, 3}};
  const auto table = prepare(encoder<support::colliding, std::vector<int>>(keys, values, {}));
  CHECK((table(keys[1]) == values[1] && table({"c"}).empty() && !table.contains({"c"})));
}

TEST_CASE("odd numbers keep their meaning in a prepared table") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const auto reals = prepare(encoder<double, double>({nan, -0.0}, {-0.0, nan}, 0.0));
  CHECK((std::signbit(reals(-nan)) && std::isnan(reals(0.0)) && !std::signbit(reals(1.0))));
  const std::int64_t past_int = (std::int64_t{1} << 32U) + 1;
  const auto flags = prepare(encoder<int, bool>({1, 2}, {true, false}, false));
  CHECK((flags(1) && !flags(past_int) && !flags(1.5) && flags.contains(2)));
  std::vector<bool> found(3);
  flags.apply(std::vector<std::int64_t>{1, 2, past_int}, found);
  CHECK(found == std::vector{true, false, false});
}

TEST_CASE("an any_encoder is prepared too") {
  CHECK((prepare(labelfuse::any_encoder({"a"}, {1}, 0))("a") == 1));
}

}  // namespace
}  // namespace prepare_test
