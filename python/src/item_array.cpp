#include "item_array.hpp"

#include <cmath>
#include <type_traits>

namespace labelfuse::python {
namespace {

using position_span = std::span<const std::size_t>;

template <class Item>
void reset_items(item_block& block) {
  if (auto* items = std::get_if<std::vector<Item>>(&block.items)) {
    items->clear();
  } else {
    block.items.emplace<std::vector<Item>>();
  }
}

// The array comes by value, so that the compiler knows that no store changes it.
template <class Item, class Read>
void append_items(const item_array array, position_span positions, item_block& block,
                  const Read& read) {
  auto& items = std::get<std::vector<Item>>(block.items);
  std::size_t row = items.size();
  items.resize(row + positions.size());
  Item* to = items.data();
  for (const std::size_t position : positions) {
    if (array.is_null(position)) {
      block.missing.push_back(row);
    } else {
      to[row] = read(array, array.offset + position);
    }
    ++row;
  }
}

template <class Stored, class Item = Stored>
void append_numbers(const item_array& array, position_span positions, item_block& block) {
  append_items<Item>(array, positions, block, [](const item_array& from, std::size_t at) {
    return static_cast<Item>(item_array::load<Stored>(from.data, at));
  });
}

void append_any_numbers(const item_array& array, position_span positions, item_block& block) {
  if (array.type == data_type::float32) append_numbers<float>(array, positions, block);
  if (array.type == data_type::float64) append_numbers<double>(array, positions, block);
  if (array.type == data_type::boolean)
    append_numbers<std::uint8_t, std::int64_t>(array, positions, block);
  with_integer_type(array.type, [&]<class T>(T /*zero*/) {
    using Wide = std::conditional_t<std::is_same_v<T, std::uint64_t>, T, std::int64_t>;
    append_numbers<T, Wide>(array, positions, block);
  });
}

template <class Offset>
std::string_view packed_text(const item_array& from, std::size_t at) {
  const auto begin = item_array::load<Offset>(from.data, at);
  return {static_cast<const char*>(from.texts[0]) + begin,
          item_array::load<Offset>(from.data, at + 1) - begin};
}

// A view is four 32-bit words. The first is the length, and up to 12 bytes follow it. For a longer
// string, the last two words say which buffer holds it, and where.
std::string_view viewed_text(const item_array& from, std::size_t at) {
  const char* view = static_cast<const char*>(from.data) + (at * 16);
  const auto length = item_array::load<std::uint32_t>(view, 0);
  if (length <= 12) return {view + 4, length};
  const void* buffer = from.texts[item_array::load<std::uint32_t>(view, 2)];
  return {static_cast<const char*>(buffer) + item_array::load<std::uint32_t>(view, 3), length};
}

// Calls visit(read) if the layout is one of Arrow's for strings; read(array, at) gives one.
template <class Visit>
bool with_text_reader(item_layout layout, const Visit& visit) {
  if (layout == item_layout::offsets32) {
    visit([](const item_array& from, std::size_t at) {
      return packed_text<std::uint32_t>(from, at);
    });
  } else if (layout == item_layout::offsets64) {
    visit([](const item_array& from, std::size_t at) {
      return packed_text<std::uint64_t>(from, at);
    });
  } else if (layout == item_layout::text_views) {
    visit([](const item_array& from, std::size_t at) { return viewed_text(from, at); });
  } else {
    return false;
  }
  return true;
}

void expect_missing_object(PyObject* item, std::size_t position) {
  if (item == Py_None || (PyFloat_Check(item) && std::isnan(PyFloat_AS_DOUBLE(item)))) return;
  const std::string_view type = Py_TYPE(item)->tp_name;
  if (type.ends_with("NAType") || type == "MaskedConstant") return;
  const std::string which = "item " + std::to_string(position);
  if (PyUnicode_Check(item))
    refuse_argument(which + " has a lone surrogate, which UTF-8 cannot hold", "remove it");
  refuse_argument(which + " is of type " + std::string(type) + ", among strings",
                  "convert it with str()");
}

// An array of objects is always a whole column, so the block holds nothing yet.
void append_objects(const item_array& array, position_span positions, item_block& block) {
  std::vector<std::size_t> ends(positions.size() + 1);
  const nb::gil_scoped_acquire objects_stay;
  nb::object encoded;
  for (std::size_t row = 0; row < positions.size(); ++row) {
    PyObject* item = array.is_null(positions[row])
                         ? Py_None
                         : static_cast<PyObject* const*>(array.data)[positions[row]];
    if (const std::optional<std::string_view> text = bytes_of(item, encoded)) {
      block.bytes += *text;
    } else {
      expect_missing_object(item, positions[row]);
      block.missing.push_back(row);
    }
    ends[row + 1] = block.bytes.size();
  }
  auto& texts = std::get<std::vector<std::string_view>>(block.items);
  texts.resize(positions.size());
  for (std::size_t row = 0; row < texts.size(); ++row)
    texts[row] = {block.bytes.data() + ends[row], ends[row + 1] - ends[row]};
}

}  // namespace

std::optional<std::string_view> bytes_of(PyObject* item, nb::object& encoded) {
  if (PyUnicode_Check(item) && PyUnicode_IS_COMPACT_ASCII(item)) {
    return std::string_view(static_cast<const char*>(PyUnicode_DATA(item)),
                            static_cast<std::size_t>(PyUnicode_GET_LENGTH(item)));
  }
  if (PyUnicode_Check(item)) {
    encoded = nb::steal(PyUnicode_AsEncodedString(item, "utf-8", "surrogateescape"));
    if (!encoded.is_valid()) {
      if (PyErr_ExceptionMatches(PyExc_UnicodeError) == 0) throw nb::python_error();
      PyErr_Clear();
      return {};
    }
    item = encoded.ptr();
  }
  if (!PyBytes_Check(item)) return {};
  return std::string_view(PyBytes_AS_STRING(item),
                          static_cast<std::size_t>(PyBytes_GET_SIZE(item)));
}

void item_block::reset(data_type type) {
  missing.clear();
  bytes.clear();
  if (type == data_type::string) {
    reset_items<std::string_view>(*this);
  } else if (type == data_type::float32) {
    reset_items<float>(*this);
  } else if (type == data_type::float64) {
    reset_items<double>(*this);
  } else if (type == data_type::uint64) {
    reset_items<std::uint64_t>(*this);
  } else {
    reset_items<std::int64_t>(*this);
  }
}

bool item_array::view_texts(std::size_t begin, std::span<std::string_view> out) const {
  // Strings that are all empty may have no buffer, and would look like nulls.
  if (layout != item_layout::text_views && texts != nullptr && type == data_type::string &&
      texts[0] == nullptr)
    return false;
  return with_text_reader(layout, [out, begin, from = *this](const auto& read) {
    for (std::size_t at = begin; std::string_view & each : out) {
      const bool is_valid = from.valid_bits == nullptr || bit(from.valid_bits, from.offset + at);
      each = is_valid ? read(from, from.offset + at) : std::string_view();
      ++at;
    }
  });
}

void item_array::append_to(item_block& block, position_span positions) const {
  switch (layout) {
    case item_layout::nulls:
      // Every position is past the end of an empty array.
      append_items<std::string_view>(item_array(), positions, block, viewed_text);
      break;
    case item_layout::numbers:
      append_any_numbers(*this, positions, block);
      break;
    case item_layout::bits:
      append_items<std::int64_t>(*this, positions, block,
                                 [](const item_array& from, std::size_t at) {
                                   return static_cast<std::int64_t>(bit(from.data, at));
                                 });
      break;
    case item_layout::objects:
      append_objects(*this, positions, block);
      break;
    default:
      with_text_reader(layout, [&](const auto& read) {
        append_items<std::string_view>(*this, positions, block, read);
      });
  }
}

}  // namespace labelfuse::python
