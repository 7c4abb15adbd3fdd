// A scikit-learn pipeline watches a pump's motor. CMake writes pump.hpp from its export: a one-hot
// encoder, a scaler and a small forest, all in flash.

#include "pump.hpp"

#include <array>
#include <optional>

#include "run.h"

namespace {

// This stands in for a device's register, so that the model runs at run time.
volatile float measured_current = 3.5F;

}  // namespace

int run() {
  const auto now = pump::predict({.mode = "drain", .current = measured_current});
  if (!now || now->output_label != "blocked" || now->output_probability[0] < 0.99F) return 1;

  // The encoder was fitted to refuse an unknown mode.
  const std::array<pump::row, 2> history{
      {{.mode = "fill", .current = 1.0F}, {.mode = "rinse", .current = 1.0F}}};
  std::array<std::optional<pump::result>, 2> verdicts;
  pump::predict(history, verdicts);
  const auto& first = verdicts[0];
  return first && first->output_label == "fine" && !verdicts[1] ? 0 : 1;
}
