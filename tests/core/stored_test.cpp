// Headers as users have stored them. Never generate these again: every release must read them.

#include <doctest/doctest.h>

#include <limits>
#include <string>

#include "labelfuse/labelfuse.hpp"
#include "stored/format1_lengths.hpp"
#include "stored/format1_names.hpp"
#include "stored/format1_reals.hpp"
#include "stored/format2_counting.hpp"
#include "stored/format2_dense.hpp"
#include "stored/format2_lengths.hpp"
#include "stored/format2_names.hpp"
#include "stored/format2_reals.hpp"
#include "stored/format2_sparse.hpp"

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

static_assert(labelfuse::compose(format2_lengths, format2_names)("abc") == "three");
static_assert(format2_lengths == format1_lengths && format2_names == format1_names &&
              format2_reals == format1_reals);

TEST_CASE("format 2 finds keys in each kind of index") {
  for (const std::string_view key : format2_lengths.keys()) {
    CHECK(format2_lengths(std::string(key)) == key.size());
    CHECK_FALSE(format2_lengths.contains(std::string(key) + '~'));
  }
  for (int key = -5; key < 50; ++key) {
    CHECK(format2_counting(key) == (key >= -1 && key <= 2 ? key * 10 : 99));
    CHECK(format2_dense(key) == (key == 7 || key == -2 || key == 4 ? key * 10 : 99));
    CHECK(format2_sparse(key * 1000) == (key >= 0 && key < 40 ? key : -1));
    CHECK(format2_names(key) == format1_names(key));
  }
}

}  // namespace
}  // namespace stored_test
