// A model's lookup inside a program that links neither ONNX nor protobuf. CMake writes
// colour_risk.hpp from the model: its imputer, target encoder and scaler, fused into one table.

#include <iostream>

#include "colour_risk.hpp"

static_assert(colour_risk.contains("white"));

int main() {
  std::cout << "white: " << colour_risk("white") << ", missing: " << colour_risk("?") << '\n';
}
