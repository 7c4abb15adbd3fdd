#pragma once

// The step that turns keys into outcomes.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/compile/builder.hpp"
#include "labelfuse/detail/stored_index.hpp"
#include "labelfuse/dynamic/detail/lookup_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// The outcomes of these keys, which the table's values give. With a reason, a row whose outcome is
// `unknown` is refused. Precondition: the table's keys are distinct.
inline slot_list find_outcomes(builder& build, std::span<const element> keys,
                               const lookup_table& given, std::size_t unknown,
                               const std::string& reason) {
  const lookup_table table = with_an_entry(given);
  const slot_range results = build.new_slots(outcome_pool, keys.size());
  array_store& arrays = build.made.arrays;
  with_storage(table.keys().type, [&]<class T>(T /*type*/) {
    find_step<T> step{.results = results,
                      .keys = build.list(table.keys().type, keys),
                      .layout = perfect_layout(table.size()),
                      .refused = narrow(unknown),
                      .first_check = reason.empty() ? 0 : build.add_checks(keys, reason)};
    array_store unless_counting;
    stored_index<T> index(unless_counting.keep_items<T>(table.keys()));
    if constexpr (text<T>) {
      step.index.method = index.method;
      step.index.lengths = index.lengths;
    } else {
      step.index.plan = index.plan;
    }
    if (!index.plan.counting) step.index.keys = arrays.keep_items<T>(table.keys());
    step.index.multipliers = arrays.keep(std::move(index.multipliers));
    step.index.entries = arrays.keep(std::move(index.entries));
    step.index.size = narrow(table.size());
    if (first_difference(table.outcomes(), count_from(0, table.size() + 1)) <= table.size()) {
      std::vector<outcome> outcomes;
      for (const word each : table.outcomes().words) outcomes.push_back(static_cast<outcome>(each));
      step.outcome_of_entry = arrays.keep(std::move(outcomes));
    }
    build.add(step);
  });
  return {.first = results.first, .count = results.count};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
