#pragma once

// A predictor's inputs as Python holds them, and their items for some rows at a time. The common
// forms are read as they are, since for one row any work in Python would cost more than the model
// does. All others go through `Feeds.read`, in labelfuse/_feeds.py.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "column_reader.hpp"
#include "labelfuse/graph/compile.hpp"

namespace labelfuse::python {

// The start of a numpy array's object, which numpy 1 and 2 keep as part of their binary interface.
// For one row, to ask for these through Python takes longer than the model does.
struct array_fields {
  static constexpr int is_by_rows = 0x1;
  static constexpr int is_by_columns = 0x2;
  static constexpr int is_aligned = 0x100;

  // Precondition: it is a numpy array.
  static const array_fields& of(nb::handle array) {
    return *reinterpret_cast<const array_fields*>(array.ptr());
  }

  PyObject head;
  char* data;
  int rank;
  const Py_ssize_t* shape;
  const Py_ssize_t* strides;
  PyObject* base;
  PyObject* dtype;
  int flags;
};

// A contiguous numpy array, which nobody can resize while it is held.
class held_array {
 public:
  void hold(nb::handle given) {
    array = nb::borrow(given);
    data_ = array_fields::of(given).data;
  }
  [[nodiscard]] bool is_held() const { return array.is_valid(); }

  // Strings are Python's objects.
  [[nodiscard]] void* item(data_type type, std::size_t position) const {
    if (position == 0) return data_;
    std::size_t size = type == data_type::string ? sizeof(PyObject*) : 1;
    if (type == data_type::float32) size = sizeof(float);
    if (type == data_type::float64) size = sizeof(double);
    with_integer_type(type, [&](auto zero) { size = sizeof zero; });
    return data_ + (position * size);
  }

  nb::object array;

 private:
  char* data_ = nullptr;
};

inline bool is_text(PyObject* item) { return PyUnicode_Check(item) || PyBytes_Check(item); }

inline bool has_row_axis(const port& own) {
  return std::ranges::any_of(own.shape, [](std::int64_t extent) { return extent < 0; });
}

// The objects of numpy's that every call needs.
struct numpy_objects {
  [[nodiscard]] nb::object dtype_of(data_type type) const {
    if (type == data_type::string) return module.attr("dtype")("O");
    return module.attr("dtype")(type == data_type::float32 ? "float32" : type_name(type));
  }

  nb::module_ module = nb::module_::import_("numpy");
  nb::object array = module.attr("ndarray");
  nb::object scalar = module.attr("generic");
  nb::object empty = module.attr("empty");
};

// What the items of one step lie in, unless they are the caller's own.
struct step_memory {
  struct cell {
    // NOLINTNEXTLINE(*-use-equals-default): so that a vector leaves its cells unwritten
    cell() {}
    alignas(std::string_view) std::array<std::byte, sizeof(std::string_view)> bytes;
  };

  // Makes room for this many items in all. It needs the GIL if there are `strings`.
  void reset(std::size_t count) {
    cells.resize(count + (count / sizeof(cell)) + 1);
    is_missing = reinterpret_cast<std::uint8_t*>(cells.data() + count);
    std::fill_n(is_missing, count, 0);
    strings.clear();
    bad_rows.clear();
    used = blocks_used = 0;
  }

  item_block& next_block() {
    if (blocks_used == blocks.size()) blocks.push_back(std::make_unique<item_block>());
    return *blocks[blocks_used++];
  }

  std::vector<cell> cells;
  std::uint8_t* is_missing = nullptr;  // a byte for each item, after their cells
  std::size_t used = 0;
  // With this, an item that its input cannot hold is no error, and its row is listed.
  bool lists_bad_rows = false;
  std::vector<std::size_t> bad_rows;
  // Another thread may drop Python's strings once the GIL is released.
  std::vector<nb::object> strings;
  std::vector<std::unique_ptr<item_block>> blocks;
  std::size_t blocks_used = 0;
};

// One input's part of a feed: Python's objects, an array of the input's own type, or readers.
class input_source {
 public:
  struct context {
    const port* own;
    std::size_t position;  // among the inputs
    nb::handle dtype;
    nb::handle feeds;
    const numpy_objects* numpy;
  };

  // With `is_column`, a flat sequence is never taken for one wide row.
  void take(const context& input, nb::handle given, bool is_column);

  [[nodiscard]] bool is_given() const { return input_.own != nullptr; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] bool has_objects() const { return objects_ != nullptr; }
  // How many items of a row `read` puts in a step's memory.
  [[nodiscard]] std::size_t copied_width() const;

  // Throws `error` on an item that the input's type cannot hold. It needs the GIL if it
  // `has_objects`.
  [[nodiscard]] input_items read(std::size_t first, std::size_t count, step_memory& memory) const;

  bool is_shared = false;  // its one row stands for every row

 private:
  template <class T>
  class filler;

  bool take_values(nb::handle given);
  bool take_array(nb::handle given);

  context input_{};
  std::size_t rows_ = 0;
  nb::object owner_;
  held_array array_;
  PyObject* single_ = nullptr;
  PyObject* const* objects_ = nullptr;
  bool is_by_columns_ = false;  // the array or the one reader lies column after column
  // One for all items, or one for each column.
  std::vector<const column_reader*> readers_;
};

}  // namespace labelfuse::python
