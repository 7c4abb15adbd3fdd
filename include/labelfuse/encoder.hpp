#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include "labelfuse/concepts.hpp"
#include "labelfuse/detail/access.hpp"
#include "labelfuse/detail/column.hpp"
#include "labelfuse/detail/entries.hpp"
#include "labelfuse/detail/gather.hpp"
#include "labelfuse/detail/held.hpp"
#include "labelfuse/detail/key_index.hpp"
#include "labelfuse/detail/parameters.hpp"
#include "labelfuse/error.hpp"
#include "labelfuse/options.hpp"

namespace labelfuse {

/// A total function from K to V: a table, and a fallback for every other key.
///
/// It is immutable, cheap to copy and safe to share between threads. It owns its strings, and
/// hands them out as `std::string_view`s that are valid while it or any copy of it lives.
///
/// Its index is built with it, so no lookup allocates or waits. For many single lookups, see
/// `prepare`.
///
/// A number that K cannot hold, such as 1.9 or 2^32 for an `int`, is an unknown key. To store one
/// is an error. A double is rounded to a float.
template <has_key_traits K, table_value V>
class encoder {
  using stored_key = detail::stored_t<K>;
  using stored_value = detail::stored_t<V>;
  using key_view = detail::view_t<K>;
  using value_view = detail::view_t<V>;
  using listed_pair = std::pair<detail::listed_t<K>, detail::listed_t<V>>;

 public:
  using key_type = K;
  using value_type = V;

  /// From two ranges or braced lists. A `std::vector` of non-strings that is moved in is kept.
  /// Throws `error` on unequal sizes, a number that does not fit, a repeated key under `reject`,
  /// and past `max_entries`.
  ///
  ///     encoder<std::string, int> sizes({"S", "M"}, {36, 38}, -1);
  template <detail::range_of<K> Keys = std::initializer_list<detail::listed_t<K>>,
            detail::range_of<V> Values = std::initializer_list<detail::listed_t<V>>>
  LABELFUSE_API encoder(Keys&& keys, Values&& values, const detail::fallback_t<V>& fallback,
                        on_repeat policy = on_repeat::reject)
      : values_({}, fallback) {
    assign(detail::to_column<stored_key>(std::forward<Keys>(keys)),
           detail::to_column<stored_value>(std::forward<Values>(values)), policy);
  }

  /// From a map, or a range or braced list of pairs. Throws as above.
  ///
  ///     encoder<std::string, int> sizes({{"S", 36}, {"M", 38}}, -1);
  template <detail::range_of_pairs<K, V> Pairs = std::initializer_list<listed_pair>>
  LABELFUSE_API encoder(Pairs&& pairs, const detail::fallback_t<V>& fallback,
                        on_repeat policy = on_repeat::reject)
      : values_({}, fallback) {
    detail::column_builder<stored_key> keys;
    detail::column_builder<stored_value> values;
    for (auto&& pair : std::forward<Pairs>(pairs)) {
      detail::check_lifetime<Pairs, decltype(pair.first), K>();
      detail::check_lifetime<Pairs, decltype(pair.second), V>();
      keys.push_back(detail::fitted<key_view>(pair.first));
      values.push_back(detail::fitted<value_view>(pair.second));
    }
    assign(detail::column<stored_key>(std::move(keys)),
           detail::column<stored_value>(std::move(values)), policy);
  }

  /// A copy of a static encoder.
  template <detail::static_table Static>
    requires std::same_as<detail::view_t<typename Static::key_type>, key_view> &&
             std::same_as<detail::view_t<typename Static::value_type>, value_view>
  LABELFUSE_API encoder(const Static& other)
      : encoder(other.keys(), other.values(), other.fallback(), on_repeat::unchecked) {}

  /// Moving copies, so an encoder that was moved from is still whole.
  encoder(const encoder&) = default;
  encoder& operator=(const encoder&) = default;
  ~encoder() = default;

  /// The value of `key`, or the fallback. No lookup throws, unless your own key or value type does.
  ///
  ///     int code = codes("teal");
  LABELFUSE_API LABELFUSE_INLINE detail::reference_t<V> operator()(detail::query_t<K> key) const& {
    // Read first, so that a compiler can move the read out of the caller's loop.
    const auto listed = values_.listed.begin();
    const detail::entry_t entry = entry_of(key);
    return entry == detail::no_entry ? *values_.fallback : *detail::nth(listed, entry);
  }

  /// A temporary encoder gives a kind of `std::string_view` that keeps its bytes alive, so
  /// `auto name = compose(a, b)(key)` is safe.
  LABELFUSE_API auto operator()(detail::query_t<K> key) const&&
    requires detail::text<V>
  {
    return values_.held(entry_of(key));
  }

  /// The value of `key`, or nothing if it is unknown.
  ///
  ///     if (const std::optional<int> code = codes.find("teal")) std::cout << *code;
  LABELFUSE_API [[nodiscard]] std::optional<value_view> find(detail::query_t<K> key) const& {
    const detail::entry_t entry = entry_of(key);
    return entry == detail::no_entry ? std::nullopt
                                     : std::optional<value_view>(values_.listed[entry]);
  }

