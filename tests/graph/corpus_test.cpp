// Real models: the demo, and every model in the folders that the environment names.

#include <map>
#include <regex>

#include "support/expect.hpp"

namespace corpus_test {
namespace {

using namespace support;

optimized expect_same_answers(const fs::path& file) {
  INFO(file.string());
  const onnx::ModelProto original = load(file);
  optimized result = optimize_only(original);
  for (const labelfuse::finding& each : labelfuse::check(result.model))
    CHECK_MESSAGE(each.severity != labelfuse::severity::error, each.problem);
  for (const labelfuse::finding& each : labelfuse::check(original))
    CHECK_MESSAGE((each.severity != labelfuse::severity::error || contains(each.problem, "1.26")),
                  each.problem);
  for (const auto& each : labelfuse::list_annotations(original)) {
    CHECK((labelfuse::read_annotation(result.model, each.column) ==
           labelfuse::read_annotation(original, each.column)));
  }
  const session before(original);
  for (const optimiser level : {optimiser::off, optimiser::on}) {
    const session after(result.model, level);
    for (unsigned seed = 0; seed < 8; ++seed) {
      const tensors inputs = sample_inputs(seed < 2 || seed % 2 == 0 ? original : result.model, 50,
                                           seed % 2 == 0 ? 0 : 0.3, seed);
      const std::optional<tensors> expected = unless_it_fails([&] { return before.run(inputs); });
      // A one-hot may refuse unknown keys, and must go on refusing them.
      CHECK((expected || seed % 2 == 1));
      const std::optional<tensors> actual = unless_it_fails([&] { return after.run(inputs); });
      REQUIRE(actual.has_value() == expected.has_value());
      // The runtime's optimiser can change the original's own bits, as when it makes a Gemm.
      if (actual && actual != expected) expect_equal(session(original, level).run(inputs), *actual);
    }
  }
  return result;
}

TEST_CASE("the demo model" * needs_runtime()) {
  CHECK(expect_same_answers(LABELFUSE_DEMO_MODEL).ops() ==
        "LabelEncoder LabelEncoder Concat LinearClassifier");
}

TEST_CASE("every corpus model keeps its answers and slot names, in few enough nodes" *
          needs_corpus()) {
  // The corpus's own notes end each model's row with a node count to reach.
  std::map<std::string, std::size_t> reached;
  std::ifstream notes(corpus() / "SOURCES.md");
  const std::regex row(R"(\| `(\w+)` \|.*\| (\d+) \|)");
  std::smatch cells;
  for (std::string line; std::getline(notes, line);) {
    if (std::regex_match(line, cells, row)) reached[cells[1]] = std::stoul(cells[2]);
  }
  REQUIRE(!models_in(corpus()).empty());
  for (const fs::path& file : models_in(corpus())) {
    const std::string name = file.stem().string();
    CAPTURE(name);
    const optimized result = expect_same_answers(file);
    CHECK(result.report.after.nodes <=
          (reached.contains(name) ? reached[name] : result.report.before.nodes));
    if (name.ends_with("_chain")) CHECK(result.report.after.encoders == 1);
    if (name == "mlnet_text_chars") CHECK(3 * result.model.ByteSizeLong() < fs::file_size(file));
  }
}

TEST_CASE("pipelines that skl2onnx exports afresh lose over half their nodes" * needs_pipelines()) {
  const std::vector<fs::path> files = models_in(pipelines());
  REQUIRE(!files.empty());
  for (const fs::path& file : files) {
    const optimized result = expect_same_answers(file);
    CHECK(2 * result.report.after.nodes < result.report.before.nodes);
  }
}

TEST_CASE("models from public repositories keep their answers" * needs_corpus()) {
  for (const fs::path& file : models_in(corpus() / "public")) {
    if (unless_it_fails([&] { return session(file); })) expect_same_answers(file);
  }
}

TEST_CASE("fresh exports of one-hot pipelines keep their answers" * needs_pipelines()) {
  REQUIRE(!models_in(pipelines() / "one_hot").empty());
  for (const fs::path& file : models_in(pipelines() / "one_hot")) {
    INFO(file.string());
    const optimized result = expect_same_answers(file);
    CHECK(result.model.ByteSizeLong() < (2 * fs::file_size(file)) + 20'000);
    const onnx::ModelProto original = load(file);
    const optimized rounded = optimize_only(original, {.allow_rounding = true});
    const tensors inputs = sample_inputs(original, 200, 0, 1);
    // An SVM's own sum of hundreds of float products is this far from the true one.
    const double bound = ops_of(original).find("SVM") != std::string::npos ? 2e-4 : 1e-5;
    CHECK(largest_difference(session(original).run(inputs), session(rounded.model).run(inputs)) <
          bound);
    if (file.stem().string().starts_with("wide_")) CHECK(!rounded.report.applied.empty());
  }
}

TEST_CASE("the defects of the defective corpus models are named" * needs_corpus()) {
  for (const auto& [name, problem] : {std::pair{"sk_ordinal_infrequent", "15 keys but 9 values"},
                                      {"mlnet_word_embed", "classes_strings"},
                                      {"mlnet_key_to_vector", "declared float but is string"}}) {
    const std::vector<labelfuse::finding> findings =
        labelfuse::check(corpus_model(std::string("defective/") + name));
    REQUIRE(!findings.empty());
    CHECK(findings[0].severity == labelfuse::severity::error);
    CHECK(contains(findings[0].problem, problem));
  }
}

// The answers and the slot names of these columns, whatever their outputs are now called.
std::vector<std::pair<tensor, names>> columns_of(const onnx::ModelProto& model,
                                                 const names& columns, const tensors& inputs) {
  const tensors answers = session(model, optimiser::on).run(inputs);
  std::vector<std::pair<tensor, names>> found;
  for (const std::string& column : columns) {
    onnx::ModelProto alone = model;
    const std::string output = labelfuse::select_outputs(alone, {column}).outputs.at(0);
    found.emplace_back(answers.at(output), labelfuse::list_annotations(alone).empty()
                                               ? names()
                                               : labelfuse::read_annotation(model, column).items);
  }
  return found;
}

TEST_CASE("select, rename and optimize commute on ML.NET's models" * needs_corpus()) {
  const names columns{"Score", "PredictedLabel"};
  for (const fs::path& file : models_in(corpus())) {
    if (!file.stem().string().starts_with("mlnet_") || file.stem() == "mlnet_select_columns")
      continue;
    INFO(file.string());
    const onnx::ModelProto original = load(file);
    const tensors inputs = sample_inputs(original, 20, 0.2, 1);
    const auto expected = columns_of(original, columns, inputs);
    std::string order = "ors";
    for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
      CAPTURE(order);
      onnx::ModelProto model = original;
      for (const char step : order) {
        if (step == 'o') labelfuse::optimize(model);
        if (step == 'r') labelfuse::rename_outputs(model, {.restore = true});
        if (step == 's') labelfuse::select_outputs(model, columns);
      }
      CHECK(std::ranges::count(names_of(model.graph().output()), "Score") == 1);
      CHECK((columns_of(model, columns, inputs) == expected));
    }
  }
}

TEST_CASE("ML.NET's models, edited as their users would" * needs_corpus()) {
  onnx::ModelProto counters = corpus_model("mlnet_2019_onehot_bag_score0");
  const labelfuse::rename_report report = labelfuse::rename_outputs(counters, {.restore = true});
  CHECK(names_of(counters.graph().output()) ==
        names{"Label0", "F10", "F23", "Features", "PredictedLabel", "Score", "Probability"});
  CHECK(report.kept.at(1).reason == R"(an input is named "F1")");
  CHECK(report.kept.at(2).reason == R"(an input is named "F2")");

  onnx::ModelProto classes = corpus_model("mlnet_multiclass_lr");
  const tensors inputs = sample_inputs(classes, 5, 0, 1);
  const tensors before = session(classes).run(inputs);
  expect_error(labelfuse::errc::invalid_argument, "does not fit int8", [&] {
    recode_output(classes, "PredictedLabel",
                  labelfuse::recode_options{.add = 120, .type = data_type::int8});
  });
  CHECK(labelfuse::recode_output(classes, "Label", {.add = -1, .type = data_type::int32}).folded);
  CHECK(labelfuse::recode_output(classes, "PredictedLabel", {.add = -1, .type = data_type::int32})
            .checked);
  for (const char* output : {"Label.output", "PredictedLabel.output"}) {
    CHECK(session(classes).run(inputs).at(output).items.words[0] ==
          before.at(output).items.words[0] - 1);
  }
  CHECK(labelfuse::select_outputs(classes, {"Score"}).dropped_inputs == names{"Label"});

  onnx::ModelProto words = corpus_model("mlnet_text_words");
  labelfuse::select_outputs(words, {"PredictedLabel"});
  const tensors sentence{{"text", column_of<std::string>({"this change looks good to me"})}};
  CHECK(session(words, optimiser::on).run(sentence) == session(words).run(sentence));
}

}  // namespace
}  // namespace corpus_test
