// The compiler fuses these tables. The program holds only the result.

#include <cstdint>
#include <iostream>
#include <labelfuse/labelfuse.hpp>
#include <string_view>

namespace {

enum class size : std::uint8_t { small, large, unknown };

constexpr auto sizes = labelfuse::make_static_encoder<std::string_view, size>(
    {{"S", size::small}, {"L", size::large}, {"XL", size::large}}, size::unknown);
constexpr auto grams =
    labelfuse::make_static_encoder<size, int>({{size::small, 200}, {size::large, 450}}, 300);
constexpr auto kilograms =
    labelfuse::compose(sizes, grams, [](int weight) { return weight / 1000.0; });
static_assert(kilograms("XL") == 0.45 && kilograms("M") == 0.3);

}  // namespace

int main(int argc, char** argv) { std::cout << kilograms(argc > 1 ? argv[1] : "S") << " kg\n"; }
