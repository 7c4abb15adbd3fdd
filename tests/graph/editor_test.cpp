// What the editor promises for every edit: no new merges in ONNX Runtime, and no half-made change.

#include <numeric>
#include <stdexcept>

#include "support/expect.hpp"

namespace editor_test {
namespace {

using namespace support;
using labelfuse::errc;
using enum data_type;

// `count` floats that few divisions leave exact.
raw_column uneven_floats(std::size_t count) {
  std::vector<float> numbers(count);
  for (std::size_t at = 0; at < count; ++at) numbers[at] = 0.5F + (static_cast<float>(at) / 7);
  return floats(numbers);
}

// Also with ONNX Runtime's optimiser on.
optimized optimize_at_both_levels(const onnx::ModelProto& model, const tensors& inputs,
                                  const labelfuse::optimize_options& options = {}) {
  optimized result = optimize_checked(model, options, inputs);
  REQUIRE(!result.report.applied.empty());
  expect_equal(session(model, optimiser::on).run(inputs),
               session(result.model, optimiser::on).run(inputs));
  return result;
}

// Ends in "y". `between` stands between two nodes that ONNX Runtime would merge.
template <class Between>
onnx::ModelProto risky_pair(graph_builder& graph, const std::string& from, std::int64_t width,
                            const Between& between) {
  const auto number = [&](float x) { return graph.constant(floats({x})); };
  data_type type = float32;
  SUBCASE("Div, MatMul") {
    const std::string weights =
        graph.constant(uneven_floats(static_cast<std::size_t>(width) * 3), {width, 3});
    graph.op("MatMul", {between(graph.op("Div", {from, number(3)})), weights}, {}, "y");
  }
  SUBCASE("1 / x, Mul") {
    const std::string inverse = graph.op("Div", {number(1), graph.op("Add", {from, number(1)})});
    graph.op("Neg", {graph.op("Mul", {between(inverse), "n"})}, {}, "y");
  }
  SUBCASE("Cast, Cast") {
    graph.op("Cast", {between(graph.cast(from, int64))}, {{"to", type = boolean}}, "y");
  }
  return graph.ending_in("y", type);
}

// Removes every Gather, and does not ask `can_bypass`.
labelfuse::optimize_options without_gathers() {
  return {.extra_rules = {{"careless", [](labelfuse::rewriter& at) {
                             if (at.node().op_type() == "Gather" && at.node().attribute_size() > 0)
                               at.replace(at.node().input(0));
                           }}}};
}

TEST_CASE("a user's rule cannot join two nodes that ONNX Runtime would merge" * needs_runtime()) {
  graph_builder graph;
  const onnx::ModelProto model =
      risky_pair(graph, graph.input("n", float32), 1, [&](const std::string& tensor) {
        return graph.op("Gather", {tensor, graph.list({0})}, {{"axis", 1}});
      });
  optimize_at_both_levels(model, {{"n", {{20, 1}, uneven_floats(20)}}}, without_gathers());
}

TEST_CASE("nor can it across the border of a function" * needs_runtime()) {
  graph_builder body(2, "f");
  const std::string picked =
      body.op("Gather", {body.cast("in", int64), body.op("Constant", {}, {{"value", ints({0})}})},
              {{"axis", 1}});
  graph_builder graph;
  onnx::ModelProto model = graph.ending_in(
      graph.cast(graph.call("truncate", graph.input("n", float32)), boolean), boolean);
  add_function(model, "truncate", body, picked);
  optimize_at_both_levels(model, {{"n", {{20, 1}, uneven_floats(20)}}}, without_gathers());
}

TEST_CASE("a pair of float16 nodes that a user's rule joins stays as it was") {
  graph_builder graph;
  const std::string half =
      graph.op("Cast", {graph.input("n", float32)}, {{"to", onnx::TensorProto::FLOAT16}});
  const std::string picked = graph.op("Gather", {half, graph.list({0})}, {{"axis", 1}});
  const onnx::ModelProto model = graph.ending_in(graph.cast(picked, int8), int8);
  const optimized result = optimize_only(model, without_gathers());
  CHECK(result.declined("keep_apart", "could merge Cast"));
  CHECK((result.model.SerializeAsString() == model.SerializeAsString()));
}

TEST_CASE("narrowing a matrix joins no nodes that ONNX Runtime would merge" * needs_runtime()) {
  names categories(300);
  for (std::size_t at = 0; at < categories.size(); ++at) categories[at] = std::to_string(at);
  shape kept(101, 300);
  std::iota(kept.begin(), kept.end() - 1, 0);
  graph_builder graph;
  const std::string one_hot = graph.op("ml.OneHotEncoder", {graph.input("s", string)},
                                       {{"cats_strings", texts(categories)}});
  const std::string matrix = graph.concat(
      {graph.op("Reshape", {one_hot, graph.list({-1, 300})}), graph.input("n", float32)});
  const onnx::ModelProto model = risky_pair(graph, matrix, 101, [&](const std::string& tensor) {
    return graph.op("Gather", {tensor, graph.list(kept)}, {{"axis", 1}});
  });
  optimize_at_both_levels(
      model, {{"s", {{20, 1}, texts(categories).first(20)}}, {"n", {{20, 1}, uneven_floats(20)}}});
}

TEST_CASE("neighbours that were so before are left as they are") {
  graph_builder graph;
  const std::string rates = graph.encoder(graph.input("s", string), texts({"a"}), ints({1, 0}));
  const std::string sum = graph.op("Add", {graph.cast(rates, float32), graph.input("n", float32)});
  const std::string end = graph.cast(graph.cast(sum, int64), boolean);
  CHECK(optimize_checked(graph.ending_in(end, boolean)).ops() == "LabelEncoder Add Cast Cast");
}

TEST_CASE("a tensor with many readers is held by one Size") {
  graph_builder graph;
  const std::string whole = graph.cast(graph.input("n", float32), int64);
  for (int reader = 0; reader < 40; ++reader) {
    const std::string picked = graph.op("Gather", {whole, graph.list({0})}, {{"axis", 1}});
    graph.output(graph.cast(picked, boolean), boolean);
  }
  const optimized result = optimize_checked(graph.model(), without_gathers());
  CHECK(result.report.after.nodes == 42);
}

TEST_CASE("an edit that fails late leaves the model as it was") {
  // Under ML opset 1, so that imports change too.
  graph_builder graph(1);
  graph.op("ml.CategoryMapper", {graph.input("x", string)},
           {{"cats_strings", texts({"a"})}, {"cats_int64s", ints({1})}}, "code");
  graph.op("ml.ZipMap", {graph.input("scores", float32)}, {{"classlabels_int64s", ints({7})}},
           "zipped");
  graph.output("code", int64);
  graph.output("zipped", float32);
  graph.output(graph.op("Neg", {"scores"}, {}, "mlnet.zipped.unusedOutput"), float32);
  graph.output(graph.op("Abs", {"scores"}, {}, "mlnet.code.unusedOutput"), float32);
  const onnx::ModelProto plain = graph.model();
  // A tensor that training reads cannot be renamed, which most edits do last.
  onnx::ModelProto trained = plain;
  for (const char* name : {"x", "code", "zipped"})
    trained.add_training_info()->add_update_binding()->set_key(name);
  const auto expect_unchanged = [](onnx::ModelProto model, errc code, const char* cause,
                                   const auto& edit) {
    const std::string before = model.SerializeAsString();
    expect_error(code, cause, [&] { edit(model); });
    CHECK((model.SerializeAsString() == before));
  };
  const auto in_training = [&](const auto& edit) {
    expect_unchanged(trained, errc::unsupported, "training_info", edit);
  };
  using model = onnx::ModelProto;
  const auto table = [](const raw_column& keys, const raw_column& outcomes) {
    return labelfuse::detail::to_any_encoder({keys, outcomes, labelfuse::detail::rules_under(2)});
  };
  in_training([](model& it) { labelfuse::unzip_outputs(it); });
  in_training([](model& it) { labelfuse::recode_output(it, "code", {.add = 1, .type = int32}); });
  in_training([](model& it) { labelfuse::rename_outputs(it, {.map = {{"code", "other"}}}); });
  in_training(
      [&](model& it) { labelfuse::splice_before(it, "x", table(ints({1}), texts({"a", "b"}))); });
  in_training(
      [&](model& it) { labelfuse::splice_after(it, "code", table(ints({1}), texts({"a", "b"}))); });
  expect_unchanged(plain, errc::invalid_argument, "is taken",
                   [](model& it) { labelfuse::unzip_outputs(it, {.slot_names = true}); });
  expect_unchanged(plain, errc::invalid_argument, "is taken", [](model& it) {
    labelfuse::write_annotation(it, {"code", "SlotNames", {"a"}});
  });
  expect_unchanged(plain, errc::not_found, "no output",
                   [](model& it) { labelfuse::select_outputs(it, {"code", "typo"}); });
  expect_unchanged(plain, errc::invalid_argument, "do not suit", [&](model& it) {
    labelfuse::replace_table(it, "code", {.entries = table(ints({1}), ints({1, 0}))});
  });

  model annotated = plain;
  labelfuse::write_annotation(annotated, {"code", "KeyValues", {"a"}});
  graph.op("Neg", {"mlnet.code.KeyValues.unusedOutput"});
  *annotated.mutable_graph()->add_node() = graph.last();
  expect_unchanged(annotated, errc::unsupported, "no mere annotation",
                   [](model& it) { labelfuse::remove_annotation(it, "code", "KeyValues"); });
}

TEST_CASE("a user's rule that throws leaves the model as it was") {
  graph_builder graph;
  const std::string codes = graph.encoder(graph.input("x", string), texts({"a"}), ints({1, 0}));
  onnx::ModelProto model = graph.ending_in(graph.cast(codes, float32), float32);
  // It meets the encoder once the Cast is part of its table.
  const labelfuse::rule failing{"failing", [](labelfuse::rewriter& at) {
                                  at.add_constant({1.0F});
                                  if (at.node().op_type() == "LabelEncoder")
                                    throw std::runtime_error("no");
                                }};
  const std::string before = model.SerializeAsString();
  CHECK_THROWS_AS(labelfuse::optimize(model, {.extra_rules = {failing}}), std::runtime_error);
  CHECK_THROWS_AS(labelfuse::detach_tables(model, {.extra_rules = {failing}}), std::runtime_error);
  CHECK((model.SerializeAsString() == before));
}

}  // namespace
}  // namespace editor_test
