#pragma once

// A column whose type is known at run time: packed strings, or one word for each number.

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "labelfuse/detail/column.hpp"
#include "labelfuse/detail/gather.hpp"
#include "labelfuse/dynamic/detail/word.hpp"

namespace labelfuse::detail {

struct raw_column {
  raw_column() = default;
  raw_column(data_type number_type, const column<word>& numbers)
      : type(number_type), words(numbers) {}
  raw_column(data_type number_type, buffer<word> numbers)
      : raw_column(number_type, column<word>(std::move(numbers))) {}
  explicit raw_column(const column<std::string>& items) : type(data_type::string), strings(items) {}

  [[nodiscard]] bool is_text() const { return type == data_type::string; }
  [[nodiscard]] std::size_t size() const { return is_text() ? strings.size() : words.size(); }

  // About what it takes in a model's file.
  [[nodiscard]] std::size_t bytes() const {
    return is_text() ? (2 * size()) + strings.span().bytes() : 4 * size();
  }

  // Numbers in their shortest exact form.
  LABELFUSE_API [[nodiscard]] std::string text_at(std::size_t position) const {
    return is_text() ? std::string(strings[position]) : word_text(type, words[position]);
  }
  // An item as a message shows it.
  LABELFUSE_API [[nodiscard]] std::string show(std::size_t position) const {
    return is_text() ? quote(strings[position]) : text_at(position);
  }

  [[nodiscard]] raw_column first(std::size_t count) const {
    return is_text() ? raw_column(strings.first(count)) : raw_column(type, words.first(count));
  }

  // The items of these entries. no_entry picks the last item, which in a table's outcomes is the
  // fallback.
  LABELFUSE_API [[nodiscard]] raw_column pick(std::span<const entry_t> entries,
                                              threads use = {}) const {
    if (entries.empty()) return first(0);
    const std::size_t last = size() - 1;
    if (is_text())
      return raw_column(gather<std::string>(strings.span(), strings[last], entries, use));
    return {type, gather<word>(words.span(), words[last], entries, use)};
  }

  LABELFUSE_API [[nodiscard]] raw_column at(std::size_t position) const {
    const auto only = static_cast<entry_t>(position);
    return pick({&only, 1});
  }

  data_type type = data_type::unknown;
  column<word> words;
  column<std::string> strings;
};

class raw_builder {
 public:
  explicit raw_builder(data_type type) : type_(type) {}

  LABELFUSE_API void push_text(std::string_view item) { strings_.push_back(item); }
  void push_word(word item) { words_.push_back(item); }

  // Precondition: the items are of this builder's type.
  template <class Range>
  LABELFUSE_API raw_builder& push_all(const Range& items) {
    using Item = std::ranges::range_value_t<Range>;
    assert(text<Item> == (type_ == data_type::string));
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

  LABELFUSE_API raw_builder& append(const raw_column& items) {
    return items.is_text() ? push_all(items.strings.span()) : push_all(items.words.span());
  }

  [[nodiscard]] data_type type() const { return type_; }

  raw_column finish() {
    if (type_ == data_type::string) return raw_column(column<std::string>(std::move(strings_)));
    return {type_, std::move(words_)};
  }

 private:
  data_type type_;
  buffer<word> words_;
  packed_strings strings_;
};

inline namespace LABELFUSE_BUILD {

// The same answer: equal bits, or any two NaNs. Precondition: the types are equal.
inline bool same_item(const raw_column& a, std::size_t i, const raw_column& b, std::size_t j) {
  assert(a.type == b.type);
  if (a.is_text()) return same_bytes(a.strings[i], b.strings[j]);
  return a.words[i] == b.words[j] || (is_nan(a.type, a.words[i]) && is_nan(a.type, b.words[j]));
}

// The first position where the items differ, or else the size. Precondition: the types and sizes
// are equal.
inline std::size_t first_difference(const raw_column& a, const raw_column& b) {
  assert(a.size() == b.size());
  std::size_t position = 0;
  while (position < a.size() && same_item(a, position, b, position)) ++position;
  return position;
}

template <class Range>
raw_column column_of(const Range& items) {
  return raw_builder(type_of<std::ranges::range_value_t<Range>>()).push_all(items).finish();
}

template <class T>
raw_column one_item(const T& item) {
  return column_of(std::span(&item, 1));
}

inline raw_column join(const raw_column& head, const raw_column& tail) {
  return raw_builder(head.type).append(head).append(tail).finish();
}

// A column of `count` numbers: make(0), make(1), ...
template <class Make>
raw_column make_words(data_type type, std::size_t count, const Make& make) {
  buffer<word> words(count);
  for (std::size_t position = 0; position < count; ++position)
    words[position] = to_word(make(position));
  return {type, std::move(words)};
}

inline raw_column count_from(word base, std::size_t count) {
  return make_words(data_type::int64, count,
                    [&](std::size_t position) { return base + static_cast<word>(position); });
}

// The items and then `tail`, copied by several threads. Precondition: the tail is empty or of its
// type.
template <class Range>
raw_column column_of(const Range& items, const raw_column& tail, threads use) {
  using Item = std::ranges::range_value_t<Range>;
  const auto count = static_cast<std::size_t>(std::ranges::size(items));
  check_entry_count(count);
  assert(tail.size() == 0 || tail.type == type_of<Item>());
  const auto item = [first = items.begin()](std::size_t position) -> const Item& {
    return first[static_cast<std::ptrdiff_t>(position)];
  };
  if constexpr (text<Item>) {
    const auto item_or_tail = [&](std::size_t position) -> std::string_view {
      return position < count ? item(position) : tail.strings[position - count];
    };
    return raw_column(column<std::string>(pack_text(count + tail.size(), use, item_or_tail)));
  } else {
    buffer<word> words(count + tail.size());
    for_parts(count, use, [&](std::size_t begin, std::size_t end) {
      for (std::size_t position = begin; position < end; ++position)
        words[position] = to_word(item(position));
    });
    std::ranges::copy(tail.words.span(), words.begin() + count);
    return {type_of<Item>(), std::move(words)};
  }
}

// Precondition: items.type is type_of<T>().
template <class T>
column<stored_t<T>> typed_column(const raw_column& items) {
  assert(items.type == type_of<T>());
  if constexpr (text<T>) {
    return items.strings;
  } else if constexpr (std::is_same_v<T, word>) {
    return items.words;
  } else {
    buffer<T> numbers(items.size());
    for (std::size_t position = 0; position < items.size(); ++position)
      numbers[position] = from_word<T>(items.words[position]);
    return column<T>(std::move(numbers));
  }
}

// Calls visit(std::type_identity<T>{}, column<T>).
template <class Visit>
void with_typed_column(const raw_column& items, const Visit& visit) {
  if (items.is_text()) {
    visit(std::type_identity<std::string>{}, items.strings);
    return;
  }
  with_number_type(items.type, [&]<class T>(T /*type*/) {
    visit(std::type_identity<T>{}, typed_column<T>(items));
  });
}

}  // namespace LABELFUSE_BUILD
}  // namespace labelfuse::detail
