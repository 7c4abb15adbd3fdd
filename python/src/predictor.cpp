// A compiled model, for labelfuse/_predictor.py.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "batch.hpp"
#include "columns.hpp"
#include "feed.hpp"
#include "labelfuse/graph/compile.hpp"
#include "labelfuse/proto/model_file.hpp"

namespace labelfuse::python {
namespace {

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

// Some of a predictor's outputs, and the inputs that they need.
struct request {
  std::vector<std::size_t> outputs;  // in the caller's order
  std::vector<std::size_t> inputs;
};

class bound_predictor {
 public:
  explicit bound_predictor(const predictor& compiled) : model(compiled) {
    for (const port& each : model.inputs()) {
      input_names_.push_back(to_str(each.name));
      input_dtypes_.push_back(numpy_.dtype_of(each.type));
      is_batched_ = is_batched_ || (has_row_axis(each) && each.is_used);
    }
    for (const port& each : model.outputs()) {
      output_dtypes_.push_back(numpy_.dtype_of(each.type));
      one_row_shapes_.push_back(shape_for(each, 1));
    }
  }

  [[nodiscard]] request request_for(const std::vector<std::size_t>& outputs) const {
    std::set<std::size_t> inputs;
    for (const std::size_t at : outputs) {
      const std::vector<std::size_t>& own = model.outputs().at(at).needed_inputs;
      inputs.insert(own.begin(), own.end());
    }
    return {.outputs = outputs, .inputs = {inputs.begin(), inputs.end()}};
  }

  // `feeds` is this predictor's `Feeds`, of labelfuse/_feeds.py. If it `tries`, the outputs are
  // followed by an array that marks the refused rows.
  [[nodiscard]] nb::list run(const request& asked, nb::handle feed, nb::handle feeds,
                             unsigned thread_count, bool tries) const {
    std::vector<input_source> sources(model.inputs().size());
    const auto take = [&](std::size_t at, nb::handle given, bool is_column) {
      sources[at].take({.own = &model.inputs()[at],
                        .position = at,
                        .dtype = input_dtypes_[at],
                        .feeds = feeds,
                        .numpy = &numpy_},
                       given, is_column);
    };
    const auto take_own = [&](std::size_t at) {
      const nb::object given = nb::borrow(PyDict_GetItem(feed.ptr(), input_names_[at].ptr()));
      if (given.is_valid()) take(at, given, false);
      return given.is_valid();
    };
    if (!is_plain_dict(asked, feed) || !std::ranges::all_of(asked.inputs, take_own)) {
      for (input_source& each : sources) each = {};
      const nb::object found = feeds.attr("arrange")(nb::find(asked), feed);
      const nb::object places = found[0];
      const nb::object parts = found[1];
      const bool are_columns = nb::cast<bool>(found[2]);
      for (std::size_t at = 0; at < nb::len(places); ++at)
        take(nb::cast<std::size_t>(places[at]), parts[at], are_columns);
    }
    return answer(asked, sources, count_rows(sources), {thread_count}, tries);
  }

  const predictor model;

 private:
  // Whether it is a dict in which, if it has every needed input, no other key can be an error.
  [[nodiscard]] bool is_plain_dict(const request& asked, nb::handle feed) const {
    return PyDict_CheckExact(feed.ptr()) && !asked.inputs.empty() &&
           (model.constant_inputs().empty() || nb::len(feed) == asked.inputs.size());
  }

  // Beside a batch, an input that has no axis for the rows is given once, for all of them.
  [[nodiscard]] std::size_t count_rows(std::vector<input_source>& sources) const {
    const input_source* first = nullptr;
    const auto described = [&](const input_source& each) {
      const nb::handle name = input_names_[static_cast<std::size_t>(&each - sources.data())];
      return std::string(nb::repr(name).c_str()) + " has " + std::to_string(each.rows());
    };
    for (std::size_t at = 0; at < sources.size(); ++at) {
      input_source& each = sources[at];
      each.is_shared = is_batched_ && each.rows() == 1 && !has_row_axis(model.inputs()[at]);
      if (!each.is_given() || each.is_shared) continue;
      if (first == nullptr) first = &each;
      if (first->rows() == each.rows()) continue;
      refuse_argument("the inputs differ in their numbers of rows: " + described(*first) + ", " +
                      described(each));
    }
    return first != nullptr ? first->rows() : 1;
  }

  [[nodiscard]] nb::list answer(const request& asked, const std::vector<input_source>& sources,
                                std::size_t rows, threads use, bool tries) const {
    const std::vector<port>& ports = model.outputs();
    nb::list results;
    batch all(model, sources, asked.inputs, rows);
    const auto is_shared = [&](std::size_t input) { return sources[input].is_shared; };
    for (const std::size_t at : asked.outputs) {
      if (all.outputs[at].is_held()) {
        results.append(all.outputs[at].array);
        continue;
      }
      // An output that does not grow with a batch, such as a list of classes, is given once.
      const bool is_once = rows != 1 && is_batched_ && !has_row_axis(ports[at]) &&
                           std::ranges::all_of(ports[at].needed_inputs, is_shared);
      const nb::object shape =
          is_once || rows == 1 ? one_row_shapes_[at] : shape_for(ports[at], rows);
      const nb::object array = numpy_.empty(shape, output_dtypes_[at]);
      results.append(array);
      if (is_once) {
        batch alone(model, sources, ports[at].needed_inputs, 1);
        alone.outputs[at].hold(array);
        alone.run({});
      } else {
        all.outputs[at].hold(array);
      }
    }
    if (tries) {
      const nb::object refused = numpy_.empty(rows, "?");
      results.append(refused);
      all.refused.hold(refused);
    }
    all.run(use);
    return results;
  }

  numpy_objects numpy_;
  std::vector<nb::object> input_names_;
  std::vector<nb::object> input_dtypes_;
  std::vector<nb::object> output_dtypes_;
  std::vector<nb::object> one_row_shapes_;
  bool is_batched_ = false;
};

nb::list port_tuples(const std::vector<port>& ports) {
  nb::list all;
  for (const port& each : ports) {
    all.append(nb::make_tuple(to_str(each.name), type_name(each.type), each.shape,
                              to_str(each.column),
                              each.labels ? to_array(*each.labels).attr("tolist")() : nb::none()));
  }
  return all;
}

}  // namespace

void bind_predictor(nb::module_& core) {
  using self = const bound_predictor&;
  nb::class_<request>(core, "Request").def_ro("inputs", &request::inputs);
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
      .def("to_c_source",
           [](self own, std::string_view name) {
             const c_source files = without_gil([&] { return own.model.to_c_source(name); });
             return nb::make_tuple(files.source, files.header);
           })
      .def("inputs", [](self own) { return port_tuples(own.model.inputs()); })
      .def("outputs", [](self own) { return port_tuples(own.model.outputs()); })
      .def("constant_inputs",
           [](self own) {
             nb::list names;
             for (const std::string& each : own.model.constant_inputs()) names.append(to_str(each));
             return names;
           })
      .def("request", &bound_predictor::request_for)
      .def("run", &bound_predictor::run, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg());
}

}  // namespace labelfuse::python
