#pragma once

// What the nodes after a table would do with values that are new to it.

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "labelfuse/analysis/outcomes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline std::vector<reached_read> reads_of_values(const step_rules& rules, const value& tensor,
                                                 const raw_column& values, bool joins = true) {
  return reads_after(rules, tensor, {values, values, key_rules::version4}, joins);
}

// Throws if a node would fail on one of the values. Describes the first that reaches one-hots and
// is a category of none, unless it is the table's `fallback`; empty if there is no such value.
inline std::string check_values(const step_rules& rules, const value& tensor,
                                const raw_column& values, const raw_column& fallback) {
  if (values.size() == 0) return {};
  std::vector<bool> is_category(values.size());
  const node* one_hot = nullptr;
  for (const reached_read& read : reads_of_values(rules, tensor, values)) {
    const auto [fails, mend] = failures_at(*read.reader, read.slot, read.items);
    if (const auto first = std::ranges::find(fails, true); first != fails.end())
      fail(errc::invalid_argument,
           {describe(*read.reader->proto), " would fail on the value ",
            values.show(static_cast<std::size_t>(first - fails.begin()))},
           {mend});
    if (read.results.why().fails_run)
      fail(errc::invalid_argument,
           {describe(*read.reader->proto),
            " would fail on a new value: ", read.results.why().reason},
           {"give another value"});
    const std::vector<bool> unknown = unknown_categories(*read.reader, read.items);
    if (!unknown.empty()) one_hot = read.reader;
    for (std::size_t at = 0; at < unknown.size(); ++at)
      is_category[at] = is_category[at] || !unknown[at];
  }
  for (std::size_t at = 0; one_hot != nullptr && at < values.size(); ++at) {
    if (!is_category[at] && !same_item(values, at, fallback, 0))
      return concat(
          {"the value ", values.show(at), " sets no column of ", describe(*one_hot->proto)});
  }
  return {};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
