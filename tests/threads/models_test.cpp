#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <vector>

#include "labelfuse/graph.hpp"
#include "support/graph_builder.hpp"
#include "threads/together.hpp"

namespace threaded_models_test {
namespace {

using namespace support;
using enum data_type;

onnx::ModelProto two_large_tables() {
  std::vector<std::string> words;
  words.reserve(70'001);
  for (int row = 0; row <= 70'000; ++row)
    words.push_back("a word of some length " + std::to_string(row));
  graph_builder graph;
  const raw_column all = texts(words);
  const raw_column keys = all.first(all.size() - 1);
  graph.encoder(graph.encoder(graph.input("x", string), keys, all), keys, all, "y");
  return graph.ending_in("y", string);
}

TEST_CASE("threads read one const model at once") {
  onnx::ModelProto annotated = two_large_tables();
  labelfuse::write_annotation(annotated, {"y", "SlotNames", {"name"}});
  const onnx::ModelProto& model = annotated;
  CHECK(holds_on_four_threads([&] {
    return labelfuse::check(model).empty() && labelfuse::inspect(model).tables.size() == 2 &&
           labelfuse::find_encoder(model, "y").size() == 70'000 &&
           labelfuse::read_annotation(model, "y").items[0] == "name" &&
           labelfuse::to_dot(model).starts_with("digraph");
  }));
}

TEST_CASE("threads read one const model_file while one of them asks for its message") {
  const std::string bytes = two_large_tables().SerializeAsString();
  const auto file = labelfuse::model_file::from_memory(std::as_bytes(std::span(bytes)));
  CHECK(holds_on_four_threads([&] {
    return labelfuse::find_encoder(file, "y").size() == 70'000 &&
           file.proto().ByteSizeLong() == bytes.size() && labelfuse::check(file).empty();
  }));
}

TEST_CASE("threads share reading and fusing") {
  const auto path =
      std::filesystem::temp_directory_path() / ("labelfuse-threads-" + std::to_string(getpid()));
  labelfuse::save_model(two_large_tables(), path);
  labelfuse::model_file file(path);
  std::filesystem::remove(path);
  CHECK(labelfuse::optimize(file.proto(), {.threads = {3}}).after.encoders == 1);
}

}  // namespace
}  // namespace threaded_models_test
