#pragma once

// Random readers of a matrix of floats, as scikit-learn's linear models are exported.

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "support/graph_builder.hpp"
#include "support/random_values.hpp"

namespace support {

// Each function adds one reader, and returns its scores, which are floats.
class random_readers {
  using enum data_type;

 public:
  random_readers(graph_builder& graph, random_values& random, std::string matrix,
                 std::int64_t width)
      : graph_(&graph), random_(&random), matrix_(std::move(matrix)), width_(width) {}

  std::string any() {
    const std::size_t kind = random_->below(7);
    if (kind == 0) return glm();
    if (kind == 1) return in_doubles();
    if (kind == 2) return bernoulli();
    if (kind == 3) return k_means();
    if (kind == 4) return calibrated();
    return kind == 5 ? svc() : svr();
  }

  std::string glm() { return graph_->op("MatMul", {matrix_, constant({width_})}); }

  std::string in_doubles() {
    const std::int64_t outputs = random_->between(1, 3);
    const raw_column items = *labelfuse::detail::cast_column(weights(width_ * outputs), float64);
    return graph_->cast(graph_->op("MatMul", {graph_->cast(matrix_, float64),
                                              graph_->constant(items, {width_, outputs})}),
                        float32);
  }

  std::string bernoulli() {
    const std::int64_t classes = random_->between(2, 3);
    const std::string logs = graph_->constant(weights(width_ * classes, -2), {width_, classes});
    const std::string absent = graph_->op(
        "Log", {graph_->op("Sub", {graph_->constant(floats({1})), graph_->op("Exp", {logs})})});
    const std::string present =
        graph_->cast(graph_->op("Greater", {matrix_, graph_->constant(floats({0}), {1})}), float32);
    return graph_->op("MatMul", {present, graph_->op("Sub", {logs, absent})});
  }

  std::string k_means() {
    std::string squares = graph_->opset < 18
                              ? graph_->op("ReduceSumSquare", {matrix_}, {{"axes", ints({1})}})
                              : graph_->op("ReduceSumSquare", {matrix_, graph_->list({1})});
    if (random_->one_in(4)) return squares;
    const std::string products =
        graph_->op("Gemm", {matrix_, constant({random_->between(2, 4), width_})},
                   {{"transB", 1}, {"alpha", -2.0F}});
    return graph_->concat({squares, products});
  }

  // Classifiers of two classes have opposite weights.
  std::string calibrated() {
    names scores;
    for (int fold = 0; fold < 5; ++fold) {
      const std::int64_t classes = random_->between(2, 3);
      std::vector<float> numbers = draw(width_ * classes, 0);
      const auto width = static_cast<std::size_t>(width_);
      for (std::size_t at = 0; classes == 2 && at < width; ++at) numbers[width + at] = -numbers[at];
      graph_->op("ml.LinearClassifier", {matrix_},
                 {{"coefficients", floats(numbers)},
                  {"intercepts", weights(classes)},
                  {"classlabels_ints", labelfuse::detail::count_from(5, numbers.size() / width)}});
      scores.push_back(add_scores());
    }
    return graph_->concat(scores);
  }

  // Without support vectors, the coefficients are plain weights.
  std::string svc() {
    const std::int64_t classes = random_->between(2, 4);
    std::vector<attr> attributes{
        {"classlabels_ints", labelfuse::detail::count_from(5, static_cast<std::size_t>(classes))},
        {"kernel_params", floats({0.5F, 0, 3})},
        {"rho", weights(classes * (classes - 1) / 2)}};
    if (random_->one_in(5)) {
      attributes.emplace_back("coefficients", weights(classes * width_));
    } else {
      shape per_class(static_cast<std::size_t>(classes));
      std::int64_t count = 0;
      for (std::int64_t& each : per_class) count += each = random_->between(2, 4);
      attributes.emplace_back("kernel_type", "LINEAR");
      attributes.emplace_back("vectors_per_class", ints(per_class));
      attributes.emplace_back("support_vectors", weights(count * width_));
      attributes.emplace_back("coefficients",
                              weights(count * (classes - 1), random_->one_in(4) ? 1.5F : 0));
    }
    graph_->op("ml.SVMClassifier", {matrix_}, attributes);
    return add_scores();
  }

  std::string svr() {
    const std::int64_t count = random_->between(0, 6);
    std::vector<attr> attributes{{"kernel_params", floats({0.5F, 0, 3})},
                                 {"rho", weights(1)},
                                 {"n_supports", count},
                                 {"coefficients", weights(count > 0 ? count : width_)}};
    if (count > 0) attributes.emplace_back("support_vectors", weights(count * width_));
    return graph_->op("ml.SVMRegressor", {matrix_}, attributes);
  }

 private:
  std::vector<float> draw(std::int64_t count, float middle) {
    std::vector<float> numbers(static_cast<std::size_t>(count));
    for (float& each : numbers)
      each = middle + (static_cast<float>(random_->between(-99, 99)) / 131);
    return numbers;
  }
  raw_column weights(std::int64_t count, float middle = 0) { return floats(draw(count, middle)); }
  std::string constant(const shape& dims) {
    return graph_->constant(weights(dims.size() > 1 ? dims[0] * dims[1] : dims[0]), dims);
  }

  // The second output of the classifier that was just added.
  std::string add_scores() {
    onnx::NodeProto& classifier = graph_->last();
    classifier.add_output(classifier.output(0) + "scores");
    return classifier.output(1);
  }

  graph_builder* graph_;
  random_values* random_;
  std::string matrix_;
  std::int64_t width_;
};

}  // namespace support
