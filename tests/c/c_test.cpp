// liblabelfuse_c, through its header alone.

#include "labelfuse/c.h"

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <memory>
#include <thread>

#include "support/graph_builder.hpp"
#include "support/runtime.hpp"

namespace c_test {
namespace {

using namespace support;
using opened = std::unique_ptr<labelfuse_model, decltype(&labelfuse_close)>;

// rate: a table of `finish`; negated: minus `count`; same: `finish` itself.
onnx::ModelProto example() {
  graph_builder graph;
  const std::string finish = graph.input("finish", data_type::string, shape{-1, 1});
  graph.output(graph.encoder(finish, texts({"None", "grün", ""}), floats({1, 2, 3, 9}), "rate"),
               data_type::float32);
  graph.op("Neg", {graph.input("count", data_type::int64, shape{-1, 2})}, {}, "negated");
  graph.output("negated", data_type::int64);
  graph.output(graph.op("Identity", {finish}, {}, "same"), data_type::string);
  return graph.model();
}

opened open_example(const labelfuse_options& options = {}) {
  const std::string bytes = example().SerializeAsString();
  labelfuse_error problem{};
  opened model(labelfuse_open_bytes(bytes.data(), bytes.size(), &options, &problem),
               labelfuse_close);
  REQUIRE_MESSAGE(model != nullptr, std::string(&problem.message[0]));
  return model;
}

bool mentions(const labelfuse_error& problem, std::string_view part) {
  return std::string_view(&problem.message[0]).find(part) != std::string_view::npos;
}

struct batch {
  explicit batch(std::size_t rows)
      : finishes(rows, {"grün", 5}),
        counts(2 * rows, 4),
        is_null(2 * rows),
        rates(rows),
        negated(2 * rows),
        same(rows),
        refused(rows, 7) {}

  int run(const opened& model) {
    return labelfuse_run_with_missing(model.get(), rates.size(), inputs.data(), is_missing.data(),
                                      outputs.data(), refused.data(), &problem);
  }
  int explain(const opened& model, std::size_t row) {
    return labelfuse_why_refused(model.get(), row, inputs.data(), is_missing.data(), &problem);
  }

