// Builds two encoders and fuses them. Needs only the standard library.

#include <cstdint>
#include <iostream>
#include <labelfuse/labelfuse.hpp>
#include <string>
#include <vector>

int main() try {
  const labelfuse::encoder<std::string, std::int64_t> ids({"a", "b"}, {0, 1}, -1);
  const labelfuse::encoder<std::int64_t, float> rates({0, 1}, {0.5F, 2.0F}, 0.0F);
  const auto fused = labelfuse::compose(ids, rates);

  const std::vector<std::string> inputs{"b", "unknown", "a"};
  std::vector<float> outputs(inputs.size());
  fused.apply(inputs, outputs);
  for (const float rate : outputs) std::cout << rate << ' ';
} catch (const labelfuse::error& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
