// The predictor beside ONNX Runtime: each operator, and then real models.

#include "labelfuse/graph/compile.hpp"

#include <array>
#include <cmath>
#include <functional>
#include <set>

#include "support/agreement.hpp"

namespace compile_test {
namespace {

using namespace support;
using labelfuse::predictor;
namespace detail = labelfuse::detail;

constexpr data_type real = data_type::float32;
constexpr data_type whole = data_type::int64;
constexpr float infinity = std::numeric_limits<float>::infinity();

// Three rows of each kind of input. Graphs take those that they need.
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
    return detail::make_words(real, count,
                              [](std::size_t at) { return std::cos(static_cast<float>(at)) / 9; });
  }
  // Makes both outputs of the last node the model's.
  void classes(data_type label) {
    last().add_output("scores");
    output(last().output(0), label);
    output("scores", real);
  }
};

void expect_like_runtime(const sample& graph, double tolerance = 0, bool answers_all = true) {
  const onnx::ModelProto model = graph.model();
  INFO(ops_of(model.graph().node()));
  CHECK(expect_agreement(session(model), labelfuse::compile(model), sample::rows(), tolerance) ==
        answers_all);
}

// Each name is an output of this type.
void expect_outputs(data_type type, double tolerance, const std::function<names(sample&)>& make) {
  sample graph;
  for (const std::string& each : make(graph))
    graph.output(graph.op("Identity", {each}, {}, graph.last().op_type() + each), type);
  expect_like_runtime(graph, tolerance);
}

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

