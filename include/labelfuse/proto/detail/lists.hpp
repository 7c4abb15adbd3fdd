#pragma once

// From a tensor, or an attribute that holds a list or a tensor, to a column of its items, and back.

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "labelfuse/dynamic/detail/attempt.hpp"
#include "labelfuse/dynamic/detail/raw_column.hpp"
#include "labelfuse/proto/detail/held_lists.hpp"
#include "labelfuse/proto/detail/onnx.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

static_assert(std::endian::native == std::endian::little, "raw_data is read as it lies");

inline bool is_external(const onnx::TensorProto& tensor) {
  return tensor.data_location() == onnx::TensorProto::EXTERNAL;
}

template <class T>
const auto& typed_field(const onnx::TensorProto& tensor) {
  if constexpr (std::is_same_v<T, float>) {
    return tensor.float_data();
  } else if constexpr (std::is_same_v<T, double>) {
    return tensor.double_data();
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return tensor.int64_data();
  } else if constexpr (std::is_unsigned_v<T> && sizeof(T) >= 4) {
    return tensor.uint64_data();
  } else {
    return tensor.int32_data();
  }
}

// Its numbers as they lie in memory, if that is how it stores them. Packed floats do too.
inline std::optional<std::string_view> block_of(const onnx::TensorProto& tensor,
                                                const held_lists* lists) {
  if (tensor.has_raw_data()) return tensor.raw_data();
  const held_list* held = held_in(lists, tensor);
  if (held == nullptr || held->kind != list_kind::block ||
      (held->number == onnx::TensorProto::kFloatDataFieldNumber &&
       tensor.data_type() != onnx::TensorProto::FLOAT))
    return {};
  return payload_of(*held);
}

// The element count, if the data is all there. `dims` are never trusted for an allocation.
inline attempt<std::size_t> element_count(const onnx::TensorProto& tensor,
                                          const held_lists* lists) {
  const data_type type = to_data_type(tensor.data_type());
  if (type == data_type::unknown || is_external(tensor)) return {};
  const held_list* strings = held_in(lists, tensor, onnx::TensorProto::kStringDataFieldNumber);
  auto held = strings != nullptr ? static_cast<double>(strings->count) : tensor.string_data_size();
  const std::optional<std::string_view> block = block_of(tensor, lists);
  if (type != data_type::string) {
    held = with_number_type(type, [&]<class T>(T /*type*/) {
      return block ? static_cast<double>(block->size()) / sizeof(T) : typed_field<T>(tensor).size();
    });
  }
  // In floating point, where a product cannot wrap around to the right count.
  double claimed = 1;
  for (const std::int64_t dim : tensor.dims()) {
    if (dim < 0) return refuse({"has a negative dimension"});
    claimed *= static_cast<double>(dim);
  }
  if (claimed != held) {
    return refuse(
        {"has dims for ", number_text(claimed), " elements but holds ", number_text(held)});
  }
  return static_cast<std::size_t>(held);
}

// The elements at position(0), position(1), ... Precondition: the tensor holds numbers there.
template <class Position>
raw_column read_numbers(const onnx::TensorProto& tensor, const held_lists* lists, std::size_t count,
                        const Position& position) {
  const data_type type = to_data_type(tensor.data_type());
  const std::optional<std::string_view> block = block_of(tensor, lists);
  return with_number_type(type, [&]<class T>(T /*type*/) {
    return make_words(type, count, [&](std::size_t item) {
      const std::size_t at = position(item);
      if (!block) return static_cast<T>(typed_field<T>(tensor)[static_cast<int>(at)]);
      std::conditional_t<std::is_same_v<T, bool>, unsigned char, T> number{};
      std::memcpy(&number, block->data() + (at * sizeof number), sizeof number);
      return static_cast<T>(number);
    });
  });
}

inline attempt<raw_column> read_tensor(const onnx::TensorProto& tensor,
                                       const held_lists* lists = nullptr) {
  const attempt<std::size_t> count = element_count(tensor, lists);
  if (!count) return count.why();
  check_entry_count(*count);
  const data_type type = to_data_type(tensor.data_type());
  if (type == data_type::string) {
    const held_list* strings = held_in(lists, tensor, onnx::TensorProto::kStringDataFieldNumber);
    return strings != nullptr ? items_of(*strings) : column_of(tensor.string_data());
  }
  return read_numbers(tensor, lists, *count, [](std::size_t at) { return at; });
}

inline void assign_strings(repeated<std::string>& field, text_span items) {
  field.Clear();  // which keeps the strings, for `Add` to use again
  field.Reserve(static_cast<int>(items.size()));
  for (const std::string_view item : items) *field.Add() = item;
}

inline void write_tensor(onnx::TensorProto& tensor, const raw_column& items,
                         const std::vector<std::int64_t>& dims) {
  tensor.Clear();
  tensor.set_data_type(static_cast<int>(items.type));
  tensor.mutable_dims()->Add(dims.begin(), dims.end());
  if (items.is_text()) {
    assign_strings(*tensor.mutable_string_data(), items.strings.span());
    return;
  }
  const std::size_t width = width_of(items.type);
  std::string& block = *tensor.mutable_raw_data();
  block.resize(items.size() * width);
  for (std::size_t item = 0; item < items.size(); ++item)
    std::memcpy(block.data() + (item * width), items.words.span().data() + item, width);
}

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
