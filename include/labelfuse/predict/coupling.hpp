#pragma once

// The kernel that makes classes' probabilities of those within pairs, by the second method of Wu,
// Lin and Weng: it minimises p'Qp one class at a time. libsvm stops well before the minimum, so its
// answers need its own test for stopping.

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "labelfuse/predict/step.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// One row, whose slot i is row[i * stride]. It is never inlined, so that all rows round alike.
LABELFUSE_NOINLINE inline void couple(const couple_step& step, double* row, std::size_t stride) {
  const std::size_t classes = step.results.count / 3;
  const auto line = [&](std::size_t number) {
    return [first = row + ((step.results.first + (number * classes)) * stride),
            stride](std::size_t at) -> double& { return first[at * stride]; };
  };
  // The shares are left unscaled: p is `share / total`, Qp is `slope / total`, and p'Qp is
  // `level / total^2`.
  const auto share = line(0);
  const auto slope = line(1);
  const auto diagonal = line(2);
  const auto chance = [&](std::size_t i, std::size_t j) {  // for i < j
    return row[step.chances[(i * ((2 * classes) - i - 3) / 2) + j - 1] * stride];
  };
  double level = 0;
  for (std::size_t own = 0; own < classes; ++own) {
    double squares = 0;
    double losses = 0;
    for (std::size_t rival = 0; rival < classes; ++rival) {
      if (rival == own) continue;
      const double loss = rival < own ? chance(rival, own) : 1 - chance(own, rival);
      squares += loss * loss;
      losses += loss;
    }
    share(own) = 1;
    diagonal(own) = squares;
    level += slope(own) = (2 * squares) - losses;
  }
  auto total = static_cast<double>(classes);
  const double tolerance = 0.005 / total;
  for (std::size_t pass = 0; pass < (std::max)(classes, std::size_t{100}); ++pass) {
    double error = 0;
    for (std::size_t own = 0; own < classes; ++own)
      error = (std::max)(error, std::abs((slope(own) * total) - level));
    if (error < tolerance * total * total) break;
    for (std::size_t own = 0; own < classes; ++own) {
      const double change = (level - (slope(own) * total)) / (diagonal(own) * total);
      level += change * ((change * diagonal(own)) + (2 * slope(own)));
      total += change;
      share(own) += change;
      slope(own) += change * diagonal(own);
      for (std::size_t rival = 0; rival < classes; ++rival) {
        if (rival == own) continue;
        const double either = chance((std::min)(own, rival), (std::max)(own, rival));
        slope(rival) -= change * either * (1 - either);
      }
    }
  }
  for (std::size_t own = 0; own < classes; ++own) share(own) /= total;
}

template <class Rows>
LABELFUSE_INLINE void run_step(const couple_step& step, const basic_block<Rows>& slots) {
  for (std::size_t row = 0; row < slots.rows; ++row)
    couple(step, slots.template column<double>(0) + row, slots.rows);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
