#include "feed.hpp"

#include <nanobind/stl/string.h>

#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "columns.hpp"

namespace labelfuse::python {
namespace {

bool is_text(PyObject* item) { return PyUnicode_Check(item) || PyBytes_Check(item); }

bool is_null(PyObject* item) {
  return item == Py_None || (PyFloat_Check(item) && std::isnan(PyFloat_AS_DOUBLE(item)));
}

// The number of rows in an array that has the shape which the port declares, or is its one column.
std::optional<std::size_t> rows_in(const Py_buffer& array, const port& own) {
  if (array.ndim == 1 && own.width == 1) return static_cast<std::size_t>(array.shape[0]);
  if (!std::cmp_equal(array.ndim, own.shape.size()) || array.ndim == 1) return {};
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

// Floats are rounded, but an integer must stay what it is.
template <class T, class From>
bool holds(From number) {
  if constexpr (std::is_floating_point_v<T>) {
    return true;
  } else if constexpr (std::is_same_v<T, bool>) {
    return number == 0 || number == 1;
  } else if constexpr (std::is_floating_point_v<From>) {
    return number == std::trunc(number) &&
           number >= static_cast<From>(std::numeric_limits<T>::min()) &&
           number < std::ldexp(From{1}, std::numeric_limits<T>::digits);
  } else {
    return std::in_range<T>(number);
  }
}

}  // namespace

// Writes the items of some rows as T, which is the input's type.
template <class T>
class input_source::filler {
 public:
  filler(const input_source& source, step_memory& memory, std::size_t first)
      : source_(&source),
        memory_(&memory),
        width_(source.input_.own->width),
        begin_(first * width_),
        items_(static_cast<T*>(static_cast<void*>(memory.cells.data() + memory.used))),
        is_missing_(memory.is_missing.data() + memory.used) {}

  input_items fill(std::size_t rows) {
    const std::size_t count = rows * width_;
    const std::size_t own = source_->is_shared ? width_ : count;
    if (source_->objects_ != nullptr) {
      for (std::size_t at = 0; at < own; ++at) put_object(at, source_->objects_[begin_ + at]);
    } else if (source_->readers_.empty()) {
      std::copy_n(static_cast<const T*>(source_->array_.item(begin_)), own, items_);
    } else {
      put_columns(own);
    }
    for (std::size_t at = own; at < count; ++at) {
      items_[at] = items_[at - own];
      is_missing_[at] = is_missing_[at - own];
    }
    memory_->used += count;
    return {source_->input_.own->type, items_, count, {is_missing_, has_marks_ ? count : 0}};
  }

 private:
  static constexpr bool takes_text = std::is_same_v<T, std::string_view>;

  void put_null(std::size_t at) {
    if constexpr (std::is_floating_point_v<T>) {
      items_[at] = std::numeric_limits<T>::quiet_NaN();
    } else {
      items_[at] = {};
      is_missing_[at] = 1;
      has_marks_ = !takes_text;
    }
  }

  template <class From>
  void put(std::size_t at, From item) {
    if constexpr (std::is_floating_point_v<From> && !std::is_floating_point_v<T>) {
      if (std::isnan(item)) {
        put_null(at);
        return;
      }
    }
    if constexpr (takes_text != std::is_same_v<From, std::string_view>) {
      refuse_argument("the input " + name(at) + " takes " +
                          (takes_text ? "strings, not numbers" : type() + ", not strings"),
                      "convert them");
    } else if constexpr (takes_text) {
      items_[at] = item.data() != nullptr ? item : "";
    } else {
      if (!holds<T>(item)) refuse_number(at, any_value(item).to_string());
      items_[at] = static_cast<T>(item);
    }
  }

  void put_integer(std::size_t at, PyObject* item) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(item, &overflow);
    if (overflow == 0) {
      put(at, number);
      return;
    }
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
    Wide wide{};
    if (!nb::try_cast(nb::handle(item), wide)) refuse_number(at, "a huge integer");
    put(at, wide);
  }

  void put_object(std::size_t at, PyObject* item, bool is_plain = false) {
    if (item == nullptr || is_null(item)) {
      put_null(at);
    } else if (is_text(item)) {
      nb::object kept = nb::borrow(item);
      const std::optional<std::string_view> text = bytes_of(item, kept);
      if (!text) refuse_item(at, " has a lone surrogate, which UTF-8 cannot hold", "remove it");
      put(at, *text);
      memory_->strings.push_back(std::move(kept));
    } else if (PyFloat_Check(item) && (is_plain || !takes_text)) {
      put(at, PyFloat_AS_DOUBLE(item));
    } else if (is_plain || (PyLong_Check(item) && !takes_text)) {
      put_integer(at, item);
    } else {
      const nb::object plain = source_->input_.feeds.attr("plain")(
          source_->input_.position, nb::borrow(item), spells_numbers());
      put_object(at, plain.ptr(), /*is_plain=*/true);
    }
  }

