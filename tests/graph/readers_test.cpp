// The linear readers of one-hots, and what is said of the one-hots that stay.

#include <cstdint>
#include <string>
#include <vector>

#include "support/expect.hpp"
#include "support/random_readers.hpp"

namespace readers_test {
namespace {

using namespace support;
using enum data_type;

labelfuse::optimize_options with_rounding() { return {.allow_rounding = true}; }

// Two one-hots of 400 categories each, and a number.
struct wide_matrix {
  static constexpr std::int64_t width = 801;

  explicit wide_matrix(unsigned seed = 0, int zeros = 1) : random(seed) {
    names words;
    for (int at = 0; at < 400; ++at) words.push_back("k" + std::to_string(at));
    names parts{graph.input("n", float32)};
    for (const char* column : {"a", "b"}) {
      const std::string hot = graph.op("ml.OneHotEncoder", {graph.input(column, string)},
                                       {{"cats_strings", texts(words)}, {"zeros", zeros}});
      parts.push_back(graph.op("Reshape", {hot, graph.list({-1, 400})}));
    }
    matrix = graph.concat(parts);
  }

  random_readers readers() { return {graph, random, matrix, width}; }
  optimized ending_in(const std::string& tensor) {
    return optimize_only(graph.ending_in(tensor, float32), with_rounding());
  }

  graph_builder graph;
  random_values random;
  std::string matrix;
};

// The one-hots must go, with nothing declined. Labels and refusals stay the same.
void expect_folded(const onnx::ModelProto& model) {
  const optimized result = optimize_only(model, with_rounding());
  CHECK(result.ops().find("OneHotEncoder") == std::string::npos);
  CHECK(result.report.after.encoders == 2);
  CHECK(!result.declined("fuse_gather", "out of range"));
  CHECK(std::ranges::any_of(result.report.applied, &labelfuse::rewrite_record::rounds));
  const session before(model);
  const session after(result.model);
  for (const double unknown_share : {0.0, 0.25}) {
    const tensors inputs = sample_inputs(model, 40, unknown_share, 1);
    const auto expected = unless_it_fails([&] { return before.run(inputs); });
    const auto actual = unless_it_fails([&] { return after.run(inputs); });
    CHECK((expected.has_value() || unknown_share > 0));
    REQUIRE(actual.has_value() == expected.has_value());
    if (!expected || !actual) continue;
    CHECK(largest_difference(*expected, *actual) < 2e-4);
    for (const auto& [name, labels] : *expected)
      CHECK((labels.items.type != int64 || labels == actual->at(name)));
  }
}

TEST_CASE("each linear reader folds its one-hots, but only with rounding" * needs_runtime()) {
  using readers = random_readers;
  for (unsigned seed = 0; const auto reader :
                          {&readers::glm, &readers::in_doubles, &readers::bernoulli,
                           &readers::k_means, &readers::calibrated, &readers::svc, &readers::svr}) {
    for (const int zeros : {0, 1}) {
      CAPTURE(seed);
      wide_matrix wide(seed++, zeros);
      const onnx::ModelProto model = wide.graph.ending_in((wide.readers().*reader)(), float32);
      expect_folded(model);
      CHECK(optimize_only(model).declined("fuse_into_weights", "--allow-rounding"));
    }
  }
}

TEST_CASE("a linear SVC keeps its labels and probabilities" * needs_runtime()) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    wide_matrix wide(seed);
    const std::string scores = wide.readers().svc();
    onnx::NodeProto& svc = wide.graph.last();
    const raw_column for_each_pair = labelfuse::detail::items_of(svc, "rho");
    for (const char* name : {"prob_a", "prob_b"}) {
      if (seed % 2 == 0) *svc.add_attribute() = attr(name, for_each_pair).proto;
    }
    wide.graph.output(svc.output(0), int64);
    expect_folded(wide.graph.ending_in(scores, float32));
  }
}

