// Rewrites of matrices that could change an answer through a fault of ONNX Runtime, or cost more
// than they save.

#include "support/expect.hpp"
#include "support/forest.hpp"
#include "support/random_pipeline.hpp"

namespace trees_test {
namespace {

using namespace support;
using enum data_type;
namespace detail = labelfuse::detail;

std::string one_hot(graph_builder& graph, const std::string& codes, std::int64_t width,
                    int zeros = 1) {
  const std::string wide = graph.op(
      "ml.OneHotEncoder", {codes},
      {{"cats_int64s", detail::count_from(0, static_cast<std::size_t>(width))}, {"zeros", zeros}});
  return graph.op("Reshape", {wide, graph.list({-1, width})});
}

// Its columns are 500 categories of x, and then n.
std::string wide_matrix(graph_builder& graph) {
  return graph.concat({one_hot(graph, graph.input("x", int64), 500), graph.input("n", float32)});
}

optimized optimize_forest(const forest& trees, const labelfuse::optimize_options& options = {}) {
  graph_builder graph;
  return optimize_checked(graph.ending_in(trees.add_to(graph, wide_matrix(graph)), float32),
                          options,
                          {{"x", column_of<std::int64_t>({0, 7, 0, 7, 8, -1})},
                           {"n", column_of<float>({1, 1, 2, 2, 2, 3})}});
}

bool is_coded(const optimized& result) {
  return std::ranges::count(result.report.applied, "fuse_into_trees",
                            &labelfuse::rewrite_record::rule) > 0;
}

TEST_CASE("the runtime merges the same chains of EQ before and after") {
  const split usual{7, "BRANCH_LEQ", 0.5F};
  forest trees;
  bool may_be_coded = false;
  SUBCASE("two ways to ask for a category") { trees.add_chain(500, usual, {7, "BRANCH_LT", 1}); }
  SUBCASE("two splits that ask nothing") {
    trees.add_chain(500, {7, "BRANCH_LEQ", 2}, {8, "BRANCH_LEQ", 2});
  }
  SUBCASE("leaves that differ in their unused feature") { trees.add_chain(500, usual, usual, 3); }
  SUBCASE("a chain on a one-hot column") { trees.add_chain(0, usual, usual); }
  SUBCASE("splits that stay unlike") {
    trees.add_chain(500, usual, {8, "BRANCH_LEQ", 0.5F});
    may_be_coded = true;
  }
  const optimized result = optimize_forest(trees, {.disabled_rules = {"narrow_matrix"}});
  CHECK(is_coded(result) == may_be_coded);
  CHECK(result.declined("fuse_into_trees", "chains of BRANCH_EQ") == !may_be_coded);
  optimize_forest(trees);
}

TEST_CASE("codes do not make every split an EQ beside one that becomes a bit mask") {
  for (const float tested : {1.0F, 100.0F}) {
    forest trees;
    const std::int64_t low = trees.leaf(1, 2);
    const std::int64_t inner = trees.branch({500, "BRANCH_EQ", tested}, low, trees.leaf(3, 4));
    trees.branch({7, "BRANCH_GT", 0.5F}, inner, trees.leaf(5, 6));
    CHECK(is_coded(optimize_forest(trees, {.disabled_rules = {"narrow_matrix"}})) == (tested > 64));
  }
}

TEST_CASE("a chain of splits on categories costs its length, and not its logarithm") {
  for (const std::int64_t depth : {5, 500}) {
    forest trees;
    for (int tree = 0; tree < 10; ++tree) {
      const std::int64_t low = trees.leaf(1, 2);
      std::int64_t rest = trees.branch({500, "BRANCH_LEQ", 1}, low, trees.leaf(3, 4));
      for (std::int64_t at = 0; at < depth; ++at)
        rest = trees.branch({at, "BRANCH_LEQ", 0.5F}, rest, trees.leaf(static_cast<float>(at), 0));
      trees.end_tree();
    }
    CHECK(is_coded(optimize_forest(trees, {.disabled_rules = {"narrow_matrix"}})) == (depth == 5));
  }
}

// Ten deep trees, each a chain of splits on these columns that ends in a split on column 0.
forest deep_trees(const shape& tested) {
  forest trees;
  for (int tree = 0; tree < 10; ++tree) {
    const std::int64_t low = trees.leaf(1, 2);
    std::int64_t rest = trees.branch({0, "BRANCH_LEQ", 1}, low, trees.leaf(3, 4));
    for (const std::int64_t column : tested)
      rest = trees.branch({column, "BRANCH_LEQ", 0.5F, tree == 3}, rest,
                          trees.leaf(static_cast<float>(column), 0));
    trees.end_tree();
  }
  return trees;
}

TEST_CASE("deep trees read one narrow one-hot for all columns, and keep their splits" *
          needs_runtime()) {
  graph_builder graph;
  names parts{graph.input("n", float32)};
  // The first ignores unknown keys, and no split tests the last.
  for (const char* name : {"a", "b", "c", "d"})
    parts.push_back(one_hot(graph, graph.input(name, int64), 2000, parts.size() == 1 ? 1 : 0));
  shape tested;
  for (std::int64_t at = 1; at <= 6000; at += at < 2000 ? 20 : 40) tested.push_back(at);
  const onnx::ModelProto model =
      graph.ending_in(deep_trees(tested).add_to(graph, graph.concat(parts)), float32);
  const tensors known{{"n", column_of<float>({0, 2, not_a_number, 0, 2, 0})},
                      {"a", column_of<std::int64_t>({0, 1, 1980, -7, 20, 1})},
                      {"b", column_of<std::int64_t>({1, 0, 1, 1, 1999, 1960})},
                      {"c", column_of<std::int64_t>({1, 1, 1, 1, 40, 1})},
                      {"d", column_of<std::int64_t>({0, 1, 2, 3, 4, 1999})}};
  const optimized result = optimize_checked(model, {}, known);
  CHECK(result.ops() ==
        "LabelEncoder LabelEncoder LabelEncoder LabelEncoder Concat OneHotEncoder Reshape Concat "
        "TreeEnsembleRegressor");
  CHECK(result.report.declined.empty());
  const session after(result.model);
  for (const std::string name : {"a", "b", "c", "d"}) {
    tensors inputs = known;
    inputs[name] = column_of<std::int64_t>({0, 0, 2000, 0, 0, 0});
    CHECK(unless_it_fails([&] { return after.run(inputs); }).has_value() == (name == "a"));
  }
}

// The random trees are shallow, so they get codes unless that rule is off.
TEST_CASE("random trees keep their answers on one shared one-hot" * needs_runtime()) {
  std::size_t packed = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    random_pipeline pipeline(seed);
    const onnx::ModelProto model = pipeline.model();
    if (!contains(ops_of(model), "Tree")) continue;
    const optimized result = optimize_only(model, {.disabled_rules = {"fuse_into_trees"}});
    if (!contains(result.ops(), "Concat OneHotEncoder")) continue;
    ++packed;
    const session before(model);
    const session after(result.model);
    for (const std::int64_t rows : {pipeline.may_have_no_rows() ? 0 : 1, 1, 1, 2, 30, 30}) {
      const tensors inputs = pipeline.inputs(rows);
      const auto expected = unless_it_fails([&] { return before.run(inputs); });
      if (rows == 0 && !expected) continue;
      CHECK((unless_it_fails([&] { return after.run(inputs); }) == expected));
    }
  }
  CHECK(packed >= 3);
}

TEST_CASE("ensembles that read one matrix share its replacement") {
  graph_builder graph;
  const std::string matrix = wide_matrix(graph);
  for (std::int64_t at = 0; at < 20; ++at)
    graph.output(graph.stumps(matrix, {{at, "BRANCH_LEQ", 0.5F}, {500, "BRANCH_LEQ", 1}}), float32);
  for (const char* disabled : {"fuse_into_trees", "narrow_matrix"}) {
    const optimized result = optimize_checked(graph.model(), {.disabled_rules = {disabled}});
    CHECK(!result.report.applied.empty());
    CHECK(result.report.after.nodes <= 23);
  }
}

TEST_CASE("a large table is not copied for each reader") {
  names keys;
  shape codes;
  for (std::int64_t at = 0; at < 3000; ++at) {
    keys.push_back("key " + std::to_string(at));
    codes.push_back(at % 300);
  }
  codes.push_back(-1);
  for (const std::int64_t readers : {2, 3}) {
    graph_builder graph;
    const std::string matrix =
        one_hot(graph, graph.encoder(graph.input("x", string), texts(keys), ints(codes)), 300);
    for (std::int64_t at = 0; at < readers; ++at) {
      shape picked;
      for (std::int64_t column = at; picked.size() < 140; column += 2) picked.push_back(column);
      const std::string part = graph.op("Gather", {matrix, graph.list(picked)}, {{"axis", 1}});
      graph.output(graph.op("Softmax", {part}), float32);
    }
    const optimized result = optimize_checked(graph.model());
    CHECK(!result.report.applied.empty());
    CHECK(result.report.after.entries < 4000);
  }
}

TEST_CASE("trees that test a negative feature keep their matrix as it is") {
  graph_builder graph;
  const std::string matrix = graph.cast(graph.concat({wide_matrix(graph), "n"}), float32);
  graph.output(graph.stumps(matrix, {{7, "BRANCH_LEQ", 0.5F}}), float32);
  const onnx::ModelProto model =
      graph.ending_in(graph.stumps(matrix, {{-1, "BRANCH_LEQ", 0.5F}}), float32);
  const optimized result = optimize_only(model);
  CHECK((result.model.SerializeAsString() == model.SerializeAsString()));
  CHECK(result.declined("fuse_into_trees", "feature -1, which is outside its row"));
}

TEST_CASE("no large constant is added to a branch of an If" * needs_runtime()) {
  const auto drop_first = [](graph_builder& graph, const std::string& from) {
    return graph.op("Gather", {one_hot(graph, from, 8, 0), graph.list({1, 2, 3, 4, 5, 6, 7})},
                    {{"axis", 1}});
  };
  graph_builder graph;
  graph.input("x", int64);
  onnx::ModelProto model;
  SUBCASE("in the branch itself") { model = graph.ending_in(drop_first(graph, "x"), float32); }
  SUBCASE("in a function that it calls") {
    graph_builder body(2, "f");
    const std::string result = drop_first(body, "in");
    graph_builder constants;
    for (const onnx::TensorProto& constant : body.graph.initializer()) {
      constants.op("Constant", {}, {{"value", ints({0})}}, constant.name());
      *constants.last().mutable_attribute(0)->mutable_t() = constant;
    }
    constants.graph.mutable_node()->MergeFrom(body.graph.node());
    body.graph = constants.graph;
    model = graph.ending_in(graph.call("f", "x"), float32);
    add_function(model, "f", body, result);
  }
  model = in_constant_branch(model);
  const optimized result = optimize_only(model);
  CHECK(result.report.applied.empty() == !model.functions().empty());
  const tensors inputs{{"x", column_of<std::int64_t>({0, 3})}};
  expect_equal(session(model, optimiser::on).run(inputs),
               session(result.model, optimiser::on).run(inputs));
}

TEST_CASE("an empty batch still runs after a sum along a negative axis" * needs_runtime()) {
  for (const std::int64_t opset : {11, 19}) {
    graph_builder graph;
    graph.opset = opset;
    graph.input("n", float32, shape{-1, 3});
    const std::string total = opset < 13 ? graph.op("ReduceSum", {"n"}, {{"axes", ints({-1})}})
                                         : graph.op("ReduceSum", {"n", graph.list({-1})});
    const std::string joined = graph.concat({total, one_hot(graph, graph.input("x", int64), 300)});
    const std::string matrix = graph.op("Reshape", {joined, graph.list({-1, 301})});
    const std::string picked = graph.op("Gather", {matrix, graph.list({0, 7})}, {{"axis", 1}});
    const std::string end = graph.op("MatMul", {picked, graph.constant(floats({1, 2}), {2, 1})});
    CHECK(!optimize_checked(graph.ending_in(end, float32), {},
                            {{"x", {{0, 1}, ints({})}}, {"n", {{0, 3}, floats({})}}})
               .report.applied.empty());
  }
}

}  // namespace
}  // namespace trees_test
