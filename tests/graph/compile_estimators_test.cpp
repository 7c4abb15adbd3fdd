// The predictor beside ONNX Runtime, on linear estimators, SVMs and votes.

#include "support/sample_graph.hpp"

namespace compile_estimators_test {
namespace {

using namespace support;
using namespace support::samples;
namespace detail = labelfuse::detail;

TEST_CASE("compiled linear estimators are within rounding of the runtime's" * needs_runtime()) {
  for (const char* link : {"NONE", "LOGISTIC", "SOFTMAX"}) {
    for (const std::size_t count : {1U, 2U, 3U}) {
      CAPTURE(std::string(link));
      CAPTURE(count);
      sample g;
      const std::vector<attr> weights{{"coefficients", sample::coefficients(17 * count)},
                                      {"intercepts", sample::coefficients(count)},
                                      {"post_transform", link}};
      g.output(g.op("ml.LinearRegressor", {g.features()}, weights), real);
      detail::set_int(g.last(), "targets", static_cast<std::int64_t>(count));
      g.op("ml.LinearClassifier", {g.features()}, weights);
      *g.last().add_attribute() =
          attr("classlabels_strings", texts({"x", "y", "z"}).first(std::max<std::size_t>(count, 2)))
              .proto;
      g.classes(data_type::string);
      if (!misleads_runtime(g.model())) expect_like_runtime(g, 1e-5);
    }
  }
  sample g;
  std::vector<attr> machine{{"coefficients", floats({0.5F, -2})},
                            {"support_vectors", sample::coefficients(34)},
                            {"rho", floats({0.1F})},
                            {"kernel_type", "LINEAR"},
                            {"kernel_params", floats({1, 0, 3})}};
  g.output(g.op("ml.SVMRegressor", {g.features()}, machine), real);
  detail::set_int(g.last(), "n_supports", 2);
  machine.insert(machine.end(),
                 {{"vectors_per_class", ints({1, 1})}, {"classlabels_ints", ints({4, 9})}});
  g.op("ml.SVMClassifier", {g.features()}, machine);
  g.classes(whole);
  expect_like_runtime(g, 1e-5);
}

TEST_CASE("one-hots that weights or trees read are never built" * needs_runtime()) {
  constexpr std::int64_t categories = 300;
  sample g;
  const auto wide = [&](const std::string& keys) {
    return g.op("Flatten", {g.op("ml.OneHotEncoder", {keys},
                                 {{"cats_int64s", detail::count_from(0, categories)}})});
  };
  // Several columns of keys, a key that is computed, and numbers whose width only compile knows.
  const std::string all = g.concat({wide("n"), wide(g.op("ArgMax", {"x"}, {{"axis", 1}})),
                                    wide(g.code()), g.op("MatMul", {"x", g.weights({3, 2})})});
  const std::int64_t width = (5 * categories) + 2;
  const std::string scaled = g.op("Mul", {all, g.weights({width})});
  g.output(g.op("MatMul", {scaled, g.weights({width, 2})}), real);
  g.output(g.op("ReduceSumSquare", {scaled, g.list({1})}), real);
  g.output(g.stumps(all, {{1, "BRANCH_LEQ", 0.5F}, {(3 * categories) + 2, "BRANCH_GT", 0}}), real);
  expect_like_runtime(g, 1e-5);
  CHECK(detail::flat::lower(g.model().SerializeAsString()).size.slots[detail::flat::float_pool] <
        categories);
}

TEST_CASE("a compiled linear SVM lets each pair of classes vote" * needs_runtime()) {
  // The row of zeros has just these biases for scores: they tie, or elect each class in turn.
  for (const raw_column& biases :
       {floats({1, -1, 1, 1, -1, 1}), floats({1, 1, 1, 1, 1, 1}), floats({-1, 1, 1, 1, 1, 1}),
        floats({1, -1, 1, -1, 1, 1}), floats({0, 0, 0, 0, 0, 0})}) {
    sample g;
    std::vector<attr> machine{{"support_vectors", sample::coefficients(std::size_t{7} * 17)},
                              {"kernel_type", "LINEAR"},
                              {"kernel_params", floats({1, 0, 3})}};
    std::vector<attr> outliers = machine;
    outliers.insert(outliers.end(), {{"coefficients", sample::coefficients(7)},
                                     {"rho", biases.first(1)},
                                     {"n_supports", 7},
                                     {"one_class", 1}});
    g.output(g.op("ml.SVMRegressor", {g.features()}, outliers), real);
    machine.insert(machine.end(), {{"coefficients", sample::coefficients(21)},
                                   {"rho", biases},
                                   {"vectors_per_class", ints({2, 1, 3, 1})},
                                   {"classlabels_strings", texts({"w", "x", "y", "z"})}});
    g.op("ml.SVMClassifier", {g.features()}, machine);
    g.classes(data_type::string);
    expect_like_runtime(g, 1e-5);
  }
}

TEST_CASE("compiled estimators vote as in the runtime" * needs_runtime()) {
  expect_outputs(real, 0, [](sample& g) {
    const std::string size = g.op("Shape", {"x"});
    const std::string ones = g.op("ConstantOfShape", {size}, {{"value", floats({1})}});
    const std::string zeros = g.op("ConstantOfShape", {size});
    const auto vote = [&](const std::string& choice) {
      const std::string is_chosen = g.op("Equal", {choice, g.list({0, 1, 2})});
      return g.op("Mul", {g.op("Where", {is_chosen, ones, zeros}), g.number(0.3F)});
    };
    return names{ones, g.op("ConstantOfShape", {g.list({2, 3})}, {{"value", floats({7})}}),
                 g.op("Sum", {vote(g.op("ArgMax", {"x"}, {{"axis", 1}})), vote(g.code())})};
  });
  expect_outputs(real, 1e-6, [](sample& g) {
    const auto layer = [&](const std::string& x) {
      return g.op("Reshape", {x, g.list({1, -1, 3})});
    };
    const std::string stack = g.concat({layer("x"), layer(g.cast("n", real))}, 0);
    return names{g.op("ReduceMean", {stack, g.list({0})}, {{"keepdims", 0}}),
                 g.op("LpNormalization", {"x"}, {{"axis", 1}, {"p", 1}}),
                 g.op("LpNormalization", {g.features()})};
  });
}

TEST_CASE("compile refuses the PROBIT of one score for two classes") {
  sample g;
  g.op("ml.LinearClassifier", {"x"},
       {{"coefficients", floats({1, 2, 3})},
        {"intercepts", floats({0})},
        {"classlabels_ints", ints({0, 1})},
        {"post_transform", "PROBIT"}},
       "label");
  g.last().add_output("scores");
  g.output("scores", real);
  CHECK(contains(complaint([&] { labelfuse::compile(g.model()); }), "no agreed meaning"));
}

}  // namespace
}  // namespace compile_estimators_test
