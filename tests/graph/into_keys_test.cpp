// fuse_into_keys: the steps that it folds, and those that it must leave. All run in ONNX Runtime.

#include "support/expect.hpp"

namespace into_keys_test {
namespace {

using namespace support;
using enum data_type;

constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t past_floats = std::int64_t{1} << 24U;

// A graph of the integers x.
struct from_integers : graph_builder {
  explicit from_integers(data_type given = int64) : type(given) { input("x", type); }

  std::string number(std::int64_t value) { return constant(ints({value})); }

  optimized until(const std::string& end, data_type result,
                  const labelfuse::optimize_options& options = {}) {
    const raw_column tried = ints(
        {0, 1, 2, 3, 5, 7, -1, -3, 99, 300, past_floats, past_floats + 1, largest, -largest - 1});
    const tensor x{{static_cast<std::int64_t>(tried.size()), 1},
                   *labelfuse::detail::cast_column(tried, type)};
    return optimize_checked(ending_in(end, result), options, {{"x", x}});
  }

  optimized looked_up(const std::string& from, const raw_column& keys,
                      const labelfuse::optimize_options& options = {}) {
    return until(encoder(from, keys, ints({10, 20, -1})), int64, options);
  }

  data_type type;
};

TEST_CASE_FIXTURE(from_integers, "fuse_into_keys moves the keys by an offset, which wraps") {
  const optimized result =
      looked_up(op("Sub", {op("Add", {"x", number(5)}), number(2)}), ints({3, -largest + 1}));
  CHECK(result.ops() == "LabelEncoder");
  const auto table = labelfuse::find_encoder(result.model).as<std::int64_t, std::int64_t>();
  CHECK(table(0) == 10);
  CHECK(table(largest) == 20);
}

TEST_CASE_FIXTURE(from_integers, "fuse_into_keys gives a missing value the fill's answer") {
  const std::string filled =
      op("ml.Imputer", {cast("x", float32)},
         {{"imputed_value_floats", floats({7})}, {"replaced_value_float", -1.0F}});
  SUBCASE("in an encoder") { CHECK(looked_up(filled, floats({7, 2.5F})).ops() == "LabelEncoder"); }
  SUBCASE("in a one-hot, which then needs an encoder") {
    CHECK(until(op("ml.OneHotEncoder", {filled}, {{"cats_int64s", ints({7, 2})}}), float32).ops() ==
          "LabelEncoder OneHotEncoder");
  }
}

TEST_CASE_FIXTURE(from_integers, "fuse_into_keys renumbers a one-hot's categories") {
  const std::string shifted = op("Add", {"x", number(1)});
  CHECK(until(op("ml.OneHotEncoder", {shifted}, {{"cats_int64s", ints({3, 1})}}), float32).ops() ==
        "OneHotEncoder");
}

TEST_CASE_FIXTURE(from_integers, "fuse_into_keys folds a Where unless fuse_imputer is disabled") {
  const std::string filled = op("Where", {op("Equal", {"x", number(-1)}), number(2), "x"});
  const std::string shifted = op("Add", {filled, number(1)});
  SUBCASE("enabled") { CHECK(looked_up(shifted, ints({3, 6})).ops() == "LabelEncoder"); }
  SUBCASE("disabled") {
    CHECK(contains(looked_up(shifted, ints({3, 6}), {.disabled_rules = {"fuse_imputer"}}).ops(),
                   "Where"));
  }
}

TEST_CASE_FIXTURE(from_integers, "fuse_into_keys leaves steps that give many x one key") {
  SUBCASE("a float past its last exact integer") {
    CHECK(looked_up(cast("x", float32), floats({1, static_cast<float>(past_floats)}))
              .declined("fuse_into_keys", "merges the key"));
  }
  SUBCASE("a narrower integer") {
    CHECK(looked_up(cast(cast("x", int8), int64), ints({44, 1})).report.applied.empty());
  }
  SUBCASE("a Div") {
    CHECK(looked_up(op("Div", {"x", number(2)}), ints({1, 3})).report.applied.empty());
  }
  SUBCASE("a comparison") {
    const std::string capped = op("Where", {op("Less", {"x", number(3)}), "x", number(3)});
    CHECK(looked_up(capped, ints({1, 3})).report.applied.empty());
  }
}

TEST_CASE_FIXTURE(from_integers, "fuse_into_keys leaves a step that has other readers") {
  const std::string shifted = op("Add", {"x", number(1)});
  output(shifted, int64);
  CHECK(looked_up(shifted, ints({1, 3})).report.applied.empty());
}

TEST_CASE("a Cast to string folds even if it is shared, and for the top of uint64") {
  from_integers graph(uint64);
  const std::string text = graph.cast("x", string);
  graph.output(text, string);
  const optimized result = graph.looked_up(text, texts({"18446744073709551615", "-3"}));
  CHECK(result.report.applied.at(0).rule == "fuse_into_keys");
  CHECK(labelfuse::find_encoder(result.model).as<std::int64_t, std::int64_t>()(-1) == 10);
}

}  // namespace
}  // namespace into_keys_test
