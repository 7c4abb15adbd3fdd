#pragma once

// The items of an attribute that holds a list or a tensor, and back.

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "labelfuse/proto/detail/tensor.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// An encoder's attributes all end in their type, as keys_int64s does.
inline attribute::AttributeType type_by_name(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, attribute::AttributeType>, 6> endings{
      {{"string", attribute::STRING},
       {"strings", attribute::STRINGS},
       {"int64", attribute::INT},
       {"int64s", attribute::INTS},
       {"float", attribute::FLOAT},
       {"floats", attribute::FLOATS}}};
  for (const auto& [ending, type] : endings) {
    if (name.ends_with(ending)) return type;
  }
  return attribute::TENSOR;
}

inline int field_of(attribute::AttributeType type) {
  if (type == attribute::STRINGS) return attribute::kStringsFieldNumber;
  if (type == attribute::INTS) return attribute::kIntsFieldNumber;
  return type == attribute::FLOATS ? attribute::kFloatsFieldNumber : 0;
}

// The type is unknown if the attribute is absent, or is a tensor that cannot be read.
// Only the attributes of lookups and Constants need `lists`: no others are held.
inline raw_column items_of(const attribute& list, const held_lists* lists = nullptr,
                           const raw_column& tail = {}, threads use = {}) {
  const held_list* held = held_in(lists, list);
  if (held != nullptr && held->number == field_of(list.type())) return items_of(*held, tail);
  switch (list.type()) {
    case attribute::STRINGS:
      return column_of(list.strings(), tail, use);
    case attribute::INTS:
      return column_of(list.ints(), tail, use);
    case attribute::FLOATS:
      return column_of(list.floats(), tail, use);
    default:
      break;
  }
  const attempt<raw_column> items = read_tensor(list.t(), lists);
  if (!items) return {};
  return tail.size() == 0 ? *items : join(*items, tail);
}

// Without reading them. A tensor counts only if it is a vector.
inline std::size_t item_count(const attribute& list, const held_lists* lists = nullptr) {
  if (const held_list* held = held_in(lists, list)) return held->count;
  const std::int64_t in_tensor = list.t().dims_size() == 1 ? list.t().dims(0) : 0;
  return static_cast<std::size_t>(std::max<std::int64_t>(
      {list.strings_size(), list.ints_size(), list.floats_size(), in_tensor}));
}

// A tensor stays a tensor, and a list a list. Precondition: a list has the items' type.
// With `lists`, many items are held there, and so need no allocation each.
inline void set_items(attribute& list, const raw_column& items, held_lists* lists = nullptr) {
  if (lists != nullptr) {
    lists->of_message.erase(&list);
    lists->of_message.erase(&list.t());
  }
  if (list.type() == attribute::TENSOR) {
    write_tensor(*list.mutable_t(), items, {static_cast<std::int64_t>(items.size())});
  } else if (lists != nullptr && items.bytes() >= lists->least_bytes && !list.has_t()) {
    list.clear_strings();
    list.clear_ints();
    list.clear_floats();
    lists->of_message[&list] = pack_list(field_of(list.type()), items);
  } else if (items.is_text()) {
    assign_strings(*list.mutable_strings(), items.strings.span());
  } else if (items.type == data_type::int64) {
    list.mutable_ints()->Assign(items.words.begin(), items.words.end());
  } else {
    assert(items.type == data_type::float32);
    list.clear_floats();
    for (const word bits : items.words) list.add_floats(from_word<float>(bits));
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
