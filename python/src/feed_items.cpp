// Writes a feed's items in the types of their inputs.

#include <nanobind/stl/string.h>

#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "columns.hpp"
#include "feed.hpp"

namespace labelfuse::python {
namespace {

bool is_null(PyObject* item) {
  return item == Py_None || (PyFloat_Check(item) && std::isnan(PyFloat_AS_DOUBLE(item)));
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
  filler(const input_source& source, step_memory& memory, std::size_t first, std::size_t rows)
      : source_(&source),
        memory_(&memory),
        width_(source.input_.own->width),
        first_(source.is_shared ? 0 : first),
        rows_(rows),
        is_by_columns_(!source.is_shared && (source.is_by_columns_ || source.readers_.size() > 1)),
        items_(reinterpret_cast<T*>(memory.cells.data() + memory.used)),
        is_missing_(memory.is_missing + memory.used) {}

  input_items fill() {
    const std::size_t count = rows_ * width_;
    const std::size_t own = source_->is_shared ? width_ : count;
    if (source_->objects_ != nullptr) {
      PyObject* const* objects = source_->objects_ + (first_ * width_);
      for (std::size_t at = 0; at < own; ++at) put_object(at, objects[at]);
    } else if (source_->readers_.empty()) {
      std::copy_n(static_cast<const T*>(source_->array_.item(source_->input_.own->type, 0)), own,
                  items_);
    } else {
      put_columns(own);
    }
    for (std::size_t at = own; at < count; ++at) {
      items_[at] = items_[at - own];
      is_missing_[at] = is_missing_[at - own];
    }
    memory_->used += count;
    const input_items all(source_->input_.own->type, items_, count,
                          {is_missing_, has_marks_ ? count : 0});
    return is_by_columns_ ? all.by_columns() : all;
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
      refuse_kind(at);
    } else if constexpr (takes_text) {
      items_[at] = item.data() != nullptr ? item : "";
    } else if (holds<T>(item)) {
      items_[at] = static_cast<T>(item);
    } else {
      refuse_number(at, any_value(item).to_string());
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
    if (nb::try_cast(nb::handle(item), wide)) {
      put(at, wide);
    } else {
      refuse_number(at, "a huge integer");
    }
  }

  void put_text(std::size_t at, PyObject* item, bool is_temporary) {
    nb::object encoded;
    const std::optional<std::string_view> text = bytes_of(item, encoded);
    if (!text) {
      refuse_item(at, " has a lone surrogate, which UTF-8 cannot hold", "remove it");
      return;
    }
    put(at, *text);
    // A list's items are held by the tuple that was made of it, but an array's can be replaced.
    if (encoded.is_valid()) {
      memory_->strings.push_back(std::move(encoded));
    } else if (is_temporary || source_->array_.is_held()) {
      if (memory_->strings.capacity() == 0) memory_->strings.reserve(memory_->cells.size());
      memory_->strings.push_back(nb::borrow(item));
    }
  }

  void put_object(std::size_t at, PyObject* item, bool is_plain = false) {
    if (item != nullptr && is_text(item)) {
      put_text(at, item, is_plain);
    } else if (item == nullptr || is_null(item)) {
      put_null(at);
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
      spells_numbers_ = takes_text && (source_->array_.is_held() ||
                                       std::any_of(source_->objects_,
                                                   source_->objects_ + source_->rows_, is_text));
    }
    return spells_numbers_.value_or(false);
  }

  void put_columns(std::size_t count) {
    const std::vector<const column_reader*>& readers = source_->readers_;
    if (readers.size() == 1 && !is_by_columns_) {
      put_run(*readers[0], first_ * width_, count, 0);
      return;
    }
    const std::size_t rows = count / width_;
    for (std::size_t column = 0; column < width_; ++column) {
      if (readers.size() > 1) {
        put_run(*readers[column], first_, rows, column * rows);
      } else {
        put_run(*readers[0], (column * source_->rows_) + first_, rows, column * rows);
      }
    }
  }

  void put_run(const column_reader& reader, std::size_t begin, std::size_t count, std::size_t to) {
    if constexpr (std::is_floating_point_v<T>) {
      if (reader.copy_floats(begin, std::span(items_ + to, count))) return;
    } else if constexpr (takes_text) {
      if (reader.view_texts(begin, std::span(items_ + to, count))) return;
    }
    item_block& block = memory_->next_block();
    reader.read(begin, count, block);
    std::visit([&](const auto& items) { put_block(to, items, block.missing); }, block.items);
  }

  template <class From>
  void put_block(std::size_t to, const std::vector<From>& items,
                 std::span<const std::size_t> missing) {
    std::size_t at = 0;
    const auto put_until = [&, from = items.data()](std::size_t end) {
      for (; at < end; ++at) put(to + at, from[at]);
    };
    for (const std::size_t null : missing) {
      put_until(null);
      put_null(to + at++);
    }
    put_until(items.size());
  }

  [[nodiscard]] std::size_t row_of(std::size_t at) const {
    return is_by_columns_ ? at % rows_ : at / width_;
  }

  [[nodiscard]] std::string type() const {
    const data_type own = source_->input_.own->type;
    return own == data_type::float32 ? "float32" : std::string(type_name(own));
  }

  [[nodiscard]] std::string name(std::size_t at) const {
    const std::size_t column = is_by_columns_ ? at / rows_ : at % width_;
    const std::string place = width_ > 1 ? "[" + std::to_string(column) + "]" : "";
    const nb::gil_scoped_acquire for_repr;
    return nb::repr(to_str(source_->input_.own->name + place)).c_str();
  }

  bool forgives(std::size_t at) {
    if (!memory_->lists_bad_rows || source_->is_shared) return false;
    memory_->bad_rows.push_back(row_of(at));
    put_null(at);
    return true;
  }

  // In a column that has a type, that is no fault of one row.
  void refuse_kind(std::size_t at) {
    if (source_->has_objects() && forgives(at)) return;
    refuse_argument("the input " + name(at) + " takes " +
                        (takes_text ? "strings, not numbers" : type() + ", not strings"),
                    "convert them");
  }

  void refuse_item(std::size_t at, const std::string& cause, const std::string& mend = {}) {
    if (forgives(at)) return;
    refuse_argument("in row " + std::to_string(first_ + row_of(at)) + ", " + name(at) + cause,
                    mend);
  }

  void refuse_number(std::size_t at, const std::string& text) {
    refuse_item(at, " is " + text + ", which " + type() + " cannot hold");
  }

  const input_source* source_;
  step_memory* memory_;
  std::size_t width_;
  std::size_t first_;  // the first row's place in the source
  std::size_t rows_;
  bool is_by_columns_;
  T* items_;
  std::uint8_t* is_missing_;
  bool has_marks_ = false;
  std::optional<bool> spells_numbers_;
};

std::size_t input_source::copied_width() const {
  const bool is_copied = objects_ != nullptr || !readers_.empty() || is_shared;
  return is_copied ? input_.own->width : 0;
}

input_items input_source::read(std::size_t first, std::size_t count, step_memory& memory) const {
  const port& own = *input_.own;
  if (copied_width() == 0) {
    const input_items items(own.type,
                            array_.item(own.type, is_by_columns_ ? first : first * own.width),
                            count * own.width);
    return is_by_columns_ ? items.by_columns(rows_) : items;
  }
  const auto fill = [&]<class T>(T /*type*/) {
    return filler<T>(*this, memory, first, count).fill();
  };
  if (own.type == data_type::string) return fill(std::string_view());
  if (own.type == data_type::float32) return fill(float{});
  if (own.type == data_type::float64) return fill(double{});
  if (own.type == data_type::boolean) return fill(bool{});
  input_items items;
  with_integer_type(own.type, [&](auto zero) { items = fill(zero); });
  return items;
}

}  // namespace labelfuse::python
