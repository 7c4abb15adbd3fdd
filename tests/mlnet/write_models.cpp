// usage: write_models FOLDER
// Writes the models that the C# program needs from the library.

#include <cstdlib>
#include <filesystem>

#include "labelfuse/labelfuse.hpp"
#include "labelfuse/proto.hpp"
#include "support/graph_builder.hpp"
#include "support/sample_inputs.hpp"

namespace write_models {
namespace {

namespace fs = std::filesystem;
using namespace labelfuse;
using namespace support;

void write_encoders(const fs::path& folder) {
  const names words{"zebra", "café", "😀", "Apple", "café", "apple"};
  for (const auto& [file, order] :
       {std::pair("first_seen.onnx", key_order::first_seen), {"sorted.onnx", key_order::sorted}}) {
    save_model(make_model(make_ordinal_encoder<std::string>(
                   words, {.base = 1, .unknown = 0, .order = order})),
               folder / file);
  }
  save_model(make_model(make_mlnet_character_encoder()), folder / "character_encoder.onnx");
  save_model(make_character_tokenizer(), folder / "tokenizer.onnx");
  graph_builder matrix;
  matrix.op("Expand", {matrix.input("Price", data_type::float32, shape{1, 1}), matrix.list({2, 3})},
            {}, "Matrix");
  matrix.output("Matrix", data_type::float32, shape{2, 3});
  save_model(matrix.model(), folder / "matrix.onnx");
}

// A model of constants carries the inputs, in a form that any ONNX Runtime reads.
void write_comparison(const fs::path& model, const fs::path& folder) {
  const std::string stem = (folder / model.stem()).string();
  const model_file original(model);
  const bool has_one_hots = std::ranges::count(original.proto().graph().node(), "OneHotEncoder",
                                               &onnx::NodeProto::op_type) > 0;
  graph_builder inputs;
  for (const auto& [name, given] : sample_inputs(original.proto(), 50, has_one_hots ? 0 : 0.2, 1)) {
    inputs.output(inputs.op("Identity", {inputs.constant(given.items, given.dims)}, {}, name),
                  given.items.type);
  }
  save_model(inputs.model(), stem + ".inputs.onnx");
  save_model(original.proto(), stem + ".before.onnx");
}

}  // namespace
}  // namespace write_models

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  namespace fs = std::filesystem;
  fs::remove_all(argv[1]);
  fs::create_directories(argv[1]);
  write_models::write_encoders(argv[1]);
  for (const char* variable : {"LABELFUSE_CORPUS", "LABELFUSE_PIPELINES"}) {
    const char* root = std::getenv(variable);
    for (const char* part : {".", "public", "one_hot"}) {
      if (root == nullptr || *root == '\0' || !fs::exists(fs::path(root) / part)) continue;
      for (const fs::path& model : support::models_in(fs::path(root) / part))
        write_models::write_comparison(model, argv[1]);
    }
  }
}
