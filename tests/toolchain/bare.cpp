// Two written tables of 2,048 strings, composed under the compiler's default limits, in a program
// without exceptions or RTTI. Looking up must not allocate.

#include <cstdlib>
#include <string_view>

#include "labelfuse/labelfuse.hpp"
#include "written_tables.hpp"

namespace {

constexpr auto fused = labelfuse::compose(first_table, second_table);
static_assert(fused("kept_7") == 7 && fused("other") == -1);

}  // namespace

// NOLINTBEGIN(*-no-malloc,misc-new-delete-overloads)
void* operator new(std::size_t /*size*/) { std::abort(); }
// NOLINTEND(*-no-malloc,misc-new-delete-overloads)

int main(int argc, char** argv) { return argc == 2 && fused(argv[1]) == 2047 ? 0 : 1; }
