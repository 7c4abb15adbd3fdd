#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "labelfuse/detail/access.hpp"
#include "labelfuse/dynamic/detail/cast.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

// What can be given for a key or value: a tensor's element, or anything that views a string.
template <class T>
concept element_like = tensor_element<T> || std::convertible_to<const T&, std::string_view>;

}  // namespace detail::inline LABELFUSE_BUILD

/// One string or number whose type is known at run time. It owns its string.
class any_value {
 public:
  template <detail::element_like T>
  any_value(const T& item) {
    if constexpr (std::convertible_to<const T&, std::string_view>) {
      text_ = std::string_view(item);
    } else {
      type_ = detail::type_of<T>();
      bits_ = detail::to_word(item);
    }
  }

  /// The whole of `text` as a value of `type`: a string as it is, and a number as `std::from_chars`
  /// reads it. Nothing if it is no such number, or does not fit.
  ///
  ///     std::optional<any_value> seven = any_value::parse(data_type::int64, "7");
  LABELFUSE_API static std::optional<any_value> parse(data_type type, std::string_view text) {
    if (type == data_type::string) return text;
    const auto bits = type != data_type::unknown ? detail::parse_number(type, text) : std::nullopt;
    if (!bits) return {};
    return any_value(detail::from_parts{}, type, *bits);
  }

  [[nodiscard]] data_type type() const { return type_; }

  /// Throws `error` unless both are strings, or both are numbers and T holds this one.
  ///
  ///     auto small = any_value(7).as<std::uint8_t>();
  template <tensor_element T>
    requires(!std::same_as<T, std::string_view>)
  LABELFUSE_API [[nodiscard]] T as() const {
    constexpr data_type wanted = detail::type_of<T>();
    if constexpr (detail::text<T>) {
      if (type_ == wanted) return text_;
    } else if (type_ != data_type::string) {
      const auto bits = type_ == wanted ? bits_ : detail::fit_word(type_, bits_, wanted);
      if (bits) return detail::from_word<T>(*bits);
    }
    detail::fail(errc::invalid_argument, {"the ", type_name(type_), " ", detail::quote(to_string()),
                                          " does not fit ", type_name(wanted)});
  }

  /// A string as it is, and a number in the shortest form that `parse` reads back. It throws no
  /// `error`.
  ///
  ///     std::string half = any_value(0.5F).to_string();
  LABELFUSE_API [[nodiscard]] std::string to_string() const {
    return type_ == data_type::string ? text_ : detail::word_text(type_, bits_);
  }

  /// The same type and the same bits, but any NaN equals NaN.
  LABELFUSE_API friend bool operator==(const any_value& a, const any_value& b) {
    return a.type_ == b.type_ && a.text_ == b.text_ &&
           (a.bits_ == b.bits_ ||
            (detail::is_nan(a.type_, a.bits_) && detail::is_nan(b.type_, b.bits_)));
  }

 private:
  friend detail::access;
  friend class any_column;
  friend class any_encoder;

  any_value(detail::from_parts /*tag*/, data_type type, detail::word bits)
      : type_(type), bits_(bits) {}

  any_value(detail::from_parts /*tag*/, const detail::raw_column& items, std::size_t position)
      : type_(items.type),
        bits_(items.is_text() ? 0 : items.words[position]),
        text_(items.is_text() ? items.strings[position] : std::string_view()) {}

  data_type type_ = data_type::string;
  detail::word bits_ = 0;
  std::string text_;
};

}  // namespace labelfuse
