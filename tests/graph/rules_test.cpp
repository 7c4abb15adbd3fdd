// Each rule: a case that it takes, and those that it must decline. All run in ONNX Runtime.

#include "support/expect.hpp"

namespace rules_test {
namespace {

using namespace support;
using enum data_type;

// A graph that starts with x -> {a, b, default}.
struct looked_up : graph_builder {
  explicit looked_up(const raw_column& outcomes, const std::optional<shape>& dims = shape{-1, 1},
                     std::int64_t ml = 2)
      : graph_builder(ml), y(encoder(input("x", string, dims), texts({"a", "b"}), outcomes)) {}

  optimized until(const std::string& end, data_type type, const tensors& inputs = {}) {
    return optimize_checked(ending_in(end, type), {}, inputs);
  }

  std::string y;
};

const tensors& only_a() {
  static const tensors inputs{{"x", column_of<std::string>({"a"})}};
  return inputs;
}

TEST_CASE("fuse_cast") {
  looked_up graph(ints({1, 300, -1}));
  SUBCASE("ML.NET's key round trip") {
    const std::string key = graph.cast(graph.cast(graph.y, uint32), int64);
    CHECK(graph.until(graph.encoder(key, ints({4294967295}), texts({"wrapped", "other"})), string)
              .ops() == "LabelEncoder");
  }
  SUBCASE("a type without a kernel keeps one Cast") {
    CHECK(graph.until(graph.cast(graph.cast(graph.y, uint8), float64), float64).ops() ==
          "LabelEncoder Cast");
  }
  SUBCASE("to string and back") {
    CHECK(graph.until(graph.cast(graph.cast(graph.y, string), float32), float32).ops() ==
          "LabelEncoder Cast");
  }
  SUBCASE("float to string") {
    CHECK(
        graph
            .until(graph.cast(graph.op("Identity", {graph.cast(graph.y, float32)}), string), string)
            .report.after.nodes > 1);
  }
  SUBCASE("a default that would fail") {
    looked_up words(texts({"1", "2", "_Unused"}));
    CHECK(
        words.until(words.cast(words.y, int64), int64, only_a()).declined("fuse_cast", "_Unused"));
  }
  SUBCASE("NaN to integer") {
    looked_up numbers(floats({1, 2, not_a_number}));
    CHECK(numbers.until(numbers.cast(numbers.y, int64), int64).declined("fuse_cast", "nan"));
  }
  SUBCASE("a Cast that ONNX Runtime skips") {
    looked_up numbers(floats({0.5F, 2, 0}));
    CHECK(numbers.until(numbers.cast(numbers.cast(numbers.y, int64), boolean), boolean)
              .declined("fuse_cast", "may skip"));
  }
}

TEST_CASE("fuse_into_keys takes a Cast to string") {
  for (const data_type type : {int64, int8, uint64, float32}) {
    graph_builder graph;
    const std::string words =
        graph.encoder(graph.cast(graph.input("x", type), string),
                      texts({"7", "-1", "007", "300", "x"}), ints({1, 2, 3, 4, 5, 0}));
    const tensor keys{{4, 1}, *labelfuse::detail::cast_column(ints({7, -1, 300, 44}), type)};
    const optimized result = optimize_checked(graph.ending_in(words, int64), {}, {{"x", keys}});
    CHECK(labelfuse::find_encoder(result.model).key_type() == (type == float32 ? string : int64));
    CHECK(result.report.after.nodes == (type == int64 ? 1 : 2));
  }
}

TEST_CASE("fuse_across_shapes and eliminate_noop_shape") {
  looked_up graph(ints({1, 2, 0}), shape{-1, 2});
  SUBCASE("moves stay, and the table crosses them") {
    const std::string moved =
        graph.op("Unsqueeze", {graph.op("Transpose", {graph.y}), graph.list({0})});
    looked_up to_text = graph;
    CHECK(graph.until(graph.encoder(moved, ints({1}), floats({0.5F, 2})), float32).ops() ==
          "LabelEncoder Transpose Unsqueeze");
    CHECK(to_text.until(to_text.encoder(moved, ints({1}), texts({"one", "other"})), string)
              .declined("fuse_encoders", "copy strings"));
  }
  SUBCASE("those that do nothing go") {
    CHECK(graph
              .until(graph.op("Flatten", {graph.op("Reshape", {graph.y, graph.list({-1, 2})})}),
                     int64)
              .ops() == "LabelEncoder");
  }
  SUBCASE("a declared shape proves nothing") {
    looked_up open(ints({1, 2, 0}), std::nullopt);
    open.value_info(open.y, int64, shape{-1, 1});
    CHECK(open.until(open.op("Reshape", {open.y, open.list({-1, 1})}), int64).ops() ==
          "LabelEncoder Reshape");
  }
}

TEST_CASE("fuse_arithmetic, fuse_logic and fuse_preprocessing") {
  looked_up graph(floats({0.1F, not_a_number, -3}));
  const auto number = [&](float x, const shape& dims = {}) {
    return graph.constant(floats({x}), dims);
  };
  SUBCASE("a run of steps") {
    std::string end =
        graph.op("ml.Imputer", {graph.y},
                 {{"imputed_value_floats", floats({7})}, {"replaced_value_float", not_a_number}});
    end = graph.op("ml.Scaler", {end}, {{"offset", floats({0.3F})}, {"scale", floats({1.7F})}});
    end = graph.op("Div", {number(1, {1, 1}), graph.op("Sub", {end, number(0.7F)})});
    CHECK(graph.until(graph.op("ml.Binarizer", {end}), float32).ops() == "LabelEncoder");
  }
  SUBCASE("a tensor that is read twice") {
    const std::string positive = graph.op("Not", {graph.op("Less", {graph.y, number(0)})});
    CHECK(graph.until(graph.op("Where", {positive, graph.y, number(5)}), float32).ops() ==
          "LabelEncoder");
  }
  SUBCASE("a constant that adds an axis") {
    CHECK(graph.until(graph.op("Add", {graph.y, number(1, {1, 1, 1})}), float32)
              .declined("fuse_arithmetic", "axis"));
  }
  SUBCASE("a constant that broadcasts") {
    CHECK(graph.until(graph.op("Add", {graph.y, graph.constant(floats({1, 1}), {2})}), float32)
              .declined("fuse_arithmetic", "broadcast"));
  }
  SUBCASE("an initializer that a caller may replace") {
    CHECK(graph.until(graph.op("Add", {graph.y, graph.input(number(1), float32, shape{})}), float32)
              .ops() == "LabelEncoder Add");
  }
  SUBCASE("Exp") {
    CHECK(graph.until(graph.op("Exp", {graph.y}), float32).ops() == "LabelEncoder Exp");
  }
  SUBCASE("a NaN that fails a Binarizer") {
    CHECK(graph.until(graph.op("ml.Binarizer", {graph.y}), float32, only_a())
              .declined("fuse_preprocessing", "NaN"));
  }
  SUBCASE("negative zero in a Where") {
    CHECK(graph
              .until(graph.op("Where",
                              {graph.op("Less", {graph.y, number(0)}), number(-0.0F), graph.y}),
                     float32)
              .declined("fuse_logic", "-0"));
  }
  SUBCASE("a division by zero") {
    looked_up whole(ints({2, 0, 1}));
    CHECK(whole.until(whole.op("Div", {whole.constant(ints({8})), whole.y}), int64, only_a())
              .declined("fuse_arithmetic", "8 by 0"));
  }
}

// A graph that looks these outcomes up, and applies `op` to them and to constants.
optimized with_constants(const char* op, const raw_column& outcomes,
                         const std::vector<std::optional<raw_column>>& constants = {}) {
  looked_up graph(outcomes);
  names operands{graph.y};
  for (const auto& each : constants) operands.push_back(each ? graph.constant(*each) : "");
  return graph.until(graph.op(op, operands), outcomes.type);
}

TEST_CASE("fuse_arithmetic takes Neg and Abs") {
  for (const char* op : {"Neg", "Abs"}) {
    for (const raw_column& outcomes : {floats({0, -0.0F, not_a_number}), floats({-2, 3, 0}),
                                       ints({std::numeric_limits<std::int64_t>::min(), -2, 3})}) {
      CHECK(with_constants(op, outcomes).ops() == "LabelEncoder");
    }
    looked_up graph(ints({std::numeric_limits<std::int32_t>::min(), -2, 3}));
    CHECK(graph.until(graph.op(op, {graph.cast(graph.y, int32)}), int32).ops() ==
          "LabelEncoder Cast");
  }
}

TEST_CASE("fuse_arithmetic takes Min, Max and Clip") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const raw_column spread = floats({-infinity, 0.5F, infinity});
  for (const char* op : {"Min", "Max", "Clip"}) {
    CAPTURE(op);
    CHECK(with_constants(op, spread).ops() == "LabelEncoder");
    CHECK(with_constants(op, spread, {floats({0})}).ops() == "LabelEncoder");
    CHECK(with_constants(op, spread, {floats({2}), floats({-0.0F})}).ops() == "LabelEncoder");
    CHECK(with_constants(op, ints({-7, 2, 1LL << 40}), {ints({1}), ints({5})}).ops() ==
          "LabelEncoder");
    for (const auto& [outcomes, bound] : {std::pair(floats({1, not_a_number, 2}), floats({0})),
                                          {floats({1, 2, 3}), floats({not_a_number})},
                                          {floats({1, -0.0F, 2}), floats({0})},
                                          {ints({1, 1LL << 31, 2}), ints({0})}}) {
      CHECK(with_constants(op, outcomes, {bound}).declined("fuse_arithmetic", "position"));
    }
  }
  CHECK(with_constants("Clip", spread, {std::nullopt, floats({0})}).ops() == "LabelEncoder");

