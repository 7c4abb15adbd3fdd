// Values that are arrays, through a generated header. Built with WRITE, this writes the header.
// Built without, it compares the header with the tables that it was written from.

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "labelfuse/labelfuse.hpp"

namespace {

using embedding = std::array<float, 7>;
using grid = std::array<std::array<std::string_view, 1>, 2>;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr auto written_vectors = labelfuse::make_static_encoder<std::string_view, embedding>(
    {{"cat", {0.1F, -2.0F, infinity, 1e-30F, 5.0F, 6.0F, 7.0F}}, {"dog", {1.0F}}}, {0.5F, 0.25F});
constexpr auto written_grids = labelfuse::make_static_encoder<std::int64_t, grid>(
    {{7, grid{{{"\"}};"}, {std::string_view("a\0b", 3)}}}}}, grid{{{"?"}, {""}}});

}  // namespace

#ifdef WRITE
#include <fstream>

int main() {
  std::ofstream("vectors.hpp") << generate_header(written_vectors, "vectors");
  std::ofstream("grids.hpp") << generate_header(written_grids, "grids");
}
#else
#include "grids.hpp"
#include "vectors.hpp"

static_assert(vectors == written_vectors && grids == written_grids);

int main() { return vectors(std::string("cat"))[6] == 7.0F && vectors("emu")[1] == 0.25F ? 0 : 1; }
#endif
