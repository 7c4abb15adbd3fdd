#include "labelfuse/dynamic.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "support/errors.hpp"

namespace dynamic_test {
namespace {

using namespace labelfuse;
using support::expect_error;

TEST_CASE("an any_encoder is built from columns, and looks up one key or many") {
  const any_encoder rates({"a", "b"}, {0.5F, 2.0F}, 0);
  CHECK(rates.value_type() == data_type::float32);
  CHECK((rates.keys() == any_column(std::vector<std::string>{"a", "b"})));
  CHECK(rates.values().as<double>()[1] == 2);
  CHECK((rates.fallback() == 0.0F));
  CHECK(rates("a").as<float>() == 0.5F);
  CHECK((rates.find("b") == 2.0F && !rates.find("c") && !rates.contains("")));
  CHECK((rates.apply({"b", "c"}) == any_column{2.0F, 0.0F}));
  CHECK((rates == encoder<std::string, float>({"b", "a"}, {2, 0.5}, 0)));
  CHECK((rates != any_encoder({"a", "c"}, {0.5F, 2.0F}, 0)));
  CHECK((rates != any_encoder({"a", "b"}, {0.5, 2.0}, 0)));
  expect_error(errc::invalid_argument, "the keys are string", [&] { rates(1); });
  expect_error(errc::invalid_argument, "2 keys but 1 value", [] { any_encoder({1, 2}, {1}, 0); });
  expect_error(errc::invalid_argument, "1.5 does not fit", [] { any_encoder({1}, {1}, 1.5); });
  expect_error(errc::repeated_key, "key 1 is repeated", [] { any_encoder({1, 1}, {1, 2}, 0); });
  CHECK((any_encoder({1, 1}, {1, 2}, 0, on_repeat::keep_last)(1) == 2));
}

TEST_CASE("numbers of any type are looked up by their value") {
  const any_encoder names({1, -1}, {"one", "minus"}, "other");
  CHECK((names.apply({1.0, 1.5, 1e30}) == any_column{"one", "other", "other"}));
  CHECK(names((std::int64_t{1} << 32) + 1).to_string() == "other");
  const double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK((any_encoder({nan, 0.0}, {1, 2}, 0).apply({-static_cast<float>(nan), -0.0F}) ==
         any_column{1, 2}));
}

TEST_CASE("a table is typed as any type of its kind that holds it") {
  const any_encoder stored = encoder<std::string, std::int64_t>({"a"}, {300}, -1);
  CHECK(stored.as<std::string, int>()("a") == 300);
  expect_error(errc::invalid_argument, "300 does not fit int8",
               [&] { static_cast<void>(stored.as<std::string, std::int8_t>()); });
}

TEST_CASE("values are parsed, collected and converted") {
  CHECK((any_value::parse(data_type::int16, "-7") == std::int16_t{-7}));
  CHECK(!any_value::parse(data_type::uint8, "300"));
  expect_error(errc::invalid_argument, "does not fit",
               [] { static_cast<void>(any_value(-1).as<unsigned>()); });
  any_column::builder numbers(data_type::float64);
  numbers.push_back(2.0);
  expect_error(errc::invalid_argument, "cannot hold a string", [&] { numbers.push_back("2"); });
  CHECK((numbers.finish().to(data_type::int32) == any_column{2}));
}

}  // namespace
}  // namespace dynamic_test
