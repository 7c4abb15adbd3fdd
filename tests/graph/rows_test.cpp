// One-hots that fuse into what reads them.

#include <numeric>

#include "labelfuse/optimize/rules/fuse_rows.hpp"
#include "support/expect.hpp"
#include "support/random_pipeline.hpp"

namespace rows_test {
namespace {

using namespace support;
using enum data_type;
namespace detail = labelfuse::detail;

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
       {std::pair("nodes_modes", detail::column_of(std::vector<std::uint8_t>{0, 3})),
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
                               {{"cats_int64s", detail::count_from(0, 200)}}));
  const std::string matrix = graph.concat(
      {price, graph.op("Reshape", {graph.concat(columns, -1), graph.list({-1, 1200})})});
  const raw_column weights = detail::make_words(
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

TEST_CASE("trees that stay as they are get the reason that applies to them") {
  const auto is_declined = [](graph_builder& graph, const std::string& matrix,
                              const std::vector<split>& splits, std::string_view reason) {
    return optimize_only(graph.ending_in(graph.stumps(matrix, splits), float32),
                         {.disabled_rules = {"narrow_matrix"}})
        .declined("fuse_into_trees", reason);
  };
  graph_builder graph;
  const std::string wide = one_hot(graph, "a", 562);
  SUBCASE("a feature that the matrix lacks") {
    CHECK(is_declined(graph, wide, {{562, "BRANCH_LEQ", 0.5F}}, "feature 562 of only 562"));
  }
  SUBCASE("another node needs the whole matrix") {
    graph.output(graph.op("Softmax", {wide}), float32);
    CHECK(is_declined(graph, wide, every_split(562), "would still be built"));
  }
  SUBCASE("a category that is tested alone and in a sum") {
    const std::string rare = graph.op("Gather", {wide, graph.list({0, 1})}, {{"axis", 1}});
    const std::string sum = graph.op("ReduceSum", {rare, graph.list({1})});
    CHECK(is_declined(graph, graph.concat({wide, sum}), every_split(563), "the same category"));
  }
  SUBCASE("mixed splits would cost more than the one-hot does") {
    const std::string matrix = graph.concat({wide, graph.input("n", float32)});
    std::vector<split> splits = every_split(563);
    splits.resize(2000, splits.back());
    CHECK(is_declined(graph, matrix, splits, "would not be faster: by estimate"));
  }
}

TEST_CASE("linear nodes that stay as they are get the reason that applies to them") {
  graph_builder graph;
  std::string matrix = one_hot(graph, "a", 300);
  std::vector<float> weights(300, 0.5F);
  shape extents{300, 1};
  std::string reason;
  SUBCASE("an infinite weight") {
    weights[7] = std::numeric_limits<float>::infinity();
    reason = "infinite or NaN";
  }
  SUBCASE("a stack of weights") {
    extents = {1, 300, 1};
    reason = "not a constant matrix";
  }
  SUBCASE("an input of rank 3") {
    matrix = graph.op("Reshape", {matrix, graph.list({-1, 2, 150})});
    weights.resize(150);
    extents = {150, 1};
    reason = "not of rank 2";
  }
  const std::string product =
      graph.op("MatMul", {matrix, graph.constant(floats(weights), extents)});
  CHECK(optimize_checked(graph.ending_in(product, float32), {.allow_rounding = true})
            .declined("fuse_into_weights", reason));
}

TEST_CASE("one-hots fuse beside numbers that PCA, KMeans and their like have transformed") {
  graph_builder graph;
  const std::string x = graph.input("x", float32, shape{-1, 2});
  const std::string weights = graph.constant(floats({1, 2, 3, 4, 5, 6}), {2, 3});
  const std::string extents = graph.op("Shape", {x});
  const std::string other = graph.op("Tile", {x, graph.list({1, 1})});
  const std::vector<std::pair<std::string, std::int64_t>> transformed{
      {graph.op("MatMul", {x, weights}), 3},
      {graph.op("Gemm", {graph.op("MatMul", {x, weights}), weights}, {{"transB", 1}}), 2},
      {graph.op("Pow", {x, graph.constant(floats({3}))}), 2},
      {graph.cast(graph.op("IsNaN", {x}), float32), 2},
      {graph.op("ReduceProd", {x, graph.list({1})}), 1},
      {graph.op("ReduceSumSquare", {x, graph.list({1})}), 1},
      {graph.cast(graph.op("ArgMax", {x}, {{"axis", 1}}), float32), 1},
      {graph.op("ConstantOfShape", {extents}), 2},
      {graph.op("Reshape", {other, extents}), 2}};
  names parts;
  std::int64_t width = 0;
  for (const auto& [part, columns] : transformed) {
    parts.push_back(part);
    width += columns;
  }
  parts.push_back(one_hot(graph, "a", 300));
  const auto trees_on = [&](graph_builder copy, const names& joined) {
    return copy.ending_in(copy.stumps(copy.concat(joined), every_split(width + 3)), float32);
  };
  CHECK(optimize_checked(trees_on(graph, parts)).report.after.widest_matrix < 30);
  std::string unsure = other;
  SUBCASE("but not beside a step whose shape is not derived") {}
  SUBCASE("or beside a negative axis") { unsure = graph.op("ReduceProd", {x, graph.list({-1})}); }
  parts.push_back(unsure);
  CHECK(optimize_checked(trees_on(graph, parts))
            .declined("narrow_matrix", "joins them to \"" + unsure + "\", whose width"));
}

TEST_CASE("a step is not narrowed to a single number that the runtime would rewrite" *
          needs_runtime()) {
  graph_builder graph;
  const std::string number = graph.op("Neg", {graph.op("Abs", {graph.input("n", float32)})});
  const std::string matrix = graph.concat({one_hot(graph, "a", 300), number});
  const auto ending_in = [&](float last) {
    std::vector<float> items(300, 2);
    items.push_back(last);
    return graph.constant(floats(items), {301});
  };
  std::string wide;
  SUBCASE("x + 0") { wide = graph.op("Add", {matrix, ending_in(0)}); }
  SUBCASE("x - -0") { wide = graph.op("Sub", {matrix, ending_in(-0.0F)}); }
  SUBCASE("1 / x") {
    wide = graph.op("Mul", {graph.op("Div", {ending_in(1), matrix}), ending_in(9)});
  }
  const std::string last = graph.op("Gather", {wide, graph.list({300})}, {{"axis", 1}});
  const onnx::ModelProto model = graph.ending_in(graph.concat({last, "n"}), float32);
  const tensors inputs{{"a", column_of<std::string>({"k1", "?"})}, {"n", column_of<float>({0, 7})}};
  expect_equal(session(model, optimiser::on).run(inputs),
               session(optimize_only(model).model, optimiser::on).run(inputs));
}

TEST_CASE("a one-hot of several columns says why it is no source") {
  graph_builder graph;
  const std::string wide = graph.op("ml.OneHotEncoder", {graph.input("x", int64, shape{-1, 2})},
                                    {{"cats_int64s", ints({1, 2, 3})}});
  CHECK(optimize_only(graph.ending_in(wide, float32)).declined("narrow_matrix", "one column"));
}

TEST_CASE("columns are followed through a Concat of tensors of rank 3") {
  for (const int axis : {1, 2}) {
    graph_builder graph;
    const auto cube = [&](const char* name) {
      return graph.op("Reshape", {one_hot(graph, name, 300), graph.list({-1, 3, 100})});
    };
    const std::string matrix =
        graph.op("Reshape", {graph.concat({cube("a"), cube("b")}, axis), graph.list({-1, 600})});
    CHECK(
        optimize_checked(graph.ending_in(graph.stumps(matrix, every_split(600)), float32)).ops() ==
        "LabelEncoder LabelEncoder Concat TreeEnsembleRegressor");
  }
}

// Gather(constant rows, E(x)), which has a value in every column for every outcome.
detail::found_source find_dense(detail::node& gather) {
  if (gather.op != detail::opcode::gather) return {};
  const detail::node& encoder = *gather.inputs[1]->producer;
  const auto width = static_cast<std::size_t>(detail::row_width(gather.out()));
  const raw_column& items = *detail::constant_of(&gather.in());
  detail::row_source source;
  source.keys = &encoder.in();
  source.table = *encoder.table;
  const std::size_t count = source.outcome_count = items.size() / width;
  for (const auto index : encoder.table->outcomes().words)
    source.outcome_of_entry.push_back(static_cast<detail::outcome_t>(index));
  source.values = detail::make_words(float32, items.size(), [&](std::size_t at) {
    return items.words[(at % count * width) + (at / count)];
  });
  return source;
}

TEST_CASE("a new kind of source needs no change to the planner or the readers" * needs_runtime()) {
  graph_builder graph;
  std::vector<float> items(150);
  std::iota(items.begin(), items.end(), 1.0F);
  const std::string index =
      graph.encoder(graph.input("x", string, shape{-1}), texts({"a", "b"}), ints({1, 0, 2}));
  const std::string dense = graph.op("Gather", {graph.constant(floats(items), {3, 50}), index});
  const onnx::ModelProto original = graph.ending_in(regress(graph, dense, 50), float32);

  onnx::ModelProto model = original;
  detail::rule_context run(model, labelfuse::semantics::both, {});
  run.rules = {{.name = "fuse_into_weights", .traits = {.folds_weights = true}}};
  const detail::row_analysis rows(run, run.graph.main(), std::array{&find_dense});
  const auto groups = detail::find_groups(run, rows, run.graph.main(), detail::all_readers);
  REQUIRE(groups.size() == 1);
  if (auto plan = detail::best_plan(groups[0], /*rounds=*/true)) plan->apply();
  run.graph.commit();

  CHECK(ops_of(model) == "LabelEncoder Reshape LinearRegressor");
  const tensors inputs{{"x", {{3}, texts({"b", "?", "a"})}}};
  CHECK(largest_difference(session(original).run(inputs), session(model).run(inputs)) < 0.1);
}

TEST_CASE("counted tokens of an integer are a one-hot, unless the separator could split a number") {
  for (const char* separator : {"_word_", "1"}) {
    graph_builder graph;
    onnx::ModelProto model = graph.ending_in(
        count_tokens(graph, graph.input("x", int64), {"2", "212", "-3"}, separator), float32);
    detail::set_opset(*model.mutable_opset_import(), "com.microsoft", 1);
    const optimized result =
        optimize_checked(model, {}, {{"x", column_of<std::int64_t>({2, 212, -3, 0, 22})}});
    CHECK(contains(result.ops(), "Tokenizer") == (separator[0] == '1'));
  }
}

}  // namespace
}  // namespace rows_test
