// Writes a model with awkward keys and values for each kernel, and a header of all their tables.

#include <bit>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <limits>

#include "labelfuse/proto.hpp"
#include "support/graph_builder.hpp"

namespace write_kernel_tables {
namespace {

using namespace support;
using namespace std::string_literals;
using enum data_type;
using labelfuse::detail::concat;

// Nine distinct items of each type.
raw_column awkward(data_type type) {
  using limits = std::numeric_limits<double>;
  switch (type) {
    case string:
      return texts({"", "\"", "\\", "a\0001"s, "*/ /*", "\xFF\xC0", "?\?/\n", ")\"; #error",
                    std::string(300, '7')});
    case int64:
      return ints({std::numeric_limits<std::int64_t>::min(),
                   std::numeric_limits<std::int64_t>::max(), -1, 0, 1, 2, 1LL << 40, 7, 8});
    case int16:
      return labelfuse::detail::column_of(
          std::vector<std::int16_t>{-32768, 32767, -1, 0, 1, 2, 3, 4, 5});
    case float32:
      return floats({std::bit_cast<float>(0xFFC00123U), -0.0F, 0.1F, 1e-45F, 3.4e38F, HUGE_VALF,
                     -HUGE_VALF, 1, -2.5F});
    default:
      return doubles({std::bit_cast<double>(0x7FF8000000000456ULL), -0.0, 0.1, limits::denorm_min(),
                      limits::max(), HUGE_VAL, -HUGE_VAL, 1, -2.5});
  }
}

void write_all(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  std::ofstream header(folder / "kernel_tables.hpp");
  std::string visits;
  for (const data_type key : {string, int64, float32, float64}) {
    for (const data_type value : {string, int64, int16, float32, float64}) {
      if (!labelfuse::has_kernel(key, value, 4)) continue;
      const std::string name = concat({type_name(key), "_to_", type_name(value)});
      graph_builder graph(4);
      const raw_column values = awkward(value);
      graph.encoder(graph.input("x", key, shape{-1}), awkward(key), join(values, values.at(3)),
                    "y");
      labelfuse::save_model(graph.ending_in("y", value), folder / (name + ".onnx"));
      std::ofstream(folder / (name + ".hpp"))
          << generate_header(labelfuse::read_encoder(graph.last(), 4), name);
      header << "#include \"" << name << ".hpp\"\n";
      visits += concat({"  visit(\"", name, "\", ", name, ");\n"});
    }
  }
  header << "void for_each_kernel_table(const auto& visit) {\n" << visits << "}\n";
}

}  // namespace
}  // namespace write_kernel_tables

int main(int argc, char** argv) try {
  write_kernel_tables::write_all(argc > 1 ? argv[1] : ".");
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
