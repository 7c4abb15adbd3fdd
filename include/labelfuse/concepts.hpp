#pragma once

#include <concepts>
#include <ranges>
#include <type_traits>

#include "labelfuse/key_traits.hpp"

namespace labelfuse {

/// A type that can be a table's value.
template <class V>
concept table_value = std::is_object_v<V> && std::copyable<V>;

template <has_key_traits K, table_value V>
class encoder;

namespace detail::inline LABELFUSE_BUILD {

enum class table_kind : unsigned char { none, run_time, compile_time };

template <class T>
inline constexpr table_kind kind_of = table_kind::none;

template <class T>
concept static_table = kind_of<std::remove_cvref_t<T>> == table_kind::compile_time;

// A floating-point number would be cut off on its way to an integer key.
template <class From, class To>
concept usable_as = std::convertible_to<From, view_t<To>> &&
                    !(std::floating_point<std::remove_cvref_t<From>> && std::integral<To>);

template <class Range, class T>
concept range_of =
    std::ranges::input_range<Range> && usable_as<std::ranges::range_reference_t<Range>, T>;

template <class Range, class K, class V>
concept range_of_pairs =
    std::ranges::input_range<Range> && requires(std::ranges::range_value_t<Range> pair) {
      { pair.first } -> usable_as<K>;
      { pair.second } -> usable_as<V>;
    };

template <class Range, class K>
concept batch_input = std::ranges::random_access_range<Range> && std::ranges::sized_range<Range> &&
                      range_of<Range, K>;

template <class Range, class V>
concept batch_output =
    std::ranges::random_access_range<Range> && std::ranges::sized_range<Range> &&
    std::is_assignable_v<std::ranges::range_reference_t<Range>, const view_t<V>&>;

// Lets the library's own functions at the insides of an encoder.
struct access;

}  // namespace detail::inline LABELFUSE_BUILD

/// An `encoder` or a `static_encoder`.
template <class T>
concept table = detail::kind_of<std::remove_cvref_t<T>> != detail::table_kind::none;

}  // namespace labelfuse
