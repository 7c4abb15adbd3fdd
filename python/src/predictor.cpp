// A compiled model, for labelfuse/_predictor.py. A feed that is exactly what the model declares
// comes here as it is, since for one row any work in Python would cost more than the model does.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "column_reader.hpp"
#include "columns.hpp"
#include "labelfuse/graph/compile.hpp"
#include "labelfuse/proto/model_file.hpp"
#include "text_batch.hpp"

namespace labelfuse::python {
namespace {

// Holds a numpy array's memory in place. It is never moved, because Python may point into it.
struct held_array {
  held_array() = default;
  held_array(const held_array&) = delete;
  held_array& operator=(const held_array&) = delete;
  ~held_array() { PyBuffer_Release(&view); }

  void hold(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_STRIDES) != 0) throw nb::python_error();
  }
  [[nodiscard]] void* item(std::size_t position) const {
    return static_cast<char*>(view.buf) + (position * static_cast<std::size_t>(view.itemsize));
  }
  [[nodiscard]] bool is_plain() const {
    const auto address = reinterpret_cast<std::uintptr_t>(view.buf);
    return PyBuffer_IsContiguous(&view, 'C') != 0 &&
           address % static_cast<std::uintptr_t>(view.itemsize) == 0;
  }

  Py_buffer view{};
};

// An input is an array of its own dtype, or for strings, readers of its columns from left to right.
struct given_input {
  held_array array;
  std::vector<const column_reader*> columns;
  std::string null_text;
};

