// Finds the form in which Python holds an input's part of a feed.

#include "feed.hpp"

#include <optional>
#include <utility>

namespace labelfuse::python {
namespace {

// The number of rows in an array that has the shape which the port declares, or is its one column.
std::optional<std::size_t> rows_in(const array_fields& array, const port& own) {
  if (array.rank == 1 && own.width == 1) return static_cast<std::size_t>(array.shape[0]);
  if (!std::cmp_equal(array.rank, own.shape.size()) || array.rank == 1) return {};
  std::size_t rows = 1;
  for (std::size_t axis = 0; axis < own.shape.size(); ++axis) {
    if (own.shape[axis] < 0) {
      rows = static_cast<std::size_t>(array.shape[axis]);
    } else if (own.shape[axis] != array.shape[axis]) {
      return {};
    }
  }
  return rows;
}

}  // namespace

// One value, or a list of them.
bool input_source::take_values(nb::handle given) {
  PyObject* whole = given.ptr();
  if (input_.own->width != 1) return false;
  if (PyList_CheckExact(whole) || PyTuple_CheckExact(whole)) {
    rows_ = static_cast<std::size_t>(PySequence_Fast_GET_SIZE(whole));
    PyObject* first = rows_ > 0 ? PySequence_Fast_GET_ITEM(whole, 0) : Py_None;
    if (!is_text(first) && PySequence_Check(first) != 0) return false;
    owner_ = nb::tuple(given);
    objects_ = PySequence_Fast_ITEMS(owner_.ptr());
    return true;
  }
  if (!is_text(whole) && !PyFloat_Check(whole) && !PyLong_Check(whole) && whole != Py_None &&
      !nb::isinstance(given, input_.numpy->scalar))
    return false;
  owner_ = nb::borrow(given);
  single_ = whole;
  objects_ = &single_;
  rows_ = 1;
  return true;
}

// A contiguous array of the declared dtype and shape. A matrix of numbers may be in Fortran's
// order.
bool input_source::take_array(nb::handle given) {
  const array_fields& array = array_fields::of(given);
  if (!input_.dtype.is(array.dtype) && !nb::handle(array.dtype).equal(input_.dtype)) return false;
  const std::optional<std::size_t> rows = rows_in(array, *input_.own);
  if (!rows || (array.flags & array_fields::is_aligned) == 0) return false;
  const bool holds_objects = input_.own->type == data_type::string;
  if ((array.flags & array_fields::is_by_rows) == 0) {
    is_by_columns_ = !holds_objects && array.rank == 2 && *rows > 1 &&
                     (array.flags & array_fields::is_by_columns) != 0;
    if (!is_by_columns_) return false;
  }
  rows_ = *rows;
  array_.hold(given);
  if (holds_objects) objects_ = static_cast<PyObject* const*>(array_.item(data_type::string, 0));
  return true;
}

void input_source::take(const context& input, nb::handle given, bool is_column) {
  input_ = input;
  if (given.type().is(input.numpy->array) ? take_array(given) : take_values(given)) return;
  owner_ = input.feeds.attr("read")(input.position, given, is_column);
  const nb::object items = owner_[0];
  rows_ = nb::cast<std::size_t>(owner_[1]);
  is_by_columns_ = nb::cast<bool>(owner_[2]);
  if (nb::isinstance<nb::list>(items)) {
    for (const nb::handle each : items) readers_.push_back(nb::cast<const column_reader*>(each));
    return;
  }
  array_.hold(items);
  if (nb::cast<bool>(items.attr("dtype").attr("hasobject")))
    objects_ = static_cast<PyObject* const*>(array_.item(data_type::string, 0));
}

}  // namespace labelfuse::python
