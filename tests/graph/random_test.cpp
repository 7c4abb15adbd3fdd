#include <exception>
#include <optional>
#include <set>
#include <string>

#include "support/expect.hpp"
#include "support/random_graph.hpp"
#include "support/random_pipeline.hpp"
#include "support/random_sources.hpp"

namespace random_test {
namespace {

using namespace support;
using labelfuse::semantics;

TEST_CASE("random chains keep their answers" * needs_runtime()) {
  using enum data_type;

  std::set<std::pair<data_type, data_type>> kernels;
  for (unsigned seed = 0; seed < seed_count(500); ++seed) {
    CAPTURE(seed);
    random_values random(seed);
    graph_builder graph(random.one_of<std::int64_t>({1, 2, 3, 4, 4, 5}));
    std::vector keys{string, int64};
    if (graph.ml_opset >= 2) keys.push_back(float32);
    if (graph.ml_opset >= 4) keys.push_back(float64);
    const data_type key = random.one_of(keys);
    std::string tensor = graph.input("x", key, shape{-1});
    data_type type = key;
    for (std::size_t length = 2 + random.below(3); length > 0 && type != int16; --length) {
      const data_type next = random.value_type_for(type, graph.ml_opset);
      kernels.emplace(type, next);
      tensor = random.encoder(graph, tensor, std::exchange(type, next), next);
    }
    const onnx::ModelProto model = graph.ending_in(tensor, type);
    const tensors inputs{
        {"x",
         {{60}, join(join(random.items(key, 20), random.items(key, 20)), random.items(key, 20))}}};
    optimize_checked(model, {}, inputs);
    const optimized fused = optimize_checked(model, {.semantics = semantics::runtime}, inputs);
    if (labelfuse::has_kernel(key, type, std::max<std::int64_t>(graph.ml_opset, 2)))
      CHECK(fused.report.after.nodes == 1);
  }
  CHECK(kernels.size() == 15);
}

// Returns whether the original gave any answer for `outputs` to compare with.
bool compare_runs(random_graph& graph, const onnx::ModelProto& original,
                  const onnx::ModelProto& rewritten, const names& outputs) {
  const auto before = unless_it_fails([&] { return session(original); });
  if (!before) return false;
  const session after(rewritten);
  const auto kept = [&](tensors answers) {
    std::erase_if(answers,
                  [&](const auto& each) { return std::ranges::count(outputs, each.first) == 0; });
    return answers;
  };
  const auto optimised_before = unless_it_fails([&] { return session(original, optimiser::on); });
  const auto optimised_after = unless_it_fails([&] { return session(rewritten, optimiser::on); });
  bool compared = false;
  for (const std::int64_t rows : {1, 1, 2, 12}) {
    const tensors inputs = graph.inputs(rows);
    const auto expected = unless_it_fails([&] { return kept(before->run(inputs)); });
    if (!expected) continue;
    expect_equal(*expected, after.run(inputs));
    compared = true;
    // Where ONNX Runtime's optimiser was right about the original, we must not mislead it.
    if (optimised_before &&
        unless_it_fails([&] { return kept(optimised_before->run(inputs)); }) == expected) {
      INFO("with ONNX Runtime's optimiser on");
      CHECK(optimised_after.has_value());
      if (optimised_after) CHECK_NOTHROW(expect_equal(*expected, optimised_after->run(inputs)));
    }
  }
  return compared;
}

void expect_same_if_it_ran(const session& before, const session& after, const tensors& inputs) {
  if (const auto expected = unless_it_fails([&] { return before.run(inputs); }))
    CHECK_NOTHROW(expect_equal(*expected, after.run(inputs)));
}

// Returns the rules that applied. A refusal of unknown keys is an answer here.
template <class Pipeline = random_pipeline, class... Arguments>
std::set<std::string> compare_pipelines(unsigned seeds, Arguments... arguments) {
  // The weights are under 1.5, and a row adds up at most 1,500 of them.
  constexpr double rounding_bound = 2e-4;
  std::set<std::string> applied;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Pipeline pipeline(seed, arguments...);
    const onnx::ModelProto model = pipeline.model();
    const optimized result = optimize_only(model, {.allow_rounding = seed % 2 == 0});
    for (const labelfuse::rewrite_record& each : result.report.applied) applied.insert(each.rule);
    const bool rounds =
        std::ranges::any_of(result.report.applied, &labelfuse::rewrite_record::rounds);
    CHECK((!rounds || seed % 2 == 0));
    const session before(model);
    optimiser level = seed % 3 == 0 ? optimiser::on : optimiser::off;
    // The optimiser cannot load an original whose branch computes large weights from constants.
    if (ops_of(model) == "If")
      level = unless_it_fails([&] { return session(model, optimiser::on); }) ? optimiser::on
                                                                             : optimiser::off;
    const session after(result.model, level);
    if (pipeline.may_have_no_rows()) expect_same_if_it_ran(before, after, pipeline.inputs(0));
    for (const std::int64_t rows : {1, 1, 2, 30, 30}) {
      const tensors inputs = pipeline.inputs(rows);
      const auto expected = unless_it_fails([&] { return before.run(inputs); });
      const auto actual = unless_it_fails([&] { return after.run(inputs); });
      CHECK(actual.has_value() == expected.has_value());
      if (!expected || !actual) continue;
      if (rounds) CHECK(largest_difference(*expected, *actual) < rounding_bound);
      // The runtime's optimiser can change the original's own bits.
      if (!rounds && actual != expected) expect_equal(session(model, level).run(inputs), *actual);
    }
  }
  return applied;
}

TEST_CASE("random graphs and pipelines keep their answers, and exercise every rule" *
          needs_runtime()) {
  const unsigned seeds = seed_count(2000);
  std::size_t compared = 0;
  std::set<std::string> applied = compare_pipelines(seeds / 4);
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    random_graph graph(seed);
    const onnx::ModelProto model = graph.model();
    const optimized result =
        optimize_only(model, {.semantics = seed % 3 == 0 ? semantics::runtime : semantics::both});
    if (!graph.has_tables()) CHECK((result.model.SerializeAsString() == model.SerializeAsString()));
    if (result.report.applied.empty() ||
        !compare_runs(graph, model, result.model, names_of(model.graph().output())))
      continue;
    ++compared;
    for (const labelfuse::rewrite_record& each : result.report.applied) applied.insert(each.rule);
  }
  CHECK(compared > seeds / 3);
  if (seeds < 2000) return;  // a shorter search may miss a rare rule
  for (const std::string& rule : labelfuse::rule_names())
    CHECK_MESSAGE(applied.contains(rule), rule);
}

