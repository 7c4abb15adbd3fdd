// One-hots that fuse into what reads them.

#include <numeric>

#include "support/expect.hpp"
#include "support/random_pipeline.hpp"

namespace rows_test {
namespace {

using namespace support;
using enum data_type;

std::string one_hot(graph_builder& graph, const std::string& column, std::int64_t categories,
                    int zeros = 1) {
  names words;
  for (std::int64_t at = 0; at < categories; ++at) words.push_back("k" + std::to_string(at));
  const std::string wide = graph.op("ml.OneHotEncoder", {graph.input(column, string)},
                                    {{"cats_strings", texts(words)}, {"zeros", zeros}});
  return graph.op("Reshape", {wide, graph.list({-1, categories})});
}

std::vector<split> every_split(std::int64_t width) {
  std::vector<split> splits(static_cast<std::size_t>(width));
  for (std::int64_t at = 0; split & each : splits) each = {at++, "BRANCH_LEQ", 0.5F};
  return splits;
}

std::string regress(graph_builder& graph, const std::string& matrix, std::size_t width) {
  std::vector<float> weights(width);
  std::iota(weights.begin(), weights.end(), 0.1F);
  return graph.op("ml.LinearRegressor", {matrix},
                  {{"coefficients", floats(weights)}, {"intercepts", floats({1})}});
}

TEST_CASE("trees test a category's code") {
  graph_builder graph;
  const std::string matrix = graph.concat({one_hot(graph, "a", 300), one_hot(graph, "b", 200)});
  CHECK(optimize_checked(graph.ending_in(graph.stumps(matrix, every_split(500)), float32)).ops() ==
        "LabelEncoder LabelEncoder Concat TreeEnsembleRegressor");
}

TEST_CASE("so does the TreeEnsemble of ML opset 5") {
  graph_builder graph(5);

  const std::string matrix = graph.concat({one_hot(graph, "a", 300), one_hot(graph, "b", 200)});
  graph.op("ml.TreeEnsemble", {matrix},
           {{"n_targets", 1},
            {"tree_roots", ints({0, 1})},
            {"nodes_featureids", ints({7, 310})},
            {"nodes_truenodeids", ints({0, 2})},
            {"nodes_falsenodeids", ints({1, 3})},
            {"nodes_trueleafs", ints({1, 1})},
            {"nodes_falseleafs", ints({1, 1})},
            {"leaf_targetids", ints({0, 0, 0, 0})}},
           "y");
  for (const auto& [name, items] :
       {std::pair("nodes_modes", labelfuse::detail::column_of(std::vector<std::uint8_t>{0, 3})),
        {"nodes_splits", floats({0.5F, 0.5F})},
        {"leaf_weights", floats({1, 2, 4, 8})}}) {
    (*graph.last().add_attribute() = attr("value", items).proto).set_name(name);
  }
  const tensors inputs{{"a", column_of<std::string>({"k7", "k8", "?", "k7"})},
                       {"b", column_of<std::string>({"k10", "k10", "k1", "?"})}};
  CHECK(optimize_checked(graph.ending_in("y", float32), {}, inputs).ops() ==
        "LabelEncoder LabelEncoder Concat TreeEnsemble");
}

TEST_CASE("a one-hot that refuses unknown keys still does, even where nothing reads its columns" *
          needs_runtime()) {
  graph_builder graph;
  const std::string matrix =
      graph.concat({one_hot(graph, "a", 900, 0), one_hot(graph, "b", 900, 0)});
  const onnx::ModelProto model = graph.ending_in(graph.stumps(matrix, every_split(400)), float32);
  const tensor known = column_of<std::string>({"k1", "k899"});
  const tensor unknown = column_of<std::string>({"k1", "?"});
  const optimized result = optimize_checked(model, {}, {{"a", known}, {"b", known}});
  CHECK(!result.report.applied.empty());
  const session after(result.model);
  CHECK(!unless_it_fails([&] { return after.run({{"a", unknown}, {"b", known}}); }));
  CHECK(!unless_it_fails([&] { return after.run({{"a", known}, {"b", unknown}}); }));
}

TEST_CASE("many one-hots refuse unknown keys through one sum, each for itself" * needs_runtime()) {
  for (const bool is_linear : {false, true}) {
    graph_builder graph(1);
    names columns;
    tensors known;
    while (columns.size() < 20) {
      const std::string name = "x" + std::to_string(columns.size());
      // The first ignores them.
      columns.push_back(one_hot(graph, name, 30, columns.empty() ? 1 : 0));
      known[name] = column_of<std::string>({"k1", "k29", "k" + std::to_string(columns.size())});
    }
    const std::string matrix = graph.concat(columns);
    const onnx::ModelProto model = graph.ending_in(
        is_linear ? regress(graph, matrix, 600) : graph.stumps(matrix, every_split(400)), float32);
    const optimized result = is_linear ? optimize_only(model, {.allow_rounding = true})
                                       : optimize_checked(model, {}, known);
    CHECK(contains(result.ops(), "ReduceSum LabelEncoder Gather"));
    CHECK(!contains(result.ops(), "CategoryMapper"));
    for (const optimiser level : {optimiser::off, optimiser::on}) {
      const session after(result.model, level);
      CHECK(largest_difference(session(model).run(known), after.run(known)) < 1e-6);
      for (const auto& [name, keys] : known) {
        tensors inputs = known;
        inputs[name] = column_of<std::string>({"k1", "?", "k2"});
        CHECK(unless_it_fails([&] { return after.run(inputs); }).has_value() == (name == "x0"));
      }
    }
  }
}

TEST_CASE("ML opset 1 is raised for faster lookups, unless training_info may depend on it") {
  graph_builder graph(1);
  onnx::ModelProto model =
      graph.ending_in(graph.stumps(one_hot(graph, "a", 900, 0), every_split(900)), float32);
  CHECK(optimize_only(model).ops().starts_with("LabelEncoder Gather"));
  model.add_training_info();
  CHECK(optimize_only(model).ops().starts_with("CategoryMapper Gather"));
}

TEST_CASE("a version 1 encoder before a one-hot is rebuilt once, at the first run") {
  graph_builder graph(1);
  const std::string codes =
      graph.op("ml.LabelEncoder", {graph.input("a", string)},
               {{"classes_strings", texts({"k0", "k1", "k2"})}, {"default_int64", 0}});
  const std::string matrix =
      graph.op("ml.OneHotEncoder", {codes}, {{"cats_int64s", ints({0, 1, 2})}, {"zeros", 1}});
  const optimized result = optimize_checked(
      graph.ending_in(graph.op("Mul", {matrix, graph.constant(floats({3}))}), float32));
  CHECK(result.ops() == "LabelEncoder Gather");
  CHECK(result.report.applied.size() <= 2);
}

TEST_CASE("weights are looked up only when rounding is allowed, and the report says so") {
  graph_builder graph;
  const std::string matrix = graph.concat({one_hot(graph, "a", 300), one_hot(graph, "b", 200)});
  const onnx::ModelProto model = graph.ending_in(regress(graph, matrix, 500), float32);
  const optimized exact = optimize_checked(model);
  CHECK(exact.declined("fuse_into_weights", "regroups a float sum"));
  CHECK(std::ranges::none_of(exact.report.applied, &labelfuse::rewrite_record::rounds));
  const optimized rounded = optimize_only(model, {.allow_rounding = true});
  CHECK(rounded.ops() == "LabelEncoder LabelEncoder Concat LinearRegressor");
  CHECK(std::ranges::any_of(rounded.report.applied, &labelfuse::rewrite_record::rounds));
}

TEST_CASE("a shape that the runtime learns does not let it merge a MatMul and an Add" *
          needs_runtime()) {
  graph_builder graph;
  const std::string price = graph.op("ml.Scaler", {graph.input("price", float32)},
                                     {{"offset", floats({1})}, {"scale", floats({0.3F})}});
  names columns;
  for (const char* name : {"a", "b", "c", "d", "e", "f"})
    columns.push_back(graph.op("ml.OneHotEncoder", {graph.input(name, int64)},
                               {{"cats_int64s", labelfuse::detail::count_from(0, 200)}}));
  const std::string matrix = graph.concat(
      {price, graph.op("Reshape", {graph.concat(columns, -1), graph.list({-1, 1200})})});
  const raw_column weights = labelfuse::detail::make_words(
      float32, 4804, [](std::size_t at) { return 1 / static_cast<float>(3 + (at % 97)); });
  const std::string product = graph.op("MatMul", {matrix, graph.constant(weights, {1201, 4})});
  const onnx::ModelProto model = graph.ending_in(
      graph.op("Add", {product, graph.constant(weights.first(4), {1, 4})}), float32);
  const optimized result = optimize_only(model);
  CHECK(contains(result.ops(), "Size"));
  const tensors inputs = sample_inputs(model, 100, 0, 1);
  expect_equal(session(model, optimiser::on).run(inputs),
               session(result.model, optimiser::on).run(inputs));
}

TEST_CASE("a matrix that is an output stays, and the report names the select that frees it") {
  graph_builder graph;
  const std::string matrix = graph.concat({one_hot(graph, "a", 3), one_hot(graph, "b", 200)});
  graph.output(matrix, float32);
  const optimized result = optimize_checked(graph.ending_in(
      graph.op("Identity", {graph.stumps(matrix, every_split(203))}, {}, "Score"), float32));
  CHECK(std::ranges::any_of(result.report.declined, [](const labelfuse::rewrite_record& each) {
    return contains(each.reason, R"(select --keep "Score")");
  }));
}

TEST_CASE("counted tokens of an integer are a one-hot, unless the separator could split a number") {
  for (const char* separator : {"_word_", "1"}) {
    graph_builder graph;
    onnx::ModelProto model = graph.ending_in(
        count_tokens(graph, graph.input("x", int64), {"2", "212", "-3"}, separator), float32);
    labelfuse::detail::set_opset(*model.mutable_opset_import(), "com.microsoft", 1);
    const optimized result =
        optimize_checked(model, {}, {{"x", column_of<std::int64_t>({2, 212, -3, 0, 22})}});
    CHECK(contains(result.ops(), "Tokenizer") == (separator[0] == '1'));
  }
}

}  // namespace
}  // namespace rows_test
