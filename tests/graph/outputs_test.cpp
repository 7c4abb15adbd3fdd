// Annotations, select, rename and recode.

#include <array>
#include <functional>

#include "support/expect.hpp"

namespace outputs_test {
namespace {

using namespace support;
using namespace labelfuse;
using enum data_type;

// As ML.NET would export it, but with a subgraph, a function and an external weight.
struct exported {
  exported() {
    graph_builder graph;
    graph.input("Label", string);
    graph.input("Features", float32, shape{-1, 2});
    graph.op("Cast", {graph.encoder("Label", texts({"cat", "dog"}), ints({1, 2, 0}))},
             {{"to", uint32}}, "Label0");
    const std::string weight = graph.constant(floats({2, 3}), {2});
    folder.write("weights.bin", make_external(graph.graph, "weights.bin"));
    graph.op("Mul", {"Features", weight}, {}, "Score");
    graph_builder branch(2, "b");
    branch.output(branch.op("Abs", {branch.op("Neg", {"Score"}, {}, "Size")}), float32);
    graph.op("Identity", {graph.call("flip", always(graph, branch))}, {}, "Size.output");
    for (const auto& [from, to] : {std::pair{"Label0", "Label.output"},
                                   {"Features", "Features.output"},
                                   {"Score", "Score.output"}}) {
      graph.op("Identity", {from}, {}, to);
    }
    graph.output("Label.output", uint32, shape{-1, 1});
    for (const char* name : {"Features.output", "Score.output", "Size.output"})
      graph.output(name, float32, shape{-1, 2});
    model = graph.model();
    model.add_metadata_props()->set_key("kept");
    graph_builder body;
    add_function(model, "flip", body, body.op("Neg", {"in"}, {}, "Score"));
    write_annotation(model, scores);
  }

  [[nodiscard]] names outputs() const { return names_of(model.graph().output()); }

  void expect(const std::string& output, const std::string& answer) const {
    if (!has_runtime) return;
    save_model(model, folder / "model.onnx");
    const tensor labels = support::column_of<std::string>({"dog", "emu"});
    const tensors inputs{{"Label", labels},
                         {"Truth", labels},
                         {"Features", {{2, 2}, floats({1, 2, 3, not_a_number})}}};
    for (const optimiser level : {optimiser::off, optimiser::on}) {
      std::string found = session(folder / "model.onnx", level).run(inputs).at(output).text();
      if (found.ends_with("-nan")) found.erase(found.size() - 4, 1);
      CHECK(found == answer);
    }
  }

