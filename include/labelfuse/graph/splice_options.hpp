#pragma once

// What the functions of splice.hpp take and give.

#include <optional>
#include <string>
#include <vector>

#include "labelfuse/graph/report.hpp"

namespace labelfuse {

struct splice_options {
  /// What unknown keys give, in place of the table's own fallback. Without it, a fallback of -1, -0
  /// or "_Unused" counts as one that nobody chose. If that would index an embedding, the embedding
  /// gets a last row of zeros for it, or else the splice is refused.
  std::optional<any_value> fallback{};
};

/// What `splice_before` did.
struct splice_report {
  /// What unknown keys give, in the type that the input had.
  any_value fallback = 0;
  /// Where the table may not do what was meant, and the `edit_warnings`.
  std::vector<std::string> warnings{};
};

/// At most one of `fallback`, `unknown` and `unknown_as` may be set.
struct replace_options {
  /// The new keys and values; its own fallback is not used. Without it, the entries stay.
  std::optional<any_encoder> entries{};
  /// The new default. Without it, the default stays.
  std::optional<any_value> fallback{};
  /// The entries that `entries` does not have stay. In a table from strings to numbers, its values
  /// may then be strings: each new key acts as the old key that it names.
  bool add = false;
  /// For a one-hot, or an encoder that leads to one.
  std::optional<on_unknown> unknown{};
  /// Unknown keys act as this key does.
  std::optional<any_value> unknown_as{};
};

}  // namespace labelfuse