// The number of rows in an array that has the shape which the port declares.
std::optional<std::size_t> rows_in(const Py_buffer& array, const port& own) {
  if (!std::cmp_equal(array.ndim, own.shape.size())) return {};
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

bool has_row_axis(const port& own) {
  return std::ranges::any_of(own.shape, [](std::int64_t extent) { return extent < 0; });
}

// Without an axis for the rows, their tensors are stacked, on a first axis of 1 if there is one.
nb::object shape_for(const port& own, std::size_t rows) {
  const auto count = static_cast<std::int64_t>(rows);
  const bool stacks = rows != 1 && !has_row_axis(own);
  const std::size_t skipped = stacks && !own.shape.empty() && own.shape[0] == 1 ? 1 : 0;
  nb::list shape;
  if (stacks) shape.append(rows);
  for (const std::int64_t extent : std::span(own.shape).subspan(skipped))
    shape.append(extent < 0 ? -extent * count : extent);
  return nb::tuple(shape);
}

// The library counts from the first row that it was given.
[[noreturn]] void throw_renumbered(const error& problem, std::size_t first) {
  std::string cause(problem.cause());
  const std::string_view opening = "the model refuses row ";
  if (cause.starts_with(opening)) {
    std::size_t digits = 0;
    const std::size_t row = std::stoull(cause.substr(opening.size()), &digits);
    cause.replace(opening.size(), digits, std::to_string(first + row));
  }
  throw error(problem.code(), cause, std::string(problem.mend()));
}

class bound_predictor {
 public:
  explicit bound_predictor(const predictor& compiled) : model(compiled) {
    const nb::module_ numpy = nb::module_::import_("numpy");
    array_type_ = numpy.attr("ndarray");
    make_array_ = numpy.attr("empty");
    const auto dtype_of = [&](data_type type) {
      if (type == data_type::string) return numpy.attr("dtype")("O");
      return numpy.attr("dtype")(type == data_type::float32 ? "float32" : type_name(type));
    };
    std::size_t texts = 1;
    for (const port& each : model.inputs()) {
      input_names_.push_back(to_str(each.name));
      input_dtypes_.push_back(dtype_of(each.type));
      if (each.type == data_type::string) texts += each.width;
      is_batched_ = is_batched_ && (has_row_axis(each) || !each.is_used);
    }
    for (const port& each : model.outputs()) {
      output_dtypes_.push_back(dtype_of(each.type));
      one_row_shapes_.push_back(shape_for(each, 1));
    }
    step_rows_ = std::clamp<std::size_t>(step_texts / texts, 256, 16384);
  }

  // None unless each input is a contiguous array of its declared dtype and shape. None too if
  // another key might be meant for a constant input, which _feeds.py refuses.
  [[nodiscard]] nb::object run_feed(nb::handle feed, const std::vector<bool>& is_wanted) const {
    if (!PyDict_CheckExact(feed.ptr())) return nb::none();
    if (!model.constant_inputs().empty() && has_other_keys(feed)) return nb::none();
    const std::vector<port>& ports = model.inputs();
    std::vector<given_input> given(ports.size());
    std::optional<std::size_t> rows;
    for (std::size_t at = 0; at < ports.size(); ++at) {
      if (!ports[at].is_used) continue;
      const nb::object array = nb::borrow(PyDict_GetItem(feed.ptr(), input_names_[at].ptr()));
      if (!array.is_valid() || !array.type().is(array_type_)) return nb::none();
      const nb::object dtype = nb::getattr(array, dtype_name_);
      if (!dtype.is(input_dtypes_[at]) && !dtype.equal(input_dtypes_[at])) return nb::none();
      given[at].array.hold(array);
      const std::optional<std::size_t> own = rows_in(given[at].array.view, ports[at]);
      if (!own || (rows && rows != own) || !given[at].array.is_plain()) return nb::none();
      rows = own;
    }
    return rows ? answer(given, *rows, is_wanted) : nb::none();
  }

  // Precondition: each used input has `rows` rows, as `given_input` describes.
  [[nodiscard]] nb::object run_columns(const nb::list& inputs, std::size_t rows,
                                       const std::vector<bool>& is_wanted) const {
    std::vector<given_input> given(model.inputs().size());
    for (std::size_t at = 0; at < given.size(); ++at) {
      const nb::object each = inputs[at];
      if (nb::isinstance<nb::tuple>(each)) {
        given[at].null_text = nb::cast<std::string>(each[1]);
        const nb::object columns = each[0];
        for (const nb::handle column : columns)
          given[at].columns.push_back(nb::cast<const column_reader*>(column));
      } else if (!each.is_none()) {
        given[at].array.hold(each);
      }
    }
    return answer(given, rows, is_wanted);
  }

  const predictor model;

 private:
  // A step's copies of strings fit in the cache, and Ctrl-C is heard between steps.
  static constexpr std::size_t step_texts = 32768;
  // To take the GIL back can mean a wait that is longer than a few rows take.
  static constexpr std::size_t rows_with_gil = 8;

  [[nodiscard]] bool has_other_keys(nb::handle feed) const {
    const auto is_given = [&](const nb::object& name) {
      return PyDict_GetItem(feed.ptr(), name.ptr()) != nullptr;
    };
    return std::ranges::count_if(input_names_, is_given) != PyDict_Size(feed.ptr());
  }

  // An array for each output, or None where it is not wanted. An empty `is_wanted` means all.
  [[nodiscard]] nb::object answer(const std::vector<given_input>& given, std::size_t rows,
                                  const std::vector<bool>& is_wanted) const {
    const std::vector<port>& ports = model.outputs();
    nb::list results;
    std::vector<held_array> for_each_row(ports.size());
    text_batch texts;
    for (std::size_t at = 0; at < ports.size(); ++at) {
      if (!is_wanted.empty() && !is_wanted.at(at)) {
        results.append(nb::none());
        continue;
      }
      // An output that does not grow with a batch is a constant, such as a list of classes.
      const bool is_constant = rows > 1 && is_batched_ && !has_row_axis(ports[at]);
      const nb::object shape =
          is_constant || rows == 1 ? one_row_shapes_[at] : shape_for(ports[at], rows);
      const nb::object array = make_array_(shape, output_dtypes_[at]);
      results.append(array);
      if (is_constant) {
        std::vector<held_array> alone(ports.size());
        alone[at].hold(array);
        run_step(given, 0, 1, alone, texts);
      } else {
        for_each_row[at].hold(array);
      }
    }
    for (std::size_t first = 0; first < rows; first += step_rows_) {
      if (first > 0) check_interrupt();
      run_step(given, first, std::min(step_rows_, rows - first), for_each_row, texts);
    }
    return results;
  }

  [[nodiscard]] std::vector<input_items> read_step(const std::vector<given_input>& given,
                                                   std::size_t first, std::size_t rows,
                                                   text_batch& texts) const {
    const std::vector<port>& ports = model.inputs();
    const auto is_text = [](const port& own) { return own.type == data_type::string; };
    std::size_t text_count = 0;
    for (const port& own : ports) text_count += own.is_used && is_text(own) ? rows * own.width : 0;
    texts.reset(text_count);
    std::vector<input_items> items(ports.size());
    for (std::size_t at = 0; at < ports.size(); ++at) {
      const port& own = ports[at];
      if (!own.is_used) continue;
      const void* data = nullptr;
      if (!given[at].columns.empty()) {
        data = texts.add_columns(own, given[at].columns, given[at].null_text, first, rows);
      } else {
        data = given[at].array.item(first * own.width);
        if (is_text(own))
          data = texts.add_objects(own, static_cast<PyObject* const*>(data), first, rows);
      }
      items[at] = {own.type, data, rows * own.width};
    }
    texts.finish();
    return items;
  }

  void run_step(const std::vector<given_input>& given, std::size_t first, std::size_t rows,
                const std::vector<held_array>& results, text_batch& texts) const {
    const std::vector<input_items> sources = read_step(given, first, rows, texts);
    const std::vector<port>& ports = model.outputs();
    std::vector<output_items> targets(ports.size());
    std::vector<std::pair<PyObject**, std::vector<std::string_view>>> labels;
    for (std::size_t at = 0; at < ports.size(); ++at) {
      if (results[at].view.obj == nullptr) continue;
      const port& own = ports[at];
      void* data = results[at].item(first * own.width);
      if (own.type == data_type::string)
        data = labels.emplace_back(static_cast<PyObject**>(data), rows * own.width).second.data();
      targets[at] = {own.type, data, rows * own.width};
    }
    try {
      const auto run = [&] { model.run(rows, sources, targets); };
      rows <= rows_with_gil ? run() : without_gil(run);
    } catch (const error& problem) {
      throw_renumbered(problem, first);
    }
    for (const auto& [objects, views] : labels) store_texts(views, objects);
  }

  static void store_texts(std::span<const std::string_view> texts, PyObject** objects) {
    for (const std::string_view text : texts) {
      nb::object made = to_str(text);
      if (!made.is_valid()) throw nb::python_error();
      nb::handle(std::exchange(*objects++, made.release().ptr())).dec_ref();
    }
  }

  nb::object array_type_;
  nb::object make_array_;
  nb::object dtype_name_ = nb::steal(PyUnicode_InternFromString("dtype"));
  std::vector<nb::object> input_names_;
  std::vector<nb::object> input_dtypes_;
  std::vector<nb::object> output_dtypes_;
  std::vector<nb::object> one_row_shapes_;
  bool is_batched_ = true;
  std::size_t step_rows_ = 0;
};

nb::list port_tuples(const std::vector<port>& ports) {
  nb::list all;
  for (const port& each : ports) {
    all.append(nb::make_tuple(to_str(each.name), type_name(each.type), each.shape, each.is_used,
                              each.labels ? to_array(*each.labels).attr("tolist")() : nb::none()));
  }
  return all;
}

}  // namespace

