#pragma once

// A graph with three rows of each kind of input, whose predictor is compared with ONNX Runtime.

#include <cmath>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "support/agreement.hpp"

namespace support::samples {

inline constexpr data_type real = data_type::float32;
inline constexpr data_type whole = data_type::int64;
inline constexpr float infinity = std::numeric_limits<float>::infinity();

// A graph takes the inputs that it needs.
struct sample : graph_builder {
  sample() {
    input("x", real, shape{-1, 3});
    input("odd", real, shape{-1, 3});
    input("n", whole, shape{-1, 3});
    input("s", data_type::string);
    opset = 18;
  }

  static tensors rows() {
    return {
        {"x", {{3, 3}, floats({0.5F, -1.5F, 2.5F, 0, 0, 0, 7.25F, 7.25F, -300.75F})}},
        {"odd", {{3, 3}, floats({not_a_number, 1, -0.0F, infinity, -infinity, 2, 1e30F, 0, 3})}},
        {"n", {{3, 3}, ints({0, 1, 2, -1, 300, 1, -70000, 2, 5000000000})}},
        {"s", {{3, 1}, texts({"b", "unknown", "a key of more than twenty-four bytes"})}}};
  }

  std::string number(float value) { return constant(floats({value})); }
  std::string weights(const shape& dims) {
    std::vector<float> all(static_cast<std::size_t>(dims[0] * (dims.size() > 1 ? dims[1] : 1)));
    for (float at = 0; float& each : all) each = std::sin(++at) / 4;
    return constant(floats(all), dims);
  }
  std::string code() {
    return encoder("s", texts({"a", "b", "a key of more than twenty-four bytes"}),
                   ints({0, 1, 2, -1}));
  }
  std::string one_hot(int zeros = 1) {
    const raw_column keys =
        texts({"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n"});
    return op("Flatten",
              {op("ml.OneHotEncoder", {"s"}, {{"cats_strings", keys}, {"zeros", zeros}})});
  }
  std::string features() { return concat({one_hot(), "x"}); }  // 17 of them
  static raw_column coefficients(std::size_t count) {
    return labelfuse::detail::make_words(
        real, count, [](std::size_t at) { return std::cos(static_cast<float>(at)) / 9; });
  }
  // Makes both outputs of the last node the model's.
  void classes(data_type label) {
    last().add_output("scores");
    output(last().output(0), label);
    output("scores", real);
  }
};

inline void expect_like_runtime(const sample& graph, double tolerance = 0,
                                bool answers_all = true) {
  const onnx::ModelProto model = graph.model();
  INFO(ops_of(model.graph().node()));
  CHECK(expect_agreement(session(model), labelfuse::compile(model), sample::rows(), tolerance) ==
        answers_all);
}

// Each name is an output of this type.
inline void expect_outputs(data_type type, double tolerance,
                           const std::function<names(sample&)>& make) {
  sample graph;
  for (const std::string& each : make(graph))
    graph.output(graph.op("Identity", {each}, {}, graph.last().op_type() + each), type);
  expect_like_runtime(graph, tolerance);
}

inline std::string complaint(const std::function<void()>& action) {
  try {
    action();
  } catch (const labelfuse::error& problem) {
    return problem.what();
  }
  return "no error";
}

}  // namespace support::samples
