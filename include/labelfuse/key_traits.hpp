#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "labelfuse/detail/bytes.hpp"
#include "labelfuse/detail/hash.hpp"

namespace labelfuse {
namespace detail {

// The traits of pairs, tuples, arrays and the other string types. They are the base of key_traits,
// not specialisations of it, so a user's own for those types win and are never ambiguous.
template <class K>
struct standard_key_traits {};

}  // namespace detail

/// How a key hashes and compares. Integers, enums, floats and the standard strings are built in,
/// and so are pairs, tuples and arrays of keys. For your own type, specialise it with these two
/// functions, `constexpr` if a static encoder needs them:
///
///     static std::uint64_t hash(const K& key, std::uint64_t seed);  // see hash_fields
///     static bool equal(const K& a, const K& b);
///
/// If both are `noexcept`, so are the lookups of a static encoder.
template <class K>
struct key_traits : detail::standard_key_traits<K> {};

namespace detail::inline LABELFUSE_BUILD {

template <class T>
concept text = std::same_as<T, std::string> || std::same_as<T, std::string_view>;

template <class T>
concept integer_like = (std::integral<T> || std::is_enum_v<T>) && sizeof(T) <= 8;

template <class T>
concept ieee_float = std::same_as<T, float> || std::same_as<T, double>;

// Strings are stored packed, so they are handed out and taken in as views.
template <class T>
using view_t = std::conditional_t<text<T>, std::string_view, T>;
template <class T>
using stored_t = std::conditional_t<text<T>, std::string, T>;
template <class T>
using reference_t = std::conditional_t<text<T> || std::is_scalar_v<T>, view_t<T>, const T&>;

// One word for all NaNs and one for both zeros. Tested on the bits, to hold under -ffast-math.
constexpr std::uint64_t canonical_bits(double number) {
  constexpr std::uint64_t infinity = 0x7FF0000000000000ULL;
  const auto bits = std::bit_cast<std::uint64_t>(number);
  const std::uint64_t magnitude = bits << 1U >> 1U;
  if (magnitude > infinity) return infinity + 1;
  return magnitude == 0 ? 0 : bits;
}

}  // namespace detail::inline LABELFUSE_BUILD

template <detail::integer_like K>
struct key_traits<K> {
  using built_in_number = K;  // not public

  static constexpr std::uint64_t hash(K key, std::uint64_t seed) noexcept {
    return detail::hash_word(static_cast<std::uint64_t>(key), seed);
  }
  static constexpr bool equal(K a, K b) noexcept { return a == b; }
};

/// Every NaN is the same key, and so are +0 and -0, as in ONNX Runtime's LabelEncoder 4.
template <detail::ieee_float K>
struct key_traits<K> {
  using built_in_number = K;  // not public

  static constexpr std::uint64_t hash(K key, std::uint64_t seed) noexcept {
    return detail::hash_word(detail::canonical_bits(key), seed);
  }
  static constexpr bool equal(K a, K b) noexcept {
    return detail::canonical_bits(a) == detail::canonical_bits(b);
  }
};

/// Strings match by their bytes.
template <detail::text K>
struct key_traits<K> {
  LABELFUSE_INLINE static constexpr std::uint64_t hash(std::string_view key,
                                                       std::uint64_t seed) noexcept {
    return detail::hash_bytes(key.data(), key.size(), seed);
  }
  LABELFUSE_INLINE static constexpr bool equal(std::string_view a, std::string_view b) noexcept {
    return detail::same_bytes(a, b);
  }
};

/// A type that can be a key. If this fails for your type, specialise `labelfuse::key_traits`.
template <class K>
concept has_key_traits = std::copy_constructible<K> && requires(const K& key) {
  { key_traits<K>::hash(key, std::uint64_t{}) } -> std::convertible_to<std::uint64_t>;
  { key_traits<K>::equal(key, key) } -> std::convertible_to<bool>;
};

namespace detail::inline LABELFUSE_BUILD {

template <class K>
concept nothrow_key = requires(const K& key, std::uint64_t seed) {
  { key_traits<K>::hash(key, seed) } noexcept;
  { key_traits<K>::equal(key, key) } noexcept;
};

}  // namespace detail::inline LABELFUSE_BUILD

/// The hash of a struct's fields, for `key_traits<K>::hash`. It throws only if a field's own traits
/// do.
///
///     std::uint64_t hash = hash_fields(seed, key.row, key.column);
template <has_key_traits... Fields>
constexpr std::uint64_t hash_fields(std::uint64_t seed, const Fields&... fields) noexcept(
    (detail::nothrow_key<Fields> && ...)) {
  ((seed = key_traits<Fields>::hash(fields, seed)), ...);
  return seed;
}

namespace detail {

// Each field hashes and compares by its own traits.
template <class K, class... Fields>
struct field_traits {
  static constexpr std::uint64_t hash(const K& key,
                                      std::uint64_t seed) noexcept((nothrow_key<Fields> && ...)) {
    return std::apply([seed](const Fields&... fields) { return hash_fields(seed, fields...); },
                      key);
  }
  static constexpr bool equal(const K& a, const K& b) noexcept((nothrow_key<Fields> && ...)) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return (key_traits<Fields>::equal(std::get<I>(a), std::get<I>(b)) && ...);
    }(std::index_sequence_for<Fields...>{});
  }
};

