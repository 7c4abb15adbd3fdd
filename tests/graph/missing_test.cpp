// What a null means, and that the predictor and the edits keep to it.

#include "labelfuse/graph/missing.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "labelfuse/graph/columns.hpp"
#include "labelfuse/graph/compile.hpp"
#include "labelfuse/graph/outputs.hpp"
#include "labelfuse/graph/tables.hpp"
#include "support/errors.hpp"
#include "support/expect.hpp"

namespace missing_test {
namespace {

using namespace support;
using labelfuse::errc;
using labelfuse::input_items;
using labelfuse::on_missing;
using labelfuse::output_items;

// The keys give 1, 2, ..., and an unknown value gives 9.
std::string scored(graph_builder& graph, const std::string& from, const raw_column& keys,
                   const std::string& output = {}) {
  std::vector<float> values;
  while (values.size() < keys.size()) values.push_back(static_cast<float>(values.size() + 1));
  values.push_back(9);
  return graph.encoder(from, keys, floats(values), output);
}

onnx::ModelProto table_of(const raw_column& keys) {
  graph_builder graph;
  scored(graph, graph.input("x", keys.type), keys, "y");
  return graph.ending_in("y", data_type::float32);
}

// As skl2onnx writes an imputer of strings.
onnx::ModelProto imputing(const std::string& marker) {
  graph_builder graph;
  const std::string x = graph.input("x", data_type::string);
  const std::string test =
      graph.cast(graph.encoder(x, texts({marker}), ints({1, 0})), data_type::boolean);
  scored(graph, graph.op("Where", {test, graph.constant(texts({"b"})), x}),
         texts({"nan", "b", "None"}), "y");
  return graph.ending_in("y", data_type::float32);
}

float answer(const labelfuse::predictor& compiled, const input_items& given) {
  std::array<float, 1> got{};
  compiled.run(1, std::array{given}, std::array<output_items, 1>{got});
  return got[0];
}

float of_null(const labelfuse::predictor& compiled) {
  const std::array<std::string_view, 1> none{};
  const std::array<std::uint8_t, 1> yes{1};
  const data_type type = compiled.inputs()[0].type;
  return answer(compiled,
                {type, none.data(), 1, std::span(yes).first(type == data_type::string ? 0 : 1)});
}

float of_null(const onnx::ModelProto& model, const labelfuse::missing_choices& stated = {}) {
  return of_null(labelfuse::compile(model, {.missing = stated}));
}

TEST_CASE("a null is the imputer's marker, or else the key nan, or else unknown") {
  CHECK(of_null(imputing("?")) == 2);
  CHECK(of_null(table_of(texts({"None", "a", "nan"}))) == 3);
  CHECK(of_null(table_of(texts({"a", ""}))) == 9);
  CHECK(of_null(table_of(ints({0, -1, -2}))) == 9);
  CHECK(labelfuse::find_column(imputing("?"), "x").missing.value == labelfuse::any_value("?"));
  const auto compiled = labelfuse::compile(table_of(texts({"nan", ""})));
  CHECK(answer(compiled, std::array{std::string_view("")}) == 2);
  CHECK(compiled.run({{""}})[0][0].as<float>() == 2);
}

TEST_CASE("a key that may be a real category refuses a null, until the choice is stated") {
  for (const char* key : {"None", "<NA>"}) {
    const onnx::ModelProto model = table_of(texts({"a", key}));
    expect_error(errc::invalid_argument, R"(row 0, whose "x" is missing: its key)",
                 [&] { of_null(model); });
    CHECK(answer(labelfuse::compile(model), std::array{std::string_view(key)}) == 2);
    CHECK(of_null(model, {{"x", key}}) == 2);
    CHECK(of_null(model, {{"x", std::nullopt}}) == 9);
    const auto stated = labelfuse::compile(model, {.missing = {{"x", "a"}}});
    CHECK(of_null(labelfuse::predictor::from_bytes(stated.to_bytes())) == 1);
  }
  expect_error(errc::not_found, "no column \"z\"", [] { of_null(imputing("?"), {{"z", "a"}}); });
  expect_error(errc::invalid_argument, "no int64",
               [] { of_null(table_of(ints({1})), {{"x", "a"}}); });
}

TEST_CASE("an integer that is used as a number refuses a null, unless it is imputed") {
  graph_builder graph;
  const std::string x = graph.input("x", data_type::int64);
  graph.op("Add", {scored(graph, x, ints({4})), graph.cast(x, data_type::float32)}, {}, "y");
  const onnx::ModelProto model = graph.ending_in("y", data_type::float32);
  expect_error(errc::invalid_argument, "takes it as a number", [&] { of_null(model); });
  CHECK(of_null(model, {{"x", 4}}) == 5);

  graph_builder other;
  const std::string filled =
      other.op("ml.Imputer", {other.input("x", data_type::int64)},
               {{"imputed_value_int64s", ints({40})}, {"replaced_value_int64", -7}});
  other.op("Cast", {filled}, {{"to", data_type::float32}}, "y");
  CHECK(of_null(other.ending_in("y", data_type::float32)) == 40);
}

TEST_CASE("a null among booleans is neither of them, and NaN may be stated") {
  graph_builder graph;
  scored(graph, graph.cast(graph.input("x", data_type::boolean), data_type::int64), ints({0, 1}),
         "y");
  CHECK(of_null(graph.ending_in("y", data_type::float32)) == 9);
  const auto stated = labelfuse::compile(table_of(floats({0.5F})), {.missing = {{"x", 0.5}}});
  CHECK(answer(stated, std::array{std::nanf("")}) == 1);
}

onnx::ModelProto matrix_model() {
  graph_builder graph;
  const std::string x = graph.input("X", data_type::string, shape{-1, 2});
  scored(graph, graph.pick(x, 0), texts({"a", "nan"}), "y");
  scored(graph, graph.pick(x, 1), texts({"None"}), "z");
  graph.output("y", data_type::float32);
  return graph.ending_in("z", data_type::float32);
}

TEST_CASE("each column of a matrix has its own rule") {
  CHECK(labelfuse::missing_rules(matrix_model()).at("X")[1].kind == on_missing::error);
  const auto compiled = labelfuse::compile(matrix_model(), {.missing = {{"X[1]", "None"}}});
  std::array<float, 2> y{};
  std::array<float, 2> z{};
  const std::array<std::string_view, 4> rows{"a", "b", {}, {}};
  compiled.run(2, std::array<input_items, 1>{rows}, std::array<output_items, 2>{y, z});
  CHECK(y == std::array{1.0F, 2.0F});
  CHECK(z == std::array{9.0F, 1.0F});
}

TEST_CASE("a stated value that is no key of the column is refused") {
  const auto expect_no_key = [](onnx::ModelProto model, const labelfuse::missing_choices& stated) {
    expect_error(errc::invalid_argument, "none of its keys",
                 [&] { labelfuse::record_missing(model, stated); });
    CHECK(model.metadata_props().empty());
  };
  expect_no_key(table_of(texts({"Oslo"})), {{"x", "oslo"}});
  expect_no_key(table_of(ints({1})), {{"x", 2}});
  expect_no_key(table_of(floats({0.5F})), {{"x", 1.5}});
  expect_no_key(imputing("?"), {{"x", "!"}});
  expect_no_key(matrix_model(), {{"X[0]", "None"}});
  expect_no_key(matrix_model(), {{"X", "typo"}});
  CHECK(of_null(imputing("?"), {{"x", "?"}}) == 2);
  CHECK(of_null(table_of(floats({0.5F})), {{"x", "nan"}}) == 9);
  CHECK_NOTHROW(labelfuse::compile(matrix_model(), {.missing = {{"X", "None"}}}));

  graph_builder compared;
  compared.op("Equal", {compared.input("x", data_type::string), compared.constant(texts({"a"}))},
              {}, "y");
  onnx::ModelProto model = compared.ending_in("y", data_type::boolean);
  expect_no_key(model, {{"x", "b"}});
  CHECK_NOTHROW(labelfuse::record_missing(model, {{"x", "a"}}));
}

TEST_CASE("a stated value need be no key if it is used as a number, or keys were dropped") {
  graph_builder graph;
  const std::string x = graph.input("x", data_type::float32);
  graph.op("Add", {scored(graph, x, floats({4})), x}, {}, "y");
  CHECK(of_null(graph.ending_in("y", data_type::float32), {{"x", 7}}) == 16);

  graph_builder other;
  other.encoder(other.input("x", data_type::string), texts({"a", "b"}), floats({1, 9, 9}), "y");
  onnx::ModelProto fused = other.ending_in("y", data_type::float32);
  REQUIRE(labelfuse::optimize(fused).after.entries == 1);
  CHECK(of_null(fused, {{"x", "b"}}) == 9);
}

TEST_CASE("the meaning of a null outlives edits") {
  onnx::ModelProto fused = imputing("?");
  labelfuse::optimize(fused);
  CHECK(of_null(fused) == 2);

  onnx::ModelProto model = matrix_model();
  labelfuse::record_missing(model, {{"X[1]", "None"}});
  labelfuse::split_input(model, "X", {"a", "b"});
  labelfuse::rename_outputs(model, {.map = {{"b", "c"}}});
  labelfuse::select_outputs(model, {"z"});
  labelfuse::optimize(model);
  CHECK(labelfuse::missing_rules(model).at("c")[0].value == labelfuse::any_value("None"));
}

TEST_CASE("a null still counts as the key nan once optimize has dropped that") {
  graph_builder graph;
  graph.encoder(graph.input("x", data_type::string), texts({"nan", "None", "a"}),
                floats({9, 2, 9, 9}), "y");
  onnx::ModelProto model = graph.ending_in("y", data_type::float32);
  CHECK(labelfuse::optimize(model).after.entries == 1);
  CHECK(of_null(model) == 9);
}

TEST_CASE("so it does where the key None is in another table, or is compared with") {
  for (const bool is_compared : {false, true}) {
    graph_builder graph;
    const std::string x = graph.input("x", data_type::string);
    const std::string first = graph.encoder(x, texts({"nan", "a"}), floats({9, 1, 9}));
    const std::string second =
        is_compared ? graph.cast(graph.op("Equal", {x, graph.constant(texts({"None"}))}),
                                 data_type::float32)
                    : graph.encoder(x, texts({"None"}), floats({1, 0}));
    graph.op("Add", {graph.op("Sqrt", {first}), second}, {}, "y");
    onnx::ModelProto model = graph.ending_in("y", data_type::float32);
    CHECK(of_null(model) == 3);
    labelfuse::optimize(model);
    CHECK(model.metadata_props_size() == 1);
    CHECK(of_null(model) == 3);
  }
}

TEST_CASE("so it does where nan is a category that no tree tests") {
  graph_builder graph;
  std::vector<std::string> categories{"None", "nan"};
  while (categories.size() < 300) categories.push_back(std::to_string(categories.size()));
  const std::string hot =
      graph.op("ml.OneHotEncoder", {graph.input("x", data_type::string, shape{-1})},
               {{"cats_strings", labelfuse::detail::column_of(categories)}});
  onnx::ModelProto model =
      graph.ending_in(graph.stumps(hot, {{0, "BRANCH_LEQ", 0.5F}}), data_type::float32);
  const float before = of_null(model);
  labelfuse::optimize(model);
  CHECK(model.metadata_props_size() == 1);
  CHECK(of_null(model) == before);
}

TEST_CASE("the tables that detach takes out still impute a null") {
  onnx::ModelProto model = imputing("?");
  CHECK(of_null(labelfuse::detach_tables(model).front) == 2);
}

TEST_CASE("a value that was recorded for nulls is no key of a table that goes before it") {
  onnx::ModelProto model = table_of(texts({"a", "b"}));
  labelfuse::record_missing(model, {{"x", "b"}});
  labelfuse::splice_before(model, "x", labelfuse::any_encoder({"b", "nan"}, {"a", "b"}, "?"),
                           {.fallback = "?"});
  CHECK(of_null(model) == 2);
}

TEST_CASE("a string that a column is compared with counts as a key") {
  const auto comparing = [](const std::string& text) {
    graph_builder graph;
    graph.op(
        "Cast",
        {graph.op("Equal", {graph.input("x", data_type::string), graph.constant(texts({text}))})},
        {{"to", data_type::float32}}, "y");
    return graph.ending_in("y", data_type::float32);
  };
  CHECK(of_null(comparing("")) == 0);
  CHECK(of_null(comparing("nan")) == 1);
  expect_error(errc::invalid_argument, "a real category", [&] { of_null(comparing("None")); });
}

TEST_CASE("a null that is stated to be unknown is not the key NaN") {
  graph_builder graph(4);
  scored(graph, graph.input("x", data_type::float32), floats({-1, not_a_number}), "y");
  const onnx::ModelProto model = graph.ending_in("y", data_type::float32);
  CHECK(of_null(model) == 2);
  CHECK(of_null(model, {{"x", std::nullopt}}) == 9);
}

TEST_CASE("a choice finds its column as data does") {
  graph_builder graph;
  scored(graph, graph.input("roof_type", data_type::string), texts({"a", "None"}), "y");
  CHECK(of_null(graph.ending_in("y", data_type::float32), {{"Roof type", "None"}}) == 2);
}

TEST_CASE("a record in format 1 is read, and a later one refuses nulls") {
  const auto with = [](const char* key, const char* meaning) {
    onnx::ModelProto model = table_of(texts({"nan", "no one"}));
    auto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(meaning);
    return model;
  };
  CHECK(of_null(with("labelfuse missing 1: x", "string no one")) == 2);
  CHECK(of_null(with("labelfuse missing 1: x", "unknown")) == 9);
  expect_error(errc::invalid_argument, "later release",
               [&] { of_null(with("labelfuse missing 2: x", "")); });
}

TEST_CASE("an input that no wanted output needs may be left out") {
  graph_builder graph;
  graph.op("ml.OneHotEncoder", {graph.input("label", data_type::string)},
           {{"cats_strings", texts({"yes"})}, {"zeros", 0}}, "hot");
  scored(graph, graph.input("x", data_type::string), texts({"a"}), "y");
  graph.output("hot", data_type::float32);
  const auto compiled = labelfuse::compile(graph.ending_in("y", data_type::float32));
  CHECK(compiled.outputs()[1].needed_inputs == std::vector<std::size_t>{1});
  const std::array<std::string_view, 1> row{"a"};
  const std::array<input_items, 2> given{input_items(), row};
  std::array<float, 1> got{};
  compiled.run(1, given, std::array<output_items, 2>{output_items(), got});
  CHECK(got[0] == 1);
  expect_error(errc::invalid_argument, "the input \"label\" takes",
               [&] { compiled.run(1, given, std::array<output_items, 2>{got, output_items()}); });
}

}  // namespace
}  // namespace missing_test