  std::vector<labelfuse_text> finishes;
  std::vector<std::int64_t> counts;
  std::vector<unsigned char> is_null;
  std::vector<float> rates;
  std::vector<std::int64_t> negated;
  std::vector<labelfuse_text> same;
  std::vector<unsigned char> refused;
  std::array<const void*, 2> inputs{finishes.data(), counts.data()};
  std::array<const unsigned char*, 2> is_missing{nullptr, is_null.data()};
  std::array<void*, 3> outputs{rates.data(), negated.data(), same.data()};
  labelfuse_error problem{};
};

TEST_CASE("C lists the ports") {
  const opened model = open_example();
  CHECK(labelfuse_input_count(model.get()) == 2);
  CHECK(labelfuse_output_count(model.get()) == 3);
  const labelfuse_port& count = *labelfuse_input(model.get(), 1);
  CHECK(std::string(count.name) == "count");
  CHECK(count.type == LABELFUSE_TYPE_INT64);
  CHECK(count.width == 2);
  CHECK(labelfuse_find_output(model.get(), "same") == 2);
  CHECK(labelfuse_find_input(model.get(), "same") == -1);
  CHECK(labelfuse_find_input(model.get(), "COUNT") == 1);
  CHECK(labelfuse_output(model.get(), 3) == nullptr);
}

TEST_CASE("in C, a refused row costs no other and says why") {
  const opened model = open_example();
  batch rows(500);
  rows.finishes[1] = {"", 0};
  rows.finishes[2] = {nullptr, 3};
  rows.is_null[(2 * 499) + 1] = 1;
  REQUIRE(rows.run(model) == LABELFUSE_OK);
  CHECK(std::ranges::count(rows.refused, 0) == 498);
  CHECK(rows.rates[0] == 2);
  CHECK(rows.rates[1] == 3);
  CHECK(std::isnan(rows.rates[2]));
  CHECK(rows.negated[997] == -4);
  CHECK(std::string(rows.same[3].data, rows.same[3].size) == "grün");
  CHECK(rows.same[2].data == nullptr);
  CHECK(rows.explain(model, 0) == LABELFUSE_OK);
  CHECK(rows.explain(model, 499) == LABELFUSE_INVALID_ARGUMENT);
  CHECK(mentions(rows.problem, "[1] is missing"));
  CHECK(labelfuse_run(model.get(), 500, rows.inputs.data(), rows.outputs.data(), nullptr,
                      &rows.problem) == LABELFUSE_INVALID_ARGUMENT);
  CHECK(mentions(rows.problem, "refuses row 2"));
}

TEST_CASE("C states what a null means") {
  const std::array<labelfuse_missing, 2> stated{{{"finish", nullptr}, {"count", "7"}}};
  labelfuse_options options{};
  options.missing = stated.data();
  options.missing_count = stated.size();
  batch row(1);
  row.finishes[0] = {};
  row.is_null[0] = 1;
  REQUIRE(row.run(open_example(options)) == 0);
  CHECK(row.rates[0] == 9);
  CHECK(row.negated == std::vector<std::int64_t>{-7, -4});
}

TEST_CASE("C may leave out an input only if no wanted output needs it") {
  const opened model = open_example();
  batch row(1);
  row.inputs[1] = nullptr;
  CHECK(row.run(model) == LABELFUSE_INVALID_ARGUMENT);
  CHECK(mentions(row.problem, "count"));
  row.outputs[1] = nullptr;
  CHECK(row.run(model) == LABELFUSE_OK);
  CHECK(row.problem.code == LABELFUSE_OK);
  CHECK(row.rates[0] == 2);
}

TEST_CASE("C opens a model for some of its outputs") {
  const char* const name = "negated";
  labelfuse_options options{};
  options.outputs = &name;
  options.output_count = 1;
  const opened model = open_example(options);
  CHECK(labelfuse_output_count(model.get()) == 1);
  CHECK(labelfuse_input_count(model.get()) == 1);
  CHECK(labelfuse_find_input(model.get(), "count") == 0);
}

TEST_CASE("bad arguments from C get an error") {
  const opened model = open_example();
  batch row(1);
  labelfuse_error& problem = row.problem;
  const auto run = [&](std::size_t rows, const void* const* inputs, void* const* outputs) {
    return labelfuse_run(model.get(), rows, inputs, outputs, row.refused.data(), nullptr);
  };
  CHECK(run(1, nullptr, row.outputs.data()) == LABELFUSE_INVALID_ARGUMENT);
  CHECK(run(1, row.inputs.data(), nullptr) == LABELFUSE_INVALID_ARGUMENT);
  CHECK(run(~std::size_t{0}, row.inputs.data(), row.outputs.data()) == LABELFUSE_INVALID_ARGUMENT);
  CHECK(run(0, nullptr, nullptr) == LABELFUSE_OK);
  CHECK(row.run({nullptr, labelfuse_close}) == LABELFUSE_INVALID_ARGUMENT);
  CHECK(labelfuse_input(nullptr, 0) == nullptr);
  CHECK(labelfuse_find_input(model.get(), nullptr) == -1);
  CHECK(labelfuse_open(nullptr, nullptr) == nullptr);
  CHECK(labelfuse_open("absent é.onnx", &problem) == nullptr);
  CHECK(problem.code == LABELFUSE_IO_ERROR);
  CHECK(mentions(problem, "absent é.onnx"));
  CHECK(labelfuse_open_bytes("not a model", 11, nullptr, &problem) == nullptr);
  CHECK(problem.code == LABELFUSE_INVALID_MODEL);
  labelfuse_close(nullptr);
}

TEST_CASE("threads share a model in C") {
  labelfuse_options options{};
  options.threads = 2;
  const opened model = open_example(options);
  std::array<batch, 3> batches{batch(1), batch(300), batch(100'000)};
  std::vector<std::thread> crew;
  crew.reserve(batches.size());
  for (batch& each : batches) crew.emplace_back([&] { each.run(model); });
  for (std::thread& each : crew) each.join();
  for (const batch& each : batches)
    CHECK(std::ranges::count(each.rates, 2) == std::ssize(each.rates));
}

TEST_CASE("the C library works beside ONNX Runtime and the system's messages") {
  batch row(1);
  REQUIRE(row.run(open_example()) == LABELFUSE_OK);
  CHECK(example().GetTypeName() == "onnx.ModelProto");
  if (!has_runtime) return;
  const tensors answers = session(example()).run(
      {{"finish", support::column_of<std::string>({"grün"})}, {"count", {{1, 2}, ints({4, 4})}}});
  CHECK(answers.at("rate") == support::column_of(row.rates));
}

}  // namespace
}  // namespace c_test