template <has_key_traits First, has_key_traits Second>
struct standard_key_traits<std::pair<First, Second>>
    : field_traits<std::pair<First, Second>, First, Second> {};

template <has_key_traits... Fields>
struct standard_key_traits<std::tuple<Fields...>> : field_traits<std::tuple<Fields...>, Fields...> {
};

template <has_key_traits Item, std::size_t N>
struct standard_key_traits<std::array<Item, N>> {
  static constexpr std::uint64_t hash(const std::array<Item, N>& key,
                                      std::uint64_t seed) noexcept(nothrow_key<Item>) {
    for (const Item& item : key) seed = key_traits<Item>::hash(item, seed);
    return seed;
  }
  static constexpr bool equal(const std::array<Item, N>& a,
                              const std::array<Item, N>& b) noexcept(nothrow_key<Item>) {
    for (std::size_t at = 0; at != N; ++at) {
      if (!key_traits<Item>::equal(a[at], b[at])) return false;
    }
    return true;
  }
};

// Strings match by their code units. One with its own std::char_traits may mean something else,
// so it has no traits here.
template <std::integral Unit>
struct standard_key_traits<std::basic_string_view<Unit>> {
  static constexpr std::uint64_t hash(std::basic_string_view<Unit> key,
                                      std::uint64_t seed) noexcept {
    if constexpr (std::same_as<Unit, char>) {
      return hash_bytes(key.data(), key.size(), seed);
    } else {
      // A constant expression cannot read these as bytes, so they are shifted into words.
      constexpr std::size_t per_word = 8 / sizeof(Unit);
      seed = hash_word(key.size(), seed);
      for (std::size_t start = 0; start < key.size(); start += per_word) {
        std::uint64_t units = 0;
        for (std::size_t at = 0; at < per_word && start + at < key.size(); ++at) {
          const std::uint64_t unit = static_cast<std::make_unsigned_t<Unit>>(key[start + at]);
          units |= unit << (8 * sizeof(Unit) * at);
        }
        seed = hash_word(units, seed);
      }
      return seed;
    }
  }
  static constexpr bool equal(std::basic_string_view<Unit> a,
                              std::basic_string_view<Unit> b) noexcept {
    return a == b;
  }
};

template <std::integral Unit, class Allocator>
struct standard_key_traits<std::basic_string<Unit, std::char_traits<Unit>, Allocator>>
    : standard_key_traits<std::basic_string_view<Unit>> {};

}  // namespace detail

namespace detail::inline LABELFUSE_BUILD {

// Keys that are equal when their words are. An enum with traits of a user's own is not one.
template <class K>
concept word_key = std::same_as<typename key_traits<K>::built_in_number, K>;

// Keys for which no user's code decides what is equal.
template <class K>
concept plain_key = word_key<K> || text<K>;

template <word_key K>
LABELFUSE_INLINE constexpr std::uint64_t key_word(K key) {
  if constexpr (ieee_float<K>) {
    return canonical_bits(key);
  } else {
    return static_cast<std::uint64_t>(key);
  }
}

// The index takes its bucket from the high bits, which a user's hash may leave empty.
template <class K>
LABELFUSE_INLINE constexpr std::uint64_t hash_key(reference_t<K> key, std::uint64_t seed) {
  if constexpr (text<K> || std::is_arithmetic_v<K>) {
    return key_traits<K>::hash(key, seed);
  } else {
    return hash_word(key_traits<K>::hash(key, seed), seed);
  }
}

}  // namespace detail::inline LABELFUSE_BUILD
}  // namespace labelfuse
