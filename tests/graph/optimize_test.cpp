// The driver, and chains of encoders wherever they are.

#include <pthread.h>

#include "support/expect.hpp"
#include "support/user_types.hpp"

namespace optimize_test {
namespace {

using namespace support;
using labelfuse::errc;
using labelfuse::semantics;
using enum data_type;

// From strings to strings, through integers and an Identity.
std::string two_encoders(graph_builder& graph, const std::string& from,
                         const std::string& output = {}) {
  const std::string codes = graph.encoder(from, texts({"a", "b"}), ints({1, 2, 0}));
  return graph.encoder(graph.op("Identity", {codes}), ints({0, 1}), texts({"zero", "one", "other"}),
                       output);
}

TEST_CASE("the four fusions hold through a model") {
  CHECK(fusions::all([](const auto& each) {
    using value = typename decltype(each.expected)::value_type;
    graph_builder graph;
    *graph.graph.add_node() =
        labelfuse::make_node(each.first, graph.input("x", string), "middle", 2);
    *graph.graph.add_node() = labelfuse::make_node(each.second, "middle", "y", 2);
    const optimized fused =
        optimize_checked(graph.ending_in("y", labelfuse::detail::type_of<value>()));
    return same_table(labelfuse::find_encoder(fused.model).as<std::string, value>(), each.expected);
  }));
}

TEST_CASE("a chain fuses if its ends have a kernel, whatever is on the way") {
  graph_builder graph(4);
  const std::string words =
      graph.encoder(graph.input("x", float32), floats({1, 2}), texts({"a", "b", "c"}));
  const std::string rates = graph.encoder(words, texts({"a", "c"}), doubles({0.1, 0.2, 0.3}));
  graph_builder longer = graph;
  CHECK(optimize_checked(graph.ending_in(rates, float64))
            .declined("fuse_encoders", "no kernel from float to double"));
  CHECK(
      optimize_checked(longer.ending_in(longer.encoder(rates, doubles({0.1}), ints({5, 6})), int64))
          .ops() == "LabelEncoder");
}

TEST_CASE("the ML opset rises from 1 only where a rewrite needs it") {
  graph_builder graph(1);
  const std::string bystander = graph.op("ml.LabelEncoder", {graph.input("x", string)},
                                         {{"classes_strings", texts({"a", "b", "a"})}});
  graph.output(bystander, int64);
  const std::string words = two_encoders(graph, "x");
  graph_builder longer = graph;
  const auto ml_opset = [](const optimized& result) {
    return result.model.opset_import(1).version();
  };
  const optimized raised = optimize_checked(graph.ending_in(words, string));
  CHECK(raised.ops() == "LabelEncoder LabelEncoder");
  CHECK(ml_opset(raised) == 2);
  const optimized kept = optimize_checked(
      longer.ending_in(longer.encoder(words, texts({"one"}), ints({5, 6})), int64));
  CHECK(kept.ops() == "LabelEncoder CategoryMapper");
  CHECK(ml_opset(kept) == 1);
}

TEST_CASE(
    "a dispute between the spec and the runtime is declined, unless it does not matter or is "
    "settled") {
  const auto model_reaching = [](std::int64_t key) {
    graph_builder graph(4);
    const std::string codes = graph.encoder(graph.input("x", string), texts({"a"}), ints({key, 0}));
    return graph.ending_in(graph.encoder(codes, ints({1, 2, 1}), ints({10, 20, 30, -1})), int64);
  };
  const auto value_of_a = [](const optimized& result) {
    return labelfuse::find_encoder(result.model).as<std::string, std::int64_t>()("a");
  };
  CHECK(optimize_checked(model_reaching(1))
            .declined("fuse_encoders", "repeated key 1 gives 10 in ONNX Runtime but 30"));
  CHECK(value_of_a(optimize_checked(model_reaching(2))) == 20);
  CHECK(value_of_a(optimize_checked(model_reaching(1), {.semantics = semantics::runtime})) == 10);
  CHECK(value_of_a(optimize_only(model_reaching(1), {.semantics = semantics::spec})) == 30);

  for (const float key : {not_a_number, -0.0F}) {
    graph_builder graph;
    const std::string numbers =
        graph.encoder(graph.input("x", string), texts({"a"}), floats({key, 1}));
    const onnx::ModelProto model =
        graph.ending_in(graph.encoder(numbers, floats({not_a_number, 0}), ints({7, 8, -1})), int64);
    CHECK(optimize_checked(model).declined("fuse_encoders", "float key"));
    CHECK(value_of_a(optimize_checked(model, {.semantics = semantics::runtime})) ==
          (key == 0 ? 8 : -1));
    CHECK(value_of_a(optimize_only(model, {.semantics = semantics::spec})) == (key == 0 ? -1 : 7));
  }
}

TEST_CASE("a middle that is an output, shared or captured stays") {
  graph_builder graph;
  const std::string end = two_encoders(graph, graph.input("x", string));
  const std::string middle = graph.graph.node(0).output(0);
  graph.output(end, string);
  SUBCASE("output") { graph.output(middle, int64); }
  SUBCASE("shared") { graph.output(graph.op("Neg", {middle}), int64); }
  SUBCASE("captured") {
    graph_builder branch(2, "b");
    branch.output(branch.op("Neg", {middle}), int64);
    graph.output(always(graph, branch), int64);
  }
  const optimized result = optimize_checked(graph.model());
  CHECK(result.report.after.encoders == 2);
  CHECK(result.declined("fuse_encoders", "repeat the lookup"));
}

TEST_CASE("chains fuse inside If, Loop, Scan and functions") {
  for (const std::int64_t ml_opset : {1, 2, 4}) {
    CAPTURE(ml_opset);
    graph_builder graph(ml_opset);
    graph.input("x", string);
    graph_builder branch(ml_opset, "if");
    branch.output(two_encoders(branch, "x"), string);
    graph.output(always(graph, branch), string);

    graph_builder loop(ml_opset, "loop");
    loop.input("turn", int64, shape{});
    loop.output(loop.op("Identity", {loop.input("go", boolean, shape{})}), boolean);
    loop.output(two_encoders(loop, loop.input("carried", string)), string);
    graph.output(graph.op("Loop", {graph.constant(ints({2})), "", "x"}, {{"body", loop.graph}}),
                 string);

    graph_builder scan(ml_opset, "scan");
    scan.output(two_encoders(scan, scan.input("row", string, shape{1})), string);
    graph.output(graph.op("Scan", {"x"}, {{"body", scan.graph}, {"num_scan_inputs", 1}}), string);

    graph_builder body(ml_opset, "f");
    onnx::ModelProto model = graph.ending_in(graph.call("recode", "x"), string);
    add_function(model, "recode", body, two_encoders(body, "in", "out"));
    const optimized result = optimize_checked(model);
    CHECK(result.report.before.encoders == 10);
    CHECK(result.report.after.encoders == 5);
  }
}

TEST_CASE("what is not touched is kept") {
  graph_builder graph;
  const std::string carried = graph.encoder(graph.constant(texts({"one"}), {1, 1}),
                                            texts({"a", "a", "b"}), ints({0, 1, -1, -1}));
  graph.last().set_name("mlnet.y.SlotNames");
  graph.output(graph.encoder(carried, ints({1}), ints({1, 2})), int64);
  graph.op("Mystery", {graph.input("x", string)}, {}, "odd");
  graph.last().set_domain("custom");
  REQUIRE(graph.last().MergeFromString("\xF8\x07\x01"));  // a field of a future release
  graph.value_info("odd", float32, shape{4, 4});
  onnx::ModelProto model = graph.ending_in(two_encoders(graph, "x"), string);
  model.set_doc_string("kept");
  model.add_metadata_props()->set_key("kept");
  const onnx::ModelProto after = optimize_only(model).model;
  CHECK(ops_of(after) == "LabelEncoder LabelEncoder Mystery LabelEncoder");
  for (const int at : {0, 1, 2})
    CHECK(after.graph().node(at).SerializeAsString() == model.graph().node(at).SerializeAsString());
  CHECK(after.graph().value_info(0).SerializeAsString() ==
        model.graph().value_info(0).SerializeAsString());
  CHECK(after.doc_string() == "kept");
  CHECK(after.metadata_props_size() == 1);
}

TEST_CASE("nodes out of order are accepted, and malformed graphs are named") {
  graph_builder graph;
  onnx::ModelProto model =
      graph.ending_in(two_encoders(graph, graph.input("x", string), "y"), string);
  auto& nodes = *model.mutable_graph()->mutable_node();
  nodes.SwapElements(0, 2);
  CHECK(optimize_checked(model).ops() == "LabelEncoder");
  std::string cause;
  SUBCASE("cycle") { nodes[2].set_input(0, "y"), cause = "cycle"; }
  SUBCASE("dangling input") {
    nodes[2].set_input(0, "z"), cause = R"(reads "z", which is not defined)";
  }
  SUBCASE("dangling output") {
    nodes[0].set_output(0, "z"), cause = R"(the output "y" is not defined)";
  }
  SUBCASE("defined twice") {
    nodes[1].set_output(0, "x"), cause = R"("x" is defined more than once)";
  }
  const std::string before = model.SerializeAsString();
  expect_error(errc::invalid_model, cause, [&] { labelfuse::optimize(model); });
  CHECK(model.SerializeAsString() == before);
}

TEST_CASE("subgraphs may nest 32 deep") {
  graph_builder inner;
  for (int depth = 1; depth <= 33; ++depth) {
    graph_builder outer;
    outer.op("Nest", {}, {{"body", inner.graph}});
    inner = outer;
    if (depth == 32) CHECK(optimize_only(inner.model()).report.after.nodes == 32);
  }
  expect_error(errc::limit_exceeded, "limit of 32", [&] { optimize_only(inner.model()); });
}

TEST_CASE("a long chain needs no deep stack") {
  graph_builder graph;
  std::string tensor = graph.input("x", int64);
  for (int at = 0; at < 5001; ++at)
    tensor = graph.op("Identity", {graph.encoder(tensor, ints({0, 1}), ints({1, 0, 9}))});
  onnx::ModelProto model = graph.ending_in(tensor, int64);
  // Last node first, so that sorting them has the whole chain to follow.
  std::reverse(model.mutable_graph()->mutable_node()->pointer_begin(),
               model.mutable_graph()->mutable_node()->pointer_end());
  pthread_attr_t small{};
  pthread_attr_init(&small);
  REQUIRE(pthread_attr_setstacksize(&small, 256 << 10) == 0);
  const auto fuse = [](void* given) -> void* {
    labelfuse::optimize(*static_cast<onnx::ModelProto*>(given));
    return nullptr;
  };
  pthread_t worker{};
  REQUIRE(pthread_create(&worker, &small, fuse, &model) == 0);
  pthread_join(worker, nullptr);
  pthread_attr_destroy(&small);
  CHECK(ops_of(model) == "LabelEncoder");
  CHECK(labelfuse::find_encoder(model).as<std::int64_t, std::int64_t>()(0) == 1);
}

TEST_CASE("rules can be disabled, and added") {
  graph_builder graph;
  const std::string codes = graph.encoder(graph.input("x", string), texts({"a"}), ints({1, 2}));
  const onnx::ModelProto model = graph.ending_in(
      graph.op("Neg", {graph.op("Abs", {graph.op("Sum", {graph.cast(codes, float32)})})}), float32);
  CHECK(
      optimize_only(model, {.disabled_rules = labelfuse::rule_names()}).model.SerializeAsString() ==
      model.SerializeAsString());
  expect_error(errc::not_found, "fuse_encoders",
               [&] { optimize_only(model, {.disabled_rules = {"typo"}}); });

  const labelfuse::rule own{
      "own", [](labelfuse::rewriter& at) {
        const onnx::NodeProto& node = at.node();
        const auto table = node.op_type() == "Abs" ? at.encoder_of(node.input(0)) : std::nullopt;
        if (node.op_type() == "Sum") at.replace(node.input(0));
        if (node.op_type() == "Neg") at.decline("not today");
        if (!table || !at.has_one_reader(node.input(0))) return;
        at.replace(compose(table->as<std::string, float>(), [](float x) { return std::abs(x); }),
                   at.producer(node.input(0))->input(0));
      }};
  const optimized result =
      optimize_checked(model, {.disabled_rules = {"fuse_arithmetic"}, .extra_rules = {own}});
  CHECK(result.ops() == "LabelEncoder Neg");
  CHECK(result.declined("own", "not today"));
}

onnx::NodeProto operation(const std::string& type, const names& inputs) {
  onnx::NodeProto made;
  made.set_op_type(type);
  for (const std::string& input : inputs) made.add_input(input);
  return made;
}

TEST_CASE("a rule can see types and readers, and add constants and nodes") {
  graph_builder graph;
  const std::string rates = graph.encoder(graph.input("x", string), texts({"a"}), floats({1, 2}));
  const labelfuse::rule invert{
      "invert", [](labelfuse::rewriter& at) {
        const onnx::NodeProto& node = at.node();
        at.add_node(operation("Abs", {at.add_constant({1.0F})}));  // unused, so it goes again
        if (node.op_type() != "Reciprocal") return;
        const std::string input = node.input(0);
        CHECK(at.shape_of(input) == shape{-1, 1});
        CHECK(at.readers(input).at(0)->op_type() == "Reciprocal");
        const std::string one = at.add_constant(labelfuse::any_column{1}.to(at.type_of(input)));
        at.replace(at.add_node(operation("Div", {one, input}))[0]);
      }};
  const optimized result = optimize_checked(
      graph.ending_in(graph.op("Reciprocal", {rates}), float32), {.extra_rules = {invert}});
  CHECK(result.ops() == "LabelEncoder");
  CHECK(result.model.graph().initializer().empty());
}

TEST_CASE("a rule can replace a node that has several outputs") {
  graph_builder graph;
  graph.op("Split", {graph.concat({graph.input("a", float32), graph.input("b", float32)})},
           {{"axis", 1}, {"num_outputs", 2}}, "left");
  graph.last().add_output("right");
  graph.output("left", float32);
  const labelfuse::rule unsplit{"unsplit", [](labelfuse::rewriter& at) {
                                  if (at.node().op_type() == "Split")
                                    at.replace_outputs({"a", "b"});
                                }};
  CHECK(optimize_checked(graph.ending_in(graph.op("Neg", {"right"}), float32),
                         {.extra_rules = {unsplit}})
            .ops() == "Identity Neg");
}

TEST_CASE("a rule may read a later tensor, but not one that depends on its node") {
  graph_builder graph;
  graph.op("Abs", {graph.op("Sum", {graph.input("x", float32)})}, {}, "y");
  graph.output(graph.op("Identity", {"x"}, {}, "copy"), float32);
  const onnx::ModelProto model = graph.ending_in("y", float32);
  const auto reading = [](const char* tensor) {
    return labelfuse::optimize_options{.extra_rules = {{"own", [=](labelfuse::rewriter& at) {
                                                          if (at.node().op_type() == "Sum")
                                                            at.replace(operation("Mean", {tensor}));
                                                        }}}};
  };
  CHECK(optimize_checked(model, reading("copy")).ops() == "Identity Mean Abs");
  expect_error(errc::invalid_argument, "would make a cycle",
               [&] { optimize_only(model, reading("y")); });
}

}  // namespace
}  // namespace optimize_test
