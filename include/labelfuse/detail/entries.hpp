#pragma once

// What typed and static encoders share: their entries as a range, and their equality.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

#include "labelfuse/concepts.hpp"
#include "labelfuse/detail/fields.hpp"
#include "labelfuse/key_traits.hpp"

namespace labelfuse::detail {

// Pairs of a key and its value. `Holder` is an encoder, or a pointer to a static one.
template <class Holder, class K, class V>
class entry_range {
 public:
  using value_type = std::pair<reference_t<K>, reference_t<V>>;

  class iterator {
   public:
    using value_type = entry_range::value_type;
    using reference = value_type;
    using pointer = void;
    using difference_type = std::ptrdiff_t;
    using iterator_category = std::forward_iterator_tag;

    constexpr iterator() = default;
    constexpr iterator(const entry_range* range, std::size_t entry)
        : range_(range), entry_(entry) {}

    constexpr reference operator*() const { return (*range_)[entry_]; }
    constexpr iterator& operator++() { return *this = {range_, entry_ + 1}; }
    constexpr iterator operator++(int) { return {range_, entry_++}; }
    friend constexpr bool operator==(iterator a, iterator b) { return a.entry_ == b.entry_; }

   private:
    const entry_range* range_ = nullptr;
    std::size_t entry_ = 0;
  };

  constexpr explicit entry_range(const Holder& holder) : holder_(holder) {}

  constexpr value_type operator[](std::size_t entry) const {
    return {source().keys()[entry], source().values()[entry]};
  }
  [[nodiscard]] constexpr std::size_t size() const { return source().size(); }
  [[nodiscard]] constexpr iterator begin() const { return {this, 0}; }
  [[nodiscard]] constexpr iterator end() const { return {this, size()}; }

 private:
  [[nodiscard]] constexpr const auto& source() const {
    if constexpr (std::is_pointer_v<Holder>) {
      return *holder_;
    } else {
      return holder_;
    }
  }

  Holder holder_;
};

inline namespace LABELFUSE_BUILD {

// The same answer: floats by their bits, but any NaN for NaN.
template <class V>
constexpr bool same_answer(const V& a, const V& b) {
  if constexpr (ieee_float<V>) {
    const auto sign = [](double real) { return std::bit_cast<std::int64_t>(real) < 0; };
    return canonical_bits(a) == canonical_bits(b) && (canonical_bits(a) != 0 || sign(a) == sign(b));
  } else if constexpr (is_record<V>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return (same_answer(std::get<I>(a), std::get<I>(b)) && ...);
    }(field_indices<V>{});
  } else if constexpr (is_fixed_array<V>) {
    for (std::size_t at = 0; at != a.size(); ++at) {
      if (!same_answer(a[at], b[at])) return false;
    }
    return true;
  } else {
    return a == b;
  }
}

// Whether `other` has each key of `one`, with the same value.
template <class One, class Other>
constexpr bool agrees_on_keys_of(const One& one, const Other& other) {
  const auto keys = one.keys();
  for (std::size_t entry = 0; entry < keys.size(); ++entry) {
    if (!other.contains(keys[entry]) || !same_answer(one(keys[entry]), other(keys[entry])))
      return false;
  }
  return true;
}

}  // namespace LABELFUSE_BUILD
}  // namespace labelfuse::detail

namespace labelfuse {

/// Whether two encoders have the same entries, in any order, and the same fallback. Values that are
/// floats, also in a pair, tuple or array, compare by their bits, but any NaN equals NaN.
template <class A, class B>
  requires std::same_as<detail::view_t<typename A::key_type>,
                        detail::view_t<typename B::key_type>> &&
           std::same_as<detail::view_t<typename A::value_type>,
                        detail::view_t<typename B::value_type>> &&
           table<A> && table<B> && std::equality_comparable<typename A::value_type>
LABELFUSE_API constexpr bool operator==(const A& a, const B& b) {
  return detail::same_answer(a.fallback(), b.fallback()) && detail::agrees_on_keys_of(a, b) &&
         detail::agrees_on_keys_of(b, a);
}

}  // namespace labelfuse
