#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>
#include <type_traits>

#include "labelfuse/detail/platform.hpp"
#include "labelfuse/key_traits.hpp"

namespace labelfuse::detail {

// Packed strings as a random-access range: string i is bytes [offsets[i], offsets[i + 1]).
class text_span {
 public:
  class iterator {
   public:
    using value_type = std::string_view;
    using reference = std::string_view;
    using pointer = void;
    using difference_type = std::ptrdiff_t;
    using iterator_category = std::random_access_iterator_tag;

    constexpr iterator() = default;
    constexpr iterator(const char* bytes, const std::uint32_t* at) : at_(at), bytes_(bytes) {}

    constexpr reference operator*() const { return {bytes_ + at_[0], at_[1] - at_[0]}; }
    constexpr reference operator[](difference_type n) const { return *(*this + n); }
    constexpr iterator& operator+=(difference_type n) { return *this = *this + n; }
    constexpr iterator& operator-=(difference_type n) { return *this = *this - n; }
    constexpr iterator& operator++() { return *this += 1; }
    constexpr iterator& operator--() { return *this -= 1; }
    constexpr iterator operator++(int) { return ++*this - 1; }
    constexpr iterator operator--(int) { return --*this + 1; }
    friend constexpr iterator operator+(iterator from, difference_type n) {
      return {from.bytes_, from.at_ + n};
    }
    friend constexpr iterator operator+(difference_type n, iterator from) { return from + n; }
    friend constexpr iterator operator-(iterator from, difference_type n) { return from + -n; }
    friend constexpr difference_type operator-(iterator a, iterator b) { return a.at_ - b.at_; }
    friend constexpr bool operator==(iterator a, iterator b) { return a.at_ == b.at_; }
    friend constexpr auto operator<=>(iterator a, iterator b) { return a.at_ <=> b.at_; }

    friend void prefetch_onward(const iterator& from) {
      prefetch_after(from.at_);
      prefetch_after(from.bytes_ + *from.at_);
    }

   private:
    const std::uint32_t* at_ = nullptr;
    const char* bytes_ = nullptr;
  };
  using value_type = std::string_view;

  constexpr text_span() = default;
  constexpr text_span(const char* bytes, const std::uint32_t* offsets, std::size_t size)
      : bytes_(bytes), offsets_(offsets), size_(size) {}

  LABELFUSE_INLINE constexpr std::string_view operator[](std::size_t position) const {
    return {bytes_ + offsets_[position], offsets_[position + 1] - offsets_[position]};
  }
  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr std::size_t bytes() const {
    return size_ == 0 ? 0 : offsets_[size_] - offsets_[0];
  }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] constexpr iterator begin() const { return {bytes_, offsets_}; }
  [[nodiscard]] constexpr iterator end() const { return {bytes_, offsets_ + size_}; }
  [[nodiscard]] constexpr text_span subspan(std::size_t start, std::size_t count) const {
    return {bytes_, offsets_ + start, count};
  }
  [[nodiscard]] constexpr text_span first(std::size_t count) const { return subspan(0, count); }

  // What to prefetch first for a string: its offset. Its bytes can only be found once this has
  // arrived.
  friend const void* address_of_item(const text_span& strings, std::size_t position) {
    return strings.offsets_ + position;
  }

 private:
  const char* bytes_ = nullptr;
  const std::uint32_t* offsets_ = nullptr;
  std::size_t size_ = 0;
};

template <class T>
const void* address_of_item(std::span<const T> items, std::size_t position) {
  return items.data() + position;
}

template <class T>
using span_t = std::conditional_t<text<T>, text_span, std::span<const T>>;

}  // namespace labelfuse::detail
