// Where `compile` follows the ONNX spec or the trained model, with the right values written out.

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "support/agreement.hpp"
#include "support/errors.hpp"

namespace trained_answers_test {
namespace {

using namespace support;
using enum data_type;
using labelfuse::errc;
namespace detail = labelfuse::detail;

using maker = std::function<std::string(graph_builder&)>;

// A model of the input "x", which has one column.
onnx::ModelProto model_of(data_type input, const maker& make) {
  graph_builder graph(3);
  graph.opset = 18;
  graph.input("x", input);
  graph.graph.add_output()->set_name(make(graph));
  return graph.model();
}

void expect(const onnx::ModelProto& model, const raw_column& given, const raw_column& expected,
            double tolerance = 0) {
  const tensors inputs{{"x", {{static_cast<std::int64_t>(given.size()), 1}, given}}};
  const labelfuse::any_column got = answers(labelfuse::compile(model), inputs)[0];
  REQUIRE(got.size() == expected.size());
  expect_close(expected, detail::raw_of(got), tolerance);
}

void expect(const raw_column& given, const maker& make, const raw_column& expected,
            double tolerance = 0) {
  expect(model_of(given.type, make), given, expected, tolerance);
}

raw_column unsigned_longs(const std::vector<std::uint64_t>& items) {
  return detail::column_of(items);
}

TEST_CASE("attributes have ONNX's defaults, and operands keep their own types") {
  expect(
      floats({0, 0.5F, 1}), [](graph_builder& g) { return g.op("ml.Binarizer", {"x"}); },
      floats({0, 1, 1}));
  expect(
      ints({-1, 0}),
      [](graph_builder& g) { return g.op("ml.Binarizer", {"x"}, {{"threshold", -0.5F}}); },
      ints({0, 1}));
  const auto power = [](const raw_column& exponent) {
    return [=](graph_builder& g) { return g.op("Pow", {"x", g.constant(exponent)}); };
  };
  expect(ints({4, 9}), power(floats({2.5F})), ints({32, 243}));
  expect(floats({1e30F}), power(doubles({1.1})), floats({1e33F}));
  expect(floats({-1}), power(ints({(1 << 24) + 1})), floats({-1}));
}

TEST_CASE("unsigned integers compare, divide and keep their size as such") {
  constexpr std::uint64_t large = (std::uint64_t{1} << 63U) + 8;
  const raw_column given = unsigned_longs({large, 3});
  const auto with_four = [](const char* type) {
    return [=](graph_builder& g) { return g.op(type, {"x", g.constant(unsigned_longs({4}))}); };
  };
  expect(given, [](graph_builder& g) { return g.op("Abs", {"x"}); }, given);
  expect(given, [](graph_builder& g) { return g.op("Sign", {"x"}); }, unsigned_longs({1, 1}));
  expect(given, with_four("Max"), unsigned_longs({large, 4}));
  expect(given, with_four("Div"), unsigned_longs({large / 4, 0}));
  expect(given, with_four("Less"), detail::column_of(std::array{false, true}));
}

TEST_CASE("a single score gets its LOGISTIC, and a model without an opset the newest") {
  const onnx::ModelProto linear = model_of(float32, [](graph_builder& g) {
    return g.op("ml.LinearRegressor", {"x"},
                {{"coefficients", floats({2})}, {"post_transform", "LOGISTIC"}});
  });
  CHECK(misleads_runtime(linear));
  expect(linear, floats({0, 1}), floats({0.5F, 0.8807971F}), 1e-6);
  onnx::ModelProto bare = model_of(float32, [](graph_builder& g) {
    return g.op(
        "Flatten",
        {g.op("Softmax", {g.op("Reshape", {g.concat({"x", "x", "x", "x"}), g.list({-1, 2, 2})})})});
  });
  bare.clear_opset_import();
  onnx::OperatorSetIdProto& only = *bare.add_opset_import();
  only.set_domain("ai.onnx.ml");
  only.set_version(3);
  expect(bare, floats({3}), floats({0.5F, 0.5F, 0.5F, 0.5F}));
}

// The slots are those that ML.NET 6.0 gives, with OneHotHashEncoding of 10 bits, from 1.
TEST_CASE("an export of ML.NET hashes as ML.NET does") {
  const auto export_of = [](data_type type) {
    onnx::ModelProto model = model_of(type, [](graph_builder& g) {
      const std::string hash = g.op("MurmurHash3", {"x"}, {{"seed", 471947031}, {"positive", 1}});
      g.last().set_domain("com.microsoft");
      const std::string by = g.constant(detail::one_item(std::uint32_t{22}));
      const std::string bits =
          g.op("BitShift", {g.op("BitShift", {hash, by}, {{"direction", "LEFT"}}), by},
               {{"direction", "RIGHT"}});
      return g.cast(g.cast(g.op("Add", {g.cast(bits, int64), g.constant(ints({1}))}), uint32),
                    int64);
    });
    model.set_producer_name("ML.NET");
    return model;
  };
  CHECK(misleads_runtime(export_of(string)));
  expect(export_of(string),
         texts({"Oslo", "Zürich", "São Paulo", "", " a ", "東京", "a😀b", "é", "  "}),
         ints({427, 699, 703, 0, 126, 635, 50, 192, 848}));
  expect(export_of(float32), floats({0, -0.0F, 1.5F, not_a_number}), ints({358, 358, 826, 0}));
  expect(export_of(float64), doubles({0, -0.0, 1.5, not_a_number}), ints({851, 851, 747, 0}));
}

TEST_CASE("what has no right answer is refused, but a stored predictor still loads") {
  const auto expect_refusal = [](errc code, const char* reason, data_type input,
                                 const maker& make) {
    expect_error(code, reason, [&] { labelfuse::compile(model_of(input, make)); });
  };
  expect_refusal(errc::unsupported, "it cannot take string", string, [](graph_builder& g) {
    return g.op("ml.Imputer", {"x"}, {{"imputed_value_floats", floats({1})}});
  });
  expect_refusal(errc::unsupported, "it cannot take int64", int64,
                 [](graph_builder& g) { return g.op("Mean", {"x", "x"}); });
  expect_refusal(errc::invalid_model, "has 3 offset for 1 feature", float32, [](graph_builder& g) {
    return g.op("ml.Scaler", {"x"}, {{"offset", floats({1, 2, 3})}, {"scale", floats({1, 2, 3})}});
  });
  expect_refusal(errc::invalid_model, "has no classes", float32,
                 [](graph_builder& g) { return g.op("ml.LinearClassifier", {"x"}); });
  expect_refusal(errc::invalid_model, "no kernel", float32, [](graph_builder& g) {
    return g.op("ml.CategoryMapper", {"x"},
                {{"cats_strings", texts({"a"})}, {"cats_int64s", ints({1})}});
  });
  const maker sparse = [](graph_builder& g) {
    const std::string hot =
        g.op("Flatten", {g.op("ml.OneHotEncoder", {"x"}, {{"cats_strings", texts({"a", "b"})}})});
    return g.stumps(hot, {{0, "BRANCH_LT", 2}});
  };
  expect_refusal(errc::invalid_model, "sparse", string, sparse);
  const std::string stored =
      "labelfuse predictor 1\n" + model_of(string, sparse).SerializeAsString();
  CHECK(labelfuse::predictor::from_bytes(stored).inputs().size() == 1);
}

TEST_CASE("compile advises detach only where there are tables, and a header's name must be free") {
  expect_error(errc::unsupported, "labelfuse detach", [] {
    labelfuse::compile(model_of(string, [](graph_builder& g) {
      return g.op("Sin", {g.encoder("x", texts({"a"}), floats({1, 2}))});
    }));
  });
  const labelfuse::predictor compiled =
      labelfuse::compile(model_of(float32, [](graph_builder& g) { return g.op("Neg", {"x"}); }));
  for (const char* name : {"system", "floor", "tanf", "tm", "fork", "size_t", "FILE", "EOF"})
    expect_error(errc::invalid_argument, name,
                 [&] { static_cast<void>(compiled.to_header(name)); });
}

// Against the C library in a wider type, over all exponents.
template <class T>
void expect_elementary_functions() {
  std::vector<T> given{0, -T{0}, std::numeric_limits<T>::infinity(),
                       -std::numeric_limits<T>::infinity(), not_a_number};
  for (T size = std::numeric_limits<T>::denorm_min(); size < std::numeric_limits<T>::max() / 2;
       size *= size > 0.001F && size < 800 ? 1.01F : 1.9F)
    given.insert(given.end(), {size, -size});
  using function = long double (*)(long double);
  const std::map<std::string, function> functions{{"Exp", expl}, {"Log", logl}, {"Tanh", tanhl}};
  for (const auto& [name, exact] : functions) {
    const onnx::ModelProto model =
        model_of(detail::type_of<T>(), [&](graph_builder& g) { return g.op(name, {"x"}); });
    for (const labelfuse::predictor& each : for_each_instruction_set(labelfuse::compile(model))) {
      std::vector<T> got(given.size());
      each.run(given.size(), std::array<labelfuse::input_items, 1>{given},
               std::array<labelfuse::output_items, 1>{got});
      std::size_t at = 0;
      const auto is_right = [&](T want) {
        const T room = (3 * std::numeric_limits<T>::epsilon() * std::abs(want)) +
                       std::numeric_limits<T>::denorm_min();
        return got[at] == want || (std::isnan(want) && std::isnan(got[at])) ||
               (std::isfinite(want) && std::abs(got[at] - want) <= room);
      };
      while (at < given.size() && is_right(static_cast<T>(exact(given[at])))) ++at;
      if (at < given.size()) FAIL_CHECK(name << " of " << given[at] << " is " << got[at]);
    }
  }
}

TEST_CASE("exp, log and tanh are within three units of the last place") {
  expect_elementary_functions<float>();
  expect_elementary_functions<double>();
}

}  // namespace
}  // namespace trained_answers_test
