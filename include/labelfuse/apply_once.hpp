#pragma once

#include <concepts>
#include <cstddef>
#include <ranges>
#include <utility>

#include "labelfuse/detail/join.hpp"
#include "labelfuse/encoder.hpp"

namespace labelfuse {

/// The answers of `encoder<K, V>(keys, values, fallback).apply(inputs, outputs)`, for a table that
/// is needed only once. K and V are the ranges' item types, and V is a number. On millions of keys
/// it builds no index of them all, but copies the table and the inputs. That is faster unless
/// most inputs are a few keys, which an index would find in the cache. It throws what those two
/// calls would, and then leaves `outputs` as they were.
///
///     std::vector<std::string> sizes{"S", "M"};
///     std::vector<int> found(words.size());
///     labelfuse::apply_once(sizes, std::vector{36, 38}, -1, words, found);
template <std::ranges::random_access_range Keys, std::ranges::random_access_range Values,
          class K = detail::stored_t<std::ranges::range_value_t<Keys>>,
          detail::number V = std::ranges::range_value_t<Values>, detail::batch_input<K> Inputs,
          detail::batch_output<V> Outputs>
  requires has_key_traits<K> && std::ranges::sized_range<Keys> && std::ranges::sized_range<Values>
LABELFUSE_API void apply_once(
    Keys&& keys, Values&& values,
    const detail::fallback_t<std::ranges::range_value_t<Values>>& fallback, Inputs&& inputs,
    Outputs&& outputs, threads use = {}) {
  const auto count = [](auto& items) { return static_cast<std::size_t>(std::ranges::size(items)); };
  detail::check_sizes(count(keys), count(values));
  detail::check_batch_sizes(count(inputs), count(outputs));
  if constexpr (detail::plain_key<K> &&
                std::same_as<detail::stored_t<std::ranges::range_value_t<Inputs>>, K>) {
    if (detail::join_pays<K>(keys) &&
        detail::join_by_parts<K, V>(keys, values, fallback, inputs, outputs, use))
      return;
  }
  encoder<K, V>(std::forward<Keys>(keys), std::forward<Values>(values), fallback)
      .apply(inputs, outputs, use);
}

}  // namespace labelfuse
