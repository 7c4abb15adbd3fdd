// Compiled tree ensembles beside ONNX Runtime, and beside the trained model where that is wrong.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "support/agreement.hpp"
#include "support/errors.hpp"
#include "support/forest.hpp"
#include "support/random_trees.hpp"

namespace forest_test {
namespace {

using namespace support;
namespace detail = labelfuse::detail;
constexpr data_type real = data_type::float32;

// Whether it was compared.
template <class T>
bool matches_runtime(unsigned seed) {
  CAPTURE(seed);
  random_trees<T> trees(seed);
  const onnx::ModelProto model = trees.model();
  const auto compiled = unless_it_fails([&] { return labelfuse::compile(model); });
  if (!compiled || misleads_runtime(model)) return false;
  const onnx::NodeProto& last = model.graph().node(model.graph().node_size() - 1);
  const double tolerance = detail::transform_of(last) == detail::score_transform::none ? 0 : 1e-5;
  return expect_agreement(session(model), *compiled, trees.inputs(seed % 4 == 0 ? 279 : 70),
                          tolerance);
}

TEST_CASE("compiled random ensembles give ONNX Runtime's scores and labels" * needs_runtime()) {
  const unsigned seeds = seed_count(400);
  unsigned compared = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    if (seed % 3 == 0 ? matches_runtime<double>(seed) : matches_runtime<float>(seed)) ++compared;
  }
  CHECK(compared > seeds / 2);
}

onnx::ModelProto model_of(const forest& trees, std::int64_t width) {
  graph_builder graph(3);
  return graph.ending_in(trees.add_to(graph, graph.input("x", real, shape{-1, width})), real);
}

detail::flat::forest_step<float> forest_in(const detail::flat::program& code) {
  for (const detail::flat::any_step& each : code.steps) {
    if (const auto* trees = std::get_if<detail::flat::forest_step<float>>(&each.data))
      return *trees;
  }
  return {};
}

// Expects these items in one output, with each instruction set.
void expect_output(const onnx::ModelProto& model, const tensors& inputs, std::size_t output,
                   const raw_column& expected, double tolerance = 0) {
  for (const labelfuse::predictor& each : for_each_instruction_set(labelfuse::compile(model))) {
    const std::vector<labelfuse::any_column> all = answers(each, inputs);
    REQUIRE(all[output].size() == expected.size());
    expect_close(expected, detail::raw_of(all[output]), tolerance);
    expect_same_alone(each, inputs, all);
  }
}

TEST_CASE("a long chain on two wide columns gives its leaves in little memory") {
  constexpr std::int64_t count = 5000;
  forest chain;
  std::int64_t rest = chain.leaf(-1, 0);
  for (std::int64_t at = 0; at < 2 * count; ++at)
    rest = chain.branch({(at % 2 * count) + (at / 2), "BRANCH_LEQ", 0.5}, rest,
                        chain.leaf(static_cast<float>(at), 0));
  graph_builder graph(3);
  const std::string hot =
      graph.op("ml.OneHotEncoder", {graph.input("x", data_type::int64, shape{-1, 2})},
               {{"cats_int64s", detail::count_from(0, count)}});
  const onnx::ModelProto model =
      graph.ending_in(chain.add_to(graph, graph.op("Flatten", {hot})), real);
  CHECK(forest_in(detail::flat::lower(model.SerializeAsString())).nodes.size() < 5 * count);
  expect_output(model, {{"x", {{6, 2}, ints({4000, 7, 7, 7, count, count, 0, 0, 1, 0, -1, 9})}}}, 0,
                floats({8000, 0, 15, 0, -1, 0, 1, 0, 2, 0, 19, 0}));
}

TEST_CASE("a batch sweeps a key that has more values than a byte") {
  constexpr std::int64_t count = 600;
  forest stumps;
  for (std::int64_t at = 0; at < count; ++at) {
    const auto limit = static_cast<float>(at);
    const std::int64_t equal =
        stumps.branch({0, "BRANCH_EQ", limit}, stumps.leaf(0, limit), stumps.leaf(0, 0));
    stumps.branch({0, "BRANCH_GT", limit}, stumps.leaf(1, 0), equal);
    stumps.end_tree();
  }
  const onnx::ModelProto model = model_of(stumps, 1);
  REQUIRE(forest_in(detail::flat::lower(model.SerializeAsString())).columns.size() > 2);
  std::vector<float> given;
  std::vector<float> expected;
  for (std::int64_t halves = 0; halves < 2 * count; ++halves) {
    const float x = given.emplace_back(static_cast<float>(halves) / 2);
    expected.insert(expected.end(), {std::ceil(x), x == std::ceil(x) ? x : 0});
  }
  expect_output(model, {{"x", {{2 * count, 1}, floats(given)}}}, 0, floats(expected));
}

TEST_CASE("a tree with one test on each level takes each once, and mirrored leaves are one sum") {
  constexpr std::int64_t depth = 6;
  forest symmetric;
  shape level;
  for (float leaf = 0; level.size() < 1U << depth; ++leaf)
    level.push_back(symmetric.leaf(leaf, -leaf));
  for (std::int64_t feature = 0; feature < depth; ++feature) {
    for (std::size_t at = 0; at < level.size() / 2; ++at)
      level[at] = symmetric.branch({feature, "BRANCH_GT", 0.5}, level[(2 * at) + 1], level[2 * at]);
    level.resize(level.size() / 2);
  }
  const onnx::ModelProto model = model_of(symmetric, depth);
  const detail::flat::program code = detail::flat::lower(model.SerializeAsString());
  CHECK(forest_in(code).tests.size() == depth);
  CHECK(forest_in(code).results.count == 1);
  std::vector<float> given;
  std::vector<float> expected;
  for (unsigned row = 0; row < 1U << depth; ++row) {
    for (unsigned bit = 0; bit < depth; ++bit)
      given.push_back(static_cast<float>((row >> bit) % 2));
    expected.insert(expected.end(),
                    {static_cast<float>(row), static_cast<float>(-static_cast<int>(row))});
  }
  expect_output(model, {{"x", {{1 << depth, depth}, floats(given)}}}, 0, floats(expected));
}

TEST_CASE(
    "an ensemble is refused if it is no tree, or tests more columns than its nodes can name") {
  const auto expect_refusal = [](const forest& trees, std::int64_t width, const char* reason) {
    expect_error(labelfuse::errc::unsupported, reason,
                 [&] { labelfuse::compile(model_of(trees, width)); });
  };
  forest chain;
  std::int64_t rest = chain.leaf(1, 0);
  const std::int64_t other = chain.leaf(2, 0);
  for (std::int64_t at = 0; at < 16'383; ++at)
    rest = chain.branch({at, "BRANCH_LEQ", 0.5}, rest, other);
  CHECK(labelfuse::compile(model_of(chain, 16'384)).outputs()[0].width == 2);
  chain.branch({16'383, "BRANCH_LEQ", 0.5}, rest, other);
  expect_refusal(chain, 16'384, "it tests more than 16383 columns");
  forest looped;
  looped.branch({0, "BRANCH_LEQ", 0.5}, looped.leaf(1, 0), 1);
  expect_refusal(looped, 1, "do not form whole trees");
}

// One split at 0, whose two leaves have these weights for these classes.
onnx::ModelProto stump(const shape& classes, const std::vector<float>& weights,
                       std::vector<attr> more) {
  graph_builder graph(3);
  shape leaves(classes.size(), 1);
  std::fill_n(leaves.rbegin(), classes.size() / 2, 2);
  more.insert(more.end(), {{"nodes_treeids", ints({0, 0, 0})},
                           {"nodes_nodeids", ints({0, 1, 2})},
                           {"nodes_featureids", ints({0, 0, 0})},
                           {"nodes_values", floats({0, 0, 0})},
                           {"nodes_modes", texts({"BRANCH_LT", "LEAF", "LEAF"})},
                           {"nodes_truenodeids", ints({1, 0, 0})},
                           {"nodes_falsenodeids", ints({2, 0, 0})},
                           {"class_treeids", ints(shape(classes.size()))},
                           {"class_nodeids", ints(leaves)},
                           {"class_ids", ints(classes)},
                           {"class_weights", floats(weights)},
                           {"classlabels_int64s", ints({2, 5})}});
  graph.output(graph.op("ml.TreeEnsembleClassifier", {graph.input("x", real)}, more),
               data_type::int64);
  graph.last().add_output("scores");
  return graph.ending_in("scores", real);
}

TEST_CASE(
    "compile gives the trained model's answers for two classes, and check warns of the runtime") {
  const tensors rows{{"x", {{2, 1}, floats({-1, 1})}}};
  const auto expect = [&](const onnx::ModelProto& model, const shape& labels,
                          const std::vector<float>& scores) {
    CHECK(misleads_runtime(model));
    expect_output(model, rows, 0, ints(labels));
    expect_output(model, rows, 1, floats(scores), 1e-6);
  };
  expect(stump({0, 0}, {0.25F, 1.5F}, {{"post_transform", "LOGISTIC"}}), {5, 5},
         {0.4378235F, 0.5621765F, 0.1824255F, 0.8175745F});
  expect(stump({0, 1, 0, 1}, {0.7F, 0.3F, 0.2F, 0.8F}, {}), {2, 5}, {0.7F, 0.3F, 0.2F, 0.8F});
  expect(stump({0, 1, 0, 1}, {2, -2, -1, 1}, {{"base_values", floats({-0.5F, 0.5F})}}), {2, 5},
         {1.5F, -1.5F, -1.5F, 1.5F});
}

TEST_CASE("compile keeps apart the subtrees that the runtime merges") {
  forest alike;
  alike.add_chain(0, {1, "BRANCH_LEQ", 0.5}, {1, "BRANCH_LEQ", 0.5});
  CHECK(misleads_runtime(model_of(alike, 2)));
  expect_output(model_of(alike, 2), {{"x", {{2, 2}, floats({1, 0, 2, 0})}}}, 0,
                floats({0, 1, 0, 4}));
}

}  // namespace
}  // namespace forest_test
