#pragma once

// Fusion gives each key its own copy of the final value. Where many keys lead to a few long
// strings, the model would be much larger, and slower to load and to run.

#include <algorithm>
#include <cstddef>
#include <span>

#include "labelfuse/dynamic/detail/lookup_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class growth_limit {
 public:
  // The new values may take as much as the old table did, on top of their source and a little
  // slack. `sharers` tables take their values from the same source.
  explicit growth_limit(const lookup_table& growing, std::size_t sharers = 1)
      : own_bytes_(growing.keys().bytes() + (2 * growing.outcomes().bytes())), sharers_(sharers) {}

  // Why `source.pick(entries)` would be too large, if it would.
  [[nodiscard]] refusal check(const raw_column& source, std::span<const entry_t> entries) const {
    if (!source.is_text()) return {};
    std::size_t bytes = 0;
    for (const entry_t entry : entries)
      bytes += source.strings[std::min<std::size_t>(entry, source.size() - 1)].size();
    if (bytes <= own_bytes_ + ((source.bytes() + slack) / sharers_)) return {};
    return refuse(
        {"the table would repeat long strings for many keys, and make the model much larger"});
  }

  [[nodiscard]] refusal check(const lookup_table& next, const raw_column& queries) const {
    if (!next.outcomes().is_text() || queries.type != next.keys().type) return {};
    return check(next.outcomes(), next.locate(queries, semantics::runtime));
  }

  [[nodiscard]] attempt<raw_column> pick(const raw_column& source, std::span<const entry_t> entries,
                                         threads use = {}) const {
    if (refusal why = check(source, entries); !why.reason.empty()) return why;
    return source.pick(entries, use);
  }

 private:
  static constexpr std::size_t slack = 4096;

  std::size_t own_bytes_;
  std::size_t sharers_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
