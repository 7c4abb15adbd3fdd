#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "labelfuse/concepts.hpp"
#include "labelfuse/detail/access.hpp"
#include "labelfuse/detail/entries.hpp"
#include "labelfuse/detail/fit.hpp"
#include "labelfuse/detail/parameters.hpp"
#include "labelfuse/detail/static_storage.hpp"
#include "labelfuse/options.hpp"

namespace labelfuse {

/// An encoder of at most N entries that works in constant expressions and never allocates.
/// Its strings are `std::string_view`s, whose text must outlive it, as literals do.
///
/// Make one with `make_static_encoder`, a builder, `compose` or `labelfuse codegen`, and hold it
/// in `auto`: the parameters after N are not public.
template <has_key_traits K, table_value V, std::size_t N, class Keys = detail::indexed_keys<K, N>,
          class Values = detail::fixed_column<V, N>>
class static_encoder {
 public:
  using key_type = K;
  using value_type = V;
  static constexpr std::size_t capacity = N;

  /// The value of `key`, or the fallback. A number that K cannot hold is an unknown key.
  ///
  ///     static_assert(make_static_encoder<char, int>({{'S', 36}, {'M', 38}}, -1)('M') == 38);
  LABELFUSE_API LABELFUSE_INLINE constexpr detail::reference_t<V> operator()(
      detail::query_t<K> key) const noexcept(detail::nothrow_key<K>) {
    using result = detail::reference_t<V>;
    return search<result>(
        key, [this](std::size_t entry) -> result { return values_[entry]; }, fallback_);
  }

  /// The value of `key`, or nothing if it is unknown.
  LABELFUSE_API [[nodiscard]] constexpr std::optional<V> find(detail::query_t<K> key) const
      noexcept(detail::nothrow_key<K> && std::is_nothrow_copy_constructible_v<V> &&
               std::is_nothrow_move_constructible_v<V>) {
    using result = std::optional<V>;
    return search<result>(key, [this](std::size_t entry) { return result(values_[entry]); }, {});
  }

  LABELFUSE_API [[nodiscard]] constexpr bool contains(detail::query_t<K> key) const
      noexcept(detail::nothrow_key<K>) {
    return search<bool>(key, [](std::size_t /*entry*/) { return true; }, false);
  }

  /// Sets `outputs[i] = (*this)(inputs[i])`. Throws `error` if their sizes differ.
  template <detail::batch_input<K> Inputs, detail::batch_output<V> Outputs>
  LABELFUSE_API constexpr void apply(Inputs&& inputs, Outputs&& outputs) const {
    detail::apply_each(*this, inputs, outputs);
  }

  [[nodiscard]] constexpr std::size_t size() const noexcept { return keys_.size; }
  /// The keys in their given order, as a random-access range.
  [[nodiscard]] constexpr auto keys() const { return keys_.keys.first(size()); }
  /// The values, in the order of `keys()`.
  [[nodiscard]] constexpr auto values() const { return values_.first(size()); }
  /// Each key with its value, as a range of pairs. That of a temporary holds a copy of it.
  [[nodiscard]] constexpr auto entries() const& {
    return detail::entry_range<const static_encoder*, K, V>(this);
  }
  [[nodiscard]] constexpr auto entries() const&& {
    return detail::entry_range<static_encoder, K, V>(*this);
  }
  [[nodiscard]] constexpr detail::reference_t<V> fallback() const noexcept { return fallback_; }

 private:
  friend detail::access;

  constexpr static_encoder(detail::from_parts /*tag*/, const Keys& keys, const Values& values,
                           const V& fallback)
      : keys_(keys), values_(values), fallback_(fallback) {}

  template <class Result, class Found>
  [[nodiscard]] LABELFUSE_INLINE constexpr Result search(detail::query_t<K> query,
                                                         const Found& found, Result missing) const {
    if constexpr (detail::checked_key<K>) {
      if (!query.held) return missing;
      return keys_.template find<Result>(query.key, found, missing);
    } else {
      return keys_.template find<Result>(query, found, missing);
    }
  }

