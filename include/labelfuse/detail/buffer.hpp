#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail {

inline constexpr std::size_t huge_page = std::size_t{2} << 20U;

// A buffer's memory has one type whatever its items, because each type of smart pointer takes long
// to compile.
struct free_block {
  void operator()(void* memory) const { ::operator delete(memory, alignment); }
  std::align_val_t alignment;
};
using memory_block = std::unique_ptr<void, free_block>;

inline memory_block allocate_block(std::size_t bytes, std::size_t alignment) {
  alignment = std::max<std::size_t>(alignment, bytes >= 65536 ? 64 : 16);
#ifdef LABELFUSE_HUGE_PAGES
  if (bytes >= huge_page) {
    alignment = huge_page;
    bytes = (bytes + huge_page - 1) / huge_page * huge_page;
  }
#endif
  memory_block memory(::operator new(bytes, std::align_val_t{alignment}),
                      free_block{std::align_val_t{alignment}});
#ifdef LABELFUSE_HUGE_PAGES
  if (bytes >= huge_page) advise_memory(memory.get(), bytes, use_huge_pages);
#endif
  return memory;
}

// A growable array of trivially copyable items. Unlike std::vector it leaves them uninitialised,
// and asks for huge pages when it is large: random access is otherwise bound by TLB misses.
template <class T>
class buffer {
 public:
  buffer() = default;
  explicit buffer(std::size_t size) { resize(size); }

  // It at least doubles, so that many small steps take linear time.
  void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    capacity = (std::max)(capacity, 2 * capacity_);
    memory_block larger = allocate_block(capacity * sizeof(T), alignof(T));
    if (size_ != 0) std::memcpy(larger.get(), items_.get(), size_ * sizeof(T));
    items_ = std::move(larger);
    capacity_ = capacity;
  }

  LABELFUSE_INLINE void resize(std::size_t size) {
    if (size > capacity_) [[unlikely]] {
      reserve(size);
    }
    size_ = size;
  }

  // For items that are about to be written. Where there are no huge pages, one call for all of
  // their memory costs far less than a fault for each page.
  void resize_to_fill(std::size_t size) {
    resize(size);
#ifdef LABELFUSE_HUGE_PAGES
    if (size * sizeof(T) >= huge_page) advise_memory(data(), size * sizeof(T), map_pages_now);
#endif
  }

  LABELFUSE_INLINE void push_back(const T& item) {
    resize(size_ + 1);
    std::construct_at(data() + size_ - 1, item);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] T* data() { return static_cast<T*>(items_.get()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(items_.get()); }
  T& operator[](std::size_t at) { return data()[at]; }
  const T& operator[](std::size_t at) const { return data()[at]; }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }

  // Hands the memory over to a shared owner. The items stay where they are.
  [[nodiscard]] std::shared_ptr<const void> share() && {
    size_ = capacity_ = 0;
    return std::make_shared<const memory_block>(std::move(items_));
  }

 private:
  memory_block items_{nullptr, free_block{}};
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace labelfuse::detail