  looked_up old(spread);
  old.opset = 10;
  CHECK(old.until(old.op("Clip", {old.y}, {{"max", 0.25F}}), float32).ops() == "LabelEncoder");
}

TEST_CASE("fuse_shared_source takes a mask token") {
  looked_up graph(ints({2, 3, 1}));
  graph.opset = 19;
  const auto is = [&](const char* token, const std::string& input = "x", const shape& dims = {}) {
    return graph.op("Equal", {input, graph.constant(texts({token}), dims)});
  };
  const auto ops_until = [&](const std::string& end) {
    return graph.until(end, int64, {{"x", column_of<std::string>({"a", "b", "pad", "", "?"})}})
        .ops();
  };
  const auto masked = [&](const std::string& mask) {
    return graph.op("Where", {mask, graph.constant(ints({0})), graph.y});
  };
  SUBCASE("a new key") { CHECK(ops_until(masked(is("pad"))) == "LabelEncoder"); }
  SUBCASE("several, one of them in the table") {
    CHECK(ops_until(masked(graph.op("Or", {is(""), is("a")}))) == "LabelEncoder");
  }
  SUBCASE("the opposite test, as a factor") {
    const std::string kept = graph.cast(graph.op("Not", {is("pad")}), int64);
    CHECK(ops_until(graph.op("Mul", {graph.y, kept})) == "LabelEncoder");
  }
  SUBCASE("a mask that is an output too") {
    const std::string mask = is("pad");
    graph.output(mask, boolean);
    CHECK(ops_until(masked(mask)) == "Equal LabelEncoder");
  }
  SUBCASE("a token that adds an axis") {
    CHECK(contains(ops_until(masked(is("pad", "x", {1, 1, 1}))), "Where"));
  }
  SUBCASE("a mask of another input") {
    CHECK(contains(graph.until(masked(is("pad", graph.input("z", string))), int64).ops(), "Where"));
  }
}

TEST_CASE("fuse_gather") {
  looked_up graph(ints({0, 2, -1}));
  const auto from = [&](const char* op, const shape& dims) {
    return graph.until(
        graph.op(op,
                 {graph.constant(floats({1, 2, 3}).first(static_cast<std::size_t>(dims[0])), dims),
                  graph.y}),
        float32, dims[0] == 3 ? tensors() : only_a());
  };
  SUBCASE("Gather") { CHECK(from("Gather", {3}).ops() == "LabelEncoder"); }
  SUBCASE("GatherND from a column") { CHECK(from("GatherND", {3, 1}).ops() == "LabelEncoder"); }
  SUBCASE("GatherND from a vector") {
    CHECK(from("GatherND", {3}).ops() == "LabelEncoder Squeeze");
  }
  SUBCASE("out of range") {
    CHECK(from("Gather", {2}).declined("fuse_gather", "index 2 is out of range"));
  }
}

TEST_CASE("fuse_shared_source") {
  looked_up graph(ints({1, 2, 0}));
  std::string source = "x";
  SUBCASE("the same input") {}
  SUBCASE("another input") { source = graph.input("z", string); }
  const std::string flag =
      graph.cast(graph.encoder(source, texts({"b", "c"}), ints({1, 1, 0})), boolean);
  const optimized result =
      graph.until(graph.op("Where", {flag, graph.constant(ints({9})), graph.y}), int64);
  CHECK(result.report.after.nodes == (source == "x" ? 1 : 4));
}

TEST_CASE("eliminate_column_pick and fuse_concats") {
  graph_builder graph;
  const std::string nested =
      graph.concat({graph.encoder(graph.input("a", float32), floats({1}), floats({2, 3})),
                    graph.input("b", float32, shape{-1, 2})});
  const std::string all = graph.concat({nested, graph.input("c", float32)}, -1);
  const auto ops_until = [&](const std::string& end) {
    return optimize_checked(graph.ending_in(graph.op("Neg", {end}), float32)).ops();
  };
  SUBCASE("nested") { CHECK(ops_until(all) == "LabelEncoder Concat Neg"); }
  SUBCASE("a column") { CHECK(ops_until(graph.pick(all, 3)) == "Neg"); }
  SUBCASE("a wide input") {
    CHECK(ops_until(graph.op("Slice", {all, graph.list({1}), graph.list({-1}), graph.list({1})})) ==
          "Neg");
  }
  SUBCASE("inside a wide input") {
    CHECK(ops_until(graph.pick(all, 2)) == "ArrayFeatureExtractor Neg");
  }
  SUBCASE("a scalar index") {
    CHECK(ops_until(graph.op("Gather", {all, graph.constant(ints({-1}))}, {{"axis", 1}})) ==
          "Squeeze Neg");
  }
  SUBCASE("another axis") {
    CHECK(ops_until(graph.op("Gather", {all, graph.list({0})})) ==
          "LabelEncoder Concat Gather Neg");
  }
  SUBCASE("an unknown width") {
    const std::string open = graph.concat({graph.input("d", float32, shape{-1, -1}), all});
    CHECK(ops_until(graph.pick(open, 1)) == "LabelEncoder Concat ArrayFeatureExtractor Neg");
  }
}

TEST_CASE("fuse_through_concat") {
  looked_up graph(ints({1, 2, 0}));
  const auto scaled = [&](const shape& dims, const raw_column& factors) {
    const std::string other =
        graph.encoder(graph.input("z", string, dims), texts({"c"}), ints({5, 6}));
    return graph.until(graph.op("Mul", {graph.cast(graph.concat({graph.y, other}), float32),
                                        graph.constant(factors, {1 + dims[1]})}),
                       float32);
  };
  SUBCASE("a constant for each column") {
    CHECK(scaled({-1, 1}, floats({2, 3})).ops() == "LabelEncoder LabelEncoder Concat");
  }
  SUBCASE("a wide column with one constant") {
    CHECK(scaled({-1, 2}, floats({2, 3, 3})).report.after.nodes == 3);
  }
  SUBCASE("a wide column with two") {
    CHECK(
        scaled({-1, 2}, floats({2, 3, 4})).declined("fuse_through_concat", "different constants"));
  }
  SUBCASE("a shared table") {
    graph.output(graph.y, int64);
    CHECK(scaled({-1, 1}, floats({2, 3})).ops() == "LabelEncoder LabelEncoder Cast Mul Concat");
  }
}

TEST_CASE("fuse_imputer and fuse_constant_lookup") {
  graph_builder graph;
  const std::string missing =
      graph.cast(graph.encoder(graph.input("x", string), texts({"?"}), ints({1, 0})), boolean);
  const std::string fill = graph.encoder(graph.list({0}), ints({0}), texts({"b", "b"}));
  const std::string filled = graph.op("Where", {missing, fill, "x"});
  const tensors inputs{{"x", column_of<std::string>({"a", "b", "?", "unknown"})}};
  const auto until = [&](const std::string& end, data_type type) {
    return optimize_checked(graph.ending_in(end, type), {}, inputs);
  };
  SUBCASE("into an encoder that lists the missing key too") {
    CHECK(until(graph.encoder(filled, texts({"?", "a", "b"}), ints({1, 2, 3, 0})), int64).ops() ==
          "LabelEncoder");
  }
  SUBCASE("into a one-hot encoder") {
    CHECK(until(graph.op("ml.OneHotEncoder", {filled}, {{"cats_strings", texts({"a", "b", "?"})}}),
                float32)
              .ops() == "LabelEncoder OneHotEncoder");
  }
  SUBCASE("not into an output") {
    CHECK(until(filled, string).declined("fuse_imputer", "needed as it is"));
  }
}

TEST_CASE("fuse_column_encoders") {
  graph_builder graph;
  graph.input("x", string, shape{-1, 2});
  std::int64_t second = 1;
  SUBCASE("each key has its own category") {}
  SUBCASE("two keys share one") { second = 0; }
  names columns;
  for (const std::int64_t column : {0, 1}) {
    const std::string codes = graph.encoder(
        graph.pick("x", column), texts({"both", std::to_string(column)}), ints({0, second, -1}));
    columns.push_back(graph.op("ml.OneHotEncoder", {codes}, {{"cats_int64s", ints({2, 1, 0})}}));
  }
  const tensors inputs{{"x", {{3, 2}, texts({"both", "both", "0", "1", "1", "0"})}}};
  CHECK(optimize_checked(graph.ending_in(graph.concat(columns, -1), float32), {}, inputs)
            .report.after.encoders == 2 - second);
}

TEST_CASE("eliminate_dead_entries") {
  graph_builder graph(4);
  const std::string codes = graph.encoder(
      graph.input("x", string), texts({"a", "b", "c", "d", "d"}), ints({1, 2, -1, -1, 1, -1}));
  const auto entries = [&](const std::string& end, data_type type) {
    return optimize_checked(graph.ending_in(end, type)).report.after.entries;
  };
  const auto one_hot = [&](std::int64_t category) {
    return graph.op("ml.OneHotEncoder", {codes}, {{"cats_int64s", ints({category})}});
  };
  SUBCASE("the default, but not before a repeat") { CHECK(entries(codes, int64) == 4); }
  SUBCASE("codes that the reader does not know") { CHECK(entries(one_hot(2), float32) == 1); }
  SUBCASE("unless it knows the default") { CHECK(entries(one_hot(-1), float32) == 4); }
  SUBCASE("or another reader does") {
    graph.output(one_hot(1), float32);
    CHECK(entries(one_hot(2), float32) == 4);
  }
}

TEST_CASE("what only seems to do nothing stays") {
  SUBCASE("on float16, where it makes ONNX Runtime round") {
    looked_up graph(floats({1000.5F, 0.1F, 3}));
    const std::string half =
        graph.op("Reshape", {graph.op("Cast", {graph.y}, {{"to", 10}}), graph.list({-1, 1})});
    CHECK(graph.until(graph.cast(graph.op("Mul", {half, half}), float32), float32)
              .report.applied.empty());
  }
  SUBCASE("on an input that is declared a scalar, which ONNX Runtime does not check") {
    looked_up graph(ints({1, 2, 0}), shape{});
    const tensors matrix{{"x", {{2, 2}, texts({"a", "b", "c", "a"})}}};
    CHECK(graph.until(graph.op("Transpose", {graph.y}), int64, matrix).report.applied.empty());
  }
  SUBCASE("in a Loop whose empty result has the shape that value_info gives") {
    graph_builder graph;
    graph_builder body(2, "b");
    body.input("turn", int64, shape{});
    body.output(body.op("Identity", {body.input("go", boolean, shape{})}), boolean);
    const std::string codes =
        body.encoder(graph.input("x", int64, std::nullopt), ints({1}), ints({2, 0}));
    body.value_info(codes, int64, shape{3});
    body.output(body.encoder(codes, ints({2}), ints({3, 0})), int64);
    const std::string rows =
        graph.op("Loop", {graph.input("turns", int64, shape{}), ""}, {{"body", body.graph}});
    const tensors inputs{{"x", vector_of<std::int64_t>({1, 2, 3})}, {"turns", {{}, ints({0})}}};
    CHECK(optimize_checked(graph.ending_in(rows, int64), {}, inputs).report.applied.empty());
  }
}

TEST_CASE("a function's body knows its callers' shapes, and that a Cast may follow it") {
  graph_builder body(2, "f");
  const std::string halves = body.encoder("in", texts({"a"}), floats({0.25F, 2}));
  const std::string sum =
      body.op("Add", {halves, body.op("Constant", {}, {{"value", floats({0.25F})}})});
  const std::string whole = body.cast(sum, int64);
  graph_builder graph;
  onnx::ModelProto model = graph.ending_in(
      graph.cast(graph.call("truncate", graph.input("x", string)), boolean), boolean);
  add_function(model, "truncate", body, whole);
  const optimized result = optimize_checked(model, {}, only_a());
  CHECK(ops_of(result.model.functions(0).node()) == "LabelEncoder Cast");
  CHECK(result.declined("fuse_cast", "may skip"));
}

TEST_CASE("a run of no-ops with many readers, and a deep nest of Concats") {
  graph_builder graph;
  std::string same = graph.encoder(graph.input("x", int64), ints({1}), ints({2, 0}));
  std::string nest = same;
  for (int level = 0; level < 50; ++level) {
    graph.output(graph.op("Abs", {same = graph.cast(same, int64)}), int64);
    graph.output(graph.op("Abs", {graph.pick(nest = graph.concat({nest, same}), 0)}), int64);
  }
  const optimized result = optimize_checked(graph.model());
  CHECK(!contains(result.ops(), "Cast"));
  CHECK(!contains(result.ops(), "Concat"));
}

TEST_CASE("encoders that a rewrite brings together are kept from ONNX Runtime's own fusion" *
          needs_runtime()) {
  looked_up graph(ints({1, 2, 0}), shape{-1, 1}, 4);
  const std::string end =
      graph.encoder(graph.pick(graph.concat({graph.y, graph.input("z", int64)}), 0), ints({1, 1}),
                    ints({5, 6, 0}));
  const tensors inputs{{"x", column_of<std::string>({"a"})}, {"z", column_of<std::int64_t>({0})}};
  const optimized result = graph.until(end, int64, inputs);
  CHECK(result.ops() == "LabelEncoder LabelEncoder");
  CHECK(session(result.model, optimiser::on).run(inputs).at(end).text() == "5");
}

}  // namespace
}  // namespace rules_test
