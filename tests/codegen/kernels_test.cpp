#include <bit>

#include "kernel_tables.hpp"
#include "support/expect.hpp"
#include "support/random_graph.hpp"

namespace kernels_test {
namespace {

using namespace support;
namespace detail = labelfuse::detail;

static_assert(string_to_int64("*/ /*") == 1 && string_to_int64.size() == 9);
static_assert(labelfuse::compose(string_to_int64, int64_to_double)("\"") == 0);
static_assert(std::bit_cast<std::uint32_t>(string_to_float("")) == 0xFFC00123U);
static_assert(labelfuse::invert(int64_to_string, 5)("\\") == -1);

TEST_CASE("generated headers agree with ONNX Runtime for every kernel" * needs_runtime()) {
  int kernels = 0;
  random_values random(1);
  for_each_kernel_table([&]<class Table>(const std::string& name, const Table& table) {
    CAPTURE(name);
    ++kernels;
    using key = typename Table::key_type;
    const fs::path file = fs::path(LABELFUSE_KERNEL_TABLES) / (name + ".onnx");
    const raw_column keys = join(detail::table_of(labelfuse::find_encoder(load(file))).keys(),
                                 random.items(detail::type_of<key>(), 20));
    std::vector<typename Table::value_type> found(keys.size());
    const auto typed = detail::typed_column<key>(keys);
    table.apply(typed.span(), found);
    CHECK(session(file).run({{"x", {{29}, keys}}}).at("y") == vector_of(found));
  });
  CHECK(kernels == 15);
}

}  // namespace
}  // namespace kernels_test