  // As in ONNX Runtime, a number counts as its text in an array of objects, or among strings.
  bool spells_numbers() {
    if (!spells_numbers_) {
      spells_numbers_ = takes_text && (source_->array_.view.obj != nullptr ||
                                       std::any_of(source_->objects_,
                                                   source_->objects_ + source_->rows_, is_text));
    }
    return *spells_numbers_;
  }

  void put_columns(std::size_t count) {
    const std::size_t stride = source_->readers_.size();
    for (std::size_t column = 0; column < stride; ++column) {
      item_block& block = memory_->next_block();
      source_->readers_[column]->read(begin_ / stride, count / stride, block);
      std::visit([&](const auto& items) { put_block(column, stride, items, block.missing); },
                 block.items);
    }
  }

  template <class From>
  void put_block(std::size_t start, std::size_t stride, const std::vector<From>& items,
                 std::span<const std::size_t> missing) {
    std::size_t row = 0;
    const auto put_until = [&](std::size_t end) {
      for (; row < end; ++row) put(start + (row * stride), items[row]);
    };
    for (const std::size_t null : missing) {
      put_until(null);
      put_null(start + (row++ * stride));
    }
    put_until(items.size());
  }

  [[nodiscard]] std::string type() const { return nb::str(source_->input_.dtype).c_str(); }

  [[nodiscard]] std::string name(std::size_t at) const {
    const std::string place = width_ > 1 ? "[" + std::to_string(at % width_) + "]" : "";
    return nb::repr(to_str(source_->input_.own->name + place)).c_str();
  }

  [[noreturn]] void refuse_item(std::size_t at, const std::string& cause,
                                const std::string& mend = {}) const {
    refuse_argument("in row " + std::to_string((begin_ + at) / width_) + ", " + name(at) + cause,
                    mend);
  }

  [[noreturn]] void refuse_number(std::size_t at, const std::string& text) const {
    refuse_item(at, " is " + text + ", which " + type() + " cannot hold");
  }

  const input_source* source_;
  step_memory* memory_;
  std::size_t width_;
  std::size_t begin_;  // the first item's place in the source
  T* items_;
  std::uint8_t* is_missing_;
  bool has_marks_ = false;
  std::optional<bool> spells_numbers_;
};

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

// A contiguous array of the declared dtype and shape.
bool input_source::take_array(nb::handle given) {
  const nb::object dtype = nb::getattr(given, input_.numpy->dtype_name);
  if (!dtype.is(input_.dtype) && !dtype.equal(input_.dtype)) return false;
  array_.hold(given);
  const Py_buffer& view = array_.view;
  const std::optional<std::size_t> rows = rows_in(view, *input_.own);
  const auto address = reinterpret_cast<std::uintptr_t>(view.buf);
  if (!rows || PyBuffer_IsContiguous(&view, 'C') == 0 ||
      address % static_cast<std::uintptr_t>(view.itemsize) != 0)
    return false;
  rows_ = *rows;
  use_array(input_.own->type == data_type::string);
  return true;
}

void input_source::use_array(bool has_objects) {
  if (has_objects) objects_ = static_cast<PyObject* const*>(array_.view.buf);
}

void input_source::take(const context& input, nb::handle given, bool is_column) {
  input_ = input;
  if (given.type().is(input.numpy->array) ? take_array(given) : take_values(given)) return;
  owner_ = input.feeds.attr("read")(input.position, given, is_column);
  const nb::object items = owner_[0];
  rows_ = nb::cast<std::size_t>(owner_[1]);
  if (nb::isinstance<nb::list>(items)) {
    for (const nb::handle each : items) readers_.push_back(nb::cast<const column_reader*>(each));
  } else {
    array_.hold(items);
    use_array(nb::cast<bool>(items.attr("dtype").attr("hasobject")));
  }
}

std::size_t input_source::copied_width() const {
  const bool is_copied = objects_ != nullptr || !readers_.empty() || is_shared;
  return is_copied ? input_.own->width : 0;
}

input_items input_source::read(std::size_t first, std::size_t count, step_memory& memory) const {
  const port& own = *input_.own;
  if (copied_width() == 0) return {own.type, array_.item(first * own.width), count * own.width};
  const std::size_t start = is_shared ? 0 : first;
  if (own.type == data_type::string)
    return filler<std::string_view>(*this, memory, start).fill(count);
  if (own.type == data_type::float32) return filler<float>(*this, memory, start).fill(count);
  if (own.type == data_type::float64) return filler<double>(*this, memory, start).fill(count);
  if (own.type == data_type::boolean) return filler<bool>(*this, memory, start).fill(count);
  input_items items;
  with_integer_type(
      own.type, [&]<class T>(T /*zero*/) { items = filler<T>(*this, memory, start).fill(count); });
  return items;
}

}  // namespace labelfuse::python
