#include <doctest/doctest.h>

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "labelfuse/labelfuse.hpp"
#include "support/errors.hpp"
#include "support/user_types.hpp"

namespace compose_test {
namespace {

using labelfuse::compose;
using labelfuse::encoder;
using labelfuse::make_static_encoder;
using labelfuse::on_repeat;
using support::colour;
using support::point;
using support::same_table;

static_assert(support::fusions::all([](const auto& each) {
  return same_table(compose(each.first, each.second), each.expected);
}));

TEST_CASE("the four fusions hold at run time, and with one table of each kind") {
  CHECK(support::fusions::all([](const auto& each) {
    const encoder first(each.first);
    const encoder second(each.second);
    return same_table(compose(first, second), each.expected) &&
           same_table(compose(each.first, second), each.expected) &&
           same_table(compose(first, each.second), each.expected);
  }));
}

constexpr auto colours = make_static_encoder<std::string_view, colour>(
    {{"red", colour::red}, {"green", colour::green}}, colour::unknown);
constexpr auto places =
    make_static_encoder<colour, point>({{colour::red, {1, 2}}, {colour::unknown, {9, 9}}}, {0, 0});
constexpr auto labels = make_static_encoder<point, char>({{{1, 2}, 'r'}, {{9, 9}, 'u'}}, '?');
constexpr auto fused = compose(colours, places, labels, [](char label) { return label + 0.5; });
static_assert(fused("red") == 'r' + 0.5 && fused("green") == '?' + 0.5 &&
              fused("blue") == 'u' + 0.5);
static_assert(fused.size() == 2 && fused.contains("red") && !fused.contains("blue"));
static_assert(std::is_trivially_copyable_v<decltype(fused)>);
static_assert(compose(colours, places, &point::y)("red") == 2);
static_assert(compose(colours, [](colour each) {
                return each == colour::red ? "warm" : "other";
              })("red") == "warm");
static_assert(same_table(compose(colours), colours));

static_assert(make_static_encoder<int, int>({{1, 1}, {2, 2}, {1, 3}}, 0,
                                            on_repeat::keep_first)(1) == 1);
static_assert(make_static_encoder<int, int>({{1, 1}, {2, 2}, {1, 3}}, 0, on_repeat::keep_last)(1) ==
              3);
static_assert(
    make_static_encoder<int, int>({{1, 1}, {2, 2}, {1, 3}}, 0, on_repeat::keep_last).size() == 2);
static_assert(make_static_encoder(std::array{0.0, 1.5}, std::array{'z', 'x'}, '?')(-0.0) == 'z');
static_assert([] {
  std::array<colour, 2> found{};
  colours.apply(std::array{"green", "mauve"}, found);
  return found == std::array{colour::green, colour::unknown};
}());

TEST_CASE("an index that the compiler built serves at run time") {
  constexpr std::string_view text =
      "a key of each length, from nothing to well past two blocks of thirty-two bytes";
  static constexpr auto lengths = [&] {
    std::array<std::string_view, text.size()> prefixes{};
    for (std::size_t size = 0; size < prefixes.size(); ++size)
      prefixes[size] = text.substr(0, size);
    return labelfuse::make_static_ordinal_encoder(prefixes);
  }();
  for (std::size_t size = 0; size < text.size(); ++size) {
    CHECK(lengths(std::string(text.substr(0, size))) == size);
    CHECK(lengths(std::string(text.substr(0, size)) + '!') == -1);
  }
}

TEST_CASE("a static encoder tells a key from any string that differs in one byte") {
  for (std::size_t size = 1; size <= 40; ++size) {
    const std::string key(size, 'k');
    std::string twin = key;
    twin[size / 2] = 't';
    // Alone, a key is found by its ends. Beside its twin, it has to be hashed whole.
    const auto alone = make_static_encoder<std::string_view, int>({{std::string_view(key), 1}}, 0);
    const auto pair = make_static_encoder<std::string_view, int>(
        {{std::string_view(key), 1}, {std::string_view(twin), 2}}, 0);
    CHECK((alone(key) == 1 && alone(key + 'k') == 0 && pair(key) == 1 && pair(twin) == 2));
    for (std::size_t at = 0; at < size; ++at) {
      std::string other = key;
      other[at] = 'x';
      REQUIRE(alone(other) + pair(other) == 0);
    }
  }
}

TEST_CASE("a static encoder that is built at run time throws on a repeat") {
  support::expect_error(labelfuse::errc::repeated_key, "position 1",
                        [] { make_static_encoder<int, int>({{1, 1}, {1, 2}}, 0); });
}

TEST_CASE("functions take views or strings, and their strings are owned") {
  const encoder<int, std::string> words({1}, {"one"}, "a long word that is not known");
  CHECK(compose(words, [](std::string_view word) { return word.size(); })(1) == 3);
  CHECK(compose(words, [](const std::string& word) { return std::string_view(word).substr(2); })(
            2) == "long word that is not known");
  CHECK(compose(colours, [](colour each) {
          return std::string(40, each == colour::red ? 'r' : '-');
        })("red") == std::string(40, 'r'));
}

TEST_CASE("compose(f, g, h)(x) == h(g(f(x))), with any number of threads") {
  for (const std::size_t size : {0U, 5U, 300U, 70000U}) {
    std::mt19937 random(static_cast<unsigned>(size));
    const auto numbers = [&] {
      std::vector<std::int64_t> drawn(size);
      for (auto& number : drawn) number = static_cast<std::int64_t>(random() % (size + 2)) * 1000;
      return drawn;
    };
    const auto words = [&] {
      std::vector<std::string> drawn;
      for (const std::int64_t number : numbers()) drawn.push_back(std::to_string(number * number));
      return drawn;
    };
    const encoder<std::int64_t, std::string> f(numbers(), words(), "0", on_repeat::keep_last);
    const encoder<std::string, std::int64_t> g(words(), numbers(), 1000, on_repeat::keep_first);
    const encoder<std::int64_t, std::string> h(numbers(), words(), "none", on_repeat::unchecked);
    const auto all = compose(f, g, h);
    CHECK(all.keys().data() == f.keys().data());
    CHECK(same_table(all, compose(labelfuse::threads{2}, f, g, h)));
    CHECK(all(-1) == h(g(f(-1))));
    CHECK(std::ranges::all_of(numbers(), [&](std::int64_t x) { return all(x) == h(g(f(x))); }));
  }
}

}  // namespace
}  // namespace compose_test
