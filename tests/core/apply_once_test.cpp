#include <doctest/doctest.h>

#include <cstdint>
#include <deque>
#include <limits>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/labelfuse.hpp"

namespace apply_once_test {
namespace {

using labelfuse::apply_once;
using labelfuse::encoder;

template <class K>
K key_for(std::uint64_t number, unsigned shift) {
  if constexpr (std::same_as<K, std::string>) {
    return number == 0 ? "" : std::string(number % 41, 'x') + std::to_string(number);
  } else {
    return static_cast<K>(number << shift);
  }
}

// `apply_once` joins only large tables, so this calls the join itself.
TEST_CASE_TEMPLATE("a join gives an encoder's answers", K, std::uint64_t, double, std::string) {
  std::mt19937_64 random(7);
  for (const std::size_t size : {0U, 1U, 2U, 100U, 40'000U}) {
    const auto shift = static_cast<unsigned>(random() % 48);
    std::vector<K> keys;
    std::vector<int> values;
    std::vector<K> queries(3, key_for<K>(0, shift));
    for (std::size_t at = 0; at < size; ++at) {
      keys.push_back(key_for<K>(at, shift));
      values.push_back(static_cast<int>(random() % 1000));
      queries.push_back(key_for<K>(random() % (2 * size), shift));
    }
    std::vector<int> expected(queries.size());
    std::vector<int> found(queries.size());
    encoder<K, int>(keys, values, -1).apply(queries, expected);
    REQUIRE(labelfuse::detail::join_by_parts<K>(keys, values, -1, queries, found, {2}));
    CHECK(found == expected);
    for (int trial = 0; trial < 3 && size > 0; ++trial) {
      keys.push_back(K(keys[trial == 0 ? 0 : random() % size]));
      values.push_back(5);
      CHECK_FALSE(labelfuse::detail::join_by_parts<K>(keys, values, -2, queries, found, {}));
      CHECK(found == expected);
      keys.pop_back();
      values.pop_back();
    }
  }
}

TEST_CASE("apply_once takes a small table in any ranges") {
  const std::deque<std::string_view> keys{"cat", "dog"};
  std::vector<double> found(3);
  apply_once(keys, std::vector{4.5, 20.0}, -1, std::vector<std::string>{"dog", "", "cat"}, found);
  CHECK(found == std::vector{20.0, -1.0, 4.5});
  CHECK_THROWS_AS(apply_once(keys, std::vector{1.0}, -1, keys, std::span(found).first(2)),
                  labelfuse::error);
  CHECK_THROWS_AS(apply_once(keys, std::vector{1.0, 2.0}, -1, keys, found), labelfuse::error);
}

// Like some views, it cannot be read through a const reference.
struct changing_range {
  auto begin() { return items.begin(); }
  auto end() { return items.end(); }

  std::vector<int> items;
};

TEST_CASE("apply_once takes keys that can be read only through a mutable reference") {
  changing_range keys{{70, 9000}};
  std::vector<int> items{9000, 8};
  apply_once(keys, std::vector{1, 2}, -1, items, items);
  CHECK(items == std::vector{2, -1});
}

TEST_CASE("apply_once on a large table works in place, matches NaNs, and names a repeated key") {
  constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
  std::vector<float> keys{not_a_number};
  while (keys.size() < 400'000) keys.push_back(static_cast<float>(keys.size() - 1));
  std::vector<float> values(keys.size(), 1);
  values[0] = 2;
  values[1] = 3;
  std::vector<float> items{-0.0F, -not_a_number, 0.5F, 7};
  apply_once(keys, values, -1, items, items);
  CHECK(items == std::vector<float>{3, 2, -1, 1});
  keys.back() = 7;
  CHECK_THROWS_WITH(apply_once(keys, values, -1, items, items),
                    doctest::Contains("is repeated, at positions 8 and 399999"));
  CHECK(items == std::vector<float>{3, 2, -1, 1});
}

}  // namespace
}  // namespace apply_once_test
