#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/labelfuse.hpp"
#include "support/errors.hpp"
#include "support/user_types.hpp"

namespace builders_test {
namespace {

using namespace labelfuse;
using namespace std::string_view_literals;
using support::expect_error;

constexpr auto sizes =
    make_static_ordinal_encoder<std::string_view>({"S", "M", "L"}, {.base = 1, .unknown = 0});
static_assert(sizes("S") == 1 && sizes("L") == 3 && sizes("XL") == 0);
static_assert(invert(sizes, "?")(2) == "M" && invert(sizes, "?")(0) == "?");
constexpr auto sorted =
    make_static_ordinal_encoder<int, std::uint8_t>({7, 3, 7, 5}, {.order = key_order::sorted});
static_assert(sorted.size() == 3 && sorted(3) == 0 && sorted(7) == 2 && sorted(4) == 255);
static_assert(make_static_ordinal_encoder<support::point>(
                  {{1, 2}, {1, 2}, {0, 0}}, {.order = key_order::first_seen})({0, 0}) == 1);

constexpr auto letters = make_static_character_encoder("aé😀");
static_assert(letters("\x02") == 1 && letters("a") == 3 && letters("😀") == 5 &&
              letters("") == 65535);

constexpr annotation<std::string_view, 3> slots{"Score", slot_names, {"cat", "", "cat"}};
static_assert(to_table(slots)(2) == "cat");
static_assert(to_annotation("Score", slot_names, to_table(slots)) == slots);

TEST_CASE("ordinal encoders number a vocabulary or data") {
  CHECK(support::same_table(
      make_ordinal_encoder<std::string>({"S", "M", "L"}, {.base = 1, .unknown = 0}), sizes));
  const std::vector<std::string> data{"b", "é", "b", "a"};
  CHECK(make_ordinal_encoder<std::string>(data, {.order = key_order::first_seen})("a") == 2);
  CHECK(make_ordinal_encoder<std::string>(data, {.order = key_order::sorted})("é") == 2);
  expect_error(errc::repeated_key, R"("b")", [&] { make_ordinal_encoder<std::string>(data); });

  const double nan = std::numeric_limits<double>::quiet_NaN();
  const auto numbers =
      make_ordinal_encoder<double>({nan, 2.0, -1.0, nan}, {.order = key_order::sorted});
  CHECK(numbers(-1.0) == 0);
  CHECK(numbers(nan) == 2);
}

TEST_CASE("codes must fit their type") {
  CHECK(make_ordinal_encoder<int, std::int8_t>({1, 2}, {.base = 126})(2) == 127);
  expect_error(errc::invalid_argument, "do not fit",
               [] { make_ordinal_encoder<int, std::int8_t>({1, 2}, {.base = 127}); });
  expect_error(errc::invalid_argument, "do not fit",
               [] { make_ordinal_encoder<int, unsigned>({1}, {.base = -1}); });
  expect_error(errc::invalid_argument, "do not fit",
               [] { make_ordinal_encoder<int, float>({1, 2}, {.base = 1 << 24}); });
  expect_error(errc::invalid_argument, "do not fit", [] {
    make_ordinal_encoder<int>({1, 2}, {.base = std::numeric_limits<std::int64_t>::max()});
  });
}

TEST_CASE("the inverse needs distinct values, or a policy") {
  const encoder<std::string, int> forward({"a", "b", "c"}, {1, 2, 1}, 0);
  expect_error(errc::repeated_key, "key 1", [&] { invert(forward, ""); });
  CHECK(invert(forward, "?", on_repeat::keep_last)(1) == "c");
}

TEST_CASE("character encoders") {
  CHECK(support::same_table(make_character_encoder("aé😀"), letters));
  CHECK(make_character_encoder<int>("xy", {.base = 0, .markers = false, .padding = -5})("y") == 1);
  expect_error(errc::invalid_argument, "UTF-8", [] { make_character_encoder("a\xFF"); });

  const auto mlnet = make_mlnet_character_encoder();
  CHECK(mlnet("\0"sv) == 0);
  CHECK(mlnet("\x02") == 2);
  CHECK(mlnet("€") == 0x20AC);
  CHECK(mlnet("\xEF\xBF\xBD") == 0xD800);
  CHECK(mlnet("😀") == 65535);
  const auto nimbus = make_mlnet_character_encoder<double>({.base = 0});
  CHECK(nimbus("T") == 83);
  CHECK(std::isnan(nimbus("")));
}

TEST_CASE("an annotation survives as a table") {
  const annotation<> names{"Score", "SlotNames", {"b", "", "b", std::string("\0\xFF", 2)}};
  CHECK(to_annotation("Score", "SlotNames", to_table(names)) == names);
  const annotation<double> weights{"Score", "Weights", {0.5, 0.5}};
  CHECK(to_annotation("Score", "Weights", to_table(weights)) == weights);
  expect_error(errc::invalid_argument, "position 1",
               [] { to_annotation("a", "b", encoder<std::int64_t, int>({0, 2}, {1, 1}, 0)); });
}

TEST_CASE("a generated header needs an identifier, and is the same each time") {
  for (const char* name : {"", "1st", "a b", "a;int b", "class", "a__b", "_Big", "é", "a::b"}) {
    expect_error(errc::invalid_argument, "identifier", [&] { generate_header(sizes, name); });
  }
  CHECK(generate_header(sizes, "sizes") == generate_header(encoder(sizes), "sizes"));
}

}  // namespace
}  // namespace builders_test
