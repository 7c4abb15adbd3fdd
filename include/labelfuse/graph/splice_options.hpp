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
  /// gets a last row of zeros for it. If it could act as a known key, the splice is refused.
  std::optional<any_value> fallback{};
  /// The table is meant for every column of a matrix. Without this, a matrix is refused.
  bool every_column = false;
};

/// What `splice_before` did.
struct splice_report {
  /// What unknown keys give, in the type that the input had.
  any_value fallback = 0;
  /// That an embedding got a row, or that a value is no category of a one-hot; and the
  /// `edit_warnings`.
  std::vector<std::string> warnings{};
};

/// At most one of `fallback`, `unknown` and `unknown_as` may be set.
struct replace_options {
  /// The new keys and values; its own fallback is not used. Without it, the entries stay.
  std::optional<any_encoder> entries{};
  /// The new default. Without it, the default stays.
  std::optional<any_value> fallback{};
  /// The entries that `entries` does not have stay.
  bool add = false;
  /// For a one-hot, or an encoder that leads to one.
  std::optional<on_unknown> unknown{};
  /// Unknown keys act as this key does.
  std::optional<any_value> unknown_as{};
  /// With `add`: whether each value of `entries` names an old key, which the new key then acts as.
  /// Without it, strings name keys in a table from strings to numbers, and any other value that
  /// could be an old key is refused.
  std::optional<bool> aliases{};
};

}  // namespace labelfuse
