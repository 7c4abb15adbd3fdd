#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>

#include "labelfuse/detail/cell_table.hpp"
#include "labelfuse/encoder.hpp"

namespace labelfuse {

/// An encoder in the layout for many single lookups, as `prepare` makes it. It gives the same
/// answers, but cannot list its entries. It is immutable, cheap to copy and safe to share between
/// threads, and it may outlive the encoder. Its lookups neither allocate nor throw, except that
/// `find` copies a value of your own type.
template <has_key_traits K, table_value V>
class prepared_encoder {
  using stored_key = detail::stored_t<K>;
  using stored_value = detail::stored_t<V>;
  // A number lies beside its key. Any other value is found through its entry's number.
  static constexpr bool holds_values =
      detail::plain_key<K> && (detail::integer_like<V> || detail::ieee_float<V>);
  using item = std::conditional_t<holds_values, V, detail::entry_t>;
  using layout = typename detail::prepared_layout<stored_key, item>::type;

 public:
  using key_type = K;
  using value_type = V;

  /// The value of `key`, or the fallback.
  LABELFUSE_API LABELFUSE_INLINE detail::reference_t<V> operator()(detail::query_t<K> key) const& {
    if constexpr (holds_values) {
      return item_of(key, fallback());
    } else {
      return values_[item_of(key, detail::no_entry)];
    }
  }

  /// As with an `encoder`, a string from a temporary keeps its bytes alive.
  LABELFUSE_API auto operator()(detail::query_t<K> key) const&&
    requires detail::text<V>
  {
    return values_.held(item_of(key, detail::no_entry));
  }

  /// The value of `key`, or nothing if it is unknown.
  LABELFUSE_API [[nodiscard]] std::optional<detail::view_t<V>> find(detail::query_t<K> key) const& {
    return contains(key) ? std::optional<detail::view_t<V>>((*this)(key)) : std::nullopt;
  }

  LABELFUSE_API [[nodiscard]] auto find(detail::query_t<K> key) const&&
    requires detail::text<V>
  {
    return contains(key) ? std::optional(values_.held(item_of(key, detail::no_entry)))
                         : std::nullopt;
  }

  LABELFUSE_API [[nodiscard]] bool contains(detail::query_t<K> key) const {
    if constexpr (detail::checked_key<K>) {
      return key.held && layout_.contains(key.key);
    } else {
      return layout_.contains(key);
    }
  }

  /// Sets `outputs[i] = (*this)(inputs[i])`. Throws `error` if their sizes differ. On a table that
  /// is larger than the cache, the encoder's own `apply` is faster.
  template <detail::batch_input<K> Inputs, detail::batch_output<V> Outputs>
  LABELFUSE_API void apply(Inputs&& inputs, Outputs&& outputs) const {
    detail::apply_each(*this, inputs, outputs);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] detail::reference_t<V> fallback() const& { return *values_.fallback; }
  [[nodiscard]] auto fallback() const&&
    requires detail::text<V>
  {
    return values_.held(detail::no_entry);
  }

  /// Moving copies, so a table that was moved from is still whole.
  prepared_encoder(const prepared_encoder&) = default;
  prepared_encoder& operator=(const prepared_encoder&) = default;
  ~prepared_encoder() = default;

 private:
  friend detail::access;

  LABELFUSE_API prepared_encoder(detail::from_parts /*tag*/, const encoder<K, V>& source)
      : layout_(lay_out(source)), values_(detail::access::values(source)), size_(source.size()) {
    if constexpr (holds_values) values_.listed = {};
  }

  LABELFUSE_API static layout lay_out(const encoder<K, V>& source) {
    const auto& keys = detail::access::keys(source);
    if constexpr (holds_values) {
      return {*keys, source.values(), source.fallback()};
    } else if constexpr (detail::plain_key<K>) {
      return {*keys, detail::first_entries(source.size()), detail::no_entry};
    } else {
      return {keys};
    }
  }

  [[nodiscard]] LABELFUSE_INLINE item item_of(detail::query_t<K> key,
                                              [[maybe_unused]] item missing) const {
    if constexpr (detail::checked_key<K>) {
      return key.held ? layout_[key.key] : missing;
    } else {
      return layout_[key];
    }
  }

  layout layout_;
  detail::answers<stored_value> values_;
  std::size_t size_;
};

/// The same function in the layout for many single lookups, which is built here and now. That takes
/// about 0.1 microseconds and 21 bytes for each entry; strings are shared with `source`. Keys with
/// traits of your own, and pairs and tuples, keep the index of `source`. Throws only
/// `std::bad_alloc`.
///
///     prepared_encoder<std::string, int> fast = prepare(codes);
///     int code = fast("teal");
template <class K, class V>
LABELFUSE_API prepared_encoder<K, V> prepare(const encoder<K, V>& source) {
  return detail::access::make<prepared_encoder<K, V>>(source);
}

/// A prepared encoder and a static one are laid out for single lookups already, so these copy.
template <class K, class V>
prepared_encoder<K, V> prepare(const prepared_encoder<K, V>& source) {
  return source;
}

template <detail::static_table Static>
constexpr Static prepare(const Static& source) {
  return source;
}

}  // namespace labelfuse
