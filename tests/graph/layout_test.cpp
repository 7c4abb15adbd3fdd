// Which column of an input a table reads.

#include "support/expect.hpp"

namespace layout_test {
namespace {

using namespace support;
using enum data_type;

TEST_CASE("a table's input column is followed through joins and picks of any rank") {
  graph_builder graph;
  graph.input("a", int64, shape{-1, 2, 3});
  graph.input("b", int64, shape{-1, 2, 3});
  // The name of the column that is the `column`th of the tensor's rows.
  const auto name_of = [&](const std::string& tensor, std::int64_t width, std::int64_t column) {
    graph_builder longer = graph;
    const std::string flat = longer.op("Reshape", {tensor, longer.list({-1, width})});
    const std::string codes = longer.encoder(longer.pick(flat, column), ints({1}), ints({2, 0}));
    return labelfuse::inspect(longer.ending_in(codes, int64)).tables.at(0).column;
  };
  CHECK(name_of(graph.concat({"a", "b"}, 1), 12, 3) == "a[3]");
  CHECK(name_of(graph.concat({"a", "b"}, 1), 12, 7) == "b[1]");
  CHECK(name_of(graph.concat({"a", "b"}, 2), 12, 3) == "b[0]");
  CHECK(name_of(graph.concat({"a", "b"}, 2), 12, 7) == "a[4]");
  CHECK(name_of(graph.concat({"a", "b"}, 0), 6, 1).empty());
  CHECK(name_of(graph.op("Gather", {"a", graph.list({1})}, {{"axis", 1}}), 3, 0) == "a[3]");
  CHECK(name_of(graph.op("Gather", {"a", graph.constant(ints({2}))}, {{"axis", 2}}), 2, 1) ==
        "a[5]");
  graph.op("Split", {"a", graph.list({1, 2})}, {{"axis", -1}});
  graph.last().add_output("rest");
  CHECK(name_of("rest", 4, 2) == "a[4]");
}

}  // namespace
}  // namespace layout_test
