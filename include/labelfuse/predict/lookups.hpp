#pragma once

// The kernels that go row by row, and so are the same for every instruction set.

#include <cstddef>
#include <cstdint>

#include "labelfuse/predict/coupling.hpp"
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
  for (std::uint32_t at = 0; at < step.keys.count; ++at) {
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
  }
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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
