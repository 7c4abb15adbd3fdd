// The predictor beside ONNX Runtime, on random graphs.

#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <string>

#include "labelfuse/compile/operators.hpp"
#include "support/agreement.hpp"
#include "support/random_pipeline.hpp"
#include "support/random_program.hpp"
#include "support/random_sources.hpp"

namespace random_compile_test {
namespace {

using namespace support;
namespace detail = labelfuse::detail;

// The weights are under 2, and a row adds up at most 1,500 of them.
constexpr double rounding_bound = 2e-4;

std::string text_of(const tensors& inputs) {
  std::string text;
  for (const auto& [name, given] : inputs) text += detail::concat({name, ": ", given.text(), "\n"});
  return text;
}

class comparison {
 public:
  // `inputs` draws a batch of so many rows. Returns whether the model compiles.
  template <class Inputs>
  bool add(const onnx::ModelProto& model, const std::set<std::string>& exact, Inputs inputs) {
    INFO(ops_of(model));
    ++models;
    std::optional<labelfuse::predictor> compiled;
    try {
      compiled = labelfuse::compile(model);
    } catch (const labelfuse::error& problem) {
      declined += detail::concat({problem.what(), "\n"});
      return false;
    }
    for (const onnx::NodeProto& each : model.graph().node()) operators.insert(each.op_type());
    // Older runtimes lack some kernels.
    const auto runtime = unless_it_fails([&] { return session(model); });
    if (!runtime || misleads_runtime(model)) return true;
    ++compared;
    // The longest blocks have 256 rows.
    for (const std::int64_t rows : {1, 1, 1, 9, models % 16 == 0 ? 275 : 2}) {
      const tensors batch = inputs(rows);
      INFO(text_of(batch));
      ++(expect_agreement(*runtime, *compiled, batch, rounding_bound, exact) ? answers : refusals);
    }
    return true;
  }

  int models = 0;
  int compared = 0;
  int answers = 0;
  int refusals = 0;
  std::string declined;
  std::set<std::string> operators;
};

TEST_CASE("a predictor answers as the runtime does, on random graphs of every operator" *
          needs_runtime()) {
  comparison all;
  for (unsigned seed = 0; seed < std::max(seed_count(2000), 600U); ++seed) {
    CAPTURE(seed);
    random_program graph(seed);
    all.add(graph.model(), graph.exact, [&](std::int64_t rows) { return graph.inputs(rows); });
  }
  CHECK_MESSAGE(all.compared > all.models * 3 / 4, all.declined);
  CHECK(all.answers > 3 * all.compared);
  CHECK(all.refusals > all.compared / 10);
  // A ZipMap's maps are compared on the exported pipelines.
  all.operators.insert("ZipMap");
  for (const detail::operator_facts& each : detail::operator_table) {
    if (detail::flat::lowering_of(each) != nullptr)
      CHECK_MESSAGE(all.operators.contains(std::string(each.name)), each.name);
  }
}

// Moves some floats to the next one above or below.
tensors nudged(tensors inputs, random_values& random) {
  for (auto& [name, given] : inputs) {
    if (given.items.type != data_type::float32) continue;
    given.items = detail::make_words(data_type::float32, given.items.size(), [&](std::size_t at) {
      const auto item = detail::from_word<float>(given.items.words[at]);
      return random.one_in(4) ? std::nextafter(item, random.one_in(2) ? 1e9F : -1e9F) : item;
    });
  }
  return inputs;
}

template <class Pipeline>
void add_pipeline(comparison& all, Pipeline pipeline, unsigned seed) {
  const onnx::ModelProto model = pipeline.model();
  // Trees are exact, unless they read a sum.
  std::set<std::string> exact;
  for (const onnx::NodeProto& each : model.graph().node()) {
    if (each.op_type() == "ReduceSum") break;
    if (each.op_type() == "TreeEnsembleRegressor") exact.insert(each.output(0));
  }
  random_values random(seed);
  const auto inputs = [&](std::int64_t rows) { return nudged(pipeline.inputs(rows), random); };
  if (!all.add(model, exact, inputs)) return;
  // What compiles must still compile after `optimize`, unless that shows a sparse export.
  onnx::ModelProto fused = model;
  labelfuse::optimize(fused, {.allow_rounding = seed % 2 == 0});
  const std::size_t said = all.declined.size();
  CHECK_MESSAGE(
      (all.add(fused, {}, inputs) || all.declined.find("sparse", said) != std::string::npos),
      all.declined.substr(said));
}

TEST_CASE("a predictor answers as the runtime does, on random pipelines" * needs_runtime()) {
  comparison all;
  for (unsigned seed = 0; seed < std::max(seed_count(2000) / 5, 60U); ++seed) {
    CAPTURE(seed);
    add_pipeline(all, random_pipeline(seed), seed);
    if (seed % 5 == 0)
      add_pipeline(all, random_sources(seed, static_cast<column_kind>(seed % 3)), seed);
  }
  CHECK_MESSAGE(all.compared > all.models * 2 / 3, all.declined);
  CHECK(all.answers > 3 * all.compared);
  CHECK(all.refusals > all.compared / 10);
}

}  // namespace
}  // namespace random_compile_test