  LABELFUSE_API [[nodiscard]] auto find(detail::query_t<K> key) const&&
    requires detail::text<V>
  {
    const detail::entry_t entry = entry_of(key);
    return entry == detail::no_entry ? std::nullopt : std::optional(values_.held(entry));
  }

  LABELFUSE_API [[nodiscard]] bool contains(detail::query_t<K> key) const {
    return entry_of(key) != detail::no_entry;
  }

  /// Sets `outputs[i] = (*this)(inputs[i])`, several times as fast as a loop on a large table.
  /// The two may be the same range. Throws `error` if their sizes differ.
  ///
  ///     std::vector<int> found(words.size());
  ///     codes.apply(words, found, threads{2});
  template <detail::batch_input<K> Inputs, detail::batch_output<V> Outputs>
  LABELFUSE_API void apply(Inputs&& inputs, Outputs&& outputs, threads use = {}) const {
    const auto count = static_cast<std::size_t>(std::ranges::size(inputs));
    detail::check_batch_sizes(count, static_cast<std::size_t>(std::ranges::size(outputs)));
    // Neighbours in a std::vector<bool> share a word.
    if (!std::is_reference_v<std::ranges::range_reference_t<Outputs>>) use = {};
    const value_view missing = fallback();
    detail::for_parts(count, use, [&](std::size_t begin, std::size_t end) {
      std::array<detail::entry_t, 4096> block;  // on the stack, so that nothing is allocated
      for (; begin < end; begin += block.size()) {
        const std::span found(block.data(), (std::min)(block.size(), end - begin));
        const auto queries = detail::nth(std::ranges::begin(inputs), begin);
        keys_->index.locate(queries, found);
        if constexpr (detail::may_not_fit<std::ranges::range_value_t<Inputs>, K>) {
          for (std::size_t i = 0; i < found.size(); ++i) {
            if (!detail::fits<K>(*detail::nth(queries, i))) found[i] = detail::no_entry;
          }
        }
        detail::visit_entries<stored_value>(values(), missing, found,
                                            [to = detail::nth(std::ranges::begin(outputs), begin)](
                                                std::size_t i, const value_view& value) {
                                              detail::prefetch_onward(detail::nth(to, i));
                                              *detail::nth(to, i) = value;
                                            });
      }
    });
  }

  [[nodiscard]] std::size_t size() const { return values_.listed.size(); }
  /// The keys in their given order, as a random-access range.
  [[nodiscard]] auto keys() const { return keys_->keys.span(); }
  /// The values, in the order of `keys()`.
  [[nodiscard]] auto values() const { return values_.listed.span(); }
  /// Each key with its value, as a range of pairs.
  ///
  ///     for (const auto& [key, value] : codes.entries()) std::cout << key << value;
  [[nodiscard]] auto entries() const { return detail::entry_range<encoder, K, V>(*this); }
  [[nodiscard]] detail::reference_t<V> fallback() const& { return *values_.fallback; }
  [[nodiscard]] auto fallback() const&&
    requires detail::text<V>
  {
    return values_.held(detail::no_entry);
  }

 private:
  friend detail::access;
  using key_set = detail::key_set<stored_key>;

  LABELFUSE_API encoder(detail::from_parts /*tag*/, std::shared_ptr<const key_set> keys,
                        const detail::column<stored_value>& values, const value_view& fallback)
      : keys_(std::move(keys)), values_(values, fallback) {}

  LABELFUSE_API void assign(const detail::column<stored_key>& keys,
                            const detail::column<stored_value>& values, on_repeat policy) {
    detail::check_sizes(keys.size(), values.size());
    keys_ = key_set::of(keys);
    values_.listed = values;
    const auto& repeats = keys_->index.repeats();
    if (repeats.empty() || policy == on_repeat::unchecked) return;
    if (policy == on_repeat::reject) {
      const auto [entry, first_entry] = repeats.front();
      detail::fail_on_repeat(detail::describe_key(keys[entry]), first_entry, entry);
    }
    const detail::distinct_entries kept(keys.size(), repeats, policy);
    keys_ = key_set::of(detail::take_entries(keys, kept.keys));
    values_.listed = detail::take_entries(values, kept.values);
  }

  LABELFUSE_API [[nodiscard]] LABELFUSE_INLINE detail::entry_t entry_of(
      detail::query_t<K> query) const {
    if constexpr (detail::checked_key<K>) {
      return query.held ? keys_->index.find(query.key) : detail::no_entry;
    } else {
      return keys_->index.find(query);
    }
  }

  std::shared_ptr<const key_set> keys_;
  detail::answers<stored_value> values_;
};

template <detail::static_table Static>
encoder(const Static&) -> encoder<detail::stored_t<typename Static::key_type>,
                                  detail::stored_t<typename Static::value_type>>;

template <class K, class V>
inline constexpr detail::table_kind detail::kind_of<encoder<K, V>> = detail::table_kind::run_time;

}  // namespace labelfuse