  Keys keys_;
  Values values_;
  V fallback_;
};

template <class K, class V, std::size_t N, class Keys, class Values>
inline constexpr detail::table_kind detail::kind_of<static_encoder<K, V, N, Keys, Values>> =
    detail::table_kind::compile_time;

namespace detail::inline LABELFUSE_BUILD {

// `pair_at(i)` gives something with `first` and `second`. Precondition: count <= N.
template <class K, class V, std::size_t N, class PairAt>
constexpr static_encoder<K, V, N> build_static(std::size_t count, const PairAt& pair_at,
                                               const V& fallback, on_repeat policy) {
  static_keys<K, N> keys{[&] {
    if constexpr (std::default_initializable<K>) {
      return fixed_column<K, N>{};
    } else {
      static_assert(N > 0,
                    "labelfuse: an empty static encoder needs keys with a default constructor");
      return fixed_column<K, N>::blank(pair_at(0).first);
    }
  }()};
  auto values = fixed_column<V, N>::blank(fallback);
  for (std::size_t i = 0; i < count; ++i) {
    const auto& next = pair_at(i);
    const entry_t fresh = keys.size;
    const entry_t entry = keys.insert(next.first);
    if (entry == fresh || policy == on_repeat::keep_last) {
      values.items[entry] = static_cast<V>(next.second);
    } else if (policy == on_repeat::reject) {
      a_key_is_repeated_remove_it_or_pass_on_repeat(i);
    }
  }
  return access::make<static_encoder<K, V, N>>(finish_index(keys), values, fallback);
}

// The type that a static encoder has for a pair's member: `Named`, or if that is void its own.
template <class Named, class Member>
using paired_t =
    view_t<std::conditional_t<std::is_void_v<Named>,
                              std::conditional_t<std::is_same_v<std::decay_t<Member>, const char*>,
                                                 std::string_view, std::remove_cv_t<Member>>,
                              Named>>;

template <class K, class V, class First, class Second>
concept static_pairs =
    has_key_traits<paired_t<K, First>> && table_value<paired_t<V, Second>> &&
    usable_as<const First&, paired_t<K, First>> && usable_as<const Second&, paired_t<V, Second>>;

template <class K, class V, std::size_t N, class Pair>
constexpr auto build_from_pairs(const Pair* pairs, const V& fallback, on_repeat policy) {
  const auto entry = [pairs](std::size_t i) {
    return std::pair<K, V>(fitted<K>(pairs[i].first), fitted<V>(pairs[i].second));
  };
  return build_static<K, V, N>(N, entry, fallback, policy);
}

}  // namespace detail::inline LABELFUSE_BUILD

/// A static encoder from a braced list of `{key, value}` pairs. `std::string` stands for
/// `std::string_view`. Under `reject`, a repeated key does not compile, or at run time throws.
///
///     constexpr auto sizes = make_static_encoder<std::string_view, int>({{"S", 36}}, -1);
template <has_key_traits K, table_value V, std::size_t N>
LABELFUSE_API constexpr auto make_static_encoder(
    const detail::braced_list<detail::written_entry<K, V>, N>& entries,
    const detail::fallback_t<V>& fallback, on_repeat policy = on_repeat::reject) {
  return detail::build_static<detail::view_t<K>, detail::view_t<V>, N>(
      N, [pairs = &entries[0]](std::size_t i) -> const auto& { return pairs[i]; }, fallback,
      policy);
}

/// The same from arrays of keys and of values, which a constexpr function may have computed.
///
///     constexpr auto squares = make_static_encoder(std::array{2, 3}, std::array{4, 9}, 0);
template <has_key_traits K, table_value V, std::size_t N>
LABELFUSE_API constexpr auto make_static_encoder(
    const std::array<K, N>& keys, const std::array<V, N>& values,
    const std::type_identity_t<detail::fallback_t<V>>& fallback,
    on_repeat policy = on_repeat::reject) {
  using entry = std::pair<detail::view_t<K>, detail::view_t<V>>;
  return detail::build_static<detail::view_t<K>, detail::view_t<V>, N>(
      N, [&](std::size_t i) { return entry(keys[i], values[i]); }, fallback, policy);
}

/// The same from an array of pairs. K and V are those of the pairs unless you name others, and a
/// `const char*` is a string. A number that does not fit is a mistake, as a repeated key is.
///
///     constexpr std::array sizes{std::pair{"S", 36}, std::pair{"M", 38}};
///     constexpr auto size_of = labelfuse::make_static_encoder(sizes, -1);
template <class K = void, class V = void, class First, class Second, std::size_t N>
  requires detail::static_pairs<K, V, First, Second>
LABELFUSE_API constexpr auto make_static_encoder(
    const std::array<std::pair<First, Second>, N>& entries,
    const detail::fallback_t<detail::paired_t<V, Second>>& fallback,
    on_repeat policy = on_repeat::reject) {
  return detail::build_from_pairs<detail::paired_t<K, First>, detail::paired_t<V, Second>, N>(
      entries.data(), fallback, policy);
}

/// The same from a built-in array of pairs.
template <class K = void, class V = void, class First, class Second, std::size_t N>
  requires detail::static_pairs<K, V, First, Second>
LABELFUSE_API constexpr auto make_static_encoder(
    const detail::braced_list<std::pair<First, Second>, N>& entries,
    const detail::fallback_t<detail::paired_t<V, Second>>& fallback,
    on_repeat policy = on_repeat::reject) {
  return detail::build_from_pairs<detail::paired_t<K, First>, detail::paired_t<V, Second>, N>(
      &entries[0], fallback, policy);
}

}  // namespace labelfuse