TEST_CASE("random hashes, embeddings and sets of categories keep their answers" * needs_runtime()) {
  const unsigned seeds = std::max(seed_count(2000) / 50, 40U);
  const auto rules_on = [&](column_kind kind) {
    return compare_pipelines<random_sources>(seeds, kind);
  };
  const std::set<std::string> on_hashes = rules_on(column_kind::hash);
  CHECK(on_hashes.contains("fuse_into_trees"));
  CHECK(on_hashes.contains("fuse_into_weights"));
  const std::set<std::string> on_embeddings = rules_on(column_kind::embedding);
  CHECK(on_embeddings.contains("narrow_matrix"));
  CHECK(on_embeddings.contains("fuse_into_weights"));
  CHECK(rules_on(column_kind::code).contains("fuse_into_trees"));
}

TEST_CASE("an output that is chosen from a random graph keeps its answers" * needs_runtime()) {
  const unsigned seeds = seed_count(2000) / 3;
  std::size_t compared = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    random_graph graph(seed);
    const onnx::ModelProto model = graph.model();
    const names outputs = names_of(model.graph().output());
    if (outputs.size() < 2) continue;
    onnx::ModelProto chosen = model;
    const names wanted{outputs[seed % outputs.size()]};
    try {
      labelfuse::select_outputs(chosen, wanted);
    } catch (const labelfuse::error& problem) {
      CHECK_MESSAGE(contains(problem.what(), "after this edit"), problem.what());
      continue;
    }
    if (compare_runs(graph, model, chosen, wanted)) ++compared;
  }
  CHECK(compared > seeds / 4);
}

}  // namespace
}  // namespace random_test
