#include "labelfuse/column_names.hpp"

#include <doctest/doctest.h>

namespace column_names_test {
namespace {

using names = std::vector<std::string>;
using places = std::vector<std::vector<std::size_t>>;

places match(const names& wanted, const names& given) {
  return labelfuse::match_columns(wanted, given);
}

TEST_CASE("a column is found as exporters and spreadsheets rename it") {
  const names inputs{"zip_code", "_Income_", "_2nd__zip_", "preis____",
                     "größe",    "город",    "hometown"};
  const names header{"Zip Code", " Income ", "2nd (zip)", "Preis (€)",
                     "GRÖßE ",   "Город",    "Home-Town"};
  CHECK(match(inputs, header) == places{{0}, {1}, {2}, {3}, {4}, {5}, {6}});
  CHECK(match({"growth", "city"}, {"growth %", "country"}) == places{{}, {}});
}

TEST_CASE("the closest name wins, and a tie is reported") {
  CHECK(match({"age", "Age"}, {"AGE", "age"}) == places{{1}, {0}});
  CHECK(match({"income____"}, {"income", "income ($)"}) == places{{1}});
  CHECK(match({"age"}, {"Age", "AGE"}) == places{{0, 1}});
  CHECK(match({"age"}, {"age", "age"}) == places{{0, 1}});
  CHECK(match({"Age", "AGE"}, {"age"}) == places{{}, {}});
  CHECK(match({"Age", "Age"}, {"age"}) == places{{0}, {0}});
}

}  // namespace
}  // namespace column_names_test
