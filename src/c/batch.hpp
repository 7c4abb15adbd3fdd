#pragma once

// Turns the pointers of one call from C into the views that a predictor takes.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory_resource>
#include <span>
#include <string_view>
#include <vector>

#include "labelfuse/c.h"
#include "labelfuse/graph/compile.hpp"

namespace labelfuse::c {

inline void expect(bool holds, const char* otherwise) {
  if (!holds) throw error(errc::invalid_argument, otherwise);
}

// Numbers stay where they are. Text is converted, because the layout of a `std::string_view` is
// each standard library's own. A few rows need no heap.
class batch {
 public:
  // NOLINTNEXTLINE(*-member-init): `room` initialises what is used of the stack
  batch(const predictor& model, std::size_t rows) : model_(&model), rows_(rows) {}

  // The rows from `first` on.
  std::span<const input_items> given(const void* const* inputs,
                                     const unsigned char* const* is_missing, std::size_t first) {
    const std::vector<port>& ports = model_->inputs();
    expect(inputs != nullptr || ports.empty(), "`inputs` is null");
    const std::span<input_items> views = room<input_items>(ports.size());
    for (std::size_t at = 0; at < ports.size(); ++at) {
      const port& own = ports[at];
      if (inputs[at] == nullptr || !own.is_used) continue;
      const std::size_t skipped = items_of(own, first);
      const std::size_t count = items_of(own, rows_);
      std::span<const std::uint8_t> nulls;
      if (is_missing != nullptr && is_missing[at] != nullptr)
        nulls = {is_missing[at] + skipped, count};
      views[at] = {own.type, items_from(own.type, inputs[at], skipped, count), count, nulls};
    }
    return views;
  }

  std::span<const output_items> wanted(void* const* outputs) {
    const std::vector<port>& ports = model_->outputs();
    expect(outputs != nullptr || ports.empty(), "`outputs` is null");
    const std::span<output_items> views = room<output_items>(ports.size());
    for (std::size_t at = 0; at < ports.size(); ++at) {
      if (outputs[at] == nullptr) continue;
      const data_type type = ports[at].type;
      const std::size_t count = items_of(ports[at], rows_);
      void* items = type == data_type::string ? room<std::string_view>(count).data() : outputs[at];
      views[at] = {type, items, count};
    }
    return views;
  }

  static void hand_over_text(std::span<const output_items> wanted, void* const* outputs) {
    for (std::size_t at = 0; at < wanted.size(); ++at) {
      if (wanted[at].type() != data_type::string) continue;
      std::ranges::transform(
          std::span(static_cast<const std::string_view*>(wanted[at].data()), wanted[at].size()),
          static_cast<labelfuse_text*>(outputs[at]),
          [](std::string_view each) { return labelfuse_text{each.data(), each.size()}; });
    }
  }

 private:
  // Such a count is usually a negative number that became a size_t.
  static std::size_t items_of(const port& own, std::size_t rows) {
    constexpr std::size_t most = (std::numeric_limits<std::size_t>::max)() / 32;
    expect(rows < 2 || own.width <= most / rows, "no memory can hold that many rows");
    return rows * own.width;
  }

  const void* items_from(data_type type, const void* items, std::size_t skipped,
                         std::size_t count) {
    if (type != data_type::string)
      return static_cast<const std::byte*>(items) + (skipped * detail::width_of(type));
    const std::span<std::string_view> views = room<std::string_view>(count);
    const labelfuse_text* texts = static_cast<const labelfuse_text*>(items) + skipped;
    for (std::size_t at = 0; at < count; ++at) {
      if (texts[at].data != nullptr) views[at] = {texts[at].data, texts[at].size};
    }
    return views.data();
  }

  template <class T>
  std::span<T> room(std::size_t count) {
    T* items = static_cast<T*>(memory_.allocate(count * sizeof(T), alignof(T)));
    std::uninitialized_value_construct_n(items, count);
    return {items, count};
  }

  const predictor* model_;
  std::size_t rows_;
  std::array<std::byte, 4096> on_stack_;
  std::pmr::monotonic_buffer_resource memory_{on_stack_.data(), on_stack_.size()};
};

}  // namespace labelfuse::c
