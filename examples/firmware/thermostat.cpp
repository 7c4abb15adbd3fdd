// Commands from a serial line become a heater's duty cycle. The compiler fuses two tables and a
// function into one table in flash, and the program has no heap.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "labelfuse/static.hpp"
#include "run.h"

namespace thermostat {
namespace {

constexpr auto modes = labelfuse::make_static_ordinal_encoder<std::string_view, int>(
    {"off", "frost guard", "night", "comfort"});
constexpr auto degrees = labelfuse::make_static_encoder<int, int>({{1, 5}, {2, 16}, {3, 21}}, 0);
constexpr auto duty_cycle = labelfuse::compose(
    modes, degrees, [](int target) { return static_cast<std::uint8_t>(target * 10); });
static_assert(duty_cycle("night") == 160);

constexpr auto sensor_rooms = labelfuse::make_static_encoder<std::uint32_t, std::string_view>(
    {{0x28FF641E, "hall"}, {0x28AA0107, "kitchen"}, {0x10C3D2B9, "attic"}}, "unknown");

// These stand in for a device's registers, so that the lookups happen at run time.
volatile std::size_t commands_received = 3;
volatile std::uint32_t last_sensor = 0x28AA0107;

}  // namespace
}  // namespace thermostat

int run() {
  using namespace thermostat;
  const std::array<std::string_view, 3> commands{"comfort", "frost guard", "sauna"};
  std::array<std::uint8_t, 3> cycles{};
  duty_cycle.apply(std::span(commands).first(commands_received), cycles);
  const std::uint32_t sensor = last_sensor;
  return cycles == std::array<std::uint8_t, 3>{210, 50, 0} && sensor_rooms(sensor) == "kitchen" ? 0
                                                                                                : 1;
}
