#pragma once

// The kernels that go row by row, and so are the same for every instruction set.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "labelfuse/predict/hashes.hpp"
#include "labelfuse/predict/step.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

template <class T, class Rows>
LABELFUSE_INLINE void run_step(const find_step<T>& given, const basic_block<Rows>& slots) {
  // For a block it is copied, so that the compiler knows that writing a slot does not change it.
  const std::conditional_t<std::is_same_v<Rows, one>, const find_step<T>&, find_step<T>> step =
      given;
  const auto itself = [](std::size_t entry)
                          LABELFUSE_INLINE_LAMBDA { return static_cast<outcome>(entry); };
  const auto find = [&](std::uint32_t at) LABELFUSE_INLINE_LAMBDA {
    const T* keys = slots.template column<T>(step.keys[at]);
    auto* results = slots.template column<outcome>(step.results.first + at);
    for (std::size_t row = 0; row < slots.rows; ++row) {
      outcome found = step.index.find_in(step.layout, keys[row], itself, step.index.size);
      if (!step.outcome_of_entry.empty()) found = step.outcome_of_entry[found];
      results[row] = found;
      if (step.first_check != 0 && found == step.refused) [[unlikely]] {
        slots.refuse(row, step.first_check + at);
      }
    }
  };
  // To set up the loop would cost a single key a third of its time.
  if (std::is_same_v<Rows, one> && step.keys.count == 1) return find(0);
  for (std::uint32_t at = 0; at < step.keys.count; ++at) find(at);
}

template <class T, class Rows>
LABELFUSE_INLINE void run_step(const hash_step<T>& step, const basic_block<Rows>& slots) {
  for (std::uint32_t at = 0; at < step.keys.count; ++at) {
    const T* keys = slots.template column<T>(step.keys[at]);
    auto* results = slots.template column<std::int64_t>(step.results.first + at);
    for (std::size_t row = 0; row < slots.rows; ++row) results[row] = hash_of(step, keys[row]);
  }
}

template <class Rows>
LABELFUSE_INLINE void run_step(const check_step& step, const basic_block<Rows>& slots) {
  for (std::uint32_t at = 0; at < step.conditions.count; ++at) {
    const auto* conditions = slots.template column<std::int64_t>(step.conditions[at]);
    for (std::size_t row = 0; row < slots.rows; ++row) {
      if (conditions[row] != 0) slots.refuse(row, step.first_check + at);
    }
  }
}

template <class T, class Rows>
LABELFUSE_INLINE void run_step(const one_hot_step<T>& step, const basic_block<Rows>& slots) {
  T* results = slots.template column<T>(step.results.first);
  const outcome* outcomes = slots.template column<outcome>(step.outcomes[0]);
  for (std::size_t at = 0; at < step.cold.size(); ++at)
    std::fill_n(results + (at * slots.rows), std::size_t{slots.rows}, T{step.cold[at]});
  for (std::size_t row = 0; row < slots.rows; ++row) {
    for (std::size_t at = step.first_changes[outcomes[row]];
         at < step.first_changes[outcomes[row] + 1]; ++at)
      results[(step.positions[at] * slots.rows) + row] = step.hot[at];
  }
}

// Makes classes' probabilities of those within pairs, by the second method of Wu, Lin and Weng: it
// minimises p'Qp one class at a time. libsvm stops well before the minimum, so its answers need its
// own test for stopping.
//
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
