#pragma once

// What the tests of every rewrite assert.

#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <sstream>
#include <string>
#include <string_view>

#include "labelfuse/graph.hpp"
#include "support/errors.hpp"
#include "support/graph_builder.hpp"
#include "support/held_model.hpp"
#include "support/sample_inputs.hpp"

namespace support {

namespace fs = std::filesystem;

inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

// Decorators for tests that cannot say anything without the oracle or the corpus.
inline auto needs_runtime() { return doctest::skip(!has_runtime); }
inline fs::path corpus() {
  const char* folder = std::getenv("LABELFUSE_CORPUS");
  return folder != nullptr ? folder : "";
}
inline auto needs_corpus() { return doctest::skip(!has_runtime || corpus().empty()); }

// What the scripts in examples/models export.
inline fs::path pipelines() {
  const char* folder = std::getenv("LABELFUSE_PIPELINES");
  return folder != nullptr ? folder : "";
}
inline auto needs_pipelines() { return doctest::skip(!has_runtime || pipelines().empty()); }

// LABELFUSE_SEEDS asks for a longer search.
inline unsigned seed_count(unsigned usual) {
  const char* wanted = std::getenv("LABELFUSE_SEEDS");
  return wanted != nullptr ? static_cast<unsigned>(std::stoul(wanted)) : usual;
}

template <class Action>
auto unless_it_fails(const Action& action) -> std::optional<decltype(action())> {
  try {
    return action();
  } catch (const std::exception&) {
    return {};
  }
}

inline onnx::ModelProto load(const fs::path& file) { return labelfuse::model_file(file).proto(); }
inline onnx::ModelProto corpus_model(const std::string& name) {
  return load(corpus() / (name + ".onnx"));
}

// "LabelEncoder Cast"
inline std::string ops_of(const labelfuse::detail::repeated<onnx::NodeProto>& nodes) {
  std::string ops;
  for (const auto& node : nodes) ops += (ops.empty() ? "" : " ") + node.op_type();
  return ops;
}
inline std::string ops_of(const onnx::ModelProto& model) { return ops_of(model.graph().node()); }

template <class Messages>
names names_of(const Messages& messages) {
  names all;
  for (const auto& message : messages) all.push_back(message.name());
  return all;
}

inline void expect_equal(const tensors& before, const tensors& after) {
  REQUIRE(before.size() == after.size());
  for (const auto& [name, expected] : before) {
    REQUIRE(after.contains(name));
    if (after.at(name) != expected)
      FAIL_CHECK(name, " was ", expected.text(), " and is ", after.at(name).text());
  }
}

struct optimized {
  onnx::ModelProto model;
  labelfuse::optimize_report report;

  [[nodiscard]] std::string ops() const { return ops_of(model); }
  [[nodiscard]] bool declined(std::string_view rule, std::string_view reason) const {
    return std::ranges::any_of(report.declined, [&](const labelfuse::rewrite_record& each) {
      return each.rule == rule && each.reason.find(reason) != std::string::npos;
    });
  }
};

// Optimises a copy. A second run must change nothing. Lists that are held as a model_file holds
// them must give the same bytes.
inline optimized optimize_only(const onnx::ModelProto& original,
                               const labelfuse::optimize_options& options = {}) {
  optimized result{.model = original, .report = {}};
  result.report = labelfuse::optimize(result.model, options);
  if (options.extra_rules.empty()) {
    held_model held(original.SerializeAsString());
    labelfuse::optimize(held.ref(), options);
    CHECK((held.written() == result.model.SerializeAsString()));
  }
  onnx::ModelProto again = result.model;
  CHECK(labelfuse::optimize(again, options).applied.empty());
  CHECK((again.SerializeAsString() == result.model.SerializeAsString()));
  CHECK(names_of(result.model.graph().output()) == names_of(original.graph().output()));
  CHECK(names_of(result.model.graph().input()) == names_of(original.graph().input()));
  return result;
}

// The same, and in ONNX Runtime the answers must be the same, by default for known and unknown
// keys.
inline optimized optimize_checked(const onnx::ModelProto& original,
                                  const labelfuse::optimize_options& options = {},
                                  tensors inputs = {}) {
  optimized result = optimize_only(original, options);
  if (has_runtime) {
    if (inputs.empty()) inputs = sample_inputs(original, 60, 0.25, 1);
    expect_equal(session(original).run(inputs), session(result.model).run(inputs));
  }
  return result;
}

class scratch_folder {
 public:
  scratch_folder() {
    std::string pattern = (fs::temp_directory_path() / "labelfuse-XXXXXX").string();
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    path = pattern;
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  void write(const fs::path& name, std::string_view bytes) const {
    fs::create_directories((path / name).parent_path());
    std::ofstream(path / name, std::ios::binary) << bytes;
  }

  [[nodiscard]] std::string read(const fs::path& name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(path / name, std::ios::binary).rdbuf();
    return bytes.str();
  }

  fs::path operator/(const fs::path& name) const { return path / name; }

  fs::path path;
};

// Moves the last initializer's numbers into `location`, and returns the bytes to put there.
inline std::string make_external(onnx::GraphProto& graph, const std::string& location) {
  onnx::TensorProto& tensor = *graph.mutable_initializer(graph.initializer_size() - 1);
  std::string bytes = tensor.raw_data();
  tensor.clear_raw_data();
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  auto& entry = *tensor.add_external_data();
  entry.set_key("location");
  entry.set_value(location);
  return bytes;
}

// An If whose branches are both `branch`.
inline std::string always(graph_builder& graph, const graph_builder& branch,
                          const std::string& output = {}) {
  return graph.op("If", {graph.constant(labelfuse::detail::one_item(true))},
                  {{"then_branch", branch.graph}, {"else_branch", branch.graph}}, output);
}

}  // namespace support
