#pragma once

// `zip` and `merge` for static encoders. <labelfuse/combine.hpp> adds those for all the others.

#include <concepts>
#include <cstddef>
#include <tuple>
#include <utility>

#include "labelfuse/concepts.hpp"
#include "labelfuse/static/compose.hpp"
#include "labelfuse/static_encoder.hpp"

namespace labelfuse {
namespace detail::inline LABELFUSE_BUILD {

template <class A, class B>
concept same_key_type = table<A> && std::same_as<view_t<key_of<A>>, view_t<key_of<B>>>;

template <class A, class B>
concept same_key_and_value_types =
    same_key_type<A, B> && std::same_as<view_t<value_of<A>>, view_t<value_of<B>>>;

// Key number `position`, counting through one table after another.
template <class First, class... Rest>
constexpr key_of<First> key_among(std::size_t position, const First& first, const Rest&... rest) {
  if constexpr (sizeof...(Rest) > 0) {
    if (position >= first.size()) return key_among(position - first.size(), rest...);
  }
  return first.keys()[position];
}

}  // namespace detail::inline LABELFUSE_BUILD

/// One encoder that answers for several: `zip(f, g)(x) == std::tuple(f(x), g(x))` for every `x`,
/// in one lookup. It has the keys of `first`, and then those that each later encoder adds.
/// Its capacity is the sum of theirs. It throws nothing of its own.
///
///     constexpr auto both = labelfuse::zip(weights, codes);
///     auto [weight, code] = both("a");
template <detail::static_table First, detail::static_table... Rest>
  requires(detail::same_key_type<Rest, First> && ...)
LABELFUSE_API constexpr auto zip(const First& first, const Rest&... rest) {
  using K = detail::key_of<First>;
  using V = std::tuple<detail::value_of<First>, detail::value_of<Rest>...>;
  const auto entry = [&](std::size_t position) {
    const K key = detail::key_among(position, first, rest...);
    return std::pair<K, V>(key, V(first(key), rest(key)...));
  };
  return detail::build_static<K, V, (First::capacity + ... + Rest::capacity)>(
      (first.size() + ... + rest.size()), entry, V(first.fallback(), rest.fallback()...),
      on_repeat::keep_first);
}

/// `base` with the entries of `patch`, whose value wins where both have a key. New keys come last,
/// and the fallback is that of `base`. Its capacity is the sum of theirs. It throws nothing of its
/// own.
///
///     constexpr auto rates = labelfuse::merge(standard_rates, exceptions);
template <detail::static_table Base, detail::static_table Patch>
  requires detail::same_key_and_value_types<Patch, Base>
LABELFUSE_API constexpr auto merge(const Base& base, const Patch& patch) {
  using K = detail::key_of<Base>;
  using V = detail::value_of<Base>;
  const auto entry = [&](std::size_t position) {
    if (position < base.size()) return std::pair<K, V>(base.entries()[position]);
    return std::pair<K, V>(patch.entries()[position - base.size()]);
  };
  return detail::build_static<K, V, Base::capacity + Patch::capacity>(
      base.size() + patch.size(), entry, base.fallback(), on_repeat::keep_last);
}

}  // namespace labelfuse
