#include <cmath>

#include "support/agreement.hpp"
#include "support/expect.hpp"

namespace check_test {
namespace {

using namespace support;
using labelfuse::severity;
using enum data_type;

void expect_finding(const graph_builder& graph, severity level, std::string_view problem) {
  const std::vector<labelfuse::finding> findings = labelfuse::check(graph.model());
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].severity == level);
  CHECK_MESSAGE(contains(findings[0].problem, problem), findings[0].problem);
  CHECK(!findings[0].mend.empty());
  if (has_runtime && level == severity::error) CHECK_THROWS(session(graph.model()));
  if (has_runtime && level == severity::warning) CHECK_NOTHROW(session(graph.model()));
}

TEST_CASE("check finds each defect, and its errors are what ONNX Runtime refuses") {
  graph_builder graph(4);
  graph.input("x", float32);
  const attr keys{"keys_floats", floats({1, 2})};
  const attr values{"values_int64s", ints({1, 2})};
  const auto with = [&](const std::vector<attr>& attributes,
                        data_type type = int64) -> const graph_builder& {
    graph.output(graph.op("ml.LabelEncoder", {"x"}, attributes), type);
    return graph;
  };
  SUBCASE("sound") {
    CHECK(labelfuse::check(
              with({keys, values, {"default_int64", 0}, {"default_string", "0"}}).model())
              .empty());
  }
  SUBCASE("counts") {
    expect_finding(with({keys, {"values_int64s", ints({1})}}), severity::error,
                   "2 keys but 1 value");
  }
  SUBCASE("version") {
    expect_finding(with({keys, values, {"classes_strings", texts({"a"})}}), severity::error,
                   "classes_strings");
  }
  SUBCASE("kernel") {
    expect_finding(with({keys, {"values_tensor", doubles({1, 2})}}, float64), severity::error,
                   "no kernel");
  }
  SUBCASE("default_tensor") {
    expect_finding(with({keys, values, {"default_tensor", floats({1})}}), severity::error,
                   "default_tensor");
  }
  SUBCASE("input type") {
    expect_finding(with({{"keys_int64s", ints({1, 2})}, values}), severity::error,
                   "its input is float");
  }
  SUBCASE("empty") {
    expect_finding(with({{"keys_floats", floats({})}, {"values_int64s", ints({})}}),
                   severity::error, "empty lists");
  }
  SUBCASE("repeat") {
    expect_finding(with({{"keys_floats", floats({1, 1})}, values}), severity::warning,
                   "repeated key 1");
  }
  SUBCASE("ignored") {
    expect_finding(with({keys, values, {"default_float", 5.0F}}), severity::warning,
                   "default_float 5, which is ignored");
  }
  SUBCASE("NaN") {
    graph.ml_opset = 2;
    expect_finding(with({{"keys_floats", floats({1, not_a_number})}, values}), severity::warning,
                   "NaN key");
  }
  SUBCASE("a later Cast") {
    graph.output(
        graph.cast(graph.concat({graph.op(
                       "Flatten", {graph.encoder("x", floats({1}), texts({"1.5", "_Unused"}))})}),
                   float32),
        float32);
    expect_finding(graph, severity::warning, "cannot turn into float");
  }
  SUBCASE("the runtime's fusion") {
    const std::string codes = graph.encoder(graph.input("s", string), texts({"a"}), ints({1, 0}));
    graph.output(graph.op("ml.LabelEncoder", {codes},
                          {{"keys_int64s", ints({1, 2})}, values, {"default_tensor", ints({7})}}),
                 int64);
    expect_finding(graph, severity::warning, "own fusion");
  }
  SUBCASE("a carrier without its column") {
    with({keys, values});
    graph.last().set_name("mlnet.Gone.SlotNames");
    expect_finding(graph, severity::warning, R"(annotates "Gone")");
  }
  SUBCASE("a tensor that claims too much") {
    graph.output(graph.op("Add", {"x", graph.constant(floats({1}), {1 << 30, 1 << 30})}), float32);
    // Not given to ONNX Runtime, which would try to allocate it.
    const labelfuse::finding found = labelfuse::check(graph.model()).at(0);
    CHECK(found.severity == severity::error);
    CHECK(contains(found.problem, "but holds 1"));
  }
  SUBCASE("a scalar for a list") {
    attr scalar{"values_tensor", ints({1})};
    scalar.proto.mutable_t()->clear_dims();
    expect_finding(with({{"keys_floats", floats({1})}, scalar}), severity::error, "not a vector");
  }
  SUBCASE("a spare empty list, which the runtime passes over") {
    CHECK(labelfuse::check(with({keys, values, {"values_strings", texts({})}}).model()).empty());
  }
  SUBCASE("a one-hot of int32") {
    graph.output(
        graph.op("ml.OneHotEncoder", {graph.input("n", int32)}, {{"cats_int64s", ints({1})}}),
        float32);
    expect_finding(graph, severity::error, "no kernel");
  }
  SUBCASE("a one-hot that counts from 1, after codes from 0") {
    const std::string codes = graph.encoder("x", floats({5, 6}), ints({0, 1, -1}));
    graph.output(graph.op("ml.OneHotEncoder", {codes}, {{"cats_int64s", ints({1, 2})}}), float32);
    expect_finding(graph, severity::warning, "does not know the code 0");
  }
  SUBCASE("keys that a bool is never written as") {
    const raw_column words = texts({"False", "True"});
    graph_builder uncast = graph;
    uncast.output(uncast.encoder(uncast.input("b", boolean), words, ints({0, 1, -1})), int64);
    CHECK(labelfuse::check(uncast.model()).at(0).mend.starts_with("make its keys int64"));
    graph.output(
        graph.encoder(graph.cast(graph.input("b", boolean), string), words, ints({0, 1, -1})),
        int64);
    expect_finding(graph, severity::warning, "2 keys that no Cast from bool gives");
  }
  SUBCASE("a cycle") {
    graph.output(graph.op("Neg", {"y"}, {}, "y"), float32);
    expect_finding(graph, severity::error, "cycle");
  }
}

