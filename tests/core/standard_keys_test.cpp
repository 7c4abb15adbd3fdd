#include <doctest/doctest.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "labelfuse/labelfuse.hpp"
#include "support/errors.hpp"
#include "support/user_types.hpp"

namespace standard_keys_test {

struct without_traits {};

// Traits as a user may have written them before these types had any. Only the first item counts.
template <class K>
struct by_first {
  static constexpr std::uint64_t hash(const K& key, std::uint64_t seed) {
    return labelfuse::hash_fields(seed, std::get<0>(key));
  }
  static constexpr bool equal(const K& a, const K& b) { return std::get<0>(a) == std::get<0>(b); }
};

template <class K>
concept short_array = std::same_as<K, std::array<short, 2>>;

template <class T>
struct own_allocator : std::allocator<T> {
  template <class Other>
  struct rebind {
    using other = own_allocator<Other>;
  };
};

}  // namespace standard_keys_test

template <>
struct labelfuse::key_traits<std::pair<short, short>>
    : standard_keys_test::by_first<std::pair<short, short>> {};
template <class... Rest>
struct labelfuse::key_traits<std::tuple<short, Rest...>>
    : standard_keys_test::by_first<std::tuple<short, Rest...>> {};
template <standard_keys_test::short_array K>
struct labelfuse::key_traits<K> : standard_keys_test::by_first<K> {};