TEST_CASE("compiled rearranging and lookups give the runtime's bits" * needs_runtime()) {
  expect_outputs(real, 0, [](sample& g) {
    const std::string cube = g.op("Reshape", {g.concat({"x", "odd"}), g.list({0, 2, 3})});
    const std::string first = g.op("Split", {g.features(), g.list({15, 2})}, {{"axis", 1}});
    g.last().add_output("second");
    return names{
        cube,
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

std::string complaint(const std::function<void()>& action) {
  try {
    action();
  } catch (const labelfuse::error& problem) {
    return problem.what();
  }
  return "no error";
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

TEST_CASE("compile refuses a count of rows, and a stack that stays before the rows") {
  sample g;
  g.output(g.op("Shape", {"x"}, {}, "size"), whole);
  const std::string layer = g.op("Reshape", {"x", g.list({1, -1, 3})});
  g.output(g.op("Concat", {layer, layer}, {{"axis", 0}}, "stack"), real);
  g.output(g.op("ReduceSum", {g.concat({layer, layer, layer}, 0), g.list({2})}, {}, "total"), real);
  const std::string said = complaint([&] { labelfuse::compile(g.model()); });
  for (const char* part : {R"(Shape "size")", R"(Concat "stack")", R"(ReduceSum "total")"})
    CHECK_MESSAGE(contains(said, part), said);
}

TEST_CASE("a predictor refuses the rows that the runtime does, by column and value" *
          needs_runtime()) {
  const auto expect_refusal = [](const char* message,
                                 const std::function<std::string(sample&)>& make) {
    sample graph;
    graph.output(make(graph), real);
    expect_like_runtime(graph, 0, /*answers_all=*/false);
    const std::string said =
        complaint([&] { answers(labelfuse::compile(graph.model()), sample::rows()); });
    CHECK_MESSAGE(contains(said, message), said);
  };
  expect_refusal(R"(row 1, whose "s" is "unknown")", [](sample& g) { return g.one_hot(0); });
  expect_refusal(R"(row 1, whose "n"[1] is 300)",
                 [](sample& g) { return g.op("Gather", {g.weights({3}), "n"}); });
  expect_refusal(R"(row 2, whose "s" is "a key)",
                 [](sample& g) { return g.op("Gather", {g.weights({2, 2}), g.code()}); });
  expect_refusal(R"(row 0, whose "odd"[0] is nan)",
                 [](sample& g) { return g.op("ml.Binarizer", {"odd"}); });
}

TEST_CASE("a predictor counts whole strings, and refuses one that holds the separator" *
          needs_runtime()) {
  sample g;
  const std::string words = g.op("Tokenizer", {"s"},
                                 {{"mark", 0},
                                  {"mincharnum", 1},
                                  {"pad_value", "#"},
                                  {"separators", texts({"_0123456789ABCDEF_"})}});
  g.last().set_domain("com.microsoft");
  g.output(g.op("TfIdfVectorizer", {g.op("Flatten", {words})},
                {{"mode", "TF"},
                 {"min_gram_length", 1},
                 {"max_gram_length", 1},
                 {"max_skip_count", 0},
                 {"ngram_counts", ints({0})},
                 {"ngram_indexes", ints({1, 0})},
                 {"pool_strings", texts({"a", "b"})}}),
           real);
  expect_like_runtime(g);
  tensors rows = sample::rows();
  rows["s"].items = texts({"a", "", "a_0123456789ABCDEF_b"});
  CHECK(contains(complaint([&] { answers(labelfuse::compile(g.model()), rows); }),
                 R"(row 2, whose "s" is "a_0123)"));
}

TEST_CASE("compile lists each node that it cannot take, and refuses a defective model") {
  sample g;
  g.output(g.op("Relu", {g.op("Cos", {g.op("Sin", {"x"}, {}, "sine")}, {}, "cosine")}), real);
  g.output(g.op("ReduceSum", {"x", g.list({0})}, {}, "total"), real);
  const std::string said = complaint([&] { labelfuse::compile(g.model()); });
  for (const char* part : {R"(Sin "sine")", R"(Cos "cosine")",
                           R"(ReduceSum "total" (it works across rows))", "a runtime"})
    CHECK_MESSAGE(contains(said, part), said);
  CHECK(!contains(said, "Relu"));

  sample uneven;
  uneven.output(uneven.op("ml.LabelEncoder", {"s"},
                          {{"keys_strings", texts({"a", "b"})}, {"values_int64s", ints({1})}}),
                whole);
  CHECK(contains(complaint([&] { labelfuse::compile(uneven.model()); }), "defective"));
}

TEST_CASE("a predictor takes typed items in blocks, and is restored from its bytes") {
  sample g;
  g.output(g.code(), whole);
  g.output(g.features(), real);
  const std::string bytes = labelfuse::compile(g.model()).to_bytes();
  const predictor compiled = predictor::from_bytes(bytes);
  names keys(1000, "a");
  keys.back() = "b";
  const std::vector<float> numbers(3000);
  std::vector<std::int64_t> codes(1000, 7);
  const std::array<labelfuse::input_items, 4> given{numbers, {}, {}, keys};
  const std::array<labelfuse::output_items, 2> wanted{codes, {}};
  compiled.run(1000, given, wanted);
  CHECK(std::ranges::count(codes, 0) == 999);
  CHECK(codes.back() == 1);
  CHECK(contains(complaint([&] { compiled.run(999, given, wanted); }),
                 R"(the input "x" takes 2997 of type float, not 3000)"));
  CHECK(contains(complaint([&] { predictor::from_bytes("other"); }), "not a stored predictor"));
  CHECK(contains(complaint([&] { predictor::from_bytes("labelfuse predictor 2\n"); }), "upgrade"));
  CHECK(complaint([&] { predictor::from_bytes(bytes.substr(0, bytes.size() / 2)); }) != "no error");
}

// Returns the refusals.
std::set<std::string> expect_agreement_in(const fs::path& folder) {
  std::set<std::string> refused;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path& file = entry.path();
    if (file.extension() != ".onnx" || file.parent_path().filename() == "defective") continue;
    INFO(file.string());
    const onnx::ModelProto model = load(file);
    std::optional<predictor> compiled;
    const std::string said = complaint([&] { compiled = labelfuse::compile(model); });
    if (!compiled) {
      CHECK_MESSAGE((contains(said, "\" (") || contains(said, "defective")), said);
      refused.insert(said);
      continue;
    }
    const session runtime(model);
    CHECK(expect_agreement(runtime, *compiled, sample_inputs(model, 70, 0, 0), 1e-4));
    for (unsigned seed = 1; seed < 4; ++seed)
      expect_agreement(runtime, *compiled, sample_inputs(model, 1, 0.2, seed), 1e-4);
  }
  return refused;
}

TEST_CASE("every corpus model compiles and agrees, unless it is defective or on text" *
          needs_corpus()) {
  for (const std::string& said : expect_agreement_in(corpus()))
    CHECK_MESSAGE((contains(said, "StringNormalizer") || contains(said, "defective")), said);
}

TEST_CASE("every exported pipeline compiles and agrees" * needs_pipelines()) {
  for (const std::string& said : expect_agreement_in(pipelines())) FAIL_CHECK(said);
}

}  // namespace
}  // namespace compile_test
