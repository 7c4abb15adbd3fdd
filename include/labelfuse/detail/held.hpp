#pragma once

// What keeps the results of an encoder valid while the encoder is copied, moved or destroyed.

#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "labelfuse/detail/column.hpp"
#include "labelfuse/detail/slots.hpp"

namespace labelfuse::detail {

// A string from a temporary encoder: a view that keeps its bytes alive.
class held_text : public std::string_view {
 public:
  held_text(std::string_view view, std::shared_ptr<const void> owner)
      : std::string_view(view), owner_(std::move(owner)) {}

 private:
  std::shared_ptr<const void> owner_;
};

// An encoder's fallback. One that is handed out by reference is shared between the encoder's
// copies, as its table is, so that it stays where it is when a vector of encoders grows.
template <class T>
class shared_item {
 public:
  explicit shared_item(const view_t<T>& item) : item_(std::make_shared<const T>(item)) {}

  LABELFUSE_INLINE reference_t<T> operator*() const { return *item_; }
  [[nodiscard]] std::shared_ptr<const void> owner() const { return item_; }

 private:
  std::shared_ptr<const T> item_;
};

template <class T>
  requires std::is_scalar_v<T>
class shared_item<T> {
 public:
  explicit shared_item(T item) : item_(item) {}

  LABELFUSE_INLINE T operator*() const { return item_; }

 private:
  T item_;
};

// What a lookup gives for each entry's number: its value, or for no_entry the fallback.
template <class V>
struct answers {
  answers(const column<V>& all, const view_t<V>& otherwise) : listed(all), fallback(otherwise) {}

  LABELFUSE_INLINE reference_t<V> operator[](entry_t entry) const {
    return entry == no_entry ? *fallback : listed[entry];
  }

  [[nodiscard]] held_text held(entry_t entry) const
    requires text<V>
  {
    return {(*this)[entry], entry == no_entry ? fallback.owner() : listed.owner()};
  }

  column<V> listed;
  shared_item<V> fallback;
};

}  // namespace labelfuse::detail
