// Compiled tree ensembles beside ONNX Runtime.

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "labelfuse/compile/forest_compiler.hpp"
#include "labelfuse/predict/forest_walk.hpp"
#include "support/agreement.hpp"
#include "support/forest.hpp"
#include "support/graph_builder.hpp"
#include "support/random_trees.hpp"

namespace forest_test {
namespace {

using namespace labelfuse::detail;
using labelfuse::data_type;
using form = forest_feature::form;

attempt<compiled_forest> compile_node(const onnx::NodeProto& proto, data_type type,
                                      const std::vector<forest_feature>& features) {
  node trees;
  trees.proto = &proto;
  trees.op = proto.op_type() == "TreeEnsemble" ? opcode::tree_ensemble : opcode::tree_regressor;
  if (proto.op_type() == "TreeEnsembleClassifier") trees.op = opcode::tree_classifier;
  return compile_forest(trees, type, features.size(), [&](std::size_t at) { return features[at]; });
}

double value_of(const forest_feature& feature, double number, std::uint32_t outcome) {
  if (feature.kind == form::opaque) return number;
  if (feature.kind == form::by_outcome) return feature.values[outcome];
  return std::ranges::count(feature.hot_outcomes, outcome) > 0 ? feature.hot : feature.cold;
}

// Whether it compiled.
template <class T>
bool matches_runtime(unsigned seed) {
  constexpr std::size_t rows = forest_shape::block + 19;
  support::random_trees<T> trees(seed);
  const onnx::ModelProto model = trees.model();
  const attempt<compiled_forest> made =
      compile_node(model.graph().node(0), trees.type, trees.features);
  if (!made) return false;
  if (support::misleads_runtime(model)) return true;
  std::vector<T> numbers(2 * rows);
  std::vector<std::uint32_t> outcomes(2 * rows);
  for (T& each : numbers) each = trees.near(trees.number());
  for (std::uint32_t& each : outcomes) each = trees.below(trees.outcomes);
  std::vector<T> matrix;
  for (std::size_t row = 0; row < rows; ++row) {
    for (const forest_feature& feature : trees.features) {
      const std::size_t at = (2 * row) + feature.slot;
      matrix.push_back(static_cast<T>(value_of(feature, numbers[at], outcomes[at])));
    }
  }
  const support::tensors wanted =
      support::session(model).run({{"x", {{rows, std::ssize(trees.features)}, column_of(matrix)}}});

  const auto compiled = made->data.template view<T>();
  const std::size_t width = compiled.shape.scores;
  for (const std::size_t batch : {rows, std::size_t{49}, std::size_t{21}, std::size_t{1}}) {
    // A row's scores follow its two numbers, and its label follows its two outcomes.
    std::vector<T> slots(rows * (2 + width));
    std::vector<std::uint32_t> choices(rows * 3);
    for (std::size_t row = 0; row < rows; ++row) {
      std::copy_n(&numbers[2 * row], 2, &slots[row * (2 + width)]);
      std::copy_n(&outcomes[2 * row], 2, &choices[row * 3]);
    }
    std::vector<std::uint64_t> scratch(compiled.shape.scratch(batch));
    for (std::size_t row = 0; row < rows; row += batch) {
      predict_forest(compiled, {&slots[row * (2 + width)], &choices[row * 3], 2 + width, 3, 2, 2},
                     batch, scratch.data());
    }
    const raw_column& expected = wanted.at("scores").items;
    const double tolerance = compiled.shape.transform == forest_transform::none ? 0 : 1e-5;
    for (std::size_t at = 0; at < rows * width; ++at) {
      const std::size_t row = at / width;
      const T score = slots[at + (2 * (row + 1))];
      const double want = to_double(expected.type, expected.words[at]);
      const double got = expected.type == data_type::float32 ? static_cast<float>(score) : score;
      const bool is_right =
          (got == want || (std::isnan(got) && std::isnan(want)) ||
           std::abs(got - want) <= tolerance * std::max(1.0, std::abs(want))) &&
          (compiled.shape.labels == forest_labels::none ||
           same_item(made->labels, choices[(row * 3) + 2], wanted.at("label").items, row));
      if (is_right) continue;

      FAIL_CHECK(
          concat({"seed ", seed, ", ", model.graph().node(0).op_type(), ", row ", row,
                  " in batches of ", batch, ": ", number_text(got), " for ", number_text(want)}));
      return true;
    }
  }
  return true;
}

TEST_CASE("compiled random ensembles give ONNX Runtime's scores and labels" *
          doctest::skip(!support::has_runtime)) {
  const char* wanted = std::getenv("LABELFUSE_SEEDS");
  const unsigned seeds = wanted != nullptr ? static_cast<unsigned>(std::stoul(wanted)) : 400;
  unsigned compiled = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    if (seed % 3 == 0 ? matches_runtime<double>(seed) : matches_runtime<float>(seed)) ++compiled;
  }
  CHECK(compiled > seeds * 9 / 10);
}

TEST_CASE(
    "a chain of tests on one column is one node, and an ensemble that is no tree is refused") {
  constexpr std::uint32_t count = 50;
  std::vector<forest_feature> features;
  support::forest chain;
  std::int64_t rest = chain.leaf(-1, 0);
  for (std::uint32_t at = 0; at < count; ++at) {
    features.push_back({.kind = form::one_hot, .outcome_count = count + 1, .hot_outcomes = {at}});
    rest = chain.branch({at, "BRANCH_LEQ", 0.5}, rest, chain.leaf(static_cast<float>(at), 0));
  }
  const auto compile = [&] {
    support::graph_builder graph(3);
    chain.add_to(graph, "x");
    return compile_node(graph.last(), data_type::float32, features);
  };
  const attempt<compiled_forest> made = compile();
  REQUIRE(made);
  CHECK(made->data.nodes.size() == 1 + count + 1);
  std::vector<std::uint64_t> scratch(made->data.shape.scratch(1));
  for (std::uint32_t outcome = 0; outcome <= count; ++outcome) {
    std::array<float, 2> scores{};
    predict_forest(made->data.view<float>(), {.numbers = scores.data(), .outcomes = &outcome}, 1,
                   scratch.data());
    CHECK(scores[0] == (outcome < count ? static_cast<float>(outcome) : -1));
  }
  chain.branch({0, "BRANCH_LEQ", 0.5}, rest, rest + 1);
  CHECK(compile().why().reason == "its weights and its nodes do not form whole trees");
  chain.branch({count, "BRANCH_LEQ", 0.5}, rest, rest);
  CHECK(compile().why().reason == "a split tests feature 50 of only 50");
}

TEST_CASE("a long chain on two wide columns gives its leaves in little memory") {
  constexpr std::uint32_t count = 5000;
  std::vector<forest_feature> features;
  support::forest chain;
  std::int64_t rest = chain.leaf(-1, 0);
  for (std::uint32_t at = 0; at < 2 * count; ++at) {
    features.push_back({.kind = form::one_hot,
                        .slot = at % 2,
                        .outcome_count = count + 1,
                        .hot_outcomes = {at / 2}});
    rest = chain.branch({at, "BRANCH_LEQ", 0.5}, rest, chain.leaf(static_cast<float>(at), 0));
  }
  support::graph_builder graph(3);
  chain.add_to(graph, "x");
  const attempt<compiled_forest> made = compile_node(graph.last(), data_type::float32, features);
  REQUIRE(made);
  CHECK(made->data.nodes.size() < 5 * count);
  const auto score = [&](std::array<std::uint32_t, 2> outcomes) {
    std::array<float, 2> scores{};
    std::vector<std::uint64_t> scratch(made->data.shape.scratch(1));
    predict_forest(made->data.view<float>(),
                   {.numbers = scores.data(), .outcomes = outcomes.data()}, 1, scratch.data());
    return scores[0];
  };
  CHECK(score({4000, 7}) == 8000);
  CHECK(score({7, 7}) == 15);
  CHECK(score({count, count}) == -1);
}

TEST_CASE("a batch sweeps a key that has more values than a byte") {
  constexpr std::int64_t count = 600;
  support::forest stumps;
  for (std::int64_t at = 0; at < count; ++at) {
    const auto limit = static_cast<float>(at);
    const std::int64_t equal =
        stumps.branch({0, "BRANCH_EQ", limit}, stumps.leaf(0, limit), stumps.leaf(0, 0));
    stumps.branch({0, "BRANCH_GT", limit}, stumps.leaf(1, 0), equal);
    stumps.end_tree();
  }
  support::graph_builder graph(3);
  stumps.add_to(graph, "x");
  const attempt<compiled_forest> made = compile_node(graph.last(), data_type::float32, {{}});
  REQUIRE(made);
  REQUIRE(made->data.shape.columns > 2);
  std::vector<float> slots;
  std::vector<float> expected;
  for (std::int64_t halves = 0; halves < 2 * count; ++halves) {
    const float x = static_cast<float>(halves) / 2;
    slots.insert(slots.end(), {x, 0, 0});
    expected.insert(expected.end(), {x, std::ceil(x), x == std::ceil(x) ? x : 0});
  }
  std::vector<std::uint64_t> scratch(made->data.shape.scratch(2 * count));
  predict_forest(made->data.view<float>(),
                 {.numbers = slots.data(), .number_stride = 3, .scores_slot = 1}, 2 * count,
                 scratch.data());
  CHECK(slots == expected);
}

TEST_CASE("an ensemble is refused if its nodes cannot name all the columns that it tests") {
  for (const std::uint32_t count : {16'383U, 16'384U}) {
    support::forest chain;
    std::vector<forest_feature> features;
    std::int64_t rest = chain.leaf(1, 0);
    const std::int64_t other = chain.leaf(2, 0);
    for (std::uint32_t at = 0; at < count; ++at) {
      features.push_back({.slot = at});
      rest = chain.branch({at, "BRANCH_LEQ", 0.5}, rest, other);
    }
    support::graph_builder graph(3);
    chain.add_to(graph, "x");
    CHECK(compile_node(graph.last(), data_type::float32, features).why().reason ==
          (count == 16'383 ? "" : "it tests more than 16383 columns"));
  }
}

}  // namespace
}  // namespace forest_test
