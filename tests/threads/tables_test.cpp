// Tables that are large enough for threads to share the work.

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "labelfuse/dynamic.hpp"
#include "threads/together.hpp"

namespace threads_test {
namespace {

using namespace labelfuse;

TEST_CASE("threads read one table, and share out large lookups") {
  std::vector<std::int64_t> codes(70'000);
  std::iota(codes.begin(), codes.end(), 0);
  std::vector<std::string> words;
  words.reserve(codes.size());
  for (std::int64_t& code : codes) words.push_back(std::to_string(code *= 7919));
  const encoder<std::string, std::int64_t> forward(words, codes, -1, on_repeat::unchecked);
  const encoder<std::int64_t, std::string> back(codes, words, "?", on_repeat::unchecked);
  const any_encoder dynamic = forward;
  CHECK(support::holds_on_four_threads([&] {
    std::vector<std::int64_t> found(words.size());
    forward.apply(words, found, threads{2});
    return found == codes && compose(threads{2}, forward, back)("7919") == "7919" &&
           dynamic.apply(words, threads{2}) == codes;
  }));
}

TEST_CASE("threads read and prepare one table") {
  std::vector<std::int64_t> keys(5'000);
  std::iota(keys.begin(), keys.end(), 0);
  for (std::int64_t& key : keys) key *= 7919;
  const encoder<std::int64_t, std::int64_t> same(keys, keys, -1);
  const auto shared = prepare(same);
  CHECK(support::holds_on_four_threads([&] {
    const auto own = prepare(same);
    return std::ranges::all_of(keys, [&](std::int64_t key) {
      return same(key) == key && own(key) == key && shared(key) == key && shared(key + 1) == -1;
    });
  }));
}

}  // namespace
}  // namespace threads_test
