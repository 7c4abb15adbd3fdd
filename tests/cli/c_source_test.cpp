// compile --c-header

#include <cstdlib>

#include "support/shell.hpp"

namespace c_source_test {
namespace {

using namespace support;

// Its names are awkward in C, and its text would end a comment or a string.
onnx::ModelProto awkward_model() {
  graph_builder graph;
  const std::string text = graph.input("restrict", data_type::string);
  graph.output(graph.encoder(text, texts({"*/ \"?", "nan"}), texts({"a@$#\\", "null", "other"}),
                             "*/ #error"),
               data_type::string);
  graph.op("Neg", {graph.input("is_missing", data_type::int64, shape{-1, 2})}, {}, "int64_t");
  graph.output("int64_t", data_type::int64);
  graph.op("Neg", {graph.input("INT8_MAX", data_type::float32)}, {}, "I");
  return graph.ending_in("I", data_type::float32);
}

TEST_CASE("a C program calls a compiled model") {
  shell run;
  run.folder.write("m.onnx", awkward_model().SerializeAsString());
  run.ok("compile m.onnx -o m.cpp --name m --c-header m.h");
  run.folder.write("main.c", R"(#include <complex.h>
#include <string.h>
#include "m.h"
#include "m.h"
#include <labelfuse/c.h>
#undef INT8_MAX
int main(void) {
  m_row rows[70];
  m_result results[70];
  unsigned char refused[70];
  for (int at = 0; at < 70; ++at)
    rows[at] = (m_row){.input_restrict = {"*/ \"?", 5}, .is_missing = {at, 1}, .INT8_MAX = 2};
  m_clear(&rows[1]);
  m_clear(&rows[2]);
  rows[2].is_missing_2.is_missing[0] = rows[2].is_missing_2.is_missing[1] = false;
  if (m_predict_batch(70, rows, results, refused) != 1 || !refused[1] || refused[69]) return 1;
  if (results[69].output_int64_t[0] != -69 || results[69].output_I != -2) return 2;
  if (results[0].error.size != 5 || memcmp(results[0].error.data, "a@$#\\", 5) != 0) return 3;
  if (results[1].error.data != NULL || results[1].output_I == results[1].output_I) return 4;
  if (results[2].error.size != 4 || results[2].output_I == results[2].output_I) return 5;
  if (m_predict(&rows[5], results) != 0 || results[0].output_int64_t[0] != -5) return 6;
  return m_predict(&rows[1], results) == 1 && m_predict(NULL, results) == 1 ? 0 : 7;
}
)");
  const std::string compile =
      LABELFUSE_COMPILE " -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror ";
  std::string as_c = compile;
  as_c.replace(as_c.find("-std=c++20"), 10, "-std=c99 -x c");
  const std::string command = "cd '" + run.folder.path.string() + "' && (" + as_c +
                              "-c main.c && " + compile +
                              "m.cpp main.o -o main) 2>errors && ./main";
  const int status = std::system(command.c_str());
  CHECK_MESSAGE(status == 0, run.folder.read("errors").substr(0, 2000));
}

TEST_CASE("a C header replaces neither the model nor the source file") {
  shell run;
  const std::string model = awkward_model().SerializeAsString();
  run.folder.write("m.onnx", model);
  for (const std::string header : {"m.onnx", "./m.cpp", "absent/m.h"}) {
    CHECK(run.run("compile m.onnx -o m.cpp --name m --c-header " + header) != 0);
    CHECK(!std::filesystem::exists(run.folder.path / "m.cpp"));
  }
  CHECK(run.folder.read("m.onnx") == model);
}

}  // namespace
}  // namespace c_source_test
