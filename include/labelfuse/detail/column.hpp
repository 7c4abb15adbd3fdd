#pragma once

// A column is immutable and shares its memory with its copies. That is what lets a fused encoder
// keep the first table's keys where they are, and makes a const encoder safe between threads.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "labelfuse/detail/buffer.hpp"
#include "labelfuse/detail/bytes.hpp"
#include "labelfuse/detail/fields.hpp"
#include "labelfuse/detail/fit.hpp"
#include "labelfuse/detail/text_span.hpp"
#include "labelfuse/error.hpp"
#include "labelfuse/options.hpp"

namespace labelfuse::detail {

// std::string and std::string_view share one kind of column.

LABELFUSE_API inline void check_entry_count(std::size_t count) {
  if (count > max_entries) {
    fail(errc::limit_exceeded,
         {"a table of ", count, " entries is past the limit of ", max_entries}, {"split it"});
  }
}

LABELFUSE_API inline void check_text_size(std::size_t bytes) {
  if (bytes > (std::numeric_limits<std::uint32_t>::max)()) {
    fail(errc::limit_exceeded, {"a column of strings is past the limit of 4 GB"},
         {"split the table"});
  }
}

template <class T>
class column {
 public:
  column() = default;
  // No move, which would leave `items_` pointing at memory that is no longer owned.
  column(const column&) = default;
  column& operator=(const column&) = default;
  ~column() = default;

  explicit column(buffer<T> items)
      : items_(items.data(), items.size()), owner_(std::move(items).share()) {}

  // Takes over a vector or packed strings.
  template <class Container>
    requires(!std::is_same_v<Container, column>)
  explicit column(Container items) {
    auto owner = std::make_shared<const Container>(std::move(items));
    if constexpr (text<T>) {
      items_ = owner->span();
    } else {
      items_ = span_t<T>(owner->data(), owner->size());
    }
    owner_ = std::move(owner);
  }

  [[nodiscard]] span_t<T> span() const { return items_; }
  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] const std::shared_ptr<const void>& owner() const { return owner_; }
  [[nodiscard]] auto begin() const { return items_.begin(); }
  [[nodiscard]] auto end() const { return items_.end(); }
  LABELFUSE_INLINE reference_t<T> operator[](std::size_t position) const {
    return items_[position];
  }

  [[nodiscard]] column first(std::size_t count) const {
    column shorter = *this;
    shorter.items_ = items_.first(count);
    return shorter;
  }

 private:
  span_t<T> items_;
  std::shared_ptr<const void> owner_;
};

// Strings end to end, with no allocation for each.
struct packed_strings {
  packed_strings() { offsets.push_back(0); }

  void reserve(std::size_t count) { offsets.reserve(count + 1); }

  LABELFUSE_API LABELFUSE_INLINE void push_back(std::string_view item) {
    const std::size_t start = bytes.size();
    check_text_size(start + item.size());
    bytes.resize(start + item.size());
    copy_bytes(bytes.data() + start, item);
    offsets.push_back(static_cast<std::uint32_t>(bytes.size()));
  }

  // Twice as fast as calling push_back for each. A store of a byte might change any member, so
  // there the compiler has to load them again for each string; here they are local variables.
  template <class Range>
  LABELFUSE_API void append(Range& items, std::size_t count) {
    std::size_t position = offsets.size();
    offsets.resize(position + count);
    std::uint32_t* ends = offsets.data();
    std::size_t used = bytes.size();
    std::size_t room = used;
    char* to = bytes.data();
    for (auto&& each : items) {
      const std::string_view item(each);
      // Strings that were made in order mostly lie in order.
      prefetch_after(static_cast<const void*>(std::addressof(each)));
      prefetch_after(item.data());
      prefetch_after(to + used);
      if (item.size() > room - used) [[unlikely]] {
        check_text_size(used + item.size());
        bytes.resize(used + item.size());
        room = std::min<std::size_t>(bytes.capacity(), (std::numeric_limits<std::uint32_t>::max)());
        bytes.resize(room);
        to = bytes.data();
      }
      copy_bytes(to + used, item);
      used += item.size();
      ends[position++] = static_cast<std::uint32_t>(used);
    }
    bytes.resize(used);
  }

  [[nodiscard]] std::size_t size() const { return offsets.size() - 1; }
  [[nodiscard]] text_span span() const { return {bytes.data(), offsets.data(), size()}; }

  buffer<char> bytes;
  buffer<std::uint32_t> offsets;
};

// What a column<T> is filled through: it has reserve and push_back.
template <class T>
using column_builder = std::conditional_t<
    text<T>, packed_strings,
    std::conditional_t<std::is_trivially_copyable_v<T>, buffer<T>, std::vector<T>>>;

// Growing by doubling would copy the bytes twice over. Pages that stay untouched cost nothing, so
// a generous guess from a sample is cheaper than a pass that adds up the lengths.
template <class Range>
std::size_t estimate_bytes(Range& strings, std::size_t count) {
  constexpr std::size_t samples = 64;
  const std::size_t step = (count / samples) + 1;
  std::size_t bytes = 0;
  for (std::size_t at = 0; at < count; at += step) {
    const auto& sample = std::ranges::begin(strings)[static_cast<std::ptrdiff_t>(at)];
    bytes += std::min<std::size_t>(std::string_view(sample).size(), 256);
  }
  return bytes * step * 5 / 4;
}

template <class T, class Range>
LABELFUSE_API column_builder<T> collect(Range& items) {
  column_builder<T> built;
  if constexpr (std::ranges::sized_range<Range>) {
    const auto count = static_cast<std::size_t>(std::ranges::size(items));
    check_entry_count(count);
    built.reserve(count);
    if constexpr (text<T> && std::ranges::random_access_range<Range>) {
      built.bytes.reserve(estimate_bytes(items, count));
      built.append(items, count);
      return built;
    } else if constexpr (std::is_same_v<column_builder<T>, buffer<T>>) {
      built.resize(count);
      T* next = built.data();
      for (auto&& item : items) std::construct_at(next++, fitted<T>(item));
      return built;
    }
  }
  for (auto&& item : items) built.push_back(fitted<view_t<T>>(item));
  return built;
}

// Does not compile if a column<T> would view the Items of a Range that dies before it.
template <class Range, class Item, class T>
constexpr void check_lifetime() {
  constexpr bool items_last = std::is_reference_v<std::ranges::range_reference_t<Range>> &&
                              (std::ranges::borrowed_range<Range> || std::ranges::view<Range>);
  if constexpr (!text<T> && !items_last) refuse_to_dangle<Item, T>();
}

// A vector that is moved in is kept, not copied.
template <class T, class Range>
LABELFUSE_API column<T> to_column(Range&& items) {
  check_lifetime<Range, std::remove_reference_t<std::ranges::range_reference_t<Range>>, T>();
  if constexpr (std::is_same_v<Range, std::vector<T>> && !text<T> && !std::is_same_v<T, bool>) {
    return column<T>(std::forward<Range>(items));
  } else {
    return column<T>(collect<T>(items));
  }
}

}  // namespace labelfuse::detail
