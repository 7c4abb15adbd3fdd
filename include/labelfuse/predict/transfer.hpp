#pragma once

// Moves a caller's items into the slots of a block, and the results out.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "labelfuse/predict/dispatch.hpp"
#include "labelfuse/predict/program.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Calls visit(first) with a pointer of their own type, unless they are left out. The commonest
// types need no call.
template <class Items, class Visit>
LABELFUSE_INLINE void with_items(const Items& items, const Visit& visit) {
  constexpr bool is_input = std::is_same_v<Items, input_items>;
  const auto visit_as = [&]<class T>(const T& /*type*/) LABELFUSE_INLINE_LAMBDA {
    visit(static_cast<std::conditional_t<is_input, const T, T>*>(items.data()));
  };
  if constexpr (is_input) {
    if (shared::items_access::are_std_strings(items)) return visit_as(std::string());
  }
  if (items.type() == data_type::string) return visit_as(std::string_view());
  if (items.type() == data_type::float32) return visit_as(float{});
  if (items.type() == data_type::int64) return visit_as(std::int64_t{});
  if (items.type() != data_type::unknown) with_number_type(items.type(), visit_as);
}

// Where an input's items lie.
struct item_layout {
  LABELFUSE_INLINE item_layout(const input_items& given, std::size_t width)
      : row_stride(given.is_by_columns() ? 1 : width),
        column_stride(given.is_by_columns() ? (std::max)(given.stride(), given.size() / width)
                                            : 1) {}
  LABELFUSE_INLINE std::size_t operator()(std::size_t row, std::size_t column) const {
    return (row * row_stride) + (column * column_stride);
  }

  std::size_t row_stride;
  std::size_t column_stride;
};

template <class T>
LABELFUSE_INLINE bool is_null(const input_items& given, const T* items, std::size_t at) {
  if (at < given.is_missing().size() && given.is_missing()[at] != 0) return true;
  if constexpr (std::is_same_v<T, std::string_view>) {
    return items[at].data() == nullptr;
  } else if constexpr (std::is_floating_point_v<T>) {
    return is_nan(items[at]);
  } else {
    return false;
  }
}

// Puts what a null counts as into its slot, or refuses the row.
template <class T, class Rows>
void replace_nulls(const feed& input, const input_items& given, const T* items, std::size_t first,
                   Rows count, const basic_block<Rows>& slots) {
  const item_layout place(given, input.slots.count);
  for (std::size_t at = 0; at < input.slots.count; ++at) {
    const stand_in& own = input.stand_ins[input.stand_ins.size() == 1 ? 0 : at];
    auto* column = slots.template column<slot_t<T>>(input.slots.first + at);
    for (std::size_t row = 0; row < count; ++row) {
      if (!is_null(given, items, place(first + row, at))) continue;
      if (own.check != 0) slots.refuse(row, own.check);
      if constexpr (text<T>) {
        column[row] = own.text;
      } else {
        column[row] = from_word<slot_t<T>>(own.bits);
      }
    }
  }
}

// Takes `count` rows from `first` on. The block's other rows become copies of the last.
template <class T, class Rows>
LABELFUSE_NOINLINE void load_items(const feed& input, const input_items& given, const T* items,
                                   std::size_t first, Rows count, const basic_block<Rows>& slots,
                                   [[maybe_unused]] std::size_t vector_bytes) {
  constexpr bool is_block = !std::is_same_v<Rows, one>;
  const std::size_t width = input.slots.count;
  const Rows stride = slots.rows;
  const item_layout place(given, width);
  const T* from = items + place(first, 0);
  auto* to = slots.template column<slot_t<T>>(input.slots.first);
  if (is_block && place.row_stride == 1) {
    for (std::size_t at = 0; at < width; ++at)
      std::copy_n(from + place(0, at), std::size_t{count}, to + (at * stride));
  } else if constexpr (is_block && std::is_floating_point_v<T>) {
    with_kernels(vector_bytes, [&](auto set) { set.to_slots(from, count, width, to, stride); });
  } else {
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t at = 0; at < width; ++at)
        to[(at * stride) + row] = static_cast<slot_t<T>>(from[place(row, at)]);
    }
  }
  if (!given.is_missing().empty() || (!std::is_integral_v<T> && !input.keeps_nulls))
    replace_nulls(input, given, items, first, count, slots);
  for (std::size_t at = 0; count < stride && at < width; ++at, to += stride)
    std::fill(to + count, to + stride, to[count - 1]);
}

// The slots of an input that is left out feed only outputs that are not wanted.
template <class Rows>
LABELFUSE_NOINLINE void clear_input(const feed& input, const basic_block<Rows>& slots) {
  with_storage(input.type, [&]<class T>(T zero) {
    std::fill_n(slots.template column<T>(input.slots.first), input.slots.count * slots.rows, zero);
  });
}

template <class Rows>
LABELFUSE_INLINE void load_input(const feed& input, const input_items& given, std::size_t first,
                                 Rows count, const basic_block<Rows>& slots,
                                 std::size_t vector_bytes) {
  if (given.type() == data_type::unknown) return clear_input(input, slots);
  with_items(given, [&]<class T>(const T* items) LABELFUSE_INLINE_LAMBDA {
    // A row of a frame has many inputs of one item, for which a call would cost more than the work.
    if (std::is_same_v<Rows, one> && input.slots.count == 1 && !is_null(given, items, first)) {
      *slots.template column<slot_t<T>>(input.slots.first) = static_cast<slot_t<T>>(items[first]);
    } else {
      load_items(input, given, items, first, count, slots, vector_bytes);
    }
  });
}

template <class Rows>
LABELFUSE_INLINE void store_output(const slot_list list, const output_items& wanted,
                                   std::size_t first, Rows count, const basic_block<Rows>& slots,
                                   [[maybe_unused]] std::size_t vector_bytes) {
  with_items(wanted, [&]<class T>(T* items) LABELFUSE_INLINE_LAMBDA {
    items += first * list.count;
    if constexpr (std::is_floating_point_v<T> && !std::is_same_v<Rows, one>) {
      with_kernels(vector_bytes, [&](auto set) { set.from_slots(slots, list, count, items); });
    } else {
      for (std::size_t at = 0; at < list.count; ++at) {
        const auto* column = slots.template column<slot_t<T>>(list[at]);
        for (std::size_t row = 0; row < count; ++row)
          items[(row * list.count) + at] = static_cast<T>(column[row]);
      }
    }
  });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
