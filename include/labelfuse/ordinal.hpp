#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "labelfuse/encoder.hpp"
#include "labelfuse/static/ordinal.hpp"

namespace labelfuse {

/// Numbers the distinct `items` from `options.base`.
/// Throws `error` if a vocabulary repeats a key, or a code does not fit V.
///
///     auto sizes = make_ordinal_encoder<std::string>({"S", "M"}, {.base = 1, .unknown = 0});
template <has_key_traits K, code_type V = std::int64_t,
          detail::range_of<K> Items = std::initializer_list<detail::listed_t<K>>>
LABELFUSE_API encoder<K, V> make_ordinal_encoder(Items&& items,
                                                 const ordinal_options<V>& options = {}) {
  using stored = detail::stored_t<K>;
  using key_set = detail::key_set<stored>;
  const auto given = detail::to_column<stored>(std::forward<Items>(items));
  const encoder<K, char> distinct(
      given.span(), std::vector<char>(given.size()), 0,
      options.order == key_order::vocabulary ? on_repeat::reject : on_repeat::keep_first);
  std::shared_ptr<const key_set> keys = detail::access::keys(distinct);
  if (options.order == key_order::sorted) {
    const auto& unsorted = keys->keys;
    auto entries = detail::first_entries(unsorted.size());
    std::sort(entries.begin(), entries.end(), [&](detail::entry_t a, detail::entry_t b) {
      return detail::sorts_before<detail::view_t<K>>(unsorted[a], unsorted[b]);
    });
    keys = key_set::of(detail::take_entries(unsorted, entries));
  }
  detail::check_codes<V>(options.base, distinct.size());
  detail::buffer<V> codes(distinct.size());
  for (std::size_t i = 0; i < codes.size(); ++i) codes[i] = detail::code_at<V>(options.base, i);
  return detail::access::make<encoder<K, V>>(keys, detail::column<V>(std::move(codes)),
                                             options.unknown);
}

}  // namespace labelfuse
