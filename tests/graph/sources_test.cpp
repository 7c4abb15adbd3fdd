// Hashed one-hots, embeddings, and trees that split on sets of categories.

#include "support/expect.hpp"
#include "support/random_sources.hpp"

namespace sources_test {
namespace {

using namespace support;
using enum data_type;
namespace detail = labelfuse::detail;

bool has_op(const optimized& result, std::string_view op) {
  return result.ops().find(op) != std::string::npos;
}

raw_column fractions(std::int64_t count) {
  return detail::make_words(float32, static_cast<std::size_t>(count),
                            [](std::size_t at) { return static_cast<float>(at % 37) / 64; });
}

// "0" to "99", of which the tables below know fewer.
tensors hundred_keys() {
  return {{"x", {{100, 1}, numerals(100)}}, {"n", {{100, 1}, fractions(100)}}};
}

TEST_CASE("a hashed one-hot fuses into trees, unless it is an output") {
  graph_builder graph;
  const std::string hot = hashed_one_hot(graph, graph.input("x", string), 8);
  const std::string matrix = graph.op("ml.FeatureVectorizer", {hot, graph.input("n", float32)},
                                      {{"inputdimensions", ints({256, 1})}}, "Features");
  std::vector<split> splits;
  for (std::int64_t at = 0; at <= 256; at += 4) splits.push_back({at, "BRANCH_LEQ", 0.5F});
  graph.output(graph.stumps(matrix, splits), float32);
  CHECK(!has_op(optimize_checked(with_contrib_opset(graph.model()), {}, hundred_keys()), "OneHot"));

  graph.output(matrix, float32);
  const optimized kept = optimize_checked(with_contrib_opset(graph.model()), {}, hundred_keys());
  CHECK(std::ranges::any_of(kept.report.declined, [](const labelfuse::rewrite_record& each) {
    return contains(each.reason, R"("Features")") && contains(each.reason, "labelfuse select");
  }));
}

// Its columns are a vector of 200 numbers for x, and then n.
std::string embedded(graph_builder& graph, std::int64_t fallback) {
  const std::string indices =
      graph.encoder(graph.input("x", string), numerals(3), ints({2, -3, 1, fallback}));
  const std::string vectors =
      graph.op("Gather", {graph.constant(fractions(600), {3, 200}), indices});
  return graph.concat({graph.op("Flatten", {vectors}), graph.input("n", float32)});
}

TEST_CASE("an embedding takes in the steps after it, and with rounding a dense layer" *
          needs_runtime()) {
  for (const std::int64_t fallback : {0, 3}) {
    graph_builder graph;
    const std::string scaled = graph.op("ml.Scaler", {embedded(graph, fallback)},
                                        {{"offset", fractions(201)}, {"scale", fractions(201)}});
    const onnx::ModelProto model = graph.ending_in(
        graph.op("MatMul", {scaled, graph.constant(fractions(402), {201, 2})}), float32);
    const tensors known{{"x", {{3, 1}, numerals(3)}}, {"n", {{3, 1}, fractions(3)}}};
    const optimized exact = optimize_checked(model, {}, known);
    CHECK(exact.report.applied.at(0).rule == "narrow_matrix");
    CHECK(exact.declined("fuse_into_weights", "regroups a float sum"));
    const optimized rounded = optimize_only(model, {.allow_rounding = true});
    CHECK(rounded.report.declined.empty());
    CHECK(4 * rounded.model.ByteSizeLong() < model.ByteSizeLong());
    CHECK(largest_difference(session(model).run(known), session(rounded.model).run(known)) < 1e-4);
    for (const optimized* each : {&exact, &rounded}) {
      const auto answers =
          unless_it_fails([&] { return session(each->model).run(hundred_keys()); });
      CHECK(answers.has_value() == (fallback == 0));
    }
  }
}

TEST_CASE("an embedding takes in a Clip that omits a bound") {
  graph_builder graph;
  const std::string clipped =
      graph.op("Clip", {embedded(graph, 0), "", graph.constant(floats({0.25F}))});
  const optimized result = optimize_checked(graph.ending_in(clipped, float32), {}, hundred_keys());
  CHECK(result.report.applied.at(0).rule == "narrow_matrix");
}

TEST_CASE("Min and Max stay on plain numbers, whose zeros would change sign") {
  for (const char* op : {"Min", "Max"}) {
    graph_builder graph;
    const std::string bounded = graph.op(op, {graph.constant(floats({0})), embedded(graph, 0)});
    const tensors zeros{{"x", {{3, 1}, numerals(3)}},
                        {"n", {{3, 1}, floats({-0.0F, -0.0F, -0.0F})}}};
    CHECK(optimize_checked(graph.ending_in(bounded, float32), {}, zeros)
              .ops()
              .ends_with(std::string("Concat ") + op));
  }
}

// As skl2onnx writes a GLM. The exact rewrite leaves a graph in which rounding no longer pays.
TEST_CASE("the report says that rounding would help, also after an exact rewrite") {
  graph_builder graph;
  names parts;
  for (const auto& [name, count] : {std::pair("a", 200), {"b", 60}, {"c", 5}}) {
    const std::string hot = graph.op("ml.OneHotEncoder", {graph.input(name, string)},
                                     {{"cats_strings", numerals(count)}, {"zeros", 0}});
    parts.push_back(hot);
  }
  const std::string joined = graph.op("Concat", parts, {{"axis", 2}});
  const std::string matrix = graph.concat(
      {graph.op("Reshape", {joined, graph.list({-1, 265})}), graph.input("n", float32)});
  const onnx::ModelProto model =
      graph.ending_in(graph.op("MatMul", {matrix, graph.constant(fractions(266), {266})}), float32);
  const optimized exact = optimize_only(model);
  CHECK(exact.report.applied.at(0).rule == "narrow_matrix");
  CHECK(exact.declined("fuse_into_weights", "--allow-rounding"));
  CHECK(!has_op(optimize_only(model, {.allow_rounding = true}), "OneHot"));
}

TEST_CASE("an embedding with nothing to fold stays") {
  graph_builder graph;
  const onnx::ModelProto model =
      graph.ending_in(graph.op("Softmax", {embedded(graph, 0)}), float32);
  CHECK((optimize_only(model).model.SerializeAsString() == model.SerializeAsString()));
}

// Trees that ask whether x's code is in a set of 30, and then test n.
forest trees_on_sets() {
  forest trees;
  for (int tree = 0; tree < 20; ++tree) {
    const auto weight = static_cast<float>(tree);
    const std::int64_t low = trees.leaf(weight, 1);
    const std::int64_t inside = trees.branch({1, "BRANCH_LT", 0.25F}, low, trees.leaf(-weight, 2));
    std::int64_t rest = trees.leaf(weight / 7, 3);
    for (int at = 0; at < 30; ++at)
      rest = trees.branch({0, "BRANCH_EQ", static_cast<float>(tree + (2 * at)), tree == 3}, inside,
                          rest);
    trees.end_tree();
  }
  return trees;
}

optimized optimize_on_codes(const forest& trees) {
  graph_builder graph;
  const raw_column codes = detail::make_words(
      float32, 91, [](std::size_t at) { return at < 90 ? static_cast<float>(at) : not_a_number; });
  const std::string coded = graph.encoder(graph.input("x", string), numerals(90), codes);
  const std::string matrix = graph.concat({coded, graph.input("n", float32)});
  return optimize_checked(graph.ending_in(trees.add_to(graph, matrix), float32), {},
                          hundred_keys());
}

TEST_CASE("a chain of EQ becomes one split, of the kind that the others have") {
  const optimized result = optimize_on_codes(trees_on_sets());
  const raw_column modes = detail::items_of(*result.model.graph().node().rbegin(), "nodes_modes");
  std::map<std::string, int> counts;
  for (std::size_t at = 0; at < modes.size(); ++at) ++counts[modes.text_at(at)];
  CHECK((counts == std::map<std::string, int>{{"BRANCH_LT", 40}, {"LEAF", 60}}));
  CHECK(result.report.declined.empty());
}

TEST_CASE("chains stay where the runtime merges them wrongly") {
  forest trees = trees_on_sets();
  const split usual{1, "BRANCH_LT", 0.25F};
  SUBCASE("leaves that differ in their second weights") { trees.add_chain(0, usual, usual); }
  SUBCASE("tests that differ on missing values") {
    const std::int64_t inside = trees.leaf(1, 2);
    const std::int64_t second = trees.branch({0, "BRANCH_EQ", 2, true}, inside, trees.leaf(3, 4));
    trees.branch({0, "BRANCH_EQ", 1}, inside, second);
  }
  CHECK(optimize_on_codes(trees).declined("fuse_into_trees", "only look alike"));
}

TEST_CASE("chains stay where the runtime gives their leaves to another tree") {
  for (const bool has_two_leaves : {false, true}) {
    forest trees = trees_on_sets();
    const std::int64_t own = trees.leaf(1, 2);
    const std::int64_t other = has_two_leaves ? trees.leaf(1, 2) : own;
    trees.branch({0, "BRANCH_EQ", 1}, own,
                 trees.branch({0, "BRANCH_EQ", 2}, other, trees.leaf(3, 4)));
    trees.end_tree();
    trees.leaf(5, 6);  // the last tree is written first
    const optimized result = optimize_on_codes(trees);
    CHECK(result.declined("fuse_into_trees", "a single leaf") == has_two_leaves);
    CHECK(labelfuse::check(result.model).size() == (has_two_leaves ? 1 : 0));
  }
}

TEST_CASE("the TreeEnsemble of ML opset 5 says why its sets stay") {
  static constexpr std::uint8_t eq = 4;
  constexpr std::uint8_t member = 6;
  const auto has_reason = [](std::uint8_t second, std::int64_t second_leaf) {
    graph_builder graph(5);
    const std::string coded =
        graph.encoder(graph.input("x", string), numerals(2), floats({1, 2, 3}));
    graph.op("ml.TreeEnsemble", {graph.concat({coded, graph.input("n", float32)})},
             {{"n_targets", 1},
              {"tree_roots", ints({0})},
              {"nodes_featureids", ints({0, 0})},
              {"nodes_truenodeids", ints({0, second_leaf})},
              {"nodes_falsenodeids", ints({1, 2})},
              {"nodes_trueleafs", ints({1, 1})},
              {"nodes_falseleafs", ints({0, 1})},
              {"leaf_targetids", ints({0, 0, 0})}},
             "y");
    for (const auto& [name, items] :
         {std::pair("nodes_modes", detail::column_of(std::vector<std::uint8_t>{eq, second})),
          {"nodes_splits", floats({1, 2})},
          {"leaf_weights", floats({1, 2, 4})}}) {
      (*graph.last().add_attribute() = attr("value", items).proto).set_name(name);
    }
    return optimize_only(graph.ending_in("y", float32)).declined("fuse_into_trees", "ML opset 5");
  };
  CHECK(has_reason(eq, 0));
  CHECK(has_reason(member, 1));
  CHECK(!has_reason(eq, 1));
}

TEST_CASE("a few short chains are not worth a table") {
  forest trees;
  const std::int64_t low = trees.leaf(1, 2);
  const std::int64_t inside = trees.branch({1, "BRANCH_LT", 0.25F}, low, trees.leaf(3, 4));
  trees.branch({0, "BRANCH_EQ", 1}, inside,
               trees.branch({0, "BRANCH_EQ", 2}, inside, trees.leaf(5, 6)));
  trees.end_tree();
  const std::int64_t alone = trees.leaf(7, 8);
  trees.branch({0, "BRANCH_EQ", 3}, alone, trees.leaf(9, 10));
  CHECK(optimize_on_codes(trees).declined("fuse_into_trees", "would not be faster"));
}

}  // namespace
}  // namespace sources_test
