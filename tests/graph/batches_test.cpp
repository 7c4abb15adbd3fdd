// Long batches: threads, refused rows, items that lie by columns, and the size of a program.

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "support/agreement.hpp"
#include "support/errors.hpp"

namespace batches_test {
namespace {

using namespace support;
using labelfuse::input_items;
using labelfuse::output_items;
namespace detail = labelfuse::detail;
constexpr data_type real = data_type::float32;

std::string weights(graph_builder& graph, std::int64_t lines, std::int64_t width) {
  const auto item = [](std::size_t at) { return std::sin(static_cast<float>(at)); };
  return graph.constant(detail::make_words(real, static_cast<std::size_t>(lines * width), item),
                        {lines, width});
}

// It refuses a code other than 0 or 1.
labelfuse::predictor network(std::int64_t width) {
  graph_builder g(3);
  const std::string hot = g.op("ml.OneHotEncoder", {g.input("code", data_type::int64)},
                               {{"cats_int64s", ints({0, 1})}, {"zeros", 0}});
  const std::string all = g.concat({g.input("x", real, shape{-1, width}), g.op("Flatten", {hot})});
  const std::string hidden = g.op("Tanh", {g.op("MatMul", {all, weights(g, width + 2, 37)})});
  return labelfuse::compile(g.ending_in(g.op("MatMul", {hidden, weights(g, 37, 5)}), real));
}

TEST_CASE(
    "a row has the same bits on any threads and by columns, and a refused one costs no other") {
  constexpr std::size_t rows = 12'007;
  constexpr std::size_t width = 19;
  const labelfuse::predictor compiled = network(width);
  std::vector<std::int64_t> codes(rows);
  std::vector<float> by_rows(rows * width);
  std::vector<float> by_columns(by_rows.size());
  for (std::size_t at = 0; at < by_rows.size(); ++at)
    by_rows[at] = by_columns[(at % width * rows) + (at / width)] = std::cos(static_cast<float>(at));
  std::vector<float> expected(rows * 5);
  const std::array<input_items, 2> given{codes, by_rows};
  compiled.run(rows, given, std::array<output_items, 1>{expected});

  std::vector<float> got(expected.size());
  const std::array<output_items, 1> wanted{got};
  compiled.run(rows, std::array<input_items, 2>{codes, input_items(by_columns).by_columns()},
               wanted, {3});
  CHECK(got == expected);
  // Its bytes would be read at the positions of other items.
  const std::vector<std::uint8_t> is_missing(2 * width);
  const input_items top = input_items(std::span(by_columns).first(2 * width), is_missing);
  expect_error(labelfuse::errc::invalid_argument, "is_missing cannot have a stride", [&] {
    compiled.run(2, std::array<input_items, 2>{std::span(codes).first(2), top.by_columns(rows)},
                 std::array<output_items, 1>{});
  });

  const std::array<std::size_t, 3> unknown{700, 9000, rows - 1};
  for (const std::size_t row : unknown) codes[row] = 7;
  expect_error(labelfuse::errc::invalid_argument, R"(row 700, whose "code" is 7)",
               [&] { compiled.run(rows, given, wanted, {3}); });
  std::vector<std::uint8_t> refused(rows, 9);
  CHECK(compiled.try_run(rows, given, wanted, refused, {2}) == unknown.size());
  CHECK(std::ranges::count(refused, 0) == rows - unknown.size());
  for (const std::size_t row : unknown) {
    CHECK(refused[row] == 1);
    CHECK(std::isnan(got[(row * 5) + 4]));
    CHECK(contains(compiled.why_refused(row, given), R"("code" is 7: OneHotEncoder)"));
    std::copy_n(&expected[row * 5], 5, &got[row * 5]);
  }
  CHECK(got == expected);
  CHECK(compiled.why_refused(0, given).empty());
  expect_error(labelfuse::errc::invalid_argument, "takes",
               [&] { static_cast<void>(compiled.why_refused(rows, given)); });
}

TEST_CASE("slots are used again, and narrow steps side by side become one") {
  graph_builder g(3);
  std::string chain = g.input("x", real, shape{-1, 100});
  for (int step = 0; step < 50; ++step) chain = g.op("Tanh", {chain});
  names columns;
  for (std::int64_t column = 0; column < 100; ++column)
    columns.push_back(g.op("Exp", {g.pick(chain, column)}));
  const detail::flat::program code =
      detail::flat::lower(g.ending_in(g.concat(columns), real).SerializeAsString());
  CHECK(code.size.slots[detail::flat::float_pool] == 200);
  CHECK(code.steps.size() == 51);
}

TEST_CASE("a header holds a table once, however many columns or weights meet it") {
  const auto header_size = [](std::int64_t columns, std::int64_t outputs) {
    graph_builder g(3);
    const std::string codes = g.encoder(g.input("x", data_type::int64, shape{-1, columns}),
                                        detail::count_from(5, 500), detail::count_from(0, 501));
    const std::string vectors = g.op("Flatten", {g.op("Gather", {weights(g, 501, 8), codes})});
    return labelfuse::compile(
               g.ending_in(g.op("MatMul", {vectors, weights(g, 8 * columns, outputs)}), real))
        .to_header("m")
        .size();
  };
  CHECK(header_size(20, 8) < 2 * header_size(2, 8));
  CHECK(header_size(1, 100) < 2 * header_size(1, 8));
}

TEST_CASE("a header is refused if one row would take too much stack") {
  graph_builder g(3);
  const std::string hot = g.op("ml.OneHotEncoder", {g.input("x", data_type::int64)},
                               {{"cats_int64s", detail::count_from(0, 150'000)}});
  const labelfuse::predictor wide = labelfuse::compile(g.ending_in(hot, real));
  expect_error(labelfuse::errc::limit_exceeded, "bytes of stack",
               [&] { static_cast<void>(wide.to_header("m")); });
}

}  // namespace
}  // namespace batches_test