std::string letters_one_hot(graph_builder& graph) {
  return graph.op("ml.OneHotEncoder", {graph.input("x", string)},
                  {{"cats_strings", texts({"a", "b"})}});
}

// A number, and then the two columns of a one-hot.
std::string mixed_matrix(graph_builder& graph) {
  const std::string hot = graph.op("Reshape", {letters_one_hot(graph), graph.list({-1, 2})});
  return graph.concat({graph.input("n", float32), hot});
}

TEST_CASE("check and every edit tell of a feature that does not exist") {
  for (const std::int64_t feature : {-1, 2, 3}) {
    CAPTURE(feature);
    graph_builder graph;
    const std::string sum = graph.stumps(mixed_matrix(graph), {{feature, "BRANCH_LEQ", 0.5F}});
    // A leaf's feature is never read.
    for (auto& each : *graph.last().mutable_attribute()) {
      if (each.name() == "nodes_featureids") each.set_ints(1, -1);
    }
    const onnx::ModelProto model = graph.ending_in(sum, float32);
    const std::size_t expected = feature == 2 ? 0 : 1;
    const std::vector<labelfuse::finding> findings = labelfuse::check(model);
    REQUIRE(findings.size() == expected);
    for (const labelfuse::finding& each : findings) {
      CHECK(each.severity == severity::error);
      CHECK(contains(each.problem, "feature " + std::to_string(feature)));
    }
    const names warnings = labelfuse::edit_warnings(model);
    CHECK(warnings.size() == expected);
    onnx::ModelProto edited = model;
    CHECK(labelfuse::optimize(edited).warnings == warnings);
    if (feature < 0) {
      expect_error(labelfuse::errc::unsupported, "outside its row",
                   [&] { labelfuse::rename_outputs(edited, {.map = {{sum, "y"}}}); });
      CHECK((edited.SerializeAsString() == model.SerializeAsString()));
      continue;
    }
    CHECK(labelfuse::select_outputs(edited, {sum}).warnings == warnings);
    CHECK(labelfuse::recode_output(edited, sum, {.add = 1}).warnings.size() == expected);
    CHECK(labelfuse::rename_outputs(edited, {.map = {{sum, "y"}}}).warnings.size() == expected);
    edited = model;
    CHECK(labelfuse::detach_tables(edited).warnings.size() == expected);
  }
  graph_builder graph;
  const onnx::ModelProto picking = graph.ending_in(graph.pick(mixed_matrix(graph), 3), float32);
  CHECK(contains(labelfuse::check(picking).at(0).problem, "only 3 columns"));
}

