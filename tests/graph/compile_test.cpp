// What `compile` and a predictor refuse, and how a predictor is called and stored.

#include "labelfuse/graph/compile.hpp"

#include <array>
#include <functional>

#include "support/sample_graph.hpp"

namespace compile_test {
namespace {

using namespace support;
using namespace support::samples;
using labelfuse::predictor;

TEST_CASE("compile refuses a count of rows, and a stack that stays before the rows") {
  sample g;
  g.output(g.op("Shape", {"x"}, {}, "size"), whole);
  const std::string layer = g.op("Reshape", {"x", g.list({1, -1, 3})});
  g.output(g.op("Concat", {layer, layer}, {{"axis", 0}}, "stack"), real);
  g.output(g.op("ReduceSum", {g.concat({layer, layer, layer}, 0), g.list({2})}, {}, "total"), real);
  const std::string said = complaint([&] { labelfuse::compile(g.model()); });
  for (const char* part : {R"(Shape "size")", R"(Concat "stack")", R"(ReduceSum "total")"})
    CHECK_MESSAGE(contains(said, part), said);
}

TEST_CASE("a predictor refuses the rows that the runtime does, by column and value" *
          needs_runtime()) {
  const auto expect_refusal = [](const char* message,
                                 const std::function<std::string(sample&)>& make) {
    sample graph;
    graph.output(make(graph), real);
    expect_like_runtime(graph, 0, /*answers_all=*/false);
    const std::string said =
        complaint([&] { answers(labelfuse::compile(graph.model()), sample::rows()); });
    CHECK_MESSAGE(contains(said, message), said);
  };
  expect_refusal(R"(row 1, whose "s" is "unknown")", [](sample& g) { return g.one_hot(0); });
  expect_refusal(R"(row 1, whose "n"[1] is 300)",
                 [](sample& g) { return g.op("Gather", {g.weights({3}), "n"}); });
  expect_refusal(R"(row 2, whose "s" is "a key)",
                 [](sample& g) { return g.op("Gather", {g.weights({2, 2}), g.code()}); });
  expect_refusal(R"(row 0, whose "odd"[0] is nan)",
                 [](sample& g) { return g.op("ml.Binarizer", {"odd"}); });
}

TEST_CASE("a predictor counts whole strings, and refuses one that holds the separator" *
          needs_runtime()) {
  sample g;
  const std::string words = g.op("Tokenizer", {"s"},
                                 {{"mark", 0},
                                  {"mincharnum", 1},
                                  {"pad_value", "#"},
                                  {"separators", texts({"_0123456789ABCDEF_"})}});
  g.last().set_domain("com.microsoft");
  g.output(g.op("TfIdfVectorizer", {g.op("Flatten", {words})},
                {{"mode", "TF"},
                 {"min_gram_length", 1},
                 {"max_gram_length", 1},
                 {"max_skip_count", 0},
                 {"ngram_counts", ints({0})},
                 {"ngram_indexes", ints({1, 0})},
                 {"pool_strings", texts({"a", "b"})}}),
           real);
  expect_like_runtime(g);
  tensors rows = sample::rows();
  rows["s"].items = texts({"a", "", "a_0123456789ABCDEF_b"});
  CHECK(contains(complaint([&] { answers(labelfuse::compile(g.model()), rows); }),
                 R"(row 2, whose "s" is "a_0123)"));
}

TEST_CASE("compile lists each node that it cannot take, and refuses a defective model") {
  sample g;
  g.output(g.op("Relu", {g.op("Cos", {g.op("Sin", {"x"}, {}, "sine")}, {}, "cosine")}), real);
  g.output(g.op("ReduceSum", {"x", g.list({0})}, {}, "total"), real);
  const std::string said = complaint([&] { labelfuse::compile(g.model()); });
  for (const char* part : {R"(Sin "sine")", R"(Cos "cosine")",
                           R"(ReduceSum "total" (it works across rows))", "a runtime"})
    CHECK_MESSAGE(contains(said, part), said);
  CHECK(!contains(said, "Relu"));

  sample uneven;
  uneven.output(uneven.op("ml.LabelEncoder", {"s"},
                          {{"keys_strings", texts({"a", "b"})}, {"values_int64s", ints({1})}}),
                whole);
  CHECK(contains(complaint([&] { labelfuse::compile(uneven.model()); }), "defective"));
}

TEST_CASE("a predictor takes typed items in blocks, and is restored from its bytes") {
  sample g;
  g.output(g.code(), whole);
  g.output(g.features(), real);
  const std::string bytes = labelfuse::compile(g.model()).to_bytes();
  const predictor compiled = predictor::from_bytes(bytes);
  names keys(1000, "a");
  keys.back() = "b";
  const std::vector<float> numbers(3000);
  std::vector<std::int64_t> codes(1000, 7);
  const std::array<labelfuse::input_items, 4> given{numbers, {}, {}, keys};
  const std::array<labelfuse::output_items, 2> wanted{codes, {}};
  compiled.run(1000, given, wanted);
  CHECK(std::ranges::count(codes, 0) == 999);
  CHECK(codes.back() == 1);
  CHECK(contains(complaint([&] { compiled.run(999, given, wanted); }),
                 R"(the input "x" takes 2997 of type float, not 3000)"));
  CHECK(contains(complaint([&] { predictor::from_bytes("other"); }), "not a stored predictor"));
  CHECK(contains(complaint([&] { predictor::from_bytes("labelfuse predictor 2\n"); }), "upgrade"));
  CHECK(complaint([&] { predictor::from_bytes(bytes.substr(0, bytes.size() / 2)); }) != "no error");
}

}  // namespace
}  // namespace compile_test
