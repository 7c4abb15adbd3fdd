// Compiled twice into one program: with OTHER_FLAGS and -fno-exceptions -ffast-math, and without.
// The first comes first on the link line, so the linker would prefer its inline functions.

#include <cstdint>
#include <string>

#ifdef WITH_ONNX
#include "labelfuse/graph.hpp"
#else
#include "labelfuse/dynamic.hpp"
#endif

using mixed_table = labelfuse::encoder<std::string, int>;
// NOLINTNEXTLINE(misc-use-internal-linkage): this file is compiled twice, and one calls the other
int use_with_other_flags(const mixed_table& table, bool compiles);

namespace {

std::size_t entries_of(const char* first, const char* second) {
  return labelfuse::any_encoder({first, second}, {1, 2}, 0).size() +
         mixed_table({first, second}, {1, 2}, 0).size();
}

// A Cast to float is fused only where floats are exact.
bool fuses_floats() {
#ifdef WITH_ONNX
  onnx::ModelProto model = labelfuse::make_model(mixed_table({"a"}, {1}, 0));
  model.mutable_graph()->mutable_node(1)->mutable_attribute(0)->set_i(onnx::TensorProto::FLOAT);
  model.mutable_graph()->mutable_output(0)->clear_type();
  return labelfuse::optimize(model).after.nodes == 1;
#elif defined(OTHER_FLAGS)
  return false;
#else
  return true;
#endif
}

}  // namespace

#ifdef OTHER_FLAGS

int use_with_other_flags(const mixed_table& table, [[maybe_unused]] bool compiles) {
#ifdef WITH_ONNX
  if (compiles) labelfuse::compile(labelfuse::make_model(table));  // must end the program
#endif
  return entries_of("a", "b") == 4 && !fuses_floats() ? table("a") : 0;
}

#else

int main(int count, char** /*arguments*/) try {
  const mixed_table table({"a"}, {7}, 0);
  if (use_with_other_flags(table, count > 1) != 7 || !fuses_floats()) return 1;
#ifdef WITH_ONNX
  if (labelfuse::compile(labelfuse::make_model(table)).inputs().size() != 1) return 1;
#endif
  try {
    return mixed_table({"a", "a"}, {1, 2}, 0)("a");
  } catch (const labelfuse::error&) {
    return static_cast<int>(entries_of("a", "a"));
  }
} catch (const labelfuse::error& problem) {
  return problem.code() == labelfuse::errc::repeated_key ? 0 : 1;
}

#endif
