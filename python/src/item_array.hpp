#pragma once

// One array as numpy or Arrow lays it out, and the one form into which all layouts are read.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "bindings.hpp"
#include "labelfuse/dynamic/data_type.hpp"

namespace labelfuse::python {

// Some rows of a column. Bools and all integer types but uint64 are read as int64. The strings
// last until the block is filled again, while the column lives, and need no GIL.
struct item_block {
  std::variant<std::vector<std::string_view>, std::vector<std::int64_t>, std::vector<std::uint64_t>,
               std::vector<float>, std::vector<double>>
      items;
  // The positions of nulls, in order. Their items are 0 or "". Among floats, NaN is not a null.
  std::vector<std::size_t> missing;
  // Copies of Python's strings, which another thread may drop once the GIL is released.
  std::string bytes;

  // Leaves it empty, and ready for items of this type.
  void reset(data_type type);
};

enum class item_layout : std::uint8_t {
  nulls,       // no data at all
  numbers,     // end to end; a bool is a byte
  bits,        // Arrow's bools
  objects,     // pointers to Python's str and bytes
  offsets32,   // Arrow's strings: where each starts in `texts[0]`
  offsets64,   // Arrow's large strings
  text_views,  // Arrow's string views: 16 bytes that hold a string, or point into one of `texts`
};

// A view of memory that someone else keeps alive.
struct item_array {
  item_layout layout = item_layout::nulls;
  data_type type = data_type::string;
  std::size_t size = 0;
  std::size_t offset = 0;  // of the first item, in `data` and `valid_bits`
  const void* data = nullptr;
  const void* const* texts = nullptr;
  const void* valid_bits = nullptr;  // Arrow's mark of nulls
  const void* null_bytes = nullptr;  // numpy's

  // Neither numpy nor Arrow promises alignment.
  template <class T>
  static T load(const void* memory, std::size_t position) {
    T item;
    std::memcpy(static_cast<void*>(&item),
                static_cast<const char*>(memory) + (position * sizeof(T)), sizeof(T));
    return item;
  }

  static bool bit(const void* memory, std::size_t position) {
    return ((load<std::uint8_t>(memory, position / 8) >> (position % 8)) & 1) != 0;
  }

  // A position past the end is null too, which is how a categorical's code of -1 is read.
  [[nodiscard]] bool is_null(std::size_t position) const {
    return position >= size || (valid_bits != nullptr && !bit(valid_bits, offset + position)) ||
           (null_bytes != nullptr && load<char>(null_bytes, position) != 0);
  }

  // Views the items from `begin` on, with a null view for a null. False unless they are Arrow's
  // strings.
  [[nodiscard]] bool view_texts(std::size_t begin, std::span<std::string_view> out) const;

  // Adds these items to a block that was reset to `type`. It takes the GIL if it needs it.
  // Throws `error` on an object that is neither a string nor missing.
  void append_to(item_block& block, std::span<const std::size_t> positions) const;
};

// Calls visit(T{}) for the integer type that `type` names, if it names one.
template <class Visit>
void with_integer_type(data_type type, const Visit& visit) {
  if (type == data_type::int8) visit(std::int8_t{});
  if (type == data_type::int16) visit(std::int16_t{});
  if (type == data_type::int32) visit(std::int32_t{});
  if (type == data_type::int64) visit(std::int64_t{});
  if (type == data_type::uint8) visit(std::uint8_t{});
  if (type == data_type::uint16) visit(std::uint16_t{});
  if (type == data_type::uint32) visit(std::uint32_t{});
  if (type == data_type::uint64) visit(std::uint64_t{});
}

// The bytes of a str or a bytes object, which may lie in `encoded`. Nothing for any other object,
// or for a str that UTF-8 cannot spell.
std::optional<std::string_view> bytes_of(PyObject* item, nb::object& encoded);

}  // namespace labelfuse::python
