// Stored headers that use every kind of step. Never generate them again: every release must read
// them. The expected answers are ONNX Runtime's.

#include <doctest/doctest.h>

#include <array>
#include <optional>
#include <vector>

#include "stored/format1_steps.hpp"
#include "stored/format2_kernel.hpp"
#include "stored/format2_steps.hpp"

namespace stored_steps_test {
namespace {

constexpr std::array<format1_steps::row, 2> rows{
    {{.s = "a", .n = 3, .x = {0.5F, -1.5F}, .d = {1.75, 1.75}},
     {.s = "née", .n = 5000000000, .x = {-2.25F, 2.5F}, .d = {-0.5, 3.5}}}};

// clang-format off
// NOLINTBEGIN(modernize-use-std-numbers)
constexpr std::array<format1_steps::result, 2> expected{{
    {.floats = {-0.5F, 1.5F, 1.6487212F, 0.22313017F, -0.6931472F, 0.4054651F, 0.70710677F,
    1.2247449F, 0.46211717F, -0.9051482F, 0.6224593F, 0.18242556F, 0.0F, -2.0F, 1.0F, -1.0F, 0.0F,
    -2.0F, 2.0F, -3.5F, 1.0F, -0.5F, 0.75F, 3.0F, 0.33333334F, 0.75F, 0.35355338F, 1.8371173F, 0.5F,
    -2.0F, 1.5F, -1.5F, 0.5F, 1.5F, 0.880797F, 0.11920291F, 1.2693306F, 1.779103F, 0.6531763F,
    -1.0732777F, -1.8129652F, -0.88582087F, 0.85574305F, 1.8105407F, 1.1007357F, -0.6210808F,
    -1.7718784F, -1.2936192F, 0.37398753F, 1.6977518F, 1.4606109F, -0.11940892F, -1.5896447F,
    -1.5983684F, -0.13755962F, 1.449721F, 1.7041348F, 0.39177492F, -1.2807809F, 3.0F, 1.75F, 1.75F,
    1.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 1.0F,
    -0.7266003F, 1.0F, 2.0F, 7.0F, 8.0F, 1.0F, -0.375F, 0.625F, 0.07209918F, 0.049552992F,
    0.8783478F, 0.5621765F, 0.43782347F}, .doubles = {-1.75, -1.75, 5.754602676, 5.754602676,
    0.5596157879, 0.5596157879, 1.322875656, 1.322875656, 0.9413755385, 0.9413755385, 0.851952802,
    0.851952802, 1, 1, 2, 2, 2, 2, 3.25, -0.25, -0.25, -3.75, 2.625, -3.5, 1.166666667, -0.875,
    2.315032397, 2.315032397, 1.5, -2, 1.75, 1.75, 1.75, 1.75, 0.5, 0.5, -1.480885707,
    -0.1121879101, 1.359654934, 1.581437302, 0.3492535079, -1.204032351, -1.650336419,
    -0.5793287944, 1.024311052, 1.686204041, 0.7978088111, -0.8240881608, -1.688322278,
    -1.000320679, 0.6073711391, 1.656648733, 1.182811122, -0.37849758, -1.591817352, -1.341627592,
    0.1420483892, 1.495125736, 1.473591377, 0.5, -1.5}, .integers = {0, -1, 1, 1, 3, 1, 1, 0, 24, 1,
    1867108634, 270812492, -3, 3, 9, -1, 3, 1, 10, 2, 0}, .texts = {"a", "first"}}, {.floats =
    {2.25F, -2.5F, 0.10539923F, 12.182494F, 0.8109302F, 0.91629076F, 1.5F, 1.5811388F, -0.97802615F,
    0.98661435F, 0.09534943F, 0.9241418F, -3.0F, 2.0F, -2.0F, 3.0F, -2.0F, 2.0F, -0.75F, 0.5F,
    3.75F, -4.5F, -3.375F, -5.0F, -1.5F, -1.25F, 3.375F, 3.952847F, -2.25F, -2.0F, 1.5F, 2.5F,
    -2.25F, 2.5F, 0.008577485F, 0.9914225F, -2.115551F, -4.1572556F, -2.3767986F, 1.5888761F,
    4.0937457F, 2.834844F, -1.0303998F, -3.948299F, -3.2361503F, 0.45130017F, 3.7238271F,
    3.5726848F, 0.13683245F, -3.4248228F, -3.8377118F, -0.7222262F, 3.0572708F, 4.025927F,
    1.2931646F, -2.6285276F, -4.1335635F, -1.8382204F, 2.1471741F, 5000000000.0F, -0.5F, 3.5F, 0.0F,
    0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F,
    -0.8992443F, 3.0F, 4.0F, 9.0F, 9.0F, 2.0F, 1.75F, -0.5F, 0.004468829F, 0.75154144F, 0.24398978F,
    0.5621765F, 0.43782347F}, .doubles = {0.5, -3.5, 0.6065306597, 33.11545196, -0.6931471806,
    1.252762968, 0.7071067812, 1.870828693, -0.4621171573, 0.9981778976, 0.3775406688, 0.9706877692,
    -1, 3, -0, 4, -0, 4, 1, 1.5, 2, -5.5, -0.75, -7, -0.3333333333, -1.75, 0.3535533906,
    6.547900427, -0.5, -2, 1.5, 3.5, -0.5, 3.5, 0.01798620996, 0.98201379, -2.961771415,
    -3.590259759, -0.9178798388, 2.598394573, 3.725716997, 1.427632396, -2.183010846, -3.786603984,
    -1.908810882, 1.723934142, 3.771702066, 2.351784505, -1.230352884, -3.681309505, -2.747687145,
    0.7121461054, 3.51723551, 3.088594808, -0.1796857174, -3.282764023, -3.367684225, -0.3563710814,
    2.982587991, -2.25, 2.5}, .integers = {-2, 2, 0, 3, 0, 0, 0, 0, 1345294336, 352516352,
    3348702144, 1070468034, -5000000000, 5000000000, 15000000000, -2500000000, 5000000001, 0, -1, 1,
    0}, .texts = {"other", "second"}}}};
// NOLINTEND(modernize-use-std-numbers)
// clang-format on

template <class Result>
void expect_answer(const std::optional<Result>& answer, std::size_t row) {
  const Result got = answer.value_or(Result());
  for (std::size_t at = 0; at < got.floats.size(); ++at)
    CHECK_MESSAGE(got.floats[at] == doctest::Approx(expected[row].floats[at]).epsilon(1e-6), at);
  for (std::size_t at = 0; at < got.doubles.size(); ++at)
    CHECK_MESSAGE(got.doubles[at] == doctest::Approx(expected[row].doubles[at]).epsilon(1e-9), at);
  CHECK(got.integers == expected[row].integers);
  CHECK((got.texts == expected[row].texts));
}

template <class Row, class Result, class... Memory>
void expect_answers(Memory... lent) {
  std::vector<Row> batch;
  for (std::size_t at = 0; at < 70; ++at) {
    const format1_steps::row& own = rows[at % 2];
    batch.push_back({.s = own.s, .n = own.n, .x = own.x, .d = own.d});
  }
  batch.back().s = "a_0123456789ABCDEF_b";
  std::vector<std::optional<Result>> results(batch.size());
  REQUIRE(predict(std::span<const Row>(batch), results, lent...) == batch.size());
  for (const std::size_t at : {0U, 1U, 67U, 68U}) {
    expect_answer(results[at], at % 2);
    expect_answer(predict(batch[at]), at % 2);
  }
  CHECK(!results.back());
}

TEST_CASE("every step of a compiled model in format 1 keeps its answers") {
  expect_answers<format1_steps::row, format1_steps::result>();
}

TEST_CASE("every step of a compiled model in format 2 keeps its answers") {
  expect_answers<format2_steps::row, format2_steps::result>();
  std::vector<std::byte> memory(format2_steps::block_bytes);
  expect_answers<format2_steps::row, format2_steps::result>(std::span(memory));
}

TEST_CASE("Erf and an SVM's probabilities keep their answers in format 2") {
  const auto got = format2_kernel::predict({.x = {0.5F, -1.5F}}).value_or(format2_kernel::result());
  CHECK(got.shares[0] == doctest::Approx(0.392209));
  CHECK(got.shares[1] == doctest::Approx(0.103135));
  CHECK(got.shares[2] == doctest::Approx(0.504656));
}

}  // namespace
}  // namespace stored_steps_test
