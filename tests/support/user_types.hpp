#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "labelfuse/labelfuse.hpp"

namespace support {

enum class colour : std::uint8_t { red, green, unknown };

// Without a default constructor.
struct point {
  constexpr point(int across, int up) : x(across), y(up) {}
  bool operator==(const point&) const = default;
  int x;
  int y;
};

struct colliding {
  std::string name;
};

// The four fusions that define the product. Each has `first`, `second`, and the fused `expected`.
namespace fusions {
using labelfuse::make_static_encoder;
using text = std::string_view;
using number = std::int64_t;

template <class First, class Second, class Fused>
struct fusion {
  First first;
  Second second;
  Fused expected;
};
template <class First, class Second, class Fused>
fusion(First, Second, Fused) -> fusion<First, Second, Fused>;

inline constexpr fusion text_to_number{
    make_static_encoder<text, text>({{"a", "C"}, {"b", "B"}, {"c", "A"}}, "_Unused"),
    make_static_encoder<text, number>({{"A", 1}, {"B", 2}, {"C", 3}}, -1),
    make_static_encoder<text, number>({{"a", 3}, {"b", 2}, {"c", 1}}, -1)};
inline constexpr fusion known_default{
    make_static_encoder<text, text>({{"a", "C"}, {"b", "B"}, {"c", "A"}}, "D"),
    make_static_encoder<text, text>({{"A", "a"}, {"B", "b"}, {"C", "c"}, {"D", "d"}}, "default"),
    make_static_encoder<text, text>({{"a", "c"}, {"b", "b"}, {"c", "a"}}, "d")};
inline constexpr fusion unknown_default{
    make_static_encoder<text, number>({{"a", 0}, {"b", 1}, {"c", 2}}, -1),
    make_static_encoder<number, text>({{2, "a"}, {1, "b"}, {0, "c"}}, "default"),
    make_static_encoder<text, text>({{"a", "c"}, {"b", "b"}, {"c", "a"}}, "default")};
inline constexpr fusion round_trip{
    make_static_encoder<text, number>({{"a", 3}, {"b", 2}, {"c", 1}}, -1),
    make_static_encoder<number, text>({{1, "a"}, {2, "b"}, {3, "c"}}, "d"),
    make_static_encoder<text, text>({{"a", "c"}, {"b", "b"}, {"c", "a"}}, "d")};

template <class Check>
constexpr bool all(const Check& check) {
  return check(text_to_number) && check(known_default) && check(unknown_default) &&
         check(round_trip);
}
}  // namespace fusions

template <class A, class B>
constexpr bool same_table(const A& a, const B& b) {
  return std::ranges::equal(a.keys(), b.keys()) && std::ranges::equal(a.values(), b.values()) &&
         a.fallback() == b.fallback();
}

}  // namespace support

template <>
struct labelfuse::key_traits<support::point> {
  static constexpr std::uint64_t hash(const support::point& key, std::uint64_t seed) {
    return hash_fields(seed, key.x, key.y);
  }
  static constexpr bool equal(const support::point& a, const support::point& b) { return a == b; }
};

template <>
struct labelfuse::key_traits<support::colliding> {
  static std::uint64_t hash(const support::colliding& /*key*/, std::uint64_t /*seed*/) { return 0; }
  static bool equal(const support::colliding& a, const support::colliding& b) {
    return a.name == b.name;
  }
};
