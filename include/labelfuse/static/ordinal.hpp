#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "labelfuse/detail/codes.hpp"
#include "labelfuse/static_encoder.hpp"

namespace labelfuse {

/// The order in which an ordinal encoder numbers its keys.
enum class key_order : std::uint8_t {
  vocabulary,  ///< as given; a repeat is an error
  first_seen,  ///< the items are data: by first occurrence
  sorted,      ///< the items are data: ascending, strings by their bytes and NaN last
};

/// scikit-learn's codes by default. ML.NET's keys are `{.base = 1, .unknown = 0}`.
template <code_type V = std::int64_t>
struct ordinal_options {
  std::int64_t base = 0;
  V unknown = static_cast<V>(-1);
  key_order order = key_order::vocabulary;
};

namespace detail::inline LABELFUSE_BUILD {

[[noreturn]] inline void sorted_keys_need_operator_less() {
  fail_without_heap("key_order::sorted needs a key type with operator<");
}

template <class K>
constexpr bool sorts_before(const K& a, const K& b) {
  if constexpr (ieee_float<K>) {
    constexpr K nan = std::numeric_limits<K>::quiet_NaN();
    return !key_traits<K>::equal(a, nan) && (key_traits<K>::equal(b, nan) || a < b);
  } else if constexpr (requires { a < b; }) {
    return a < b;
  } else {
    sorted_keys_need_operator_less();
  }
}

template <class K, class V, std::size_t N, class Items>
constexpr auto static_ordinal(const Items& items, std::size_t count,
                              const ordinal_options<V>& options) {
  static_keys<K, N> distinct{fixed_column<K, N>::blank(items[0])};
  for (std::size_t i = 0; i < count; ++i) {
    if (distinct.insert(items[i]) != i && options.order == key_order::vocabulary) {
      a_key_is_repeated_remove_it_or_pass_on_repeat(i);
    }
  }
  check_codes<V>(options.base, distinct.size);
  K* keys = distinct.keys.items;
  if (options.order == key_order::sorted) std::sort(keys, keys + distinct.size, sorts_before<K>);
  const auto entry = [&](std::size_t i) { return std::pair(keys[i], code_at<V>(options.base, i)); };
  return build_static<K, V, N>(distinct.size, entry, options.unknown, on_repeat::reject);
}

}  // namespace detail::inline LABELFUSE_BUILD

/// Numbers the distinct `items` of a braced list from `options.base`. If a vocabulary repeats a
/// key, or a code does not fit V, it does not compile, or at run time throws `error`.
///
///     static_assert(make_static_ordinal_encoder<std::string_view>({"S", "M"})("M") == 1);
template <has_key_traits K, code_type V = std::int64_t, std::size_t N>
LABELFUSE_API constexpr auto make_static_ordinal_encoder(
    const detail::braced_list<detail::written_t<K>, N>& items,
    const ordinal_options<V>& options = {}) {
  return detail::static_ordinal<detail::view_t<K>, V, N>(items, N, options);
}

/// The same from an array.
template <has_key_traits K, code_type V = std::int64_t, std::size_t N>
LABELFUSE_API constexpr auto make_static_ordinal_encoder(const std::array<K, N>& items,
                                                         const ordinal_options<V>& options = {}) {
  return detail::static_ordinal<detail::view_t<K>, V, N>(items, N, options);
}

/// The encoder from values back to keys; static if `forward` is.
/// Under `reject`, throws `error` if two keys have the same value.
///
///     auto names = invert(codes, "?");
template <table Table>
  requires has_key_traits<typename Table::value_type>
LABELFUSE_API constexpr auto invert(const Table& forward,
                                    const detail::fallback_t<typename Table::key_type>& fallback,
                                    on_repeat policy = on_repeat::reject) {
  using K = typename Table::key_type;
  using V = typename Table::value_type;
  if constexpr (detail::static_table<Table>) {
    const auto& keys = detail::access::keys(forward).keys;
    const auto& values = detail::access::values(forward);
    return detail::build_static<V, K, Table::capacity>(
        forward.size(), [&](std::size_t i) { return std::pair<V, K>(values[i], keys[i]); },
        fallback, policy);
  } else {
    return encoder<V, K>(forward.values(), forward.keys(), fallback, policy);
  }
}

}  // namespace labelfuse