TEST_CASE("an SVM says why it is not folded") {
  wide_matrix wide;
  const auto svr = [&](const char* kernel, std::int64_t count) {
    return wide.ending_in(
        wide.graph.op("ml.SVMRegressor", {wide.matrix},
                      {{"kernel_type", kernel},
                       {"n_supports", count},
                       {"coefficients", floats({1})},
                       {"support_vectors", floats(std::vector<float>(wide_matrix::width))}}));
  };
  SUBCASE("another kernel") { CHECK(svr("RBF", 1).declined("fuse_into_weights", "RBF")); }
  SUBCASE("a wrong count") { CHECK(svr("LINEAR", 2).declined("fuse_into_weights", "not match")); }
}

TEST_CASE("computed weights that the runtime could compute otherwise are not folded") {
  wide_matrix wide;
  graph_builder& graph = wide.graph;
  const auto log_of_one_minus_exp = [&](float number) {
    const std::string logs = graph.constant(floats(std::vector<float>(wide_matrix::width, number)),
                                            {wide_matrix::width});
    const std::string rest =
        graph.op("Sub", {graph.constant(floats({1})), graph.op("Exp", {logs})});
    return wide.ending_in(graph.op("MatMul", {wide.matrix, graph.op("Log", {rest})}));
  };
  SUBCASE("cancellation") {
    CHECK(log_of_one_minus_exp(-1e-6F).declined("fuse_into_weights", "last bit"));
  }
  SUBCASE("NaN") { CHECK(log_of_one_minus_exp(1).declined("fuse_into_weights", "NaN")); }
}

TEST_CASE("a sum of squares over the batch is not folded") {
  wide_matrix wide;
  CHECK(wide.ending_in(wide.graph.op("ReduceSumSquare", {wide.matrix, wide.graph.list({0})}))
            .declined("fuse_into_weights", "each row by itself"));
}

// The runtime orders 2^31 and 0 by their place in the tensor, which narrowing would change.
TEST_CASE("an integer Clip, Min or Max stays on a matrix with plain numbers" * needs_runtime()) {
  for (const std::string op : {"Clip", "Min", "Max"}) {
    for (const bool has_numbers : {true, false}) {
      CAPTURE(op);
      graph_builder graph;
      const std::string hot = graph.op("ml.OneHotEncoder", {graph.input("x", int64)},
                                       {{"cats_int64s", labelfuse::detail::count_from(0, 4000)}});
      std::string matrix = graph.cast(graph.op("Reshape", {hot, graph.list({-1, 4000})}), int64);
      const std::string numbers = graph.input("n", int64);
      if (has_numbers) matrix = graph.concat({numbers, matrix});
      const std::string bounded = graph.op(op, {matrix, graph.constant(ints({1}))});
      const std::string picked = graph.op("Gather", {bounded, graph.list({0, 7})}, {{"axis", 1}});
      constexpr std::int64_t large = std::int64_t{1} << 31U;
      const optimized result =
          optimize_checked(graph.ending_in(graph.cast(picked, float32), float32), {},
                           {{"x", column_of<std::int64_t>({0, 6, 7, 8, -1})},
                            {"n", column_of<std::int64_t>({large, large, large, large, large})}});
      CHECK(result.declined("narrow_matrix", "this " + op + " needs") == has_numbers);
    }
  }
}

TEST_CASE("a wide one-hot that stays is reported with what keeps it") {
  wide_matrix wide;
  // Something else is rewritten, so the report is not empty for that reason.
  wide.graph.output(wide.graph.op("Neg", {wide.graph.encoder("a", texts({"k1"}), floats({1, 2}))}),
                    float32);
  SUBCASE("a node") {
    wide.graph.output(wide.readers().glm(), float32);
    CHECK(wide.ending_in(wide.graph.op("ml.Normalizer", {wide.matrix}, {{"norm", "L2"}}))
              .declined("narrow_matrix", "800 one-hot columns stay, because this Normalizer"));
  }
  SUBCASE("an output") {
    CHECK(wide.ending_in(wide.matrix).declined("narrow_matrix", "is an output"));
  }
}

}  // namespace
}  // namespace readers_test
