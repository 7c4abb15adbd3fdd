#pragma once

// Moves a caller's items into the slots of a block, and the results out.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

#include "labelfuse/predict/program.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Calls visit(items) with a pointer of their own type.
template <class Visit>
LABELFUSE_INLINE void with_items(const input_items& given, const Visit& visit) {
  if (given.type() == data_type::float32) {
    visit(static_cast<const float*>(given.data()));
  } else if (shared::items_access::are_std_strings(given)) {
    visit(static_cast<const std::string*>(given.data()));
  } else if (given.type() == data_type::string) {
    visit(static_cast<const std::string_view*>(given.data()));
  } else {
    with_number_type(given.type(),
                     [&]<class T>(T /*type*/) { visit(static_cast<const T*>(given.data())); });
  }
}

template <class Visit>
LABELFUSE_INLINE void with_items(const output_items& wanted, const Visit& visit) {
  if (wanted.type() == data_type::float32) {
    visit(static_cast<float*>(wanted.data()));
  } else if (wanted.type() == data_type::string) {
    visit(static_cast<std::string_view*>(wanted.data()));
  } else if (wanted.type() != data_type::unknown) {
    with_number_type(wanted.type(),
                     [&]<class T>(T /*type*/) { visit(static_cast<T*>(wanted.data())); });
  }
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

// One instruction set's transpositions.
template <class T>
struct transposers {
  void (*to_slots)(const T*, std::size_t, std::size_t, T*, std::size_t);
  void (*from_slots)(const block&, const slot_list&, std::size_t, T*);
};

class transfer {
 public:
  template <class Kernels>
  transfer(const program& code, Kernels /*kernels*/)
      : code_(&code),
        turn_{{Kernels::template to_slots<float>, Kernels::template from_slots<float>},
              {Kernels::template to_slots<double>, Kernels::template from_slots<double>}} {}

  // Takes `count` rows from `first` on. The block's other rows become copies of the last.
  template <class Rows>
  LABELFUSE_INLINE void load(std::size_t input, const input_items& given, std::size_t first,
                             Rows count, const basic_block<Rows>& slots) const {
    if (given.type() == data_type::unknown) return clear(input, slots);
    with_items(given, [&]<class T>(const T* items) LABELFUSE_INLINE_LAMBDA {
      const std::size_t width = code_->input_slots[input].count;
      auto* to = slots.template column<slot_t<T>>(code_->input_slots[input].first);
      const item_layout place(given, width);
      copy_in(items + place(first, 0), place, count, width, to, slots.rows);
      if (!given.is_missing().empty() || (!std::is_integral_v<T> && !code_->keeps_nulls[input]))
        replace_nulls(input, given, items, first, count, slots);
      for (std::size_t at = 0; count < slots.rows && at < width; ++at, to += slots.rows)
        std::fill(to + count, to + slots.rows, to[count - 1]);
    });
  }

  template <class Rows>
  LABELFUSE_INLINE void store(std::size_t output, const output_items& wanted, std::size_t first,
                              Rows count, const basic_block<Rows>& slots) const {
    with_items(wanted, [&]<class T>(T* items) LABELFUSE_INLINE_LAMBDA {
      const slot_list list = code_->output_slots[output];
      items += first * list.count;
      if constexpr (std::is_floating_point_v<T> && !std::is_same_v<Rows, one>) {
        std::get<transposers<T>>(turn_).from_slots(slots, list, count, items);
      } else {
        for (std::size_t at = 0; at < list.count; ++at) {
          const auto* column = slots.template column<slot_t<T>>(list[at]);
          for (std::size_t row = 0; row < count; ++row)
            items[(row * list.count) + at] = static_cast<T>(column[row]);
        }
      }
    });
  }

  // Takes back the results of a refused row.
  void blank(std::size_t output, const output_items& wanted, std::size_t row) const {
    with_items(wanted, [&]<class T>(T* items) {
      const std::size_t width = code_->output_slots[output].count;
      std::fill_n(items + (row * width), width, std::numeric_limits<T>::quiet_NaN());
    });
  }

 private:
  template <class T, class Rows>
  LABELFUSE_INLINE void copy_in(const T* from, item_layout place, Rows count, std::size_t width,
                                slot_t<T>* to, Rows stride) const {
    if constexpr (!std::is_same_v<Rows, one>) {
      if (place.row_stride == 1) {
        for (std::size_t at = 0; at < width; ++at)
          std::copy_n(from + place(0, at), count, to + (at * stride));
        return;
      }
      if constexpr (std::is_floating_point_v<T>)
        return std::get<transposers<T>>(turn_).to_slots(from, count, width, to, stride);
    }
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t at = 0; at < width; ++at)
        to[(at * stride) + row] = static_cast<slot_t<T>>(from[place(row, at)]);
    }
  }

  // Puts what a null counts as into its slot, or refuses the row.
  template <class T, class Rows>
  void replace_nulls(std::size_t input, const input_items& given, const T* items, std::size_t first,
                     Rows count, const basic_block<Rows>& slots) const {
    const std::vector<stand_in>& all = code_->stand_ins[input];
    const slot_range range = code_->input_slots[input];
    const item_layout place(given, range.count);
    for (std::size_t at = 0; at < range.count; ++at) {
      const stand_in& own = all[all.size() == 1 ? 0 : at];
      auto* column = slots.template column<slot_t<T>>(range.first + at);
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

  // The slots of an input that is left out feed only outputs that are not wanted.
  template <class Rows>
  LABELFUSE_NOINLINE void clear(std::size_t input, const basic_block<Rows>& slots) const {
    with_storage(code_->inputs[input].type, [&]<class T>(T zero) {
      const slot_range range = code_->input_slots[input];
      std::fill_n(slots.template column<T>(range.first), range.count * slots.rows, zero);
    });
  }

  const program* code_;
  std::tuple<transposers<float>, transposers<double>> turn_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
