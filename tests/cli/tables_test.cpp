// A deployed model's tables, by column: inspect, unzip, splice and detach.

#include "support/shell.hpp"

namespace tables_test {
namespace {

using namespace support;
using enum data_type;

// Two columns of one string matrix, into one-hots.
onnx::ModelProto one_hots() {
  graph_builder graph;
  graph.input("X", string, shape{-1, 2});
  const auto one_hot = [&](std::int64_t column, const names& words) {
    return graph.op("ml.OneHotEncoder", {graph.pick("X", column)},
                    {{"cats_strings", texts(words)}, {"zeros", 0}});
  };
  return graph.ending_in(
      graph.op("Concat", {one_hot(0, {"red", "=blue"}), one_hot(1, {"s", "m", "l"})},
               {{"axis", -1}}, "y"),
      float32);
}

TEST_CASE_FIXTURE(shell, "a one-hot is a table, which its column chooses") {
  labelfuse::save_model(one_hots(), folder / "m.onnx");
  const nlohmann::json summary = json("inspect m.onnx");
  CHECK(summary["encoders"].empty());
  CHECK(summary["one_hots"][1]["column"] == "X[1]");
  CHECK(contains(ok("lookup m.onnx --node 'X[1]' l"), "2"));
  fails(1, "lookup m.onnx --node 'X[2]' l", R"(a column from "X[0]", "X[1]")");
}

TEST_CASE_FIXTURE(shell,
                  "splice --replace reads what export wrote, and a one-hot keeps its width") {
  labelfuse::save_model(one_hots(), folder / "m.onnx");
  ok("export m.onnx --node 'X[0]' > t.csv");
  const nlohmann::json same = json("splice m.onnx t.csv --replace 'X[0]' -o n.onnx");
  CHECK((same["added"].empty() && same["removed"].empty() && same["changed"].empty()));
  folder.write("new.txt", "green\nred\n");
  const nlohmann::json report = json("splice m.onnx new.txt --replace 'X[0]' -o n.onnx");
  CHECK(report["added"] == nlohmann::json{"green"});
  CHECK(report["removed"] == nlohmann::json{"=blue"});
  CHECK(report["changed"] == nlohmann::json{"red"});
  if (has_runtime)
    CHECK(session(folder / "n.onnx").run({{"X", {{1, 2}, texts({"red", "l"})}}}).at("y") ==
          tensor{{1, 1, 5}, floats({0, 1, 0, 0, 1})});
  fails(1, "splice m.onnx new.txt --replace 'X[1]' -o no.onnx", "width cannot change");
  CHECK(!fs::exists(folder / "no.onnx"));
}

TEST_CASE_FIXTURE(
    shell,
    "splice --replace keeps the default, and refuses a value that a later step would fail on") {
  graph_builder graph;
  const std::string code =
      graph.encoder(graph.input("x", string), texts({"a", "b"}), ints({0, 1, 2}));
  labelfuse::save_model(
      graph.ending_in(graph.op("Gather", {graph.constant(floats({1, 2, 3}), {3}), code}), float32),
      folder / "m.onnx");
  folder.write("t.csv", "key,value\nb,0\n");
  CHECK(json("splice m.onnx t.csv --replace x -o n.onnx")["default"] == 2);
  CHECK(json("splice m.onnx --replace x --default 1 -o n.onnx")["default"] == 1);
  fails(1, "splice m.onnx --replace x --default 3 -o no.onnx", "indices 0 to 2");
  CHECK(!fs::exists(folder / "no.onnx"));
}

TEST_CASE_FIXTURE(shell, "splice gives a model of numbers strings at both ends" * needs_runtime()) {
  graph_builder graph(0);
  graph.input("x", int32);
  labelfuse::save_model(graph.ending_in(graph.op("Add", {"x", "x"}, {}, "y"), int32),
                        folder / "m.onnx");
  folder.write("in.csv", "size;code\nsmall;0\nlarge;1\n");
  folder.write("out.txt", "zero\none\ntwo\n");
  ok("splice m.onnx in.csv --before x -o m.onnx");
  ok("splice m.onnx out.txt --after y --default other -o m.onnx");
  CHECK(session(folder / "m.onnx")
            .run({{"x", column_of<std::string>({"large", "small", "?"})}})
            .at("y") == column_of<std::string>({"two", "zero", "other"}));
  CHECK(labelfuse::check(load(folder / "m.onnx")).empty());
  fails(1, "splice m.onnx in.csv --before z -o no.onnx", R"(choose from "x")");
}

TEST_CASE("a spliced table fuses with the encoder that it meets") {
  graph_builder graph;
  onnx::ModelProto model = graph.ending_in(
      graph.encoder(graph.input("x", int64), ints({0, 1}), ints({5, 6, 7}), "y"), int64);
  labelfuse::splice_before(model, "x", labelfuse::any_encoder({"a", "b"}, {1, 0}, -1));
  labelfuse::splice_after(model, "y", labelfuse::any_encoder({6, 7}, {"six", "seven"}, "none"));
  CHECK(ops_of(model) == "LabelEncoder");
  CHECK(labelfuse::find_encoder(model, "x").apply({"a", "b", "c"}) ==
        labelfuse::any_column{"six", "none", "seven"});
}

TEST_CASE_FIXTURE(shell, "unzip gives the tensor under the same name" * needs_runtime()) {
  graph_builder graph;
  graph.op("ml.ZipMap", {graph.op("Neg", {graph.input("x", float32, shape{-1, 2})})},
           {{"classlabels_strings", texts({"yes", "no"})}}, "p");
  onnx::ValueInfoProto& output = *graph.graph.add_output();
  output.set_name("p");
  auto& map =
      *output.mutable_type()->mutable_sequence_type()->mutable_elem_type()->mutable_map_type();
  map.set_key_type(onnx::TensorProto::STRING);
  map.mutable_value_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
  labelfuse::save_model(graph.model(), folder / "m.onnx");
  CHECK(contains(ok("inspect m.onnx"), "sequence<map<string,float>>"));
  CHECK(contains(out, "unzip"));
  CHECK(contains(ok("unzip m.onnx --slot-names -o m.onnx"), R"("yes", "no")"));
  CHECK(labelfuse::read_annotation(load(folder / "m.onnx"), "p").items == names{"yes", "no"});
  CHECK(session(folder / "m.onnx").run({{"x", {{1, 2}, floats({1, 2})}}}).at("p") ==
        tensor{{1, 2}, floats({-1, -2})});
}

TEST_CASE_FIXTURE(
    shell, "columns that are no identifiers, or that clash, stay data in a detached header") {
  graph_builder graph;
  names codes;
  for (const char* column : {"a b", "a_b", "int", "*/ \"\n"})
    codes.push_back(graph.encoder(graph.input(column, string), texts({"k"}), ints({1, 0})));
  labelfuse::save_model(graph.ending_in(graph.concat(codes), int64), folder / "m.onnx");
  CHECK(json("detach m.onnx -o rest.onnx --header t.hpp --name tables")["tables"].size() == 4);
  CHECK(std::system((LABELFUSE_COMPILE " -fsyntax-only -x c++ /dev/null -include " +
                     (folder / "t.hpp").string())
                        .c_str()) == 0);
  fails(1, "detach m.onnx -o no.onnx --header no.hpp --name 1x", "identifier");
  CHECK(!fs::exists(folder / "no.onnx"));
}

TEST_CASE_FIXTURE(shell, "detach gives the hints of optimize") {
  graph_builder graph;
  const std::string codes = graph.encoder(graph.input("x", string), texts({"k"}), ints({1, 0}));
  graph.output(codes, int64);
  labelfuse::save_model(graph.ending_in(graph.op("Neg", {codes}), int64), folder / "m.onnx");
  CHECK(contains(ok("detach m.onnx -o rest.onnx"), "select --keep"));
  CHECK(json("detach m.onnx -o rest.onnx")["declined"] ==
        json("optimize m.onnx -o fused.onnx")["declined"]);
}

void expect_same_in_two_parts(const onnx::ModelProto& original) {
  onnx::ModelProto rest = original;
  const labelfuse::detach_report report = labelfuse::detach_tables(rest);
  if (report.tables.empty()) return;
  const session whole(original);
  for (const double unknown : {0.0, 0.2}) {
    tensors inputs = sample_inputs(original, 40, unknown, 1);
    const auto expected = unless_it_fails([&] { return whole.run(inputs); });
    inputs.merge(session(report.front).run(inputs));
    const auto actual = unless_it_fails([&] { return session(rest).run(inputs); });
    REQUIRE(actual.has_value() == expected.has_value());
    if (expected && actual) expect_equal(*expected, *actual);
  }
}

// Each table is put back as it was, and the answers must stay.
void expect_same_after_replacing(const onnx::ModelProto& original) {
  onnx::ModelProto model = original;
  for (const labelfuse::table_info& each : labelfuse::inspect(original).tables) {
    if (!each.column.empty())
      CHECK(labelfuse::replace_table(model, each.name, {.entries = each.table}).changed.size() ==
            0);
  }
  const tensors inputs = sample_inputs(original, 20, 0, 1);
  expect_equal(session(original).run(inputs), session(model).run(inputs));
}

TEST_CASE("real models keep their bits through detach and replace, before and after optimize" *
          needs_runtime()) {
  std::vector<fs::path> files{LABELFUSE_DEMO_MODEL};
  for (const fs::path& root : {corpus(), pipelines()}) {
    for (const char* part : {".", "public", "one_hot"}) {
      if (!root.empty() && fs::exists(root / part))
        std::ranges::copy(models_in(root / part), std::back_inserter(files));
    }
  }
  for (const fs::path& file : files) {
    INFO(file.string());
    if (!unless_it_fails([&] { return session(file); })) continue;
    onnx::ModelProto model = load(file);
    for (const bool is_optimised : {false, true}) {
      if (is_optimised) labelfuse::optimize(model);
      expect_same_in_two_parts(model);
      if (labelfuse::inspect(model).tables.size() < 10) expect_same_after_replacing(model);
    }
  }
}

}  // namespace
}  // namespace tables_test
