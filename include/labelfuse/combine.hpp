#pragma once

// `zip` and `merge` where an encoder owns its table. Both have two steps: unite the keys, which
// looks up only the later table's, and then write each table's values at its keys' places.

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "labelfuse/encoder.hpp"
#include "labelfuse/static/combine.hpp"

namespace labelfuse {
namespace detail::inline LABELFUSE_BUILD {

// The same function as a run-time encoder in which no key repeats.
template <class Table>
auto with_distinct_keys(const Table& source) {
  using owned = encoder<stored_t<key_of<Table>>, stored_t<value_of<Table>>>;
  if constexpr (!static_table<Table>) {
    if (access::keys(source)->index.repeats().empty())
      return access::make<owned>(access::keys(source), access::values(source).listed,
                                 source.fallback());
  }
  return owned(source.keys(), source.values(), source.fallback(), on_repeat::keep_first);
}

// `head`, and then the items of `tail` at these entries.
template <class T>
column<T> extended(span_t<T> head, span_t<T> tail, std::span<const entry_t> entries) {
  check_entry_count(head.size() + entries.size());
  column_builder<T> all;
  all.reserve(head.size() + entries.size());
  if constexpr (text<T>) {
    all.bytes.reserve(head.bytes() + tail.bytes());
    all.append(head, head.size());
  } else {
    for (const T& item : head) all.push_back(item);
  }
  for (const entry_t entry : entries) all.push_back(tail[entry]);
  return column<T>(std::move(all));
}

// Adds the keys of `other` to `united`, which keeps its index if none is new. Returns the place of
// each of them in `united`. Precondition: neither repeats a key.
template <class K>
buffer<entry_t> unite(std::shared_ptr<const key_set<K>>& united, const key_set<K>& other) {
  if (united.get() == &other) return first_entries(other.keys.size());
  const auto known = static_cast<entry_t>(united->keys.size());
  buffer<entry_t> places = united->index.locate_all(other.keys.span());
  buffer<entry_t> added(places.size());
  entry_t count = 0;
  for (entry_t entry = 0; entry < places.size(); ++entry) {
    // New keys come at random, so nothing here branches on them.
    const entry_t found = places[entry];
    places[entry] = (std::min)(found, known + count);
    added[count] = entry;
    count += found == no_entry ? 1U : 0U;
  }
  if (count > 0) {
    united =
        key_set<K>::of(extended<K>(united->keys.span(), other.keys.span(), {added.data(), count}));
  }
  return places;
}

// Values that can be overwritten in any order. A tuple of numbers is not trivially copyable only
// because of its assignment, so it can have a buffer's huge pages too.
template <class T>
using draft_values = std::conditional_t<std::is_trivially_copy_constructible_v<T> &&
                                            std::is_trivially_destructible_v<T>,
                                        buffer<T>, std::vector<T>>;

// Sets `field(draft[places[i]]) = values[i]`.
template <class Draft, class Values, class Field>
void scatter(Draft& draft, const buffer<entry_t>& places, Values values, const Field& field) {
  auto* to = draft.data();
  pipeline(
      places.size(), [&](std::size_t i) LABELFUSE_INLINE_LAMBDA { prefetch(to + places[i]); },
      [&](std::size_t i) LABELFUSE_INLINE_LAMBDA { field(to[places[i]]) = values[i]; });
}

template <std::size_t I>
struct field_at {
  auto& operator()(auto& fields) const { return std::get<I>(fields); }
};

template <class K, class V, class... Rest, std::size_t... I>
auto zip_distinct(std::index_sequence<I...> /*rest*/, const encoder<K, V>& first,
                  const Rest&... rest) {
  using values = std::tuple<V, value_of<Rest>...>;
  auto keys = access::keys(first);
  // Braces, because they run their items in order.
  [[maybe_unused]] const std::array<buffer<entry_t>, sizeof...(Rest)> places{
      unite(keys, *access::keys(rest))...};
  const values fallback(first.fallback(), rest.fallback()...);
  draft_values<values> draft;
  draft.reserve(keys->keys.size());
  for (const auto& value : first.values())
    draft.push_back(values(value, std::get<I + 1>(fallback)...));
  while (draft.size() < keys->keys.size()) draft.push_back(fallback);
  (scatter(draft, places[I], rest.values(), field_at<I + 1>{}), ...);
  return access::make<encoder<K, values>>(keys, column<values>(std::move(draft)), fallback);
}

template <class K, class V>
encoder<K, V> merge_distinct(const encoder<K, V>& base, const encoder<K, V>& patch) {
  auto keys = access::keys(base);
  const buffer<entry_t> places = unite(keys, *access::keys(patch));
  draft_values<view_t<V>> draft;
  draft.reserve(keys->keys.size());
  for (const auto& value : base.values()) draft.push_back(value);
  while (draft.size() < keys->keys.size()) draft.push_back(base.fallback());
  scatter(draft, places, patch.values(), [](view_t<V>& whole) -> view_t<V>& { return whole; });
  if constexpr (text<V>) {
    return access::make<encoder<K, V>>(keys, to_column<V>(draft), base.fallback());
  } else {
    return access::make<encoder<K, V>>(keys, column<V>(std::move(draft)), base.fallback());
  }
}

}  // namespace detail::inline LABELFUSE_BUILD

/// One encoder that answers for several: `zip(f, g)(x) == std::tuple(f(x), g(x))` for every `x`,
/// in one lookup. It has the keys of `first`, and then those that each later encoder adds. In the
/// tuple, a string is a `std::string`. Throws `error` past `max_entries`.
///
///     auto [weight, code] = labelfuse::zip(weights, codes)("a");
template <table First, table... Rest>
  requires(detail::same_key_type<Rest, First> && ...) &&
          (!(detail::static_table<First> && ... && detail::static_table<Rest>))
LABELFUSE_API auto zip(const First& first, const Rest&... rest) {
  return detail::zip_distinct(std::index_sequence_for<Rest...>{}, detail::with_distinct_keys(first),
                              detail::with_distinct_keys(rest)...);
}

/// `base` with the entries of `patch`, whose value wins where both have a key. New keys come last,
/// and the fallback is that of `base`. If no key is new, the result shares the keys and the index
/// of `base`. Throws `error` past `max_entries`.
///
///     auto rates = labelfuse::merge(standard_rates, exceptions);
template <table Base, table Patch>
  requires detail::same_key_and_value_types<Patch, Base> &&
           (!(detail::static_table<Base> && detail::static_table<Patch>))
LABELFUSE_API auto merge(const Base& base, const Patch& patch) {
  return detail::merge_distinct(detail::with_distinct_keys(base),
                                detail::with_distinct_keys(patch));
}

}  // namespace labelfuse
