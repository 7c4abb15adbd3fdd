// A whole scikit-learn pipeline inside a program that links nothing but the standard library.
// CMake writes returns.hpp from its export: imputers, encoders, scalers and a logistic regression.

#include <array>
#include <iostream>
#include <optional>

#include "returns.hpp"

int main() {
  const std::optional<returns::result> one = returns::predict({.colour = "white", .size = "M"});
  if (!one) return 1;
  std::cout << "class " << one->label << " with " << one->probabilities[1] << "; batch:";

  const std::array<returns::row, 2> rows{
      {{.colour = "white", .size = "M"}, {.colour = "never seen", .size = "M"}}};
  std::array<std::optional<returns::result>, 2> results;
  returns::predict(rows, results);
  for (const std::optional<returns::result>& each : results) {
    if (each) std::cout << ' ' << each->label;
  }
  std::cout << '\n';
}
