// A header that release 2's `detach` wrote. Never generate it again: every release must read it.

#include <doctest/doctest.h>

#include <string>
#include <string_view>

#include "stored/detached.hpp"

namespace release2_stored_test {
namespace {

static_assert(shop::lookups::colour("blue") == -0x1.b4edd4p-2F);
static_assert(shop::lookups::size("?") == shop::lookups::size("medium"));

TEST_CASE("release 2's detached header names its tables, and finds their keys") {
  std::string visited;
  shop::lookups::for_each_table(
      [&](std::string_view column, std::string_view input, const auto& table) {
        visited += std::string(column) + ':' + std::string(input) + ' ';
        for (const auto [key, value] : table.entries()) CHECK(table(std::string(key)) == value);
        CHECK(!table.contains("unknown"));
      });
  CHECK(visited == "colour:colour_code size:size_code ");
  CHECK(shop::lookups::size(std::string("huge")) == 0x1.40bcfep-13F);
}

}  // namespace
}  // namespace release2_stored_test
