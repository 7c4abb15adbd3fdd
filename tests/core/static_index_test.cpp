// The indexes of static encoders. They are built here at run time, by the code that a compiler
// runs.

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <string_view>

#include "labelfuse/static.hpp"

namespace static_index_test {
namespace {

enum class letter : char {};
enum class colour : std::uint8_t { red = 3, green, blue };

}  // namespace
}  // namespace static_index_test

// Ignores case, and does not promise not to throw.
template <>
struct labelfuse::key_traits<static_index_test::letter> {
  using letter = static_index_test::letter;
  static constexpr int folded(letter key) { return static_cast<int>(key) | 32; }
  static constexpr std::uint64_t hash(letter key, std::uint64_t seed) {
    return hash_fields(seed, folded(key));
  }
  static constexpr bool equal(letter a, letter b) { return folded(a) == folded(b); }
};

namespace static_index_test {
namespace {

using labelfuse::make_static_ordinal_encoder;

constexpr auto letters = make_static_ordinal_encoder<letter>({letter{'a'}, letter{'b'}});
static_assert(letters(letter{'B'}) == 1 && !noexcept(letters(letter{})));
constexpr auto colours = make_static_ordinal_encoder<colour>({colour::blue, colour::red});
static_assert(colours(colour::red) == 1 && colours(colour::green) == -1);
static_assert(noexcept(colours(colour::red)) && noexcept(colours.find(colour::red)));
constexpr auto words = make_static_ordinal_encoder<std::string_view>({"a"});
static_assert(noexcept(words(std::string_view())) && noexcept(words.contains(std::string_view())));
static_assert(!labelfuse::make_static_character_encoder("", {.markers = false}).contains(""));

template <class K, std::size_t N>
bool finds_just(const std::array<K, N>& keys) {
  const auto table = make_static_ordinal_encoder(keys);
  for (const K key : keys) {
    for (const std::uint64_t step : {0ULL, 1ULL, ~0ULL, 128ULL, 1ULL << 32U, 1ULL << 63U}) {
      const auto query = static_cast<K>(static_cast<std::uint64_t>(key) + step);
      const auto place = std::find(keys.begin(), keys.end(), query) - keys.begin();
      const bool is_known = place < keys.end() - keys.begin();
      if (table(query) != (is_known ? place : -1)) return false;
      if (table.find(query).has_value() != is_known) return false;
    }
  }
  return true;
}

TEST_CASE("static integer keys that count up, are dense, or are spaced in any way") {
  std::mt19937 random(1);
  // The last two are Fibonacci numbers, which crowd the groups of a golden-ratio hash.
  for (const std::uint64_t stride : {1ULL, ~0ULL, 2ULL, 3ULL, 4ULL, 1000ULL, 1ULL << 32U,
                                     1ULL << 55U, 832040ULL, 1548008755920ULL}) {
    for (const std::uint64_t first : {0ULL, ~0ULL - 100, (1ULL << 63U) - 100}) {
      CAPTURE(stride);
      CAPTURE(first);
      std::array<std::int64_t, 257> keys{};
      for (std::size_t at = 0; at < keys.size(); ++at)
        keys[at] = static_cast<std::int64_t>(first + (at * stride));
      CHECK(finds_just(keys));
      std::shuffle(keys.begin(), keys.end(), random);
      CHECK(finds_just(keys));
    }
  }
  using limits = std::numeric_limits<std::int64_t>;
  CHECK(finds_just(std::array<std::int64_t, 3>{0, limits::min(), limits::max()}));
  CHECK(finds_just(std::array<std::int8_t, 3>{127, -128, 0}));
  CHECK(finds_just(std::array<std::int8_t, 3>{1, -2, 0}));
}

TEST_CASE("a static string key differs from every change of one byte, whatever the other lengths") {
  for (std::size_t size = 1; size <= 40; ++size) {
    for (const std::size_t other_size : {0U, 4U, 8U, 16U, 24U, 40U}) {
      const std::string key(size, 'k');
      const std::string other(other_size, 'o');
      const auto table = make_static_ordinal_encoder(std::array<std::string_view, 2>{key, other});
      bool right = table(std::string(key)) == 0 && table(other) == 1 && table(key + 'k') == -1;
      for (std::size_t at = 0; at < size; ++at) {
        std::string changed = key;
        changed[at] = 'j';
        // The comparison is asked directly too, because the hash refuses most of these first.
        right = right && table(changed) == -1 &&
                !labelfuse::detail::is_same_string(key, changed,
                                                   labelfuse::detail::lengths_of(table.keys(), 2));
      }
      CAPTURE(size);
      CAPTURE(other_size);
      CHECK(right);
    }
  }
}

}  // namespace
}  // namespace static_index_test
