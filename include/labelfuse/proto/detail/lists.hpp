#pragma once

// The items of an attribute that holds a list or a tensor, and back.

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "labelfuse/proto/detail/tensor.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Null unless the items of its own type are in a store.
inline const held_list* held_items(const attribute& list) {
  if (list.type() == attribute::STRINGS) return held_in(list, attribute::kStringsFieldNumber);
  if (list.type() == attribute::INTS) return held_in(list, attribute::kIntsFieldNumber);
  return list.type() == attribute::FLOATS ? held_in(list, attribute::kFloatsFieldNumber) : nullptr;
}

// The type is unknown if the attribute is absent, or is a tensor that cannot be read.
inline raw_column items_of(const attribute& list, const raw_column& tail = {}, threads use = {}) {
  if (const held_list* held = held_items(list)) return items_of(*held, tail);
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
  const attempt<raw_column> items = read_tensor(list.t());
  if (!items) return {};
  return tail.size() == 0 ? *items : join(*items, tail);
}

inline raw_column items_of(const onnx::NodeProto& node, std::string_view name) {
  return items_of(attribute_of(node, name));
}

// Without reading them. A tensor counts only if it is a vector.
inline std::size_t item_count(const attribute& list) {
  if (const held_list* held = held_in(list)) return held->count;
  const std::int64_t in_tensor = list.t().dims_size() == 1 ? list.t().dims(0) : 0;
  return static_cast<std::size_t>(std::max<std::int64_t>(
      {list.strings_size(), list.ints_size(), list.floats_size(), in_tensor}));
}

// A tensor stays a tensor, and a list a list. Precondition: a list has the items' type.
// A held list that does not change keeps its bytes. Many new strings go to `store`, if there is
// one.
inline void set_items(attribute& list, const raw_column& items, list_store* store = nullptr) {
  if (const held_list* held = held_items(list); held != nullptr && holds_same(*held, items)) return;
  if (ticket_in(list)) list.mutable_unknown_fields()->DeleteByNumber(ticket_field);
  if (list.type() == attribute::TENSOR) {
    write_tensor(*list.mutable_t(), items, {static_cast<std::int64_t>(items.size())});
  } else if (items.is_text() && store != nullptr && items.bytes() >= least_held_bytes &&
             !list.has_t() && !list.has_g()) {
    list.clear_strings();
    // Named, because clang cannot link the overload for temporaries in a protobuf that g++ built.
    const std::string issued = store->add(items.strings.span());
    list.mutable_unknown_fields()->AddLengthDelimited(ticket_field, issued);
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
