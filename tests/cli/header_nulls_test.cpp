// A member that is left out of a header's row is missing.

#include <cmath>
#include <cstdlib>

#include "labelfuse/graph/compile.hpp"
#include "support/shell.hpp"

namespace header_nulls_test {
namespace {

using namespace support;

onnx::ModelProto model_of_each_kind() {
  graph_builder graph;
  const auto table = [&](const std::string& from, const raw_column& keys, const char* output) {
    graph.output(graph.encoder(from, keys, floats({1, 2, 9}), output), data_type::float32);
  };
  table(graph.input("city", data_type::string), texts({"", "nan"}), "a");
  table(graph.input("finish", data_type::string), texts({"None", "x"}), "b");
  table(graph.input("stores", data_type::int64, shape{-1, 2}), ints({0, -1}), "c");
  table(graph.cast(graph.input("flag", data_type::boolean), data_type::int64), ints({0, 1}), "d");
  graph.op("ml.Imputer", {graph.input("ages", data_type::float32, shape{-1, 2})},
           {{"imputed_value_floats", floats({40})}, {"replaced_value_float", std::nanf("")}}, "e");
  graph.output("e", data_type::float32);
  graph.op("Neg", {graph.input("count", data_type::int64)}, {}, "f");
  return graph.ending_in("f", data_type::int64);
}

TEST_CASE("a member that is left out is missing, and never 0") {
  shell run;
  run.folder.write("m.onnx", model_of_each_kind().SerializeAsString());
  run.ok("compile m.onnx -o plain.hpp --name plain");
  run.ok("compile --missing finish=None m.onnx --missing count=7 -o told.hpp --name told");
  run.folder.write("main.cpp", R"(#include "plain.hpp"
#include "told.hpp"
int main() {
  if (plain::predict({.finish = "x"}) || plain::predict({.count = 1})) return 1;
  const auto got = plain::predict({.finish = "x", .count = 0});
  if (!got || got->a != 2 || got->c[1] != 9 || got->d != 9 || got->e[1] != 40) return 2;
  const auto given = plain::predict({.city = "", .finish = "x", .flag = false, .count = 3});
  if (!given || given->a != 1 || given->d != 1 || given->f != -3) return 3;
  const auto stated = told::predict({});
  return stated && stated->b == 1 && stated->f == -7 ? 0 : 4;
})");
  const std::string command = "cd '" + run.folder.path.string() +
                              "' && " LABELFUSE_COMPILE
                              " -Wall -Wextra -Wconversion -Werror "
                              "main.cpp -o main 2>errors && ./main";
  CHECK_MESSAGE(std::system(command.c_str()) == 0, run.folder.read("errors").substr(0, 2000));
}

}  // namespace
}  // namespace header_nulls_test
