#pragma once

// Columns to and from Python. A column is a flat numpy array: of numbers, or of objects for
// strings.

#include <nanobind/ndarray.h>

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "bindings.hpp"
#include "labelfuse/dynamic.hpp"

namespace labelfuse::python {

template <class Visit>
void for_each_number_type(const Visit& visit) {
  [&]<class... T>(T... zeros) { (visit(zeros), ...); }(
      bool{}, std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}, std::uint8_t{},
      std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, float{}, double{});
}

[[noreturn]] inline void refuse_argument(const std::string& message) {
  PyErr_SetString(nb::module_::import_("labelfuse._core").attr("Error").ptr(), message.c_str());
  throw nb::python_error();
}

// Bytes that are not UTF-8 survive the round trip, as they do in Python's file names.
inline nb::object to_str(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape"));
}

// The items of a flat, contiguous array of objects, which must outlive this.
class text_array {
 public:
  explicit text_array(nb::handle array)
      // NOLINTNEXTLINE(performance-no-int-to-ptr): numpy gives the address as a number
      : items_(reinterpret_cast<PyObject**>(
                   nb::cast<std::uintptr_t>(array.attr("ctypes").attr("data"))),
               nb::len(array)) {}

  static bool holds_objects(nb::handle array) {
    return nb::cast<bool>(array.attr("dtype").attr("hasobject"));
  }

  [[nodiscard]] std::size_t size() const { return items_.size(); }

  // Nothing for a missing value. The view lasts until the next call, while the GIL is held.
  std::optional<std::string_view> at(std::size_t row) {
    PyObject* item = items_[row];
    if (PyUnicode_Check(item) && PyUnicode_IS_COMPACT_ASCII(item)) {
      return std::string_view(static_cast<const char*>(PyUnicode_DATA(item)),
                              static_cast<std::size_t>(PyUnicode_GET_LENGTH(item)));
    }
    if (PyUnicode_Check(item)) {
      encoded_ = nb::steal(PyUnicode_AsEncodedString(item, "utf-8", "surrogateescape"));
      if (!encoded_.is_valid()) throw nb::python_error();
      item = encoded_.ptr();
    }
    if (PyBytes_Check(item))
      return std::string_view(PyBytes_AS_STRING(item),
                              static_cast<std::size_t>(PyBytes_GET_SIZE(item)));
    const std::string type = Py_TYPE(item)->tp_name;
    if (item == Py_None || type.ends_with("NAType") ||
        (PyFloat_Check(item) && std::isnan(PyFloat_AS_DOUBLE(item))))
      return {};
    refuse_argument("item " + std::to_string(row) + " is of type " + type +
                    ", among strings; convert it with str()");
  }

 private:
  std::span<PyObject*> items_;
  nb::object encoded_;
};

inline any_column to_column(nb::handle array) {
  if (text_array::holds_objects(array)) {
    text_array items(array);
    any_column::builder all(data_type::string);
    for (std::size_t row = 0; row < items.size(); ++row) {
      const std::optional<std::string_view> item = items.at(row);
      if (!item)
        refuse_argument("item " + std::to_string(row) +
                        " is missing, and a table cannot hold None or NaN among strings; drop it, "
                        "or replace it with a string");
      all.push_back(*item);
    }
    return all.finish();
  }
  const auto numbers = nb::cast<nb::ndarray<nb::ro, nb::c_contig>>(array);
  std::optional<any_column> column;
  for_each_number_type([&]<class T>(T /*zero*/) {
    if (numbers.dtype() == nb::dtype<T>())
      column = any_column(std::span(static_cast<const T*>(numbers.data()), numbers.size()));
  });
  if (!column)
    refuse_argument(
        "a table holds strings, bools, integers, float32 or float64; convert the array with "
        "astype");
  return *column;
}

template <class T>
nb::ndarray<nb::numpy, T> new_array(std::size_t size) {
  T* items = new T[size];
  return {items, {size}, nb::capsule(items, [](void* memory) noexcept {
            delete[] static_cast<T*>(memory);
          })};
}

inline nb::object to_array(const any_column& column) {
  if (column.type() == data_type::string) {
    nb::list items;
    const auto texts = column.as<std::string>();
    for (std::size_t row = 0; row < column.size(); ++row) items.append(to_str(texts[row]));
    return nb::module_::import_("numpy").attr("array")(items, "O");
  }
  nb::object made;
  for_each_number_type([&]<class T>(T zero) {
    if (any_value(zero).type() != column.type()) return;
    auto array = new_array<T>(column.size());
    std::ranges::copy(column.as<T>(), array.data());
    made = array.cast();
  });
  return made;
}

}  // namespace labelfuse::python
