#pragma once

// A column whose type is known at run time. Every number is kept as one 64-bit word, integers
// extended and floats as their bits, so that locate and gather are each instantiated twice.

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "labelfuse/detail/column.hpp"
#include "labelfuse/detail/gather.hpp"
#include "labelfuse/proto/data_type.hpp"

namespace labelfuse::detail {

using word = std::int64_t;

template <class T>
constexpr word to_word(T number) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<std::uint32_t>(number);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<word>(number);
  } else {
    return static_cast<word>(number);
  }
}

template <class T>
constexpr T from_word(word bits) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

// Calls visit(T{}) with the C++ type. Precondition: `type` is a number or bool.
template <class Visit>
decltype(auto) with_number_type(data_type type, const Visit& visit) {
  switch (type) {
      // clang-format off
    case data_type::float32: return visit(float{});
    case data_type::float64: return visit(double{});
    case data_type::boolean: return visit(bool{});
    case data_type::int8: return visit(std::int8_t{});
    case data_type::int16: return visit(std::int16_t{});
    case data_type::int32: return visit(std::int32_t{});
    case data_type::uint8: return visit(std::uint8_t{});
    case data_type::uint16: return visit(std::uint16_t{});
    case data_type::uint32: return visit(std::uint32_t{});
    case data_type::uint64: return visit(std::uint64_t{});
    default: return visit(std::int64_t{});
      // clang-format on
  }
}

inline std::size_t width_of(data_type number_type) {
  return with_number_type(number_type, [](auto number) { return sizeof number; });
}

// Precondition: is_float(type).
inline double to_double(data_type type, word bits) {
  return type == data_type::float32 ? from_word<float>(bits) : from_word<double>(bits);
}

inline bool is_nan(data_type type, word bits) {
  return is_float(type) &&
         key_traits<double>::equal(to_double(type, bits), std::numeric_limits<double>::quiet_NaN());
}

// The whole of `digits` as a number of this type, if it is one and fits.
inline std::optional<word> parse_number(data_type type, std::string_view digits) {
  return with_number_type(type, [&]<class T>(T /*type*/) -> std::optional<word> {
    std::conditional_t<std::is_same_v<T, bool>, unsigned char, T> number{};
    const char* begin = digits.data();
    const char* end = begin + digits.size();
    const auto [stop, problem] = std::from_chars(begin, end, number);
    if (problem != std::errc{} || stop != end) return {};
    if (std::is_same_v<T, bool> && number > 1) return {};
    return to_word(number);
  });
}

inline std::string word_text(data_type type, word bits) {
  return with_number_type(type,
                          [&]<class T>(T /*type*/) { return number_text(from_word<T>(bits)); });
}

struct any_column {
  any_column() = default;
  any_column(data_type number_type, column<word> numbers)
      : type(number_type), words(std::move(numbers)) {}
  any_column(data_type number_type, buffer<word> numbers)
      : any_column(number_type, column<word>(std::move(numbers))) {}
  explicit any_column(column<std::string> items)
      : type(data_type::string), strings(std::move(items)) {}

  [[nodiscard]] bool is_text() const { return type == data_type::string; }
  [[nodiscard]] std::size_t size() const { return is_text() ? strings.size() : words.size(); }

  // Numbers in their shortest exact form.
  [[nodiscard]] std::string text_at(std::size_t row) const {
    return is_text() ? std::string(strings[row]) : word_text(type, words[row]);
  }
  // For a message.
  [[nodiscard]] std::string show(std::size_t row) const {
    return is_text() ? quote(strings[row]) : text_at(row);
  }

  [[nodiscard]] any_column first(std::size_t count) const {
    return is_text() ? any_column(strings.first(count)) : any_column(type, words.first(count));
  }

  // The items at `rows`, where no_row means the last one.
  [[nodiscard]] any_column pick(std::span<const row_t> rows, threads use = {}) const {
    if (rows.empty()) return first(0);
    const std::size_t last = size() - 1;
    if (is_text()) return any_column(gather<std::string>(strings.span(), strings[last], rows, use));
    return {type, gather<word>(words.span(), words[last], rows, use)};
  }

  [[nodiscard]] any_column at(std::size_t row) const {
    const auto only = static_cast<row_t>(row);
    return pick({&only, 1});
  }

  data_type type = data_type::unknown;
  column<word> words;
  column<std::string> strings;
};

