// Headers as users have stored them. Never generate these again: every release must read them.

#include <doctest/doctest.h>

#include <limits>
#include <string>

#include "labelfuse/labelfuse.hpp"
#include "stored/format1_lengths.hpp"
#include "stored/format1_names.hpp"
#include "stored/format1_reals.hpp"

namespace stored_test {
namespace {

static_assert(labelfuse::compose(format1_lengths, format1_names)("abc") == "three");
static_assert(labelfuse::compose(format1_lengths, format1_names)("ab") == "unknown");
static_assert(format1_reals(-0.0F) == 1 &&
              format1_reals(std::numeric_limits<float>::quiet_NaN()) == 2);

TEST_CASE("format 1 finds keys of every length") {
  REQUIRE(format1_lengths.size() == 27);
  for (const std::string_view key : format1_lengths.keys())
    CHECK(format1_lengths(std::string(key)) == key.size());
  CHECK(labelfuse::encoder(format1_names)(78) == "long");
}

}  // namespace
}  // namespace stored_test