TEST_CASE("check finds the splits that cannot tell a one-hot's 0 from its 1") {
  graph_builder graph;
  std::string matrix = mixed_matrix(graph);
  const std::vector<split> splits{
      {0, "BRANCH_LT", 2.00001F}, {1, "BRANCH_LT", 1}, {2, "BRANCH_LT", 2.00001F}};
  SUBCASE("as exported") {
    graph.output(graph.stumps(matrix, splits), float32);
    expect_finding(graph, severity::warning, "1 of its 2 splits on one-hot columns");
  }
  SUBCASE("scaled, so that the threshold lies between the two") {
    matrix = graph.op("ml.Scaler", {matrix},
                      {{"offset", floats({0, 0, 0})}, {"scale", floats({1, 1, 3})}});
    CHECK(labelfuse::check(graph.ending_in(graph.stumps(matrix, splits), float32)).empty());
  }
  SUBCASE("mended, by making zeros missing") {
    matrix = graph.op("ml.Imputer", {matrix}, {{"imputed_value_floats", floats({not_a_number})}});
    CHECK(labelfuse::check(graph.ending_in(graph.stumps(matrix, splits), float32)).empty());
  }
}

TEST_CASE("check finds the declared types and shapes that are known to be wrong") {
  graph_builder graph;
  const auto trees = [&] { return graph.stumps(mixed_matrix(graph), {{0, "BRANCH_LT", 1}}); };
  SUBCASE("true ones") {
    graph.output(trees(), float32, shape{-1, 1});
    CHECK(labelfuse::check(graph.model()).empty());
  }
  SUBCASE("trees as double") {
    graph.output(graph.op("Identity", {trees()}), float64);
    expect_finding(graph, severity::error, "declared double but is float");
  }
  SUBCASE("a ZipMap as a tensor") {
    graph.output(graph.op("ml.ZipMap", {trees()}, {{"classlabels_int64s", ints({0})}}), float32);
    expect_finding(graph, severity::error, "but is sequence<map<int64,float>>");
  }
  SUBCASE("the rank") {
    graph.output(letters_one_hot(graph), float32, shape{-1, 2});
    expect_finding(graph, severity::warning, "declared [?,2] but is [?,1,2]");
  }
  SUBCASE("one row for any batch") {
    graph.output(trees(), float32, shape{1, 1});
    expect_finding(graph, severity::warning, "grows with the batch");
  }
  SUBCASE("an extent that is only not known") {
    graph.output(graph.op("Neg", {graph.input("x", float32, shape{1, -1})}), float32, shape{1, 4});
    CHECK(labelfuse::check(graph.model()).empty());
  }
}

TEST_CASE("check finds the keys that a float's Cast to text never gives") {
  graph_builder graph;
  const raw_column keys =
      texts({"1", "1.0", "0.5", "0.3", "0.30000001", "nan", "NaN", "-INF", "1e+10", "-0"});
  graph.output(graph.op("ml.OneHotEncoder", {graph.cast(graph.input("x", float32), string)},
                        {{"cats_strings", keys}}),
               float32);
  expect_finding(graph, severity::warning,
                 R"(3 keys that no Cast from float gives, such as "1.0")");
}

