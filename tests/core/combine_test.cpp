#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <random>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "labelfuse/dynamic.hpp"
#include "labelfuse/labelfuse.hpp"
#include "stored/format1_lengths.hpp"
#include "support/errors.hpp"
#include "support/user_types.hpp"

namespace combine_test {
namespace {

using labelfuse::any_encoder;
using labelfuse::encoder;
using labelfuse::errc;
using labelfuse::make_static_encoder;
using labelfuse::on_repeat;
using support::point;
using support::same_table;
using text = std::string_view;

constexpr auto base = make_static_encoder<text, int>({{"a", 1}, {"b", 2}}, -1);
constexpr auto patch = make_static_encoder<text, int>({{"c", 30}, {"a", 10}}, -2);
constexpr auto names = make_static_encoder<text, text>({{"d", "D"}, {"b", "B"}}, "?");
constexpr auto merged = make_static_encoder<text, int>({{"a", 10}, {"b", 2}, {"c", 30}}, -1);
constexpr auto zipped = make_static_encoder<text, std::tuple<int, int, text>>(
    {{"a", {1, 10, "?"}}, {"b", {2, -2, "B"}}, {"c", {-1, 30, "?"}}, {"d", {-1, -2, "D"}}},
    {-1, -2, "?"});

static_assert(same_table(merge(base, patch), merged));
static_assert(same_table(zip(base, patch, names), zipped));
static_assert(zip(base, names)("z") == std::tuple(-1, "?"));
static_assert(zip(format1_lengths, base)("abc") == std::tuple(3U, -1));
static_assert(merge(format1_lengths, format1_lengths) == format1_lengths);

constexpr auto no_words = make_static_encoder(std::array<std::pair<text, int>, 0>{}, -3);
constexpr auto no_numbers = make_static_encoder(std::array<int, 0>{}, std::array<int, 0>{}, -4);
static_assert(merge(no_words, no_words)("") == -3 && merge(base, no_words) == base);
static_assert(zip(no_numbers, no_numbers)(0) == std::tuple(-4, -4));

TEST_CASE("a NaN in a tuple or an array equals NaN") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  using grid = encoder<int, std::array<float, 2>>;
  const encoder<int, float> reals({{1, 2.0F}}, nan);
  CHECK(zip(reals, grid({{2, {nan, 0.0F}}}, {})) == zip(reals, grid({{2, {-nan, 0.0F}}}, {})));
  CHECK(zip(reals, grid({{2, {nan, 0.0F}}}, {})) != zip(reals, grid({{2, {nan, -0.0F}}}, {})));
}

TEST_CASE("zip and merge take encoders of either kind") {
  CHECK(same_table(merge(encoder(base), patch), merged));
  CHECK(same_table(merge(base, encoder(patch)), merged));
  const auto all = zip(base, encoder(patch), names);
  static_assert(
      std::is_same_v<decltype(all), const encoder<std::string, std::tuple<int, int, std::string>>>);
  CHECK(same_table(all, zipped));
}

TEST_CASE("zip and merge share the first table's keys when no key is new") {
  const encoder<int, int> first({5, 900, 7}, {1, 2, 3}, 0);
  const auto twice = compose(first, [](int value) { return 2 * value; });
  CHECK(merge(first, encoder<int, int>({{7, 8}}, 0)).keys().data() == first.keys().data());
  CHECK(zip(first, twice).keys().data() == first.keys().data());
  CHECK(zip(first, twice)(900) == std::tuple(2, 4));
}

TEST_CASE("zip and merge take any keys and values") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const encoder<float, point> first({nan, 0.0F}, {point(1, 1), point(2, 2)}, point(0, 0));
  const encoder<float, point> second({-0.0F, -nan}, {point(3, 3), point(4, 4)}, point(9, 9));
  CHECK(merge(first, second).size() == 2);
  CHECK(merge(first, second)(nan) == point(4, 4));
  CHECK(zip(first, second)(0.0F) == std::tuple(point(2, 2), point(3, 3)));
  const encoder<int, bool> flags({{1, true}}, false);
  CHECK(merge(flags, encoder<int, bool>({{2, true}}, true))(2));
  CHECK(zip(flags)(1) == std::tuple(true));
  const encoder<int, std::vector<int>> lists({{1, {4, 5}}}, {});
  CHECK(merge(lists, lists) == lists);
}

template <class K, class KeyOf>
void check_random_tables(const KeyOf& key_of) {
  std::mt19937 random(1);
  // With repeats, of which the first counts.
  const auto table_of = [&](std::size_t size, const std::string& fallback) {
    std::vector<K> keys;
    std::vector<std::string> values;
    while (keys.size() < size) {
      keys.push_back(key_of(static_cast<int>(random() % ((2 * size) + 1))));
      values.push_back(std::to_string(random()));
    }
    return encoder<K, std::string>(keys, values, fallback, on_repeat::unchecked);
  };
  for (const std::size_t first_size : {0U, 9U, 6000U}) {
    for (const std::size_t second_size : {0U, 9U, 6000U}) {
      const auto first = table_of(first_size, "first");
      const auto second = table_of(second_size, "second");
      const auto one = merge(first, second);
      const auto both = zip(first, second);
      std::size_t known = 0;
      std::size_t wrong = 0;
      for (std::size_t n = 0; n < (2 * (first_size + second_size)) + 2; ++n) {
        const K key = key_of(static_cast<int>(n));
        known += first.contains(key) || second.contains(key) ? 1U : 0U;
        wrong += one(key) != second.find(key).value_or(first(key)) ? 1U : 0U;
        wrong += both(key) != std::tuple(first(key), second(key)) ? 1U : 0U;
      }
      CHECK(wrong == 0);
      CHECK(one.size() == known);
      CHECK(std::ranges::equal(one.keys(), both.keys()));
      const any_encoder erased = merge(any_encoder(first), second);
      CHECK(same_table(erased.as<K, std::string>(), one));
    }
  }
}

TEST_CASE("zip and merge agree with lookups in their parts") {
  check_random_tables<std::string>([](int n) { return std::to_string(n); });
  check_random_tables<int>([](int n) { return n; });
  check_random_tables<int>([](int n) { return n * 7919; });
}

TEST_CASE("merge with run-time types converts the patch to the types of the base") {
  const any_encoder floats({0.1F, 2.0F}, {1, 2}, -1);
  CHECK(merge(floats, any_encoder({0.1, 3.0}, {7.0, 8.0}, 0.5)) ==
        any_encoder({0.1F, 2.0F, 3.0F}, {7, 2, 8}, -1));
  support::expect_error(errc::invalid_argument, "values cannot be merged: the number 0.5",
                        [&] { merge(floats, any_encoder({1.0}, {0.5}, 0)); });
  support::expect_error(errc::invalid_argument, "keys cannot be merged: the items are string",
                        [&] { merge(floats, base); });
  support::expect_error(errc::repeated_key, "the key 1 is repeated",
                        [&] { merge(floats, any_encoder({1.0, 1.0 + 1e-12}, {1, 2}, 0)); });
}

}  // namespace
}  // namespace combine_test
