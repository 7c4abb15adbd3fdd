// Numbers that do not fit, results that outlive an encoder, and the standard vocabulary.

#include <doctest/doctest.h>

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "labelfuse/labelfuse.hpp"
#include "support/errors.hpp"

namespace traps_test {
namespace {

using labelfuse::encoder;
using labelfuse::errc;
using labelfuse::make_static_encoder;
using support::expect_error;

constexpr std::int64_t past_int = (std::int64_t{1} << 32) + 1;
constexpr auto fixed = make_static_encoder<int, int>({{1, 10}, {-1, 20}}, 0);
static_assert(fixed(past_int) == 0 && fixed(1.9) == 0 && fixed(1.0) == 10 && fixed(~0U) == 0);
static_assert(fixed.find(1) == 10 && !fixed.find(2) && (*fixed.entries().begin()).second == 10);
static_assert(fixed == make_static_encoder<int, int>({{-1, 20}, {1, 10}}, 0));
static_assert(LABELFUSE_VERSION >= 10100);

TEST_CASE("an input that the key type cannot hold is unknown") {
  const encoder<int, int> table = fixed;
  CHECK(table(std::int64_t{1}) == 10);
  for (const double real : {1.9, 1e300, std::numeric_limits<double>::quiet_NaN()})
    CHECK(!table.contains(real));
  CHECK(table(past_int) == 0);
  CHECK(!table.find(~0U));
  CHECK(encoder<bool, int>({true}, {1}, 0)(2) == 0);
  const encoder<float, int> reals({0.1, 0, 16777216}, {1, 2, 3}, 0);
  CHECK(reals(0.1) == 1);
  CHECK(reals(1e-300) == 0);
  CHECK(reals(16777217) == 0);

  const std::vector<std::int64_t> inputs{1, past_int, -1};
  std::vector<int> found(3);
  table.apply(inputs, found);
  CHECK(found == std::vector{10, 0, 20});
  fixed.apply(inputs, found);
  CHECK(found == std::vector{10, 0, 20});
}

TEST_CASE("a key or value that does not fit is an error") {
  using bytes = encoder<std::uint8_t, std::uint8_t>;
  const std::vector<int> large{300};
  const std::vector<int> small{44};
  const auto refused = [](const auto& make) {
    expect_error(errc::invalid_argument, "does not fit", make);
  };
  refused([&] { bytes(large, small, 0); });
  refused([&] { bytes(small, large, 0); });
  refused([&] { bytes(small, small, 300); });
  refused([&] { bytes({300}, {1}, 0); });
  refused([&] { bytes({{300, 1}}, 0); });
  refused([&] { bytes(std::map<int, int>{{1, -2}}, 0); });
  refused([&] { encoder<int, int>({1.5}, {1}, 0); });
  refused([&] { encoder<int, float>({1}, {1e300}, 0); });
  refused([&] { labelfuse::make_ordinal_encoder<std::uint8_t>(large); });
  CHECK(bytes(small, small, -1).fallback() == 255);
}

// The sanitizers' build is what shows these reads to be sound.
TEST_CASE("strings outlive a move, a growing vector and a temporary") {
  using names = encoder<int, std::string>;
  const std::string long_text(100, 'x');
  std::vector<names> all{names({1}, {long_text}, "none")};
  const std::string_view unknown = all[0](2);
  all.reserve(100);
  CHECK(unknown == "none");

  names moved({1}, {long_text}, "none");
  // NOLINTBEGIN(*-use-after-move, *-move-const-arg)
  CHECK(names(std::move(moved)).size() == 1);
  CHECK(moved(1) == long_text);

  const encoder<std::string, int> codes({"a"}, {1}, 0);
  const auto known = compose(codes, moved)("a");
  // NOLINTEND(*-use-after-move, *-move-const-arg)
  const auto other = compose(codes, names({1}, {"one"}, long_text))("b");
  const auto found = compose(codes, moved).find("a");
  CHECK(known == long_text);
  CHECK(other == long_text);
  CHECK(found == long_text);
  for (const auto [key, name] : compose(codes, moved).entries())
    CHECK(std::string(key) + name[0] == "ax");
}

TEST_CASE("encoders are equal if they have the same entries and fallback") {
  using rates = encoder<std::string, double>;
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const rates table({"a", "b"}, {nan, 0.0}, 1);
  CHECK((table == rates({"b", "a"}, {0.0, -nan}, 1)));
  CHECK((table == rates({"a", "b", "a"}, {nan, 0.0, 5}, 1, labelfuse::on_repeat::unchecked)));
  CHECK((table != rates({"a", "b"}, {nan, -0.0}, 1)));
  CHECK((table != rates({"a", "b"}, {nan, 0.0}, 2)));
  CHECK((table != rates({"a", "b", "c"}, {nan, 0.0, 1}, 1)));
  CHECK((encoder<int, int>(fixed) == fixed));
}

TEST_CASE("an error has its cause and its mend apart") {
  try {
    const encoder<std::string, int> twice({"a; b", "a; b"}, {1, 2}, 0);
    CHECK(twice.size() == 0);
  } catch (const labelfuse::error& problem) {
    CHECK(problem.cause() == R"(the key "a; b" is repeated, at positions 0 and 1)");
    CHECK(problem.mend() == "remove one, or say which to keep");
    CHECK(problem.what() == problem.cause() + "; " + problem.mend());
  }
}

}  // namespace
}  // namespace traps_test
