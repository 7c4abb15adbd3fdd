#pragma once

// Puts what a null counts as into a row's slots, or refuses the row.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "labelfuse/compile/program.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Gives each input its rules, and the stand-ins and checks that carry them out.
inline void add_stand_ins(program& code,
                          const std::map<std::string, std::vector<missing_rule>>& rules) {
  for (std::uint32_t input = 0; input < code.inputs.size(); ++input) {
    port& own = code.inputs[input];
    own.missing = rules.at(own.name);
    // Columns are told apart only in a matrix.
    if (own.missing.size() != own.width) own.missing.resize(1);
    std::vector<stand_in>& all = code.stand_ins.emplace_back();
    bool does_nothing = true;
    for (const missing_rule& rule : own.missing) {
      stand_in& made = all.emplace_back();
      if (!rule.value) {
        const std::uint32_t position = own.missing.size() == 1 ? none : narrow(all.size() - 1);
        code.checks.push_back(
            {.item = {.input = input, .position = position}, .reason = rule.reason});
        made.check = narrow(code.checks.size());
      } else if (own.type == data_type::string) {
        made.text = rule.value->to_string();
      } else {
        made.bits = raw_of(*rule.value).words[0];
      }
      does_nothing = does_nothing && made.check == 0 && made.text.empty() &&
                     (own.type == data_type::string || is_nan(own.type, made.bits));
    }
    code.keeps_nulls.push_back(does_nothing);
  }
}

template <class T>
LABELFUSE_INLINE bool is_null(const input_items& given, const T* items, std::size_t at) {
  if (!given.is_missing().empty() && given.is_missing()[at] != 0) return true;
  if constexpr (std::is_same_v<T, std::string_view>) {
    return items[at].data() == nullptr;
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(items[at]);
  } else {
    return false;
  }
}

// For the rows from `first` on, whose items are already in their slots.
template <class T>
void replace_nulls(const program& code, std::size_t input, const input_items& given, const T* items,
                   std::size_t first, const block& slots) {
  using Slot = std::conditional_t<text<T>, std::string_view, slot_t<T>>;
  const std::vector<stand_in>& all = code.stand_ins[input];
  const std::size_t width = code.inputs[input].width;
  for (std::size_t row = 0; row < slots.rows; ++row) {
    for (std::size_t at = 0; at < width; ++at) {
      if (!is_null(given, items, ((first + row) * width) + at)) continue;
      const stand_in& own = all[all.size() == 1 ? 0 : at];
      if (own.check != 0) slots[row].refuse(own.check);
      Slot& slot = slots[row].template slots<Slot>()[code.input_slots[input] + at];
      if constexpr (text<T>) {
        slot = own.text;
      } else {
        slot = from_word<Slot>(own.bits);
      }
    }
  }
}

// The slots of an input that is left out feed only outputs that are not wanted.
inline void clear_input(const program& code, std::size_t input, const block& slots) {
  with_storage(code.inputs[input].type, [&]<class Slot>(Slot zero) {
    for (std::size_t row = 0; row < slots.rows; ++row)
      std::fill_n(slots[row].slots<Slot>() + code.input_slots[input], code.inputs[input].width,
                  zero);
  });
}

// Lifts the refusals that are due to such an input.
inline void forgive_left_out(const program& code, std::span<const input_items> given,
                             const block& slots) {
  for (std::size_t row = 0; row < slots.rows; ++row) {
    std::uint32_t& check = slots[row].refusal();
    const std::uint32_t input = check != 0 ? code.checks[check - 1].item.input : none;
    if (input != none && given[input].type() == data_type::unknown) check = 0;
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
