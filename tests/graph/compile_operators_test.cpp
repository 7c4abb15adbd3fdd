// The predictor beside ONNX Runtime, on each operator.

#include "support/sample_graph.hpp"

namespace compile_operators_test {
namespace {

using namespace support;
using namespace support::samples;

TEST_CASE("compiled arithmetic gives the runtime's bits" * needs_runtime()) {
  for (const char* type :
       {"Neg", "Abs", "Sqrt", "Floor", "Ceil", "Round", "Relu", "LeakyRelu", "Reciprocal", "Sign"})
    expect_outputs(real, 0, [&](sample& g) {
      return names{g.op(type, {"x"}), g.op(type, {"odd"}), g.op(type, {g.one_hot()})};
    });
  for (const char* type : {"Add", "Sub", "Mul", "Div", "Min", "Max", "Sum", "Mean"}) {
    expect_outputs(real, 0, [&](sample& g) {
      return names{g.op(type, {"x", g.pick("x", 1)}), g.op(type, {g.number(3), "odd"}),
                   g.op(type, {g.features(), g.weights({17})})};
    });
  }
  for (const char* type : {"Add", "Sub", "Mul", "Div", "Min", "Max"}) {
    for (const data_type width : {whole, data_type::int32}) {
      expect_outputs(width, 0, [&](sample& g) {
        return names{g.op(type, {g.cast("n", width), g.cast(g.list({-77777}), width)})};
      });
    }
  }
  expect_outputs(real, 0, [](sample& g) {
    return names{
        g.op("Clip", {"odd", g.number(0.5F)}),
        g.op("Clip", {"x", g.number(-1), g.number(1)}),
        g.op("ml.Scaler", {"n"}, {{"offset", floats({1, 2, 3})}, {"scale", floats({0.1F, 3, 7})}}),
        g.op("ml.Imputer", {"odd"},
             {{"imputed_value_floats", floats({4, 5, 6})}, {"replaced_value_float", not_a_number}}),
        g.op("ml.Imputer", {"x"},
             {{"imputed_value_floats", floats({4})}, {"replaced_value_float", 0.0F}}),
        g.op("ml.Binarizer", {"x"}, {{"threshold", 0.5F}})};
  });
}

TEST_CASE("compiled casts, comparisons and logic give the runtime's bits" * needs_runtime()) {
  using enum data_type;
  for (const data_type to : {float32, float64, boolean, int8, uint16, int32, uint32, int64})
    expect_outputs(
        to, 0, [&](sample& g) { return names{g.cast("n", to), g.cast(g.op("Abs", {"x"}), to)}; });
  for (const char* type : {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"})
    expect_outputs(boolean, 0, [&](sample& g) {
      return names{g.op(type, {"odd", "x"}), g.op(type, {"n", g.code()})};
    });
  for (const char* type : {"And", "Or", "Xor"})
    expect_outputs(boolean, 0, [&](sample& g) {
      return names{g.op(type, {g.op("Not", {g.op("IsNaN", {"odd"})}), g.cast("n", boolean)})};
    });
  expect_outputs(string, 0, [](sample& g) {
    return names{g.op("Where", {g.cast("n", boolean), "s", g.constant(texts({"other"}))}),
                 g.cast(g.code(), string)};
  });
  for (const char* direction : {"LEFT", "RIGHT"}) {
    expect_outputs(uint32, 0, [&](sample& g) {
      return names{g.op("BitShift", {g.cast("n", uint32), g.cast(g.list({17}), uint32)},
                        {{"direction", direction}})};
    });
  }
}

TEST_CASE("compiled casts between uint64 and floats give the runtime's bits" * needs_runtime()) {
  expect_outputs(real, 0, [](sample& g) {
    const std::string wide = g.op("Identity", {g.cast("n", data_type::uint64)});
    const std::string large = g.op("Mul", {g.op("Abs", {"x"}), g.number(5e16F)});
    return names{g.cast(wide, real),
                 g.cast(g.op("Identity", {g.cast(large, data_type::uint64)}), real)};
  });
}

TEST_CASE("compiled rearranging and lookups give the runtime's bits" * needs_runtime()) {
  expect_outputs(real, 0, [](sample& g) {
    const std::string cube = g.op("Reshape", {g.concat({"x", "odd"}), g.list({0, 2, 3})});
    const std::string first = g.op("Split", {g.features(), g.list({15, 2})}, {{"axis", 1}});
    g.last().add_output("second");
    const std::string longer = g.op("Split", {"x"}, {{"axis", 1}, {"num_outputs", 2}});
    g.last().add_output("shorter");
    return names{
        cube,
        longer,
        "shorter",
        first,
        "second",
        g.op("Transpose", {cube}, {{"perm", ints({0, 2, 1})}}),
        g.concat({cube, cube}, -1),
        g.op("Reshape", {"x", g.list({-1})}),
        g.op("Squeeze", {g.op("Unsqueeze", {"x", g.list({1, -1})}), g.list({1})}),
        g.op("Slice", {g.features(), g.list({1}), g.list({-1}), g.list({1}), g.list({3})}),
        g.op("Gather", {cube, g.list({-1, 0})}, {{"axis", 2}}),
        g.op("ml.FeatureVectorizer", {"x", "odd"}, {{"inputdimensions", ints({2, 4})}}),
        g.op("Gather", {g.weights({4, 5}), g.code()}),
        g.op("GatherND", {g.weights({4, 5}), g.code()}),
        g.op("Gather", {g.weights({3, 2}),
                        g.op("Clip", {"n", g.constant(ints({-3})), g.constant(ints({2}))})}),
        g.op("GatherND",
             {g.weights({4, 5}), g.concat({g.code(), g.op("ArgMax", {"x"}, {{"axis", 1}})})}),
        g.stumps(g.features(), {{1, "BRANCH_LEQ", 0.5F}, {15, "BRANCH_GT", 0}}),
        g.encoder("n", ints({2, 1, -1}), floats({1, 2, 3, 4})),
        g.encoder("n", ints({5000000000, -70000}), floats({1, 2, 3})),
        g.encoder("odd", floats({0, not_a_number, infinity}), floats({1, 2, 3, 4})),
        g.op("ml.OneHotEncoder", {"x"}, {{"cats_int64s", ints({7, -1, 0})}})};
  });
  sample hashes;
  for (const std::string& key : {std::string("s"), hashes.cast("n", data_type::int32)}) {
    hashes.output(hashes.op("MurmurHash3", {key}, {{"seed", 42}, {"positive", 1}}),
                  data_type::uint32);
    hashes.last().set_domain("com.microsoft");
  }
  expect_like_runtime(hashes);
}

TEST_CASE("compiled sums and links are within rounding of the runtime's" * needs_runtime()) {
  for (const char* type : {"Exp", "Log", "Tanh", "Sigmoid", "Softmax", "LogSoftmax"})
    expect_outputs(real, 1e-6,
                   [&](sample& g) { return names{g.op(type, {"x"}), g.op(type, {g.features()})}; });
  for (const char* type : {"ReduceSum", "ReduceMean", "ReduceSumSquare", "ReduceL1", "ReduceL2",
                           "ReduceLogSumExp", "ReduceProd", "ReduceMin", "ReduceMax"}) {
    expect_outputs(real, 1e-6, [&](sample& g) {
      return names{g.op(type, {g.features(), g.list({1})}),
                   g.op(type, {g.one_hot(), g.list({-1})}, {{"keepdims", 0}})};
    });
  }
  for (const char* norm : {"MAX", "L1", "L2"})
    expect_outputs(real, 1e-6, [&](sample& g) {
      return names{g.op("ml.Normalizer", {"x"}, {{"norm", norm}})};
    });
  expect_outputs(real, 1e-6,
                 [](sample& g) { return names{g.op("ml.Normalizer", {"odd"}, {{"norm", "L2"}})}; });
  for (const char* type : {"ArgMax", "ArgMin"}) {
    expect_outputs(whole, 0, [&](sample& g) {
      return names{g.op(type, {"x"}, {{"axis", 1}}),
                   g.op(type, {"n"}, {{"axis", 1}, {"keepdims", 0}}),
                   g.op(type, {"x"}, {{"axis", -1}, {"select_last_index", 1}})};
    });
  }
  expect_outputs(real, 1e-5, [](sample& g) {
    return names{g.op("MatMul", {g.features(), g.weights({17, 23})}),
                 g.op("MatMul", {"odd", g.weights({3})}),
                 g.op("MatMul", {g.op("Div", {g.number(1), g.one_hot()}), g.weights({14, 1})}),
                 g.op("Gemm", {g.features(), g.weights({3, 17}), g.weights({3})},
                      {{"transB", 1}, {"alpha", 2.0F}, {"beta", 0.5F}}),
                 g.op("Gemm", {g.features(), g.weights({17, 3}), "x"}),
                 g.op("Pow", {"x", g.number(2)}),
                 g.op("Pow", {"x", g.number(3)})};
  });
}

TEST_CASE("a one-hot of several lines in each row is built" * needs_runtime()) {
  for (const int zeros : {0, 1}) {
    sample g;
    const std::string lines = g.op("Reshape", {"n", g.list({-1, 1})});
    g.output(
        g.op("ml.OneHotEncoder", {lines}, {{"cats_int64s", ints({2, 0, 1})}, {"zeros", zeros}}),
        real);
    expect_like_runtime(g, 0, /*answers_all=*/zeros == 1);
  }
}

TEST_CASE("a strict one-hot of no columns adds no step") {
  sample g;
  g.output(g.op("Neg", {"x"}), real);
  const std::string nothing = g.op("Slice", {"n", g.list({0}), g.list({0}), g.list({1})});
  g.output(g.op("ml.OneHotEncoder", {nothing}, {{"cats_int64s", ints({1, 2})}, {"zeros", 0}}),
           real);
  CHECK(labelfuse::detail::flat::lower(g.model().SerializeAsString()).steps.size() == 1);
}

}  // namespace
}  // namespace compile_operators_test
