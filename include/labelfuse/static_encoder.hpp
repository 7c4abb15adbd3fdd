#pragma once

#include <array>
#include <cstddef>
#include <ranges>
#include <utility>

#include "labelfuse/concepts.hpp"
#include "labelfuse/detail/access.hpp"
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

  /// The value of `key`, or the fallback.
  LABELFUSE_INLINE constexpr detail::reference_t<V> operator()(detail::reference_t<K> key) const {
    using result = detail::reference_t<V>;
    return keys_.template find<result>(
        key, [this](std::size_t row) -> result { return values_[row]; }, fallback_);
  }

  [[nodiscard]] constexpr bool contains(detail::reference_t<K> key) const {
    return detail::has_key(keys_, key);
  }

  /// Sets `outputs[i] = (*this)(inputs[i])`. Throws `error` if their sizes differ.
  template <detail::batch_input<K> Inputs, detail::batch_output<V> Outputs>
  constexpr void apply(Inputs&& inputs, Outputs&& outputs) const {
    detail::check_batch_sizes(static_cast<std::size_t>(std::ranges::size(inputs)),
                              static_cast<std::size_t>(std::ranges::size(outputs)));
    auto output = std::ranges::begin(outputs);
    for (auto&& input : inputs) *output++ = (*this)(static_cast<detail::reference_t<K>>(input));
  }

  [[nodiscard]] constexpr std::size_t size() const { return keys_.size; }
  /// The keys in their given order, as a random-access range.
  [[nodiscard]] constexpr auto keys() const { return keys_.keys.first(size()); }
  /// The values, in the order of `keys()`.
  [[nodiscard]] constexpr auto values() const { return values_.first(size()); }
  [[nodiscard]] constexpr detail::reference_t<V> fallback() const { return fallback_; }

 private:
  friend detail::access;

  constexpr static_encoder(detail::from_parts /*tag*/, const Keys& keys, const Values& values,
                           const V& fallback)
      : keys_(keys), values_(values), fallback_(fallback) {}

  Keys keys_;
  Values values_;
  V fallback_;
};

template <class K, class V, std::size_t N, class Keys, class Values>
inline constexpr detail::table_kind detail::kind_of<static_encoder<K, V, N, Keys, Values>> =
    detail::table_kind::compile_time;

namespace detail {

// `entry(i)` gives something with `first` and `second`. Precondition: count <= N.
template <class K, class V, std::size_t N, class Entry>
constexpr static_encoder<K, V, N> build_static(std::size_t count, const Entry& entry,
                                               const V& fallback, on_repeat policy) {
  static_assert(N > 0, "labelfuse: a static encoder needs at least one entry");
  static_keys<K, N> keys{fixed_column<K, N>::blank(entry(0).first)};
  auto values = fixed_column<V, N>::blank(fallback);
  for (std::size_t i = 0; i < count; ++i) {
    const auto& next = entry(i);
    const row_t fresh = keys.size;
    const row_t row = keys.insert(next.first);
    if (row == fresh || policy == on_repeat::keep_last) {
      values.items[row] = static_cast<V>(next.second);
    } else if (policy == on_repeat::reject) {
      a_key_is_repeated_remove_it_or_pass_on_repeat(i);
    }
  }
  return access::make<static_encoder<K, V, N>>(finish_index(keys), values, fallback);
}

}  // namespace detail

/// A static encoder from a braced list of `{key, value}` pairs. `std::string` stands for
/// `std::string_view`. Under `reject`, a repeated key does not compile, or at run time throws.
template <has_key_traits K, table_value V, std::size_t N>
constexpr auto make_static_encoder(
    const detail::braced_list<detail::written_entry<K, V>, N>& entries,
    const detail::view_t<V>& fallback, on_repeat policy = on_repeat::reject) {
  return detail::build_static<detail::view_t<K>, detail::view_t<V>, N>(
      N, [rows = &entries[0]](std::size_t i) -> const auto& { return rows[i]; }, fallback, policy);
}

/// The same from arrays of keys and of values, which a constexpr function may have computed.
template <has_key_traits K, table_value V, std::size_t N>
constexpr auto make_static_encoder(const std::array<K, N>& keys, const std::array<V, N>& values,
                                   const std::type_identity_t<detail::view_t<V>>& fallback,
                                   on_repeat policy = on_repeat::reject) {
  using entry = std::pair<detail::view_t<K>, detail::view_t<V>>;
  return detail::build_static<detail::view_t<K>, detail::view_t<V>, N>(
      N, [&](std::size_t i) { return entry(keys[i], values[i]); }, fallback, policy);
}

}  // namespace labelfuse