namespace standard_keys_test {
namespace {

using labelfuse::encoder;
using labelfuse::errc;
using labelfuse::has_key_traits;
using labelfuse::key_traits;
using labelfuse::make_static_encoder;
using support::point;
using text = std::string_view;

static_assert(key_traits<std::pair<short, short>>::equal({1, 2}, {1, 3}));
static_assert(key_traits<std::tuple<short, int>>::equal({1, 2}, {1, 3}));
static_assert(key_traits<std::array<short, 2>>::equal({1, 2}, {1, 3}));
static_assert(!has_key_traits<std::pair<int, without_traits>> &&
              !has_key_traits<std::array<without_traits, 2>> && !has_key_traits<const char*>);

constexpr auto sizes =
    make_static_encoder<std::pair<text, int>, int>({{{"a", 1}, 10}, {{"a", 2}, 20}}, -1);
static_assert(sizes({"a", 2}) == 20 && sizes({"b", 2}) == -1);
static_assert(noexcept(sizes(std::declval<const std::pair<text, int>&>())));

constexpr auto wide =
    make_static_encoder<std::u16string_view, int>({{u"", 0}, {u"größer", 1}, {u"größe", 2}}, -1);
static_assert(wide(u"größe") == 2 && wide(u"") == 0 && wide(u"größ") == -1);

TEST_CASE("a table that was hashed by the compiler finds its keys at run time") {
  CHECK(wide(std::u16string(u"größer")) == 1);
  CHECK(sizes({std::string("a"), 1}) == 10);
}

TEST_CASE("the fields of a key match by their own traits") {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  using key = std::tuple<std::string, std::array<double, 2>, point>;
  const encoder<key, int> table({{key("a", {nan, 0.0}, {1, 2}), 1}}, -1);
  CHECK(table({"a", {-nan, -0.0}, {1, 2}}) == 1);
  CHECK(table({"a", {0.0, nan}, {1, 2}}) == -1);
  CHECK(prepare(table)({"a", {nan, 0.0}, {1, 2}}) == 1);
  support::expect_error(errc::repeated_key, "positions 0 and 1",
                        [] { encoder<std::pair<int, int>, int>({{{1, 2}, 3}, {{1, 2}, 4}}, -1); });
}

TEST_CASE_TEMPLATE("strings of any code unit are keys", String, std::wstring, std::u8string,
                   std::u16string, std::u32string,
                   std::basic_string<char, std::char_traits<char>, own_allocator<char>>) {
  // Zeros of each length, with each one in turn made all ones.
  std::vector<String> keys;
  for (std::size_t size = 0; size < 20; ++size) {
    keys.emplace_back(size, typename String::value_type{});
    for (std::size_t at = 0; at < size; ++at)
      keys.emplace_back(size, typename String::value_type{})[at] =
          static_cast<typename String::value_type>(-1);
  }
  const auto table = labelfuse::make_ordinal_encoder<String, int>(keys);
  std::set<std::uint64_t> hashes;
  for (const String& key : keys) {
    CHECK(table(key) == static_cast<int>(hashes.size()));
    hashes.insert(key_traits<String>::hash(key, 0x1234'5678'9ABCU));
  }
  CHECK(hashes.size() == keys.size());
}

using small = std::pair<text, std::uint8_t>;
constexpr auto smalls = make_static_encoder<small, int>({{{"a", 44}, 1}, {{"a", 0}, 2}}, -1);
static_assert(smalls({"a", 44}) == 1 && smalls({"a", 300}) == -1 && smalls({"a", 44.5}) == -1);
static_assert(smalls(std::pair{"a", 44L}) == 1 && !smalls.contains(std::pair{"a", 256}));
static_assert(labelfuse::make_static_ordinal_encoder<small>({{"a", 1}, {"b", 1}})({"b", 1}) == 1);

TEST_CASE("a key with a field that does not fit is unknown") {
  const encoder table(smalls);
  const std::vector<std::pair<std::string, int>> queries{{"a", 44}, {"a", 300}, {"a", -256}};
  const auto check = [&](const auto& each) {
    std::vector<int> answers(queries.size());
    each.apply(queries, answers);
    CHECK(answers == std::vector{1, -1, -1});
    CHECK(each({"a", 300}) == -1);
    CHECK(!each.find(queries[1]));
  };
  check(smalls);
  check(table);
  check(prepare(table));

  const encoder<std::tuple<std::tuple<std::uint8_t>, std::pair<bool, float>>, int> nested(
      {{{{0}, {true, 0.1}}, 1}, {{}, 2}}, -1);
  const int wraps = 256;
  CHECK(nested({{0}, {1, 0.1}}) == 1);
  CHECK(nested({}) == 2);
  CHECK(nested({{wraps}, {1, 0.1}}) == -1);
  CHECK(nested({{0}, {2, 0.1}}) == -1);
  CHECK(nested(std::tuple(std::tie(wraps), std::pair(true, 0.1F))) == -1);
}

TEST_CASE("a field that does not fit cannot be stored") {
  const auto refuses = [](const auto& build) {
    support::expect_error(errc::invalid_argument, "300 does not fit", build);
  };
  const std::vector<std::pair<std::string, int>> keys{{"a", 300}};
  refuses([] { encoder<small, int>({{{"a", 300}, 1}}, -1); });
  refuses([] { encoder<int, small>({1}, {{"a", 300}}, {}); });
  refuses([&] { encoder<small, int>({keys[0]}, {1}, -1); });
  refuses([&] { encoder<small, int>(keys, {1}, -1); });
  refuses([] { encoder<std::tuple<std::uint8_t>, int>({1, 300}, {1, 2}, -1); });
  refuses([] { make_static_encoder<small, int>({{{"a", 300}, 1}}, -1); });
}

TEST_CASE("a table may view strings that outlive it") {
  const std::vector<std::wstring> words{L"one", L"two"};
  CHECK(encoder<std::wstring_view, int>(words, {1, 2}, -1)(L"two") == 2);
  CHECK(encoder<std::wstring_view, int>({{words[0], 1}, {{L"two", 2}, 2}}, -1)(L"tw") == 2);
}

constexpr std::array pairs{std::pair{"S", 36}, std::pair{"M", 300}, std::pair{"S", 38}};
constexpr auto last = make_static_encoder(pairs, -1, labelfuse::on_repeat::keep_last);
static_assert(last.size() == 2 && last("S") == 38 && last("L") == -1);

// NOLINTNEXTLINE(*-avoid-c-arrays)
constexpr std::pair<int, const char*> plain[] = {{1, "one"}, {2, "two"}};
static_assert(make_static_encoder(plain, "?")(2) == "two");
static_assert(make_static_encoder<std::uint8_t, std::string>(plain, "?")(257) == "?");

TEST_CASE("an array of pairs is checked as any table is") {
  support::expect_error(errc::repeated_key, "position 2", [] { make_static_encoder(pairs, -1); });
  support::expect_error(errc::invalid_argument, "300 does not fit",
                        [] { make_static_encoder<text, std::uint8_t>(pairs, 0); });
}

}  // namespace
}  // namespace standard_keys_test
