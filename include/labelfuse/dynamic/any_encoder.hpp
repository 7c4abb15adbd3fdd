#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/codegen.hpp"
#include "labelfuse/dynamic/any_column.hpp"
#include "labelfuse/dynamic/detail/lookup_table.hpp"
#include "labelfuse/encoder.hpp"

namespace labelfuse {

/// An encoder whose two types are known at run time, as they are when it comes from a model.
/// Like `encoder`, it is immutable, cheap to copy and safe to share between threads.
class any_encoder {
 public:
  /// A copy of a static or a run-time encoder.
  template <table Table>
    requires tensor_element<typename Table::key_type> && tensor_element<typename Table::value_type>
  LABELFUSE_API any_encoder(const Table& typed)
      : any_encoder(detail::from_parts{}, {detail::column_of(typed.keys()),
                                           detail::join(detail::column_of(typed.values()),
                                                        detail::one_item(typed.fallback())),
                                           detail::key_rules::version4}) {}

  /// From two columns. Under `unchecked`, as under `keep_first`, later repeats are dropped. Throws
  /// `error` on unequal sizes, a repeated key under `reject`, or a fallback that is no such value.
  ///
  ///     any_encoder sizes({"S", "M"}, {36, 38}, -1);
  LABELFUSE_API any_encoder(const any_column& keys, const any_column& values,
                            const any_value& fallback, on_repeat policy = on_repeat::reject)
      : any_encoder(detail::from_parts{}, checked(keys, values, fallback, policy)) {}

  /// Moving copies, so an encoder that was moved from is still whole.
  any_encoder(const any_encoder&) = default;
  any_encoder& operator=(const any_encoder&) = default;
  ~any_encoder() = default;

