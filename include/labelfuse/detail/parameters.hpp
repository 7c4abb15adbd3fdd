#pragma once

// The types of the parameters that take keys and values. Each sees its argument before C++ has
// converted it, and so can make the checks of fit.hpp.

#include <concepts>
#include <cstddef>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "labelfuse/detail/fields.hpp"
#include "labelfuse/detail/fit.hpp"
#include "labelfuse/key_traits.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A parameter that takes a key to look up, in any type that converts to the number type K. `held`
// says whether K holds it; if not, the key is unknown.
template <class K>
struct number_query {
  constexpr number_query() = default;
  template <std::convertible_to<K> From>
  LABELFUSE_INLINE constexpr number_query(const From& given) noexcept(
      std::is_nothrow_convertible_v<const From&, K>)
      : held(fits<K>(given)), key(held ? static_cast<K>(given) : K{}) {}

  bool held = true;
  K key{};
};

// Keys whose queries have `held` and `key`.
template <class K>
concept checked_key = number<K> || is_record<K>;

template <class K, class Indices = field_indices<K>>
struct record_query;

template <class Field>
struct field_query {
  using type = std::conditional_t<number<Field>, number_query<Field>, Field>;
};
template <class Field>
  requires is_record<Field>
struct field_query<Field> {
  using type = const record_query<Field>&;
};

// The same for a pair or a tuple, which is held if each field is. A K is not copied.
template <class K, std::size_t... I>
struct record_query<K, std::index_sequence<I...>> {
  constexpr record_query()
    requires(sizeof...(I) > 0 && std::default_initializable<K>)
      : made(std::in_place), key(*made) {}
  constexpr record_query(typename field_query<field_t<I, K>>::type... fields) noexcept(
      std::is_nothrow_copy_constructible_v<K>)
      : held((is_held<field_t<I, K>>(fields) && ...)),
        made(std::in_place, key_in<field_t<I, K>>(fields)...),
        key(*made) {}

  template <std::same_as<K> From>
  constexpr record_query(const From& given) noexcept : key(given) {}
  template <std::convertible_to<K> From>
    requires(!std::same_as<From, K> && alike_records<From, K>)
  constexpr record_query(const From& given) : record_query(std::get<I>(given)...) {}
  // Among others, the one field of a tuple comes this way.
  template <std::convertible_to<K> From>
    requires(!alike_records<From, K>)
  constexpr record_query(const From& given)
      : held((fits<field_t<I, K>>(given) && ...)), made(std::in_place, given), key(*made) {}

  record_query(const record_query&) = delete;
  record_query& operator=(const record_query&) = delete;
  ~record_query() = default;

  bool held = true;
  std::optional<K> made;
  const K& key;  // NOLINT(*-const-or-ref-data-members): this is only ever a parameter

 private:
  template <class Field>
  static constexpr bool is_held([[maybe_unused]] const auto& field) {
    if constexpr (checked_key<Field>) {
      return field.held;
    } else {
      return true;
    }
  }

  template <class Field>
  static constexpr decltype(auto) key_in(auto& field) {
    if constexpr (checked_key<Field>) {
      return (field.key);
    } else {
      return std::move(field);
    }
  }
};

template <class K>
using query_t = typename std::conditional_t<checked_key<K>, field_query<K>,
                                            std::type_identity<reference_t<K>>>::type;

// A parameter that takes a fallback, in any type that converts to the number type V. -1 is the
// usual way to write the largest value of an unsigned type, so it passes.
template <class V>
struct number_fallback {
  constexpr number_fallback() = default;
  template <std::convertible_to<V> From>
  constexpr number_fallback(const From& given) {
    if constexpr (std::signed_integral<From> && std::unsigned_integral<V>) {
      value = given == -1 ? static_cast<V>(given) : fitted<V>(given);
    } else {
      value = fitted<V>(given);
    }
  }
  constexpr operator V() const { return value; }

  V value{};
};

template <class V>
using fallback_t = std::conditional_t<number<V>, number_fallback<V>, view_t<V>>;

// A parameter that takes a key or value in a braced list.
template <class T>
struct listed_number {
  constexpr listed_number() = default;
  template <std::convertible_to<T> From>
  constexpr listed_number(const From& given) : value(fitted<T>(given)) {}
  constexpr operator T() const { return value; }

  T value{};
};

template <class View>
struct listed_view : View {
  using View::View;
  template <std::convertible_to<View> From>
  constexpr listed_view(From&& given) : View(std::forward<From>(given)) {
    refuse_to_dangle<From, View>();
  }
};

template <class T, class Indices = field_indices<T>>
struct listed_record;

template <class T>
struct listed_field {
  using type = std::conditional_t<number<T>, listed_number<T>,
                                  std::conditional_t<is_string_view<T>, listed_view<T>, T>>;
};
template <class T>
  requires is_record<T> && (std::tuple_size_v<T> > 0)
struct listed_field<T> {
  using type = listed_record<T>;
};

template <class T, std::size_t... I>
struct listed_record<T, std::index_sequence<I...>> : T {
  constexpr listed_record() = default;
  constexpr listed_record(const typename listed_field<field_t<I, T>>::type&... fields)
      : T(static_cast<const field_t<I, T>&>(fields)...) {}
  template <std::convertible_to<T> From>
  constexpr listed_record(const From& given) : T(fitted<T>(given)) {
    // The one field of a tuple comes this way too.
    if constexpr (!alike_records<From, T>) (check_fit<field_t<I, T>>(given), ...);
  }
  template <std::convertible_to<T> From>
    requires(borrows_text<From, T>())
  constexpr listed_record(From&& given) : T(std::forward<From>(given)) {
    refuse_to_dangle<From, T>();
  }
};

template <class T>
using listed_t = std::conditional_t<text<T>, std::string_view, typename listed_field<T>::type>;

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