TEST_CASE("encoders are chosen by name, output or number, before or after fusion") {
  graph_builder graph;
  graph.encoder(
      graph.encoder(graph.input("x", string), texts({"a", "b"}), ints({1, 2, 0}), "codes"),
      ints({1}), floats({0.5F, 0}), "y");
  graph.last().set_name("rates");
  onnx::ModelProto model = graph.ending_in("y", float32);
  CHECK(labelfuse::encoder_names(model) == names{"codes", "rates"});
  for (const char* name : {"rates", "y", "#2"})
    CHECK(labelfuse::find_encoder(model, name).key_type() == int64);
  expect_error(labelfuse::errc::not_found, R"(choose a node from "codes", "rates")",
               [&] { labelfuse::find_encoder(model); });
  const auto fused = labelfuse::find_fused_encoder(model, "rates").as<std::string, float>();
  CHECK(fused("a") == 0.5F);
  CHECK(fused.contains("b"));
}

TEST_CASE("a drawing groups what would fuse, and names stay text") {
  const std::string drawing = labelfuse::to_dot(load(LABELFUSE_DEMO_MODEL));
  CHECK(contains(drawing, "cluster_1"));
  CHECK(!contains(drawing, "cluster_2"));
  graph_builder graph;
  CHECK(contains(labelfuse::to_dot(graph.ending_in(graph.input("\"]\\N&lt;\n", int64), int64)),
                 R"(label="\"]\\N&amp;lt;\\x0a")"));
}

TEST_CASE("check warns of an SVM just where ONNX Runtime skips its post_transform" *
          needs_runtime()) {
  const attr vectors{"support_vectors", floats({1, 2})};
  const attr two{"classlabels_ints", ints({0, 1})};
  const attr each_one{"vectors_per_class", ints({1, 1})};
  const std::vector<std::pair<const char*, std::vector<attr>>> machines{
      {"ml.SVMRegressor", {vectors, {"n_supports", 2}}},
      {"ml.SVMRegressor", {vectors, {"n_supports", 2}, {"one_class", 1}}},
      {"ml.SVMClassifier", {two}},
      {"ml.SVMClassifier", {two, vectors, each_one}},
      {"ml.SVMClassifier",
       {two, vectors, each_one, {"prob_a", floats({-1})}, {"prob_b", floats({0.1F})}}}};
  const std::vector<std::vector<std::string>> skipped{
      {"LOGISTIC", "PROBIT"}, {}, {}, {"LOGISTIC", "SOFTMAX", "PROBIT"}, {}};
  for (std::size_t at = 0; at < machines.size(); ++at) {
    std::vector<std::string> warned;
    for (const char* transform : {"NONE", "LOGISTIC", "SOFTMAX", "PROBIT"}) {
      auto [op, attributes] = machines[at];
      attributes.insert(attributes.end(), {{"coefficients", floats({0.5F, 0.25F})},
                                           {"rho", floats({0.1F})},
                                           {"kernel_params", floats({1, 0, 1})},
                                           {"post_transform", transform}});
      graph_builder graph;
      std::string scores = graph.op(op, {graph.input("x", float32, shape{-1, 1})}, attributes);
      if (contains(op, "Classifier")) graph.last().add_output(scores += "scores");
      const onnx::ModelProto model = graph.ending_in(scores, float32);
      if (misleads_runtime(model)) warned.emplace_back(transform);
      // PROBIT is defined only between 0 and 1, which two opposite scores are not.
      if (std::string_view(transform) == "PROBIT" && at != 0) continue;
      const tensors row{{"x", {.dims = {1, 1}, .items = floats({0.2F})}}};
      const raw_column run = session(model).run(row).at(scores).items;
      const auto own = answers(labelfuse::compile(model), row)[0][0].as<float>();
      const bool differs =
          std::abs(labelfuse::detail::from_word<float>(run.words[0]) - own) > 1e-3F;
      CHECK(differs == misleads_runtime(model));
    }
    CHECK(warned == skipped[at]);
  }
}

}  // namespace
}  // namespace check_test