  [[nodiscard]] data_type key_type() const { return values_.keys().type; }
  [[nodiscard]] data_type value_type() const { return values_.outcomes().type; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  /// The keys, in their given order.
  [[nodiscard]] any_column keys() const { return detail::to_any_column(values_.keys()); }
  /// The values, in the order of `keys()`.
  [[nodiscard]] any_column values() const { return detail::to_any_column(values_.values()); }
  [[nodiscard]] any_value fallback() const { return outcome(size()); }

  // In these four, a number of any type may be looked up among numbers, and is unknown if the key
  // type cannot hold it. A string among numbers, or the reverse, throws `error`.

  /// The value of `key`, or the fallback.
  ///
  ///     int size = sizes("M").as<int>();
  LABELFUSE_API any_value operator()(const any_value& key) const { return outcome(entry_of(key)); }

  /// The value of `key`, or nothing if it is unknown.
  ///
  ///     if (const auto size = sizes.find("XL")) std::cout << size->to_string();
  LABELFUSE_API [[nodiscard]] std::optional<any_value> find(const any_value& key) const {
    const detail::entry_t entry = entry_of(key);
    return entry != detail::no_entry ? std::optional(outcome(entry)) : std::nullopt;
  }

  LABELFUSE_API [[nodiscard]] bool contains(const any_value& key) const {
    return entry_of(key) != detail::no_entry;
  }

  /// The value of each input, much faster than one at a time.
  ///
  ///     any_column many = sizes.apply({"M", "S", "XL"});
  LABELFUSE_API [[nodiscard]] any_column apply(const any_column& inputs, threads use = {}) const {
    check_kind(inputs.type());
    const detail::raw_column& queries = detail::raw_of(inputs);
    if (queries.type == key_type()) {
      return detail::to_any_column(
          values_.outcomes().pick(values_.finder().locate(queries, use), use));
    }
    std::vector<detail::entry_t> entries(queries.size());
    for (std::size_t at = 0; at < entries.size(); ++at)
      entries[at] = entry_of(queries.type, queries.words[at]);
    return detail::to_any_column(values_.outcomes().pick(entries, use));
  }

  /// The typed encoder. A model holds every integer type as int64, so K and V may be any type of
  /// the table's own kind: string, float or integer. Throws `error` on another kind, or if a key or
  /// value does not fit.
  ///
  ///     encoder<std::string, int> typed = sizes.as<std::string, int>();
  template <tensor_element K, tensor_element V>
  LABELFUSE_API [[nodiscard]] encoder<K, V> as() const {
    constexpr data_type key = detail::type_of<K>();
    constexpr data_type value = detail::type_of<V>();
    if (!detail::is_same_kind(key_type(), key) || !detail::is_same_kind(value_type(), value)) {
      detail::fail(errc::invalid_argument,
                   {"the table maps ", type_name(key_type()), " to ", type_name(value_type()),
                    ", not ", type_name(key), " to ", type_name(value)});
    }
    const auto outcomes = detail::to_any_column(values_.outcomes()).template as<V>();
    return detail::access::make<encoder<K, V>>(
        detail::key_set<detail::stored_t<K>>::of(keys().template as<K>()), outcomes.first(size()),
        outcomes[size()]);
  }

  /// The same types, the same entries in any order, and the same fallback.
  LABELFUSE_API friend bool operator==(const any_encoder& a, const any_encoder& b) {
    if (a.key_type() != b.key_type() || a.value_type() != b.value_type() || a.size() != b.size())
      return false;
    const auto same = [&](std::size_t in_a, std::size_t in_b) {
      return detail::same_item(a.values_.outcomes(), in_a, b.values_.outcomes(), in_b);
    };
    const detail::raw_column& keys = a.values_.keys();
    for (std::size_t entry = 0; entry < a.size(); ++entry) {
      const detail::entry_t other = keys.is_text() ? b.values_.finder().find(keys.strings[entry])
                                                   : b.entry_of(keys.type, keys.words[entry]);
      if (other == detail::no_entry || !same(entry, other)) return false;
    }
    return same(a.size(), b.size());
  }

 private:
  friend detail::access;

  // A lookup_table builds its index on first use. That happens here, so that no lookup has to.
  LABELFUSE_API any_encoder(detail::from_parts /*tag*/, const detail::lookup_table& whole)
      : values_(whole.as_run()) {
    static_cast<void>(values_.finder());
  }

  LABELFUSE_API static detail::lookup_table checked(const any_column& keys,
                                                    const any_column& values,
                                                    const any_value& fallback, on_repeat policy) {
    detail::check_sizes(keys.size(), values.size());
    const any_column last = detail::to_any_column(detail::raw_of(fallback)).to(values.type());
    const detail::lookup_table whole(detail::raw_of(keys),
                                     join(detail::raw_of(values), detail::raw_of(last)),
                                     detail::key_rules::version4);
    if (policy == on_repeat::reject) detail::refuse_repeats(whole.keys(), whole.finder());
    return whole.without_repeats(policy);
  }

  LABELFUSE_API void check_kind(data_type given) const {
    if ((given == data_type::string) == (key_type() == data_type::string)) return;
    detail::fail(errc::invalid_argument,
                 {"the keys are ", type_name(key_type()), ", not ", type_name(given)});
  }

  LABELFUSE_API [[nodiscard]] detail::entry_t entry_of(data_type type, detail::word number) const {
    const auto key = type == key_type() ? number : detail::fit_word(type, number, key_type());
    return key ? values_.finder().find(key_type(), *key) : detail::no_entry;
  }

  LABELFUSE_API [[nodiscard]] detail::entry_t entry_of(const any_value& key) const {
    check_kind(key.type_);
    return key.type_ == data_type::string ? values_.finder().find(key.text_)
                                          : entry_of(key.type_, key.bits_);
  }

  [[nodiscard]] any_value outcome(std::size_t entry) const {
    return any_value(detail::from_parts{}, values_.outcomes(), (std::min)(entry, size()));
  }

  detail::lookup_table values_;
};

namespace detail::inline LABELFUSE_BUILD {

inline const lookup_table& table_of(const any_encoder& source) { return access::values(source); }

inline any_encoder to_any_encoder(const lookup_table& table) {
  return access::make<any_encoder>(table);
}

inline any_encoder merge_any(const any_encoder& base, const any_encoder& patch) {
  const auto converted = [](const raw_column& items, data_type wanted, const char* side) {
    const attempt<raw_column> result = convert_column(items, wanted);
    if (result) return *result;
    fail(errc::invalid_argument,
         {"the patch's ", side, " cannot be merged: ", result.why().reason});
  };
  const lookup_table& old = table_of(base);
  const raw_column keys = converted(table_of(patch).keys(), base.key_type(), "keys");
  const raw_column values = converted(table_of(patch).values(), base.value_type(), "values");
  // Two doubles may have been rounded to one float.
  if (keys.type != patch.key_type()) refuse_repeats(keys, key_finder(keys));
  // Each outcome's position among the old values, the fallback and then the patch's values.
  const auto fallback = static_cast<entry_t>(old.size());
  std::vector<entry_t> outcomes(old.size());
  std::iota(outcomes.begin(), outcomes.end(), entry_t{0});
  std::vector<entry_t> added;
  const buffer<entry_t> found = old.finder().locate(keys);
  for (entry_t entry = 0; entry < found.size(); ++entry) {
    if (found[entry] == no_entry) added.push_back(entry);
    (found[entry] == no_entry ? outcomes.emplace_back() : outcomes[found[entry]]) =
        fallback + 1 + entry;
  }
  outcomes.push_back(fallback);
  const raw_column merged = join(old.outcomes(), values).pick(outcomes);
  if (added.empty()) return to_any_encoder(old.with_outcomes(merged));
  return to_any_encoder({join(old.keys(), keys.pick(added)), merged, key_rules::version4});
}

inline header_writer write_any_table(const lookup_table& whole, header_writer header) {
  with_typed_column(whole.keys(), [&]<class K>(std::type_identity<K>, const auto& keys) {
    header.keys<K>(keys.span());
  });
  with_typed_column(whole.outcomes(), [&]<class V>(std::type_identity<V>, const auto& all) {
    header.values<V>(all.span().first(whole.size()), all[whole.size()]);
  });
  return header;
}

}  // namespace detail::inline LABELFUSE_BUILD

/// `compose` for run-time types. Throws `error` if a key type is not the value type before it.
///
///     any_encoder fused = compose(find_encoder(model, "#1"), find_encoder(model, "#2"));
template <std::convertible_to<any_encoder>... Steps>
LABELFUSE_API any_encoder compose(const std::same_as<any_encoder> auto& first,
                                  const Steps&... steps) {
  detail::lookup_table fused = detail::table_of(first);
  for (const any_encoder& step : std::initializer_list<any_encoder>{steps...}) {
    const auto outcomes = detail::table_of(step).look_up(fused.outcomes(), semantics::runtime);
    if (!outcomes) {
      detail::fail(errc::invalid_argument,
                   {"an encoder cannot be composed: ", outcomes.why().reason});
    }
    fused = fused.with_outcomes(*outcomes);
  }
  return detail::to_any_encoder(fused);
}

/// `merge` for run-time types. The result has the types of `base`, to which the entries of `patch`
/// convert as in `any_column::to`. Throws `error` if one does not, or if two keys become the same.
///
///     labelfuse::any_encoder rates = labelfuse::merge(labelfuse::find_encoder(model), exceptions);
LABELFUSE_API any_encoder merge(const std::same_as<any_encoder> auto& base,
                                const std::convertible_to<any_encoder> auto& patch) {
  return detail::merge_any(base, patch);
}

/// `prepare` for run-time types, which have no faster layout, so this is a copy. Where the types
/// are known, `prepare(source.as<K, V>())` is faster. It does not throw.
///
///     any_encoder same = prepare(find_encoder(model));
any_encoder prepare(const std::same_as<any_encoder> auto& source) { return source; }

/// `generate_header` for run-time types. Throws `error` unless `name` is an identifier.
///
///     save_text(generate_header(find_encoder(model), "codes"), "codes.hpp");
LABELFUSE_API std::string generate_header(const std::same_as<any_encoder> auto& source,
                                          std::string_view name) {
  return detail::write_any_table(detail::table_of(source), detail::header_writer(name)).source();
}

}  // namespace labelfuse