void bind_predictor(nb::module_& core) {
  using self = const bound_predictor&;
  nb::class_<bound_predictor>(core, "Predictor")
      .def_static("compile",
                  [](model_file& file) {
                    // Ctrl-C can leave the work behind, so it takes the model with it.
                    const auto taken = std::make_shared<const model_file>(std::move(file));
                    return bound_predictor(interruptibly([taken] { return compile(*taken); }));
                  })
      .def_static("from_bytes",
                  [](const nb::bytes& stored) {
                    return bound_predictor(
                        interruptibly([bytes = std::string(stored.c_str(), stored.size())] {
                          return predictor::from_bytes(bytes);
                        }));
                  })
      .def("to_bytes",
           [](self own) {
             const std::string bytes = own.model.to_bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("to_header",
           [](self own, std::string_view name) {
             return without_gil([&] { return own.model.to_header(name); });
           })
      .def("inputs", [](self own) { return port_tuples(own.model.inputs()); })
      .def("outputs", [](self own) { return port_tuples(own.model.outputs()); })
      .def("constant_inputs",
           [](self own) {
             nb::list names;
             for (const std::string& each : own.model.constant_inputs()) names.append(to_str(each));
             return names;
           })
      .def("run_feed", &bound_predictor::run_feed, nb::arg().none(), nb::arg())
      .def("run_columns", &bound_predictor::run_columns);
}

}  // namespace labelfuse::python
