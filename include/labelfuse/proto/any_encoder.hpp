#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <utility>

#include "labelfuse/codegen.hpp"
#include "labelfuse/encoder.hpp"
#include "labelfuse/proto/data_type.hpp"
#include "labelfuse/proto/detail/lookup_table.hpp"

namespace labelfuse {

/// An encoder whose two types are known at run time, as they are when it comes from a model.
/// Like `encoder`, it is immutable, cheap to copy and safe to share between threads.
class any_encoder {
 public:
  /// A copy of a static or a run-time encoder.
  template <table Table>
    requires tensor_element<typename Table::key_type> && tensor_element<typename Table::value_type>
  any_encoder(const Table& typed)
      : any_encoder(detail::from_parts{}, {detail::column_of(typed.keys()),
                                           detail::join(detail::column_of(typed.values()),
                                                        detail::one_item(typed.fallback())),
                                           detail::key_rules::version4}) {}

  [[nodiscard]] data_type key_type() const { return values_.keys().type; }
  [[nodiscard]] data_type value_type() const { return values_.outcomes().type; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }

  /// The typed encoder, for lookups. Throws `error` unless K and V are this table's types.
  template <tensor_element K, tensor_element V>
  [[nodiscard]] encoder<K, V> as() const {
    if (key_type() != detail::type_of<K>() || value_type() != detail::type_of<V>()) {
      detail::fail(
          errc::invalid_argument,
          {"the table maps ", type_name(key_type()), " to ", type_name(value_type()), ", not ",
           type_name(detail::type_of<K>()), " to ", type_name(detail::type_of<V>())});
    }
    const auto outcomes = detail::typed_column<V>(values_.outcomes());
    return detail::access::make<encoder<K, V>>(
        std::make_shared<const detail::key_set<detail::stored_t<K>>>(
            detail::typed_column<K>(values_.keys())),
        outcomes.first(size()), outcomes[size()]);
  }

 private:
  friend detail::access;

  // as_run also builds the index, after which nothing in the table changes.
  any_encoder(detail::from_parts /*tag*/, const detail::lookup_table& entries)
      : values_(entries.as_run()) {
    static_cast<void>(values_.finder());
  }

  detail::lookup_table values_;
};

namespace detail {

inline const lookup_table& table_of(const any_encoder& source) { return access::values(source); }

inline any_encoder to_any_encoder(const lookup_table& table) {
  return access::make<any_encoder>(table);
}

}  // namespace detail

/// `compose` for run-time types. Throws `error` if a key type is not the value type before it.
template <std::convertible_to<any_encoder>... Steps>
any_encoder compose(const std::same_as<any_encoder> auto& first, const Steps&... steps) {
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

/// `generate_header` for run-time types.
inline std::string generate_header(const std::same_as<any_encoder> auto& source,
                                   std::string_view name) {
  const detail::lookup_table& entries = detail::table_of(source);
  detail::header_writer header(name);
  detail::with_typed_column(entries.keys(), [&]<class K>(std::type_identity<K>, const auto& keys) {
    header.keys<K>(keys.span());
  });
  detail::with_typed_column(
      entries.outcomes(), [&]<class V>(std::type_identity<V>, const auto& all) {
        header.values<V>(all.span().first(entries.size()), all[entries.size()]);
      });
  return header.source();
}

}  // namespace labelfuse
