// The predictor beside ONNX Runtime, on real models.

#include <optional>
#include <set>

#include "support/sample_graph.hpp"

namespace compile_models_test {
namespace {

using namespace support;
using namespace support::samples;
using labelfuse::predictor;

// Returns the refusals.
std::set<std::string> expect_agreement_in(const fs::path& folder) {
  std::set<std::string> refused;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path& file = entry.path();
    if (file.extension() != ".onnx" || file.parent_path().filename() == "defective") continue;
    INFO(file.string());
    const onnx::ModelProto model = load(file);
    std::optional<predictor> compiled;
    const std::string said = complaint([&] { compiled = labelfuse::compile(model); });
    if (!compiled) {
      CHECK_MESSAGE((contains(said, "\" (") || contains(said, "defective")), said);
      refused.insert(said);
      continue;
    }
    const session runtime(model);
    CHECK(expect_agreement(runtime, *compiled, sample_inputs(model, 70, 0, 0), 1e-4));
    for (unsigned seed = 1; seed < 4; ++seed)
      expect_agreement(runtime, *compiled, sample_inputs(model, 1, 0.2, seed), 1e-4);
  }
  return refused;
}

TEST_CASE("every corpus model compiles and agrees, unless it is defective or on text" *
          needs_corpus()) {
  for (const std::string& said : expect_agreement_in(corpus()))
    CHECK_MESSAGE((contains(said, "StringNormalizer") || contains(said, "defective")), said);
}

TEST_CASE("every exported pipeline compiles and agrees" * needs_pipelines()) {
  for (const std::string& said : expect_agreement_in(pipelines())) FAIL_CHECK(said);
}

}  // namespace
}  // namespace compile_models_test
