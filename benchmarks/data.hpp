#pragma once

// Seeded keys of each kind.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

// A different, random-looking word for each number.
constexpr std::uint64_t scramble(std::uint64_t number) {
  number = (number + 1) * 0xD1342543DE82EF95ULL;
  number = (number ^ (number >> 29U)) * 0xAF251AF3B0F025B5ULL;
  return number ^ (number >> 32U);
}

// Letters, of a length from `shortest` to `longest`. The last six spell the number, shuffled, so
// that no two of the first 308 million are equal.
inline std::string word(std::uint64_t number, std::size_t shortest = 6, std::size_t longest = 24) {
  constexpr std::uint64_t six_letters = 308'915'776;
  std::string text(shortest + (scramble(number) % (longest - shortest + 1)), ' ');
  std::uint64_t digits = (number + 1) * 190'921'441 % six_letters;
  for (std::size_t at = text.size(), used = 0; at-- > 0; digits /= 26, ++used) {
    if (used % 6 == 0 && used > 0) digits = scramble(number ^ (at << 40U));
    text[at] = static_cast<char>('a' + (digits % 26));
  }
  return text;
}

// A kind of key: `key(n)` is distinct for each n.
template <class K>
struct key_kind {
  std::string name;
  K (*key)(std::uint64_t);
  bool shuffled = true;
};

// The keys 0 to size - 1.
template <class K>
std::vector<K> distinct_keys(const key_kind<K>& kind, std::size_t size) {
  std::vector<std::uint32_t> order(size);
  for (std::uint32_t at = 0; at < size; ++at) order[at] = at;
  if (kind.shuffled) std::shuffle(order.begin(), order.end(), std::mt19937(1));
  std::vector<K> keys;
  keys.reserve(size);
  for (const std::uint32_t number : order) keys.push_back(kind.key(number));
  return keys;
}

// Drawn from `distinct_keys`, but a tenth are unknown.
template <class K>
std::vector<K> queries_for(const key_kind<K>& kind, std::size_t size, std::size_t count,
                           unsigned seed = 2) {
  std::mt19937_64 random(seed);
  std::vector<K> queries;
  queries.reserve(count);
  while (queries.size() < count)
    queries.push_back(kind.key((random() % size) + (random() % 10 == 0 ? size : 0)));
  return queries;
}

template <class Range>
std::uint64_t digest(const Range& items) {
  std::uint64_t sum = 0;
  for (const auto& item : items) {
    if constexpr (std::is_convertible_v<decltype(item), std::string_view>) {
      sum = (sum * 31) + std::hash<std::string_view>()(item);
    } else {
      sum = (sum * 31) + static_cast<std::uint64_t>(item);
    }
  }
  return sum;
}

inline key_kind<std::string> strings() {
  return {"strings", [](std::uint64_t n) { return word(n); }};
}
inline key_kind<std::int64_t> sparse() {
  return {"sparse_int64", [](std::uint64_t n) { return static_cast<std::int64_t>(scramble(n)); }};
}
inline key_kind<std::int64_t> dense() {
  return {"dense_int64", [](std::uint64_t n) { return static_cast<std::int64_t>(n); }};
}

}  // namespace bench
