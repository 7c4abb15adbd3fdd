// The promise, kind by kind: what is left alone, what may be written, and how large it may get.

#include "labelfuse/ir/message_facts.hpp"
#include "support/expect.hpp"

namespace promise_test {
namespace {

using namespace support;
using labelfuse::errc;
using enum data_type;

constexpr int float16 = onnx::TensorProto::FLOAT16;

void expect_untouched(const onnx::ModelProto& model) {
  CHECK((optimize_only(model).model.SerializeAsString() == model.SerializeAsString()));
}

std::string codes_of(graph_builder& graph, const std::string& input,
                     const raw_column& outcomes = ints({1, 0})) {
  return graph.encoder(input, texts({"a"}), outcomes);
}

std::string same_shape(graph_builder& graph, const std::string& column) {
  return graph.op("Reshape", {column, graph.list({-1, 1})});
}

TEST_CASE("what is not on the way into or out of a table stays") {
  graph_builder graph;
  const std::string column = graph.cast(same_shape(graph, graph.input("x", float32)), float32);
  graph.output(graph.pick(graph.concat({graph.concat({column, "x"}), "x"}), 0), float32);
  SUBCASE("without a table") {}
  SUBCASE("beside one") { graph.output(codes_of(graph, graph.input("s", string)), int64); }
  expect_untouched(graph.model());
}

TEST_CASE("nodes that ONNX Runtime would merge do not become neighbours") {
  graph_builder graph;
  const std::string codes = codes_of(graph, graph.input("s", string), ints({3, 41}));
  const std::string inverse = graph.op("Div", {graph.constant(ints({1})), graph.input("x", int64)});
  std::string end;
  SUBCASE("a pick brings them together") {
    end = graph.op("Mul", {graph.pick(graph.concat({codes, inverse}), 1), "x"});
  }
  SUBCASE("the other reader goes") {
    graph.output(graph.pick(graph.concat({codes, inverse}), 0), int64);
    end = graph.op("Mul", {inverse, "x"});
  }
  const optimized result = optimize_only(graph.ending_in(end, int64));
  const tensors inputs{{"s", column_of<std::string>({"a"})}, {"x", column_of<std::int64_t>({3})}};
  if (has_runtime) CHECK(session(result.model, optimiser::on).run(inputs).at(end).text() == "0");
}

TEST_CASE("a reciprocal stays before a Mul, since the runtime divides in its place" *
          needs_runtime()) {
  graph_builder graph;
  const std::string rate = codes_of(graph, graph.input("s", string), floats({3, 7}));
  const std::string inverse = graph.op("Div", {graph.constant(floats({1})), rate});
  const onnx::ModelProto model =
      graph.ending_in(graph.op("Mul", {inverse, graph.constant(floats({9}))}), float32);
  const tensors inputs{{"s", column_of<std::string>({"a", "b"})}};
  const tensors tuned = session(model, optimiser::on).run(inputs);
  CHECK(tuned != session(model).run(inputs));
  expect_equal(tuned, session(optimize_checked(model).model, optimiser::on).run(inputs));
}

TEST_CASE("x + 0 gets no copy that the runtime would skip, as it does not skip an output" *
          needs_runtime()) {
  graph_builder graph;
  const auto rates = [&](const char* name) {
    return codes_of(graph, graph.input(name, string), floats({3, 7}));
  };
  const std::string matrix = graph.concat({rates("s"), rates("t"), graph.input("x", float32)});
  const std::string end = graph.op("Add", {graph.op("Neg", {matrix}), graph.constant(floats({0}))});
  const onnx::ModelProto model = graph.ending_in(end, float32);
  const tensors inputs{{"s", column_of<std::string>({"a"})},
                       {"t", column_of<std::string>({"b"})},
                       {"x", column_of<float>({0})}};
  expect_equal(session(model, optimiser::on).run(inputs),
               session(optimize_only(model).model, optimiser::on).run(inputs));
}

TEST_CASE("a CastLike counts as a Cast") {
  graph_builder graph(4);
  const std::string rounded =
      graph.cast(codes_of(graph, graph.input("s", string), doubles({2.99999999, 0})), float32);
  const std::string like = graph.constant(labelfuse::detail::one_item(std::int16_t{0}));
  CHECK(optimize_checked(graph.ending_in(graph.op("CastLike", {rounded, like}), int16))
            .declined("fuse_cast", "may skip"));
}

TEST_CASE("select refuses where it cannot keep two nodes apart") {
  graph_builder graph;
  const std::string half = graph.op("Cast", {graph.input("x", float32)}, {{"to", float16}});
  graph.op("Cast", {half}, {{"to", int8}}, "y");
  graph.output(graph.op("Shape", {half}), int64);
  onnx::ModelProto model = graph.ending_in("y", int8);
  expect_error(labelfuse::errc::unsupported, "ONNX Runtime could merge Cast",
               [&] { labelfuse::select_outputs(model, {"y"}); });
  CHECK(ops_of(model) == "Cast Cast Shape");
}

TEST_CASE("no Gather of blocks of strings is written or removed" * needs_runtime()) {
  const tensors inputs{{"x", {{2, 2}, texts({"a", "b", "b", "a"})}}};
  for (const std::string end : {"Tile", "Slice", "Gather"}) {
    graph_builder graph;
    const auto swap = [&](const std::string& words) {
      return graph.encoder(words, texts({"a", "b"}), texts({"b", "a", "?"}));
    };
    const std::string turned =
        swap(graph.op("Transpose", {swap(graph.input("x", string, shape{2, 2}))}));
    const std::string twice = end == "Tile" ? "" : graph.concat({turned, "x"}, 0);
    std::string last;
    if (end == "Tile") last = graph.op(end, {turned, graph.list({1, 1})});
    if (end == "Slice") last = graph.op(end, {twice, graph.list({1}), graph.list({2})});
    if (end == "Gather") last = graph.op(end, {twice, graph.list({0, 1})});
    optimize_checked(graph.ending_in(last, string), {}, inputs);
  }
}

TEST_CASE("a Slice of blocks of strings goes where that needs no Gather" * needs_runtime()) {
  for (const bool is_joined : {false, true}) {
    graph_builder graph;
    const auto swap = [&](const std::string& words) {
      return graph.encoder(words, texts({"a", "b"}), texts({"b", "c", "?"}));
    };
    std::string words = swap(graph.input("x", string, shape{2, 2}));
    if (is_joined) words = graph.concat({words, "x"}, 0);
    const std::string last = swap(graph.op("Slice", {words, graph.list({0}), graph.list({2})}));
    CHECK(optimize_checked(graph.ending_in(last, string), {},
                           {{"x", {{2, 2}, texts({"a", "b", "b", "a"})}}})
              .ops() == "LabelEncoder");
  }
}

TEST_CASE("a Loop of no trips keeps the shape of its result" * needs_runtime()) {
  graph_builder graph;
  graph_builder body(2, "b");
  body.input("turn", int64, shape{});
  body.output(body.op("Identity", {body.input("go", boolean, shape{})}), boolean);
  const std::string rates = codes_of(graph, graph.input("x", string, shape{2, 1}), floats({2, 0}));
  const std::string scaled =
      graph.op("ml.Scaler", {rates}, {{"offset", floats({1})}, {"scale", floats({2})}});
  body.output(body.op("Identity", {scaled}), float32);
  const std::string rows =
      graph.op("Loop", {graph.input("turns", int64, shape{}), ""}, {{"body", body.graph}});
  const tensors inputs{{"x", column_of<std::string>({"a", "b"})}, {"turns", {{}, ints({0})}}};
  CHECK(optimize_checked(graph.ending_in(rows, float32), {}, inputs).report.applied.empty());
}

TEST_CASE("a model that refused unknown categories still does" * needs_runtime()) {
  graph_builder graph;
  const std::string strict = graph.op("ml.OneHotEncoder", {graph.input("s", string, shape{-1})},
                                      {{"cats_strings", texts({"a"})}, {"zeros", 0}});
  const std::string end =
      graph.op("Neg", {graph.pick(graph.concat({strict, graph.input("x", float32)}), 1)});
  const session after(optimize_only(graph.ending_in(end, float32)).model, optimiser::on);
  CHECK_THROWS(std::ignore =
                   after.run({{"s", vector_of<std::string>({"b"})}, {"x", column_of<float>({1})}}));
}

TEST_CASE("nothing is read or written in a form that the opset lacks") {
  graph_builder graph;
  const std::string codes = codes_of(graph, graph.input("x", string));
  SUBCASE("a Cast under opset 5") {
    graph.opset = 5;
    const std::string narrow = graph.constant(labelfuse::detail::column_of(std::vector{5, 6}), {2});
    CHECK(optimize_checked(graph.ending_in(graph.op("Gather", {narrow, codes}), int32))
              .declined("fuse_gather", "opset lacks"));
  }
  SUBCASE("an Add that broadcasts by an axis") {
    graph.opset = 6;
    expect_untouched(graph.ending_in(
        graph.op("Add", {codes, graph.constant(ints({1}))}, {{"broadcast", 1}}), int64));
  }
  SUBCASE("a function with a field of a later release") {
    graph_builder body(2, "f");
    onnx::ModelProto model = graph.ending_in(graph.call("f", "x"), float32);
    add_function(model, "f", body, body.cast(codes_of(body, "in"), float32));
    REQUIRE(model.mutable_functions(0)->MergeFromString("\xF8\x07\x01"));
    expect_untouched(model);
  }
  SUBCASE("a weight that training updates") {
    const std::string weight = graph.constant(ints({2}));
    onnx::ModelProto model = graph.ending_in(graph.op("Mul", {codes, weight}), int64);
    model.add_training_info()->add_update_binding()->set_key(weight);
    expect_untouched(model);
  }
}

TEST_CASE("a new import agrees with the functions, or the edit is refused") {
  graph_builder graph(0);
  graph_builder body(5, "f");
  graph.call("f", graph.input("x", string), "y");
  SUBCASE("the same tables") {
    onnx::ModelProto model = graph.ending_in("y", int64);
    add_function(model, "f", body, codes_of(body, "in"));
    labelfuse::write_annotation(model, {"y", "SlotNames", {"a"}});
    CHECK(labelfuse::detail::opset_of(model.opset_import(), "ai.onnx.ml") == 5);
  }
  SUBCASE("other tables") {
    body.ml_opset = 2;
    onnx::ModelProto model = graph.ending_in("y", int64);
    add_function(model, "f", body, codes_of(body, "in"));
    expect_error(errc::unsupported, "opsets do not allow",
                 [&] { labelfuse::write_annotation(model, {"y", "SlotNames", {"a"}}); });
  }
}

TEST_CASE("a version 1 encoder goes by its input, and internal attributes are kept") {
  graph_builder graph(1);
  const std::string codes = graph.op(
      "ml.LabelEncoder", {graph.input("x", string)},
      {{"classes_strings", texts({"a", "b"})}, {"default_string", "?"}, {"__origin", "kept"}});
  const optimized result = optimize_checked(graph.ending_in(graph.cast(codes, float32), float32));
  CHECK(result.report.before.entries == 2);
  CHECK(result.ops() == "LabelEncoder");
  CHECK(contains(result.model.SerializeAsString(), "__origin"));
}

TEST_CASE("a few long strings are not repeated for many keys") {
  names keys;
  shape positions;
  for (int entry = 0; entry < 2000; ++entry) {
    keys.push_back(std::to_string(entry));
    positions.push_back(entry % 2);
  }
  positions.push_back(0);
  graph_builder graph;
  const std::string codes = graph.encoder(graph.input("x", string), texts(keys), ints(positions));
  const raw_column essays = texts({std::string(200, 'a'), std::string(200, 'b')});
  std::string end;
  SUBCASE("an encoder") { end = graph.encoder(codes, ints({1}), essays); }
  SUBCASE("a Gather") { end = graph.op("Gather", {graph.constant(essays, {2}), codes}); }
  SUBCASE("a Where") {
    end = graph.op("Where", {graph.cast(codes, boolean), graph.constant(essays.at(0)),
                             graph.constant(essays.at(1))});
  }
  const onnx::ModelProto model = graph.ending_in(end, string);
  CHECK(optimize_checked(model).model.ByteSizeLong() <= model.ByteSizeLong());
}

TEST_CASE("a long chain of cases becomes one table in one rewrite") {
  graph_builder graph;
  graph.input("x", string);
  std::string result = graph.constant(floats({-1}));
  for (int at = 0; at < 100; ++at) {
    const std::string test =
        graph.encoder("x", texts({std::to_string(at), std::to_string(at + 1)}), ints({1, 1, 0}));
    result = graph.op("Where", {graph.cast(test, boolean),
                                graph.constant(floats({static_cast<float>(at)})), result});
  }
  const optimized fused = optimize_checked(graph.ending_in(result, float32));
  CHECK(fused.ops() == "LabelEncoder");
  CHECK(fused.report.applied.size() == 1);
}

}  // namespace
}  // namespace promise_test
