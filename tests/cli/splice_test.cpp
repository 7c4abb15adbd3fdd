// Edits of a vocabulary: aliases, unknown keys, split, and the notes of fused tables.

#include "labelfuse/ir/table_note.hpp"
#include "support/shell.hpp"

namespace splice_test {
namespace {

using namespace support;
using enum data_type;
using labelfuse::any_encoder;

std::string answers(const onnx::ModelProto& model, const names& words) {
  return session(model).run({{"x", column_of(words)}}).begin()->second.text();
}

onnx::ModelProto strict_one_hot() {
  graph_builder graph;
  graph.op("ml.OneHotEncoder", {graph.input("x", string)},
           {{"cats_strings", texts({"red", "other"})}, {"zeros", 0}}, "y");
  graph.last().set_name("hot");
  return graph.ending_in("y", float32);
}

TEST_CASE_FIXTURE(shell,
                  "a one-hot gets aliases, and another answer to unknown keys" * needs_runtime()) {
  labelfuse::save_model(strict_one_hot(), folder / "m.onnx");
  const auto edited = [&](const names& words) { return answers(load(folder / "n.onnx"), words); };
  CHECK(json("splice m.onnx --replace x --unknown zeros -o n.onnx")["unknown"] == "zeros");
  CHECK(edited({"?", "red"}) == "0 0 1 0");
  folder.write("named.csv", "alias,category\ncrimson,red\n");
  folder.write("placed.csv", "key,value\nmisc,1\n");
  CHECK(json("splice m.onnx named.csv --replace hot --add -o n.onnx")["added"] ==
        nlohmann::json{"crimson"});
  CHECK_THROWS(edited({"?"}));
  CHECK(contains(ok("splice n.onnx named.csv --replace hot --add -o n.onnx"), "give an error"));
  ok("splice n.onnx placed.csv --replace hot --add --unknown-as other -o n.onnx");
  CHECK(err.empty());
  CHECK(edited({"crimson", "misc", "?", "red"}) == "1 0 0 1 0 1 1 0");
  ok("splice n.onnx --replace x --unknown zeros -o n.onnx");
  CHECK(edited({"crimson", "?"}) == "1 0 0 0");
  ok("splice n.onnx --replace x --unknown error -o n.onnx");
  CHECK_THROWS(edited({"?"}));

  folder.write("lost.csv", "key,value\ncrimson,rde\n");
  folder.write("wide.csv", "key,value\nteal,2\n");
  folder.write("bare.txt", "teal\n");
  fails(1, "splice m.onnx lost.csv --replace x --add -o no.onnx", R"(from "red", "other")");
  fails(1, "splice m.onnx --replace x --unknown-as rde -o no.onnx", R"(from "red", "other")");
  fails(1, "splice m.onnx wide.csv --replace x --add -o no.onnx", "from 0 to 1");
  fails(1, "splice m.onnx bare.txt --replace x --add -o no.onnx", "--base");
  fails(2, "splice m.onnx --replace x --unknown ignore -o no.onnx", "error,zeros");
  fails(1, "splice demo.onnx --replace colour --unknown zeros -o no.onnx", "--unknown-as");
  CHECK(!fs::exists(folder / "no.onnx"));
}

TEST_CASE("a one-hot of floats still truncates them after an alias" * needs_runtime()) {
  graph_builder graph;
  onnx::ModelProto model = graph.ending_in(
      graph.op("ml.OneHotEncoder", {graph.input("x", float32)}, {{"cats_int64s", ints({1, 2})}}),
      float32);
  labelfuse::replace_table(model, "x",
                           {.entries = any_encoder({7}, {1}, -1), .add = true, .aliases = false});
  CHECK(session(model).run({{"x", column_of<float>({1.5F, 7, 9})}}).begin()->second.text() ==
        "1 0 0 1 0 0");
}

TEST_CASE("a table before an embedding is checked, and unknown keys read no known row" *
          needs_runtime()) {
  const auto embedding = [](std::int64_t offset) {
    graph_builder graph;
    std::string index = graph.input("x", int64);
    if (offset != 0) index = graph.op("Add", {index, graph.constant(ints({offset}))});
    return graph.ending_in(
        graph.op("Gather", {graph.constant(floats({1, 2, 3, 4, 5, 6}), {3, 2}), index}), float32);
  };
  const any_encoder words({"a", "b"}, {1, 2}, -1);
  onnx::ModelProto model = embedding(0);
  expect_error(labelfuse::errc::invalid_argument, "indices 0 to 2",
               [&] { labelfuse::splice_before(model, "x", any_encoder({"a"}, {3}, 0)); });
  expect_error(labelfuse::errc::invalid_argument, "indices 0 to 2",
               [&] { labelfuse::splice_before(model, "x", words, {.fallback = 3}); });
  CHECK((model.SerializeAsString() == embedding(0).SerializeAsString()));
  CHECK(contains(labelfuse::splice_before(model, "x", words).warnings.at(0), "row of zeros"));
  CHECK(answers(model, {"b", "?"}) == "5 6 0 0");
  model = embedding(0);
  CHECK(labelfuse::splice_before(model, "x", words, {.fallback = -1}).warnings.empty());
  CHECK(answers(model, {"?"}) == "5 6");
  model = embedding(-1);
  expect_error(labelfuse::errc::invalid_argument, "--default",
               [&] { labelfuse::splice_before(model, "x", words); });
}

TEST_CASE_FIXTURE(shell, "split puts the columns where the matrix was" * needs_runtime()) {
  graph_builder graph;
  graph.input("first", float32);
  graph.input("X", float32, shape{-1, 3});
  graph.graph.mutable_input(1)
      ->mutable_type()
      ->mutable_tensor_type()
      ->mutable_shape()
      ->mutable_dim(0)
      ->set_dim_param("rows");
  graph.input("last", float32);
  graph.op("Neg", {"X"}, {}, "inner");
  labelfuse::save_model(graph.ending_in(graph.op("Neg", {"inner"}, {}, "y"), float32),
                        folder / "m.onnx");
  folder.write("t.txt", "p\nq\n");
  fails(1, "splice m.onnx t.txt --before X --default 9 -o no.onnx", "--every-column");
  fails(1, "splice m.onnx t.txt --before X --every-column -o no.onnx", "acts as the known value 0");
  ok("splice m.onnx t.txt --before X --every-column --default 9 -o n.onnx");
  ok("split m.onnx --input X --names a inner c -o n.onnx");
  ok("splice n.onnx t.txt --before inner --default 9 -o n.onnx");
  CHECK(err.empty());
  const onnx::ModelProto model = load(folder / "n.onnx");
  CHECK(names_of(model.graph().input()) == names{"first", "a", "inner", "c", "last"});
  CHECK(model.graph().input(3).type().tensor_type().shape().dim(0).dim_param() == "rows");
  const tensor numbers = column_of<float>({5, 6});
  CHECK(session(model)
            .run({{"first", numbers},
                  {"a", numbers},
                  {"c", column_of<float>({7, 8})},
                  {"last", numbers},
                  {"inner", column_of<std::string>({"q", "?"})}})
            .at("y")
            .text() == "5 1 7 6 9 8");
  fails(1, "split m.onnx --input Z --names a -o no.onnx", R"(from "first", "X", "last")");
  fails(1, "split m.onnx --input X --names a b -o no.onnx", "has 3 columns");
  fails(1, "split m.onnx --input X --names a b a -o no.onnx", "twice");
  fails(1, "split m.onnx --input X --names a b last -o no.onnx", "already has an input");
  fails(1, "split m.onnx --input X --names a b y -o no.onnx", "already has an output");
  CHECK(!fs::exists(folder / "no.onnx"));
}

TEST_CASE("a fused table notes its steps and dropped keys, beside the user's text") {
  graph_builder graph;
  const std::string found =
      graph.encoder(graph.input("x", string), texts({"a", "b", "c"}), floats({1, 2, 3, 3}));
  graph.last().set_doc_string("by Ann");
  onnx::ModelProto model =
      optimize_checked(
          graph.ending_in(graph.op("Mul", {found, graph.constant(floats({2}))}, {}, "y"), float32))
          .model;
  CHECK(model.graph().node(0).doc_string() == "by Ann\nlabelfuse note 1: holds Mul; dropped 1");
  labelfuse::splice_after(model, "y", any_encoder({2.0F}, {5.0F}, 0.0F));
  CHECK(optimize_checked(model).model.graph().node(0).doc_string() ==
        "by Ann\nlabelfuse note 1: holds LabelEncoder Mul; dropped 2");
}

TEST_CASE("so does a one-hot that loses categories, or becomes a table") {
  for (const bool picks : {false, true}) {
    graph_builder graph;
    names words;
    for (int at = 0; at < 200; ++at) words.push_back("k" + std::to_string(at));
    std::string matrix =
        graph.op("ml.OneHotEncoder", {graph.input("x", string)}, {{"cats_strings", texts(words)}});
    graph.last().set_doc_string("by Ann");
    matrix = graph.op("Reshape", {matrix, graph.list({-1, 200})});
    const std::string end =
        picks ? graph.op("Gather", {matrix, graph.list({3, 9})}, {{"axis", 1}})
              : graph.stumps(matrix, {{3, "BRANCH_LEQ", 0.5F}, {9, "BRANCH_LEQ", 0.5F}});
    const auto note = labelfuse::detail::read_note(
        optimize_checked(graph.ending_in(end, float32)).model.graph().node(0).doc_string());
    CHECK(note.dropped == 198);
    CHECK(note.other_text == "by Ann");
    CHECK(note.steps.contains("TreeEnsembleRegressor") == !picks);
  }
}

TEST_CASE_FIXTURE(shell, "a fused table takes aliases, and no new values" * needs_runtime()) {
  graph_builder graph;
  const std::string found =
      graph.encoder(graph.input("x", string), texts({"a", "b", "c"}), floats({1, 2, 3, 3}));
  labelfuse::save_model(
      graph.ending_in(graph.op("Mul", {found, graph.constant(floats({2}))}, {}, "y"), float32),
      folder / "m.onnx");
  ok("optimize m.onnx -o fused.onnx");
  folder.write("value.csv", "key,value\nd,5\n");
  folder.write("alias.csv", "key,value\nd,b\n");
  for (const std::string edit : {"value.csv", "value.csv --add", "--default 5", "--unknown-as a"}) {
    ok("splice m.onnx " + edit + " --replace x -o n.onnx");
    fails(1, "splice fused.onnx " + edit + " --replace x -o no.onnx", "as it was exported");
  }
  ok("splice fused.onnx alias.csv --add --replace x -o n.onnx");
  CHECK(answers(load(folder / "n.onnx"), {"d", "c", "a"}) == "4 6 2");
  ok("detach m.onnx -o n.onnx --header t.hpp --name t");
  CHECK(err.empty());
  ok("detach fused.onnx -o n.onnx --header t.hpp --name t");
  CHECK(contains(err, "as it was exported"));
}

TEST_CASE_FIXTURE(shell, "an added value that could be an old key is refused" * needs_runtime()) {
  graph_builder graph;
  labelfuse::save_model(graph.ending_in(graph.encoder(graph.input("x", string),
                                                      texts({"01067", "nan"}), floats({1, 2, 3})),
                                        float32),
                        folder / "m.onnx");
  const std::string edit = "splice m.onnx t.csv --replace x --add -o n.onnx";
  for (const auto& [value, as_alias, as_value] :
       {std::tuple("01067", "1", "1067"), {"nan", "2", "nan"}}) {
    folder.write("t.csv", std::string("key,value\nnew,") + value + '\n');
    fails(1, edit, "--aliases");
    ok(edit + " --aliases");
    CHECK(answers(load(folder / "n.onnx"), {"new"}) == as_alias);
    ok(edit + " --no-aliases");
    CHECK(answers(load(folder / "n.onnx"), {"new"}) == as_value);
  }
  for (const std::string rows : {"new,5\nnewer,6\n", "new,nan\n"}) {
    folder.write("t.csv", rows);
    fails(1, edit, "--no-header");
  }

  graph_builder sizes;
  onnx::ModelProto model = sizes.ending_in(
      sizes.op("ml.OneHotEncoder", {sizes.input("x", int64)}, {{"cats_int64s", ints({1, 2, 3})}}),
      float32);
  labelfuse::replace_options change{.entries = any_encoder({4}, {2}, -1), .add = true};
  expect_error(labelfuse::errc::invalid_argument, "could be a position",
               [&] { labelfuse::replace_table(model, "x", change); });
  change.aliases = true;
  labelfuse::replace_table(model, "x", change);
  CHECK(session(model).run({{"x", column_of<std::int64_t>({4})}}).begin()->second.text() ==
        "0 1 0");
}

TEST_CASE("a default that nobody chose never acts as a known key") {
  const auto refuses = [](data_type type, std::string_view cause, const auto& make_rest) {
    graph_builder graph;
    onnx::ModelProto model = graph.ending_in(make_rest(graph, graph.input("x", type)), type);
    const any_encoder words({"a", "b"}, {0, 1}, -1);
    expect_error(labelfuse::errc::invalid_argument, cause,
                 [&] { labelfuse::splice_before(model, "x", words); });
    CHECK(labelfuse::splice_before(model, "x", words, {.fallback = 7}).warnings.empty());
  };
  refuses(int64, "acts as the known value 1",
          [](graph_builder& graph, const std::string& x) { return graph.op("Abs", {x}); });
  refuses(float32, "such as nan", [](graph_builder& graph, const std::string& x) {
    return graph.stumps(x, {{0, "BRANCH_LEQ", 0.5F}});
  });
}

TEST_CASE("the tables of a header share the keys and index of one vocabulary") {
  graph_builder graph;
  const auto look_up = [&](const std::string& column, const raw_column& outcomes) {
    return graph.encoder(graph.input(column, string), texts({"osl", "lhr"}), outcomes);
  };
  graph.op("Add", {look_up("from", floats({1, 2, 0})), look_up("to", floats({3, 4, 0}))}, {}, "y");
  onnx::ModelProto model = graph.ending_in("y", float32);
  const std::string header = labelfuse::generate_header(labelfuse::detach_tables(model), "trip");
  CHECK(contains(header, "auto from = "));
  CHECK(contains(header, "auto to = "));
  for (const char* array : {" keys[]", " entries[]"}) {
    CHECK(contains(header, array));
    CHECK(header.find(array) == header.rfind(array));
  }
}

TEST_CASE_FIXTURE(shell, "ML.NET's numeric classes name the slots of Score") {
  graph_builder graph;
  graph.op("Softmax", {graph.input("x", float32, shape{-1, 3})}, {}, "Score.output");
  graph.output("Score.output", float32, shape{-1, 3});
  const std::string key = graph.op(
      "Add", {graph.op("ArgMax", {"Score.output"}, {{"axis", 1}}), graph.constant(ints({1}))});
  graph.encoder(graph.cast(graph.cast(key, uint32), int64), ints({1, 2, 3}),
                floats({20, 0.5F, 7, 0}), "PredictedLabel.output");
  labelfuse::save_model(graph.ending_in("PredictedLabel.output", float32), folder / "m.onnx");
  CHECK(ok("annotations m.onnx --column Score") == "20\n0.5\n7\n");
  ok("rename m.onnx --restore -o m.onnx");
  ok("optimize m.onnx -o m.onnx");
  CHECK(ok("annotations m.onnx --column Score") == "20\n0.5\n7\n");
}

}  // namespace
}  // namespace splice_test
