// A table of numbers answers through its index at first, and later through its shortcut.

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

#include "labelfuse/labelfuse.hpp"

namespace shortcut_test {
enum class low_byte : std::uint16_t {};
}  // namespace shortcut_test

template <>
struct labelfuse::key_traits<shortcut_test::low_byte> {
  static std::uint64_t hash(shortcut_test::low_byte key, std::uint64_t seed) {
    return hash_fields(seed, static_cast<std::uint8_t>(key));
  }
  static bool equal(shortcut_test::low_byte a, shortcut_test::low_byte b) {
    return static_cast<std::uint8_t>(a) == static_cast<std::uint8_t>(b);
  }
};

namespace shortcut_test {
namespace {

using labelfuse::encoder;
using labelfuse::on_repeat;

enum class shade : std::int16_t {};

static_assert(std::is_nothrow_swappable_v<encoder<int, int>>);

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
  std::map<K, V> expected;
  while (keys.size() < size) {
    expected.emplace(keys.emplace_back(some_key()),
                     values.emplace_back(static_cast<V>(static_cast<int>(random() % 9) - 4)));
  }
  const encoder<K, V> table(keys, values, fallback, on_repeat::unchecked);
  std::vector<K> queries((2 * size) + 40);
  std::vector<V> answers;
  std::vector<V> found;
  for (K& query : queries) {
    query = some_key();
    answers.push_back(expected.contains(query) ? expected[query] : fallback);
    found.push_back(table(query));
  }
  REQUIRE((found == answers));
  found.assign(found.size(), V{});
  table.apply(queries, found);
  REQUIRE((found == answers));
}

TEST_CASE_TEMPLATE("a table gives the same however often it is asked", Types,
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

TEST_CASE("strings keep their meaning in a table that is asked often, and in its copies") {
  using ids = encoder<std::string, int>;
  const std::string long_key(100, 'x');
  ids table({"a", "", "a", long_key}, {1, 2, 3, 4}, -1, on_repeat::unchecked);
  const ids empty(std::vector<std::string>(), std::vector<int>(), -2);
  for (int round = 0; round < 40; ++round) {
    REQUIRE(std::vector{table("a"), table(""), table(long_key), table("b"), empty("")} ==
            std::vector{1, 2, 4, -1, -2});
  }
  const ids copy = table;
  table = ids({"a"}, {5}, 0);
  CHECK(table("a") == 5);
  CHECK(copy("a") == 1);
  CHECK(copy(long_key) == 4);
}

TEST_CASE("an enum's own traits hold however often it is asked") {
  const encoder<low_byte, int> table({low_byte{1}}, {10}, -1);
  for (int round = 0; round < 40; ++round) REQUIRE(table(low_byte{257}) == 10);
}

TEST_CASE("odd numbers keep their meaning in a table that is asked often") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const encoder<double, double> reals({nan, -0.0}, {-0.0, nan}, 0.0);
  const encoder<int, bool> flags({1, 2}, {true, false}, false);
  for (int round = 0; round < 40; ++round) {
    REQUIRE(std::signbit(reals(-nan)));
    REQUIRE(std::isnan(reals(0.0)));
    REQUIRE(!std::signbit(reals(1.0)));
    REQUIRE(flags(1));
    REQUIRE(!flags((std::int64_t{1} << 32U) + 1));
    REQUIRE(!flags(1.5));
  }
  std::vector<bool> found(3);
  flags.apply(std::vector<std::int64_t>{1, 2, (std::int64_t{1} << 32U) + 1}, found);
  CHECK(found == std::vector{true, false, false});
}

}  // namespace
}  // namespace shortcut_test
