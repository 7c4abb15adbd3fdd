#pragma once

// A table's columns to and from flat numpy arrays: of numbers, or of objects for strings.

#include <nanobind/ndarray.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "bindings.hpp"
#include "labelfuse/dynamic.hpp"
#include "labelfuse/predict/ports.hpp"

namespace labelfuse::python {

template <class Visit>
void for_each_number_type(const Visit& visit) {
  [&]<class... T>(T... zeros) { (visit(zeros), ...); }(
      bool{}, std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}, std::uint8_t{},
      std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, float{}, double{});
}

// Throws `error` on a missing string.
any_column to_column(nb::handle array);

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
    for (std::size_t row = 0; row < column.size(); ++row) {
      if (row % 65536 == 0) check_interrupt();
      items.append(to_str(texts[row]));
    }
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

inline nb::object to_item(const any_value& item) {
  any_column::builder one(item.type());
  one.push_back(item);
  return to_array(one.finish()).attr("item")();
}

// The fields of `Missing`, in labelfuse/_missing.py.
nb::tuple missing_fields(const missing_rule& rule);

}  // namespace labelfuse::python
