#pragma once

#include <cassert>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "labelfuse/dynamic/any_value.hpp"

namespace labelfuse {

/// Strings or numbers of one type that is known at run time. It is immutable, cheap to copy and
/// safe to share between threads.
class any_column {
 public:
  class builder;

  /// A copy of a range of strings, numbers or enums. Throws `error` past 4 GB of strings.
  ///
  ///     any_column sizes(std::vector<std::string>{"S", "M"});
  template <std::ranges::input_range Range>
    requires detail::element_like<std::ranges::range_value_t<Range>> &&
             (!detail::element_like<Range>)
  LABELFUSE_API any_column(const Range& items) {
    using Item = std::ranges::range_value_t<Range>;
    if constexpr (std::convertible_to<const Item&, std::string_view>) {
      values_ = detail::raw_column(detail::to_column<std::string>(items));
    } else {
      detail::raw_builder all(detail::type_of<Item>());
      for (const Item item : items) all.push_word(detail::to_word(item));
      values_ = all.finish();
    }
  }

  template <detail::element_like Item>
  LABELFUSE_API any_column(std::initializer_list<Item> items) : any_column(std::span(items)) {}

  [[nodiscard]] data_type type() const { return values_.type; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }

  /// Precondition: `position < size()`.
  any_value operator[](std::size_t position) const {
    assert(position < size());
    return {detail::from_parts{}, values_, position};
  }

  /// The same items in another type. Throws `error` between strings and numbers, or if a number
  /// does not fit. int64 and uint64 convert by their bits, which is how models store the latter.
  ///
  ///     any_column wide = any_column{1, 2}.to(data_type::int64);
  LABELFUSE_API [[nodiscard]] any_column to(data_type wanted) const {
    const auto converted = detail::convert_column(values_, checked(wanted));
    if (!converted) detail::fail(errc::invalid_argument, {converted.why().reason});
    return {detail::from_parts{}, *converted};
  }

  /// The items as a random-access range of T, or of views for strings. It keeps them alive.
  /// Throws as `to` does.
  ///
  ///     for (const float each : any_column{0.5F, 2.0F}.as<float>()) std::cout << each;
  template <tensor_element T>
  LABELFUSE_API [[nodiscard]] auto as() const {
    return detail::typed_column<T>(to(detail::type_of<T>()).values_);
  }

  /// The same type and items, which compare as `any_value`s do.
  LABELFUSE_API friend bool operator==(const any_column& a, const any_column& b) {
    return a.type() == b.type() && a.size() == b.size() &&
           detail::first_difference(a.values_, b.values_) == a.size();
  }

 private:
  friend detail::access;

  any_column(detail::from_parts /*tag*/, const detail::raw_column& items) : values_(items) {}

  LABELFUSE_API static data_type checked(data_type type) {
    if (type == data_type::unknown) detail::fail(errc::invalid_argument, {"a column needs a type"});
    return type;
  }

  detail::raw_column values_;
};

/// Collects a column item by item. Its constructor throws `error` on `data_type::unknown`.
///
///     any_column::builder words(data_type::string);
///     words.push_back("teal");
///     any_column all = words.finish();
class any_column::builder {
 public:
  LABELFUSE_API explicit builder(data_type type) : items_(checked(type)) {}

  /// Throws `error` unless the item has the column's type.
  LABELFUSE_API void push_back(const any_value& item) {
    if (item.type_ == data_type::string) {
      push_back(item.text_);
      return;
    }
    expect(item.type_);
    items_.push_word(item.bits_);
  }

  LABELFUSE_API void push_back(const std::convertible_to<std::string_view> auto& item) {
    expect(data_type::string);
    items_.push_text(item);
  }

  /// The builder is empty afterwards.
  LABELFUSE_API any_column finish() {
    return {detail::from_parts{},
            std::exchange(items_, detail::raw_builder(items_.type())).finish()};
  }

 private:
  LABELFUSE_API void expect(data_type given) const {
    if (given == items_.type()) return;
    detail::fail(errc::invalid_argument,
                 {"a column of ", type_name(items_.type()), " cannot hold a ", type_name(given)});
  }

  detail::raw_builder items_;
};

namespace detail::inline LABELFUSE_BUILD {

inline const raw_column& raw_of(const any_column& items) { return access::values(items); }
inline any_column to_any_column(const raw_column& items) { return access::make<any_column>(items); }

inline raw_column raw_of(const any_value& item) {
  any_column::builder one(item.type());
  one.push_back(item);
  return raw_of(one.finish());
}

}  // namespace detail::inline LABELFUSE_BUILD

}  // namespace labelfuse