  scratch_folder folder;
  onnx::ModelProto model;
  annotation<> scores{"Score", "SlotNames", {"", std::string("a\0\xFF", 3)}};
};

TEST_CASE_FIXTURE(
    exported, "annotations are written where ML.NET's reader looks, read, replaced and removed") {
  const onnx::NodeProto& carrier = *model.graph().node().rbegin();
  CHECK(carrier.name() == "mlnet.Score.SlotNames");
  CHECK(carrier.input(0) == "mlnet.Score.SlotNames");
  CHECK(carrier.attribute(0).name() == "keys_strings");
  CHECK(outputs().back() == "mlnet.Score.unusedOutput");
  CHECK(read_annotation(model, "Score") == scores);
  expect("mlnet.Score.unusedOutput", "-1");

  write_annotation(model,
                   annotation<std::string_view, 2>{"Score.output", slot_names, {"same", "same"}});
  write_annotation(model, annotation<std::int64_t>{"Score", "KeyValues", {7, 7, 9}});
  CHECK(read_annotation(model, "Score.output").items == names{"same", "same"});
  CHECK(read_annotation<std::int64_t>(model, "Score", key_values).items == shape{7, 7, 9});
  CHECK(list_annotations(model).size() == 2);
  CHECK(outputs().back() == "mlnet.Score.KeyValues.unusedOutput");
  expect("Score.output", "2 6 6 nan");

  CHECK(remove_annotation(model, "Score"));
  CHECK(!remove_annotation(model, "Score"));
  CHECK(remove_annotation(model, "Score", key_values));
  CHECK(outputs().size() == 4);
  CHECK(model.graph().initializer_size() == 2);
}

TEST_CASE_FIXTURE(exported, "a refused edit leaves the model as it was") {
  const std::string before = model.SerializeAsString();
  expect_error(errc::invalid_argument, "2 slots but the list has 1 name",
               [&] { write_annotation(model, {"Score", "SlotNames", {"a"}}); });
  expect_error(errc::invalid_argument, "dot",
               [&] { write_annotation(model, {"Score", "a.b", {"a"}}); });
  expect_error(errc::not_found, R"("Score SlotNames")", [&] { read_annotation(model, "Size"); });
  expect_error(errc::not_found, R"(choose from "Label", "Features", "Score", "Size")",
               [&] { select_outputs(model, {"Score", "Label0"}); });
  expect_error(errc::invalid_argument, "both be named",
               [&] { rename_outputs(model, {.map = {{"Score", "Label"}}}); });
  expect_error(errc::invalid_argument, "becomes -1, which does not fit uint32",
               [&] { recode_output(model, "Label", {.add = -1}); });
  expect_error(errc::invalid_argument, "300 does not fit int8",
               [&] { recode_output(model, "Score", {.map = {{1, 300}}, .type = int8}); });
  expect_error(errc::repeated_key, "twice",
               [&] { recode_output(model, "Label", {.map = {{1, 2}, {1.0, 3}}}); });
  expect_error(errc::invalid_argument, "share its annotations",
               [&] { rename_outputs(model, {.map = {{"Score", "Size"}}}); });
  expect_error(errc::invalid_argument, "SlotNames",
               [&] { write_annotation(model, {"Score", "slotnames", {"a"}}); });
  CHECK(model.SerializeAsString() == before);
}

TEST_CASE("an annotation brings the ML opset that it needs" * needs_runtime()) {
  for (const std::int64_t ml_opset : {0, 1, 4}) {
    for (const std::int64_t ir_version : {3, 9}) {
      graph_builder graph(ml_opset);
      if (ir_version == 3) graph.opset = ml_opset == 0 ? 8 : 9;
      graph.input("x", string);
      graph.op(ml_opset == 1 ? "ml.LabelEncoder" : "Identity", {"x"}, {}, "y");
      if (ml_opset == 1)
        *graph.last().add_attribute() = attr("classes_strings", texts({"a"})).proto;
      onnx::ModelProto model = graph.ending_in("y", ml_opset == 1 ? int64 : string);
      model.set_ir_version(ir_version);
      const tensors inputs{{"x", support::column_of<std::string>({"a", "b"})}};
      const tensor before = session(model).run(inputs).at("y");
      write_annotation(model, {"y", "SlotNames", {"a", "a"}});
      CHECK(model.opset_import(1).version() == std::max<std::int64_t>(ml_opset, 2));
      CHECK(session(model, optimiser::on).run(inputs).at("y") == before);
    }
  }
}

TEST_CASE_FIXTURE(exported, "select keeps what the chosen outputs need, and their annotations") {
  SUBCASE("through a subgraph and a function") {
    CHECK(select_outputs(model, {"Size"}).dropped_inputs == names{"Label"});
    CHECK(outputs() == names{"Size.output"});
    CHECK(ops_of(model) == "Mul If flip Identity");
    CHECK(model.metadata_props_size() == 1);
    expect("Size.output", "-2 -6 -6 nan");
  }
  SUBCASE("annotated") {
    select_outputs(model, {"Score", "Score.output"});
    CHECK(outputs() == names{"Score.output", "mlnet.Score.unusedOutput"});
    CHECK(read_annotation(model, "Score") == scores);
  }
  SUBCASE("without weights") {
    select_outputs(model, {"Label"});
    CHECK(model.graph().initializer_size() == 0);
    expect("Label.output", "2 0");
  }
}

// The output "y" of a model that reads "x", with ONNX Runtime's optimiser off and on.
void expect_y(const onnx::ModelProto& model, const tensor& x, const std::string& answer) {
  for (const optimiser level : {optimiser::off, optimiser::on})
    CHECK(session(model, level).run({{"x", x}}).at("y").text() == answer);
}

// Where a step stands. ONNX Runtime inlines a function, and a branch whose condition is constant.
enum class place : std::uint8_t { main_graph, branch, function };
using step = std::function<std::string(graph_builder&, const std::string&)>;

// Two steps from "x" to "y", with the tensor between them as a second output.
onnx::ModelProto two_steps(std::array<data_type, 3> types, std::array<step, 2> steps,
                           std::array<place, 2> places) {
  graph_builder graph(4);
  onnx::ModelProto functions;
  std::string current = graph.input("x", types[0]);
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const std::string name = at == 0 ? "middle" : "y";
    graph_builder body(4, name + "_");
    if (places[at] == place::main_graph) {
      graph.op("Identity", {steps[at](graph, current)}, {}, name);
    } else if (places[at] == place::branch) {
      body.output(steps[at](body, current), types[at + 1]);
      always(graph, body, name);
    } else {
      add_function(functions, name, body, steps[at](body, "in"));
      graph.call(name, current, name);
    }
    graph.output(current = name, types[at + 1]);
  }
  onnx::ModelProto model = graph.model();
  model.MergeFrom(functions);
  return model;
}

TEST_CASE("select lays no pair of steps open to ONNX Runtime's own rewrites" * needs_runtime()) {
  const step codes = [](graph_builder& graph, const std::string& x) {
    return graph.op("ml.LabelEncoder", {x},
                    {{"keys_strings", texts({"a"})},
                     {"values_int64s", ints({1})},
                     {"default_tensor", ints({7})}});
  };
  const step repeats = [](graph_builder& graph, const std::string& x) {
    return graph.encoder(x, ints({1, 1, 7}), ints({10, 20, 70, -1}));
  };
  const auto cast_to = [](data_type type) -> step {
    return [type](graph_builder& graph, const std::string& x) { return graph.cast(x, type); };
  };
  const auto expect_kept = [](onnx::ModelProto model, const tensor& x, const std::string& answer) {
    expect_y(model, x, answer);
    select_outputs(model, {"y"});
    expect_y(model, x, answer);
  };
  for (const place first : {place::main_graph, place::branch, place::function}) {
    for (const place second : {place::main_graph, place::branch, place::function}) {
      CAPTURE(first);
      CAPTURE(second);
      expect_kept(two_steps({string, int64, int64}, {codes, repeats}, {first, second}),
                  support::column_of<std::string>({"a", "unknown"}), "10 70");
      expect_kept(
          two_steps({float64, int64, boolean}, {cast_to(int64), cast_to(boolean)}, {first, second}),
          support::column_of<double>({0.5, 1.5}), "0 1");
    }
  }
}

TEST_CASE("no edit lets ONNX Runtime skip a Cast that it ran before" * needs_runtime()) {
  graph_builder graph;
  const std::string whole = graph.cast(graph.input("x", float64), int64);
  graph.op("Cast", {whole}, {{"to", boolean}}, "y");
  graph.output("y", boolean);
  const tensor x = support::column_of<double>({0.5, 1.5});
  onnx::ModelProto model;
  SUBCASE("select drops the other reader") {
    model = graph.ending_in(graph.op("Identity", {whole}), int64);
    expect_y(model, x, "0 1");
    CHECK(select_outputs(model, {"y"}).warnings.empty());
    CHECK(ops_of(model).ends_with("Size"));
  }
  SUBCASE("optimize removes the other reader") {
    const std::string other =
        graph.encoder(graph.cast(graph.op("Neg", {"x"}), string), texts({"a"}), ints({1, 0}));
    model = graph.ending_in(graph.op("Neg", {graph.pick(graph.concat({whole, other}), 1)}), int64);
    expect_y(model, x, "0 1");
    model = optimize_only(model).model;
  }
  expect_y(model, x, "0 1");
}

TEST_CASE("recode starts from the rounded column" * needs_runtime()) {
  graph_builder graph;
  graph.op("Cast", {graph.input("x", float64)}, {{"to", float32}}, "y");
  onnx::ModelProto model = graph.ending_in("y", float32);
  recode_output(model, "y", {.type = int16, .unchecked = true});
  expect_y(model, support::column_of<double>({0.9999999999}), "1");
}

TEST_CASE_FIXTURE(exported, "restore moves inner tensors aside, and never an input") {
  const rename_report report = rename_outputs(model, {.restore = true});
  CHECK(outputs() ==
        names{"Label.output", "Features.output", "Score", "Size", "mlnet.Score.unusedOutput"});
  CHECK(report.kept.at(0).reason == R"(an input is named "Label")");
  CHECK(report.echoes == names{"Features.output"});
  expect("Score", "2 6 6 nan");
  expect("Size", "-2 -6 -6 nan");
  rename_outputs(model, {.drop_echoes = true});
  CHECK(outputs().size() == 4);
}

TEST_CASE_FIXTURE(exported, "map swaps names, and annotations follow") {
  rename_outputs(model, {.map = {{"Score", "Size.output"},
                                 {"Size", "Score.output"},
                                 {"Label", "Truth"},
                                 {"Label.output", "Label"}}});
  CHECK(names_of(model.graph().input()) == names{"Truth", "Features"});
  CHECK(outputs() == names{"Label", "Features.output", "Size.output", "Score.output",
                           "mlnet.Size.unusedOutput"});
  CHECK(read_annotation(model, "Size").items == scores.items);
  expect("Size.output", "2 6 6 nan");
  expect("Label", "2 0");
}

TEST_CASE("counters are resolved by the graph") {
  graph_builder graph;
  graph.input("x", float32);
  for (const char* inner : {"F1", "A", "A1", "A9", "Layer", "z1", "Old"})
    graph.op("Neg", {"x"}, {}, inner);
  for (const auto& [from, to] : {std::pair{"F1", "F10"},
                                 {"A1", "A2"},
                                 {"Layer", "Layer3"},
                                 {"z1", "z2"},
                                 {"Old", "Old.onnx"},
                                 {"x", "top5"}}) {
    graph.output(graph.op("Identity", {from}, {}, to), float32);
  }
  onnx::ModelProto model = graph.model();
  CHECK(recode_output(model, "F1", {.type = float64}).checked);
  rename_outputs(model, {.restore = true});
  CHECK(names_of(model.graph().output()) == names{"F1", "A", "Layer3", "z2", "Old", "top5"});

  // G10 is the eleventh G, or the first G1.
  graph_builder unsure;
  unsure.input("G", float32);
  for (int counter = 0; counter < 10; ++counter)
    unsure.op("Neg", {"G"}, {}, "G" + std::to_string(counter));
  model = unsure.ending_in(unsure.op("Identity", {"G1"}, {}, "G10"), float32);
  CHECK(contains(rename_outputs(model, {.restore = true}).kept.at(0).reason, "ambiguous"));
}

TEST_CASE("recode knows the codes of several encoders, and the top of uint64" * needs_runtime()) {
  graph_builder graph;
  const std::string codes = graph.encoder(graph.input("x", string), texts({"a"}), ints({1, -1}));
  graph.output(graph.op("Identity", {graph.cast(graph.concat({codes, codes}), uint64)}, {}, "wide"),
               uint64);
  graph.output(graph.op("Identity", {graph.input("n", uint64)}, {}, "copy"), uint64);
  onnx::ModelProto model = graph.model();
  expect_error(errc::invalid_argument, "does not fit uint8",
               [&] { recode_output(model, "wide", {.type = uint8}); });
  recode_output(model, "copy", {.add = -1, .type = float64, .unchecked = true});
  const tensors inputs{{"x", support::column_of<std::string>({"a"})},
                       {"n", support::column_of<std::uint64_t>({1ULL << 63U})}};
  CHECK(session(model).run(inputs).at("copy").text() == "9223372036854775808");
}

TEST_CASE("recode knows the positions of an ArgMax, and the labels that they pick") {
  graph_builder graph;
  graph.op("ArgMax", {graph.input("x", float32, shape{-1, 3})}, {{"axis", 1}}, "best");
  graph.output("best", int64);
  onnx::ModelProto model =
      graph.ending_in(graph.op("Gather", {graph.list({5, 7, 300}), "best"}, {}, "label"), int64);
  expect_error(errc::invalid_argument, "300 does not fit int8",
               [&] { recode_output(model, "label", {.type = int8}); });
  CHECK(recode_output(model, "best", {.add = 1, .type = int8}).checked);
}

TEST_CASE("an output that is an input gets a name of its own" * needs_runtime()) {
  graph_builder graph;
  onnx::ModelProto model = graph.ending_in(graph.input("x", int64), int64);
  rename_outputs(model, {.map = {{"x", "y"}}});
  CHECK(session(model).run({{"x", support::column_of<std::int64_t>({4})}}).at("y").text() == "4");
}

TEST_CASE_FIXTURE(exported, "recode folds into an encoder, or adds nodes") {
  const recode_options nimbus{.add = -1, .map = {{0, not_a_number}}, .type = float64};
  SUBCASE("folded") {
    const int nodes = model.graph().node_size();
    CHECK(recode_output(model, "Label", nimbus).folded);
    CHECK(model.graph().node_size() < nodes);
    expect("Label.output", "1 nan");
  }
  SUBCASE("folded, with another reader") {
    labelfuse::detail::append_node(*model.mutable_graph(), "Identity", {"Label.output"}, "copy");
    labelfuse::detail::declare_tensor(*model.mutable_graph()->add_output(), "copy", uint32,
                                      {-1, 1});
    CHECK(recode_output(model, "Label", nimbus).folded);
    expect("Label.output", "1 nan");
    expect("copy", "2 0");
  }
  SUBCASE("added") {
    recode_options narrow{.add = 10, .map = {{not_a_number, -1}, {2, 6}}, .type = int16};
    expect_error(errc::invalid_argument, "may not fit int16",
                 [&] { recode_output(model, "Score", narrow); });
    narrow.unchecked = true;
    const recode_report report = recode_output(model, "Score", narrow);
    CHECK((!report.folded && !report.checked));
    expect("Score.output", "6 16 16 -1");
    expect("Size.output", "-2 -6 -6 nan");
    CHECK(read_annotation(model, "Score") == scores);
    recode_output(model, "Score", {.add = -1, .map = {{-1, not_a_number}}, .type = float32});
    expect("Score.output", "5 15 15 nan");
  }
}

}  // namespace
}  // namespace outputs_test
