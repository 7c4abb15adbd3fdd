#pragma once

#include <cstddef>
#include <cstdint>

#include "labelfuse/version.hpp"

namespace labelfuse {

/// The most entries that one table holds.
inline constexpr std::size_t max_entries = std::size_t{1} << 28U;

/// What to do when a key occurs more than once. The entry stays where its key first occurs.
enum class on_repeat : std::uint8_t {
  reject,      ///< an error that names the key
  keep_first,  ///< the first value counts
  keep_last,   ///< the last value counts
  /// A run-time encoder keeps the repeats in `keys()`, and lookups find the first.
  unchecked,
};

/// How many threads a call may use; 0 means one for each core. Results never depend on it.
/// On a platform without threads, everything runs on the calling one.
struct threads {
  unsigned count = 1;
};

}  // namespace labelfuse
