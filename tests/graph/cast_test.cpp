// The one Cast, which both fusion and the compiler use, beside the conversions of C++.

#include "labelfuse/ir/cast.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "support/expect.hpp"

namespace cast_test {
namespace {

using namespace support;
namespace detail = labelfuse::detail;
using detail::word;
using enum data_type;

constexpr std::array number_types{boolean, int8,   int16,  int32,   int64,  uint8,
                                  uint16,  uint32, uint64, float32, float64};

// Each power of two, its neighbours and their negatives, as near as the type has them. The sum with
// 2^39 and 1 is rounded rightly to a float only if its last bit is kept.
template <class T>
std::vector<T> edges() {
  std::vector<T> all;
  for (int power = 0; power < 66; ++power) {
    if constexpr (std::is_floating_point_v<T>) {
      const T real = std::ldexp(T{1}, power - 1);
      all.insert(all.end(), {real, -real, std::nextafter(real, T{0}), -real - 1});
    } else if (power < 64) {
      const std::uint64_t bit = std::uint64_t{1} << power;
      for (const std::uint64_t each : {bit, bit - 1, 0 - bit, bit + (bit >> 24U) + 1})
        all.push_back(static_cast<T>(each));
    }
  }
  if constexpr (std::is_floating_point_v<T>)
    all.insert(all.end(), {-T{0}, std::numeric_limits<T>::infinity(), T{not_a_number}});
  return all;
}

template <class To, class From>
std::optional<word> in_cpp(From number) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    if (!detail::has_room_for<To>(std::trunc(number))) return {};
  }
  return detail::to_word(static_cast<To>(number));
}

TEST_CASE("a Cast between numbers gives what C++ gives, wherever that is defined") {
  for (const data_type from : number_types) {
    for (const data_type to : number_types) {
      CAPTURE(labelfuse::type_name(from));
      CAPTURE(labelfuse::type_name(to));
      std::size_t wrong = 0;
      detail::with_number_type(from, [&]<class From>(From /*type*/) {
        for (const From number : edges<From>()) {
          const std::optional<word> wanted = detail::with_number_type(
              to, [&]<class To>(To /*type*/) { return in_cpp<To>(number); });
          if (detail::cast_word(from, detail::to_word(number), to) != wanted) ++wrong;
        }
      });
      CHECK(wrong == 0);
    }
  }
}

TEST_CASE("a Cast reads as much of a text as is a number, and a rewrite only plain integers") {
  const raw_column items = texts({"12", " 7x", "2.5", "300", "x"});
  CHECK(detail::run_cast(items, int16).words[1] == 7);
  CHECK(detail::run_cast(items, float32).words[2] == detail::to_word(2.5F));
  CHECK(detail::first_uncastable(items, int16) == 4);
  CHECK(detail::first_uncastable(items, int8) == 3);
  CHECK(detail::first_uncastable(texts({"1e999"}), float32) == 0);
  CHECK(detail::cast_column(items.first(1), int16));
  CHECK_FALSE(detail::cast_column(items.first(2), int16));
  CHECK(detail::run_cast(floats({0.1F}), string).strings[0] == "0.1");
}

}  // namespace
}  // namespace cast_test
