// The library's side of the view by column. python/tests/test_columns_command.py proves it on
// exports.

#include <array>

#include "labelfuse/graph/columns.hpp"
#include "support/expect.hpp"

namespace columns_test {
namespace {

using namespace support;
using labelfuse::any_column;

onnx::ModelProto one_hot_of(const std::vector<std::int64_t>& categories) {
  graph_builder graph;
  graph.op("ml.OneHotEncoder", {graph.input("x", data_type::int64)},
           {{"cats_int64s", ints(categories)}, {"zeros", 0}}, "y");
  return graph.ending_in("y", data_type::float32);
}

TEST_CASE("a counter takes batches of any type, with counts and nulls") {
  labelfuse::coverage_counter counter(labelfuse::find_column(one_hot_of({1, 2})));
  CHECK(counter.column().unknown == labelfuse::on_unknown::error);
  counter.add({1.0, 7.0, 9.0}, std::array<std::uint64_t, 3>{10, 3, 0});
  counter.add({"2", "7"});
  counter.add_nulls(5);
  const labelfuse::column_coverage found = counter.result();
  CHECK(found.rows == 20);
  CHECK(found.unknown == 9);
  REQUIRE(found.commonest.size() == 2);
  CHECK(found.commonest[0].value.to_string().empty());
  CHECK(found.commonest[1].value.as<int>() == 7);
  CHECK_THROWS_AS(counter.add({1}, std::array<std::uint64_t, 2>{1, 1}), labelfuse::error);
}

TEST_CASE("coverage and diff of models in memory") {
  const onnx::ModelProto model = one_hot_of({1, 2});
  CHECK(labelfuse::coverage(model, {{"x", {1, 3}}})[0].unknown == 1);
  CHECK_THROWS_WITH(labelfuse::coverage(model, {{"z", {1}}}),
                    R"(the data has no column "x"; it has "z")");
  CHECK(!labelfuse::diff(model, model)[0].differs());
  CHECK(labelfuse::diff(model, one_hot_of({1, 2, 3}))[0].added == any_column{std::int64_t{3}});
}

TEST_CASE("a column is followed through a shift, and a comparison with 0 singles out 0 alone") {
  graph_builder graph;
  const std::string x = graph.input("x", data_type::int64);
  const std::string filled = graph.op(
      "Where", {graph.op("Equal", {x, graph.constant(ints({0}))}), graph.constant(ints({7})), x});
  const std::string shifted = graph.op("Sub", {filled, graph.constant(ints({5}))});
  const labelfuse::column_info column = labelfuse::find_column(
      graph.ending_in(graph.encoder(shifted, ints({1, 2}), floats({10, 20, -1})),
                      data_type::float32),
      "x");
  CHECK(column.table.apply(any_column{std::int64_t{0}, std::int64_t{6}, std::int64_t{7},
                                      std::int64_t{1}}) == any_column{20.0F, 10.0F, 20.0F, -1.0F});
}

}  // namespace
}  // namespace columns_test
