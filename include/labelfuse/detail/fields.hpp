#pragma once

// Pairs, tuples and arrays, which are checked and compared field by field.

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

template <class T>
inline constexpr bool is_fixed_array = false;
template <class Item, std::size_t N>
inline constexpr bool is_fixed_array<std::array<Item, N>> = true;

// A record is a pair or a tuple. Its constructors convert each field without any warning.
template <class T>
inline constexpr bool is_record = false;
template <class First, class Second>
inline constexpr bool is_record<std::pair<First, Second>> = true;
template <class... Fields>
inline constexpr bool is_record<std::tuple<Fields...>> = true;

template <class A, class B>
concept alike_records =
    is_record<A> && is_record<B> && std::tuple_size_v<A> == std::tuple_size_v<B>;

template <class Record>
using field_indices = std::make_index_sequence<std::tuple_size_v<Record>>;

template <std::size_t I, class Record>
using field_t = std::remove_cv_t<std::tuple_element_t<I, Record>>;

template <class T>
inline constexpr bool is_string_view = false;
template <class Unit, class Traits>
inline constexpr bool is_string_view<std::basic_string_view<Unit, Traits>> = true;

template <class T>
inline constexpr bool is_owning_string = false;
template <class Unit, class Traits, class Allocator>
inline constexpr bool is_owning_string<std::basic_string<Unit, Traits, Allocator>> = true;

// Whether a To that is made from a From views text that the From owns. A reference owns none.
template <class From, class To>
constexpr bool borrows_text() {
  using owner = std::remove_cv_t<From>;
  if constexpr (alike_records<owner, To>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (borrows_text<field_t<I, owner>, field_t<I, To>>() || ...);
    }(field_indices<To>{});
  } else {
    return is_owning_string<owner> && is_string_view<To>;
  }
}

// Does not compile if a table would keep a view of a temporary From.
template <class From, class To>
constexpr void refuse_to_dangle() {
  static_assert(!borrows_text<From, To>(),
                "labelfuse: the table would keep a view of a temporary string; give it a type that "
                "owns its text, such as std::wstring or a pair with a std::string");
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
