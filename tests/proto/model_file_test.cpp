#include <span>

#include "support/expect.hpp"

namespace model_file_test {
namespace {

using namespace support;
using labelfuse::errc;
using labelfuse::model_file;
using enum data_type;

// Two encoders, and a weight in `location`.
onnx::ModelProto weighted(const std::string& location, std::string& weights) {
  graph_builder graph;
  const std::string codes = graph.encoder(graph.input("x", string), texts({"a"}), ints({1, 0}));
  const std::string rates = graph.encoder(codes, ints({1}), floats({2, 3}));
  const std::string scaled = graph.op("Mul", {rates, graph.constant(floats({10}), {1})}, {}, "y");
  weights = make_external(graph.graph, location);
  return graph.ending_in(scaled, float32);
}

TEST_CASE("external data is found after saving in place, beside it and in another folder" *
          needs_runtime()) {
  const scratch_folder folder;
  std::string weights;
  folder.write("a/model.onnx", weighted("data/weights.bin", weights).SerializeAsString());
  folder.write("a/data/weights.bin", weights);
  folder.write("c/data/weights.bin", "taken");
  fs::create_directory(folder / "b");
  for (const char* target :
       {"a/model.onnx", "a/other.onnx", "b/model.onnx", "c/model.onnx", "c/again.onnx"}) {
    model_file file(folder / "a/model.onnx");
    labelfuse::optimize(file.proto());
    CHECK(ops_of(file.proto()) == "LabelEncoder Mul");
    file.save(folder / target);
    CHECK(
        session(folder / target).run({{"x", column_of<std::string>({"a", "z"})}}).at("y").text() ==
        "20 30");
  }
  CHECK(folder.read("c/data/weights.bin") == "taken");
  CHECK(!fs::exists(folder / "c/data/weights.bin.2"));
  expect_error(errc::invalid_argument, "weights",
               [&] { model_file(folder / "a/model.onnx").save(folder / "a/data/weights.bin"); });
}

TEST_CASE("a file's data is protected when the model is passed on as a model_ref") {
  const scratch_folder folder;
  std::string weights;
  folder.write("model.onnx", weighted("weights.bin", weights).SerializeAsString());
  folder.write("weights.bin", weights);
  model_file file(folder / "model.onnx");
  const auto save = [&](labelfuse::model_ref model) {
    labelfuse::save_model(model, folder / "weights.bin");
  };
  expect_error(errc::invalid_argument, "weights", [&] { save(file); });
  CHECK(folder.read("weights.bin") == weights);
}

TEST_CASE("external data is not read, and must stay inside the folder") {
  const scratch_folder folder;
  std::string weights;
  folder.write("in/model.onnx", weighted("absent.bin", weights).SerializeAsString());
  model_file file(folder / "in/model.onnx");
  file.save(folder / "in/copy.onnx");
  expect_error(errc::io_error, "is missing", [&] { file.save(folder / "elsewhere.onnx"); });
  CHECK(!fs::exists(folder / "elsewhere.onnx"));

  folder.write("outside.bin", weights);
  fs::create_symlink(folder / "outside.bin", folder / "in/link.bin");
  for (const std::string& location : names{"../outside.bin", "data/../../outside.bin",
                                           (folder / "outside.bin").string(), "link.bin"}) {
    folder.write("in/model.onnx", weighted(location, weights).SerializeAsString());
    expect_error(errc::invalid_model, "outside the model's folder",
                 [&] { model_file(folder / "in/model.onnx"); });
  }
}

TEST_CASE("a file that is cut anywhere, or is something else, is refused by name") {
  const scratch_folder folder;
  const std::string whole =
      labelfuse::make_model(labelfuse::encoder<std::string, float>({"a"}, {1.0F}, 0))
          .SerializeAsString();
  // Its last bytes are an import that a runtime can do without.
  for (std::size_t size = 0; size < whole.find("ai.onnx.ml", whole.size() - 20) - 5; ++size) {
    folder.write("cut.onnx", whole.substr(0, size));
    expect_error(errc::invalid_model, "cut.onnx: the file",
                 [&] { model_file(folder / "cut.onnx"); });
  }
  folder.write("table.onnx", "key,value\na,1\n");
  expect_error(errc::invalid_model, "not an ONNX model",
               [&] { model_file(folder / "table.onnx"); });
  expect_error(errc::io_error, "No such file", [&] { model_file(folder / "absent.onnx"); });
  expect_error(errc::io_error, "directory", [&] { model_file{folder.path}; });
  fs::resize_file(folder / "table.onnx", labelfuse::max_model_bytes + 1);
  expect_error(errc::limit_exceeded, "2 GB", [&] { model_file(folder / "table.onnx"); });
}

TEST_CASE("saving keeps permissions and links, and leaves nothing behind") {
  const scratch_folder folder;
  const onnx::ModelProto model = graph_builder().model();
  folder.write("real.onnx", "old");
  fs::permissions(folder / "real.onnx", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real.onnx", folder / "link.onnx");
  labelfuse::save_model(model, folder / "link.onnx");
  CHECK(folder.read("real.onnx") == model.SerializeAsString());
  CHECK(fs::status(folder / "real.onnx").permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
  expect_error(errc::io_error, "absent/model.onnx: cannot be written",
               [&] { labelfuse::save_model(model, folder / "absent/model.onnx"); });
  CHECK(std::distance(fs::directory_iterator(folder.path), {}) == 2);
}

}  // namespace
}  // namespace model_file_test