// The same answer: equal bits, or any two NaNs. Precondition: the types are equal.
inline bool same_item(const any_column& a, std::size_t i, const any_column& b, std::size_t j) {
  if (a.is_text()) return same_bytes(a.strings[i], b.strings[j]);
  return a.words[i] == b.words[j] || (is_nan(a.type, a.words[i]) && is_nan(a.type, b.words[j]));
}

// The size, if there is none. Precondition: the types and sizes are equal.
inline std::size_t first_difference(const any_column& a, const any_column& b) {
  std::size_t row = 0;
  while (row < a.size() && same_item(a, row, b, row)) ++row;
  return row;
}

class any_builder {
 public:
  explicit any_builder(data_type type) : type_(type) {}

  void push_text(std::string_view item) { strings_.push_back(item); }
  void push_word(word item) { words_.push_back(item); }

  // Precondition: the items are of this builder's type.
  template <class Range>
  any_builder& push_all(const Range& items) {
    using Item = std::ranges::range_value_t<Range>;
    const auto count = static_cast<std::size_t>(std::ranges::size(items));
    check_entry_count(count);
    // One more, for the fallback that usually follows.
    if constexpr (text<Item>) {
      strings_.reserve(strings_.size() + count + 1);
      strings_.bytes.reserve(strings_.bytes.size() + estimate_bytes(items, count));
      strings_.append(items, count);
    } else {
      words_.reserve(words_.size() + count + 1);
      for (const Item item : items) push_word(to_word(item));
    }
    return *this;
  }

  any_builder& append(const any_column& items) {
    return items.is_text() ? push_all(items.strings.span()) : push_all(items.words.span());
  }

  any_column finish() {
    if (type_ == data_type::string) return any_column(column<std::string>(std::move(strings_)));
    return {type_, std::move(words_)};
  }

 private:
  data_type type_;
  buffer<word> words_;
  packed_strings strings_;
};

template <class Range>
any_column column_of(const Range& items) {
  return any_builder(type_of<std::ranges::range_value_t<Range>>()).push_all(items).finish();
}

template <class T>
any_column one_item(const T& item) {
  return column_of(std::span(&item, 1));
}

inline any_column join(const any_column& head, const any_column& tail) {
  return any_builder(head.type).append(head).append(tail).finish();
}

// A column of `count` numbers: make(0), make(1), ...
template <class Make>
any_column make_words(data_type type, std::size_t count, const Make& make) {
  buffer<word> words(count);
  for (std::size_t row = 0; row < count; ++row) words[row] = to_word(make(row));
  return {type, std::move(words)};
}

inline any_column count_from(word base, std::size_t count) {
  return make_words(data_type::int64, count,
                    [&](std::size_t row) { return base + static_cast<word>(row); });
}

// A list that is read in parts, and then `tail`. Precondition: the tail is empty or of its type.
template <class Range>
any_column column_of(const Range& items, const any_column& tail, threads use) {
  using Item = std::ranges::range_value_t<Range>;
  const auto count = static_cast<std::size_t>(std::ranges::size(items));
  check_entry_count(count);
  const auto item = [first = items.begin()](std::size_t row) -> const Item& {
    return first[static_cast<std::ptrdiff_t>(row)];
  };
  if constexpr (text<Item>) {
    const auto item_or_tail = [&](std::size_t row) -> std::string_view {
      return row < count ? item(row) : tail.strings[row - count];
    };
    return any_column(column<std::string>(pack_text(count + tail.size(), use, item_or_tail)));
  } else {
    buffer<word> words(count + tail.size());
    for_parts(count, use, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) words[row] = to_word(item(row));
    });
    std::ranges::copy(tail.words.span(), words.begin() + count);
    return {type_of<Item>(), std::move(words)};
  }
}

// Precondition: items.type is type_of<T>().
template <class T>
column<stored_t<T>> typed_column(const any_column& items) {
  if constexpr (text<T>) {
    return items.strings;
  } else if constexpr (std::is_same_v<T, word>) {
    return items.words;
  } else {
    buffer<T> numbers(items.size());
    for (std::size_t row = 0; row < items.size(); ++row)
      numbers[row] = from_word<T>(items.words[row]);
    return column<T>(std::move(numbers));
  }
}

// Calls visit(std::type_identity<T>{}, column<T>).
template <class Visit>
void with_typed_column(const any_column& items, const Visit& visit) {
  if (items.is_text()) {
    visit(std::type_identity<std::string>{}, items.strings);
    return;
  }
  with_number_type(items.type, [&]<class T>(T /*type*/) {
    visit(std::type_identity<T>{}, typed_column<T>(items));
  });
}

}  // namespace labelfuse::detail
