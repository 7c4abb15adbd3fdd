// A compiled model as a user has stored it. Never generate it again: every release must read it.
// The expected answers are ONNX Runtime's.

#include <doctest/doctest.h>

#include <limits>
#include <optional>
#include <vector>

#include "stored/format1_model.hpp"

namespace stored_model_test {
namespace {

using format1_model::predict;
using format1_model::result;
using format1_model::row;

constexpr row rome{.city = "Rome",
                   .zip_code = 75001,
                   .input_class = {std::numeric_limits<float>::quiet_NaN(), -1.1F}};
constexpr row quoted{
    .city = R"(a "quoted" city of over 24 bytes)", .zip_code = 7, .input_class = {41, 3.3F}};

static_assert(noexcept(predict(rome)));
static_assert(format1_model::input_names[1] == "zip code");
static_assert(format1_model::labels_of_probabilities[2] == "high");

TEST_CASE("a compiled model in format 1 answers a row") {
  const result first = predict(rome).value_or(result());
  CHECK(first.label == "low");
  CHECK(first.probabilities[2] == doctest::Approx(0.3001116));
  CHECK(first.Score_output == 2.25F);
  // A fused multiply-add would give another last number.
  CHECK(first.features == decltype(first.features){0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                                                   1.5F, 0x1.99999ap-3F, -0x1.1eb85p-4F});
  const result second = predict(quoted).value_or(result());
  CHECK(second.probabilities[1] == doctest::Approx(0.3338835));
  CHECK(second.Score_output == 1.5F);
  CHECK(second.features[16] == -1);
  CHECK(!predict({.city = "Paris"}));
}

TEST_CASE("a compiled model in format 1 answers a span as it does each row") {
  std::vector<row> rows;
  for (int at = 0; at < 100; ++at) rows.insert(rows.end(), {rome, {.city = "Paris"}, quoted});
  std::vector<std::optional<result>> results(rows.size() - 1, result());
  REQUIRE(predict(rows, results) == results.size());
  for (std::size_t at = 0; at < results.size(); ++at) {
    CHECK(results[at].has_value() == (at % 3 != 1));
    const result alone = predict(rows[at]).value_or(result());
    const result together = results[at].value_or(result());
    CHECK((alone.label == together.label && alone.probabilities == together.probabilities &&
           alone.Score_output == together.Score_output && alone.features == together.features));
  }
}

}  // namespace
}  // namespace stored_model_test
